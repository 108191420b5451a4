package ops

import (
	"runtime"

	cpu "github.com/ingot/ingot/backend-cpu"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// A launcher is the part of a [tensor.DeviceOp] that all primitives share.
type launcher struct {
	name      string
	primitive driver.Primitive
}

func (l *launcher) Name() string  { return l.name }
func (*launcher) Traceable() bool { return true }

func (l *launcher) Native(x *tensor.Exec, out, in []*tensor.Tensor) error {
	return x.Launch(l.primitive, out, in)
}

func (l *launcher) CPU(out, in []*tensor.Tensor) error {
	err := cpu.Reference(l.primitive, operands(out), operands(in))
	runtime.KeepAlive(out)
	runtime.KeepAlive(in)
	return err
}

func operands(tensors []*tensor.Tensor) []driver.Operand {
	list := make([]driver.Operand, len(tensors))
	for i, t := range tensors {
		list[i] = t.Operand()
	}
	return list
}

// A call is a primitive whose operands a Scope method has checked and arranged.
type call struct {
	launcher
	result tensor.Spec
}

func newCall(op string, p driver.Primitive, dtype tensor.DType, shape []int) *call {
	return &call{launcher{op, p}, tensor.Spec{DType: dtype, Shape: shape}}
}

func (c *call) Infer(out, _ []tensor.Spec) error {
	out[0] = c.result
	return nil
}

// These methods are the only ways from a Scope to a kernel.

func (s *Scope) dispatch(op tensor.DeviceOp, in ...*tensor.Tensor) *tensor.Tensor {
	var out [1]*tensor.Tensor
	err := tensor.Dispatch(&s.exec, op, out[:], in...)
	y := s.Own(out[0], err)
	if m, ok := op.(*mapOp); ok && RequiresGrad(y) {
		s.recordMap(m, y, in)
	}
	return y
}

func (s *Scope) dispatchOn(device tensor.Device, op tensor.DeviceOp, in ...*tensor.Tensor) *tensor.Tensor {
	var out [1]*tensor.Tensor
	err := tensor.DispatchOn(&s.exec, device, op, out[:], in...)
	return s.Own(out[0], err)
}

func (s *Scope) dispatch2(op tensor.DeviceOp, in ...*tensor.Tensor) (_, _ *tensor.Tensor) {
	var out [2]*tensor.Tensor
	s.Check(tensor.Dispatch(&s.exec, op, out[:], in...))
	return s.Own(out[0], nil), s.Own(out[1], nil)
}

// dispatchInto is for an operation that writes all of dst, and reads it only as one of in.
func (s *Scope) dispatchInto(op tensor.DeviceOp, dst *tensor.Tensor, in ...*tensor.Tensor) {
	switch {
	case !s.records(dst) && !s.records(in...):
		s.write(op, dst, in...)
	case len(in) == 0:
		s.rewrite(op.Name(), dst, func() *tensor.Tensor { return s.dispatchOn(dst.Device(), op) })
	default:
		s.rewrite(op.Name(), dst, func() *tensor.Tensor { return s.dispatch(op, in...) })
	}
}

// write is dispatchInto without a gradient.
func (s *Scope) write(op tensor.DeviceOp, dst *tensor.Tensor, in ...*tensor.Tensor) {
	s.Check(tensor.DispatchInto(&s.exec, op, []*tensor.Tensor{dst}, in...))
}

func (s *Scope) dispatchInto2(op tensor.DeviceOp, first, second *tensor.Tensor, in ...*tensor.Tensor) {
	s.Check(tensor.DispatchInto(&s.exec, op, []*tensor.Tensor{first, second}, in...))
}
