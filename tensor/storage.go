package tensor

import (
	"math"
	"sync/atomic"
	"unsafe"

	"github.com/ingot/ingot/internal/history"
	"github.com/ingot/ingot/tensor/driver"
)

// storage is the memory behind a tensor and all its views. If its handles are
// dropped without being released, the buffer's own cleanup reclaims it.
type storage struct {
	buffer   driver.Buffer // Nil for a promise.
	device   *openDevice
	size     int // In bytes.
	first    ID  // That of its first handle, which tells its age; 0 if it is inline or was a promise.
	history  history.Slot
	deferral atomic.Pointer[deferral]
	version  atomic.Uint64 // With the exposed bit.
	refs     atomic.Int32  // Handles and calls in progress, less one: new storage has its first.
	inline   bool          // The buffer is an inlineBuffer, so references are not counted.
	pooled   bool          // The buffer is from its device's allocator, so only handles reach it.
}

// exposed says that Data has handed out the memory, so it may have been written unseen.
// As a field of its own, it would move every tiny tensor to a larger size class.
const exposed = 1 << 63

// An inlineBuffer holds a few elements on the host, in the same allocation as
// their first handle. The collector frees it, which spares a tiny operation the
// allocator's lock and every atomic step of counting references.
type inlineBuffer struct {
	storage
	words [inlineBytes / 8]uint64
}

const inlineBytes = 32

func (b *inlineBuffer) Bytes() []byte { return unsafe.Slice((*byte)(unsafe.Pointer(&b.words)), b.size) }
func (b *inlineBuffer) Free()         {}

// newInline returns the first handle to a contiguous tensor of size bytes.
func newInline(dtype DType, size int, shape []int) *Tensor {
	all := new(struct {
		Tensor
		buffer inlineBuffer
	})
	all.buffer.size = size
	for i := range all.buffer.words {
		all.buffer.words[i] = math.MaxUint64 // NaN: zeros would hide a kernel that leaves its output unwritten.
	}
	all.buffer.buffer, all.buffer.device, all.buffer.inline = &all.buffer, host, true
	t := &all.Tensor
	t.storage, t.id, t.dtype = &all.buffer.storage, newID(), dtype
	t.layout = tinyLayout(shape)
	return t
}

// rowLayouts holds the layout of [1 1 1 n] for each n that an inlineBuffer can hold.
var rowLayouts = func() (all [inlineBytes + 1]dims) {
	for n := range all {
		driver.RowMajorIn(all[n][:], []int{1, 1, 1, n})
	}
	return all
}()

// tinyLayout is [driver.RowMajor], but shares the slices of a single row. The
// collector's work, which is much of a tiny operation's time, goes by the bytes allocated.
func tinyLayout(shape []int) driver.Layout {
	n, rank := 1, len(shape)
	for _, size := range shape {
		if n != 1 || size > inlineBytes || rank > 4 {
			return driver.RowMajor(shape...)
		}
		n = size
	}
	row := &rowLayouts[n]
	return driver.Layout{Shape: row[4-rank : 4 : 4], Strides: row[8-rank:]}
}

// retain adds a reference unless the last one has gone.
func (s *storage) retain() bool {
	for !s.inline {
		n := s.refs.Load()
		if n < 0 {
			return false
		}
		if s.refs.CompareAndSwap(n, n+1) {
			break
		}
	}
	return true
}

func (s *storage) drop() {
	if !s.inline && s.refs.Add(-1) < 0 {
		if s.history.Load() != nil {
			s.history.Set(nil)
		}
		if p := s.promise(); p != nil {
			p.Free()
		} else {
			s.buffer.Free()
		}
	}
}

// bytes returns the memory of storage on the host.
func (s *storage) bytes() []byte { return s.buffer.(driver.HostBuffer).Bytes() }
