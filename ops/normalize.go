package ops

import (
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// Softmax returns eˣ / Σ eˣ along dim, without overflow for large x. A line
// that is all -∞ gives NaN.
func (s *Scope) Softmax(x *tensor.Tensor, dim int) *tensor.Tensor {
	const op = "ops.Softmax"
	s.need(op, Floats, x)
	d := s.dim(op, x, dim)
	if x.Rank() == 0 {
		return s.View(s.Softmax(s.View(x, 1), 0))
	}
	return s.dispatch(newCall(op, &driver.Softmax{Axis: d}, x.DType(), x.Shape()), x)
}

// LayerNorm returns (x - mean) / √(variance + epsilon) · weight + bias along the
// last dimension. The weight and the bias are as long as that dimension, or nil.
func (s *Scope) LayerNorm(x, weight, bias *tensor.Tensor, epsilon float64) *tensor.Tensor {
	const op = "ops.LayerNorm"
	s.need(op, Floats, x)
	_, err := driver.WrapDim(-1, x.Rank())
	s.check(op, err)
	if !(epsilon >= 0) {
		s.check(op, driver.Errorf(tensor.ErrValue, "epsilon is %v", epsilon).Check("use a small positive number, such as 1e-5"))
	}
	for _, t := range []*tensor.Tensor{weight, bias} {
		if t == nil {
			continue
		}
		s.needAlike(op, Floats, x, t)
		if t.Rank() != 1 || t.Len() != x.Dim(-1) {
			s.check(op, driver.Errorf(tensor.ErrShape, "a weight or bias of %v does not fit an input of %v", t.Shape(), x.Shape()).
				Check("it must be [%d], as long as the last dimension", x.Dim(-1)))
		}
	}
	return s.dispatch(newCall(op, &driver.LayerNorm{Epsilon: epsilon}, x.DType(), x.Shape()), x, weight, bias)
}
