package ops

import (
	"math"

	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// IsNaN returns whether x is NaN, as Bools.
func (s *Scope) IsNaN(x *tensor.Tensor) *tensor.Tensor { return s.Unary(isNaN, x) }

var isNaN = &Unary{
	Name:   "ops.IsNaN",
	DTypes: Bools | Numbers,
	Value: func(x Expr) Expr {
		if !x.DType().IsFloat() {
			return driver.Const(tensor.Bool, false)
		}
		return x.IsNaN()
	},
}

// IsInf returns whether x is an infinity of either sign, as Bools.
func (s *Scope) IsInf(x *tensor.Tensor) *tensor.Tensor { return s.Unary(isInf, x) }

var isInf = &Unary{
	Name:   "ops.IsInf",
	DTypes: Bools | Numbers,
	Value: func(x Expr) Expr {
		if !x.DType().IsFloat() {
			return driver.Const(tensor.Bool, false)
		}
		return x.Abs().Eq(x.Const(math.Inf(1)))
	},
}

// IsFinite returns whether x is neither NaN nor an infinity, as Bools.
func (s *Scope) IsFinite(x *tensor.Tensor) *tensor.Tensor { return s.Unary(isFinite, x) }

var isFinite = &Unary{
	Name:   "ops.IsFinite",
	DTypes: Bools | Numbers,
	Value: func(x Expr) Expr {
		if !x.DType().IsFloat() {
			return driver.Const(tensor.Bool, true)
		}
		return x.Abs().Lt(x.Const(math.Inf(1)))
	},
}

// NanToNumOptions gives the Go numbers that [Scope.NanToNum] puts in.
type NanToNumOptions struct {
	NaN            any // Nil means 0.
	PosInf, NegInf any // Nil means the dtype's finite value of that sign that is farthest from 0.
}

// NanToNum returns x with NaN and the infinities replaced.
func (s *Scope) NanToNum(x *tensor.Tensor, options NanToNumOptions) *tensor.Tensor {
	const op = "ops.NanToNum"
	s.need(op, Floats, x)
	d := x.DType()
	return s.evaluate(op, nanToNum, d, over(x),
		s.element(op, d, given(options.NaN, 0)),
		s.element(op, d, given(options.PosInf, largest[d])),
		s.element(op, d, given(options.NegInf, -largest[d])))
}

var nanToNum = &formula{value: func(v []Expr) Expr {
	x, nan, above, below := v[0], v[1], v[2], v[3]
	return x.IsNaN().Where(nan, x.Eq(x.Const(math.Inf(1))).Where(above, x.Eq(x.Const(math.Inf(-1))).Where(below, x)))
}}
