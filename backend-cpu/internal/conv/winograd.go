package conv

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"

	"github.com/ingot/ingot/backend-cpu/internal/isa"
	"github.com/ingot/ingot/backend-cpu/internal/micro"
	"github.com/ingot/ingot/backend-cpu/internal/pool"
	"github.com/ingot/ingot/backend-cpu/internal/vec"
	"github.com/ingot/ingot/tensor/driver"
)

// A winograd computes two rows of y from four products of rows, not six, by
// Winograd's F(2, 3). With d for four rows of x and g for a filter's three:
//
//	m0 = (d0 - d2)·g0    m1 = (d1 + d2)·(g0 + g1 + g2)/2
//	m3 = (d1 - d3)·g2    m2 = (d2 - d1)·(g0 - g1 + g2)/2
//	y0 = m0 + m1 + m2    y1 = m1 - m2 - m3
//
// Columns are convolved as usual, so every step works on whole contiguous rows.
// The rows of its blocking are pairs of rows of y.
type winograd[T micro.Float] struct {
	blocking[T]
	height    int // Of y.
	mixed     []T // For each product, a matrix of the filters' factors.
	nonFinite atomic.Bool
}

const (
	// Mixing rows of x is paid off over filters, rows of y over channels, and filters over positions.
	winogradChannels, winogradPositions = 32, 192
	// winogradRows keeps the idle half of a last pair of rows from costing what the others save.
	winogradRows = 6
)

func suitsWinograd(p *driver.Phase, x *driver.Operand) bool {
	y := p.Y.Shape
	for _, w := range p.Windows[1:] {
		if w.Stride != 1 || w.Dilation != 1 {
			return false
		}
	}
	return slices.Equal(p.Weight.Shape[3:], []int{1, 3, 3}) && min(y[2], x.Shape[2]) >= winogradChannels &&
		y[4] >= winogradRows && y[0]*product(y[3:]) >= winogradPositions
}

func newWinograd[T micro.Float](ctx context.Context, k micro.Kernels[T], p *driver.Phase, x, bias *driver.Operand, filters micro.Matrix) *winograd[T] {
	w := &winograd[T]{height: p.Y.Shape[4]}
	w.blocking = blocking[T]{Kernels: k, ctx: ctx, y: micro.Of(&p.Y), x: micro.Of(x), bias: micro.Of(bias), filters: filters, yLayout: p.Y.Layout, xLayout: x.Layout}
	y := slices.Clone(p.Y.Shape)
	y[4] = ceilDiv(y[4], 2)
	w.yLayout.Shape = y
	w.taps, w.slab = 3, evenly(x.Shape[2], slabDepth/3)

	cols := max(isa.Caches().L2/2/k.Size()/slabDepth, k.Panel())
	width := evenly(y[5], cols)
	pairs := evenly(y[4], cols/width)
	windows := p.Windows
	windows[1].Stride = 2
	along := func(d, taps, block int) axis {
		return newAxis(windows[d], x.Shape[3+d], x.Strides[3+d], taps, block, taps)
	}
	w.staging = newStaging(along(0, 1, 1), along(1, 4, pairs), along(2, 3, width))
	if width == y[5] {
		w.overlapRows()
	}
	for channel := range w.slab {
		start := channel * w.span()
		w.offsets = append(w.offsets, start, start+1, start+2)
	}
	w.divide()
	return w
}

// span is the room for one channel's mixed rows, which the last tap reads past the last column.
func (w *winograd[T]) span() int { return w.mostCols() + w.Lanes()*ceilDiv(2, w.Lanes()) }

// run reports whether y is complete. It is not if a sum was not finite, because
// the differences above turn infinities into NaNs.
func (w *winograd[T]) run(scratch *pool.Scratch) (complete bool, err error) {
	w.mixed = pool.Take[T](scratch, 4*w.filters.Rows*w.filters.Cols/3)
	if err := pool.For(w.ctx, w.filters.Rows, max(chunkWork/16/w.filters.Cols, 1), w.mixFilters); err != nil {
		return false, err
	}
	err = cmp.Or(pool.For(w.ctx, w.units, w.grain, w.work), w.ctx.Err())
	return !w.nonFinite.Load(), err
}

// factors returns what multiplies the rows of x in product m, with a row for each filter.
func (w *winograd[T]) factors(m int) micro.Matrix {
	rows, cols := w.filters.Rows, w.filters.Cols/3
	return micro.Dense(w.mixed[m*rows*cols:], rows, cols)
}

func (w *winograd[T]) mixFilters(_ *pool.Scratch, lo, hi int) {
	row := func(m, filter int) []T { return micro.Row[T](w.factors(m), filter) }
	for filter := lo; filter < hi; filter++ {
		mixFilter(row(0, filter), row(1, filter), row(2, filter), row(3, filter), micro.Row[T](w.filters, filter))
	}
}

