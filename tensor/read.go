package tensor

import (
	"iter"
	"unsafe"

	"github.com/ingot/ingot/tensor/driver"
)

// ToSlice returns a copy of t's elements in row-major order, waiting for the
// device if need be. T must be t's dtype: nothing is cast.
func ToSlice[T Element](t *Tensor) ([]T, error) {
	if err := checkElement[T](t); err != nil {
		return nil, driver.InOp("tensor.ToSlice", err)
	}
	if err := t.checkReadable(); err != nil {
		return nil, driver.InOp("tensor.ToSlice", err)
	}
	values := make([]T, t.Len())
	if err := eager.read(bytesOf(values), t); err != nil {
		return nil, driver.InOp("tensor.ToSlice", err)
	}
	return values, nil
}

// Item returns the only element of t.
func Item[T Element](t *Tensor) (T, error) {
	var value [1]T
	err := Download(nil, value[:], t)
	return value[0], driver.InOp("tensor.Item", err)
}

// Download is [ToSlice] into dst, which has t's length, under x's context and on its stream.
func Download[T Element](x *Exec, dst []T, t *Tensor) error {
	err := checkElement[T](t)
	if err == nil && len(dst) != t.Len() {
		err = driver.Errorf(ErrShape, "%v has %d elements, not %d", t.layout.Shape, t.Len(), len(dst)).Check("read it into a slice of its length")
	}
	if err == nil {
		err = x.orEager().read(bytesOf(dst), t)
	}
	return driver.InOp("tensor.Download", err)
}

// Bytes returns a copy of t's elements as [FromBytes] takes them.
func (t *Tensor) Bytes() ([]byte, error) {
	if err := t.checkReadable(); err != nil {
		return nil, driver.InOp("tensor.Bytes", err)
	}
	data := make([]byte, t.dtype.Bytes(t.Len()))
	if err := eager.read(data, t); err != nil {
		return nil, driver.InOp("tensor.Bytes", err)
	}
	return data, nil
}

// Data returns the memory of a CPU tensor, without copying it, for the CPU method
// of a [DeviceOp]. It starts at t's first element; index it by [Tensor.Strides]
// or [Tensor.Positions]. It is valid until t is released, and only while t is
// reachable. Writes to it do not count in [Tensor.Version].
func Data[T Element](t *Tensor) ([]T, error) {
	err := checkElement[T](t)
	if err == nil && t.storage.device != host {
		err = driver.Errorf(ErrDevice, "the host cannot address a tensor on %v", t.Device()).Check("use ToSlice, or move it with To(tensor.CPU)")
	}
	if err == nil {
		_, err = eager.reading(t)
	}
	if err != nil {
		return nil, driver.InOp("tensor.Data", err)
	}
	t.storage.version.Or(exposed)
	if t.Len() == 0 {
		return nil, nil
	}
	return unsafe.Slice((*T)(unsafe.Pointer(&t.hostSpan()[0])), t.layout.Span()), nil
}

// Positions yields, for each element in row-major order, its number and its
// position in [Data].
func (t *Tensor) Positions() iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		if t.Len() == 0 {
			return
		}
		i := 0
		for offset := range t.layout.Offsets() {
			if !yield(i, offset-t.layout.Offset) {
				return
			}
			i++
		}
	}
}

func checkElement[T Element](t *Tensor) error {
	if err := t.Err(); err != nil {
		return err
	}
	if want := DTypeOf[T](); t.dtype != want {
		return driver.Errorf(ErrDType, "the tensor is %v, not %v", t.dtype, want).Check("nothing is cast implicitly; use ops.Cast first")
	}
	return nil
}

// checkReadable refuses an expanded view so large that a Go slice of it would end the process.
func (t *Tensor) checkReadable() error {
	if err := t.Err(); err != nil {
		return err
	}
	size := int64(t.dtype.Bytes(t.Len()))
	if size < 1<<30 {
		return nil
	}
	if memory := host.driver.Info().Memory; size > memory && (memory > 0 || size > 1<<40) {
		return driver.Errorf(ErrMemory, "%v %v takes %d bytes, more than the host has", t.dtype, t.layout.Shape, size).
			Because(ErrOutOfMemory).Check("read a part of it")
	}
	return nil
}

// read fills dst with t's elements in row-major order.
func (x *Exec) read(dst []byte, t *Tensor) error {
	if err := t.pin(); err != nil {
		return err
	}
	defer t.unpin()
	x, err := x.reading(t)
	if err != nil {
		return err
	}
	o := t.storage.device
	offset, size := t.span()
	switch {
	case len(dst) == 0:
		return x.stream(o).Sync(x.context()) // A read reports faults even when it has nothing to read.
	case t.layout.IsContiguous():
		return x.stream(o).Download(x.context(), dst, t.storage.buffer, offset)
	case o != host && size > 2*len(dst)+1<<20:
		// Most of the span is not wanted, so it pays to gather on the device.
		packed, err := x.copyOf(t)
		if err != nil {
			return err
		}
		defer packed.Release()
		return x.read(dst, packed)
	}
	src, err := x.move(t, host)
	if err != nil {
		return err
	}
	defer src.Release()
	return copyStrided(dst, driver.RowMajor(src.layout.Shape...), src.storage.bytes(), src.layout, src.dtype)
}
