package pool

import (
	"math/bits"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ingot/ingot/backend-cpu/internal/isa"
)

// spinTime is how long a thread polls before it sleeps. It is about twice the
// cost of being woken, and spans the gaps between the kernels of one model step.
const spinTime = 100 * time.Microsecond

// patience is how long a worker polls before it offers its core to other threads.
// One that takes it, however low its priority, keeps it for milliseconds.
const patience = spinTime / 2

var (
	workers atomic.Pointer[[]*worker]
	hiring  sync.Mutex
)

type worker struct {
	number int
	asleep atomic.Bool // Whoever clears it, other than the worker, sends on alarm.
	alarm  chan struct{}
}

// wake makes sure that the first n workers exist and are awake.
func wake(n int) {
	list := workers.Load()
	if list == nil || len(*list) < n {
		list = hire(n)
	}
	for _, w := range (*list)[:n] {
		if w.asleep.Load() && w.asleep.CompareAndSwap(true, false) {
			w.alarm <- struct{}{}
		}
	}
}

func hire(n int) *[]*worker {
	hiring.Lock()
	defer hiring.Unlock()
	var list []*worker
	if old := workers.Load(); old != nil {
		list = *old
	}
	for len(list) < n {
		w := &worker{number: len(list), alarm: make(chan struct{}, 1)}
		list = append(list, w)
		go w.serve()
	}
	workers.Store(&list)
	return &list
}

func (w *worker) serve() {
	var polite courtesy
	for {
		var j *job
		found := func() bool {
			j = w.join()
			return j != nil
		}
		if !spin(found, polite.yield) {
			// Look once more after saying so, or an offer made in between would be missed.
			w.asleep.Store(true)
			if !found() || !w.asleep.CompareAndSwap(true, false) {
				<-w.alarm
			}
		}
		if j != nil {
			j.help(w.number)
		}
	}
}

// join enters a job that is on offer, if there is one. Workers start their
// search at different places, so that they spread over the jobs.
func (w *worker) join() *job {
	for set := bits.RotateLeft64(offered.Load(), -w.number); set != 0; set &= set - 1 {
		if j := &jobs[(bits.TrailingZeros64(set)+w.number)%len(jobs)]; j.join(w.number) {
			return j
		}
	}
	return nil
}

// spin polls done for up to spinTime, and reports whether it came true. Once out of
// patience, it calls between every few microseconds.
func spin(done func() bool, between func()) bool {
	for start, spent := time.Now(), time.Duration(0); spent < spinTime; spent = time.Since(start) {
		if spent > patience {
			between()
		}
		for range 128 {
			if done() {
				return true
			}
			isa.Pause()
		}
	}
	return false
}
