package tensor

import (
	"context"

	"github.com/ingot/ingot/tensor/driver"
)

// A Stream is a queue of work on one device. Each device has a default stream;
// more of them let independent work overlap and keep its faults apart. A tensor
// may be used on any stream: work waits for earlier work that it depends on.
type Stream struct {
	device *openDevice
	driver driver.Stream
}

// NewStream returns a new stream on d, for use as [Exec.Stream].
func (d Device) NewStream() (*Stream, error) {
	o, err := d.open()
	if err != nil {
		return nil, driver.InOp("tensor.Device.NewStream", err)
	}
	stream, err := o.driver.NewStream()
	if err != nil {
		return nil, driver.InOp("tensor.Device.NewStream", d.blame(err))
	}
	return &Stream{o, stream}, nil
}

// FromStream makes a Stream of one that belongs to d's backend, and closes that
// when it is closed. It is for code that adopts a foreign stream.
func FromStream(d Device, from driver.Stream) (*Stream, error) {
	o, err := d.open()
	if err == nil && from == nil {
		err = driver.Errorf(ErrValue, "the stream is nil").Check("pass one from the backend of %v", d)
	}
	if err != nil {
		return nil, driver.InOp("tensor.FromStream", err)
	}
	return &Stream{o, from}, nil
}

// Driver returns the backend's side of s, for code that works with one backend directly.
func (s *Stream) Driver() driver.Stream {
	if s == nil {
		return nil
	}
	return s.driver
}

// Sync waits for the work on s, and returns any fault it raised.
func (s *Stream) Sync(ctx context.Context) error {
	if s.Driver() == nil {
		return nil
	}
	return driver.InOp("tensor.Stream.Sync", s.driver.Sync(orBackground(ctx)))
}

// Close waits for the work on s and frees it.
func (s *Stream) Close() error {
	if s.Driver() == nil || s.device.closed.Load() {
		return nil
	}
	return driver.InOp("tensor.Stream.Close", s.driver.Close())
}
