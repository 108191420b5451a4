package emulator

import (
	"cmp"
	"time"

	"github.com/ingot/ingot/kernel/hal"
)

type queue struct {
	device *device
	index  int

	open    []func() error // The commands of the open batch.
	epoch   int            // Counts barriers and submissions.
	follows clock          // What the next command comes after.

	pending  []*batch // Submitted and not yet run, oldest first.
	ran      uint64
	ranAfter clock  // What that batch followed.
	reported uint64 // What Finished last returned.
	known    uint64 // The last batch that the host can tell is over, also from other queues' reports.
	failure  error  // The first since the last report.

	timings []timing // Those not yet read, oldest first.
}

type batch struct {
	commands []func() error
	follows  clock
	wanted   bool          // A goroutine is on its way to run it.
	done     chan struct{} // Closed when it has run.
}

func (d *device) NewQueue() (hal.Queue, error) {
	defer d.enter()()
	if err := d.state(); err != nil {
		return nil, err
	}
	q := &queue{device: d, index: len(d.queues)}
	d.queues = append(d.queues, q)
	d.live++
	return q, nil
}

func (q *queue) openNumber() uint64 { return q.ran + uint64(len(q.pending)) + 1 }

// unrun returns a submitted batch, or nil if it has run.
func (q *queue) unrun(number uint64) *batch {
	if number <= q.ran {
		return nil
	}
	return q.pending[number-q.ran-1]
}

func (q *queue) After(given hal.Queue, number uint64) error {
	defer q.device.enter()()
	if err := q.device.state(); err != nil {
		return err
	}
	other, ok := given.(*queue)
	if !ok || other == q || other.device != q.device || number >= other.openNumber() {
		return misuse("queue %d waits for a batch that no other queue of its device has submitted", q.index)
	}
	inherited := other.ranAfter
	if b := other.unrun(number); b != nil {
		inherited = b.follows
	}
	q.follows = q.follows.merged(inherited, other, number)
	return nil
}

func (q *queue) Submit() error {
	defer q.device.enter()()
	if err := q.device.state(); err != nil {
		return err
	}
	if q.openNumber()-q.reported > hal.MaxInFlight {
		return misuse("queue %d has more than %d batches in flight", q.index, hal.MaxInFlight)
	}
	q.pending = append(q.pending, &batch{commands: q.open, follows: q.follows, done: make(chan struct{})})
	q.open = nil
	q.epoch++
	return nil
}

func (q *queue) Finished() (uint64, error) {
	defer q.device.enter()()
	if err := q.device.state(); err != nil {
		return 0, err
	}
	q.reported, q.known = q.ran, q.ran
	for other, last := range q.ranAfter {
		other.known = max(other.known, last)
	}
	if failure := q.failure; failure != nil {
		q.failure = nil
		return q.ran, &hal.Failed{Err: failure}
	}
	return q.ran, nil
}

func (q *queue) Wait(number uint64, timeout time.Duration) error {
	done, err := q.want(number)
	if done == nil {
		return err
	}
	select {
	case <-done:
	case <-q.device.ctx.Done():
	case <-time.After(timeout):
	}
	return nil
}

// want sees that a batch will run, and returns what is closed once it has, or nil if it has already.
func (q *queue) want(number uint64) (<-chan struct{}, error) {
	d := q.device
	d.emulator.mu.Lock()
	defer d.emulator.mu.Unlock()
	if err := d.state(); err != nil {
		return nil, err
	}
	if number >= q.openNumber() {
		return nil, misuse("the host waits for batch %d of queue %d, which has not been submitted", number, q.index)
	}
	b := q.unrun(number)
	if b == nil {
		return nil, nil
	}
	if !b.wanted {
		b.wanted = true
		d.runners.Go(func() {
			d.running.Lock()
			defer d.running.Unlock()
			d.emulator.mu.Lock()
			defer d.emulator.mu.Unlock()
			q.runThrough(number)
		})
	}
	return b.done, nil
}

// runThrough runs q's batches up to the given one, each after those that it follows, and no others.
func (q *queue) runThrough(number uint64) {
	d, e := q.device, q.device.emulator
	for q.ran < number {
		b := q.pending[0]
		for other, last := range b.follows {
			other.runThrough(last)
		}
		for e.holds > 0 && d.ctx.Err() == nil {
			e.changed.Wait()
		}
		if d.ctx.Err() != nil {
			return
		}
		e.mu.Unlock()
		var failure error
		start := time.Since(booted)
		for _, run := range b.commands {
			failure = cmp.Or(failure, run())
		}
		e.mu.Lock()
		q.noteTimes(start)
		q.failure = cmp.Or(q.failure, failure)
		q.pending[0], q.pending = nil, q.pending[1:]
		q.ran, q.ranAfter = q.ran+1, b.follows
		close(b.done)
	}
}

func (q *queue) Close() {
	d := q.device
	defer d.enter()()
	if (len(q.open) > 0 || len(q.pending) > 0) && d.lost == nil {
		d.noteMisuse("queue %d is closed with work to do", q.index)
	}
	d.live--
}
