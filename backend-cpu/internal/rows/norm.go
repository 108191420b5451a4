package rows

import (
	"math"

	"github.com/ingot/ingot/backend-cpu/internal/strided"
	"github.com/ingot/ingot/backend-cpu/internal/vec"
	"github.com/ingot/ingot/tensor/driver"
)

// layerNorm computes y = (x - mean) / √(variance + epsilon) · weight + bias, or another of p's forms.
func (w *worker[T]) layerNorm(p *driver.LayerNorm, tile *strided.Tile) {
	if len(w.line.Shape) > 1 {
		for line := range tile.Cols {
			w.layerNormInPieces(p, tile, line)
		}
		return
	}
	weights, biases := w.weight.rows(tile), w.bias.rows(tile)
	w.transform(tile, func(line int, y, x []T) {
		var m moments
		for lo, hi := range w.blocks {
			w.measure(&m, lo, p.Form, x[lo:hi])
		}
		c := w.conclude(p, &m, line)
		for lo, hi := range w.blocks {
			w.apply(c, y[lo:hi], x[lo:hi], weights.From(line, lo), biases.From(line, lo), 1, hi-lo)
		}
	})
}

// layerNormInPieces is for a line that no one stride spans in every operand,
// such as a channel of a batch. It stages a block at a time, once for each pass.
func (w *worker[T]) layerNormInPieces(p *driver.LayerNorm, tile *strided.Tile, line int) {
	var block strided.Tile
	within := func(o *operand) vec.Grid {
		if o.First == nil {
			return vec.Grid{}
		}
		return block.In(strided.Array{First: tile.In(o.Array).At(0, line), Size: o.Size, Strides: o.along})
	}
	pass := func(f func(x []T)) {
		block.Seek(&w.line, 0)
		for i := w.line.Len(); i > 0 && (i%16 != 0 || w.ctx.Err() == nil); i-- {
			f(w.reader.Load(within(&w.x), block.Rows, block.Cols))
			block.Next()
		}
	}
	var m moments
	seen := 0
	pass(func(x []T) {
		w.measure(&m, seen, p.Form, x)
		seen += len(x)
	})
	c := w.conclude(p, &m, line)
	pass(func(x []T) {
		to := within(&w.y)
		y := w.writer.Place(to, block.Rows, block.Cols)
		w.apply(c, y, x, within(&w.weight), within(&w.bias), block.Rows, block.Cols)
		w.writer.Store(to, block.Rows, block.Cols, y)
	})
}

// moments describes the elements seen so far. Their mean is held as origin +
// offset, which keeps its low digits when it dwarfs their spread.
type moments struct {
	origin, offset float64
	squares        float64 // Σ (x - mean)²
}

// A run is some elements that follow others.
type run struct {
	before float64 // How many those are.
	each   float64 // 1 over its length.
	part   float64 // Its share of the two together.
}

func newRun(before, length int) run {
	return run{float64(before), 1 / float64(length), float64(length) / float64(before+length)}
}

// add merges in a run from its Σd and Σd², where d = x - centre.
func (m *moments) add(r run, centre, first, second float64) {
	drift := first * r.each
	squares := second - drift*first
	if squares < 0 {
		squares = 0
	}
	m.merge(r, moments{centre, drift, squares})
}

// merge takes in a run's own moments, as Chan, Golub and LeVeque give.
func (m *moments) merge(r run, own moments) {
	if r.before == 0 {
		m.origin = own.origin
	}
	gap := own.origin - m.origin + own.offset - m.offset
	m.offset += gap * r.part
	m.squares += own.squares + gap*r.before*gap*r.part
}

// measure adds a block to m, which has seen so many elements. A first estimate
// of the block's mean is close enough for x - centre to be nearly exact, and the
// mean of those differences supplies the lost digits.
func (j *job[T]) measure(m *moments, seen int, form driver.NormForm, x []T) {
	if form != driver.Standardized {
		_, squares := j.Moments(x, 0)
		m.squares += float64(squares)
		return
	}
	r := newRun(seen, len(x))
	centre := T(float64(j.Sum(x)) * r.each)
	first, second := j.Moments(x, centre)
	m.add(r, float64(centre), float64(first), float64(second))
}

// A correction turns x into (x - centre)·scale + shift.
type correction[T vec.Float] struct {
	centre       T
	scale, shift float64
}

// conclude reports a line's statistics, and returns what normalises it.
func (w *worker[T]) conclude(p *driver.LayerNorm, m *moments, line int) correction[T] {
	mean, variance := m.origin+m.offset, m.squares/float64(w.n)
	w.report(line, mean, variance)
	switch p.Form {
	case driver.UnitLength:
		return correction[T]{scale: 1 / max(math.Sqrt(m.squares), p.Epsilon)}
	case driver.RootMeanSquare:
		return correction[T]{scale: 1 / math.Sqrt(variance+p.Epsilon)}
	}
	centre, scale := T(mean), 1/math.Sqrt(variance+p.Epsilon)
	return correction[T]{centre, scale, (float64(centre) - m.origin - m.offset) * scale}
}

// apply normalises a block. A weight and a bias that are the same all over it join the correction.
func (w *worker[T]) apply(c correction[T], y, x []T, weight, bias vec.Grid, rows, cols int) {
	if weight.Col|bias.Col == 0 && (rows == 1 || weight.Row|bias.Row == 0) {
		factor := w.weights.first(weight, 1)
		w.Normalize(y, x, nil, nil, c.centre, T(c.scale*factor), T(c.shift*factor+w.biases.first(bias, 0)))
		return
	}
	w.Normalize(y, x, w.weights.block(weight, rows, cols), w.biases.block(bias, rows, cols), c.centre, T(c.scale), T(c.shift))
}
