package gpu

import (
	"context"

	"github.com/ingot/ingot/kernel"
	"github.com/ingot/ingot/kernel/hal"
	"github.com/ingot/ingot/tensor/driver"
)

// AdoptBuffer wraps size bytes that the host application allocated on the
// device, without copying them. They stay the application's: it keeps them
// until it has synced their last use, and they are not counted in Stats. Two
// buffers over the same bytes are not ordered against each other.
func (d *Device) AdoptBuffer(address uint64, size int) (driver.Buffer, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	adopter, err := d.adopter()
	if err != nil {
		return nil, err
	}
	if address == 0 || address%hal.Alignment != 0 || size <= 0 {
		return nil, driver.Errorf(driver.ErrValue, "cannot adopt %d bytes at %#x", size, address).
			Check("adopt from a multiple of %d, such as the start of the allocation, and take a view", hal.Alignment)
	}
	m, err := adopter.AdoptMemory(address, size)
	if err != nil {
		return nil, d.failure("adopting memory", err)
	}
	return d.newBuffer(d.newBlock(m, size, adopted)), nil
}

// AdoptWith is [Device.AdoptBuffer] for a backend whose API names memory by a
// handle. It calls wrap as it would a method of the driver's device.
func (d *Device) AdoptWith(wrap func(hal.Device) (m hal.Memory, size int, err error)) (driver.Buffer, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if err := d.usable(); err != nil {
		return nil, err
	}
	m, size, err := wrap(d.hal)
	if err != nil {
		return nil, d.failure("adopting memory", err)
	}
	return d.newBuffer(d.newBlock(m, size, adopted)), nil
}

// AdoptStream wraps a stream of the host application, such as a CUstream, which must outlive the wrapper.
func (d *Device) AdoptStream(handle uintptr) (driver.Stream, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	adopter, err := d.adopter()
	if err != nil {
		return nil, err
	}
	q, err := d.newQueue(func() (hal.Queue, error) { return adopter.AdoptQueue(handle) })
	if err != nil {
		return nil, err
	}
	s := q.newStream()
	s.adopted = true
	return s, nil
}

func (d *Device) adopter() (hal.Adopter, error) {
	if err := d.usable(); err != nil {
		return nil, err
	}
	adopter, ok := d.hal.(hal.Adopter)
	if !ok {
		return nil, d.unsupported("adopting memory or a stream needs a driver with raw handles")
	}
	return adopter, nil
}

// Address returns the device address of b's first byte. Work on it is ordered
// with ingot's only if it is started through [kernel.Foreign].
func (b *Buffer) Address() uint64 { return b.block.address }

// Memory returns, for a backend, the driver's memory behind b, or nil once b is freed.
func (b *Buffer) Memory() hal.Memory {
	d := b.device
	d.mu.Lock()
	defer d.mu.Unlock()
	if b.freed || d.closed {
		return nil
	}
	return b.block.memory
}

// exposer returns what runs p.
func (q *queue) exposer(p *kernel.Foreign) (hal.Exposer, error) {
	if p == nil || p.Record == nil {
		return nil, driver.Errorf(driver.ErrValue, "foreign work has no function").Check("set Foreign.Record")
	}
	exposer, ok := q.hal.(hal.Exposer)
	if !ok {
		return nil, q.device.unsupported("foreign work needs a driver with raw streams")
	}
	return exposer, nil
}

func (s *Stream) launchForeign(ctx context.Context, f *frame, p *kernel.Foreign, out, in []driver.Operand) error {
	d, q := s.device, s.queue
	exposer, err := q.exposer(p)
	if err != nil {
		return err
	}
	touches, work := f.touchAll(out, in), traffic(out, in)
	if err := q.reserve(ctx, work); err != nil {
		return err
	}
	if _, err := q.order(touches); err != nil {
		return err
	}
	// Even a function that fails or panics may have started work.
	q.note(touches, true, work)
	var recordErr error
	err = exposer.Expose(appendUses(nil, touches), func(handle uintptr) error {
		recordErr = p.Record(handle, addresses(out), addresses(in))
		return recordErr
	})
	switch {
	case recordErr != nil:
		return recordErr
	case err != nil:
		return d.failure("exposing a stream", err)
	}
	return q.pace()
}

func addresses(operands []driver.Operand) []uint64 {
	list := make([]uint64, len(operands))
	for i, x := range operands {
		if x.Buffer != nil {
			list[i] = x.Buffer.(*Buffer).Address() + uint64(x.DType.Bytes(x.Offset))
		}
	}
	return list
}
