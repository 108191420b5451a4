package conv

import (
	"context"
	"slices"

	"github.com/ingot/ingot/backend-cpu/internal/micro"
	"github.com/ingot/ingot/backend-cpu/internal/pool"
	"github.com/ingot/ingot/tensor/driver"
)

const (
	// A deep convolution has at most mostPositions in an image of y.
	mostPositions = 128
	// A tile has up to tileRows positions, of whole images, for up to tileCols filters.
	tileRows, tileCols = 192, 128
	// enoughTasks is the number of tasks at which sums are not cut any further.
	// Partial sums make it part of the result, so it cannot follow the thread count.
	enoughTasks = 16
)

// A deep convolution has more taps than positions, as that for a weight's gradient
// has. A vector of neighbouring positions would be mostly idle, so its lanes are
// filters instead: a tile's sums are the product of a matrix of patches, with a row
// for each position, and the transposed weight. Both are copied a slab of taps at a time.
type deep[T micro.Float] struct {
	micro.Kernels[T]
	ctx                context.Context
	y, x, weight, bias micro.Matrix
	yLayout            driver.Layout // [n, groups, outputs, positions]
	xLayout, wLayout   driver.Layout

	axes                       [3]axis // Taps and positions have changed places in them.
	positions, images, filters int     // In an image of y, and the most in a tile.
	channels                   int     // The most in a slab. The axes' blocks are its other sizes.
	tiles, slabs, parts        int     // Task t sums part t % parts of the slabs of tile t / parts.
	partials                   []T     // Each task's sums, if there are several parts.
}

func isDeep(p *driver.Phase, x *driver.Operand) bool {
	positions := product(p.Y.Shape[3:])
	if positions > mostPositions || product(p.Weight.Shape[3:]) <= positions || x.Len() == 0 {
		return false
	}
	_, err := p.Y.View(p.Y.Shape[0], p.Y.Shape[1], p.Y.Shape[2], positions)
	return err == nil && !slices.ContainsFunc(p.Windows[:], func(w driver.Window) bool { return w.Dilation <= 0 })
}

func newDeep[T micro.Float](ctx context.Context, k micro.Kernels[T], p *driver.Phase, x, bias *driver.Operand) *deep[T] {
	y, taps := p.Y.Shape, p.Weight.Shape[3:]
	positions := product(y[3:])
	flat, _ := p.Y.View(y[0], y[1], y[2], positions)
	d := &deep[T]{
		Kernels: k, ctx: ctx, y: micro.Of(&p.Y), x: micro.Of(x), weight: micro.Of(&p.Weight), bias: micro.Of(bias),
		yLayout: flat, xLayout: x.Layout, wLayout: p.Weight.Layout,
		positions: positions, images: evenly(y[0], tileRows/positions), filters: min(y[2], tileCols),
	}
	width := evenly(taps[2], slabDepth)
	height := evenly(taps[1], slabDepth/width)
	d.channels = evenly(x.Shape[2], slabDepth/(height*width))
	d.tiles, d.slabs = y[1]*ceilDiv(y[0], d.images)*ceilDiv(y[2], d.filters), ceilDiv(x.Shape[2], d.channels)
	for i, block := range []int{1, height, width} {
		w := p.Windows[i]
		d.axes[i] = newAxis(driver.Window{Stride: w.Dilation, Dilation: w.Stride, Padding: w.Padding}, x.Shape[3+i], x.Strides[3+i], y[3+i], block, -1)
		d.slabs *= ceilDiv(taps[i], block)
	}
	d.parts = max(min(ceilDiv(enoughTasks, d.tiles), d.slabs/4), 1)
	return d
}

// sumsLen is the space for a tile's sums.
func (d *deep[T]) sumsLen() int { return d.images * d.positions * d.Pad(d.filters) }

func (d *deep[T]) run() error {
	grain := chunkWork / (d.sumsLen() * slabDepth) / ceilDiv(d.slabs, d.parts)
	if d.parts == 1 {
		return pool.For(d.ctx, d.tiles, grain, d.work)
	}
	shared := pool.Borrow()
	defer shared.Return()
	d.partials = pool.Take[T](shared, d.tiles*d.parts*d.sumsLen())
	if err := pool.For(d.ctx, d.tiles*d.parts, grain, d.work); err != nil {
		return err
	}
	return pool.For(d.ctx, d.tiles, chunkWork/16/(d.parts*d.sumsLen()), func(_ *pool.Scratch, lo, hi int) {
		for tile := lo; tile < hi; tile++ {
			parts := slices.Collect(slices.Chunk(d.partials[tile*d.parts*d.sumsLen():][:d.parts*d.sumsLen()], d.sumsLen()))
			for _, part := range parts[1:] {
				addTo(d.Kernels, parts[0], part)
			}
			d.store(d.tile(tile), parts[0])
		}
	})
}

// A tile is the results of some images for some of one group's filters.
type tile struct{ group, image, images, filter, filters int }

func (d *deep[T]) tile(i int) (t tile) {
	y := d.yLayout.Shape
	t.image, t.images = cut(&i, y[0], d.images)
	t.filter, t.filters = cut(&i, y[2], d.filters)
	t.group = i
	return t
}

// A slab is a rectangle of the taps of some channels. Neighbouring slabs have the same rectangle.
type slab struct {
	channel, channels int
	first, size       [3]int
}

