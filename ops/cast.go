package ops

import (
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// Cast returns x in another dtype; in its own, that is a [tensor.Tensor.Share].
// Floats round to nearest, ties to even, and as in PyTorch those narrower than
// F32 are reached through F32. They overflow to an infinity, or in F8E4M3, which
// has none, to NaN. A float becomes an integer by truncation, saturating at the
// integer's limits, with NaN giving 0. Integers wrap. Anything but zero is true.
//
// A quantized x becomes any float, by way of the exact F32 values, and keeps the
// dimension of its blocks innermost. Floats become Q8_0 or Q4_0, in blocks of 32
// along the last dimension, with the bytes that llama.cpp gives. Only the CPU has
// a kernel for that, and x must not need a gradient.
func (s *Scope) Cast(x *tensor.Tensor, to tensor.DType) *tensor.Tensor {
	if x.DType().IsQuantized() || to.IsQuantized() {
		return s.castBlocks("ops.Cast", x, to)
	}
	return s.convert("ops.Cast", x, to)
}

func (s *Scope) convert(op string, x *tensor.Tensor, to tensor.DType) *tensor.Tensor {
	s.needCast(op, x, to)
	from := x.DType()
	if to == from {
		return s.ownView(x.Share())
	}
	return s.dispatch(s.cached(&casts[from][to], "ops.Cast", func() Expr { return driver.Input(0, from).Cast(to) }).named(op), x)
}

var casts [len(byDType{})]byDType

// CastSaturating is [Scope.Cast], except that a value beyond the range of to,
// even an infinity, becomes the nearest finite one. It is the usual way into F8E4M3
// and F8E5M2, and ONNX's. NaN stays NaN in a float. The result is always a new tensor.
func (s *Scope) CastSaturating(x *tensor.Tensor, to tensor.DType) *tensor.Tensor {
	const op = "ops.CastSaturating"
	s.needCast(op, x, to)
	from := x.DType()
	if limit, ok := largest[to]; ok {
		within := to.Compute()
		if from == tensor.F64 {
			within = from
		}
		return s.evaluate(op, clamp, to, over(x), s.scalar(op, within, -limit), s.scalar(op, within, limit))
	}
	if from.IsInteger() && to.IsInteger() {
		fromLeast, fromMost := integerRange(from)
		least, most := integerRange(to)
		return s.evaluate(op, clamp, to, over(x), s.scalar(op, from, max(least, fromLeast)), s.scalar(op, from, min(most, fromMost)))
	}
	return s.evaluate(op, itself, to, over(x))
}

func (s *Scope) needCast(op string, x *tensor.Tensor, to tensor.DType) {
	s.need(op, unpacked, x)
	if !unpacked.Has(to) {
		s.check(op, driver.Errorf(tensor.ErrDType, "cannot cast to %v", to).Check("use one of %v", unpacked.list()))
	}
}
