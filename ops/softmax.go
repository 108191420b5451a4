package ops

import (
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// Softmax returns eˣ / Σ eˣ along dim, without overflow for large x. A line
// that is all -∞ gives NaN.
func (s *Scope) Softmax(x *tensor.Tensor, dim int) *tensor.Tensor {
	return s.softmax("ops.Softmax", x, dim, false)
}

// LogSoftmax returns x - log Σ eˣ along dim. It stays finite where the result
// of [Scope.Softmax] underflows.
func (s *Scope) LogSoftmax(x *tensor.Tensor, dim int) *tensor.Tensor {
	return s.softmax("ops.LogSoftmax", x, dim, true)
}

func (s *Scope) softmax(op string, x *tensor.Tensor, dim int, logarithm bool) *tensor.Tensor {
	s.need(op, Floats, x)
	d := s.dim(op, x, dim)
	if x.Rank() == 0 {
		return s.View(s.softmax(op, s.View(x, 1), 0, logarithm))
	}
	p := &driver.Softmax{Axis: d, Log: logarithm}
	y := s.dispatch(newCall(op, p, x.DType(), x.Shape()), x)
	if s.records(x) {
		s.record(op, y, over(x), softmaxGradient(*p), y)
	}
	return y
}

func softmaxGradient(forward driver.Softmax) rule {
	return func(p *pullback) { p.give(0, p.fused(new(driver.SoftmaxGradient(forward)), p.saved[0], p.g)) }
}
