package ops

import (
	"sync/atomic"

	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// An Expr is a formula for one element. Each backend compiles it to a kernel.
type Expr = driver.Expr

// A Unary defines an elementwise operation by its formula, and then runs
// natively on every device. Declare it once, as a package-level pointer:
//
//	var softplus = &ops.Unary{
//		Name:   "Softplus",
//		DTypes: ops.Floats,
//		Value:  func(x ops.Expr) ops.Expr { return x.Relu().Add(x.Abs().Neg().Exp().Log1p()) },
//	}
//
// F16 and BF16 reach Value as F32, and an F32 result is rounded back once.
type Unary struct {
	Name   string
	DTypes DTypes
	Value  func(x Expr) Expr

	compiled byDType
}

// A Binary is a [Unary] with two operands, which have one dtype and broadcast.
type Binary struct {
	Name   string
	DTypes DTypes
	Value  func(a, b Expr) Expr

	compiled, withScalar byDType
}

// Unary applies op to each element of x.
func (s *Scope) Unary(op *Unary, x *tensor.Tensor) *tensor.Tensor {
	if op == nil || op.Value == nil {
		s.check("ops.Unary", undefined())
	}
	s.need(op.Name, op.DTypes&unpacked, x)
	d := x.DType()
	return s.dispatch(s.compile(&op.compiled, op.Name, d, func() Expr { return op.Value(input(0, d)) }), x)
}

// Binary applies op to each pair of elements of a and b.
func (s *Scope) Binary(op *Binary, a, b *tensor.Tensor) *tensor.Tensor {
	return s.dispatch(s.binary(op, a, b), a, b)
}

// Apply is [Scope.Unary] outside a scope.
func (op *Unary) Apply(x *tensor.Tensor) (_ *tensor.Tensor, err error) {
	s := begin()
	defer s.end(&err)
	return s.Keep(s.Unary(op, x)), nil
}

// Apply is [Scope.Binary] outside a scope.
func (op *Binary) Apply(a, b *tensor.Tensor) (_ *tensor.Tensor, err error) {
	s := begin()
	defer s.end(&err)
	return s.Keep(s.Binary(op, a, b)), nil
}

func (s *Scope) binary(op *Binary, a, b *tensor.Tensor) *mapOp {
	if op == nil || op.Value == nil {
		s.check("ops.Binary", undefined())
	}
	d := a.DType()
	if m := op.compiled[d].Load(); m != nil && b.DType() == d {
		return m // The dtype passed once, and dispatch checks the rest.
	}
	s.needAlike(op.Name, op.DTypes&unpacked, a, b)
	return s.compile(&op.compiled, op.Name, d, func() Expr { return op.Value(input(0, d), input(1, d)) })
}

// binaryScalar applies op to x and a Go number. The number is an argument of
// the kernel, so a new value compiles nothing.
func (s *Scope) binaryScalar(name string, op *Binary, x *tensor.Tensor, value any) *tensor.Tensor {
	s.need(name, op.DTypes, x)
	d := x.DType()
	scalar, err := driver.ScalarOf(d, value)
	s.check(name, err)
	m := *s.compile(&op.withScalar, name, d, func() Expr { return op.Value(input(0, d), driver.Param(0, d)) })
	m.primitive = &driver.Map{Program: m.program, Params: []driver.Scalar{scalar}}
	return s.dispatch(&m, x)
}

func undefined() error {
	return driver.Errorf(tensor.ErrValue, "the operation has no Value").Check("give its formula")
}

// input is operand i in the dtype that arithmetic on it is done in.
func input(i int, d tensor.DType) Expr { return driver.Input(i, d).Cast(d.Compute()) }

// byDType holds an operation's compiled form for each dtype of its operands.
type byDType [32]atomic.Pointer[mapOp]

// compile returns the operation that computes formula for operands of dtype d,
// and stores a result of their arithmetic dtype as d.
func (s *Scope) compile(cache *byDType, name string, d tensor.DType, formula func() Expr) *mapOp {
	return s.cached(&cache[d], name, func() Expr {
		value := formula()
		if value.DType() == d.Compute() {
			return value.Cast(d)
		}
		return value
	})
}

func (s *Scope) cached(slot *atomic.Pointer[mapOp], name string, formula func() Expr) *mapOp {
	m := slot.Load()
	if m == nil {
		program, err := driver.Compile(formula())
		s.check(name, err)
		m = &mapOp{launcher{name, &driver.Map{Program: program}}, program}
		slot.Store(m)
	}
	return m
}

// A mapOp is the Map primitive: its result has the shape to which its inputs broadcast.
type mapOp struct {
	launcher
	program *driver.Program
}

func (*mapOp) InPlace(int) bool { return true }

func (m *mapOp) Infer(out, in []tensor.Spec) (err error) {
	p, shape := m.program, in[0].Shape
	for i, d := range p.Inputs {
		if d != 0 && (i >= len(in) || d != in[i].DType) {
			return driver.Errorf(tensor.ErrValue, "the formula reads an input that it was not given").Check("build it from its arguments alone")
		}
	}
	for _, spec := range in[1:] {
		if shape, err = driver.Broadcast(shape, spec.Shape); err != nil {
			return err
		}
	}
	if len(p.Params) > len(m.primitive.(*driver.Map).Params) {
		return driver.Errorf(tensor.ErrValue, "the formula reads a parameter that it was not given").Check("build it from its arguments alone")
	}
	out[0] = tensor.Spec{DType: p.Code[p.Outputs[0]].DType, Shape: shape}
	return nil
}