func (d *deep[T]) slab(i int) (s slab) {
	s.channel, s.channels = cut(&i, d.wLayout.Shape[2], d.channels)
	for a := 2; a >= 0; a-- {
		s.first[a], s.size[a] = cut(&i, d.wLayout.Shape[3+a], d.axes[a].block)
	}
	return s
}

func (d *deep[T]) work(scratch *pool.Scratch, lo, hi int) {
	depth, cols := d.channels*d.axes[1].block*d.axes[2].block, d.Pad(d.filters)
	pitch := d.Pad(depth) | d.Lanes() // An odd number of vectors spreads the rows over the cache's sets.
	patches, weights := pool.Take[T](scratch, d.images*d.positions*pitch), pool.Take[T](scratch, depth*cols)
	sums, dots := pool.Take[T](scratch, d.sumsLen()), pool.Take[T](scratch, d.images*d.positions*fewFilters)
	clear(weights)
	var last slab
	for task := lo; task < hi; task++ {
		t, part := d.tile(task/d.parts), task%d.parts
		clear(sums)
		y := micro.Dense(sums, t.images*d.positions, cols).Block(0, 0, t.images*d.positions, t.filters)
		for i := part * d.slabs / d.parts; i < (part+1)*d.slabs/d.parts && d.ctx.Err() == nil; i++ {
			s := d.slab(i)
			if s.first != last.first || s.size != last.size { // The padding lies elsewhere.
				clear(patches)
			}
			last = s
			a := micro.Dense(patches, y.Rows, pitch).Block(0, 0, y.Rows, s.channels*s.size[1]*s.size[2])
			d.copyPatches(a, &t, &s)
			if d.filters > fewFilters {
				b := micro.Dense(weights, a.Cols, cols).Block(0, 0, a.Cols, t.filters)
				d.copyWeights(b, &t, &s)
				d.Multiply(&micro.Product[T]{Y: y, C: y, A: a, B: d.InPlace(b), Alpha: 1, Beta: 1})
				continue
			}
			b := micro.Dense(weights, t.filters, a.Cols)
			d.copyWeights(b.T(), &t, &s)
			d.Dots(micro.Dense(dots, t.filters, y.Rows), b, a)
			for at, dot := range dots[:t.filters*y.Rows] {
				sums[at%y.Rows*cols+at/y.Rows] += dot
			}
		}
		if d.parts == 1 {
			d.store(t, sums)
		} else {
			copy(d.partials[task*len(sums):], sums)
		}
	}
}

// copyPatches leaves alone the elements of dst that stand for padding.
func (d *deep[T]) copyPatches(dst micro.Matrix, t *tile, s *slab) {
	strides, y := d.xLayout.Strides, d.axes
	x := d.x.Shift(t.image*strides[0] + t.group*strides[1] + s.channel*strides[2])
	for position := range d.positions {
		deep := y[0].stretch(position/y[2].lines/y[1].lines, s.first[0], 1)
		down := y[1].stretch(position/y[2].lines%y[1].lines, s.first[1], s.size[1])
		across := y[2].stretch(position%y[2].lines, s.first[2], s.size[2])
		if deep.count == 0 || down.count == 0 || across.count == 0 {
			continue
		}
		to, from := dst.Block(position, down.skip*s.size[2]+across.skip, 1, across.count), x.Shift(deep.offset+down.offset+across.offset)
		from.Cols, from.ColStride = across.count, across.step
		levels := []level{{t.images, d.positions * dst.RowStride, strides[0]}, {s.channels, s.size[1] * s.size[2], strides[2]}, {down.count, s.size[2], down.step}}
		slices.SortFunc(levels, func(a, b level) int { return a.size - b.size })
		for i := range levels[0].size {
			copyBox(d.Copy, to.Shift(i*levels[0].dst), from.Shift(i*levels[0].src), levels[1], levels[2])
		}
	}
}

// copyWeights fills dst, which has a row for each tap and a column for each filter.
func (d *deep[T]) copyWeights(dst micro.Matrix, t *tile, s *slab) {
	strides := d.wLayout.Strides
	w := d.weight.Shift(t.group*strides[0] + t.filter*strides[1] + s.channel*strides[2] + s.first[0]*strides[3] + s.first[1]*strides[4] + s.first[2]*strides[5])
	lines, length := s.size[1], s.size[2]
	if strides[4] == length*strides[5] {
		lines, length = 1, lines*length
	}
	w.Rows, w.RowStride, w.Cols, w.ColStride = length, strides[5], t.filters, strides[1]
	for i := range s.channels * lines {
		to, from := dst.Block(i*length, 0, length, t.filters), w.Shift(i/lines*strides[2]+i%lines*strides[4])
		if d.filters <= fewFilters {
			to, from = to.T(), from.T()
		}
		d.Copy(to, from)
	}
}

// store adds the bias to a tile's sums, and writes them to y.
func (d *deep[T]) store(t tile, sums []T) {
	all := micro.Dense(sums, t.images*d.positions, d.Pad(d.filters))
	if d.bias.Data != nil {
		biases := micro.Line(make([]T, t.filters), d.bias, t.group, t.filter)
		for row := range all.Rows {
			addTo(d.Kernels, micro.Row[T](all, row), biases)
		}
	}
	s := d.yLayout.Strides
	y := d.y.Shift(t.image*s[0] + t.group*s[1] + t.filter*s[2])
	y.Rows, y.RowStride, y.Cols, y.ColStride = t.filters, s[2], d.positions, s[3]
	for i := range t.images {
		d.Store(y.Shift(i*s[0]), all.Block(i*d.positions, 0, d.positions, t.filters).T())
	}
}
