package emulator

import "time"

// booted is the zero of every emulated device's clock.
var booted = time.Now()

// A timing is when the interpreter ran a batch.
type timing struct {
	batch      uint64
	start, end time.Duration
}

func (q *queue) TimeBatch() error {
	defer q.device.enter()()
	if err := q.device.state(); err != nil {
		return err
	}
	if last := len(q.timings) - 1; last >= 0 && q.timings[last].batch == q.openNumber() {
		return misuse("batch %d of queue %d is timed twice", q.openNumber(), q.index)
	}
	q.timings = append(q.timings, timing{batch: q.openNumber()})
	return nil
}

// noteTimes is called when the next batch has run.
func (q *queue) noteTimes(start time.Duration) {
	for i := range q.timings {
		if t := &q.timings[i]; t.batch == q.ran+1 {
			t.start, t.end = start, time.Since(booted)
		}
	}
}

func (q *queue) BatchTimes(batch uint64) (start, end time.Duration, err error) {
	defer q.device.enter()()
	if len(q.timings) == 0 || q.timings[0].batch != batch || batch > q.reported {
		return 0, 0, misuse("batch %d of queue %d is not the oldest timed one, or is not known to have finished", batch, q.index)
	}
	t := q.timings[0]
	q.timings = q.timings[1:]
	return t.start, t.end, nil
}
