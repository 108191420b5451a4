// Package rows runs the primitives that work on each line of a tensor as a
// whole: [driver.Softmax], [driver.LayerNorm] and [driver.CrossEntropy], and
// their gradients. A line is computed on one thread, from contiguous blocks of its elements.
package rows

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"

	"github.com/ingot/ingot/backend-cpu/internal/isa"
	"github.com/ingot/ingot/backend-cpu/internal/pool"
	"github.com/ingot/ingot/backend-cpu/internal/strided"
	"github.com/ingot/ingot/backend-cpu/internal/vec"
	"github.com/ingot/ingot/tensor/driver"
)

// Launch computes p. The caller keeps the operands' buffers reachable.
func Launch(ctx context.Context, p driver.Primitive, out, in []driver.Operand) error {
	if out[0].DType == driver.F64 {
		return launch(ctx, float64s, p, out, in)
	}
	return launch(ctx, float32s, p, out, in)
}

var (
	float32s = pool.NewLoop((*job[float32]).run)
	float64s = pool.NewLoop((*job[float64]).run)
)

// A job is one launch. Each column of a tile is a line of n elements.
type job[T vec.Float] struct {
	*vec.Lines[T]
	ctx           context.Context
	primitive     driver.Primitive
	memory        *[2]driver.Coalescer // Of its layouts.
	tiling        strided.Tiling
	line          strided.Tiling // The blocks of one line.
	n             int
	reads, writes strided.Format
	compute       driver.DType
	parting

	x, y, weight, bias operand
	target             operand
	results            [3]operand // Those with one element for each line.
	faulted            *atomic.Bool
}

// An operand has strides between lines and within one. If it was left out, it has no address.
type operand struct {
	strided.Array
	along []int
}

// step returns the bytes between neighbours in a line.
func (o *operand) step() int { return o.along[len(o.along)-1] * o.Size }

// rows returns the tile's lines, of one dimension each, as the rows of a grid.
func (o *operand) rows(tile *strided.Tile) vec.Grid {
	if o.First == nil {
		return vec.Grid{}
	}
	g := tile.In(o.Array)
	return vec.Grid{First: g.First, Row: g.Col, Col: o.step()}
}

const (
	// blockLen bounds a kernel's running totals; those of blocks are added in float64.
	blockLen = 4096
	// Short lines are staged together, up to tileLen elements.
	tileLen = 2048
	// Lines that are interleaved in memory are staged up to a cache line's
	// worth at a time, as long as they fit the second-level cache.
	interleavedLines, interleavedLen = 16, 1 << 17
)

var coalescers = sync.Pool{New: func() any { return new([2]driver.Coalescer) }}

func launch[T vec.Float](ctx context.Context, loop *pool.Loop[job[T]], p driver.Primitive, out, in []driver.Operand) error {
	x, d := &in[0], in[0].DType
	j := job[T]{
		Lines: vec.LinesOf[T](isa.Active()), ctx: ctx, primitive: p, compute: d.Compute(),
		reads: strided.Reading(d, d.Compute()), writes: strided.Writing(d, d.Compute()),
		memory: coalescers.Get().(*[2]driver.Coalescer),
	}
	defer coalescers.Put(j.memory)
	lines, cost := 0, 0 // In a tile, and of each in elements of a cheap operation, unless their length is to decide.
	switch p := p.(type) {
	case *driver.Softmax:
		j.arrange(1<<p.Axis, binding{&j.x, x}, binding{&j.y, &out[0]})
	case *driver.LayerNorm:
		j.arrange(p.AxesOf(len(x.Shape)), binding{&j.x, x}, binding{&j.y, &out[0]}, bind(&j.weight, in, 1), bind(&j.bias, in, 2),
			bind(&j.results[0], out, 1), bind(&j.results[1], out, 2))
		if j.suitsColumns(p) {
			return j.launchColumns(loop)
		}
	case *driver.CrossEntropy:
		j.arrange(1<<p.Axis, binding{&j.x, x}, binding{&j.target, &in[1]}, bind(&j.weight, in, 2),
			bind(&j.results[0], out, 0), bind(&j.results[1], out, 1), bind(&j.results[2], out, 2))
		if j.faulted = new(atomic.Bool); p.Normalized {
			lines, cost = 1024, 32
		}
	}

	if lines == 0 {
		lines = max(1, tileLen/max(j.n, 1))
		if j.x.step() > d.Size() || j.y.First != nil && j.y.step() > d.Size() {
			lines = max(lines, min(interleavedLines, interleavedLen/max(j.n, 1)))
		}
	}
	j.tiling.Rows, j.tiling.Cols = 1, min(lines, j.tiling.Shape[len(j.tiling.Shape)-1])
	err := loop.Run(ctx, j.tiling.Len(), strided.ChunkLen/(j.tiling.Cols*cmp.Or(cost, 4*j.n, 1)), j)
	if err = cmp.Or(err, ctx.Err()); err == nil && j.faulted != nil && j.faulted.Load() {
		return driver.FaultIndex.Err()
	}
	return err
}

// A binding pairs a field of a job with the operand that it describes.
type binding struct {
	field *operand
	from  *driver.Operand
}

// bind is the binding of an operand that may have been left out.
func bind(field *operand, list []driver.Operand, i int) binding {
	if i >= len(list) || list[i].Buffer == nil {
		return binding{}
	}
	return binding{field, &list[i]}
}

