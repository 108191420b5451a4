// Package pooling combines neighbouring elements of images: it pools and resamples.
//
// For each row of a pooled image, the rows of x under it are first folded into
// one, a vector at a time, which leaves only a short walk for each window.
package pooling

import (
	"cmp"
	"context"
	"math"

	"github.com/ingot/ingot/backend-cpu/internal/isa"
	"github.com/ingot/ingot/backend-cpu/internal/pool"
	"github.com/ingot/ingot/backend-cpu/internal/strided"
	"github.com/ingot/ingot/backend-cpu/internal/vec"
	"github.com/ingot/ingot/tensor/driver"
)

const (
	// chunkWork is the elements that a thread reads for each claim, at least.
	chunkWork = 1 << 15
	// longestLine bounds the scratch memory for one line of an image.
	longestLine = 1 << 28
)

// Launch runs p, under the contract of [driver.Pool].
func Launch(ctx context.Context, p *driver.Pool, out, in []driver.Operand) error {
	if err := checkLine(max(in[0].Shape[4], out[0].Shape[4])); err != nil {
		return err
	}
	if in[0].DType == driver.F64 {
		return run[float64](ctx, p, driver.F64, out, &in[0])
	}
	return run[float32](ctx, p, driver.F32, out, &in[0]) // It holds every 8-bit integer.
}

func checkLine(length int) error {
	if length <= longestLine {
		return nil
	}
	return driver.Errorf(driver.ErrShape, "a line of %d elements is above the CPU's limit of %d", length, longestLine).Check("work on the tensor in parts")
}

// A span is the taps of one window, along one dimension, that lie in x.
type span struct {
	first, count int
	counted      int // By a mean.
}

type problem[T vec.Float] struct {
	*driver.Pool
	ctx              context.Context
	y, x, indices    strided.Array
	yShape, xShape   []int
	reading, writing strided.Format
	fold             vec.Kernel
	steps            [3]int // Between taps.
	columns          []span
}

func run[T vec.Float](ctx context.Context, pl *driver.Pool, compute driver.DType, out []driver.Operand, x *driver.Operand) error {
	y, op := &out[0], driver.OpMax
	if pl.Mean {
		op = driver.OpAdd
	}
	p := &problem[T]{
		Pool: pl, ctx: ctx, y: strided.Of(y, y.Strides), x: strided.Of(x, x.Strides), yShape: y.Shape, xShape: x.Shape,
		reading: strided.Reading(x.DType, compute), writing: strided.Writing(y.DType, compute),
		fold: vec.Find(isa.Active(), op, compute, compute), steps: [3]int{1, 1, 1}, columns: make([]span, y.Shape[4]),
	}
	if len(out) > 1 {
		p.indices = strided.Of(&out[1], out[1].Strides)
	}
	for d := 0; d < len(p.steps) && !p.Adaptive; d++ {
		p.steps[d] = p.Windows[d].Dilation
	}
	for i := range p.columns {
		p.columns[i] = p.span(2, i)
	}
	work := (p.span(0, 0).count*p.span(1, 0).count+2)*x.Shape[4] + 64
	// A window that sees ctx end stops short without telling its loop.
	return cmp.Or(pool.For(ctx, y.Len()/y.Shape[4], chunkWork/work, p.rows), ctx.Err())
}

// span returns the i-th window along spatial dimension d.
func (p *problem[T]) span(d, i int) span {
	n, m := p.xShape[2+d], p.yShape[2+d]
	if p.Adaptive {
		first, end := i*(n/m)+i*(n%m)/m, (i+1)*(n/m)+((i+1)*(n%m)+m-1)/m
		return span{first, end - first, end - first}
	}
	w, taps := p.Windows[d], p.Taps[d]
	start := i*w.Stride - w.Padding
	if start >= 0 && start+(taps-1)*w.Dilation < n {
		return span{start, taps, taps}
	}
	before := func(limit int) int { return min((max(limit-start, 0)+w.Dilation-1)/w.Dilation, taps) }
	return span{start + before(0)*w.Dilation, before(n) - before(0), before(n+p.Margins[d][1]) - before(-p.Margins[d][0])}
}

