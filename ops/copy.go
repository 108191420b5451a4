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
	s.dispatchInto(s.identity(op, dst.DType()), dst, s.broadcastTo(op, "the source", src, dst.Shape()))
}

func (s *Scope) identity(op string, d tensor.DType) *mapOp {
	return s.cached(&copies[d], "ops.CopyInto", func() Expr { return driver.Input(0, d) }).named(op)
}

var copies byDType
