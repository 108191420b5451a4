// Package random is the Random primitive. Each tile of the result fills a buffer
// in the first-level cache with its own stretch of the draw's words, and makes
// its elements of those.
package random

//go:generate env GOWORK=off go run -C ../../gen ./random -out ../internal/random/philox_amd64.s -stubs ../internal/random/philox_amd64.go -pkg random

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/ingot/ingot/backend-cpu/internal/isa"
	"github.com/ingot/ingot/backend-cpu/internal/pool"
	"github.com/ingot/ingot/backend-cpu/internal/strided"
	"github.com/ingot/ingot/backend-cpu/internal/vec"
	"github.com/ingot/ingot/tensor/driver"
)

const (
	tileLen    = 1 << 10
	chunkTiles = 8
	// padded is the most elements in the whole blocks and pairs that cover a tile.
	padded = tileLen + 4
)

// A draw is one launch.
type draw struct {
	driver.Random
	level    isa.Level
	schedule schedule
	words    int // For each element.

	tiling         strided.Tiling
	y, p           strided.Array
	yDType, pDType driver.DType // The second is 0 without p.
	improbable     atomic.Bool
}

// Launch runs p.
func Launch(ctx context.Context, p *driver.Random, out, in []driver.Operand) error {
	real := p.Real(out, in)
	d := &draw{Random: *p, level: isa.Active(), words: p.Words(real), yDType: out[0].DType}
	d.schedule = newSchedule(*(*[4]uint32)(strided.Of(&in[0], nil).First))

	// Tiles must follow row-major order, so dimensions merge only if all do.
	y, chances := &out[0], &out[0]
	if len(in) > 1 && in[1].Buffer != nil {
		chances, d.pDType = &in[1], in[1].DType
	}
	shape, yStrides, pStrides := y.Shape, y.Strides, chances.Strides
	if y.IsContiguous() && chances.IsContiguous() {
		shape, yStrides, pStrides = []int{y.Len()}, []int{1}, []int{1}
	}
	d.tiling, d.y, d.p = strided.Runs(shape, tileLen), strided.Of(y, yStrides), strided.Of(chances, pStrides)

	body := d.integers
	switch {
	case p.Distribution == driver.Integer:
	case real == driver.F64:
		body = func(s *pool.Scratch, lo, hi int) { reals[float64](d, s, lo, hi) }
	default:
		body = func(s *pool.Scratch, lo, hi int) { reals[float32](d, s, lo, hi) }
	}
	err := pool.For(ctx, d.tiling.Len(), chunkTiles, body)
	if err == nil && d.improbable.Load() {
		return driver.FaultProbability.Err()
	}
	return err
}

// each visits tiles with the words of the whole blocks that cover them. The
// tile's first element is the skip-th of those that the words make.
func (d *draw) each(s *pool.Scratch, lo, hi int, visit func(t *strided.Tile, words []uint32, skip int)) {
	buffer, perBlock := pool.Take[uint32](s, padded*d.words), 4/d.words
	var t strided.Tile
	for t.Seek(&d.tiling, lo); lo < hi; lo++ {
		block, skip := t.Position()/perBlock, t.Position()%perBlock
		words := buffer[:4*strided.Pieces(skip+t.Rows*t.Cols, perBlock)]
		d.schedule.fill(d.level, words, uint64(block))
		visit(&t, words, skip)
		t.Next()
	}
}

func (d *draw) integers(s *pool.Scratch, lo, hi int) {
	y := strided.Stage[uint64]{Format: strided.Writing(d.yDType, driver.U64), Scratch: s, Len: tileLen}
	d.each(s, lo, hi, func(t *strided.Tile, words []uint32, skip int) {
		values := y.Place(t.In(d.y), t.Rows, t.Cols)
		integers(values, words[skip*d.words:], d.words, d.First, d.Count)
		y.Store(t.In(d.y), t.Rows, t.Cols, values)
	})
}

// reals makes the distributions that start from fractions.
func reals[T vec.Float](d *draw, s *pool.Scratch, lo, hi int) {
	if d.Distribution == driver.Bernoulli {
		trials[T](d, s, lo, hi)
		return
	}
	y := strided.Stage[T]{Format: strided.Writing(d.yDType, realOf[T]()), Scratch: s, Len: tileLen}
	buffer := pool.Take[T](s, 3*padded)
	d.each(s, lo, hi, func(t *strided.Tile, words []uint32, skip int) {
		var values []T
		if d.Distribution == driver.Uniform {
			values = y.Place(t.In(d.y), t.Rows, t.Cols)
			uniform(d.level, values, words[skip*d.words:], T(d.Shift), T(d.Scale), T(d.Most))
		} else {
			values = buffer[:len(words)/d.words]
			uniform(d.level, values, words, 0, 1, 1)
			normal(d.level, values, buffer[padded:], T(d.Shift), T(d.Scale))
			values = values[skip:][:t.Rows*t.Cols]
		}
		y.Store(t.In(d.y), t.Rows, t.Cols, values)
	})
}

func trials[T vec.Float](d *draw, s *pool.Scratch, lo, hi int) {
	y := strided.Stage[uint8]{Format: strided.Writing(driver.Bool, driver.Bool), Scratch: s, Len: tileLen}
	p := strided.Stage[T]{Scratch: s, Len: tileLen}
	if d.pDType != 0 {
		p.Format = strided.Reading(d.pDType, realOf[T]())
	}
	u, less := pool.Take[T](s, tileLen), vec.Find(d.level, driver.OpLt, realOf[T](), driver.Bool)
	const second = vec.Scalars(1 << 1)
	shared := []T{T(d.Shift)}
	d.each(s, lo, hi, func(t *strided.Tile, words []uint32, skip int) {
		values, chances, scalars := y.Place(t.In(d.y), t.Rows, t.Cols), shared, second
		if d.pDType != 0 {
			chances, scalars = p.Load(t.In(d.p), t.Rows, t.Cols), 0
		}
		if slices.ContainsFunc(chances, func(p T) bool { return !(p >= 0 && p <= 1) }) {
			d.improbable.Store(true)
		}
		uniform(d.level, u[:len(values)], words[skip*d.words:], 0, 1, 1)
		less(vec.Pointer(values), vec.Pointer(u), vec.Pointer(chances), nil, len(values), scalars)
		y.Store(t.In(d.y), t.Rows, t.Cols, values)
	})
}
