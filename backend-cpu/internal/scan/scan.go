// Package scan runs [driver.Scan].
//
// Floats keep their running totals in F64, and sums of F64 are compensated.
// Lines that are neighbours in memory advance together, as a tile. When tiles are
// few and long they are cut into segments, and a first pass finds the total that
// each segment starts from. The cuts depend on the layouts alone, so the result
// is the same at any thread count.
package scan

import (
	"cmp"
	"context"

	"github.com/ingot/ingot/backend-cpu/internal/pool"
	"github.com/ingot/ingot/backend-cpu/internal/strided"
	"github.com/ingot/ingot/backend-cpu/internal/vec"
	"github.com/ingot/ingot/tensor/driver"
)

// Launch computes p. The caller keeps the operands' buffers reachable.
func Launch(ctx context.Context, p *driver.Scan, out, in []driver.Operand) error {
	switch y, x := &out[0], &in[0]; x.DType.Compute() {
	case driver.F32:
		return launch(ctx, float32s, driver.F32, p, y, x)
	case driver.F64:
		return launch(ctx, float64s, driver.F64, p, y, x)
	default:
		return launch(ctx, integers, driver.I64, p, y, x)
	}
}

var (
	float32s = pool.NewLoop((*job[float32, float64]).run)
	float64s = pool.NewLoop((*job[float64, float64]).run)
	integers = pool.NewLoop((*job[int64, int64]).run)
)

const (
	blockLen   = 2048 // Elements that are staged at a time.
	widestTile = 512
	// Fewer elements than shortestLine do not repay a call for each line.
	shortestLine = 16
	// Tiles are cut until there are enoughTasks, if that gives each fewestSegments, which repay the extra pass.
	enoughTasks, fewestSegments = 32, 4
)

// A job is one launch on elements T with totals A. Task t is segment t % segments of tile t / segments.
type job[T, A vec.Number] struct {
	driver.Scan
	ctx              context.Context
	lines            strided.Tiling
	y, x             side
	length, segments int
	compensated      bool

	starts    []A  // A tile's width for each task, if there are several segments.
	totalling bool // Tasks write their totals to starts, and nothing to y.
}

// A side is the input or the output.
type side struct {
	strided.Array
	format strided.Format
	step   int // Bytes along a line.
}

// grid places a tile with a row for each position, in the order of the walk, and a column for each line.
func (j *job[T, A]) grid(s *side, tile *strided.Tile) vec.Grid {
	g := tile.In(s.Array)
	if g.Row = s.step; j.Reverse {
		g.First, g.Row = g.At(j.length-1, 0), -s.step
	}
	return g
}

func launch[T, A vec.Number](ctx context.Context, loop *pool.Loop[job[T, A]], d driver.DType, p *driver.Scan, y, x *driver.Operand) error {
	around := strided.Around(new(driver.Coalescer), p.Axis, x.Layout, y.Layout)
	j := job[T, A]{
		Scan: *p, ctx: ctx, length: x.Shape[p.Axis], segments: 1, compensated: d == driver.F64 && p.Op == driver.Sum,
		lines: strided.Tiling{Shape: around[0].Shape, Rows: 1, Cols: 1},
		x:     side{strided.Of(x, around[0].Strides), strided.Reading(x.DType, d), x.Strides[p.Axis] * x.DType.Size()},
		y:     side{strided.Of(y, around[1].Strides), strided.Writing(y.DType, d), y.Strides[p.Axis] * y.DType.Size()},
	}
	if last := len(j.lines.Shape) - 1; j.x.Strides[last] < x.Strides[p.Axis] || j.length < shortestLine {
		j.lines.Cols = min(j.lines.Shape[last], widestTile)
	}
	tiles, elements := j.lines.Len(), j.lines.Cols*j.length
	if segments := min(enoughTasks/tiles, elements/strided.ChunkLen); segments >= fewestSegments {
		shared := pool.Borrow()
		defer shared.Return()
		j.segments, j.starts, j.totalling = segments, pool.Take[A](shared, tiles*segments*j.lines.Cols), true
		if err := loop.Run(ctx, tiles*segments, 1, j); err != nil {
			return err
		}
		// The starts are the exclusive scan of the totals.
		totals, perTile := pool.Take[A](shared, j.lines.Cols), segments*j.lines.Cols
		for tile := range tiles {
			starts := j.starts[tile*perTile:][:perTile]
			reset(p.Op, totals)
			advance(p.Op, true, starts, starts, totals)
		}
		j.totalling = false
	}
	return cmp.Or(loop.Run(ctx, tiles*j.segments, strided.ChunkLen*j.segments/elements, j), ctx.Err())
}

// run does tasks lo to hi - 1.
func (j *job[T, A]) run(s *pool.Scratch, lo, hi int) {
	reads := strided.Stage[T]{Format: j.x.format, Scratch: s, Len: blockLen}
	writes := strided.Stage[T]{Format: j.y.format, Scratch: s, Len: blockLen}
	totals, blockRows := pool.Take[A](s, j.lines.Cols), blockLen/j.lines.Cols
	if j.lines.Cols >= strided.LongRow {
		blockRows = 1 // A row can be used where it lies.
	}
	lost := pool.Take[A](s, j.lines.Cols)
	var tile strided.Tile
	for task := lo; task < hi; task++ {
		tile.Seek(&j.lines, task/j.segments)
		x, y, segment := j.grid(&j.x, &tile), j.grid(&j.y, &tile), task%j.segments
		clear(lost)
		if reset(j.Op, totals); j.segments > 1 && !j.totalling {
			copy(totals, j.starts[task*len(totals):])
		}
		end := (segment + 1) * j.length / j.segments
		for i := segment * j.length / j.segments; i < end && j.ctx.Err() == nil; i += blockRows {
			rows := min(blockRows, end-i)
			values := reads.Load(x.From(i, 0), rows, tile.Cols)
			if j.totalling {
				j.step(nil, values, totals[:tile.Cols], lost)
				continue
			}
			results := writes.Place(y.From(i, 0), rows, tile.Cols)
			j.step(results, values, totals[:tile.Cols], lost)
			writes.Store(y.From(i, 0), rows, tile.Cols, results)
		}
		if j.totalling {
			for i, t := range totals {
				if j.compensated {
					t += lost[i]
				}
				j.starts[task*len(totals)+i] = t
			}
		}
	}
}

// step takes the totals through the block x, and writes each row's to y unless it is nil.
func (j *job[T, A]) step(y, x []T, totals, lost []A) {
	switch {
	case j.compensated:
		advanceCarefully(j.Exclusive, y, x, totals, lost)
	case y == nil:
		total(j.Op, x, totals)
	default:
		advance(j.Op, j.Exclusive, y, x, totals)
	}
}
