package gpu

import (
	"context"
	"errors"
	"time"

	"github.com/ingot/ingot/kernel/hal"
	"github.com/ingot/ingot/tensor/driver"
)

// A stopwatch is the timed batches of a queue. Each holds one command, because
// Metal times nothing smaller, and because commands that overlap have no times of their own.
type stopwatch struct {
	pending []timedBatch // Oldest first, and so at most MaxInFlight.
	zero    time.Time    // When the device's clock read 0, as far as the host can tell.
}

type timedBatch struct {
	number   uint64
	command  string
	keeper   driver.Timekeeper
	recorded time.Time
}

// timekeeper returns who wants the times of the commands recorded under ctx, if q can give them.
func (q *queue) timekeeper(ctx context.Context) driver.Timekeeper {
	if q.timing == nil {
		return nil
	}
	keeper, _ := ctx.(driver.Timekeeper)
	return keeper
}

// time comes just before the driver's call that records a command.
func (q *queue) time(ctx context.Context, command string) error {
	keeper := q.timekeeper(ctx)
	if keeper == nil {
		return nil
	}
	w := &q.stopwatch
	batch := timedBatch{q.open, command, keeper, time.Now()}
	if last := len(w.pending) - 1; last >= 0 && w.pending[last].number == q.open {
		w.pending[last].command, w.pending[last].keeper = command, keeper // The last command failed to be recorded.
	} else if err := q.timing.TimeBatch(); errors.Is(err, errors.ErrUnsupported) {
		q.timing = nil
		return nil
	} else if err != nil {
		return q.device.failure("timing "+command, err)
	} else {
		w.pending = append(w.pending, batch)
	}
	q.work = q.device.options.WorkBudget // The batch is full.
	return nil
}

// reportTimes gives the keepers the times of the batches that have finished.
//
// The clocks are related by two facts: a command starts after it was recorded, and
// has ended by now. Zero moves only as far as they demand, so it comes to be
// early by the quickest submission's latency, and follows a clock that drifts or wraps.
func (q *queue) reportTimes() error {
	w := &q.stopwatch
	for len(w.pending) > 0 && w.pending[0].number <= q.finished {
		b := w.pending[0]
		w.pending[0], w.pending = timedBatch{}, w.pending[1:]
		start, end, err := q.hal.(hal.Timer).BatchTimes(b.number)
		if errors.Is(err, driver.ErrDeviceLost) {
			return q.device.lose(err)
		}
		if err != nil {
			q.device.log.Warn("the device gave no times for a command", "command", b.command, "error", err)
			continue
		}
		if earliest := b.recorded.Add(-start); w.zero.Before(earliest) {
			w.zero = earliest
		}
		if latest := time.Now().Add(-end); w.zero.After(latest) {
			w.zero = latest
		}
		b.keeper.Ran(q.index, b.command, w.zero.Add(start), w.zero.Add(end))
	}
	return nil
}
