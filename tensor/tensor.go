package tensor

import (
	"slices"
	"sync/atomic"

	"github.com/ingot/ingot/internal/history"
	"github.com/ingot/ingot/tensor/driver"
)

// A Tensor is a handle to elements on a device. Its dtype, shape and strides
// never change, and can still be read after [Tensor.Release]. The methods that
// cannot fail give zero values for a nil *Tensor.
type Tensor struct {
	storage  *storage
	layout   driver.Layout
	id       ID
	dtype    DType
	released atomic.Bool
	history  history.Slot
}

// Dims back a layout up to rank 4. Beside its handle, they spare it an allocation.
type dims [8]int

// An ID tells tensors apart within a process. Only [Tensor.Share] and a
// [Parameter] give two handles the same one.
type ID uint64

var lastID atomic.Uint64

func newID() ID { return ID(lastID.Add(1)) }

// none stands in for a nil *Tensor.
var none Tensor

func (t *Tensor) orNone() *Tensor {
	if t == nil {
		return &none
	}
	return t
}

// DType returns the type of t's elements.
func (t *Tensor) DType() DType { return t.orNone().dtype }

// Device returns where t's elements are.
func (t *Tensor) Device() Device {
	if s := t.orNone().storage; s != nil {
		return s.device.name
	}
	return CPU
}

// Shape returns a copy of the size of each dimension. It is empty for a 0-d tensor.
func (t *Tensor) Shape() []int { return slices.Clone(t.orNone().layout.Shape) }

// Strides returns a copy of the step of each dimension, in elements.
func (t *Tensor) Strides() []int { return slices.Clone(t.orNone().layout.Strides) }

// Offset returns the position of t's first element in its storage, in elements.
func (t *Tensor) Offset() int { return t.orNone().layout.Offset }

// Rank returns the number of dimensions.
func (t *Tensor) Rank() int { return len(t.orNone().layout.Shape) }

// Dim returns the size of a dimension, counting a negative one from the end, or
// 0 if t has no such dimension.
func (t *Tensor) Dim(dim int) int {
	d, err := driver.WrapDim(dim, t.Rank())
	if err != nil {
		return 0
	}
	return t.layout.Shape[d]
}

// Len returns the number of elements.
func (t *Tensor) Len() int {
	if t.orNone().storage == nil {
		return 0
	}
	return t.layout.Len()
}

// IsContiguous reports whether the elements lie in row-major order with no gaps.
func (t *Tensor) IsContiguous() bool { return t.orNone().layout.IsContiguous() }

// ID returns t's identity. A view has its own.
func (t *Tensor) ID() ID { return t.orNone().id }

// Version counts the in-place writes to t's storage, through any view of it.
func (t *Tensor) Version() uint64 {
	if s := t.orNone().storage; s != nil {
		return s.version.Load() &^ exposed
	}
	return 0
}

// SharesStorage reports whether t and other are handles to the same storage.
func (t *Tensor) SharesStorage(other *Tensor) bool {
	s := t.orNone().storage
	return s != nil && s == other.orNone().storage
}

// Operand returns t as a backend sees it. The result is valid until t is
// released, and its slices must not be written. A promise has no usable buffer.
func (t *Tensor) Operand() driver.Operand {
	if t == nil || t.storage == nil {
		return driver.Operand{}
	}
	return driver.Operand{Buffer: t.storage.currentBuffer(), DType: t.dtype, Layout: t.layout}
}

// Share returns a second handle with t's ID, which keeps the elements alive
// after t is released. It copies nothing; ops.Copy does.
func (t *Tensor) Share() (*Tensor, error) {
	if err := t.pin(); err != nil {
		return nil, driver.InOp("tensor.Share", err)
	}
	return t.handle(t.id, t.layout), nil
}

// Release gives up this handle. The storage is freed with its last one.
// Releasing again does nothing, and any other use is then an error.
func (t *Tensor) Release() {
	if t != nil && t.storage != nil && t.released.CompareAndSwap(false, true) {
		if t.history.Load() != nil {
			t.history.Set(nil)
		}
		t.storage.drop()
	}
}

// Err returns why t cannot be used: it is nil or released, or its device is
// closed. Otherwise it returns nil.
func (t *Tensor) Err() error {
	switch {
	case t.usable():
		return nil
	case t == nil || t.storage == nil:
		return driver.Errorf(ErrValue, "the tensor is nil").Check("check the error of the call that made it")
	case t.released.Load():
		return t.releasedError()
	}
	return t.storage.device.closedError()
}

func (t *Tensor) usable() bool {
	return t != nil && t.storage != nil && !t.released.Load() && !t.storage.device.closed.Load()
}

func (t *Tensor) releasedError() error {
	return driver.Errorf(ErrMemory, "%v %v tensor used after release", t.dtype, t.layout.Shape).Because(ErrReleased).
		Check("a scope releases what it made unless told to Keep it; use Share to hold a tensor that others release")
}

// pin holds t's storage until unpin, so that a Release from another goroutine
// cannot free memory that a kernel is reading.
func (t *Tensor) pin() error {
	if t.usable() && t.storage.retain() {
		return nil
	}
	return t.Err() // The last reference can have gone only if t's own has.
}

func (t *Tensor) unpin() { t.storage.drop() }

// handle turns a pin of t into a new handle, with t's history.
func (t *Tensor) handle(id ID, layout driver.Layout) *Tensor {
	both := &struct {
		Tensor
		dims dims
	}{Tensor: Tensor{storage: t.storage, id: id, dtype: t.dtype}}
	h := &both.Tensor
	h.layout = driver.RowMajorIn(both.dims[:], layout.Shape)
	h.setStrides(layout)
	if r := t.history.Load(); r != nil {
		h.history.Set(r)
	}
	return h
}

// setStrides gives a new handle that has l's shape, in slices of its own, the rest of l.
func (t *Tensor) setStrides(l driver.Layout) {
	t.layout.Offset = l.Offset
	copy(t.layout.Strides, l.Strides)
}

// span returns the bytes of t's storage from its first element to its last.
func (t *Tensor) span() (offset, size int) {
	return t.dtype.Bytes(t.layout.Offset), t.dtype.Bytes(t.layout.Span())
}

// hostSpan is the memory that span describes, for a tensor on the host.
func (t *Tensor) hostSpan() []byte {
	offset, size := t.span()
	return t.storage.bytes()[offset:][:size]
}
