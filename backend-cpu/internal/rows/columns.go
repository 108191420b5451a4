package rows

import (
	"slices"

	"github.com/ingot/ingot/backend-cpu/internal/isa"
	"github.com/ingot/ingot/backend-cpu/internal/pool"
	"github.com/ingot/ingot/backend-cpu/internal/strided"
	"github.com/ingot/ingot/backend-cpu/internal/vec"
	"github.com/ingot/ingot/tensor/driver"
)

// When lines are neighbours in memory, as the channels of a batch of vectors
// are, a norm takes them as the columns of a matrix, with one in each lane.
const (
	// A tile has leastColumns at least, to repay a kernel call, and mostColumns at most, to keep its totals in L1.
	leastColumns, mostColumns = 32, 1024
	// columnRun is the most rows that are added up in T.
	columnRun = 32
	// turnedRows are stored together where y does not lie as x does.
	turnedRows = 16
)

// columns returns how many lines a tile should take as columns, or 0 if they
// are not suited. No column's result depends on that number.
func (j *job[T]) columns(p *driver.LayerNorm) int {
	last := len(j.tiling.Shape) - 1
	varies := func(stride int) bool { return stride != 0 }
	if p.Form != driver.Standardized || j.tiling.Shape[last] < leastColumns || j.x.Strides[last] != 1 || j.n == 1 ||
		slices.ContainsFunc(j.weight.along, varies) || slices.ContainsFunc(j.bias.along, varies) {
		return 0
	}
	return min(strided.Pieces(j.tiling.Shape[last], pool.Threads()*leastColumns)*leastColumns, mostColumns)
}

// A columnState has an element of each slice for each column of a tile.
type columnState[T vec.Float] struct {
	add, sub, mul              vec.Kernel
	moments                    []moments
	centre, first, second, gap []T
}

func (w *worker[T]) columnState(cols int) columnState[T] {
	c, s, most := &w.state, w.reader.Scratch, w.tiling.Cols
	if c.moments == nil {
		find := func(op driver.Op) vec.Kernel { return vec.Find(isa.Active(), op, w.compute, w.compute) }
		take := func() []T { return pool.Take[T](s, most) }
		*c = columnState[T]{find(driver.OpAdd), find(driver.OpSub), find(driver.OpMul), pool.Take[moments](s, most), take(), take(), take(), take()}
	}
	return columnState[T]{c.add, c.sub, c.mul, c.moments[:cols], c.centre[:cols], c.first[:cols], c.second[:cols], c.gap[:cols]}
}

func combine[T vec.Float](kernel vec.Kernel, dst, x, y []T) {
	kernel(vec.Pointer(dst), vec.Pointer(x), vec.Pointer(y), nil, len(dst), 0)
}

// layerNormOfColumns standardises each of the tile's lines.
func (w *worker[T]) layerNormOfColumns(p *driver.LayerNorm, tile *strided.Tile) {
	cols := tile.Cols
	c := w.columnState(cols)
	w.measureColumns(&c, tile)

	scales, shifts := c.first, c.second
	weights, biases := w.weight.rows(tile), w.bias.rows(tile)
	for i := range cols {
		fix, factor := w.conclude(p, &c.moments[i], i), w.weights.first(weights.From(i, 0), 1)
		c.centre[i], scales[i], shifts[i] = fix.centre, T(fix.scale*factor), T(fix.shift*factor+w.biases.first(biases.From(i, 0), 0))
	}
	height := 1
	if w.y.Strides[len(w.y.Strides)-1] != 1 {
		height = turnedRows
	}
	w.eachRows(tile, height, func(x []T, to vec.Grid, rows int) {
		y := w.writer.Place(to, rows, cols)
		for at := 0; at < len(x); at += cols {
			combine(c.sub, c.gap, x[at:], c.centre)
			w.Normalize(y[at:][:cols], c.gap, scales, shifts, 0, 1, 0)
		}
		w.writer.Store(to, rows, cols, y)
	})
}

// measureColumns finds the moments in one pass. Each run of rows is centred on
// the mean of those before it, and is no longer than they are: so if its own
// mean is far from that, the variance is as large as whatever cancels.
func (w *worker[T]) measureColumns(c *columnState[T], tile *strided.Tile) {
	clear(c.moments)
	clear(c.first)
	clear(c.second)
	merged, pending := 0, 0
	w.eachRows(tile, 1, func(x []T, _ vec.Grid, _ int) {
		if merged == 0 {
			copy(c.centre, x)
		}
		combine(c.sub, c.gap, x, c.centre)
		combine(c.add, c.first, c.first, c.gap)
		combine(c.mul, c.gap, c.gap, c.gap)
		combine(c.add, c.second, c.second, c.gap)
		if pending++; pending < min(merged, columnRun, w.n-merged) {
			return
		}
		run := newRun(merged, pending)
		for i := range c.moments {
			m := &c.moments[i]
			m.add(run, float64(c.centre[i]), float64(c.first[i]), float64(c.second[i]))
			c.centre[i], c.first[i], c.second[i] = T(m.origin+m.offset), 0, 0
		}
		merged, pending = merged+pending, 0
	})
}

// eachRows calls f with up to height rows of x at a time, and with their place in y.
func (w *worker[T]) eachRows(tile *strided.Tile, height int, f func(x []T, y vec.Grid, rows int)) {
	all := strided.Tiling{Shape: w.line.Shape, Rows: 1, Cols: height}
	var block strided.Tile
	block.Seek(&all, 0)
	within := func(o *operand) vec.Grid {
		lines := tile.In(o.Array)
		g := block.In(strided.Array{First: lines.First, Size: o.Size, Strides: o.along})
		return vec.Grid{First: g.First, Row: g.Col, Col: lines.Col}
	}
	for i := all.Len(); i > 0 && (i%64 != 0 || w.ctx.Err() == nil); i-- {
		from := within(&w.x)
		vec.Prefetch(from.First, 2*from.Row, 2*from.Row+tile.Cols*from.Col) // The processor does not follow from one row to the next.
		f(w.reader.Load(from, block.Cols, tile.Cols), within(&w.y), block.Cols)
		block.Next()
	}
}
