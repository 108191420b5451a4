package cudalike

import (
	"cmp"
	"time"
	"unsafe"
)

// A timer holds a queue's timed events, of which each timed batch has two.
//
// The driver gives only the time between two events, as float32 milliseconds. From
// a fixed origin that would lose microseconds within seconds, so the queue's clock
// is a sum of steps, from each event to the next.
type timer struct {
	closing uintptr   // The event that is to end the open batch, or 0.
	unread  []uintptr // A start and an end for each batch, oldest first.
	spare   []uintptr
	latest  uintptr       // The last that was read,
	clock   time.Duration // and its time.
}

// TimeBatch is that of [hal.Timer].
func (q *Queue) TimeBatch() error {
	c, t := q.context, &q.timer
	return c.Within(func() error {
		for len(t.spare) < 2 {
			var event uintptr
			if err := c.check(c.api.EventCreate, c.api.EventCreate.Call(uintptr(unsafe.Pointer(&event)), 0)); err != nil {
				return err
			}
			t.spare = append(t.spare, event)
		}
		rest := len(t.spare) - 2
		start, end := t.spare[rest], t.spare[rest+1]
		if err := q.record(start); err != nil {
			return err
		}
		t.spare, t.unread, t.closing = t.spare[:rest], append(t.unread, start, end), end
		return nil
	})
}

// record and endTiming need the device to be current.
func (q *Queue) record(event uintptr) error {
	c := q.context
	return c.check(c.api.EventRecord, c.api.EventRecord.CallPinned(event, q.stream))
}

func (q *Queue) endTiming() error {
	end := q.timer.closing
	if end == 0 {
		return nil
	}
	q.timer.closing = 0
	return q.record(end)
}

// BatchTimes is that of [hal.Timer].
func (q *Queue) BatchTimes(uint64) (start, end time.Duration, err error) {
	var first, second error
	err = q.context.Within(func() error {
		start, first = q.readEvent()
		end, second = q.readEvent()
		return nil
	})
	return start, end, cmp.Or(err, first, second)
}

func (q *Queue) readEvent() (_ time.Duration, err error) {
	c, t := q.context, &q.timer
	event := t.unread[0]
	if t.latest != 0 {
		var milliseconds float32
		err = c.check(c.api.EventElapsedTime, c.api.EventElapsedTime.Call(uintptr(unsafe.Pointer(&milliseconds)), t.latest, event))
		t.clock += time.Duration(float64(milliseconds) * 1e6)
		t.spare = append(t.spare, t.latest)
	}
	t.latest, t.unread = event, t.unread[1:]
	return t.clock, err
}
