package ops

import (
	"math"
	"slices"

	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// An Interpolation is a way to find values between an image's pixels. Each applies
// to 1, 2 or 3 dimensions, so InterpolateBilinear is also PyTorch's "linear" and "trilinear".
type Interpolation uint8

// With scale as the input's size over the result's, pixel i of the result is:
const (
	InterpolateNearest      Interpolation = iota // Pixel ⌊i·scale⌋.
	InterpolateNearestExact                      // Pixel ⌊(i + ½)·scale⌋, as in Pillow.
	InterpolateBilinear                          // A straight line between two pixels.
	InterpolateBicubic                           // Keys's cubic through four, which may overshoot their range.
)

// InterpolateOptions say how to resize. A list has a value for each spatial dimension, or one for all.
type InterpolateOptions struct {
	// Exactly one of these is given. A factor makes a size n into ⌊n·factor⌋, and
	// itself spaces the samples, unless AlignCorners is set.
	Size        []int
	ScaleFactor []float64

	Mode Interpolation
	// AlignCorners lines up the centres of the outermost pixels, in place of their outer edges.
	AlignCorners bool
	// Antialias widens the filter when shrinking, so that every pixel counts, as in Pillow.
	Antialias bool
}

// Interpolate resizes x [n, channels, sizes...], which has 1, 2 or 3 spatial sizes.
// x holds floats or, in the nearest modes, any dtype.
func (s *Scope) Interpolate(x *tensor.Tensor, options InterpolateOptions) *tensor.Tensor {
	const op = "ops.Interpolate"
	picks, dtypes := options.Mode <= InterpolateNearestExact, Floats
	if picks {
		dtypes = unpacked
	}
	s.need(op, dtypes, x)
	switch {
	case options.Mode > InterpolateBicubic:
		s.check(op, driver.Errorf(tensor.ErrValue, "the mode is %d", options.Mode).Check("use InterpolateNearest, InterpolateNearestExact, InterpolateBilinear or InterpolateBicubic"))
	case picks && (options.AlignCorners || options.Antialias):
		s.check(op, driver.Errorf(tensor.ErrValue, "a nearest mode has AlignCorners or Antialias").Check("use InterpolateBilinear or InterpolateBicubic, or leave them out"))
	case x.Rank() < 3 || x.Rank() > 5:
		s.check(op, driver.Errorf(tensor.ErrShape, "the input is %v", x.Shape()).Check("it must be [batch, channels] and then 1, 2 or 3 spatial sizes"))
	}
	m := s.images(op, x.Rank()-2, x)
	resizings := m.resizings(options)
	return s.compose(op, func() *tensor.Tensor {
		if len(resizings) == 0 {
			return s.Copy(x)
		}
		y := x
		if !picks {
			y = s.Cast(x, x.DType().Compute()) // Halves are rounded once, at the end.
		}
		for _, r := range resizings {
			if picks {
				y = m.pickPixels(y, r, options)
			} else {
				y = m.blendPixels(y, r, options)
			}
		}
		return s.Cast(y, x.DType())
	})
}

// A resizing is the change to one dimension.
type resizing struct {
	dim, size int
	scale     float64 // The distance between samples, in pixels of the input.
	// small marks an image for which PyTorch has a second nearest kernel, which rounds differently.
	small bool
}

// resizings returns the dimensions that change, innermost first.
func (m images) resizings(o InterpolateOptions) (list []resizing) {
	factors, rank := o.ScaleFactor, len(m.sizes)
	if (len(o.Size) > 0) == (len(factors) > 0) || len(factors) > 1 && len(factors) != rank {
		m.check(m.op, driver.Errorf(tensor.ErrValue, "the size is %v and the scale factor %v", o.Size, factors).
			Check("give just one of them, with one value or one for each of the %d spatial dimensions", rank))
	}
	sizes := m.setting("the size", o.Size, 1, 1)
	for d, n := range slices.Backward(m.sizes) {
		scale := float64(n) / float64(sizes[d])
		if len(factors) > 0 {
			factor := factors[d%len(factors)]
			size := math.Floor(float64(n) * factor)
			if !(size >= 1 && size <= largestSetting) {
				m.check(m.op, driver.Errorf(tensor.ErrValue, "a factor of %v makes a size of %d into %v", factor, n, size).Check("it must leave from 1 to %d", largestSetting))
			}
			sizes[d], scale = int(size), 1/factor
		}
		if o.AlignCorners {
			scale = float64(min(sizes[d]-1, 1)*(n-1)) / float64(max(sizes[d]-1, 1))
		}
		list = append(list, resizing{dim: 2 + d, size: sizes[d], scale: scale})
	}
	m.result(m.channels, sizes)
	for i := range list {
		r, n := &list[i], m.x.Dim(list[i].dim)
		r.small = rank == 2 && sizes[0]+sizes[1] <= 128
		// In these cases PyTorch goes by the sizes, whatever the factor.
		if r.size == n && (o.Mode == InterpolateBilinear || o.Antialias) || o.Mode == InterpolateNearest && r.small && (r.size == n || r.size == 2*n) {
			r.scale = float64(n) / float64(r.size)
		}
	}
	return slices.DeleteFunc(list, func(r resizing) bool { return r.size == m.x.Dim(r.dim) && r.scale == 1 })
}

// pickPixels computes positions in F32, whose roundings decide PyTorch's choice of pixel.
func (m images) pickPixels(x *tensor.Tensor, r resizing, o InterpolateOptions) *tensor.Tensor {
	shift, second := 0.0, r.size
	if o.Mode == InterpolateNearestExact {
		shift = 0.5
		// PyTorch's usual kernel takes ½ off in a fused multiply-add and puts it back. That
		// changes only a position just short of 1, which may round up to the second pixel.
		scale := float64(float32(r.scale))
		if i := math.Round(1/scale - shift); !r.small && float32((i+shift)*scale-shift)+0.5 >= 1 {
			second = int(min(i, float64(r.size)))
		}
	}
	index := m.evaluate(m.op, nearestPixel, tensor.I32, over(m.countUp(m.op, x.Device(), r.size)),
		m.scalar(m.op, tensor.F32, shift), m.scalar(m.op, tensor.F32, r.scale), m.scalar(m.op, tensor.I32, second), m.scalar(m.op, tensor.I32, x.Dim(r.dim)-1))
	return m.IndexSelect(x, r.dim, index)
}

var nearestPixel = &formula{value: func(v []Expr) Expr {
	i, shift, scale, second, last := v[0], v[1], v[2], v[3], v[4]
	return i.Cast(tensor.F32).Add(shift).Mul(scale).Cast(tensor.I32).Max(i.Ge(second).Cast(tensor.I32)).Min(last)
}}

// blendPixels tabulates a filter on x's device, and applies it.
func (m images) blendPixels(x *tensor.Tensor, r resizing, o InterpolateOptions) *tensor.Tensor {
	d := x.DType()
	number := func(value float64) driver.Scalar { return m.scalar(m.op, d, value) }
	filter, radius, slope, shift, stretch := tentFilter, 1.0, -0.75, 0.5, 1.0
	if o.Mode == InterpolateBicubic {
		filter, radius = keysFilter, 2
	}
	if o.Antialias {
		slope, stretch = -0.5, max(r.scale, 1)
	} else if o.AlignCorners {
		shift = 0
	}
	taps := int(math.Ceil(2 * radius * stretch))
	m.needSizes("the filter's", []int{taps})

	centres := m.evaluate(m.op, sampleCentre, d, over(m.countUp(m.op, x.Device(), r.size)), number(shift), number(r.scale))
	first := m.evaluate(m.op, firstTap, tensor.I32, over(centres), number(radius*stretch))
	pixels := m.Add(m.Unsqueeze(first, 1), m.countUp(m.op, x.Device(), taps))
	weights := m.evaluate(m.op, filter, d, over(pixels, m.Unsqueeze(centres, 1)), number(1/stretch), number(slope))
	if o.Antialias { // It drops the taps outside the image, where the others repeat its edge.
		weights = m.evaluate(m.op, withinImage, d, over(weights, pixels), m.scalar(m.op, tensor.I32, x.Dim(r.dim)))
		weights = m.Div(weights, m.Sum(weights, Over(1).KeepDims()))
	}
	shape := x.Shape()
	shape[r.dim] = r.size
	y := m.dispatch(newCall(m.op, &driver.Resample{Axis: r.dim}, d, shape), x, first, weights)
	if m.records(x) {
		m.record(m.op, y, over(x), resampleGradient(r.dim), pixels, weights)
	}
	return y
}

// resampleGradient sends each tap's share back to its pixel.
func resampleGradient(d int) rule {
	return func(p *pullback) {
		pixels, weights, total := p.saved[0], p.saved[1], p.total(0)
		shares := p.Mul(p.Unsqueeze(p.g, d+1), p.View(weights, append(weights.Shape(), ones(total.Rank()-d-1)...)...))
		p.IndexAddInPlace(total, d, p.View(p.Clamp(pixels, 0, total.Dim(d)-1), -1), p.Flatten(shares, d, d+1))
	}
}

var (
	sampleCentre = &formula{value: func(v []Expr) Expr {
		i, shift, scale := v[0], v[1], v[2]
		return i.Cast(scale.DType()).Add(shift).Mul(scale).Sub(shift)
	}}
	firstTap = &formula{value: func(v []Expr) Expr {
		centre, support := v[0], v[1]
		return centre.Sub(support).Floor().Add(centre.Const(1))
	}}
	withinImage = &formula{value: func(v []Expr) Expr {
		weight, pixel, size := v[0], v[1], v[2]
		return pixel.Ge(pixel.Const(0)).And(pixel.Lt(size)).Where(weight, weight.Const(0))
	}}
	tentFilter = pixelFilter(func(x, _ Expr) Expr { return x.Const(1).Sub(x).Relu() })
	// Keys's cubic, with the slope a at 1, in factors that vanish at 1 and 2.
	keysFilter = pixelFilter(func(x, a Expr) Expr {
		one, two := x.Const(1), x.Const(2)
		inner, rest := a.Add(two).Mul(x).Sub(one).Mul(x).Sub(one), two.Sub(x).Relu()
		return x.Lt(one).Where(inner, a.Mul(rest).Mul(rest)).Mul(x.Sub(one))
	})
)

// pixelFilter returns the formula that weighs a pixel by its distance from a sample's centre.
func pixelFilter(weight func(distance, slope Expr) Expr) *formula {
	return &formula{value: func(v []Expr) Expr {
		pixel, centre, shrink, slope := v[0], v[1], v[2], v[3]
		return weight(pixel.Cast(centre.DType()).Sub(centre).Abs().Mul(shrink), slope)
	}}
}
