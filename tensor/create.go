package tensor

import (
	"encoding/binary"
	"errors"
	"slices"

	"github.com/ingot/ingot/internal/narrow"
	"github.com/ingot/ingot/internal/tracing"
	"github.com/ingot/ingot/profile"
	"github.com/ingot/ingot/tensor/driver"
)

// FromSlice copies values, in row-major order, into a new tensor on the CPU.
// With no shape the tensor is 0-d and holds one value.
func FromSlice[T Element](values []T, shape ...int) (*Tensor, error) {
	t, err := fromValues(eager, CPU, values, shape)
	return t, driver.InOp("tensor.FromSlice", err)
}

// FromSliceOn is [FromSlice] on any device.
func FromSliceOn[T Element](d Device, values []T, shape ...int) (*Tensor, error) {
	t, err := fromValues(eager, d, values, shape)
	return t, driver.InOp("tensor.FromSliceOn", err)
}

// Upload is [FromSliceOn] under x's context and on its stream, where it is counted and traced.
func Upload[T Element](x *Exec, d Device, values []T, shape ...int) (*Tensor, error) {
	t, err := fromValues(x.orEager(), d, values, shape)
	return t, driver.InOp("tensor.Upload", err)
}

func fromValues[T Element](x *Exec, d Device, values []T, shape []int) (*Tensor, error) {
	n, err := driver.CheckShape(shape)
	if err != nil {
		return nil, err
	}
	if n != len(values) {
		return nil, driver.Errorf(ErrShape, "%v has %d elements but the slice has %d", slices.Clone(shape), n, len(values)).
			Check("give sizes that multiply to %d", len(values))
	}
	return x.upload(d, bytesOf(values), DTypeOf[T](), shape)
}

// FromBytes copies little-endian, row-major data into a new tensor. It checks
// the length, that each Bool is 0 or 1, and that quantized scales are finite.
func FromBytes(d Device, data []byte, dtype DType, shape ...int) (t *Tensor, err error) {
	if err = checkBytes(data, dtype, shape); err == nil {
		t, err = eager.upload(d, data, dtype, shape)
	}
	return t, driver.InOp("tensor.FromBytes", err)
}

// Empty returns a contiguous tensor whose elements are undefined.
func Empty(d Device, dtype DType, shape ...int) (*Tensor, error) {
	return eager.Empty(d, dtype, shape...)
}

// Zeros returns a contiguous tensor of zeros.
func Zeros(d Device, dtype DType, shape ...int) (*Tensor, error) {
	t, err := Empty(d, dtype, shape...)
	if err == nil && t.Len() > 0 {
		if err = t.zero(); err != nil {
			t.Release()
			t = nil
		}
	}
	return t, driver.InOp("tensor.Zeros", err)
}

func (t *Tensor) zero() error {
	o := t.storage.device
	if o == host {
		clear(t.hostSpan())
		return nil
	}
	_, size := t.span()
	word := wordOf(size, 4)
	fill, err := driver.Compile(driver.Const(word, 0))
	if err != nil {
		return err
	}
	out := driver.Operand{Buffer: t.storage.buffer, DType: word, Layout: driver.RowMajor(size / word.Size())}
	err = o.stream.Launch(eager.context(), &driver.Map{Program: fill}, []driver.Operand{out}, nil)
	if errors.Is(err, errors.ErrUnsupported) {
		return o.stream.Upload(eager.context(), t.storage.buffer, 0, make([]byte, size))
	}
	return err
}

func (x *Exec) upload(d Device, data []byte, dtype DType, shape []int) (*Tensor, error) {
	o, err := d.open()
	if err != nil {
		return nil, err
	}
	t, err := o.alloc(dtype, shape)
	if err != nil {
		return nil, err
	}
	if x.Counters.Add(profile.Reading{Allocations: 1, AllocatedBytes: uint64(len(data))}); len(data) == 0 {
		return t, nil
	}
	if err := x.stream(o).Upload(x.context(), t.storage.buffer, 0, data); err != nil {
		t.Release()
		return nil, err
	}
	return t, nil
}

// alloc returns a contiguous tensor with undefined elements.
func (o *openDevice) alloc(dtype DType, shape []int) (*Tensor, error) {
	size, err := sizeOf(dtype, shape)
	if err != nil {
		return nil, err
	}
	if o == host && size <= inlineBytes && tracing.Active.Load() == 0 {
		return newInline(dtype, size, shape), nil
	}
	buffer, err := o.driver.Alloc(size)
	if err != nil {
		return nil, o.name.blame(err)
	}
	t := o.adopt(buffer, size, dtype, shape)
	t.storage.pooled = true
	return t, nil
}

// adopt returns the first handle to buffer, as a contiguous tensor.
func (o *openDevice) adopt(buffer driver.Buffer, size int, dtype DType, shape []int) *Tensor {
	all := new(struct { // One allocation, not three.
		Tensor
		storage storage
		dims    dims
	})
	all.storage.buffer, all.storage.size, all.storage.device = buffer, size, o
	t := &all.Tensor
	t.storage, t.id, t.dtype = &all.storage, newID(), dtype
	t.layout, all.storage.first = driver.RowMajorIn(all.dims[:], shape), t.id
	return t
}

// sizeOf returns the bytes in a contiguous tensor, or why there can be none.
func sizeOf(dtype DType, shape []int) (int, error) {
	if !dtype.Valid() {
		return 0, driver.Errorf(ErrDType, "%v is not a dtype", dtype).Check("use one of package tensor's constants, such as tensor.F32")
	}
	n, err := driver.CheckShape(shape)
	if err != nil {
		return 0, err
	}
	if dtype.IsQuantized() && (len(shape) == 0 || shape[len(shape)-1]%dtype.BlockLen() != 0) {
		return 0, driver.Errorf(ErrShape, "%v is not whole blocks of %v", slices.Clone(shape), dtype).
			Check("the last size must be a multiple of %d", dtype.BlockLen())
	}
	return dtype.Bytes(n), nil
}

// scaleOffsets gives the byte offsets of the F16 scales within a block.
var scaleOffsets = map[DType][]int{Q4_0: {0}, Q5_0: {0}, Q8_0: {0}, Q4_K: {0, 2}, Q5_K: {0, 2}, Q6_K: {208}}

func checkBytes(data []byte, dtype DType, shape []int) error {
	size, err := sizeOf(dtype, shape)
	if err != nil {
		return err
	}
	if size != len(data) {
		return driver.Errorf(ErrShape, "%v %v takes %d bytes but the data has %d", dtype, slices.Clone(shape), size, len(data)).
			Check("check the dtype and shape against the data's source")
	}
	if dtype == Bool {
		if i := slices.IndexFunc(data, func(b byte) bool { return b > 1 }); i >= 0 {
			return driver.Errorf(ErrFormat, "bool element %d is %d", i, data[i]).Check("a bool is 0 or 1; read other bytes as u8")
		}
	}
	for _, offset := range scaleOffsets[dtype] {
		const exponent = 0x7c // Of an F16's second byte. All ones make it infinite or NaN.
		for at, size := offset, dtype.Size(); at < len(data); at += size {
			if data[at+1]&exponent == exponent {
				return driver.Errorf(ErrFormat, "%v block %d has the scale %v", dtype, at/size, narrow.FromF16(binary.LittleEndian.Uint16(data[at:]))).
					Check("the data is damaged or in another format")
			}
		}
	}
	return nil
}
