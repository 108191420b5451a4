package optim

import (
	"errors"
	"runtime"

	cpu "github.com/ingot/ingot/backend-cpu"
	"github.com/ingot/ingot/nn/internal/fail"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// A formula is an elementwise operation with several results, which it may write
// over its inputs. Its scalars are arguments of its kernel, so that groups share one.
type formula struct {
	name   string
	dtype  tensor.DType // Of its arithmetic.
	inputs int
	driver.Map
	err error
}

func newFormula(name string, stored tensor.DType) *formula {
	return &formula{name: name, dtype: stored.Compute()}
}

// next returns the number of a further input.
func (f *formula) next() int {
	f.inputs++
	return f.inputs - 1
}

// input returns an element of the next input, ready for arithmetic.
func (f *formula) input(stored tensor.DType) ops.Expr {
	return driver.Input(f.next(), stored).Cast(f.dtype)
}

func (f *formula) scalar(value float64) ops.Expr {
	scalar, err := driver.ScalarOf(f.dtype, value)
	f.Params, f.err = append(f.Params, scalar), errors.Join(f.err, err)
	return driver.Param(len(f.Params)-1, f.dtype)
}

func (f *formula) compile(s *ops.Scope, results ...ops.Expr) *formula {
	var err error
	f.Program, err = driver.Compile(results...)
	fail.On(s, f.name, errors.Join(f.err, err))
	return f
}

// run writes the results into out. They have the shape of the first input.
func (f *formula) run(s *ops.Scope, out []*tensor.Tensor, in ...*tensor.Tensor) {
	s.Check(tensor.DispatchInto(s.Exec(), f, out, in...))
}

func list(tensors ...*tensor.Tensor) []*tensor.Tensor { return tensors }

func (f *formula) Name() string { return f.name }

func (*formula) InPlace(int) bool { return true }
func (*formula) Traceable() bool  { return true }

func (f *formula) Infer(out, in []tensor.Spec) error {
	for i, at := range f.Program.Outputs {
		out[i] = tensor.Spec{DType: f.Program.Code[at].DType, Shape: in[0].Shape}
	}
	return nil
}

func (f *formula) Native(x *tensor.Exec, out, in []*tensor.Tensor) error {
	return x.Launch(&f.Map, out, in)
}

func (f *formula) CPU(out, in []*tensor.Tensor) error {
	defer runtime.KeepAlive([][]*tensor.Tensor{out, in})
	return cpu.Reference(&f.Map, operands(out), operands(in))
}

func operands(tensors []*tensor.Tensor) (list []driver.Operand) {
	for _, t := range tensors {
		list = append(list, t.Operand())
	}
	return list
}
