package ops

import (
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// Pow returns aᵇ, broadcast. A negative float has whole powers, and NaN for the others. Integers wrap,
// and their negative powers are 0 except for bases 1 and -1.
func (s *Scope) Pow(a, b *tensor.Tensor) *tensor.Tensor { return s.Binary(pow, a, b) }

var pow = &Binary{
	Name:   "ops.Pow",
	DTypes: Numbers,
	Value: func(a, b Expr) Expr {
		if a.DType().IsFloat() {
			return a.Pow(b)
		}
		return integerPow(a, b)
	},
}

// integerPow multiplies together a^(2ⁱ) for each bit i of b.
func integerPow(a, b Expr) Expr {
	zero, one, width := a.Const(0), a.Const(1), 8*a.DType().Size()
	if a.DType().IsSigned() {
		width--
	}
	y, factor := one, a
	for i := range width {
		y = b.And(b.Const(uint64(1)<<i)).Eq(zero).Where(y, y.Mul(factor))
		factor = factor.Mul(factor)
	}
	return b.Lt(zero).And(a.Abs().Ne(one)).Where(zero, y)
}

// PowScalar returns x to the power of a Go number, which for integers must not
// be negative. As in PyTorch, the exponents ±0.5, ±1, ±2 and 3 are computed by
// roots, products and quotients, so -∞ to the power 0.5 is NaN.
func (s *Scope) PowScalar(x *tensor.Tensor, value any) *tensor.Tensor {
	const op = "ops.PowScalar"
	s.need(op, Numbers, x)
	exponent := s.scalar(op, x.DType(), value).Float()
	if exponent < 0 && x.DType().IsInteger() {
		s.check(op, driver.Errorf(tensor.ErrValue, "integers to the power %v are not integers", value).Check("cast the tensor to a float first"))
	}
	if short := shortPowers[exponent]; short != nil {
		return s.dispatch(s.unary(op, short, x), x)
	}
	return s.binaryScalar(op, pow, x, value)
}

var shortPowers = map[float64]*Unary{
	-2:   {Name: "ops.PowScalar", DTypes: Floats, Value: func(x Expr) Expr { return x.Const(1).Div(x.Mul(x)) }},
	-1:   reciprocal,
	-0.5: rsqrt,
	0.5:  sqrt,
	1:    {Name: "ops.PowScalar", DTypes: Numbers, Value: func(x Expr) Expr { return x }},
	2:    square,
	3:    {Name: "ops.PowScalar", DTypes: Numbers, Value: func(x Expr) Expr { return x.Mul(x).Mul(x) }},
}

// RpowScalar returns a Go number to the power of x.
func (s *Scope) RpowScalar(x *tensor.Tensor, value any) *tensor.Tensor {
	return s.scalarBinary("ops.RpowScalar", pow, value, x)
}

// Square returns x².
func (s *Scope) Square(x *tensor.Tensor) *tensor.Tensor { return s.Unary(square, x) }

var square = &Unary{
	Name:   "ops.Square",
	DTypes: Numbers,
	Value:  func(x Expr) Expr { return x.Mul(x) },
}

// Reciprocal returns 1 / x.
func (s *Scope) Reciprocal(x *tensor.Tensor) *tensor.Tensor { return s.Unary(reciprocal, x) }

var reciprocal = &Unary{
	Name:   "ops.Reciprocal",
	DTypes: Floats,
	Value:  func(x Expr) Expr { return x.Const(1).Div(x) },
}

// Sqrt returns √x.
func (s *Scope) Sqrt(x *tensor.Tensor) *tensor.Tensor { return s.Unary(sqrt, x) }

var sqrt = &Unary{Name: "ops.Sqrt", DTypes: Floats, Value: Expr.Sqrt}

// Rsqrt returns 1 / √x.
func (s *Scope) Rsqrt(x *tensor.Tensor) *tensor.Tensor { return s.Unary(rsqrt, x) }

var rsqrt = &Unary{Name: "ops.Rsqrt", DTypes: Floats, Value: Expr.Rsqrt}
