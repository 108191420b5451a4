package elementwise

import (
	"slices"

	"github.com/ingot/ingot/backend-cpu/internal/strided"
	"github.com/ingot/ingot/tensor/driver"
)

// The strides of a contiguous operand and of a scalar, in a tiling of one dimension.
var unit, still = []int{1}, []int{0}

// arrange sets the job's arrays and its tiling.
func (j *job) arrange(out, in []driver.Operand) {
	var space [8]driver.Layout
	layouts, n, flat := space[:0], out[0].Len(), true
	add := func(o *driver.Operand) {
		strides := unit
		if length := strided.ContiguousLen(&o.Layout); length != n {
			strides, flat = still, flat && length == 1
		}
		layouts, j.arrays = append(layouts, o.Layout), append(j.arrays, strided.Of(o, strides))
	}
	for i := range out {
		add(&out[i])
	}
	for i, d := range j.program.Inputs {
		if d != 0 {
			add(&in[i])
		} else { // Never read, so perhaps left out.
			layouts, j.arrays = append(layouts, driver.Layout{}), append(j.arrays, strided.Array{Strides: still})
		}
	}

	j.flat[0] = n
	shape := j.flat[:]
	if !flat {
		if j.program.Indexed { // The first layout decides the order of the dimensions.
			layouts = slices.Insert(layouts, 0, driver.RowMajor(out[0].Shape...))
		}
		layouts = j.coalescer.Coalesce(out[0].Shape, layouts...)
		for i, l := range layouts[len(layouts)-len(j.arrays):] {
			shape, j.arrays[i].Strides = l.Shape, l.Strides
		}
	}
	j.tiling = j.tile(shape)
	j.uncached = n*j.widest >= strided.UncachedSize
}

// A tile that crosses an operand's fastest dimension is about this long on each side.
const squareSide = 64

func (j *job) tile(shape []int) strided.Tiling {
	if j.program.Indexed { // A tile must hold consecutive positions.
		return strided.Runs(shape, j.blockLen)
	}
	last, gapless := len(shape)-1, true
	for _, a := range j.arrays {
		gapless = gapless && a.Strides[last] <= 1
		if d := fastest(a.Strides); d != last {
			cols := min(shape[last], squareSide*squareSide/min(shape[d], squareSide))
			return strided.Tiling{Shape: shape, RowDim: d, Rows: min(shape[d], squareSide*squareSide/cols), Cols: cols}
		}
	}
	if j.sweeps = gapless && j.canSweep(shape[last]); j.sweeps {
		t := strided.Runs(shape, j.chunkLen)
		if last > 0 {
			t.RowDim, t.Rows = last-1, min(shape[last-1], j.chunkLen/t.Cols)
		}
		return t
	}
	t := strided.Runs(shape, j.blockLen)
	// The order of visits is free, so a longer dimension may fill out a small tile.
	for d := last - 2; d >= 0 && t.Rows*t.Cols < strided.LongRow; d-- {
		if shape[d] > t.Rows {
			t.RowDim, t.Rows = d, min(shape[d], j.blockLen/t.Cols)
		}
	}
	return t
}

// fastest returns the dimension with the smallest stride other than 0, or the last if that is not beaten.
func fastest(strides []int) int {
	best := len(strides) - 1
	for d, stride := range strides {
		if stride != 0 && stride < strides[best] {
			best = d
		}
	}
	return best
}
