package optim

import (
	"github.com/ingot/ingot/nn/internal/fail"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

// ClipNorm scales the gradients down so that their length, taken as one vector,
// is at most limit. It returns the length that they had, as a 0-d tensor in F32
// or wider. As in PyTorch, a NaN in one gradient spreads to all.
func (o *Optimizer) ClipNorm(s *ops.Scope, limit float64) *tensor.Tensor {
	const op = "optim.ClipNorm"
	needLimit(s, op, limit)
	return s.Block(func() *tensor.Tensor {
		_, grads := o.gradients(s, op)
		total := s.Zeros(grads[0].Device(), grads[0].DType().Compute())
		for _, g := range grads {
			s.Block(func() *tensor.Tensor {
				norm := s.Norm(s.Cast(g, g.DType().Compute()), 2, ops.AllDims)
				norm = s.Transfer(s.Cast(norm, total.DType()), total.Device())
				s.AddcmulInPlace(total, norm, norm, 1)
				return nil
			})
		}
		norm := s.Sqrt(total)
		scale := s.Clamp(s.RdivScalar(s.AddScalar(norm, 1e-6), limit), nil, 1)
		for _, g := range grads {
			s.MulInPlace(g, s.Transfer(s.Cast(scale, g.DType()), g.Device()))
		}
		return norm
	})
}

// ClipValue clamps each element of the gradients to ±limit.
func (o *Optimizer) ClipValue(s *ops.Scope, limit float64) {
	const op = "optim.ClipValue"
	needLimit(s, op, limit)
	s.Block(func() *tensor.Tensor {
		_, grads := o.gradients(s, op)
		for _, g := range grads {
			s.ClampInPlace(g, -limit, limit)
		}
		return nil
	})
}

func needLimit(s *ops.Scope, op string, limit float64) {
	if !(limit > 0) {
		fail.Value(s, op, "use a positive number, such as 1", "the limit is %v", limit)
	}
}
