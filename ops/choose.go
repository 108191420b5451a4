package ops

import "github.com/ingot/ingot/tensor"

// Where returns a where condition, a Bool tensor, is true and b elsewhere. All three broadcast.
func (s *Scope) Where(condition, a, b *tensor.Tensor) *tensor.Tensor {
	const op = "ops.Where"
	s.needAlike(op, Bools|Numbers, a, b)
	s.needMask(op, "the condition", a, condition)
	return s.evaluate(op, where, a.DType(), over(condition, a, b))
}

var where = &formula{moves: true, value: func(v []Expr) Expr { return v[0].Where(v[1], v[2]) }}

// MaskedFill returns x with value wherever mask, a Bool tensor, is true. The two
// broadcast. A finite value beyond the range of x's dtype is an error.
func (s *Scope) MaskedFill(x, mask *tensor.Tensor, value any) *tensor.Tensor {
	const op = "ops.MaskedFill"
	s.needMask(op, "the mask", x, mask)
	return s.evaluate(op, maskedFill, x.DType(), over(x, mask), s.element(op, x.DType(), value))
}

// MaskedFillInPlace sets dst to value wherever mask, broadcast, is true.
func (s *Scope) MaskedFillInPlace(dst, mask *tensor.Tensor, value any) {
	const op = "ops.MaskedFillInPlace"
	s.needMask(op, "the mask", dst, mask)
	s.evaluateInto(op, maskedFill, dst, over(dst, mask), s.element(op, dst.DType(), value))
}

var maskedFill = &formula{moves: true, value: func(v []Expr) Expr {
	x, mask, value := v[0], v[1], v[2]
	return mask.Where(value.Cast(x.DType()), x)
}}

// FillInPlace sets every element of dst to value. A finite value beyond the range of dst's dtype is an error.
func (s *Scope) FillInPlace(dst *tensor.Tensor, value any) {
	const op = "ops.FillInPlace"
	s.need(op, unpacked, dst)
	s.evaluateInto(op, itself, dst, nil, s.element(op, dst.DType(), value))
}

// itself is its one operand, converted to the result's dtype.
var itself = &formula{moves: true, value: func(v []Expr) Expr { return v[0] }}

func (s *Scope) needMask(op, role string, x, mask *tensor.Tensor) {
	s.need(op, Bools|Numbers, x, mask)
	s.needDType(op, role, Bools, mask)
}
