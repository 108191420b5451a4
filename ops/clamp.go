package ops

import (
	"math"

	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// Maximum returns the larger of a and b, broadcast, or NaN where either is.
func (s *Scope) Maximum(a, b *tensor.Tensor) *tensor.Tensor { return s.Binary(maximum, a, b) }

var maximum = &Binary{Name: "ops.Maximum", DTypes: Numbers, Value: Expr.Max}

// Minimum returns the smaller of a and b, broadcast, or NaN where either is.
func (s *Scope) Minimum(a, b *tensor.Tensor) *tensor.Tensor { return s.Binary(minimum, a, b) }

var minimum = &Binary{Name: "ops.Minimum", DTypes: Numbers, Value: Expr.Min}

// Clamp returns min(max(x, lo), hi) for Go numbers lo and hi, either of which
// may be nil for no bound. NaN stays NaN, and if lo is above hi the result is hi.
func (s *Scope) Clamp(x *tensor.Tensor, lo, hi any) *tensor.Tensor {
	const op = "ops.Clamp"
	low, high := s.clampBounds(op, x, lo, hi)
	return s.evaluate(op, clamp, x.DType(), over(x), low, high)
}

// ClampInPlace is [Scope.Clamp] written into dst.
func (s *Scope) ClampInPlace(dst *tensor.Tensor, lo, hi any) {
	const op = "ops.ClampInPlace"
	low, high := s.clampBounds(op, dst, lo, hi)
	s.evaluateInto(op, clamp, dst, over(dst), low, high)
}

// ClampTensor is [Scope.Clamp] with bounds that are tensors, or nil. They broadcast with x.
func (s *Scope) ClampTensor(x, lo, hi *tensor.Tensor) *tensor.Tensor {
	const op = "ops.ClampTensor"
	switch {
	case lo == nil && hi == nil:
		s.need(op, Numbers, x)
		return s.evaluate(op, itself, x.DType(), over(x))
	case hi == nil:
		return s.dispatch(s.binary(op, atLeast, x, lo), x, lo)
	case lo == nil:
		return s.dispatch(s.binary(op, atMost, x, hi), x, hi)
	}
	s.needAlike(op, Numbers, x, lo, hi)
	return s.evaluate(op, clamp, x.DType(), over(x, lo, hi))
}

var (
	atLeast = &Binary{Name: "ops.ClampTensor", DTypes: Numbers, Value: Expr.Max, Grad: func(x, lo, g Expr) (_, _ Expr) {
		return x.Ge(lo).Where(g, g.Const(0)), x.Lt(lo).Where(g, g.Const(0))
	}}
	atMost = &Binary{Name: "ops.ClampTensor", DTypes: Numbers, Value: Expr.Min, Grad: func(x, hi, g Expr) (_, _ Expr) {
		return x.Le(hi).Where(g, g.Const(0)), x.Gt(hi).Where(g, g.Const(0))
	}}
)

// clamp computes in the dtype of its bounds.
var clamp = &formula{value: func(v []Expr) Expr {
	x, lo, hi := v[0], v[1], v[2]
	x = x.Cast(lo.DType())
	// At a bound, all of the gradient goes to x.
	return x.Max(lo).Min(hi).WithGradient(func(_, g Expr) []Expr {
		zero := g.Const(0)
		return []Expr{x.Ge(lo).And(x.Le(hi)).Where(g, zero), x.Lt(lo).And(lo.Le(hi)).Where(g, zero), x.Gt(hi).Or(hi.Lt(lo)).Where(g, zero)}
	}, x, lo, hi)
}}

// clampBounds puts a bound that x cannot pass in place of a missing one, so that one kernel serves.
func (s *Scope) clampBounds(op string, x *tensor.Tensor, lo, hi any) (low, high driver.Scalar) {
	s.need(op, Numbers, x)
	d := x.DType()
	var least, most any = math.Inf(-1), math.Inf(1)
	if d.IsInteger() {
		least, most = integerRange(d)
	}
	return s.scalar(op, d, given(lo, least)), s.scalar(op, d, given(hi, most))
}

// integerRange returns the least and the greatest value of an integer dtype.
func integerRange(d tensor.DType) (least int64, most uint64) {
	most = math.MaxUint64 >> (64 - 8*d.Size())
	if d.IsSigned() {
		return ^int64(most >> 1), most >> 1
	}
	return 0, most
}