// arrange parts the first operand's dimensions into those along its lines and
// the rest, and makes each kind as few as all the operands allow.
func (j *job[T]) arrange(axes driver.AxisSet, bindings ...binding) {
	var layouts [6]driver.Layout
	for i, b := range bindings {
		if b.from != nil {
			layouts[i] = b.from.Layout
		}
	}
	var sizes [2][driver.MaxRank]int
	shape := layouts[0].Shape
	j.n = 1
	for d, size := range shape {
		if sizes[0][d], sizes[1][d] = size, 1; axes.Has(d) {
			sizes[0][d], sizes[1][d], j.n = 1, size, j.n*size
		}
	}
	across := j.memory[0].Coalesce(sizes[0][:len(shape)], layouts[:len(bindings)]...)
	along := j.memory[1].Coalesce(sizes[1][:len(shape)], layouts[:len(bindings)]...)
	for i, b := range bindings {
		if b.from != nil {
			*b.field = operand{strided.Of(b.from, across[i].Strides), along[i].Strides}
		}
	}
	if j.tiling.Shape = across[0].Shape; j.n > 0 {
		j.line = strided.Runs(along[0].Shape, blockLen)
	}
}

// run does tasks lo to hi - 1, which are tiles unless there is a parting.
func (j *job[T]) run(s *pool.Scratch, lo, hi int) {
	staged := j.tiling.Cols * j.n
	if j.segments > 0 {
		staged = j.tiling.Cols * turnedRows
	} else if len(j.line.Shape) > 1 {
		staged = blockLen
	}
	of := func(o *operand, n int) coefficients[T] {
		return coefficients[T]{Stage: strided.Stage[T]{Format: j.reads, Scratch: s, Len: n}, absent: o.First == nil, stored: o.Size == j.compute.Size()}
	}
	w := worker[T]{
		job:    j,
		reader: strided.Stage[T]{Format: j.reads, Scratch: s, Len: staged}, writer: strided.Stage[T]{Format: j.writes, Scratch: s, Len: staged},
		weights: of(&j.weight, min(j.n, blockLen)), biases: of(&j.bias, min(j.n, blockLen)), share: of(&j.weight, 1), score: of(&j.x, 1),
	}
	var tile strided.Tile
	segments := max(j.segments, 1)
	for task := lo; task < hi; task++ {
		if task == lo {
			tile.Seek(&j.tiling, task/segments)
		} else if task%segments == 0 {
			tile.Next()
		}
		for i := range j.results {
			if w.places[i].First = nil; j.results[i].First != nil && task%segments == 0 {
				w.places[i] = tile.In(j.results[i].Array)
			}
		}
		switch p := j.primitive.(type) {
		case *driver.Softmax:
			w.softmax(p, &tile)
		case *driver.LayerNorm:
			if j.segments > 0 {
				w.layerNormOfColumns(p, &tile, task)
			} else {
				w.layerNorm(p, &tile)
			}
		case *driver.CrossEntropy:
			w.crossEntropy(p, &tile)
		}
	}
}

// A worker is a job on one thread.
type worker[T vec.Float] struct {
	*job[T]
	reader, writer  strided.Stage[T]
	weights, biases coefficients[T]
	share, score    coefficients[T] // Those of a line's target.
	state           columnState[T]
	places          [3]vec.Grid // Of those of the tile's results that this task stores.
	spare           []T         // A block of working memory, taken on first use.
}

// transform calls f with each of the tile's lines, which have one dimension, in y and in x.
func (w *worker[T]) transform(tile *strided.Tile, f func(line int, y, x []T)) {
	to := w.y.rows(tile)
	x, y := w.reader.Load(w.x.rows(tile), tile.Cols, w.n), w.writer.Place(to, tile.Cols, w.n)
	for line := range tile.Cols {
		f(line, y[line*w.n:][:w.n], x[line*w.n:][:w.n])
	}
	w.writer.Store(to, tile.Cols, w.n, y)
}

// blocks yields the bounds of a line's blocks, until the launch is cancelled.
func (j *job[T]) blocks(yield func(lo, hi int) bool) {
	for lo := 0; lo < j.n && (lo == 0 || j.ctx.Err() == nil); lo += blockLen {
		if !yield(lo, min(lo+blockLen, j.n)) {
			return
		}
	}
}

// report stores a line's results.
func (w *worker[T]) report(line int, values ...float64) {
	for i, value := range values {
		if w.places[i].First != nil {
			*(*T)(w.places[i].At(0, line)) = T(value)
		}
	}
}

// coefficients stages weights or biases. It keeps the last block, which the next line mostly shares.
type coefficients[T vec.Float] struct {
	strided.Stage[T]
	absent     bool // The operand was left out.
	stored     bool // It holds T.
	grid       vec.Grid
	rows, cols int
	values     []T
}

// block returns a rectangle's values, or nil for an operand that was left out.
func (c *coefficients[T]) block(g vec.Grid, rows, cols int) []T {
	if !c.absent && (g != c.grid || rows != c.rows || cols != c.cols) {
		c.grid, c.rows, c.cols, c.values = g, rows, cols, c.Load(g, rows, cols)
	}
	return c.values
}

// first returns a rectangle's first value, or otherwise for an operand that was left out.
func (c *coefficients[T]) first(g vec.Grid, otherwise float64) float64 {
	if c.absent {
		return otherwise
	}
	if c.stored {
		return float64(*(*T)(g.First))
	}
	return float64(c.block(g, 1, 1)[0])
}
