package ops

import (
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// Copy returns a contiguous tensor with x's elements and storage of its own.
func (s *Scope) Copy(x *tensor.Tensor) *tensor.Tensor {
	y, err := s.exec.Copy(x)
	return s.Own(y, driver.InOp("ops.Copy", err))
}

// CopyInto writes src, broadcast, into dst, which has the same dtype.
func (s *Scope) CopyInto(dst, src *tensor.Tensor) {
	const op = "ops.CopyInto"
	s.needAlike(op, unpacked, dst, src)
	d := dst.DType()
	identity := s.cached(&copies[d], op, func() Expr { return driver.Input(0, d) })
	s.dispatchInto(identity, dst, s.broadcastTo(op, "the source", src, dst.Shape()))
}

// Cast returns x in another dtype; in its own, that is a [tensor.Tensor.Share].
// Floats round to nearest, ties to even. A float becomes an integer by
// truncation, saturating at the integer's limits, with NaN giving 0. Integers
// wrap. Anything but zero is true. F8E4M3, which has no infinity, overflows to NaN.
func (s *Scope) Cast(x *tensor.Tensor, to tensor.DType) *tensor.Tensor {
	const op = "ops.Cast"
	s.need(op, unpacked, x)
	from := x.DType()
	switch {
	case !unpacked.Has(to):
		s.check(op, driver.Errorf(tensor.ErrDType, "cannot cast to %v", to).Check("use one of %v", unpacked.list()))
	case to == from:
		return s.Own(x.Share())
	}
	return s.dispatch(s.cached(&casts[from][to], op, func() Expr { return driver.Input(0, from).Cast(to) }), x)
}

var (
	copies byDType
	casts  [len(copies)]byDType
)
