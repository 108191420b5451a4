//go:build !noasm

package micro

import (
	"unsafe"

	"github.com/ingot/ingot/backend-cpu/internal/isa"
)

var (
	straight = variants[copyKernel]{
		isa.AVX2:   {straightF16AVX2, straightBF16AVX2, straightF32AVX2, straightF64AVX2, straightE4M3AVX2, straightE5M2AVX2},
		isa.AVX512: {straightF16AVX512, straightBF16AVX512, straightF32AVX512, straightF64AVX512, straightE4M3AVX512, straightE5M2AVX512},
	}
	transpose = variants[copyKernel]{
		isa.AVX2:   {transposeF16AVX2, transposeBF16AVX2, transposeF32AVX2, transposeF64AVX2, transposeE4M3AVX2, transposeE5M2AVX2},
		isa.AVX512: {transposeF16AVX512, transposeBF16AVX512, transposeF32AVX512, transposeF64AVX512, transposeE4M3AVX512, transposeE5M2AVX512},
	}
	dots = variants[dotsKernel]{
		isa.AVX2:   {dotsF16AVX2, dotsBF16AVX2, dotsF32AVX2, dotsF64AVX2, dotsE4M3AVX2, dotsE5M2AVX2},
		isa.AVX512: {dotsF16AVX512, dotsBF16AVX512, dotsF32AVX512, dotsF64AVX512, dotsE4M3AVX512, dotsE5M2AVX512},
	}
	combine = variants[combineKernel]{
		isa.AVX2:   {combineF16AVX2, combineBF16AVX2, combineF32AVX2, combineF64AVX2, combineE4M3AVX2, combineE5M2AVX2},
		isa.AVX512: {combineF16AVX512, combineBF16AVX512, combineF32AVX512, combineF64AVX512, combineE4M3AVX512, combineE5M2AVX512},
	}
)

// vectorTile computes rows of y from row on. Its calls are direct, which keeps ahead on the stack.
func (k Kernels[T]) vectorTile(p *Product[T], row, rows int, ahead *prefetch) {
	y, a, b, c, alpha, beta, size := &p.Y, &p.A, &p.B, &p.C, p.Alpha, p.Beta, k.Size()
	aRow, aCol, bRow, bPanel, yRow, cRow := a.RowStride*size, a.ColStride*size, b.RowStride*size, b.PanelStride*size, y.RowStride*size, c.RowStride*size
	as, bs, ys, cs := (*byte)(a.Data), (*byte)(b.Data), (*byte)(unsafe.Add(y.Data, row*yRow)), (*byte)(c.Data)
	if b.Rows > 0 {
		as = (*byte)(unsafe.Add(a.Data, row*aRow))
	}
	if cs != nil {
		cs = (*byte)(unsafe.Add(c.Data, row*cRow))
	}
	mask, walk := k.firstLanes(y.Cols), (*[5]int)(ahead)
	wide := k.Level == isa.AVX512
	if b.Offsets != nil {
		switch offsets := unsafe.SliceData(b.Offsets[:b.Rows]); {
		case size == 4 && wide:
			gatherF32AVX512(rows, y.Cols, b.Rows, p.run(), as, aRow, aCol, bs, offsets, bPanel, ys, yRow, cs, cRow, float32(alpha), float32(beta), mask, nil)
		case size == 4:
			gatherF32AVX2(rows, y.Cols, b.Rows, p.run(), as, aRow, aCol, bs, offsets, bPanel, ys, yRow, cs, cRow, float32(alpha), float32(beta), mask, nil)
		case wide:
			gatherF64AVX512(rows, y.Cols, b.Rows, p.run(), as, aRow, aCol, bs, offsets, bPanel, ys, yRow, cs, cRow, float64(alpha), float64(beta), mask, nil)
		default:
			gatherF64AVX2(rows, y.Cols, b.Rows, p.run(), as, aRow, aCol, bs, offsets, bPanel, ys, yRow, cs, cRow, float64(alpha), float64(beta), mask, nil)
		}
		return
	}
	switch {
	case size == 4 && wide:
		tileF32AVX512(rows, y.Cols, b.Rows, p.run(), as, aRow, aCol, bs, bRow, bPanel, ys, yRow, cs, cRow, float32(alpha), float32(beta), mask, walk)
	case size == 4:
		tileF32AVX2(rows, y.Cols, b.Rows, p.run(), as, aRow, aCol, bs, bRow, bPanel, ys, yRow, cs, cRow, float32(alpha), float32(beta), mask, walk)
	case wide:
		tileF64AVX512(rows, y.Cols, b.Rows, p.run(), as, aRow, aCol, bs, bRow, bPanel, ys, yRow, cs, cRow, float64(alpha), float64(beta), mask, walk)
	default:
		tileF64AVX2(rows, y.Cols, b.Rows, p.run(), as, aRow, aCol, bs, bRow, bPanel, ys, yRow, cs, cRow, float64(alpha), float64(beta), mask, walk)
	}
}

func (k Kernels[T]) vectorRaise(x, tops []T) {
	if k.Level == isa.AVX512 {
		raiseF32AVX512(len(x)/len(tops), len(tops), first(x), first(tops))
	} else {
		raiseF32AVX2(len(x)/len(tops), len(tops), first(x), first(tops))
	}
}

func (k Kernels[T]) vectorScale(x, factors []T) {
	if k.Level == isa.AVX512 {
		scaleF32AVX512(len(x)/len(factors), len(factors), first(x), first(factors))
	} else {
		scaleF32AVX2(len(x)/len(factors), len(factors), first(x), first(factors))
	}
}

func (k Kernels[T]) vectorExponentiate(x, shifts, sums []T) {
	if k.Level == isa.AVX512 {
		exponentiateF32AVX512(len(x)/len(shifts), len(shifts), first(x), first(shifts), first(sums))
	} else {
		exponentiateF32AVX2(len(x)/len(shifts), len(shifts), first(x), first(shifts), first(sums))
	}
}

func vectorPeak(level isa.Level, steps int) {
	if level == isa.AVX512 {
		peakF32AVX512(steps)
	} else {
		peakF32AVX2(steps)
	}
}

func (k Kernels[T]) vectorWeigh(y, x []T, offsets []int, weights []T, initial T) {
	switch wide := k.Level == isa.AVX512; {
	case k.Size() == 4 && wide:
		weighF32AVX512(len(y), len(weights), first(y), first(x), &offsets[0], first(weights), float32(initial))
	case k.Size() == 4:
		weighF32AVX2(len(y), len(weights), first(y), first(x), &offsets[0], first(weights), float32(initial))
	case wide:
		weighF64AVX512(len(y), len(weights), first(y), first(x), &offsets[0], first(weights), float64(initial))
	default:
		weighF64AVX2(len(y), len(weights), first(y), first(x), &offsets[0], first(weights), float64(initial))
	}
}
