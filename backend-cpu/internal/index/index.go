// Package index runs [driver.Gather] and [driver.Scatter]. Both pair each
// element of a dense operand with the element of a table that an index selects,
// and differ only in which way it is copied, or how it is combined.
package index

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/ingot/ingot/backend-cpu/internal/isa"
	"github.com/ingot/ingot/backend-cpu/internal/pool"
	"github.com/ingot/ingot/backend-cpu/internal/strided"
	"github.com/ingot/ingot/backend-cpu/internal/vec"
	"github.com/ingot/ingot/tensor/driver"
)

// Gather computes g. The caller keeps the operands' buffers reachable.
func Gather(ctx context.Context, g *driver.Gather, out, in []driver.Operand) error {
	return launch(ctx, false, 0, g.Axis, &out[0], &in[1], &in[0])
}

// Scatter computes s. Where indices repeat, values arrive in order, at any thread count.
func Scatter(ctx context.Context, s *driver.Scatter, out, in []driver.Operand) error {
	if len(out) > 1 {
		return errPaired
	}
	return launch(ctx, true, s.Op, s.Axis, &in[0], &in[1], &out[0])
}

var errPaired = driver.Errorf(driver.ErrCapability, "the CPU gains nothing from two scatters in one launch").
	Because(errors.ErrUnsupported).Check("launch each on its own")

// A job is one launch. The tiling leaves out the axis, which is cut into
// pieces: task t is piece t % pieces of tile t / pieces.
type job struct {
	coalescer           driver.Coalescer
	ctx                 context.Context
	scatters            bool
	op                  driver.ReduceOp
	add                 vec.Kernel // For a sum.
	tiling              strided.Tiling
	dense, index, table side
	length, limit       int // The sizes of the axis in the dense operand and in the table.
	pieces              int
	run                 int // How much of the axis is done between looks at the context.
	copyEach            kernel
	outOfRange          atomic.Bool
}

// A kernel does one rectangle of a job.
type kernel func(j *job, dense, index, table vec.Grid, rows, cols int)

type side struct {
	strided.Array
	step int // Bytes along the axis.
}

var (
	jobs = sync.Pool{New: func() any { return new(job) }}
	loop = pool.NewLoop(func(j **job, _ *pool.Scratch, lo, hi int) { (*j).tasks(lo, hi) })
)

func launch(ctx context.Context, scatters bool, op driver.ReduceOp, axis int, dense, index, table *driver.Operand) error {
	switch {
	case dense.Len() == 0:
		return nil
	case table.Len() == 0:
		return outOfRange(index, table.Shape[axis])
	}
	j := jobs.Get().(*job)
	defer jobs.Put(j)
	layouts := strided.Around(&j.coalescer, axis, dense.Layout, index.Layout, table.Layout)
	sideOf := func(o *driver.Operand, l driver.Layout) side {
		return side{strided.Of(o, l.Strides), o.Strides[axis] * o.DType.Size()}
	}
	*j = job{
		ctx: ctx, scatters: scatters, op: op, coalescer: j.coalescer,
		dense: sideOf(dense, layouts[0]), index: sideOf(index, layouts[1]), table: sideOf(table, layouts[2]),
		length: dense.Shape[axis], limit: table.Shape[axis],
		copyEach: copiers[index.DType.Size()/8][dense.DType.Size()],
	}
	if op != 0 {
		j.copyEach = combiners[dense.DType][index.DType.Size()/8]
	}
	if op == driver.Sum {
		j.add = vec.Find(isa.Active(), driver.OpAdd, dense.DType, dense.DType)
	}
	j.arrange(layouts[0])
	err := cmp.Or(loop.Run(ctx, j.tiling.Len()*j.pieces, strided.ChunkLen/(j.tiling.Cols*j.length/j.pieces), j), ctx.Err())
	if j.outOfRange.Load() && err == nil {
		err = outOfRange(index, j.limit)
	}
	*j = job{coalescer: j.coalescer}
	return err
}

// outOfRange is the error for an index that is known to be at fault. The
// kernels only raise a flag, so the value is looked for again.
func outOfRange(index *driver.Operand, size int) error {
	return cmp.Or(Check(index, size), driver.FaultIndex.Err())
}

// Check reports the first value of index that is not below size, if there is one.
func Check(index *driver.Operand, size int) (err error) {
	a := strided.Of(index, nil)
	for offset := range index.Offsets() {
		at := unsafe.Add(a.First, (offset-index.Offset)*a.Size)
		var i int64
		if index.DType == driver.I32 {
			i = int64(*(*int32)(at))
		} else {
			i = *(*int64)(at)
		}
		if uint64(i) < uint64(size) {
			continue
		}
		if err = driver.FaultIndex.Err(); i != driver.BadIndex {
			err.(*driver.Error).Detail += fmt.Sprintf(": %d, in a dimension of size %d", i, size)
			break
		}
	}
	return err
}

// arrange cuts the work into tasks. A scatter keeps its axis whole, so that
// values for one place arrive in order, and shares out columns instead.
func (j *job) arrange(dense driver.Layout) {
	last := len(dense.Shape) - 1
	cols := max(1, strided.ChunkLen/j.length)
	if dense.Strides[last]*j.dense.Size < j.dense.step {
		if cols = strided.ChunkLen; j.scatters {
			cols = min(cols, max(strided.LongRow, strided.Pieces(dense.Shape[last], pool.Threads())))
		}
	}
	j.tiling = strided.Tiling{Shape: dense.Shape, Rows: 1, Cols: min(cols, dense.Shape[last])}
	j.run, j.pieces = strided.ChunkLen/j.tiling.Cols, 1
	if !j.scatters {
		j.pieces = strided.Pieces(j.length, j.run)
	}
}

