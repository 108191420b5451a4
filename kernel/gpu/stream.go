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
	return &Stream{device: q.device, queue: q, library: library}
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

// Sync implements [driver.Stream].
func (s *Stream) Sync(ctx context.Context) error {
	s.device.mu.Lock()
	defer s.device.mu.Unlock()
	if err := s.usable(ctx); err != nil {
		return err
	}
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
	s.closed = true
	err := s.queue.sync(context.Background())
	if !s.adopted {
		d.unused = append(d.unused, s.queue)
	}
	return err
}
