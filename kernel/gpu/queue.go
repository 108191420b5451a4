package gpu

import (
	"context"
	"errors"
	"math"
	"runtime"
	"time"

	"github.com/ingot/ingot/kernel/hal"
	"github.com/ingot/ingot/tensor/driver"
)

const (
	// A submission costs the host some tens of microseconds. It is worth that,
	// if the device is running dry, after this many commands or this share of
	// the work budget.
	eagerCommands = 32
	eagerShare    = 64
	// maxCommands bounds a batch, because the work estimate misses each command's fixed cost.
	maxCommands = 1024
	// maxHeldCommands replaces it during a hold. At some microseconds each, they are still far from a watchdog's limit.
	maxHeldCommands = 16 * maxCommands
	// waitSlice is the longest that a wait goes without looking at its context.
	waitSlice = 5 * time.Millisecond
	// spinTime is how long a driver that cannot sleep is polled without a pause.
	// It covers a decode step, for which a timer's latency would matter.
	spinTime = 5 * time.Millisecond
	// workPerByte is how many arithmetic operations take as long as moving a byte.
	workPerByte = 16
)

// A queue is a driver's queue and its timeline of batches. It lasts as long as
// its device, serving one stream after another, so marks never dangle.
//
// A command is recorded in four steps: reserve, order, time with the driver's
// call, and note. Only the first may let go of the device's lock. Then comes pace.
type queue struct {
	device *Device
	hal    hal.Queue
	index  int

	open     uint64 // The batch being recorded.
	finished uint64
	epoch    uint64   // Counts barriers and submissions.
	follows  []uint64 // By index, the last batch of each queue that this one has waited for.
	commands int      // In the open batch.
	work     int64    // Likewise.
	looked   int      // The value of commands when pace last looked at the device.

	timer     *time.Timer
	lingering bool // The timer is set.
	seen      int  // The value of commands when it was.
	urgent    bool // The open batch has commands for which the timer is to submit it.
	holds     int
	held      bool // The open batch has commands that were recorded during a hold.

	timing    hal.Timer // The driver's queue, if it can time batches.
	stopwatch stopwatch

	flag     faultFlag
	copy     hal.Copy   // Reused, because it escapes to the driver.
	replayed hal.Launch // Likewise.
}

func (d *Device) newQueue(open func() (hal.Queue, error)) (*queue, error) {
	q := &queue{device: d, open: 1, epoch: 1}
	if err := q.flag.init(d); err != nil {
		return nil, err
	}
	var err error
	if q.hal, err = open(); err != nil {
		q.flag.free()
		return nil, d.failure("making a stream", err)
	}
	q.timing, _ = q.hal.(hal.Timer)
	q.index = len(d.queues)
	d.queues = append(d.queues, q)
	return q, nil
}

func (q *queue) close() {
	if q.timer != nil {
		q.timer.Stop()
	}
	q.hal.Close()
	q.flag.free()
}

// last returns the last batch that has commands.
func (q *queue) last() uint64 {
	if q.commands > 0 {
		return q.open
	}
	return q.open - 1
}

func (q *queue) inFlight() uint64 { return q.open - 1 - q.finished }

// reserve makes room in the open batch for a command. A batch that has commands
// can always be submitted without a wait.
func (q *queue) reserve(ctx context.Context, work int64) error {
	if q.timekeeper(ctx) != nil {
		work = math.MaxInt64 // A timed command has a batch to itself.
	}
	for q.device.lost == nil {
		var err error
		switch {
		case q.commands > 0 && work > q.device.options.WorkBudget-q.work:
			err = q.submit()
		case q.inFlight() < hal.MaxInFlight:
			return nil
		default:
			if err = q.poll(); err == nil && q.inFlight() == hal.MaxInFlight {
				// Half of them, or the host would wake for each one.
				err = q.wait(ctx, q.finished+hal.MaxInFlight/2)
			}
		}
		if err != nil {
			return err
		}
	}
	return q.device.lost
}

