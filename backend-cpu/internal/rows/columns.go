package rows

import (
	"cmp"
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
	// columnRun rows are added up in T, and then as many of those totals.
	columnRun = 16
	// rowsAhead are prefetched, since the processor does not follow from one row to the next.
	rowsAhead = 2
	// turnedRows are stored together where y does not lie as x does.
	turnedRows = 16
	// Threads stream through whole rows faster than through parts of each, so the
	// rows are cut into up to mostSegments, of segmentRows or more.
	segmentRows, mostSegments = 1024, 8
)

// suitsColumns reports whether the lines should be taken as columns.
func (j *job[T]) suitsColumns(p *driver.LayerNorm) bool {
	last := len(j.tiling.Shape) - 1
	varies := func(stride int) bool { return stride != 0 }
	return p.Form == driver.Standardized && j.tiling.Shape[last] >= leastColumns && j.x.Strides[last] == 1 && j.n > 1 &&
		!slices.ContainsFunc(j.weight.along, varies) && !slices.ContainsFunc(j.bias.along, varies)
}

// A parting cuts the rows into segments, and task t is segment t % segments of tile
// t / segments. With several, a first pass leaves their moments for a second.
type parting struct {
	segments  int // 0 unless the lines are columns.
	measuring bool
	partials  []moments // [tasks, columns]
	lengths   []int     // Of each task's segment.
}

// launchColumns cuts the columns by the number of threads, on which no result depends.
func (j *job[T]) launchColumns(loop *pool.Loop[job[T]]) error {
	j.segments = min(max(j.n/segmentRows, 1), mostSegments)
	width, bands := j.tiling.Shape[len(j.tiling.Shape)-1], strided.Pieces(pool.Threads(), j.segments)
	j.tiling.Rows, j.tiling.Cols = 1, min(strided.Pieces(width, bands*leastColumns)*leastColumns, mostColumns, width)
	tasks, grain := j.tiling.Len()*j.segments, strided.ChunkLen/(4*j.tiling.Cols*j.n/j.segments)
	if j.segments > 1 {
		shared := pool.Borrow()
		defer shared.Return()
		j.partials, j.lengths = pool.Take[moments](shared, tasks*j.tiling.Cols), pool.Take[int](shared, tasks)
		first := *j
		first.measuring = true
		if err := loop.Run(j.ctx, tasks, grain, first); err != nil {
			return err
		}
	}
	return cmp.Or(loop.Run(j.ctx, tasks, grain, *j), j.ctx.Err())
}

// A columnState has an element of each slice for each column of a tile.
type columnState[T vec.Float] struct {
	add             vec.Kernel
	moments         []moments
	centre          []T
	recent, earlier []T // Each holds Σd for every column, and then Σd².
}

func (w *worker[T]) columnState(cols int) columnState[T] {
	c, s, most := &w.state, w.reader.Scratch, w.tiling.Cols
	if c.moments == nil {
		add := vec.Find(isa.Active(), driver.OpAdd, w.compute, w.compute)
		*c = columnState[T]{add, pool.Take[moments](s, most), pool.Take[T](s, most), pool.Take[T](s, 2*most), pool.Take[T](s, 2*most)}
	}
	return columnState[T]{c.add, c.moments[:cols], c.centre[:cols], c.recent[:2*cols], c.earlier[:2*cols]}
}

// ahead returns the elements from a row of o to the one that is prefetched, or 0 if o's rows are staged.
func (j *job[T]) ahead(o *operand) int {
	if o.Size != j.compute.Size() || o.Strides[len(o.Strides)-1] != 1 {
		return 0
	}
	return rowsAhead * o.along[len(o.along)-1]
}

