package ops

import (
	"cmp"
	"slices"

	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// maxPoolGradient adds each window's gradient to the element that its saved index names.
func maxPoolGradient(forward driver.Pool) rule {
	return func(p *pullback) {
		g, index, total := p.g, p.saved[0], p.total(0)
		if slices.ContainsFunc(forward.Windows[:], func(w driver.Window) bool { return w.Dilation > 1 || w.Padding > 0 }) || !forward.Adaptive && overhangs(forward, g, total) {
			index = p.Cast(index, positionDType(lenOf(total.Shape()[2:])))
			g, index = p.MaskedFill(g, p.LtScalar(index, 0), 0), p.Relu(index) // A window may be all padding.
		}
		n, channels := g.Dim(0), g.Dim(1)
		p.ScatterAddInPlace(p.View(total, n, channels, -1), 2, p.View(index, n, channels, -1), p.reshaped(g, n, channels, -1))
	}
}

// overhangs reports whether a window of the result y starts after the input x.
func overhangs(pool driver.Pool, y, x *tensor.Tensor) bool {
	for d, w := range pool.Windows {
		if (y.Dim(2+d)-1)*w.Stride >= x.Dim(2+d) {
			return true
		}
	}
	return false
}

// meanPoolGradient works one dimension at a time, since both a window and its
// count are products. The windows that cover an element are neighbours, so each step is a Resample.
func meanPoolGradient(forward driver.Pool) rule {
	return func(p *pullback) {
		g := p.Cast(p.g, p.g.DType().Compute())
		for axis, size := range p.shape(0)[2:] {
			if count := g.Dim(2 + axis); size > 1 || count > 1 || !forward.Adaptive && (forward.Taps[axis] > 1 || forward.Windows[axis].Padding > 0) {
				first, weights := p.coveringWindows(forward, axis, size, count)
				shape := g.Shape()
				shape[2+axis] = size
				g = p.dispatch(newCall(p.outer, &driver.Resample{Axis: 2 + axis}, g.DType(), shape), g, first, weights)
			}
		}
		if divisor := cmp.Or(forward.Divisor, 1); divisor != 1 {
			g = p.DivScalar(g, divisor)
		}
		p.give(0, g)
	}
}

// coveringWindows tabulates, for each of size elements, the first of count windows
// that may cover it, and its share in that window and the next few.
func (p *pullback) coveringWindows(pool driver.Pool, axis, size, count int) (first, weights *tensor.Tensor) {
	start, share, span, settings := firstAdaptiveWindow, adaptiveShare, (count-1)/size+2, []int{size, count}
	largest := (size + 1) * (count + span + 1)
	if !pool.Adaptive {
		w, taps, margins := pool.Windows[axis], pool.Taps[axis], pool.Margins[axis]
		start, share, span = firstWindow, windowShare, (taps-1)*w.Dilation/w.Stride+1
		settings = append(settings, w.Stride, w.Dilation, w.Padding, taps, span, margins[0], margins[1], max(min(pool.Divisor, 1), -1))
		largest = size + w.Padding + margins[1] + w.Dilation + (count+span)*w.Stride
	}
	op, device, dtype := p.outer, p.g.Device(), positionDType(largest)
	var scalars []driver.Scalar
	for _, setting := range settings {
		scalars = append(scalars, p.scalar(op, dtype, setting))
	}
	elements := p.Cast(p.Unsqueeze(p.countUp(op, device, size), 1), dtype)
	first = p.evaluate(op, start, dtype, over(elements), scalars...)
	windows := p.Add(first, p.Cast(p.countUp(op, device, span), dtype))
	d := p.g.DType().Compute()
	return p.Cast(p.View(first, size), tensor.I32), p.compute(inverseOrZero, d, over(p.evaluate(op, share, d, over(elements, windows), scalars...)))
}

// The shares are given as the divisor of window i, or 0 if it does not cover element j.
var (
	firstAdaptiveWindow = &formula{value: func(v []Expr) Expr { return v[0].Mul(v[2]).Div(v[1]) }}
	adaptiveShare       = &formula{value: func(v []Expr) Expr {
		j, i, size, count := v[0], v[1], v[2], v[3]
		from, to := i.Mul(size).Div(count), ceilDiv(i.Add(i.Const(1)).Mul(size), count)
		return i.Lt(count).And(from.Le(j)).And(j.Lt(to)).Where(to.Sub(from), i.Const(0))
	}}
	firstWindow = &formula{value: func(v []Expr) Expr {
		j, stride, padding, span := v[0], v[3], v[5], v[7]
		return j.Add(padding).Div(stride).Sub(span).Add(j.Const(1))
	}}
	windowShare = &formula{value: func(v []Expr) Expr {
		j, i, size, count, stride, dilation, padding, taps, before, after, divisor := v[0], v[1], v[2], v[3], v[4], v[5], v[6], v[7], v[9], v[10], v[11]
		zero, start := i.Const(0), i.Mul(stride).Sub(padding)
		covers := i.Ge(zero).And(i.Lt(count)).And(j.Sub(start).Rem(dilation).Eq(zero)).And(j.Sub(start).Div(dilation).Lt(taps))
		tapsBelow := func(end Expr) Expr { return ceilDiv(end.Sub(start).Relu(), dilation).Min(taps) }
		return covers.Where(divisor.Eq(zero).Where(tapsBelow(size.Add(after)).Sub(tapsBelow(before.Neg())), i.Const(1)), zero)
	}}
	inverseOrZero = &formula{value: func(v []Expr) Expr { return v[0].Eq(v[0].Const(0)).Where(v[0], v[0].Const(1).Div(v[0])) }}
)

// ceilDiv is ⌈a / b⌉ for integers that are not negative.
func ceilDiv(a, b Expr) Expr { return a.Add(b).Sub(a.Const(1)).Div(b) }
