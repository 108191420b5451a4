package ops

import "github.com/ingot/ingot/tensor"

// Eq returns a = b, broadcast, as Bools. NaN equals nothing.
func (s *Scope) Eq(a, b *tensor.Tensor) *tensor.Tensor { return s.Binary(equalTo, a, b) }

// EqScalar returns x = value as Bools. As in PyTorch, the value is first
// rounded to x's dtype, here and in the other comparisons.
func (s *Scope) EqScalar(x *tensor.Tensor, value any) *tensor.Tensor {
	return s.compareScalar("ops.EqScalar", equalTo, x, value)
}

var equalTo = &Binary{Name: "ops.Eq", DTypes: Bools | Numbers, Value: Expr.Eq}

// Ne returns a ≠ b, broadcast, as Bools. NaN differs from everything.
func (s *Scope) Ne(a, b *tensor.Tensor) *tensor.Tensor { return s.Binary(notEqualTo, a, b) }

// NeScalar returns x ≠ value as Bools.
func (s *Scope) NeScalar(x *tensor.Tensor, value any) *tensor.Tensor {
	return s.compareScalar("ops.NeScalar", notEqualTo, x, value)
}

var notEqualTo = &Binary{Name: "ops.Ne", DTypes: Bools | Numbers, Value: Expr.Ne}

// Lt returns a < b, broadcast, as Bools.
func (s *Scope) Lt(a, b *tensor.Tensor) *tensor.Tensor { return s.Binary(lessThan, a, b) }

// LtScalar returns x < value as Bools.
func (s *Scope) LtScalar(x *tensor.Tensor, value any) *tensor.Tensor {
	return s.compareScalar("ops.LtScalar", lessThan, x, value)
}

var lessThan = &Binary{Name: "ops.Lt", DTypes: Numbers, Value: Expr.Lt}

// Le returns a ≤ b, broadcast, as Bools.
func (s *Scope) Le(a, b *tensor.Tensor) *tensor.Tensor { return s.Binary(lessOrEqual, a, b) }

// LeScalar returns x ≤ value as Bools.
func (s *Scope) LeScalar(x *tensor.Tensor, value any) *tensor.Tensor {
	return s.compareScalar("ops.LeScalar", lessOrEqual, x, value)
}

var lessOrEqual = &Binary{Name: "ops.Le", DTypes: Numbers, Value: Expr.Le}

// Gt returns a > b, broadcast, as Bools.
func (s *Scope) Gt(a, b *tensor.Tensor) *tensor.Tensor { return s.Binary(greaterThan, a, b) }

// GtScalar returns x > value as Bools.
func (s *Scope) GtScalar(x *tensor.Tensor, value any) *tensor.Tensor {
	return s.compareScalar("ops.GtScalar", greaterThan, x, value)
}

var greaterThan = &Binary{Name: "ops.Gt", DTypes: Numbers, Value: Expr.Gt}

// Ge returns a ≥ b, broadcast, as Bools.
func (s *Scope) Ge(a, b *tensor.Tensor) *tensor.Tensor { return s.Binary(greaterOrEqual, a, b) }

// GeScalar returns x ≥ value as Bools.
func (s *Scope) GeScalar(x *tensor.Tensor, value any) *tensor.Tensor {
	return s.compareScalar("ops.GeScalar", greaterOrEqual, x, value)
}

var greaterOrEqual = &Binary{Name: "ops.Ge", DTypes: Numbers, Value: Expr.Ge}

// compareScalar rounds value to x's dtype, so that an F16 filled with 0.1 equals 0.1.
func (s *Scope) compareScalar(name string, op *Binary, x *tensor.Tensor, value any) *tensor.Tensor {
	switch d := x.DType(); d {
	case tensor.F16:
		value = tensor.NewFloat16(float32(s.scalar(name, d, value).Float()))
	case tensor.BF16:
		value = tensor.NewBFloat16(float32(s.scalar(name, d, value).Float()))
	}
	return s.binaryScalar(name, op, x, value)
}