// Fewer elements than shortestRow do not repay a call for each row.
const shortestRow = 8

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
			if rows > 1 && (cols == 1 || dense.Row < dense.Col && (rows >= shortestRow || rows > cols)) {
				dense, index, table, rows, cols = dense.Transposed(), index.Transposed(), table.Transposed(), cols, rows
			}
			j.copyEach(j, dense, index, table, rows, cols)
		}
	}
}

// copiers are listed by whether the index is I64, and by the size of an element.
var copiers = [2][9]kernel{
	{1: copyEach[uint8, int32], 2: copyEach[uint16, int32], 4: copyEach[uint32, int32], 8: copyEach[uint64, int32]},
	{1: copyEach[uint8, int64], 2: copyEach[uint16, int64], 4: copyEach[uint32, int64], 8: copyEach[uint64, int64]},
}

func copyEach[E any, I int32 | int64](j *job, dense, index, table vec.Grid, rows, cols int) {
	limit, step := uint64(j.limit), j.table.step
	contiguous := dense.Col == j.dense.Size && index.Col == j.index.Size && table.Col == 0 && step == j.table.Size
	if contiguous && !j.scatters && index.Row == 0 && rows > 1 {
		if first, direction := progression(vec.Slice[I](index.First, cols), limit); direction != 0 {
			table.First, table.Col = unsafe.Add(table.First, first*step), direction*step
			vec.Copy(dense, table, rows, cols, step)
			return
		}
	}
	for r := range rows {
		d, i, t := dense.From(r, 0), index.From(r, 0), table.From(r, 0)
		var ok bool
		if t.Col == 0 && i.Col != 0 && j.limit*step <= 16*cols {
			// With four accesses for each cache line of this span, most lines would be waited for in turn.
			vec.Prefetch(t.First, 0, j.limit*step)
		}
		switch first := *(*I)(i.First); {
		case contiguous && j.scatters:
			ok = scatterLine(vec.Slice[E](d.First, cols), vec.Slice[I](i.First, cols), vec.Slice[E](t.First, j.limit))
		case contiguous:
			ok = gatherLine(vec.Slice[E](d.First, cols), vec.Slice[I](i.First, cols), vec.Slice[E](t.First, j.limit))
		case i.Col != 0 && j.scatters:
			ok = scatterRow[E, I](d, i, t, step, limit, cols)
		case i.Col != 0:
			ok = gatherRow[E, I](d, i, t, step, limit, cols)
		case uint64(first) < limit: // A row with one index throughout is one copy.
			if t.First = unsafe.Add(t.First, int(first)*step); j.scatters {
				d, t = t, d
			}
			vec.Copy(d, t, 1, cols, j.dense.Size)
			ok = true
		}
		if !ok {
			j.outOfRange.Store(true)
		}
	}
}

// progression returns a direction of 1 or -1 if the indices count up or down, as
// those of a flip do, and are all below limit. Otherwise it is 0.
func progression[I int32 | int64](index []I, limit uint64) (first, direction int) {
	if len(index) < 2 || uint64(index[0]) >= limit || uint64(index[len(index)-1]) >= limit {
		return 0, 0
	}
	first, direction = int(index[0]), cmp.Compare(index[1], index[0])
	for c, i := range index {
		if int64(i) != int64(first+c*direction) {
			return 0, 0
		}
	}
	return first, direction
}

// gatherLine does a row that runs along the axis and is contiguous in all three
// operands. Like those below, it reports whether every index was in range.
// Inlined, its loop would lose its registers to the caller's.
//
//go:noinline
func gatherLine[E any, I int32 | int64](dense []E, index []I, table []E) bool {
	ok, n, c := true, uint64(len(table)), 0
	for ; c+4 <= len(dense); c += 4 {
		d, i := (*[4]E)(dense[c:c+4]), (*[4]I)(index[c:c+4])
		i0, i1, i2, i3 := uint64(i[0]), uint64(i[1]), uint64(i[2]), uint64(i[3])
		if i0 >= n || i1 >= n || i2 >= n || i3 >= n {
			break
		}
		d[0], d[1], d[2], d[3] = table[i0], table[i1], table[i2], table[i3]
	}
	for ; c < len(dense); c++ {
		if i := uint64(index[c]); i < n {
			dense[c] = table[i]
		} else {
			ok = false
		}
	}
	return ok
}

//go:noinline
func scatterLine[E any, I int32 | int64](dense []E, index []I, table []E) bool {
	ok := true
	for c, i := range index[:len(dense)] {
		if uint64(i) < uint64(len(table)) {
			table[i] = dense[c]
		} else {
			ok = false
		}
	}
	return ok
}

func gatherRow[E any, I int32 | int64](dense, index, table vec.Grid, step int, limit uint64, n int) bool {
	ok := true
	for c := range n {
		if i := *(*I)(unsafe.Add(index.First, c*index.Col)); uint64(i) < limit {
			*(*E)(unsafe.Add(dense.First, c*dense.Col)) = *(*E)(unsafe.Add(table.First, c*table.Col+int(i)*step))
		} else {
			ok = false
		}
	}
	return ok
}

func scatterRow[E any, I int32 | int64](dense, index, table vec.Grid, step int, limit uint64, n int) bool {
	ok := true
	for c := range n {
		if i := *(*I)(unsafe.Add(index.First, c*index.Col)); uint64(i) < limit {
			*(*E)(unsafe.Add(table.First, c*table.Col+int(i)*step)) = *(*E)(unsafe.Add(dense.First, c*dense.Col))
		} else {
			ok = false
		}
	}
	return ok
}
