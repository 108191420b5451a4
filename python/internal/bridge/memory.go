package bridge

import (
	"runtime"
	"sync"
	"unsafe"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// borrowed is a buffer of memory that a Python object owns. Python keeps that
// object under a token until it finds the token among the returned.
type borrowed struct {
	data     []byte
	readOnly bool
	token    int64
	cleanup  runtime.Cleanup
}

func (b *borrowed) Bytes() []byte { return b.data }

func (b *borrowed) Free() {
	b.cleanup.Stop()
	returned.put(b.token)
	runtime.KeepAlive(b)
}

// returned spares the goroutine that frees a buffer, which may hold locks, from running Python's finalizers.
var returned tokens

type tokens struct {
	sync.Mutex
	list []int64
}

func (t *tokens) put(token int64) {
	t.Lock()
	defer t.Unlock()
	t.list = append(t.list, token)
}

func (t *tokens) take() (token int64) {
	t.Lock()
	defer t.Unlock()
	if last := len(t.list) - 1; last >= 0 {
		token, t.list = t.list[last], t.list[:last]
	}
	return token
}

// borrow makes a tensor of the size bytes at address. If it fails, the token is not returned.
func borrow(s *ops.Scope, token int64, address uintptr, size int, readOnly bool, dtype tensor.DType, shape, strides []int) *tensor.Tensor {
	b := &borrowed{data: unsafe.Slice((*byte)(unsafe.Add(nil, address)), size), readOnly: readOnly, token: token}
	t := s.Own(tensor.FromBuffer(tensor.CPU, size, driver.Operand{Buffer: b, DType: dtype, Layout: driver.Layout{Shape: shape, Strides: strides}}))
	b.cleanup = runtime.AddCleanup(b, returned.put, token)
	return t
}

func isReadOnly(t *tensor.Tensor) bool {
	b, ok := t.Operand().Buffer.(*borrowed)
	return ok && b.readOnly
}

// A loan keeps a tensor's memory where it is while another library uses it.
type loan struct {
	view   *tensor.Tensor
	pinner runtime.Pinner // A small tensor's elements are on Go's heap.
}

func (l *loan) Release() {
	l.pinner.Unpin()
	l.view.Release()
}

// nowhere gives an empty tensor an address, since to NumPy a null one means something else.
var nowhere [1]uint64

// lend returns a loan of a CPU tensor, and the address of its first element.
func lend(s *ops.Scope, t *tensor.Tensor) (_ object, address uint64) {
	l := &loan{view: s.Keep(s.Detach(t))}
	first := unsafe.Pointer(&nowhere)
	if span := hostSpan(t); len(span) > 0 {
		first = unsafe.Pointer(&span[0])
		l.pinner.Pin(first)
	}
	return object{l}, uint64(uintptr(first))
}

// hostSpan returns t's memory from its first element to its last, or nil if it has none on the host.
func hostSpan(t *tensor.Tensor) []byte {
	o := t.Operand()
	buffer, ok := o.Buffer.(driver.HostBuffer)
	if !ok || t.Device() != tensor.CPU || t.Len() == 0 || o.DType.IsQuantized() {
		return nil
	}
	return buffer.Bytes()[o.DType.Bytes(o.Offset):][:o.DType.Bytes(o.Span())]
}

// aliased reports whether two storages have memory in common, as when an array is
// imported twice. Package tensor looks for overlap only within one.
func aliased(a, b *tensor.Tensor) bool {
	x, y := hostSpan(a), hostSpan(b)
	if a.SharesStorage(b) || x == nil || y == nil {
		return false
	}
	i, j := uintptr(unsafe.Pointer(&x[0])), uintptr(unsafe.Pointer(&y[0]))
	return i < j+uintptr(len(y)) && j < i+uintptr(len(x))
}
