package strided

import (
	"unsafe"

	"github.com/ingot/ingot/backend-cpu/internal/vec"
	"github.com/ingot/ingot/tensor/driver"
)

// ChunkLen elements of a cheap operation take a few microseconds, which is the
// least that is worth handing to another thread.
const ChunkLen = 1 << 15

// A Tiling cuts an index space into rectangles, numbered in row-major order.
type Tiling struct {
	Shape []int // Of rank 1 or more, with no size of 0.
	// A tile has at most Cols indices of the last dimension, Rows of dimension
	// RowDim, and one of each other. RowDim matters only if Rows is above 1.
	Rows, Cols, RowDim int
}

// Runs tiles shape with at most n consecutive indices each. Short rows share a tile.
func Runs(shape []int, n int) Tiling {
	last := len(shape) - 1
	t := Tiling{Shape: shape, Rows: 1, Cols: min(shape[last], n)}
	if last > 0 && t.Cols < LongRow {
		t.RowDim, t.Rows = last-1, min(shape[last-1], n/t.Cols)
	}
	return t
}

// LongRow is the length from which a row repays a kernel call of its own better than staging.
const LongRow = 256

// Pieces returns how many pieces of at most size cover n.
func Pieces(n, size int) int { return (n + size - 1) / size }

func (t *Tiling) step(d int) int {
	switch d {
	case len(t.Shape) - 1:
		return t.Cols
	case t.RowDim:
		return t.Rows
	}
	return 1
}

// Len returns the number of tiles.
func (t *Tiling) Len() int {
	n := 1
	for d, size := range t.Shape {
		n *= Pieces(size, t.step(d))
	}
	return n
}

// A Tile is one rectangle of a tiling.
type Tile struct {
	Rows, Cols int

	tiling *Tiling
	corner [driver.MaxRank]int
}

// Seek makes t the i-th tile of a tiling.
func (t *Tile) Seek(tiling *Tiling, i int) {
	t.tiling = tiling
	for d := len(tiling.Shape) - 1; d > 0; d-- {
		count := Pieces(tiling.Shape[d], tiling.step(d))
		t.corner[d], i = i%count*tiling.step(d), i/count
	}
	t.corner[0] = i * tiling.step(0)
	t.measure()
}

// Next moves to the following tile.
func (t *Tile) Next() {
	for d := len(t.tiling.Shape) - 1; d >= 0; d-- {
		if t.corner[d] += t.tiling.step(d); t.corner[d] < t.tiling.Shape[d] {
			break
		}
		t.corner[d] = 0
	}
	t.measure()
}

func (t *Tile) measure() {
	all, last := t.tiling, len(t.tiling.Shape)-1
	t.Rows = min(all.Rows, all.Shape[all.RowDim]-t.corner[all.RowDim])
	t.Cols = min(all.Cols, all.Shape[last]-t.corner[last])
}

// In returns where the tile's elements lie in a.
func (t *Tile) In(a Array) vec.Grid {
	offset := 0
	for d, stride := range a.Strides {
		offset += t.corner[d] * stride
	}
	return vec.Grid{
		First: unsafe.Add(a.First, offset*a.Size),
		Row:   a.Strides[t.tiling.RowDim] * a.Size,
		Col:   a.Strides[len(a.Strides)-1] * a.Size,
	}
}

// Position returns the row-major position of the tile's first index.
func (t *Tile) Position() int {
	position := 0
	for d, size := range t.tiling.Shape {
		position = position*size + t.corner[d]
	}
	return position
}

// Around coalesces all but one axis of layouts that agree in their other sizes.
func Around(c *driver.Coalescer, axis int, layouts ...driver.Layout) []driver.Layout {
	var space [driver.MaxRank]int
	shape := append(space[:0], layouts[0].Shape...)
	shape[axis] = 1
	return c.Coalesce(shape, layouts...)
}
