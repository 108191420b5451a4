package ops

import (
	"slices"

	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// recordFold records y, which has x's rank, as a fold of x.
func (s *Scope) recordFold(op string, how driver.ReduceOp, y, x *tensor.Tensor) {
	switch how {
	case driver.Sum:
		s.record(op, y, over(x), func(p *pullback) { p.give(0, p.Expand(p.g, p.shape(0)...)) })
	case driver.Mean:
		s.record(op, y, over(x), func(p *pullback) {
			p.give(0, p.Expand(p.DivScalar(p.g, lenOf(p.shape(0))/p.g.Len()), p.shape(0)...))
		})
	case driver.Prod:
		s.record(op, y, over(x), productGradient, x)
	case driver.Max, driver.Min:
		s.record(op, y, over(x), func(p *pullback) { p.give(0, p.shareAmongTies(p.saved[0], p.saved[1], p.g)) }, x, y)
	}
}

// shareAmongTies divides g equally among the elements of x that are their fold's extreme y.
func (p *pullback) shareAmongTies(x, y, g *tensor.Tensor) *tensor.Tensor {
	return p.compute(tieShare, x.DType(), over(x, y, g, p.fold(driver.Sum, isTie, y.Shape(), over(x, y))))
}

var (
	// A NaN makes the extreme NaN, so it is one of the ties.
	isTie    = &formula{value: func(v []Expr) Expr { return v[0].Eq(v[1]).Or(v[0].IsNaN()) }}
	tieShare = &formula{value: func(v []Expr) Expr { return isTie.value(v).Where(v[2].Div(v[3]), v[2].Const(0)) }}
)

// chosenGradient is the rule of an extreme whose position within its fold was saved.
func chosenGradient(p *pullback) {
	index, folded := p.saved[0], slices.Clone(p.shape(0))
	for d := range folded {
		if index.Dim(d) != 1 {
			folded[d] = 1
		}
	}
	positions := p.View(p.countUp(p.outer, index.Device(), lenOf(folded)), folded...)
	p.give(0, p.compute(ifChosen, p.g.DType(), over(positions, index, p.g)))
}

var ifChosen = &formula{value: func(v []Expr) Expr { return v[0].Eq(v[1].Cast(v[0].DType())).Where(v[2], v[2].Const(0)) }}

func productGradient(p *pullback) {
	x, kept := p.saved[0], p.g.Shape()
	p.give(0, p.compute(otherFactors, x.DType(), over(x, p.fold(driver.Prod, oneForZero, kept, over(x)), p.fold(driver.Sum, oneIfZero, kept, over(x)), p.g)))
}

var (
	oneForZero = &formula{value: func(v []Expr) Expr { return v[0].Eq(v[0].Const(0)).Where(v[0].Const(1), v[0]) }}
	// otherFactors takes a factor, the product of those that are not zero, the number that are, and the gradient.
	otherFactors = &formula{value: func(v []Expr) Expr {
		x, product, zeros, g, zero := v[0], v[1], v[2], v[3], v[0].Const(0)
		own := x.Eq(zero).Where(x.Const(1), zero)
		return zeros.Gt(own).Where(zero, product.Div(oneForZero.value(v)).Mul(g))
	}}
)
