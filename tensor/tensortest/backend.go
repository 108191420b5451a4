package tensortest

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/ingot/ingot/tensor/driver"
)

// A BareBackend has two devices with memory of their own and no kernels, so
// every operation on them meets the fallback policy. Register it with
// [driver.Register] to test how code behaves on such a device.
type BareBackend struct {
	// HostFallback is the policy: stage through the host, as Vulkan does, or
	// fail, as CUDA does.
	HostFallback bool
}

// Devices lists the two devices.
func (b BareBackend) Devices() ([]driver.Info, error) { return []driver.Info{b.info(), b.info()}, nil }

// Open opens one of them.
func (b BareBackend) Open(int) (driver.Device, error) { return &bareDevice{info: b.info()}, nil }

func (b BareBackend) info() driver.Info {
	return driver.Info{Name: "bare", Kind: driver.Emulated, Capabilities: driver.Capabilities{HostFallback: b.HostFallback}}
}

type bareDevice struct {
	info         driver.Info
	inUse, limit atomic.Int64
}

func (d *bareDevice) Alloc(size int) (driver.Buffer, error) {
	limit := d.limit.Load()
	if limit == 0 {
		limit = 1 << 30
	}
	if d.inUse.Add(int64(size)) > limit {
		d.inUse.Add(-int64(size))
		return nil, driver.OutOfMemory(size, d.Stats(), errors.New("the device is full"))
	}
	data := make([]byte, size)
	for i := range data {
		data[i] = 0xff // NaN in every float dtype, so that reading it shows.
	}
	return &bareBuffer{d, data}, nil
}

func (d *bareDevice) Info() driver.Info                 { return d.info }
func (d *bareDevice) NewStream() (driver.Stream, error) { return bareStream{}, nil }
func (d *bareDevice) SetMemoryLimit(bytes int64)        { d.limit.Store(bytes) }
func (d *bareDevice) Trim()                             {}
func (d *bareDevice) Close() error                      { return nil }

func (d *bareDevice) Stats() driver.Stats {
	return driver.Stats{InUse: d.inUse.Load(), Limit: d.limit.Load()}
}

// bareBuffer is not a [driver.HostBuffer]: the host cannot address it.
type bareBuffer struct {
	device *bareDevice
	data   []byte
}

func (b *bareBuffer) Free() { b.device.inUse.Add(-int64(len(b.data))) }

type bareStream struct{}

func (bareStream) Launch(context.Context, driver.Primitive, []driver.Operand, []driver.Operand) error {
	return errors.ErrUnsupported
}

func (bareStream) Upload(_ context.Context, dst driver.Buffer, offset int, src []byte) error {
	copy(dst.(*bareBuffer).data[offset:][:len(src)], src)
	return nil
}

func (bareStream) Download(_ context.Context, dst []byte, src driver.Buffer, offset int) error {
	copy(dst, src.(*bareBuffer).data[offset:][:len(dst)])
	return nil
}

func (bareStream) Sync(context.Context) error { return nil }
func (bareStream) Close() error               { return nil }
