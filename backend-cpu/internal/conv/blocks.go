package conv

import (
	"context"
	"unsafe"

	"github.com/ingot/ingot/backend-cpu/internal/isa"
	"github.com/ingot/ingot/backend-cpu/internal/micro"
	"github.com/ingot/ingot/backend-cpu/internal/pool"
	"github.com/ingot/ingot/backend-cpu/internal/vec"
	"github.com/ingot/ingot/tensor/driver"
)

const (
	// slabDepth is about how many terms are summed before they are added to the
	// rest. It is the one block size that affects the result.
	slabDepth = 256
	// A group of up to fewFilters would leave most of a tile idle, and is computed a filter at a time.
	fewFilters = 4
	// A band has from minBand to maxBand filters, over which staging is paid off.
	minBand, maxBand = 24, 512
	// chunkWork is the multiply-adds that a thread claims at least.
	chunkWork = 1 << 18
)

// A blocking cuts y into blocks. The sums of a block are a matrix with a row for
// each filter, whose columns are the block's rows end to end, at the stage's
// pitch. Those that fall in the halo are computed and dropped.
type blocking[T micro.Float] struct {
	micro.Kernels[T]
	staging
	ctx                 context.Context
	y, x, bias, filters micro.Matrix
	yLayout, xLayout    driver.Layout

	direct           bool
	taps, slab, band int   // In a filter's channel; channels staged at once; filters in a block.
	offsets          []int // Of a slab's runs.
	units, grain     int
}

// A block is a rectangle of one image of y, for a band of one group's filters.
type block struct {
	image, group, filter, filters   int
	depth, top, height, left, width int
}

func newBlocking[T micro.Float](ctx context.Context, k micro.Kernels[T], p *driver.Phase, x, bias *driver.Operand, filters micro.Matrix) *blocking[T] {
	b := &blocking[T]{Kernels: k, ctx: ctx, y: micro.Of(&p.Y), x: micro.Of(x), bias: micro.Of(bias), filters: filters, yLayout: p.Y.Layout, xLayout: x.Layout}
	y, taps := p.Y.Shape, p.Weight.Shape[3:]
	b.taps = max(product(taps), 1)
	b.slab = evenly(x.Shape[2], slabDepth/b.taps)
	b.direct = y[2] <= fewFilters && filters.Cols > 0 && b.slab == x.Shape[2] && filters.Cols <= 4*slabDepth

	// A stage stays in L2 even if no taps share a line, and in L1 if it is weighed a filter at a time.
	cols := isa.Caches().L2 * 3 / 8 / k.Size() / max(b.slab*b.taps, slabDepth/2)
	if b.direct {
		cols = max(isa.Caches().L1/2/k.Size()/b.slab, 256)
	}
	cols = max(cols, k.Panel())
	width := evenly(y[5], cols)
	height := evenly(y[4], cols/width)
	wasted := taps[2] * width // One row has no halo between it and the next.
	if height > 1 {
		if wasted = width/4 + 1; b.direct {
			wasted = width
		}
	}
	along := func(d, block, widest int) axis {
		return newAxis(p.Windows[d], x.Shape[3+d], x.Strides[3+d], taps[d], block, widest)
	}
	b.staging = newStaging(along(0, 1, -1), along(1, height, taps[1]*height), along(2, width, wasted))
	if width == y[5] {
		b.overlapRows()
	}
	b.offsets = b.runs(b.slab, taps)
	b.divide()
	return b
}

// divide cuts the filters into bands, so that there are units for every thread.
func (b *blocking[T]) divide() {
	y, height, width := b.yLayout.Shape, b.axes[1].block, b.axes[2].block
	rectangles := y[0] * y[1] * y[3] * ceilDiv(y[4], height) * ceilDiv(y[5], width)
	b.band = evenly(y[2], maxBand)
	if threads := pool.Threads(); threads > 1 {
		// Every band stages x again, so there are no spare ones if the threads come out even.
		bands := ceilDiv(2*threads, rectangles)
		if threads%rectangles == 0 {
			bands = threads / rectangles
		}
		b.band = evenly(y[2], min(b.band, max(ceilDiv(y[2], bands), minBand)))
	}
	b.units = rectangles * ceilDiv(y[2], b.band)
	b.grain = chunkWork / (b.band*height*width*(b.filters.Cols+8) + 1<<12)
}

