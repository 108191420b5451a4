//go:build !noasm

package micro

import (
	"unsafe"

	"github.com/ingot/ingot/backend-cpu/internal/isa"
)

var (
	straight  = variants[copyKernel]{isa.NEON: {straightF16NEON, straightBF16NEON, straightF32NEON, straightF64NEON, straightE4M3NEON, straightE5M2NEON}}
	transpose = variants[copyKernel]{isa.NEON: {transposeF16NEON, transposeBF16NEON, transposeF32NEON, transposeF64NEON, transposeE4M3NEON, transposeE5M2NEON}}
	dots      = variants[dotsKernel]{isa.NEON: {dotsF16NEON, dotsBF16NEON, dotsF32NEON, dotsF64NEON, dotsE4M3NEON, dotsE5M2NEON}}
	combine   = variants[combineKernel]{isa.NEON: {combineF16NEON, combineBF16NEON, combineF32NEON, combineF64NEON, combineE4M3NEON, combineE5M2NEON}}
)

// vectorTile computes rows of y from row on: whole panels, whole vectors, and then a
// ragged end by way of a padded copy. It leaves prefetching to the processor.
func (k Kernels[T]) vectorTile(p *Product[T], row, rows int, _ *prefetch) {
	lanes, panel := k.Lanes(), k.Panel()
	for col := 0; col < p.Y.Cols; {
		cols := min(p.Y.Cols-col, panel)
		if cols < panel {
			cols = min(cols, lanes)
		}
		y, c := p.Y.Block(row, col, rows, cols), p.C.Block(row, col, rows, cols)
		if cols >= lanes {
			k.oneTile(p, row, col, &y, &c)
		} else {
			k.raggedTile(p, row, col, y, c)
		}
		col += cols
	}
}

func (k Kernels[T]) raggedTile(p *Product[T], row, col int, y, c Matrix) {
	var space [tileRows * portableLanes]T
	lanes := k.Lanes()
	padded, addend := Dense(space[:], y.Rows, lanes), Matrix{}
	if c.Data != nil {
		addend = padded
		for i := range y.Rows {
			copy(space[i*lanes:], Row[T](c, i))
		}
	}
	k.oneTile(p, row, col, &padded, &addend)
	for i := range y.Rows {
		copy(Row[T](y, i), space[i*lanes:])
	}
}

// oneTile computes the block of the product at (row, col) into y, which is a panel or a vector wide.
func (k Kernels[T]) oneTile(p *Product[T], row, col int, y, c *Matrix) {
	a, b, size, factors := &p.A, &p.B, k.Size(), []T{p.Alpha, p.Beta}
	var as, bs *byte
	if b.Rows > 0 {
		as, bs = (*byte)(a.address(row, 0)), (*byte)(unsafe.Add(b.Data, (col/k.Panel()*b.PanelStride+col%k.Panel())*size))
	}
	aRow, aCol, bRow, yRow, cRow := a.RowStride*size, a.ColStride*size, b.RowStride*size, y.RowStride*size, c.RowStride*size
	vectors, ys, cs := y.Cols/k.Lanes(), (*byte)(y.Data), (*byte)(c.Data)
	switch offsets := unsafe.SliceData(b.Offsets); {
	case offsets != nil && size == 4:
		gatherF32NEON(y.Rows, vectors, b.Rows, p.run(), as, aRow, aCol, bs, offsets, ys, yRow, cs, cRow, first(factors))
	case offsets != nil:
		gatherF64NEON(y.Rows, vectors, b.Rows, p.run(), as, aRow, aCol, bs, offsets, ys, yRow, cs, cRow, first(factors))
	case size == 4:
		tileF32NEON(y.Rows, vectors, b.Rows, p.run(), as, aRow, aCol, bs, bRow, ys, yRow, cs, cRow, first(factors))
	default:
		tileF64NEON(y.Rows, vectors, b.Rows, p.run(), as, aRow, aCol, bs, bRow, ys, yRow, cs, cRow, first(factors))
	}
}

func (Kernels[T]) vectorRaise(x, tops []T) {
	raiseF32NEON(len(x)/len(tops), len(tops), first(x), first(tops))
}

func (Kernels[T]) vectorScale(x, factors []T) {
	scaleF32NEON(len(x)/len(factors), len(factors), first(x), first(factors))
}

func (Kernels[T]) vectorExponentiate(x, shifts, sums []T) {
	exponentiateF32NEON(len(x)/len(shifts), len(shifts), first(x), first(shifts), first(sums))
}

func vectorPeak(_ isa.Level, steps int) { peakF32NEON(steps) }

func (k Kernels[T]) vectorWeigh(y, x []T, offsets []int, weights []T, initial T) {
	if start := first([]T{initial}); k.Size() == 4 {
		weighF32NEON(len(y), len(weights), first(y), first(x), &offsets[0], first(weights), start)
	} else {
		weighF64NEON(len(y), len(weights), first(y), first(x), &offsets[0], first(weights), start)
	}
}
