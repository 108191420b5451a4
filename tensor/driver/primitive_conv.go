package driver

import (
	"iter"
	"slices"
)

// A Window places the taps of a filter along one spatial dimension: tap t of
// position i is at i·Stride + t·Dilation - Padding.
type Window struct{ Stride, Dilation, Padding int }

// Conv correlates images with filters, in groups that do not mix.
//
//	out: y [n, groups, outputs, d, h, w]
//	in:  x [n, groups, channels, d, h, w]; weight [groups, outputs, channels, d, h, w];
//	     bias [groups, outputs], optional; all of y's float dtype
//
// With i, j and t as indices of the three spatial dimensions, and j at tap t of i:
//
//	y[n, g, o, i] = bias[g, o] + Σ weight[g, o, c, t] · x[n, g, c, j]
//	y[n, g, o, j] = bias[g, o] + Σ weight[g, o, c, t] · x[n, g, c, i]   if Transposed
//
// The spatial sizes are independent, and terms outside x are zero, though one may
// be NaN if its weight is not finite. Strides are positive.
//
// Both gradients are Convs of views. For x, flip Transposed and swap the weight's
// outputs and channels. For the weight, swap Stride and Dilation, and take y's
// gradient as the filters with n as their channels.
type Conv struct {
	Windows    [3]Window
	Transposed bool
}

// A Phase is a [Conv] that is not transposed, on parts of another's y and weight.
// Its dilations may be negative, and it may have no taps.
type Phase struct {
	Windows   [3]Window
	Y, Weight Operand
}

// Phases yields phases that write each element of y once. Of a transposed Conv's
// y, the positions that are a stride apart meet the same taps, so each such set
// is a phase, and none multiplies by the zeros between.
func (p *Conv) Phases(y, weight Operand) iter.Seq[Phase] {
	return func(yield func(Phase) bool) {
		if whole := (Phase{p.Windows, y, weight}); p.Transposed {
			whole.split(0, yield)
		} else {
			yield(whole)
		}
	}
}

func (p Phase) split(axis int, yield func(Phase) bool) bool {
	if axis == len(p.Windows) {
		return yield(p)
	}
	w, d := p.Windows[axis], 3+axis
	period := w.Period()
	taps := min(period, p.Weight.Shape[d])
	for first := range min(w.Stride, p.Y.Shape[d]) {
		tap := 0
		for tap < taps && (first+w.Padding-tap*w.Dilation)%w.Stride != 0 {
			tap++
		}
		part := p
		part.Windows[axis] = Window{1, -w.Dilation * period / w.Stride, (tap*w.Dilation - first - w.Padding) / w.Stride}
		part.Y.Layout, part.Weight.Layout = p.Y.every(d, first, w.Stride), p.Weight.every(d, tap, period)
		if tap == taps {
			part.Weight.Shape[d], part.Weight.Offset = 0, p.Weight.Offset
		}
		if !part.split(axis+1, yield) {
			return false
		}
	}
	return true
}

// Period returns the fewest taps that span a whole number of strides.
func (w Window) Period() int {
	a, b := w.Stride, max(w.Dilation, -w.Dilation)
	for b != 0 {
		a, b = b, a%b
	}
	return w.Stride / a
}

// every returns the positions first, first + step and so on of dimension d.
func (l Layout) every(d, first, step int) Layout {
	l = Layout{slices.Clone(l.Shape), slices.Clone(l.Strides), l.Offset + first*l.Strides[d]}
	if l.Shape[d] = (l.Shape[d] - first + step - 1) / step; l.Shape[d] > 1 {
		l.Strides[d] *= step
	}
	return l
}

// Pool gives the maximum or the mean of each window of an image.
//
//	out: y [n, channels, d, h, w]; for a maximum, optionally indices, I64 of y's shape
//	in:  x [n, channels, d, h, w], not empty, of y's dtype: a float or, for a maximum, I8 or U8
//
// Taps outside x take no part. An index counts row-major within d × h × w, and
// is that of the last NaN or else the first maximum. A window that misses x gives
// the dtype's least value and the index -1, or a mean of 0. Strides and dilations
// are positive, and paddings are not negative.
type Pool struct {
	Mean bool
	// Adaptive replaces Windows and Taps: of m windows over n elements, the i-th is
	// from ⌊i·n/m⌋ up to ⌈(i+1)·n/m⌉.
	Adaptive bool
	Windows  [3]Window
	Taps     [3]int
	// A mean divides by Divisor, unless that is 0. Then it divides by the number
	// of taps that are in x, or at most Margins before and after it.
	Divisor int
	Margins [3][2]int
}

// Resample makes each position along Axis a weighted sum of neighbouring ones.
// For Axis 1, with positions outside x moved to its nearest end:
//
//	y[a, i, b] = Σ weights[i, t] · x[a, first[i] + t, b]
//
//	out: y
//	in:  x, not empty, of y's shape but along Axis; first [m], I32; weights [m, taps]
//
// All but first are F32, or all F64. Neither taps nor the size of x along Axis exceeds 2³⁰.
type Resample struct{ Axis int }

func (*Conv) Kind() string     { return "Conv" }
func (*Pool) Kind() string     { return "Pool" }
func (*Resample) Kind() string { return "Resample" }
