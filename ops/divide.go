package ops

import "github.com/ingot/ingot/tensor"

// FloorDiv returns a / b rounded toward -∞, broadcast, as Python's // does. It goes with
// [Scope.Remainder]. Here and in the other divisions, an integer divisor of 0 is an error that matches
// [tensor.ErrDivideByZero], at the latest from the next read.
func (s *Scope) FloorDiv(a, b *tensor.Tensor) *tensor.Tensor { return s.Binary(floorDiv, a, b) }

var floorDiv = &Binary{
	Name:   "ops.FloorDiv",
	DTypes: Numbers,
	Value: func(a, b Expr) Expr {
		if a.DType().IsFloat() {
			return floorDivFloats(a, b)
		}
		q := a.Div(b)
		return opposes(a.Sub(q.Mul(b)), b).Where(q.Sub(q.Const(1)), q)
	},
	Grad: func(_, _, g Expr) (_, _ Expr) { return g.Const(0), g.Const(0) },
}

// FloorDivScalar is [Scope.FloorDiv] by a Go number.
func (s *Scope) FloorDivScalar(x *tensor.Tensor, value any) *tensor.Tensor {
	return s.binaryScalar("ops.FloorDivScalar", floorDiv, x, value)
}

// floorDivFloats is not ⌊a / b⌋, because the division may round up to a whole
// number: 1 // 0.1 is 9. The remainder is exact, and leaves a multiple of b.
func floorDivFloats(a, b Expr) Expr {
	zero, r, plain := a.Const(0), a.Rem(b), a.Div(b)
	q := a.Sub(r).Div(b)
	q = opposes(r, b).Where(q.Sub(q.Const(1)), q)
	// q is whole but for rounding errors.
	whole := q.Floor()
	whole = q.Sub(whole).Gt(q.Const(0.5)).Where(whole.Add(q.Const(1)), whole)
	return b.Eq(zero).Where(plain, q.Eq(zero).Where(zero.CopySign(plain), whole))
}

// Remainder returns a - b · FloorDiv(a, b), broadcast, which has the sign of b, as Python's % does.
func (s *Scope) Remainder(a, b *tensor.Tensor) *tensor.Tensor { return s.Binary(remainder, a, b) }

var remainder = &Binary{
	Name:   "ops.Remainder",
	DTypes: Numbers,
	Value: func(a, b Expr) Expr {
		r := a.Rem(b)
		return opposes(r, b).Where(r.Add(b), r)
	},
}

// RemainderScalar is [Scope.Remainder] by a Go number.
func (s *Scope) RemainderScalar(x *tensor.Tensor, value any) *tensor.Tensor {
	return s.binaryScalar("ops.RemainderScalar", remainder, x, value)
}

// opposes reports whether r, a truncated division's remainder, is on the other side of zero from the divisor b.
func opposes(r, b Expr) Expr {
	zero := r.Const(0)
	return r.Ne(zero).And(r.Lt(zero).Xor(b.Lt(zero)))
}

// TruncDiv returns a / b rounded toward zero, broadcast, as Go's / does for integers. It goes with
// [Scope.Fmod]. Floats are divided first, so a quotient within rounding of a whole number may land on
// either side of it.
func (s *Scope) TruncDiv(a, b *tensor.Tensor) *tensor.Tensor { return s.Binary(truncDiv, a, b) }

var truncDiv = &Binary{
	Name:   "ops.TruncDiv",
	DTypes: Numbers,
	Value: func(a, b Expr) Expr {
		if a.DType().IsFloat() {
			return a.Div(b).Trunc()
		}
		return a.Div(b)
	},
}

// TruncDivScalar is [Scope.TruncDiv] by a Go number.
func (s *Scope) TruncDivScalar(x *tensor.Tensor, value any) *tensor.Tensor {
	return s.binaryScalar("ops.TruncDivScalar", truncDiv, x, value)
}

// Fmod returns the exact remainder of a truncated division, broadcast, which has the sign of a, as
// Go's % and math.Mod do.
func (s *Scope) Fmod(a, b *tensor.Tensor) *tensor.Tensor { return s.Binary(fmod, a, b) }

var fmod = &Binary{Name: "ops.Fmod", DTypes: Numbers, Value: Expr.Rem}

// FmodScalar is [Scope.Fmod] by a Go number.
func (s *Scope) FmodScalar(x *tensor.Tensor, value any) *tensor.Tensor {
	return s.binaryScalar("ops.FmodScalar", fmod, x, value)
}
