package metal

import (
	"errors"
	"time"

	"github.com/ingot/ingot/backend-metal/internal/objc"
	"github.com/ingot/ingot/kernel/hal"
)

var _ hal.Timer = (*queue)(nil)

// A timing is when the GPU ran a command buffer, in seconds. Metal notes that of every one.
type timing struct {
	batch      uint64 // The last in this slot that was to be timed.
	start, end float64
}

func (q *queue) TimeBatch() error {
	open := q.submitted + 1
	q.timings[open%hal.MaxInFlight] = timing{batch: open}
	return nil
}

// noteTimes reads a command buffer that has ended, before it is released.
func (q *queue) noteTimes(batch uint64, commands objc.ID) {
	if t := &q.timings[batch%hal.MaxInFlight]; t.batch == batch {
		t.start, t.end = q.mtl.Commands.StartTime.Send(commands), q.mtl.Commands.EndTime.Send(commands)
	}
}

func (q *queue) BatchTimes(batch uint64) (start, end time.Duration, err error) {
	t := q.timings[batch%hal.MaxInFlight]
	if t.start == 0 || t.end < t.start {
		return 0, 0, errors.New("the command buffer did not run")
	}
	return time.Duration(t.start * 1e9), time.Duration(t.end * 1e9), nil
}
