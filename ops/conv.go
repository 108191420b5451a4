package ops

import (
	"cmp"

	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// ConvOptions are the settings of a convolution. A list has a value for each
// spatial dimension, or one for all, or none for the default.
type ConvOptions struct {
	Stride, Dilation []int // 1 by default.
	// Padding is the zeros at both ends of a dimension, or only at its start if PaddingAfter is given.
	Padding, PaddingAfter []int
	Same                  SamePadding // In place of both.
	// Groups divides the channels of the input and of the result into sets that do not mix. 0 means 1.
	Groups int
}

// ConvTransposeOptions are the settings of a transposed convolution. The first six
// are the [ConvOptions] of the convolution that it is the gradient of, so padding
// makes the result smaller:
//
//	size = (n - 1)·stride + (taps - 1)·dilation + 1 - padding before and after + output padding
type ConvTransposeOptions struct {
	Stride, Dilation      []int
	Padding, PaddingAfter []int
	Same                  SamePadding
	Groups                int
	// OutputPadding lengthens the end of the result, by less than the stride or the dilation.
	OutputPadding []int
	// OutputShape gives the result's spatial sizes in place of a padding, as in ONNX.
	// An excess is cut from both ends, with an odd element from the start unless
	// Same is SameUpper. A shortfall is made up at the end.
	OutputShape []int
}

// Conv1d is [Scope.Conv2d] for x [n, channels, length].
func (s *Scope) Conv1d(x, weight, bias *tensor.Tensor, options ConvOptions) *tensor.Tensor {
	return s.conv("ops.Conv1d", 1, x, weight, bias, options)
}

// Conv2d correlates x [n, channels, height, width], where n may be left out, with
// weight [outputs, channels/groups, height, width], and adds bias [outputs], which
// may be nil. A channels-last image is read where it lies, through [Scope.Permute].
func (s *Scope) Conv2d(x, weight, bias *tensor.Tensor, options ConvOptions) *tensor.Tensor {
	return s.conv("ops.Conv2d", 2, x, weight, bias, options)
}

// Conv3d is [Scope.Conv2d] for x [n, channels, depth, height, width].
func (s *Scope) Conv3d(x, weight, bias *tensor.Tensor, options ConvOptions) *tensor.Tensor {
	return s.conv("ops.Conv3d", 3, x, weight, bias, options)
}

// ConvTranspose1d is [Scope.ConvTranspose2d] for x [n, channels, length].
func (s *Scope) ConvTranspose1d(x, weight, bias *tensor.Tensor, options ConvTransposeOptions) *tensor.Tensor {
	return s.convTranspose("ops.ConvTranspose1d", 1, x, weight, bias, options)
}

// ConvTranspose2d is the gradient of [Scope.Conv2d] for its input: each pixel of
// x [n, channels, height, width], where n may be left out, adds a multiple of weight
// [channels, outputs/groups, height, width] to the result. The bias [outputs] may be nil.
func (s *Scope) ConvTranspose2d(x, weight, bias *tensor.Tensor, options ConvTransposeOptions) *tensor.Tensor {
	return s.convTranspose("ops.ConvTranspose2d", 2, x, weight, bias, options)
}

// ConvTranspose3d is [Scope.ConvTranspose2d] for x [n, channels, depth, height, width].
func (s *Scope) ConvTranspose3d(x, weight, bias *tensor.Tensor, options ConvTransposeOptions) *tensor.Tensor {
	return s.convTranspose("ops.ConvTranspose3d", 3, x, weight, bias, options)
}

func (s *Scope) conv(op string, rank int, x, weight, bias *tensor.Tensor, o ConvOptions) *tensor.Tensor {
	s.needAlike(op, Floats, x, weight)
	m := s.images(op, rank, x)
	filters := m.filters(weight, o.Groups, false)
	g := m.geometry(geometry{filters.Shape()[6-rank:], o.Stride, o.Dilation, o.Padding, o.PaddingAfter, o.Same})
	sizes := m.slide(g, false)
	return m.convolve(&driver.Conv{Windows: g.windows()}, filters, bias, sizes)
}

func (s *Scope) convTranspose(op string, rank int, x, weight, bias *tensor.Tensor, o ConvTransposeOptions) *tensor.Tensor {
	s.needAlike(op, Floats, x, weight)
	m := s.images(op, rank, x)
	filters := m.filters(weight, o.Groups, true)
	g := m.geometry(geometry{filters.Shape()[6-rank:], o.Stride, o.Dilation, o.Padding, o.PaddingAfter, o.Same})
	extra, sizes, shaped := m.setting("the output padding", o.OutputPadding, 0, 0), m.setting("the output shape", o.OutputShape, 1, 1), len(o.OutputShape) > 0
	if shaped && len(o.Padding)+len(o.PaddingAfter) > 0 {
		s.check(op, driver.Errorf(tensor.ErrValue, "both a padding and an output shape were given").Check("leave one out: each decides the other"))
	}
	for d, n := range m.sizes {
		if extra[d] >= max(g.stride[d], g.dilation[d]) {
			s.check(op, driver.Errorf(tensor.ErrValue, "the output padding is %v", extra).Check("it must be less than the stride %v or the dilation %v", g.stride, g.dilation))
		}
		full := (n-1)*g.stride[d] + g.extent(d) + extra[d]
		switch {
		case shaped:
			g.share(d, full-sizes[d])
		case g.same != NotSame:
			sizes[d] = n * g.stride[d]
			g.share(d, full-sizes[d])
		default:
			sizes[d] = full - g.before[d] - g.after[d]
		}
	}
	m.needSizes("the result's", sizes)
	return m.convolve(&driver.Conv{Windows: g.windows(), Transposed: true}, filters, bias, sizes)
}

// filters checks a weight, and views it as [groups, outputs, channels, d, h, w].
func (m images) filters(weight *tensor.Tensor, groups int, transposed bool) *tensor.Tensor {
	if groups = cmp.Or(groups, 1); groups < 0 || groups > largestSetting {
		m.check(m.op, driver.Errorf(tensor.ErrValue, "there are %d groups", groups).Check("give a divisor of the number of channels"))
	}
	shape, layout, dim, want := weight.Shape(), "[outputs, channels/groups]", 1, m.channels/groups
	if transposed {
		layout, dim, want = "[channels, outputs/groups]", 0, m.channels
	}
	if len(shape) != 2+len(m.sizes) || shape[dim] != want || m.channels%groups != 0 || shape[0]%groups != 0 {
		m.check(m.op, driver.Errorf(tensor.ErrShape, "a weight of %v does not fit an input of %v, with groups = %d", shape, m.x.Shape(), groups).
			Check("it must be %s and then %d spatial sizes, and groups must divide the channels and the outputs", layout, len(m.sizes)))
	}
	m.needSizes("the weight's", shape[2:])
	filters := m.View(weight, volume(shape[2:], groups, shape[0]/groups, shape[1])...)
	if transposed {
		return m.Transpose(filters, 1, 2)
	}
	return filters
}

func (m images) convolve(p *driver.Conv, filters, bias *tensor.Tensor, sizes []int) *tensor.Tensor {
	groups, outputs := filters.Dim(0), filters.Dim(1)
	shape := m.result(groups*outputs, sizes)
	if bias != nil {
		m.needAlike(m.op, Floats, m.x, bias)
		if bias.Rank() != 1 || bias.Len() != groups*outputs {
			m.check(m.op, driver.Errorf(tensor.ErrShape, "the bias is %v", bias.Shape()).Check("it must be [%d], one for each output channel", groups*outputs))
		}
		bias = m.View(bias, groups, outputs)
	}
	x := m.View(m.x, volume(m.sizes, m.n, groups, m.channels/groups)...)
	y := m.dispatch(newCall(m.op, p, x.DType(), volume(sizes, m.n, groups, outputs)), x, filters, bias)
	if m.records(x, filters, bias) {
		m.record(m.op, y, over(x, filters, bias), convGradient(*p), forGradientOf(x, filters), forGradientOf(filters, x))
	}
	return m.View(y, shape...)
}

// convGradient is the rule in which both gradients are convolutions of views, as [driver.Conv] describes.
func convGradient(forward driver.Conv) rule {
	return func(p *pullback) {
		convolve := func(c driver.Conv, shape []int, x, filters *tensor.Tensor) *tensor.Tensor {
			return p.dispatch(newCall(p.outer, &c, x.DType(), shape), x, filters, nil)
		}
		if p.wants(0) {
			p.give(0, convolve(driver.Conv{Windows: forward.Windows, Transposed: !forward.Transposed}, p.shape(0), p.g, p.Transpose(p.saved[1], 1, 2)))
		}
		if p.wants(1) {
			var swapped driver.Conv
			for d, w := range forward.Windows {
				swapped.Windows[d] = driver.Window{Stride: w.Dilation, Dilation: w.Stride, Padding: w.Padding}
			}
			// The taps slide over the larger image, and the smaller one is the filter.
			large, small, order := p.saved[0], p.g, []int{1, 2, 0, 3, 4, 5}
			if forward.Transposed {
				large, small, order = small, large, []int{1, 0, 2, 3, 4, 5}
			}
			shape := append([]int{large.Dim(2), large.Dim(1), small.Dim(2)}, p.shape(1)[3:]...)
			p.give(1, p.Permute(convolve(swapped, shape, p.Transpose(large, 0, 2), p.Permute(small, 1, 2, 0, 3, 4, 5)), order...))
		}
		if p.wants(2) {
			p.give(2, p.Sum(p.g, Over(0, 3, 4, 5)))
		}
	}
}