func mixFilter[T micro.Float](m0, m1, m2, m3, filter []T) {
	m1, m2, m3 = m1[:len(m0)], m2[:len(m0)], m3[:len(m0)]
	for i := 0; i < len(m0)-2; i += 3 {
		g := (*[9]T)(filter[3*i:])
		a, b, c := g[0]+g[6], g[1]+g[7], g[2]+g[8]
		m0[i], m0[i+1], m0[i+2] = g[0], g[1], g[2]
		m1[i], m1[i+1], m1[i+2] = a+g[3], b+g[4], c+g[5] // The halves are taken of x.
		m2[i], m2[i+1], m2[i+2] = a-g[3], b-g[4], c-g[5]
		m3[i], m3[i+1], m3[i+2] = g[6], g[7], g[8]
	}
}

// A probe sums rows with weights of zero, which gives zero only if they are finite.
type probe[T micro.Float] struct {
	sums, zeros []T
	starts      []int
}

func (w *winograd[T]) work(scratch *pool.Scratch, lo, hi int) {
	space := workspace[T]{
		staged: pool.Take[T](scratch, w.slab*w.channel+w.span()), // The last channel is read a whole span on.
		sums:   pool.Take[T](scratch, 4*w.band*w.mostCols()),
		biases: pool.Take[T](scratch, w.band),
	}
	rows := pool.Take[T](scratch, w.slab*w.span())
	probe := probe[T]{pool.Take[T](scratch, w.mostCols()), pool.Take[T](scratch, 2*w.band), pool.Take[int](scratch, 2*w.band)}
	clear(probe.zeros)
	clear(space.biases)
	for unit := lo; unit < hi && !w.nonFinite.Load(); unit++ {
		r := w.block(unit)
		cols := w.Pad((r.height-1)*w.pitch + r.width)
		w.multiply(&space, rows, &r, cols)
		if w.ctx.Err() != nil {
			return
		}
		w.combine(&space, &probe, &r, cols)
	}
}

// multiply leaves a block's four products in the sums, one after another.
func (w *winograd[T]) multiply(space *workspace[T], rows []T, r *block, cols int) {
	d0, d1, d2, d3 := 0, w.plane, w.pitch, w.plane+w.pitch // Even and odd rows are staged apart.
	terms := [4][2]int{{d0, d2}, {d1, d2}, {d2, d1}, {d1, d3}}
	weights := [4][2]T{{1, -1}, {0.5, 0.5}, {0.5, -0.5}, {1, -1}}
	span := w.span()
	for first := 0; first < w.xLayout.Shape[2] && w.ctx.Err() == nil; first += w.slab {
		channels := w.stageSlab(space, r, first)
		for m := range terms {
			for c := range channels {
				w.Weigh(rows[c*span:][:span], space.staged[c*w.channel:], terms[m][:], weights[m][:], 0)
			}
			p := micro.Product[T]{Y: micro.Dense(space.sums[m*r.filters*cols:], r.filters, cols), Alpha: 1, Beta: 1}
			p.A = w.factors(m).Block(r.group*w.yLayout.Shape[2]+r.filter, 3*first, r.filters, 3*channels)
			p.B = micro.Panels{Data: vec.Pointer(rows), Rows: 3 * channels, Cols: cols, PanelStride: w.Panel(), Offsets: w.offsets}
			if first > 0 {
				p.C = p.Y
			}
			w.Multiply(&p)
		}
	}
}

// combine turns a block's products into its rows of y.
func (w *winograd[T]) combine(space *workspace[T], probe *probe[T], r *block, cols int) {
	biases := space.biases[:r.filters]
	if w.bias.Data != nil {
		biases = micro.Line(biases, w.bias, r.group, r.filter)
	}
	// The upper rows take the place of m0, and the lower ones that of m3.
	n, starts := r.filters*cols, probe.starts[:0]
	for i, bias := range biases {
		m := space.sums[i*cols:]
		w.Weigh(m[:cols], m, []int{0, n, 2 * n}, []T{1, 1, 1}, bias)
		w.Weigh(m[3*n:][:cols], m, []int{n, 2 * n, 3 * n}, []T{1, -1, -1}, bias)
		starts = append(starts, i*cols, 3*n+i*cols)
	}
	w.Weigh(probe.sums[:cols], space.sums, starts, probe.zeros[:len(starts)], 0)
	if slices.ContainsFunc(probe.sums[:cols], func(sum T) bool { return sum != 0 }) {
		w.nonFinite.Store(true)
	}

	s := w.yLayout.Strides
	for half := range 2 {
		pairs := min(r.height, (w.height+1-half)/2-r.top)
		if pairs == 0 {
			continue
		}
		y := w.y.Shift(r.image*s[0] + r.group*s[1] + r.filter*s[2] + r.depth*s[3] + (2*r.top+half)*s[4] + r.left*s[5])
		y.Cols = r.width
		copyBox(w.Store, y, micro.Dense(space.sums[3*half*n:], 1, r.width), level{r.filters, s[2], cols}, level{pairs, 2 * s[4], w.pitch})
	}
}
