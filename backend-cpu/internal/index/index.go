// Package index runs [driver.Gather] and [driver.Scatter]. Both pair each
// element of a dense operand with the element of a table that an index selects,
// and differ only in which way it is copied.
package index

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/ingot/ingot/backend-cpu/internal/pool"
	"github.com/ingot/ingot/backend-cpu/internal/strided"
	"github.com/ingot/ingot/backend-cpu/internal/vec"
	"github.com/ingot/ingot/tensor/driver"
)

// Gather computes g. The caller keeps the operands' buffers reachable.
func Gather(ctx context.Context, g *driver.Gather, out, in []driver.Operand) error {
	return launch(ctx, false, g.Axis, &out[0], &in[1], &in[0])
}

// Scatter computes s. Where indices repeat, the last value lands, at any thread count.
func Scatter(ctx context.Context, s *driver.Scatter, out, in []driver.Operand) error {
	return launch(ctx, true, s.Axis, &in[0], &in[1], &out[0])
}

// A job is one launch. The tiling leaves out the axis, which is cut into
// pieces: task t is piece t % pieces of tile t / pieces.
type job struct {
	ctx                 context.Context
	scatters            bool
	tiling              strided.Tiling
	dense, index, table side
	length, limit       int // The sizes of the axis in the dense operand and in the table.
	pieces              int
	run                 int // How much of the axis is done between looks at the context.
	copyEach            func(j *job, dense, index, table vec.Grid, rows, cols int)
	outOfRange          atomic.Bool
}

type side struct {
	strided.Array
	step int // Bytes along the axis.
}

var (
	jobs = sync.Pool{New: func() any { return new(job) }}
	loop = pool.NewLoop(func(j **job, _ *pool.Scratch, lo, hi int) { (*j).tasks(lo, hi) })
)

func launch(ctx context.Context, scatters bool, axis int, dense, index, table *driver.Operand) error {
	switch {
	case dense.Len() == 0:
		return nil
	case table.Len() == 0:
		return driver.FaultIndex.Err()
	}
	layouts := strided.Around(axis, dense.Layout, index.Layout, table.Layout)
	sideOf := func(o *driver.Operand, l driver.Layout) side {
		return side{strided.Of(o, l.Strides), o.Strides[axis] * o.DType.Size()}
	}
	j := jobs.Get().(*job)
	defer jobs.Put(j)
	*j = job{
		ctx: ctx, scatters: scatters,
		dense: sideOf(dense, layouts[0]), index: sideOf(index, layouts[1]), table: sideOf(table, layouts[2]),
		length: dense.Shape[axis], limit: table.Shape[axis],
		copyEach: copiers[index.DType.Size()/8][dense.DType.Size()],
	}
	j.arrange(layouts[0])
	err := cmp.Or(loop.Run(ctx, j.tiling.Len()*j.pieces, strided.ChunkLen/(j.tiling.Cols*j.length/j.pieces), j), ctx.Err())
	if j.outOfRange.Load() && err == nil {
		err = driver.FaultIndex.Err()
	}
	*j = job{}
	return err
}

// arrange cuts the work into tasks. A scatter keeps its axis whole, so that
// values for one place arrive in order, and shares out columns instead.
func (j *job) arrange(dense driver.Layout) {
	last := len(dense.Shape) - 1
	cols := max(1, strided.ChunkLen/j.length)
	if dense.Strides[last]*j.dense.Size < j.dense.step {
		if cols = max(cols, strided.LongRow); !j.scatters {
			cols = strided.ChunkLen
		}
	}
	j.tiling = strided.Tiling{Shape: dense.Shape, Rows: 1, Cols: min(cols, dense.Shape[last])}
	j.run, j.pieces = strided.ChunkLen/j.tiling.Cols, 1
	if !j.scatters {
		j.pieces = strided.Pieces(j.length, j.run)
	}
}

func (j *job) tasks(lo, hi int) {
	var tile strided.Tile
	for task := lo; task < hi; task++ {
		tile.Seek(&j.tiling, task/j.pieces)
		for at := task % j.pieces * j.run; at < j.length && j.ctx.Err() == nil; at += j.pieces * j.run {
			// Rows run along the axis. In the table, the index picks the row.
			dense, index, table := tile.In(j.dense.Array), tile.In(j.index.Array), tile.In(j.table.Array)
			dense.Row, index.Row, table.Row = j.dense.step, j.index.step, 0
			dense, index = dense.From(at, 0), index.From(at, 0)
			rows, cols := min(j.run, j.length-at), tile.Cols
			if rows > 1 && (cols == 1 || dense.Row < dense.Col) {
				dense, index, table, rows, cols = dense.Transposed(), index.Transposed(), table.Transposed(), cols, rows
			}
			j.copyEach(j, dense, index, table, rows, cols)
		}
	}
}

// copiers are listed by whether the index is I64, and by the size of an element.
var copiers = [2][9]func(j *job, dense, index, table vec.Grid, rows, cols int){
	{1: copyEach[uint8, int32], 2: copyEach[uint16, int32], 4: copyEach[uint32, int32], 8: copyEach[uint64, int32]},
	{1: copyEach[uint8, int64], 2: copyEach[uint16, int64], 4: copyEach[uint32, int64], 8: copyEach[uint64, int64]},
}

func copyEach[E any, I int32 | int64](j *job, dense, index, table vec.Grid, rows, cols int) {
	limit, step, scatters := uint64(j.limit), j.table.step, j.scatters
	// A row with one index throughout is one copy.
	width := 1
	if index.Col == 0 {
		width = cols
	}
	for r := range rows {
		dense, index, table := dense.From(r, 0), index.From(r, 0), table.From(r, 0)
		for c := 0; c < cols; c += width {
			i := *(*I)(index.At(0, c))
			if uint64(i) >= limit {
				j.outOfRange.Store(true)
				continue
			}
			to, from := dense.From(0, c), table.From(0, c)
			if from.First = unsafe.Add(from.First, int(i)*step); scatters {
				to, from = from, to
			}
			if width == 1 {
				*(*E)(to.First) = *(*E)(from.First)
			} else {
				vec.Copy(to, from, 1, width, j.dense.Size)
			}
		}
	}
}
