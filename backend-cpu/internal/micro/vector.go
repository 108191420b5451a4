//go:build (amd64 || arm64) && !noasm

package micro

import (
	"unsafe"

	"github.com/ingot/ingot/backend-cpu/internal/isa"
	"github.com/ingot/ingot/tensor/driver"
)

// This file turns matrices into the assembly's arguments, whose strides are in bytes.

// maskTable is 64 bytes of zeros, of ones and of zeros again. A mask is a window on it.
var maskTable = [24]int64{8: -1, -1, -1, -1, -1, -1, -1, -1}

// firstLanes returns the mask of the lanes that n elements fill in their last vector.
func (k Kernels[T]) firstLanes(n int) *byte {
	return (*byte)(unsafe.Add(unsafe.Pointer(&maskTable), 128-n&(k.Lanes()-1)*k.Size()))
}

// lastLanes is as many lanes as [Kernels.firstLanes], at the other end.
func (k Kernels[T]) lastLanes(n int) *byte {
	return (*byte)(unsafe.Add(unsafe.Pointer(&maskTable), 64-vectorBytes[k.Level]+n&(k.Lanes()-1)*k.Size()))
}

type (
	copyKernel    = func(rows, cols int, dst *byte, dstRow, dstPanel int, src *byte, srcLine int, mask *byte)
	dotsKernel    = func(rows, count, depth int, a *byte, aRow int, b *byte, bRow, bGap int, out *byte, outRow, outGap int, mask *byte, ahead, aheadStep int)
	combineKernel = func(rows, count, cols int, a *byte, aRow, aGap int, b *byte, bRow, bGap int, out *byte, outRow int, mask *byte)
)

// variants holds a kernel for each level and source dtype.
type variants[F any] [isa.Count][driver.F8E5M2 - driver.F16 + 1]F

func (v *variants[F]) pick(level isa.Level, source driver.DType) F {
	return v[level][source-driver.F16]
}

// vectorCopy widens src to the place to in dst.
func (k Kernels[T]) vectorCopy(to unsafe.Pointer, dst *Panels, src *Matrix) {
	kernel, line := &straight, src.RowStride
	if src.ColStride != 1 {
		kernel, line = &transpose, src.ColStride
	}
	kernel.pick(k.Level, src.DType)(src.Rows, src.Cols,
		(*byte)(to), dst.RowStride*k.Size(), dst.PanelStride*k.Size(), (*byte)(src.Data), line*src.size(), k.firstLanes(src.Cols))
}

// vectorDots passes over b once for each group of a's rows. If there are several groups, it goes along
// b's streams in blocks that stay in L1, and requests the next block during all the passes over one.
func (k Kernels[T]) vectorDots(y, a, b *Matrix, groups int) {
	kernel, size, bRow, mask := dots.pick(k.Level, b.DType), k.Size(), b.RowStride*b.size(), k.lastLanes(b.Cols)
	// The streams overlap where they do not divide b evenly.
	gap, length := b.Rows/8, b.Rows/8+b.Rows%8
	if a.Rows > 1 {
		gap, length = b.Rows/4, b.Rows/4+b.Rows%4
	}
	lines, step := length, 0
	if width := b.Cols * b.size(); groups > 1 {
		lines = max(isa.Caches().L1/8/width, 1)
		step = min((128*bRow-1)/(groups*b.Cols*size)+1, cacheLine)
	}
	shortest, taller := a.Rows/groups, a.Rows%groups
	for line := 0; line < length; line += lines {
		count, block := min(lines, length-line), unsafe.Add(b.Data, line*bRow)
		ahead := int(uintptr(block)) + count*bRow
		for group, row := 0, 0; group < groups; group++ {
			rows := shortest
			if group < taller {
				rows++
			}
			kernel(rows, count, b.Cols, (*byte)(unsafe.Add(a.Data, row*a.RowStride*size)), a.RowStride*size, (*byte)(block), bRow, gap*bRow,
				(*byte)(unsafe.Add(y.Data, (row*y.RowStride+line)*size)), y.RowStride*size, gap*size, mask, ahead, step)
			row, ahead = row+rows, ahead+count*step*b.Cols*size/128
		}
	}
}

func (k Kernels[T]) vectorCombine(y, a, b Matrix) {
	size, bRow, gap := k.Size(), b.RowStride*b.size(), b.Rows/8
	run := func(first, count, bGap int) {
		combine.pick(k.Level, b.DType)(a.Rows, count, b.Cols, (*byte)(a.address(0, first)), a.RowStride*size, gap*size,
			(*byte)(b.address(first, 0)), bRow, bGap, (*byte)(y.Data), y.RowStride*size, k.lastLanes(b.Cols))
	}
	if gap > 0 {
		run(0, gap, gap*bRow)
	}
	if left := b.Rows % 8; left > 0 {
		run(8*gap, left, -1)
	}
}

func first[T Float](x []T) *byte { return (*byte)(unsafe.Pointer(unsafe.SliceData(x))) }