// layerNormOfColumns standardises a task's segment of each of the tile's lines.
func (w *worker[T]) layerNormOfColumns(p *driver.LayerNorm, tile *strided.Tile, task int) {
	cols, segment := tile.Cols, task%w.segments
	c := w.columnState(cols)
	switch {
	case w.measuring:
		w.lengths[task] = w.measureColumns(&c, tile, segment)
		copy(w.partials[task*w.tiling.Cols:], c.moments)
		return
	case w.segments > 1:
		w.mergeSegments(c.moments, task-segment)
	default:
		w.measureColumns(&c, tile, 0)
	}

	scales, shifts := c.recent[:cols], c.recent[cols:]
	weights, biases := w.weight.rows(tile), w.bias.rows(tile)
	for i := range cols {
		fix, factor := w.conclude(p, &c.moments[i], i), w.weights.first(weights.From(i, 0), 1)
		c.centre[i], scales[i], shifts[i] = fix.centre, T(fix.scale*factor), T(fix.shift*factor+w.biases.first(biases.From(i, 0), 0))
	}
	height := 1
	if w.y.Strides[len(w.y.Strides)-1] != 1 {
		height = turnedRows
	}
	yAhead, xAhead := w.ahead(&w.y), w.ahead(&w.x)
	w.eachRows(tile, segment, height, func(x []T, to vec.Grid, rows int) {
		y := w.writer.Place(to, rows, cols)
		for at := 0; at < len(x); at += cols {
			w.NormalizeColumns(y[at:][:cols], x[at:][:cols], c.centre, scales, shifts, yAhead, xAhead)
		}
		w.writer.Store(to, rows, cols, y)
	})
}

// mergeSegments finds the moments of a tile, given its first task.
func (j *job[T]) mergeSegments(all []moments, first int) {
	clear(all)
	for task, merged := first, 0; task < first+j.segments; task++ {
		run := newRun(merged, j.lengths[task])
		for i, m := range j.partials[task*j.tiling.Cols:][:len(all)] {
			all[i].merge(run, m)
		}
		merged += j.lengths[task]
	}
}

// measureColumns finds a segment's moments in one pass, and returns its length. Each
// run of rows is centred on the mean of those before it, and is no longer than they
// are: so if its own mean is far from that, the variance is as large as whatever cancels.
func (w *worker[T]) measureColumns(c *columnState[T], tile *strided.Tile, segment int) (merged int) {
	clear(c.moments)
	clear(c.recent)
	clear(c.earlier)
	pending, cols, ahead := 0, tile.Cols, w.ahead(&w.x)
	carry := func() {
		c.add(vec.Pointer(c.earlier), vec.Pointer(c.earlier), vec.Pointer(c.recent), nil, 2*cols, 0)
		clear(c.recent)
	}
	merge := func() {
		carry()
		run := newRun(merged, pending)
		for i := range c.moments {
			m := &c.moments[i]
			m.add(run, float64(c.centre[i]), float64(c.earlier[i]), float64(c.earlier[cols+i]))
			c.centre[i] = T(m.origin + m.offset)
		}
		clear(c.earlier)
		merged, pending = merged+pending, 0
	}
	w.eachRows(tile, segment, 1, func(x []T, _ vec.Grid, _ int) {
		if merged == 0 {
			copy(c.centre, x)
		}
		w.ColumnMoments(c.recent[:cols], c.recent[cols:], x, c.centre, ahead)
		if pending++; pending >= min(merged, columnRun*columnRun) {
			merge()
		} else if pending%columnRun == 0 {
			carry()
		}
	})
	if pending > 0 {
		merge()
	}
	return merged
}

// eachRows calls f with up to height rows of a segment of x at a time, and with their place in y.
func (w *worker[T]) eachRows(tile *strided.Tile, segment, height int, f func(x []T, y vec.Grid, rows int)) {
	all := strided.Tiling{Shape: w.line.Shape, Rows: 1, Cols: 4 * turnedRows}
	lo, hi := segment*all.Len()/w.segments, (segment+1)*all.Len()/w.segments
	var block strided.Tile
	block.Seek(&all, lo)
	within := func(o *operand) vec.Grid {
		lines := tile.In(o.Array)
		g := block.In(strided.Array{First: lines.First, Size: o.Size, Strides: o.along})
		return vec.Grid{First: g.First, Row: g.Col, Col: lines.Col}
	}
	staged := w.ahead(&w.x) == 0
	for i := lo; i < hi && w.ctx.Err() == nil; i++ {
		x, y := within(&w.x), within(&w.y)
		for row := 0; row < block.Cols; row += height {
			from, rows := x.From(row, 0), min(height, block.Cols-row)
			if staged {
				vec.Prefetch(from.First, rowsAhead*from.Row, rowsAhead*from.Row+tile.Cols*from.Col)
			}
			f(w.reader.Load(from, rows, tile.Cols), y.From(row, 0), rows)
		}
		block.Next()
	}
}