// mostCols is the width of the sums of the largest block.
func (b *blocking[T]) mostCols() int { return b.Pad((b.axes[1].block-1)*b.pitch + b.axes[2].block) }

// block returns the block of a unit. Neighbouring units share most of their input.
func (b *blocking[T]) block(unit int) (r block) {
	y := b.yLayout.Shape
	r.filter, r.filters = cut(&unit, y[2], b.band)
	r.left, r.width = cut(&unit, y[5], b.axes[2].block)
	r.top, r.height = cut(&unit, y[4], b.axes[1].block)
	r.depth, _ = cut(&unit, y[3], 1)
	r.group, _ = cut(&unit, y[1], 1)
	r.image = unit
	return r
}

// A workspace is one thread's memory.
type workspace[T micro.Float] struct{ staged, sums, biases []T }

func (b *blocking[T]) work(scratch *pool.Scratch, lo, hi int) {
	w := workspace[T]{
		staged: pool.Take[T](scratch, b.slab*b.channel+b.Lanes()), // The last run is read to the end of a vector.
		sums:   pool.Take[T](scratch, b.band*b.mostCols()),
		biases: pool.Take[T](scratch, b.band),
	}
	clear(w.biases)
	for unit := lo; unit < hi; unit++ {
		r := b.block(unit)
		sums := micro.Dense(w.sums, r.filters, b.Pad((r.height-1)*b.pitch+r.width))
		filters := b.filters.Block(r.group*b.yLayout.Shape[2]+r.filter, 0, r.filters, b.filters.Cols)
		biases := w.biases[:r.filters]
		if b.bias.Data != nil {
			biases = micro.Line(biases, b.bias, r.group, r.filter)
		}
		if b.direct {
			b.stageSlab(&w, &r, 0)
			for i, bias := range biases {
				b.Weigh(micro.Row[T](sums, i), w.staged, b.offsets, micro.Row[T](filters, i), bias)
			}
		} else {
			b.multiply(&w, &r, sums, filters, biases)
		}
		b.store(&r, sums)
	}
}

// stageSlab stages the channels from first on, and returns how many.
func (b *blocking[T]) stageSlab(w *workspace[T], r *block, first int) int {
	strides := b.xLayout.Strides
	x := b.x.Shift(r.image*strides[0] + r.group*strides[1] + first*strides[2])
	x.Rows, x.RowStride = min(b.slab, b.xLayout.Shape[2]-first), strides[2]
	if first == 0 {
		clear(w.staged) // Every slab of a block has its padding in the same places.
	}
	stage(b.Kernels, &b.staging, w.staged, x, r)
	return x.Rows
}

func (b *blocking[T]) multiply(w *workspace[T], r *block, sums, filters micro.Matrix, biases []T) {
	p := micro.Product[T]{Y: sums, Alpha: 1, Beta: 1}
	if b.bias.Data != nil || filters.Cols == 0 {
		p.C = sums
		repeated := vec.Grid{First: vec.Pointer(biases), Row: b.Size()}
		vec.Copy(vec.Packed(sums.Data, sums.Cols, b.Size()), repeated, sums.Rows, sums.Cols, b.Size())
	}
	for first := 0; first*b.taps < filters.Cols && b.ctx.Err() == nil; first += b.slab {
		channels := b.stageSlab(w, r, first)
		depth := channels * b.taps
		p.A = filters.Block(0, first*b.taps, filters.Rows, depth)
		p.B = micro.Panels{Data: unsafe.Pointer(&w.staged[0]), Rows: depth, Cols: sums.Cols, PanelStride: b.Panel(), Offsets: b.offsets}
		b.Multiply(&p)
		p.C = sums
	}
}

func (b *blocking[T]) store(r *block, sums micro.Matrix) {
	s := b.yLayout.Strides
	y := b.y.Shift(r.image*s[0] + r.group*s[1] + r.filter*s[2] + r.depth*s[3] + r.top*s[4] + r.left*s[5])
	y.Cols, sums.Cols = r.width, r.width
	copyBox(b.Store, y, sums, level{r.filters, s[2], sums.RowStride}, level{r.height, s[4], b.pitch})
}
