package ops

import "github.com/ingot/ingot/tensor"

// Floor returns the largest whole number not above x, in x's dtype.
func (s *Scope) Floor(x *tensor.Tensor) *tensor.Tensor { return s.Unary(floor, x) }

var floor = &Unary{Name: "ops.Floor", DTypes: Numbers, Value: unlessInteger(Expr.Floor)}

// Ceil returns the smallest whole number not below x, in x's dtype.
func (s *Scope) Ceil(x *tensor.Tensor) *tensor.Tensor { return s.Unary(ceil, x) }

var ceil = &Unary{Name: "ops.Ceil", DTypes: Numbers, Value: unlessInteger(Expr.Ceil)}

// Round returns the whole number nearest to x, in x's dtype. Ties go to the even one.
func (s *Scope) Round(x *tensor.Tensor) *tensor.Tensor { return s.Unary(round, x) }

var round = &Unary{Name: "ops.Round", DTypes: Numbers, Value: unlessInteger(Expr.Round)}

// Trunc returns x without its fraction, in x's dtype.
func (s *Scope) Trunc(x *tensor.Tensor) *tensor.Tensor { return s.Unary(trunc, x) }

var trunc = &Unary{Name: "ops.Trunc", DTypes: Numbers, Value: unlessInteger(Expr.Trunc)}

// Frac returns x - Trunc(x).
func (s *Scope) Frac(x *tensor.Tensor) *tensor.Tensor { return s.Unary(frac, x) }

var frac = &Unary{
	Name:   "ops.Frac",
	DTypes: Floats,
	Value:  func(x Expr) Expr { return x.Sub(x.Trunc()) },
}

// unlessInteger extends a rounding of floats to integers, which are whole already.
func unlessInteger(rounding func(Expr) Expr) func(Expr) Expr {
	return func(x Expr) Expr {
		if x.DType().IsInteger() {
			return x
		}
		return rounding(x)
	}
}
