package ops

import "github.com/ingot/ingot/tensor"

// Add returns a + b, broadcast. Integers wrap.
func (s *Scope) Add(a, b *tensor.Tensor) *tensor.Tensor { return s.Binary(add, a, b) }

var add = &Binary{Name: "ops.Add", DTypes: Numbers, Value: Expr.Add}

// AddScalar returns x + value, for a Go integer or float. A scalar never widens
// a tensor: one that an integer x cannot hold is an error.
func (s *Scope) AddScalar(x *tensor.Tensor, value any) *tensor.Tensor {
	return s.binaryScalar("ops.AddScalar", add, x, value)
}

// AddInPlace adds b, broadcast, to dst. If the two overlap, the result is that
// of [Scope.Add] all the same.
func (s *Scope) AddInPlace(dst, b *tensor.Tensor) { s.binaryInPlace("ops.AddInPlace", add, dst, b) }

// AddScalarInPlace adds value to dst.
func (s *Scope) AddScalarInPlace(dst *tensor.Tensor, value any) {
	s.scalarInPlace("ops.AddScalarInPlace", add, dst, value)
}

// Sub returns a - b, broadcast.
func (s *Scope) Sub(a, b *tensor.Tensor) *tensor.Tensor { return s.Binary(sub, a, b) }

var sub = &Binary{Name: "ops.Sub", DTypes: Numbers, Value: Expr.Sub}

// SubScalar returns x - value.
func (s *Scope) SubScalar(x *tensor.Tensor, value any) *tensor.Tensor {
	return s.binaryScalar("ops.SubScalar", sub, x, value)
}

// RsubScalar returns value - x.
func (s *Scope) RsubScalar(x *tensor.Tensor, value any) *tensor.Tensor {
	return s.scalarBinary("ops.RsubScalar", sub, value, x)
}

// SubInPlace subtracts b, broadcast, from dst.
func (s *Scope) SubInPlace(dst, b *tensor.Tensor) { s.binaryInPlace("ops.SubInPlace", sub, dst, b) }

// SubScalarInPlace subtracts value from dst.
func (s *Scope) SubScalarInPlace(dst *tensor.Tensor, value any) {
	s.scalarInPlace("ops.SubScalarInPlace", sub, dst, value)
}

// Mul returns a · b elementwise, broadcast.
func (s *Scope) Mul(a, b *tensor.Tensor) *tensor.Tensor { return s.Binary(mul, a, b) }

var mul = &Binary{Name: "ops.Mul", DTypes: Numbers, Value: Expr.Mul}

// MulScalar returns x · value.
func (s *Scope) MulScalar(x *tensor.Tensor, value any) *tensor.Tensor {
	return s.binaryScalar("ops.MulScalar", mul, x, value)
}

// MulInPlace multiplies dst by b, broadcast.
func (s *Scope) MulInPlace(dst, b *tensor.Tensor) { s.binaryInPlace("ops.MulInPlace", mul, dst, b) }

// MulScalarInPlace multiplies dst by value.
func (s *Scope) MulScalarInPlace(dst *tensor.Tensor, value any) {
	s.scalarInPlace("ops.MulScalarInPlace", mul, dst, value)
}

// Div returns a / b for floats, broadcast. Integers have [Scope.FloorDiv] and [Scope.TruncDiv].
func (s *Scope) Div(a, b *tensor.Tensor) *tensor.Tensor { return s.Binary(div, a, b) }

var div = &Binary{Name: "ops.Div", DTypes: Floats, Value: Expr.Div}

// DivScalar returns x / value.
func (s *Scope) DivScalar(x *tensor.Tensor, value any) *tensor.Tensor {
	return s.binaryScalar("ops.DivScalar", div, x, value)
}

// RdivScalar returns value / x.
func (s *Scope) RdivScalar(x *tensor.Tensor, value any) *tensor.Tensor {
	return s.scalarBinary("ops.RdivScalar", div, value, x)
}

// DivInPlace divides dst by b, broadcast.
func (s *Scope) DivInPlace(dst, b *tensor.Tensor) { s.binaryInPlace("ops.DivInPlace", div, dst, b) }

// DivScalarInPlace divides dst by value.
func (s *Scope) DivScalarInPlace(dst *tensor.Tensor, value any) {
	s.scalarInPlace("ops.DivScalarInPlace", div, dst, value)
}

// Neg returns -x.
func (s *Scope) Neg(x *tensor.Tensor) *tensor.Tensor { return s.Unary(neg, x) }

var neg = &Unary{Name: "ops.Neg", DTypes: Numbers, Value: Expr.Neg}

// Abs returns |x|.
func (s *Scope) Abs(x *tensor.Tensor) *tensor.Tensor { return s.Unary(abs, x) }

var abs = &Unary{Name: "ops.Abs", DTypes: Numbers, Value: Expr.Abs}

// Sign returns 1 where x is positive, -1 where it is negative, and 0 elsewhere, which as in PyTorch
// includes NaN.
func (s *Scope) Sign(x *tensor.Tensor) *tensor.Tensor { return s.Unary(sign, x) }

var sign = &Unary{
	Name:   "ops.Sign",
	DTypes: Numbers,
	Value: func(x Expr) Expr {
		zero, one := x.Const(0), x.Const(1)
		if x.DType().IsFloat() {
			return x.Lt(zero).Where(x.Const(-1), x.Gt(zero).Where(one, zero))
		}
		return x.Gt(zero).Where(one, zero).Sub(x.Lt(zero).Where(one, zero))
	},
}

// CopySign returns the magnitude of a with the sign bit of b, broadcast.
func (s *Scope) CopySign(a, b *tensor.Tensor) *tensor.Tensor { return s.Binary(copySign, a, b) }

var copySign = &Binary{Name: "ops.CopySign", DTypes: Floats, Value: Expr.CopySign}
