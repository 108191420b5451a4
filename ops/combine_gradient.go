package ops

import (
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// recordScatter records y as x with c done into it.
func (s *Scope) recordScatter(c scattering, y, x *tensor.Tensor) {
	values := make([]*tensor.Tensor, 3) // Those of x, src and y that the rule reads.
	switch c.how.kind() {
	case CombineProd:
		values[0], values[1] = x, c.src
	case CombineMax, CombineMin:
		values = over(x, c.src, y)
	}
	shape := c.src.Shape()
	s.record(c.op, y, over(x, c.src), func(p *pullback) {
		again := c
		again.indices = p.saved[3:]
		scatterPullback{p, again, shape}.differentiate(p.saved[0], p.saved[1], p.saved[2])
	}, append(values, c.indices...)...)
}

// A scatterPullback moves gradients along a scattering's indices, in either direction.
type scatterPullback struct {
	*pullback
	c     scattering
	shape []int // Of the source.
}

func (p scatterPullback) differentiate(x, src, y *tensor.Tensor) {
	g, d := p.g, p.g.DType().Compute()
	// Each gives the gradient of x, and of the source, as if x took part everywhere.
	ofX, ofSource := func() *tensor.Tensor { return g }, func() *tensor.Tensor { return p.gather(g) }
	switch p.c.how.kind() {
	case CombineMean:
		counts := p.send(p.Ones(g.Device(), d, g.Shape()...), p.repeated(d, 1), CombineSum|p.c.how&withoutSelf)
		g = p.Div(p.Cast(g, d), counts)
	case CombineMax, CombineMin:
		own, theirs := p.whereXCounts(p.compute(isTie, d, over(x, y)), 0), p.compute(isTie, d, over(src, p.gather(y)))
		share := p.Div(p.Cast(g, d), p.send(own, theirs, CombineSum))
		ofX, ofSource = func() *tensor.Tensor { return p.Mul(own, share) }, func() *tensor.Tensor { return p.Mul(theirs, p.gather(share)) }
	case CombineProd:
		x = p.whereXCounts(x, 1)
		total := func(f *formula, how Combine) *tensor.Tensor {
			return p.send(p.compute(f, d, over(x)), p.compute(f, d, over(src)), how)
		}
		product, zeros := total(oneForZero, CombineProd), total(oneIfZero, CombineSum)
		ofX = func() *tensor.Tensor { return p.compute(otherFactors, d, over(x, product, zeros, g)) }
		ofSource = func() *tensor.Tensor {
			return p.compute(otherFactors, d, over(src, p.gather(product), p.gather(zeros), p.gather(g)))
		}
	}
	if p.wants(0) {
		p.give(0, p.whereXCounts(ofX(), 0))
	}
	if p.wants(1) {
		p.give(1, ofSource())
	}
}

// whereXCounts returns t, of the destination's shape, with a number wherever the destination's own value was left out.
func (p scatterPullback) whereXCounts(t *tensor.Tensor, otherwise int) *tensor.Tensor {
	if p.c.how.kind() != CombineReplace && p.c.how&withoutSelf == 0 {
		return t
	}
	return p.send(t, p.repeated(t.DType(), otherwise), CombineReplace)
}

func (p scatterPullback) repeated(d tensor.DType, value int) *tensor.Tensor {
	return p.Expand(p.Full(p.g.Device(), d, value), p.shape...)
}

func (p scatterPullback) send(x, src *tensor.Tensor, how Combine) *tensor.Tensor {
	c := p.c
	c.src, c.how = src, how
	return p.scattered(x, c)
}

// gather returns, for each element of the source, the element of t that it was sent to.
func (p scatterPullback) gather(t *tensor.Tensor) *tensor.Tensor {
	return p.dispatch(p.inPieces(p.c.op, t.DType(), p.shape, func(w piecework, y *tensor.Tensor, in []*tensor.Tensor) {
		table, index := p.c.aim(w, in[0], in[1:])
		w.launch(&driver.Gather{Axis: p.c.axis}, y, table, index)
	}), append(over(t), p.c.indices...)...)
}
