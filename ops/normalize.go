package ops

import (
	"slices"

	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// LayerNorm returns (x - mean) / √(variance + epsilon) · weight + bias. The
// weight and the bias have the shape of the last dimensions of x, and the
// statistics are taken over those. Either may be nil; without both, that is the
// last dimension alone.
//
// Like every norm here, it keeps its digits under a mean that dwarfs the
// spread, and computes F16 and BF16 in F32.
func (s *Scope) LayerNorm(x, weight, bias *tensor.Tensor, epsilon float64) *tensor.Tensor {
	const op = "ops.LayerNorm"
	s.checkNorm(op, x, epsilon, weight, bias)
	return s.normFrom(op, driver.Standardized, x, s.firstNormalized(op, x, weight, bias), weight, bias, epsilon)
}

// LayerNormFrom is [Scope.LayerNorm] over dim and all the dimensions after it,
// with a weight and a bias that need only broadcast to x.
func (s *Scope) LayerNormFrom(x *tensor.Tensor, dim int, weight, bias *tensor.Tensor, epsilon float64) *tensor.Tensor {
	const op = "ops.LayerNormFrom"
	s.checkNorm(op, x, epsilon, weight, bias)
	return s.normFrom(op, driver.Standardized, x, dim, s.stretched(op, "the weight", weight, x), s.stretched(op, "the bias", bias, x), epsilon)
}

// RMSNorm returns x / √(mean(x²) + epsilon) · weight, over the last dimensions
// of x, whose shape the weight has. If it is nil, that is the last alone.
func (s *Scope) RMSNorm(x, weight *tensor.Tensor, epsilon float64) *tensor.Tensor {
	const op = "ops.RMSNorm"
	s.checkNorm(op, x, epsilon, weight)
	return s.normFrom(op, driver.RootMeanSquare, x, s.firstNormalized(op, x, weight), weight, nil, epsilon)
}

// RMSNormFrom is [Scope.RMSNorm] over dim and all the dimensions after it, with
// a weight that need only broadcast to x.
func (s *Scope) RMSNormFrom(x *tensor.Tensor, dim int, weight *tensor.Tensor, epsilon float64) *tensor.Tensor {
	const op = "ops.RMSNormFrom"
	s.checkNorm(op, x, epsilon, weight)
	return s.normFrom(op, driver.RootMeanSquare, x, dim, s.stretched(op, "the weight", weight, x), nil, epsilon)
}

// Normalize returns x / max(‖x‖ₚ, epsilon) along dim. PyTorch's defaults are 2,
// 1 and 1e-12. The order p is positive, and may be +∞.
func (s *Scope) Normalize(x *tensor.Tensor, p float64, dim int, epsilon float64) *tensor.Tensor {
	const op = "ops.Normalize"
	s.checkNorm(op, x, epsilon)
	d, dtype := s.dim(op, x, dim), x.DType()
	switch {
	case !(p > 0):
		s.check(op, driver.Errorf(tensor.ErrValue, "the order is %v", p).Check("use a positive one, such as 2"))
	case x.Rank() == 0:
		return s.View(s.Normalize(s.View(x, 1), p, 0, epsilon))
	case p == 2 || x.Len() == 0:
		return s.normalized(op, &driver.LayerNorm{Epsilon: epsilon, Axes: 1 << d, Form: driver.UnitLength}, x, nil, nil)
	}
	return s.compose(op, func() *tensor.Tensor {
		length := s.reduction(op, Floats, x, Over(d).KeepDims()).norm(p, dtype.Compute())
		return s.evaluate(op, overAtLeast, dtype, over(x, length), s.scalar(op, dtype, epsilon))
	})
}

var overAtLeast = &formula{value: func(v []Expr) Expr { return v[0].Div(v[1].Max(v[2])) }}

// checkNorm checks what all norms take. A parameter may be nil.
func (s *Scope) checkNorm(op string, x *tensor.Tensor, epsilon float64, parameters ...*tensor.Tensor) {
	s.need(op, Floats, x)
	if !(epsilon >= 0) {
		s.check(op, driver.Errorf(tensor.ErrValue, "epsilon is %v", epsilon).Check("use a small positive number, such as 1e-5"))
	}
	for _, t := range parameters {
		if t != nil {
			s.needAlike(op, Floats, x, t)
		}
	}
}

// firstNormalized returns the dimension of x from which it has the shape of each parameter.
func (s *Scope) firstNormalized(op string, x *tensor.Tensor, parameters ...*tensor.Tensor) int {
	count := 1
	for _, t := range parameters {
		if t != nil {
			count = max(count, t.Rank())
		}
	}
	for _, t := range parameters {
		if t != nil && (count > x.Rank() || !slices.Equal(t.Operand().Shape, x.Operand().Shape[x.Rank()-count:])) {
			s.check(op, driver.Errorf(tensor.ErrShape, "a weight or bias of %v does not fit an input of %v", t.Shape(), x.Shape()).
				Check("each must have the shape of the same last dimensions of the input"))
		}
	}
	return -count
}

// stretched broadcasts an optional operand to x.
func (s *Scope) stretched(op, role string, t, x *tensor.Tensor) *tensor.Tensor {
	if t == nil {
		return nil
	}
	return s.broadcastTo(op, role, t, x.Shape())
}

func (s *Scope) normFrom(op string, form driver.NormForm, x *tensor.Tensor, dim int, weight, bias *tensor.Tensor, epsilon float64) *tensor.Tensor {
	first, err := driver.WrapDim(dim, x.Rank())
	s.check(op, err)
	p := &driver.LayerNorm{Epsilon: epsilon, Axes: axesFrom(first, x.Rank()), Form: form}
	return s.normalized(op, p, x, weight, bias)
}

// normalized is the primitive.
func (s *Scope) normalized(op string, p *driver.LayerNorm, x, weight, bias *tensor.Tensor) *tensor.Tensor {
	if x.Len() == 0 || !s.records(x, weight, bias) {
		return s.dispatch(newCall(op, p, x.DType(), x.Shape()), x, weight, bias)
	}
	y, _, _ := s.withStatistics(op, p, x, weight, bias)
	return y
}

// withStatistics is the primitive with all its results, for an x that is not empty. The statistics have no gradient.
func (s *Scope) withStatistics(op string, p *driver.LayerNorm, x, weight, bias *tensor.Tensor) (y, mean, variance *tensor.Tensor) {
	perLine := tensor.Spec{DType: x.DType().Compute(), Shape: x.Shape()}
	for d := range perLine.Shape {
		if p.Axes.Has(d) {
			perLine.Shape[d] = 1
		}
	}
	var out [3]*tensor.Tensor
	s.dispatchAll(rowsCall{newCall(op, p, x.DType(), x.Shape()), perLine}, out[:], x, weight, bias)
	y, mean, variance = out[0], out[1], out[2]
	if s.records(x, weight, bias) {
		detach(mean)
		detach(variance)
		s.record(op, y, over(x, weight, bias), layerNormGradient(*p), x, weight, mean, variance)
	}
	return y, mean, variance
}

// layerNormGradient is one kernel for x. The weight's and the bias's are sums across lines, and a reduction each.
func layerNormGradient(forward driver.LayerNorm) rule {
	return func(p *pullback) {
		x, weight, mean, variance := p.saved[0], p.saved[1], p.saved[2], p.saved[3]
		if p.wants(0) {
			p.give(0, p.fused(new(driver.LayerNormGradient(forward)), x, p.g, weight, mean, variance))
		}
		if p.wants(1) {
			inverse := p.compute(channelGain, variance.DType(), over(variance), forward.Epsilon)
			p.give(1, p.fold(driver.Sum, timesNormalized, p.shape(1), over(x, mean, inverse, p.g)))
		}
		if p.wants(2) {
			p.give(2, p.g)
		}
	}
}

var timesNormalized = &formula{value: func(v []Expr) Expr { return v[0].Sub(v[1]).Mul(v[2]).Mul(v[3]) }}

// axesFrom returns the dimensions from first to the last.
func axesFrom(first, rank int) driver.AxisSet { return driver.AxisSet(uint64(1)<<rank - 1<<first) }