// row returns a row of an array of rank 5.
func row(a *strided.Array, n, c, d, h int) vec.Grid {
	s := a.Strides
	return vec.Grid{First: a.First, Row: a.Size, Col: s[4] * a.Size}.From(n*s[0]+c*s[1]+d*s[2]+h*s[3], 0)
}

func (p *problem[T]) rows(scratch *pool.Scratch, lo, hi int) {
	width, shape := p.xShape[4], p.yShape
	in := strided.Stage[T]{Format: p.reading, Scratch: scratch, Len: width}
	out := strided.Stage[T]{Format: p.writing, Scratch: scratch, Len: shape[4]}
	folded, places := pool.Take[T](scratch, width), pool.Take[int](scratch, shape[4])
	identity := T(math.Inf(-1))
	if p.Mean {
		identity = 0
	}
	n, c, d, h := lo/shape[3]/shape[2]/shape[1], lo/shape[3]/shape[2]%shape[1], lo/shape[3]%shape[2], lo%shape[3]
	unwatched := 0 // Elements read since the last look at ctx.
	for range hi - lo {
		deep, down, target := p.span(0, d), p.span(1, h), row(&p.y, n, c, d, h)
		y := out.Place(target, 1, shape[4])
		for i := range y {
			y[i], places[i] = identity, -1
		}
		for i := range deep.count {
			for j := range down.count {
				if unwatched += width; unwatched > 2*chunkWork {
					if unwatched = 0; p.ctx.Err() != nil {
						return
					}
				}
				depth, height := deep.first+i*p.steps[0], down.first+j*p.steps[1]
				switch line := in.Load(row(&p.x, n, c, depth, height), 1, width); {
				case p.indices.First != nil:
					p.search(y, places, line, (depth*p.xShape[3]+height)*width)
				case i+j == 0:
					copy(folded, line)
				default:
					for at := 0; at < width; at += vec.MaxLen {
						p.fold(vec.Pointer(folded[at:]), vec.Pointer(folded[at:]), vec.Pointer(line[at:]), nil, min(vec.MaxLen, width-at), 0)
					}
				}
			}
		}
		switch {
		case p.indices.First != nil:
			indices := row(&p.indices, n, c, d, h)
			for i, place := range places {
				*(*int64)(indices.At(0, i)) = int64(place)
			}
		case deep.count == 0 || down.count == 0:
		case p.Mean:
			p.means(y, folded, float64(deep.counted)*float64(down.counted))
		default:
			p.maxima(y, folded)
		}
		out.Store(target, 1, shape[4], y)
		if h++; h == shape[3] {
			if h, d = 0, d+1; d == shape[2] {
				if d, c = 0, c+1; c == shape[1] {
					c, n = 0, n+1
				}
			}
		}
	}
}

func (p *problem[T]) means(y, line []T, rows float64) {
	step, divisor := p.steps[2], float64(p.Divisor)
	for i, s := range p.columns {
		sum := 0.0
		for t := range s.count {
			sum += float64(line[s.first+t*step])
		}
		y[i] = T(sum / cmp.Or(divisor, rows*float64(s.counted), 1))
	}
}

func (p *problem[T]) maxima(y, line []T) {
	step := p.steps[2]
	for i, s := range p.columns {
		// Go's min takes fewer instructions than its max, which negates each operand.
		least := -y[i]
		for t := range s.count {
			least = min(least, -line[s.first+t*step])
		}
		y[i] = -least
	}
}

// search updates each window's maximum and its place with a line, whose first element has the index origin.
// It is written for conditional moves: a branch on these data is mispredicted about once for each window.
func (p *problem[T]) search(y []T, places []int, line []T, origin int) {
	step := p.steps[2]
	for i, s := range p.columns {
		least, place, at := -y[i], places[i], s.first
		if place < 0 && s.count > 0 {
			place = origin + at
		}
		for range s.count {
			x, here := -line[at], origin+at
			if x < least {
				place = here
			}
			if x != x {
				place = here
			}
			least, at = min(least, x), at+step
		}
		y[i], places[i] = -least, place
	}
}
