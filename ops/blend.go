package ops

import "github.com/ingot/ingot/tensor"

// Lerp returns start + weight · (end - start), broadcast. A weight of 1 gives exactly end.
func (s *Scope) Lerp(start, end, weight *tensor.Tensor) *tensor.Tensor {
	const op = "ops.Lerp"
	s.needAlike(op, Floats, start, end, weight)
	return s.evaluate(op, lerp, start.DType(), over(start, end, weight))
}

// LerpScalar is [Scope.Lerp] with a Go number as the weight.
func (s *Scope) LerpScalar(start, end *tensor.Tensor, weight any) *tensor.Tensor {
	const op = "ops.LerpScalar"
	s.needAlike(op, Floats, start, end)
	return s.evaluate(op, lerp, start.DType(), over(start, end), s.scalar(op, start.DType(), weight))
}

// LerpScalarInPlace moves dst toward end, broadcast, by weight times their distance, as a moving average does.
func (s *Scope) LerpScalarInPlace(dst, end *tensor.Tensor, weight any) {
	const op = "ops.LerpScalarInPlace"
	s.needAlike(op, Floats, dst, end)
	s.evaluateInto(op, lerp, dst, over(dst, end), s.scalar(op, dst.DType(), weight))
}

var lerp = &formula{value: func(v []Expr) Expr {
	start, end, weight := v[0], v[1], v[2]
	// Each end is exact when the step is taken from the nearer one.
	near := weight.Abs().Lt(weight.Const(0.5))
	step := near.Where(weight, weight.Sub(weight.Const(1)))
	return step.Mul(end.Sub(start)).Add(near.Where(start, end))
}}

// Addcmul returns x + value · a · b, broadcast.
func (s *Scope) Addcmul(x, a, b *tensor.Tensor, value any) *tensor.Tensor {
	const op = "ops.Addcmul"
	s.needAlike(op, Floats, x, a, b)
	return s.evaluate(op, addcmul, x.DType(), over(x, a, b), s.scalar(op, x.DType(), value))
}

// AddcmulInPlace adds value · a · b, broadcast, to dst.
func (s *Scope) AddcmulInPlace(dst, a, b *tensor.Tensor, value any) {
	const op = "ops.AddcmulInPlace"
	s.needAlike(op, Floats, dst, a, b)
	s.evaluateInto(op, addcmul, dst, over(dst, a, b), s.scalar(op, dst.DType(), value))
}

var addcmul = &formula{value: func(v []Expr) Expr {
	x, a, b, value := v[0], v[1], v[2], v[3]
	return x.Add(value.Mul(a).Mul(b))
}}

// Addcdiv returns x + value · a / b, broadcast.
func (s *Scope) Addcdiv(x, a, b *tensor.Tensor, value any) *tensor.Tensor {
	const op = "ops.Addcdiv"
	s.needAlike(op, Floats, x, a, b)
	return s.evaluate(op, addcdiv, x.DType(), over(x, a, b), s.scalar(op, x.DType(), value))
}

// AddcdivInPlace adds value · a / b, broadcast, to dst.
func (s *Scope) AddcdivInPlace(dst, a, b *tensor.Tensor, value any) {
	const op = "ops.AddcdivInPlace"
	s.needAlike(op, Floats, dst, a, b)
	s.evaluateInto(op, addcdiv, dst, over(dst, a, b), s.scalar(op, dst.DType(), value))
}

var addcdiv = &formula{value: func(v []Expr) Expr {
	x, a, b, value := v[0], v[1], v[2], v[3]
	return x.Add(value.Mul(a).Div(b))
}}
