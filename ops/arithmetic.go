package ops

import "github.com/ingot/ingot/tensor"

// Add returns a + b, broadcast. Integers wrap.
func (s *Scope) Add(a, b *tensor.Tensor) *tensor.Tensor { return s.Binary(add, a, b) }

var add = &Binary{Name: "ops.Add", DTypes: Numbers, Value: Expr.Add}

// AddInPlace adds b, broadcast, to dst. If the two overlap, the result is that
// of [Scope.Add] all the same.
func (s *Scope) AddInPlace(dst, b *tensor.Tensor) {
	s.dispatchInto(s.binary(addInPlace, dst, b), dst, dst, b)
}

var addInPlace = &Binary{Name: "ops.AddInPlace", DTypes: Numbers, Value: Expr.Add}

// AddScalar returns x + value, for a Go integer or float. A scalar never widens
// a tensor: one that an integer x cannot hold is an error.
func (s *Scope) AddScalar(x *tensor.Tensor, value any) *tensor.Tensor {
	return s.binaryScalar("ops.AddScalar", add, x, value)
}

// Sub returns a - b, broadcast.
func (s *Scope) Sub(a, b *tensor.Tensor) *tensor.Tensor { return s.Binary(sub, a, b) }

var sub = &Binary{Name: "ops.Sub", DTypes: Numbers, Value: Expr.Sub}

// Mul returns a · b elementwise, broadcast.
func (s *Scope) Mul(a, b *tensor.Tensor) *tensor.Tensor { return s.Binary(mul, a, b) }

var mul = &Binary{Name: "ops.Mul", DTypes: Numbers, Value: Expr.Mul}

// MulScalar returns x · value, for a Go integer or float that x's dtype can hold.
func (s *Scope) MulScalar(x *tensor.Tensor, value any) *tensor.Tensor {
	return s.binaryScalar("ops.MulScalar", mul, x, value)
}

// Div returns a / b for floats, broadcast.
func (s *Scope) Div(a, b *tensor.Tensor) *tensor.Tensor { return s.Binary(div, a, b) }

var div = &Binary{Name: "ops.Div", DTypes: Floats, Value: Expr.Div}

// Maximum returns the larger of a and b, broadcast, or NaN where either is.
func (s *Scope) Maximum(a, b *tensor.Tensor) *tensor.Tensor { return s.Binary(maximum, a, b) }

var maximum = &Binary{Name: "ops.Maximum", DTypes: Numbers, Value: Expr.Max}

// Minimum returns the smaller of a and b, broadcast, or NaN where either is.
func (s *Scope) Minimum(a, b *tensor.Tensor) *tensor.Tensor { return s.Binary(minimum, a, b) }

var minimum = &Binary{Name: "ops.Minimum", DTypes: Numbers, Value: Expr.Min}

// Neg returns -x.
func (s *Scope) Neg(x *tensor.Tensor) *tensor.Tensor { return s.Unary(neg, x) }

var neg = &Unary{Name: "ops.Neg", DTypes: Numbers, Value: Expr.Neg}

// Abs returns |x|.
func (s *Scope) Abs(x *tensor.Tensor) *tensor.Tensor { return s.Unary(abs, x) }

var abs = &Unary{Name: "ops.Abs", DTypes: Numbers, Value: Expr.Abs}
