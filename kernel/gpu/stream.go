package gpu

import (
	"context"
	"slices"

	"github.com/ingot/ingot/kernel/hal"
	"github.com/ingot/ingot/tensor/driver"
)

// A Stream implements [driver.Stream].
type Stream struct {
	device  *Device
	queue   *queue
	library hal.Library // The driver's queue, if it is one.
	release func()      // Ends a hold. It is made once, so that holding makes no garbage.
	adopted bool
	closed  bool
}

// NewStream implements [driver.Device].
func (d *Device) NewStream() (driver.Stream, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if err := d.usable(); err != nil {
		return nil, err
	}
	if last := len(d.unused) - 1; last >= 0 {
		q := d.unused[last]
		d.unused = d.unused[:last]
		return q.newStream(), nil
	}
	q, err := d.newQueue(d.hal.NewQueue)
	if err != nil {
		return nil, err
	}
	return q.newStream(), nil
}

func (q *queue) newStream() *Stream {
	library, _ := q.hal.(hal.Library)
	if slices.Contains(q.device.switches.Mask, driver.FeatureBLAS) {
		library = nil
	}
	s := &Stream{device: q.device, queue: q, library: library}
	s.release = s.endHold
	return s
}

// usable returns why no call on s can begin.
func (s *Stream) usable(ctx context.Context) error {
	if err := s.device.usable(); err != nil {
		return err
	}
	if s.closed {
		return driver.Errorf(driver.ErrDevice, "a stream of %s is closed", s.device.info.Name).Check("make a new stream")
	}
	return ctx.Err()
}

// Hold implements [driver.Replayer]. Holds nest. What was held is not submitted by
// the clock, but by the next read, sync, launch or hold.
func (s *Stream) Hold() (release func()) {
	d, q := s.device, s.queue
	d.mu.Lock()
	defer d.mu.Unlock()
	if s.closed || d.closed {
		return s.release
	}
	if q.holds == 0 && q.held {
		q.submit() // The only error is a loss, which the next call reports.
	}
	q.holds++
	q.held, q.urgent = q.held || q.urgent, false
	return s.release
}

func (s *Stream) endHold() {
	s.device.mu.Lock()
	defer s.device.mu.Unlock()
	if !s.closed && s.queue.holds > 0 {
		s.queue.holds--
	}
}

// Sync implements [driver.Stream].
func (s *Stream) Sync(ctx context.Context) error {
	s.device.mu.Lock()
	defer s.device.mu.Unlock()
	if err := s.usable(ctx); err != nil {
		return err
	}
	defer s.device.reapRecordings()
	return s.queue.sync(ctx)
}

func (q *queue) sync(ctx context.Context) error {
	if err := q.wait(ctx, q.last()); err != nil {
		return err
	}
	return q.takeFault(q.finished)
}

// Close waits for the stream's work, and returns a fault that has not been
// returned yet. Closing it again, or after its device, does nothing.
func (s *Stream) Close() error {
	d := s.device
	d.mu.Lock()
	defer d.mu.Unlock()
	if s.closed || d.closed || d.lost != nil {
		return nil
	}
	s.closed, s.queue.holds = true, 0
	err := s.queue.sync(context.Background())
	if !s.adopted {
		d.unused = append(d.unused, s.queue)
	}
	return err
}