// pace submits the open batch if it is time to, and otherwise sees that it is not forgotten.
func (q *queue) pace() error {
	q.urgent = q.holds == 0
	return q.paceIdly()
}

// paceIdly is pace after a command that is of no use until a later one needs it.
func (q *queue) paceIdly() error {
	o := &q.device.options
	switch {
	case q.work >= o.WorkBudget || q.commands >= maxHeldCommands:
		return q.submit()
	case q.holds > 0:
		q.held = true
		return q.device.lost
	case q.commands >= maxCommands:
		return q.submit()
	case q.commands-q.looked >= eagerCommands || q.work >= o.WorkBudget/eagerShare:
		if q.looked = q.commands; q.runningDry() {
			return q.submit()
		}
	}
	if q.urgent && !q.lingering && o.Linger > 0 {
		q.linger()
	}
	return q.device.lost
}

// runningDry reports whether nothing is queued behind the batch that is running.
func (q *queue) runningDry() bool {
	return q.inFlight() <= 1 || q.poll() == nil && q.inFlight() <= 1
}

func (q *queue) linger() {
	q.lingering, q.seen = true, q.commands
	if q.timer == nil {
		q.timer = time.AfterFunc(q.device.options.Linger, q.lingered)
	} else {
		q.timer.Reset(q.device.options.Linger)
	}
}

func (q *queue) lingered() {
	q.device.mu.Lock()
	defer q.device.mu.Unlock()
	q.lingering = false
	switch {
	case q.device.closed || q.device.lost != nil || !q.urgent:
	case q.commands == q.seen || q.runningDry():
		q.submit() // The only error is a loss, which the next call reports.
	default:
		q.linger()
	}
}

// submit starts the open batch. Its only error is the loss of the device.
func (q *queue) submit() error {
	d := q.device
	if d.lost != nil {
		return d.lost
	}
	err := q.reportFlag()
	if err == nil {
		err = q.hal.Submit()
	}
	if err != nil {
		return d.lose(err)
	}
	d.stats.Submits++
	q.open++
	q.epoch++
	q.commands, q.work, q.looked, q.seen = 0, 0, 0, 0
	q.urgent, q.held = false, false
	return nil
}

// poll learns which batches have finished. Its only error is the loss of the device.
func (q *queue) poll() error {
	d := q.device
	if d.lost != nil || q.inFlight() == 0 {
		return d.lost
	}
	finished, err := q.hal.Finished()
	if err != nil {
		failed, ok := errors.AsType[*hal.Failed](err)
		if !ok {
			return d.lose(err)
		}
		q.flag.noteFailure(failed.Err, q.finished+1, finished)
	}
	for ; q.finished < finished; q.finished++ {
		q.flag.collect(q.finished + 1)
	}
	return q.reportTimes()
}

// pollAll leaves a loss for the next call to report.
func (d *Device) pollAll() {
	for _, q := range d.queues {
		q.poll()
	}
}

// wait returns once a batch has finished, having submitted it if need be.
func (q *queue) wait(ctx context.Context, batch uint64) error {
	d := q.device
	if batch <= q.finished {
		return d.lost
	}
	if batch == q.open {
		if err := q.submit(); err != nil {
			return err
		}
	}
	d.stats.HostWaits++
	if o, ok := ctx.(driver.Observer); ok {
		defer o.Waiting()()
	}
	for start := time.Now(); ; {
		err := q.poll()
		if err != nil || batch <= q.finished {
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		d.unlocked(func() { err = q.sleep(batch, time.Since(start)) })
		if err != nil {
			return d.lose(err)
		}
	}
}

// sleep passes some of the time until a batch finishes.
func (q *queue) sleep(batch uint64, waited time.Duration) error {
	if w, ok := q.hal.(hal.Waiter); ok {
		return w.Wait(batch, waitSlice)
	}
	if waited < spinTime {
		runtime.Gosched()
	} else {
		time.Sleep(min(waited/64, waitSlice)) // Oversleeping adds a small share of the wait.
	}
	return nil
}
