//go:build cuda

package gorgonia

import (
	"unsafe"

	"gorgonia.org/cu"

	_ "github.com/ingot/ingot/backend-cuda" // It registers the devices.
	"github.com/ingot/ingot/kernel"
	"github.com/ingot/ingot/kernel/gpu"
	"github.com/ingot/ingot/kernel/hal"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// Adopt returns a row-major tensor over the memory at p, which may be in the
// middle of an allocation on d. The memory stays the caller's, to be freed once
// the tensor's last use has been synced. Ingot knows nothing of the caller's own
// work on it: finish that first, or put both on one stream.
func Adopt(d tensor.Device, p cu.DevicePtr, dtype tensor.DType, shape ...int) (_ *tensor.Tensor, err error) {
	defer func() { err = driver.InOp("gorgonia.Adopt", err) }()
	device, err := runtimeOf(d)
	if err != nil {
		return nil, err
	}
	// A buffer starts on a boundary, as CUDA's allocations do, so the tensor is a view into it.
	lead := int(p % hal.Alignment)
	if size := dtype.Size(); size == 0 || dtype.IsQuantized() || lead%size != 0 {
		return nil, driver.Errorf(driver.ErrValue, "elements of %v cannot start at %v", dtype, p).
			Check("give a plain dtype, and an address that is a multiple of its size")
	}
	layout := driver.RowMajor(shape...)
	layout.Offset = lead / dtype.Size()
	size := lead + dtype.Bytes(layout.Len())
	buffer, err := device.AdoptBuffer(uint64(p)-uint64(lead), max(size, 1))
	if err != nil {
		return nil, err
	}
	t, err := tensor.FromBuffer(d, size, driver.Operand{Buffer: buffer, DType: dtype, Layout: layout})
	if err != nil {
		buffer.Free()
	}
	return t, err
}

// AdoptStream returns s as a stream of d, for use as [tensor.Exec.Stream].
// Closing the result leaves s to the caller, who keeps it until then.
func AdoptStream(d tensor.Device, s cu.Stream) (_ *tensor.Stream, err error) {
	defer func() { err = driver.InOp("gorgonia.AdoptStream", err) }()
	device, err := runtimeOf(d)
	if err != nil {
		return nil, err
	}
	stream, err := device.AdoptStream(uintptr(unsafe.Pointer(s.C())))
	if err != nil {
		return nil, err
	}
	return tensor.FromStream(d, stream)
}

// Pointer returns the address of t's first element; t's strides lead to the
// rest. It is valid until t is released or collected. Work that is started with
// it is not ordered with ingot's, unless it is on an adopted stream with that.
func Pointer(t *tensor.Tensor) (cu.DevicePtr, error) {
	if err := check(t); err != nil {
		return 0, driver.InOp("gorgonia.Pointer", err)
	}
	if err := t.Storage().Prepare(nil, false); err != nil { // A promise has no memory yet.
		return 0, driver.InOp("gorgonia.Pointer", err)
	}
	o := t.Operand()
	return cu.DevicePtr(o.Buffer.(*gpu.Buffer).Address()) + cu.DevicePtr(o.DType.Bytes(o.Offset)), nil
}

// Enqueue calls work with the stream on which x runs operations, and the
// addresses of tensors that work writes and reads; there is at least one of the
// first. What it starts on the stream follows ingot's earlier use of those
// tensors and precedes the later. It is called once, on a thread where the
// device's context is current, and must neither wait nor call ingot.
func Enqueue(x *tensor.Exec, out, in []*tensor.Tensor, work func(s cu.Stream, out, in []cu.DevicePtr) error) (err error) {
	defer func() { err = driver.InOp("gorgonia.Enqueue", err) }()
	if len(out) == 0 || work == nil {
		return driver.Errorf(driver.ErrValue, "there is no output or no work").Check("list the tensors that the work writes")
	}
	if err := check(out[0]); err != nil {
		return err
	}
	return x.Launch(&kernel.Foreign{Record: func(handle uintptr, out, in []uint64) error {
		return work(streamOf(handle), pointers(out), pointers(in))
	}}, out, in)
}

// streamOf relies on a cu.Stream being just its handle, since package cu cannot make one from that.
func streamOf(handle uintptr) cu.Stream {
	var _ [unsafe.Sizeof(handle)]byte = [unsafe.Sizeof(cu.Stream{})]byte{}
	return *(*cu.Stream)(unsafe.Pointer(&handle))
}

func pointers(addresses []uint64) []cu.DevicePtr {
	list := make([]cu.DevicePtr, len(addresses))
	for i, address := range addresses {
		list[i] = cu.DevicePtr(address)
	}
	return list
}

func check(t *tensor.Tensor) error {
	if err := t.Err(); err != nil {
		return err
	}
	_, err := runtimeOf(t.Device())
	return err
}

func runtimeOf(d tensor.Device) (*gpu.Device, error) {
	opened, err := d.Driver()
	if err != nil {
		return nil, err
	}
	if device, ok := opened.(*gpu.Device); ok && d.Backend() == "cuda" {
		return device, nil
	}
	return nil, driver.Errorf(driver.ErrDevice, "%v is not a CUDA device", d).Check("use one such as cuda:0, and move tensors there with To")
}
