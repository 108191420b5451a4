package ops

import (
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// MaxPoolOptions are the settings of max pooling. Like the window's size, a list has a
// value for each spatial dimension or one for all. An empty one is the default.
type MaxPoolOptions struct {
	Stride   []int // The window's size by default.
	Dilation []int // 1 by default.
	// Padding is how far windows reach past both ends of a dimension, or only its start if PaddingAfter is given.
	Padding, PaddingAfter []int
	Same                  SamePadding // In place of both.
	// CeilMode adds a last window that reaches past the padding, unless it would start after the input.
	CeilMode bool
}

// AvgPoolOptions are the settings of average pooling. The first six are as in [MaxPoolOptions].
type AvgPoolOptions struct {
	Stride, Dilation      []int
	Padding, PaddingAfter []int
	Same                  SamePadding
	CeilMode              bool
	// ExcludePadding leaves the padding's zeros out of the count: PyTorch's count_include_pad=False.
	ExcludePadding bool
	// Divisor, unless it is 0, divides each sum in place of the count.
	Divisor int
}

// MaxPool1d is [Scope.MaxPool2d] for x [n, channels, length].
func (s *Scope) MaxPool1d(x *tensor.Tensor, size []int, options MaxPoolOptions) *tensor.Tensor {
	return s.maxPool("ops.MaxPool1d", 1, x, size, options).values()
}

// MaxPool2d returns the maximum of each window of x [n, channels, height, width], where
// n may be left out. x holds floats or 8-bit integers. NaN propagates. Padding takes
// no part, and a window that is all padding gives the dtype's least value.
func (s *Scope) MaxPool2d(x *tensor.Tensor, size []int, options MaxPoolOptions) *tensor.Tensor {
	return s.maxPool("ops.MaxPool2d", 2, x, size, options).values()
}

// MaxPool3d is [Scope.MaxPool2d] for x [n, channels, depth, height, width].
func (s *Scope) MaxPool3d(x *tensor.Tensor, size []int, options MaxPoolOptions) *tensor.Tensor {
	return s.maxPool("ops.MaxPool3d", 3, x, size, options).values()
}

// MaxPool1dWithIndices is [Scope.MaxPool2dWithIndices] for x [n, channels, length].
func (s *Scope) MaxPool1dWithIndices(x *tensor.Tensor, size []int, options MaxPoolOptions) (values, indices *tensor.Tensor) {
	return s.maxPool("ops.MaxPool1dWithIndices", 1, x, size, options).withIndices()
}

// MaxPool2dWithIndices is [Scope.MaxPool2d] that also says where each maximum is, as an I64
// that counts row-major within its channel of its image. It is the last NaN or else
// the first maximum, and -1 for a window that is all padding.
func (s *Scope) MaxPool2dWithIndices(x *tensor.Tensor, size []int, options MaxPoolOptions) (values, indices *tensor.Tensor) {
	return s.maxPool("ops.MaxPool2dWithIndices", 2, x, size, options).withIndices()
}

// MaxPool3dWithIndices is [Scope.MaxPool2dWithIndices] for x [n, channels, depth, height, width].
func (s *Scope) MaxPool3dWithIndices(x *tensor.Tensor, size []int, options MaxPoolOptions) (values, indices *tensor.Tensor) {
	return s.maxPool("ops.MaxPool3dWithIndices", 3, x, size, options).withIndices()
}

// AvgPool1d is [Scope.AvgPool2d] for x [n, channels, length].
func (s *Scope) AvgPool1d(x *tensor.Tensor, size []int, options AvgPoolOptions) *tensor.Tensor {
	return s.avgPool("ops.AvgPool1d", 1, x, size, options).values()
}

// AvgPool2d returns the mean of each window of x [n, channels, height, width], where n
// may be left out. A window that is all padding gives 0.
func (s *Scope) AvgPool2d(x *tensor.Tensor, size []int, options AvgPoolOptions) *tensor.Tensor {
	return s.avgPool("ops.AvgPool2d", 2, x, size, options).values()
}

// AvgPool3d is [Scope.AvgPool2d] for x [n, channels, depth, height, width].
func (s *Scope) AvgPool3d(x *tensor.Tensor, size []int, options AvgPoolOptions) *tensor.Tensor {
	return s.avgPool("ops.AvgPool3d", 3, x, size, options).values()
}

// AdaptiveAvgPool1d is [Scope.AdaptiveAvgPool2d] for x [n, channels, length].
func (s *Scope) AdaptiveAvgPool1d(x *tensor.Tensor, outputSize ...int) *tensor.Tensor {
	return s.adaptivePool("ops.AdaptiveAvgPool1d", 1, x, outputSize, true).values()
}

// AdaptiveAvgPool2d is [Scope.AvgPool2d] with windows chosen for a result of outputSize, which
// is one size for each spatial dimension or one for all. Of m windows over n elements,
// the i-th is from ⌊i·n/m⌋ up to ⌈(i+1)·n/m⌉.
func (s *Scope) AdaptiveAvgPool2d(x *tensor.Tensor, outputSize ...int) *tensor.Tensor {
	return s.adaptivePool("ops.AdaptiveAvgPool2d", 2, x, outputSize, true).values()
}

// AdaptiveAvgPool3d is [Scope.AdaptiveAvgPool2d] for x [n, channels, depth, height, width].
func (s *Scope) AdaptiveAvgPool3d(x *tensor.Tensor, outputSize ...int) *tensor.Tensor {
	return s.adaptivePool("ops.AdaptiveAvgPool3d", 3, x, outputSize, true).values()
}

// AdaptiveMaxPool1d is [Scope.AdaptiveMaxPool2d] for x [n, channels, length].
func (s *Scope) AdaptiveMaxPool1d(x *tensor.Tensor, outputSize ...int) *tensor.Tensor {
	return s.adaptivePool("ops.AdaptiveMaxPool1d", 1, x, outputSize, false).values()
}

// AdaptiveMaxPool2d is [Scope.MaxPool2d] with the windows of [Scope.AdaptiveAvgPool2d].
func (s *Scope) AdaptiveMaxPool2d(x *tensor.Tensor, outputSize ...int) *tensor.Tensor {
	return s.adaptivePool("ops.AdaptiveMaxPool2d", 2, x, outputSize, false).values()
}

// AdaptiveMaxPool3d is [Scope.AdaptiveMaxPool2d] for x [n, channels, depth, height, width].
func (s *Scope) AdaptiveMaxPool3d(x *tensor.Tensor, outputSize ...int) *tensor.Tensor {
	return s.adaptivePool("ops.AdaptiveMaxPool3d", 3, x, outputSize, false).values()
}

// AdaptiveMaxPool1dWithIndices is [Scope.AdaptiveMaxPool2dWithIndices] for x [n, channels, length].
func (s *Scope) AdaptiveMaxPool1dWithIndices(x *tensor.Tensor, outputSize ...int) (values, indices *tensor.Tensor) {
	return s.adaptivePool("ops.AdaptiveMaxPool1dWithIndices", 1, x, outputSize, false).withIndices()
}

// AdaptiveMaxPool2dWithIndices is [Scope.MaxPool2dWithIndices] with the windows of [Scope.AdaptiveAvgPool2d].
func (s *Scope) AdaptiveMaxPool2dWithIndices(x *tensor.Tensor, outputSize ...int) (values, indices *tensor.Tensor) {
	return s.adaptivePool("ops.AdaptiveMaxPool2dWithIndices", 2, x, outputSize, false).withIndices()
}

// AdaptiveMaxPool3dWithIndices is [Scope.AdaptiveMaxPool2dWithIndices] for x [n, channels, depth, height, width].
func (s *Scope) AdaptiveMaxPool3dWithIndices(x *tensor.Tensor, outputSize ...int) (values, indices *tensor.Tensor) {
	return s.adaptivePool("ops.AdaptiveMaxPool3dWithIndices", 3, x, outputSize, false).withIndices()
}

// A pooling is a pool whose settings have been checked.
type pooling struct {
	images
	primitive driver.Pool
	counts    []int // Of windows.
}

func (s *Scope) pooling(op string, rank int, x *tensor.Tensor, mean bool) *pooling {
	if mean {
		s.need(op, Floats, x)
	} else {
		s.need(op, Floats|1<<tensor.I8|1<<tensor.U8, x)
	}
	return &pooling{images: s.images(op, rank, x), primitive: driver.Pool{Mean: mean}}
}

func (s *Scope) maxPool(op string, rank int, x *tensor.Tensor, size []int, o MaxPoolOptions) *pooling {
	p := s.pooling(op, rank, x, false)
	p.place(geometry{size, o.Stride, o.Dilation, o.Padding, o.PaddingAfter, o.Same}, o.CeilMode)
	return p
}

func (s *Scope) avgPool(op string, rank int, x *tensor.Tensor, size []int, o AvgPoolOptions) *pooling {
	p := s.pooling(op, rank, x, true)
	g := p.place(geometry{size, o.Stride, o.Dilation, o.Padding, o.PaddingAfter, o.Same}, o.CeilMode)
	p.primitive.Divisor = o.Divisor
	for d := 0; d < rank && !o.ExcludePadding; d++ {
		p.primitive.Margins[3-rank+d] = [2]int{g.before[d], g.after[d]}
	}
	return p
}

func (s *Scope) adaptivePool(op string, rank int, x *tensor.Tensor, outputSize []int, mean bool) *pooling {
	p := s.pooling(op, rank, x, mean)
	p.primitive.Adaptive, p.counts = true, p.setting("the output size", outputSize, 1)
	return p
}

// place lays out the windows, and returns their settled geometry.
func (p *pooling) place(g geometry, ceil bool) geometry {
	if g.taps = p.setting("the window's size", g.taps, 1); len(g.stride) == 0 {
		g.stride = g.taps
	}
	g = p.geometry(g)
	p.counts = p.slide(g, ceil)
	p.primitive.Windows, p.primitive.Taps = g.windows(), in3D(g.taps, 1)
	return g
}

// arrange returns the primitive's call and its input, and the shape that the user sees.
func (p *pooling) arrange() (c *call, x *tensor.Tensor, shape []int) {
	shape = p.result(p.channels, p.counts)
	return newCall(p.op, &p.primitive, p.x.DType(), volume(p.counts, p.n, p.channels)), p.View(p.x, volume(p.sizes, p.n, p.channels)...), shape
}

func (p *pooling) values() *tensor.Tensor {
	if !p.primitive.Mean && p.records(p.x) {
		values, _ := p.withIndices()
		return values
	}
	c, x, shape := p.arrange()
	y := p.dispatch(c, x)
	if p.records(x) {
		p.record(p.op, y, over(x), meanPoolGradient(p.primitive))
	}
	return p.View(y, shape...)
}

func (p *pooling) withIndices() (values, indices *tensor.Tensor) {
	c, x, shape := p.arrange()
	values, indices = p.dispatch2(indexedPool{c}, x)
	if p.records(x) {
		p.record(p.op, values, over(x), maxPoolGradient(p.primitive), indices)
	}
	return p.View(values, shape...), p.View(indices, shape...)
}

// An indexedPool is a call with the indices as a second result.
type indexedPool struct{ *call }

func (c indexedPool) Infer(out, _ []tensor.Spec) error {
	out[0], out[1] = c.result, tensor.Spec{DType: tensor.I64, Shape: c.result.Shape}
	return nil
}
