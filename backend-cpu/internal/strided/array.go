// Package strided takes kernels that want contiguous elements to operands of
// any layout. It cuts an index space into tiles, finds each operand's part of a
// tile, and stages the parts that cannot be used where they lie.
package strided

import (
	"unsafe"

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

// Of returns o's memory with the given strides. Kernels check no bounds, so it
// panics if o does not lie within its buffer.
func Of(o *driver.Operand, strides []int) Array {
	a := Array{Size: o.DType.Size(), Strides: strides}
	if span := o.Span(); span > 0 {
		a.First = first(o.Buffer.(driver.HostBuffer).Bytes(), o.Offset*a.Size, span*a.Size)
	}
	return a
}

// Contiguous returns the address and the number of o's elements, each of size
// bytes, or 0 if they are not contiguous. It is [Of] for launches so small that
// each call shows.
func Contiguous(o *driver.Operand, size int) (unsafe.Pointer, int) {
	n := ContiguousLen(&o.Layout)
	if n == 0 {
		return nil, 0
	}
	return first(o.Buffer.(driver.HostBuffer).Bytes(), o.Offset*size, n*size), n
}

// ContiguousLen returns the number of l's elements if they are contiguous, and otherwise 0.
func ContiguousLen(l *driver.Layout) int {
	n, strides := 1, l.Strides[:len(l.Shape)]
	for d := len(strides) - 1; d >= 0; d-- {
		if strides[d] != n && l.Shape[d] != 1 {
			return 0
		}
		n *= l.Shape[d]
	}
	return n
}

func first(data []byte, offset, length int) unsafe.Pointer {
	_ = data[offset+length-1]
	return unsafe.Pointer(&data[offset])
}

// RowOffset returns how many elements after the first of an array a row starts.
// Rows run along the last dimension, and are counted in row-major order of the others.
func RowOffset(shape, strides []int, row int) (offset int) {
	for d := len(shape) - 2; row > 0; d-- {
		if row < shape[d] {
			return offset + row*strides[d]
		}
		offset, row = offset+row%shape[d]*strides[d], row/shape[d]
	}
	return offset
}
