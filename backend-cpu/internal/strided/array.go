// Package strided takes kernels that want contiguous elements to operands of
// any layout. It cuts an index space into tiles, finds each operand's part of a
// tile, and stages the parts that cannot be used where they lie.
package strided

import (
	"unsafe"

	"github.com/ingot/ingot/internal/hostmem"
	"github.com/ingot/ingot/tensor/driver"
)

// UncachedSize is the bytes from which an operand is taken to come from main
// memory. Prefetching a smaller one costs more than it saves.
const UncachedSize = 4 << 20

// An Array is an operand's memory, with strides for the dimensions of a [Tiling].
// It does not keep the operand's buffer reachable.
type Array struct {
	First   unsafe.Pointer
	Size    int // Of an element, in bytes.
	Strides []int
}

// Of returns o's memory with the given strides.
func Of(o *driver.Operand, strides []int) Array {
	return Array{First(o, o.Span()), o.DType.Size(), strides}
}

// First returns the address of o's first element. Kernels check no bounds, so
// it panics unless o's buffer holds span elements from there on.
func First(o *driver.Operand, span int) unsafe.Pointer {
	if span == 0 {
		return nil
	}
	var data []byte
	if block, ok := o.Buffer.(*hostmem.Block); ok { // Spares the usual case a dynamic call.
		data = block.Bytes()
	} else {
		data = o.Buffer.(driver.HostBuffer).Bytes()
	}
	size := o.DType.Size()
	_ = data[(o.Offset+span)*size-1]
	return unsafe.Pointer(&data[o.Offset*size])
}
