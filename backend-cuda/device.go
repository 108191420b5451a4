package cuda

import (
	"runtime"
	"unsafe"

	"github.com/ingot/ingot/backend-cuda/internal/cu"
	"github.com/ingot/ingot/kernel/hal"
	"github.com/ingot/ingot/tensor/driver"
)

// A device is a card whose primary context is retained.
type device struct {
	*system
	*card
	context cu.Context
	blas    blas
	peers   map[cu.Context]bool // Those to which a direct link has been asked for.
}

var _ hal.Adopter = (*device)(nil)

func (s *system) open(c *card) (*device, error) {
	if c.unusable != nil {
		return nil, c.unusable
	}
	d := &device{system: s, card: c, peers: map[cu.Context]bool{}}
	if err := d.loadNamedBLAS(); err != nil {
		return nil, err
	}
	if err := s.check("cuDevicePrimaryCtxRetain", s.cu.DevicePrimaryCtxRetain.Call(uintptr(unsafe.Pointer(&d.context)), uintptr(c.handle))); err != nil {
		return nil, explain("cannot open "+c.info.Name, err)
	}
	return d, nil
}

func (d *device) Info() driver.Info { return d.info }

func (d *device) Close() error {
	d.release(d.closeBLAS)
	return d.check("cuDevicePrimaryCtxRelease", d.cu.DevicePrimaryCtxRelease.Call(uintptr(d.handle)))
}

// within calls f with the device's context current. A context belongs to a
// thread, where the host application may have one of its own, so the goroutine
// stays on its thread meanwhile and leaves it as it was.
func (d *device) within(f func() error) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := d.check("cuCtxPushCurrent", d.cu.CtxPushCurrent.CallPinned(uintptr(d.context))); err != nil {
		return err
	}
	defer d.cu.CtxPopCurrent.CallPinned(0)
	return f()
}

// release is within for calls that free something. They fail only on a lost
// device, whose next use reports that.
func (d *device) release(f func()) {
	_ = d.within(func() error {
		f()
		return nil
	})
}
