package pool

import (
	"context"
	"math/bits"
	"sync/atomic"
)

// Loops in progress sit in a fixed table. A worker that is late for one either
// fails to join or joins the next in that place, and both are harmless.
var (
	jobs     [64]job
	reserved loneWord // Bit i: jobs[i] has a caller.
	offered  loneWord // Bit i: jobs[i] may have chunks left.
)

// A loneWord has a cache line to itself: workers poll it, and callers write it for each loop.
type loneWord struct {
	_ Gap
	atomic.Uint64
	_ Gap
}

// A job is a loop that workers may join.
type job struct {
	state    atomic.Int64        // The count of workers inside, and the flags below.
	_        [cacheLine - 8]byte // The caller polls the state while workers read the rest.
	limit    atomic.Int64        // Only workers numbered below this may join.
	bit      uint64
	ctx      context.Context
	n, grain int
	task     task
	shares   []share     // One for each thread that was asked.
	stopped  atomic.Bool // A chunk was skipped because ctx was done.
	panicked atomic.Pointer[any]
	left     chan struct{} // The last worker out tells a sleeping caller.
	_        [128]byte
}

// A share is a run of chunks.
type share struct {
	next atomic.Int64 // The first index not yet claimed.
	end  int
	_    [112]byte // Keeps each cursor on lines of its own.
}

const (
	admitting    = 1 << 32
	callerAsleep = 1 << 33
)

// reserve returns a free job and how many workers may help with it, or nil if
// loops already in progress account for the other threads.
func reserve() (j *job, helpers int) {
	answer()
	limit := Threads()
	for {
		taken := reserved.Load()
		helpers = limit - 1 - bits.OnesCount64(taken)
		i := bits.TrailingZeros64(^taken)
		if helpers <= 0 || i == len(jobs) {
			return nil, 0
		}
		if reserved.CompareAndSwap(taken, taken|1<<i) {
			j = &jobs[i]
			if j.left == nil {
				j.bit, j.left = 1<<i, make(chan struct{}, 1)
			}
			j.limit.Store(int64(limit - 1))
			return j, helpers
		}
	}
}

func (j *job) run(ctx context.Context, n, grain int, t task, s *Scratch, helpers int) (err error) {
	j.ctx, j.n, j.grain, j.task = ctx, n, grain, t
	j.divide(1 + helpers)
	j.state.Store(admitting)
	offered.Or(j.bit)
	wake(helpers)
	// Deferred, so that workers are gone before a panic unwinds the caller.
	defer func() {
		j.close()
		if j.stopped.Swap(false) {
			err = ctx.Err()
		}
		panicked := j.panicked.Swap(nil)
		j.ctx, j.task = nil, nil
		reserved.And(^j.bit)
		if panicked != nil {
			panic(*panicked)
		}
	}()
	j.work(s, 0)
	return nil
}

// divide deals the chunks into so many shares.
func (j *job) divide(count int) {
	if cap(j.shares) < count {
		j.shares = make([]share, count)
	}
	j.shares = j.shares[:count]
	chunks, start := (j.n-1)/j.grain+1, 0
	for i := range j.shares {
		size := (chunks + count - 1 - i) / count * j.grain
		j.shares[i].next.Store(int64(start))
		start += min(size, j.n-start)
		j.shares[i].end = start
	}
}

// work runs chunks until none is left, starting with the share of a seat. The caller's is 0.
func (j *job) work(s *Scratch, seat int) {
	for i := range j.shares {
		share := &j.shares[(seat+i)%len(j.shares)]
		for int(share.next.Load()) < share.end {
			lo := int(share.next.Add(int64(j.grain))) - j.grain
			if lo >= share.end {
				break
			}
			if j.ctx.Err() != nil {
				j.stopped.Store(true)
				return
			}
			j.task.run(s, lo, min(lo+j.grain, share.end))
		}
	}
}

// abandon leaves no chunk to be claimed.
func (j *job) abandon() {
	for i := range j.shares {
		if share := &j.shares[i]; int(share.next.Load()) < share.end {
			share.next.Store(int64(share.end))
		}
	}
}

// close admits no more workers and waits for those inside. It soon sleeps,
// which frees a core for a worker that the system has preempted.
func (j *job) close() {
	j.abandon()
	offered.And(^j.bit)
	if j.state.Add(-admitting) == 0 || spin(func() bool { return j.state.Load() == 0 }, func() {}) {
		return
	}
	if j.state.Add(callerAsleep) != callerAsleep {
		<-j.left
	}
}

// join lets the worker with this number in, if the job is open to it.
func (j *job) join(worker int) bool {
	for {
		state := j.state.Load()
		if state&admitting == 0 || int64(worker) >= j.limit.Load() {
			return false
		}
		if j.state.CompareAndSwap(state, state+1) {
			return true
		}
	}
}

// help works on a job that was joined, and leaves it.
func (j *job) help(worker int) {
	s := Borrow()
	defer func() {
		if p := recover(); p != nil {
			j.panicked.CompareAndSwap(nil, new(p))
			j.abandon()
		}
		offered.And(^j.bit)
		if j.state.Add(-1) == callerAsleep {
			j.left <- struct{}{}
		}
		s.Return()
	}()
	j.work(s, 1+worker)
}
