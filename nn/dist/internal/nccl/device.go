package nccl

import (
	"context"
	"runtime"
	"unsafe"

	"github.com/ingot/ingot/internal/dynlib"
	"github.com/ingot/ingot/tensor/driver"
)

// A Device is what was current on a thread: a CUDA context, or the number of a HIP device.
type Device struct {
	makeCurrent dynlib.Func
	handle      uintptr
}

// CurrentDevice returns that of the calling thread, to which the goroutine is locked.
func (l *Library) CurrentDevice() (Device, error) {
	vendor, get, set := l.file, "hipGetDevice", "hipSetDevice"
	if vendor.Lookup(get) == 0 {
		get, set = "cuCtxGetCurrent", "cuCtxPushCurrent_v2"
	}
	if vendor.Lookup(get) == 0 { // RCCL is linked with HIP, but NCCL opens the driver by this name.
		var err error
		if vendor, err = dynlib.Open("libcuda.so.1"); err != nil {
			return Device{}, driver.Errorf(driver.ErrDevice, "%s has no driver: %v", l.Name, err).Check("put the driver on the library path")
		}
	}
	d, ask := Device{makeCurrent: vendor.Lookup(set)}, vendor.Lookup(get)
	if ask == 0 || d.makeCurrent == 0 || int32(ask.Call(uintptr(unsafe.Pointer(&d.handle)))) != 0 {
		return Device{}, driver.Errorf(driver.ErrDevice, "%s does not find the device", l.Name).Check("name in INGOT_NCCL_LIBRARY the one that goes with the device's driver")
	}
	return d, nil
}

// run calls f with d current, and waits for that or for the context.
//
// The thread is f's alone and ends with it, because the library leaves its device
// current. On a thread without one, it would also open the machine's first card.
func (d Device) run(ctx context.Context, f func() error) error {
	done := make(chan error, 1)
	go func() {
		runtime.LockOSThread()
		if result := int32(d.makeCurrent.Call(d.handle)); result != 0 {
			done <- driver.Errorf(driver.ErrDevice, "the device cannot be made current (error %d)", result).Check("keep it open until dist.Run returns")
			return
		}
		done <- f()
	}()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
