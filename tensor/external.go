package tensor

import (
	"runtime"
	"unsafe"

	"github.com/ingot/ingot/tensor/driver"
)

// External makes a CPU tensor of memory that ingot did not allocate, without
// copying it. The data is checked as by [FromBytes], and must be aligned for the
// dtype. On success, release, which may be nil, is called once when the last
// handle has gone, from any goroutine.
//
// Versions and overlap are tracked by storage, so wrap a piece of memory once
// and take views of that.
func External(data []byte, release func(), dtype DType, shape ...int) (*Tensor, error) {
	if err := checkBytes(data, dtype, shape); err != nil {
		return nil, driver.InOp("tensor.External", err)
	}
	if err := checkAlignment(data, dtype); err != nil {
		return nil, driver.InOp("tensor.External", err)
	}
	buffer := &externalBuffer{data: data, release: release}
	if release != nil {
		buffer.cleanup = runtime.AddCleanup(buffer, func(release func()) { release() }, release)
	}
	return host.adopt(buffer, len(data), dtype, shape), nil
}

type externalBuffer struct {
	data    []byte
	release func()
	cleanup runtime.Cleanup
}

func (b *externalBuffer) Bytes() []byte { return b.data }

func (b *externalBuffer) Free() {
	if b.release != nil {
		b.cleanup.Stop()
		b.release()
		runtime.KeepAlive(b)
	}
}

// FromBuffer makes a tensor of a buffer of size bytes that belongs to d's
// backend. On success the tensor owns the buffer and will free it. It is for
// code that adopts foreign memory or maps files.
func FromBuffer(d Device, size int, from driver.Operand) (*Tensor, error) {
	o, err := d.open()
	if err == nil {
		err = checkOperand(o, size, from)
	}
	if err != nil {
		return nil, driver.InOp("tensor.FromBuffer", err)
	}
	t := o.adopt(from.Buffer, size, from.DType, from.Shape)
	t.setStrides(from.Layout)
	return t, nil
}

func checkOperand(o *openDevice, size int, from driver.Operand) error {
	memory, onHost := from.Buffer.(driver.HostBuffer)
	if from.Buffer == nil || o == host && (!onHost || len(memory.Bytes()) < size) {
		return driver.Errorf(ErrDevice, "a %T is not a buffer of %d bytes on %v", from.Buffer, size, o.name).Check("pass one from that device's backend")
	}
	element := from.DType
	if element.IsQuantized() { // Its blocks may lie along any dimension, which checkBlocks judges.
		element = U8
	}
	if _, err := sizeOf(element, from.Shape); err != nil {
		return err
	}
	// Room is what the layout has left of the buffer, in elements. Subtracting cannot overflow.
	room := min(size/from.DType.Size(), driver.MaxLen/from.DType.BlockLen())*from.DType.BlockLen() - from.Offset
	fits := len(from.Strides) == len(from.Shape) && from.Offset >= 0 && size >= 0 && room >= min(from.Len(), 1)
	for d := 0; fits && d < len(from.Shape); d++ {
		steps, stride := from.Shape[d]-1, from.Strides[d]
		fits = stride >= 0 && stride <= driver.MaxLen
		if fits && steps > 0 && from.Len() > 0 {
			fits = stride <= (room-1)/steps
			room -= stride * steps
		}
	}
	if !fits {
		return driver.Errorf(ErrLayout, "%v %v with strides %v at offset %d does not lie within %d bytes", from.DType, from.Shape, from.Strides, from.Offset, size).
			Check("strides and offsets count elements, and are not negative")
	}
	if err := checkBlocks(from.DType, from.Layout); err != nil || o != host {
		return err
	}
	return checkAlignment(memory.Bytes(), from.DType)
}

func checkAlignment(data []byte, dtype DType) error {
	alignment := dtype.Size()
	if dtype.IsQuantized() {
		alignment = 2
	}
	if len(data) > 0 && uintptr(unsafe.Pointer(&data[0]))%uintptr(alignment) != 0 {
		return driver.Errorf(ErrLayout, "%v data at %p is not aligned to %d bytes", dtype, &data[0], alignment).Check("use FromBytes, which copies")
	}
	return nil
}
