package ops

import "github.com/ingot/ingot/tensor"

// LogicalAnd returns whether a and b are both true, broadcast, as Bools. Here and in
// the other logical operations, any number but zero is true.
func (s *Scope) LogicalAnd(a, b *tensor.Tensor) *tensor.Tensor { return s.Binary(logicalAnd, a, b) }

var logicalAnd = &Binary{Name: "ops.LogicalAnd", DTypes: Bools | Numbers, Value: ofTruths(Expr.And)}

// LogicalOr returns whether either of a and b is true, broadcast, as Bools.
func (s *Scope) LogicalOr(a, b *tensor.Tensor) *tensor.Tensor { return s.Binary(logicalOr, a, b) }

var logicalOr = &Binary{Name: "ops.LogicalOr", DTypes: Bools | Numbers, Value: ofTruths(Expr.Or)}

// LogicalXor returns whether just one of a and b is true, broadcast, as Bools.
func (s *Scope) LogicalXor(a, b *tensor.Tensor) *tensor.Tensor { return s.Binary(logicalXor, a, b) }

var logicalXor = &Binary{Name: "ops.LogicalXor", DTypes: Bools | Numbers, Value: ofTruths(Expr.Xor)}

// LogicalNot returns whether x is false, as Bools.
func (s *Scope) LogicalNot(x *tensor.Tensor) *tensor.Tensor { return s.Unary(logicalNot, x) }

var logicalNot = &Unary{Name: "ops.LogicalNot", DTypes: Bools | Numbers, Value: func(x Expr) Expr { return x.Cast(tensor.Bool).Not() }}

func ofTruths(f func(a, b Expr) Expr) func(a, b Expr) Expr {
	return func(a, b Expr) Expr { return f(a.Cast(tensor.Bool), b.Cast(tensor.Bool)) }
}

// BitwiseAnd returns a & b for integers or Bools, broadcast.
func (s *Scope) BitwiseAnd(a, b *tensor.Tensor) *tensor.Tensor { return s.Binary(bitwiseAnd, a, b) }

var bitwiseAnd = &Binary{Name: "ops.BitwiseAnd", DTypes: Bools | Integers, Value: Expr.And}

// BitwiseAndScalar is [Scope.BitwiseAnd] with a Go integer or bool.
func (s *Scope) BitwiseAndScalar(x *tensor.Tensor, value any) *tensor.Tensor {
	return s.binaryScalar("ops.BitwiseAndScalar", bitwiseAnd, x, value)
}

// BitwiseOr returns a | b for integers or Bools, broadcast.
func (s *Scope) BitwiseOr(a, b *tensor.Tensor) *tensor.Tensor { return s.Binary(bitwiseOr, a, b) }

var bitwiseOr = &Binary{Name: "ops.BitwiseOr", DTypes: Bools | Integers, Value: Expr.Or}

// BitwiseOrScalar is [Scope.BitwiseOr] with a Go integer or bool.
func (s *Scope) BitwiseOrScalar(x *tensor.Tensor, value any) *tensor.Tensor {
	return s.binaryScalar("ops.BitwiseOrScalar", bitwiseOr, x, value)
}

// BitwiseXor returns a ^ b for integers or Bools, broadcast.
func (s *Scope) BitwiseXor(a, b *tensor.Tensor) *tensor.Tensor { return s.Binary(bitwiseXor, a, b) }

var bitwiseXor = &Binary{Name: "ops.BitwiseXor", DTypes: Bools | Integers, Value: Expr.Xor}

// BitwiseXorScalar is [Scope.BitwiseXor] with a Go integer or bool.
func (s *Scope) BitwiseXorScalar(x *tensor.Tensor, value any) *tensor.Tensor {
	return s.binaryScalar("ops.BitwiseXorScalar", bitwiseXor, x, value)
}

// BitwiseNot returns the complement of integers' bits, or the negation of Bools.
func (s *Scope) BitwiseNot(x *tensor.Tensor) *tensor.Tensor { return s.Unary(bitwiseNot, x) }

var bitwiseNot = &Unary{Name: "ops.BitwiseNot", DTypes: Bools | Integers, Value: Expr.Not}

// BitwiseLeftShift returns a << b, broadcast. A count that is negative or not below the width shifts
// every bit out.
func (s *Scope) BitwiseLeftShift(a, b *tensor.Tensor) *tensor.Tensor {
	return s.Binary(bitwiseLeftShift, a, b)
}

var bitwiseLeftShift = &Binary{Name: "ops.BitwiseLeftShift", DTypes: Integers, Value: Expr.Shl}

// BitwiseLeftShiftScalar is [Scope.BitwiseLeftShift] by a Go integer.
func (s *Scope) BitwiseLeftShiftScalar(x *tensor.Tensor, value any) *tensor.Tensor {
	return s.binaryScalar("ops.BitwiseLeftShiftScalar", bitwiseLeftShift, x, value)
}

// BitwiseRightShift returns a >> b, broadcast, keeping the sign of a signed a. A count that is
// negative or not below the width shifts every bit out.
func (s *Scope) BitwiseRightShift(a, b *tensor.Tensor) *tensor.Tensor {
	return s.Binary(bitwiseRightShift, a, b)
}

var bitwiseRightShift = &Binary{Name: "ops.BitwiseRightShift", DTypes: Integers, Value: Expr.Shr}

// BitwiseRightShiftScalar is [Scope.BitwiseRightShift] by a Go integer.
func (s *Scope) BitwiseRightShiftScalar(x *tensor.Tensor, value any) *tensor.Tensor {
	return s.binaryScalar("ops.BitwiseRightShiftScalar", bitwiseRightShift, x, value)
}
