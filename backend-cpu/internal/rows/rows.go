// Package rows runs the primitives that normalise each line of a tensor:
// [driver.Softmax] and [driver.LayerNorm]. A line is computed on one thread
// from contiguous elements, so its result depends on its values alone.
package rows

import (
	"cmp"
	"context"

	"github.com/ingot/ingot/backend-cpu/internal/isa"
	"github.com/ingot/ingot/backend-cpu/internal/pool"
	"github.com/ingot/ingot/backend-cpu/internal/strided"
	"github.com/ingot/ingot/backend-cpu/internal/vec"
	"github.com/ingot/ingot/tensor/driver"
)

// Launch computes p, a Softmax or a LayerNorm. The caller keeps the operands' buffers reachable.
func Launch(ctx context.Context, p driver.Primitive, out, in []driver.Operand) error {
	if out[0].DType == driver.F64 {
		return launch(ctx, float64s, p, &out[0], in)
	}
	return launch(ctx, float32s, p, &out[0], in)
}

var (
	float32s = pool.NewLoop((*job[float32]).run)
	float64s = pool.NewLoop((*job[float64]).run)
)

// A job is one launch. Each column of a tile is a line of n elements.
type job[T vec.Float] struct {
	*vec.Lines[T]
	ctx           context.Context
	tiling        strided.Tiling
	y, x          strided.Array
	n             int
	yStep, xStep  int // Bytes between the elements of a line.
	reads, writes strided.Format
	prefetches    bool

	isSoftmax    bool
	epsilon      float64
	weight, bias []T
}

const (
	// Short lines are staged together, up to tileLen elements.
	tileLen = 2048
	// Lines that are interleaved in memory are staged up to a cache line's
	// worth at a time, as long as they fit the second-level cache.
	interleavedLines, interleavedLen = 16, 1 << 17
)

func launch[T vec.Float](ctx context.Context, loop *pool.Loop[job[T]], p driver.Primitive, y *driver.Operand, in []driver.Operand) error {
	x, d, axis := &in[0], y.DType, len(y.Shape)-1
	j := job[T]{
		Lines: vec.LinesOf[T](isa.Active()), ctx: ctx,
		reads: strided.Reading(d, d.Compute()), writes: strided.Writing(d, d.Compute()),
	}
	switch p := p.(type) {
	case *driver.Softmax:
		j.isSoftmax, axis = true, p.Axis
	case *driver.LayerNorm:
		shared := pool.Borrow()
		defer shared.Return()
		j.epsilon, j.weight, j.bias = p.Epsilon, optional[T](j.reads, shared, in, 1), optional[T](j.reads, shared, in, 2)
	}

	layouts := strided.Around(axis, x.Layout, y.Layout)
	j.x, j.y = strided.Of(x, layouts[0].Strides), strided.Of(y, layouts[1].Strides)
	j.n, j.xStep, j.yStep = y.Shape[axis], x.Strides[axis]*d.Size(), y.Strides[axis]*d.Size()
	lines := max(1, tileLen/j.n)
	if max(j.xStep, j.yStep) > d.Size() {
		lines = max(lines, min(interleavedLines, interleavedLen/j.n))
	}
	j.prefetches = d == d.Compute() && j.n <= blockLen && d.Bytes(y.Len()) >= strided.UncachedSize && x.IsContiguous() && j.xStep == d.Size()
	shape := layouts[0].Shape
	j.tiling = strided.Tiling{Shape: shape, Rows: 1, Cols: min(lines, shape[len(shape)-1])}
	// An element costs several times what it does in a cheap operation.
	return cmp.Or(loop.Run(ctx, j.tiling.Len(), strided.ChunkLen/4/(j.tiling.Cols*j.n), j), ctx.Err())
}

// optional returns the values of the vector in[i], or nil if it was left out.
func optional[T vec.Float](f strided.Format, s *pool.Scratch, in []driver.Operand, i int) []T {
	if i >= len(in) || in[i].Buffer == nil {
		return nil
	}
	a, n := strided.Of(&in[i], nil), in[i].Shape[0]
	stage := strided.Stage[T]{Format: f, Scratch: s, Len: n}
	return stage.Load(vec.Grid{First: a.First, Col: in[i].Strides[0] * a.Size}, 1, n)
}

// run computes tiles lo to hi - 1.
func (j *job[T]) run(s *pool.Scratch, lo, hi int) {
	reader := strided.Stage[T]{Format: j.reads, Scratch: s, Len: j.tiling.Cols * j.n}
	writer := strided.Stage[T]{Format: j.writes, Scratch: s, Len: j.tiling.Cols * j.n}
	var tile strided.Tile
	tile.Seek(&j.tiling, lo)
	for range hi - lo {
		from, to := tile.In(j.x).Transposed(), tile.In(j.y).Transposed()
		from.Col, to.Col = j.xStep, j.yStep
		x, y := reader.Load(from, tile.Cols, j.n), writer.Place(to, tile.Cols, j.n)
		for at := 0; at < len(x); at += j.n {
			if j.prefetches { // Memory would be idle during the passes that reread a line.
				vec.Prefetch(vec.Pointer(x[at:]), j.n*j.x.Size, 2*j.n*j.x.Size)
				vec.Prefetch(vec.Pointer(y[at:]), j.n*j.y.Size, 2*j.n*j.y.Size)
			}
			if j.isSoftmax {
				j.softmax(y[at:][:j.n], x[at:][:j.n])
			} else {
				j.layerNorm(y[at:][:j.n], x[at:][:j.n])
			}
		}
		writer.Store(to, tile.Cols, j.n, y)
		tile.Next()
	}
}
