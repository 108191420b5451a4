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
//		Grad:   func(x, g ops.Expr) ops.Expr { return g.Mul(x.Sigmoid()) },
//	}
//
// F16 and BF16 reach Value as F32, and an F32 result is rounded back once.
type Unary struct {
	Name   string
	DTypes DTypes
	Value  func(x Expr) Expr
	// Grad returns x's gradient, given the result's. If it is nil, Value is
	// differentiated, as described at [driver.Expr.Gradients].
	Grad func(x, g Expr) Expr

	compiled byDType
}

// A Binary is a [Unary] with two operands, which have one dtype and broadcast.
type Binary struct {
	Name   string
	DTypes DTypes
	Value  func(a, b Expr) Expr
	Grad   func(a, b, g Expr) (da, db Expr)

	compiled, scalarRight, scalarLeft byDType
}

func (op *Unary) of(x Expr) Expr {
	if op.Grad == nil {
		return op.Value(x)
	}
	return op.Value(x).WithGradient(func(_, g Expr) []Expr { return []Expr{op.Grad(x, g)} }, x)
}

func (op *Binary) of(a, b Expr) Expr {
	if op.Grad == nil {
		return op.Value(a, b)
	}
	return op.Value(a, b).WithGradient(func(_, g Expr) []Expr {
		da, db := op.Grad(a, b, g)
		return []Expr{da, db}
	}, a, b)
}

// Unary applies op to each element of x.
func (s *Scope) Unary(op *Unary, x *tensor.Tensor) *tensor.Tensor {
	if op == nil || op.Value == nil {
		s.check("ops.Unary", undefined())
	}
	return s.dispatch(s.unary(op.Name, op, x), x)
}

// Binary applies op to each pair of elements of a and b.
func (s *Scope) Binary(op *Binary, a, b *tensor.Tensor) *tensor.Tensor {
	if op == nil || op.Value == nil {
		s.check("ops.Binary", undefined())
	}
	return s.dispatch(s.binary(op.Name, op, a, b), a, b)
}

// UnaryInPlace replaces each element of dst by op of it, which must have dst's dtype.
//
// Like every operation that ends in InPlace, it raises dst's version by one, and
// refuses a dst that holds one element several times, as an expanded view does.
func (s *Scope) UnaryInPlace(op *Unary, dst *tensor.Tensor) {
	if op == nil || op.Value == nil {
		s.check("ops.UnaryInPlace", undefined())
	}
	s.unaryInPlace(op.Name, op, dst)
}

// BinaryInPlace replaces dst by op of dst and b, broadcast. If the two overlap,
// the result is that of [Scope.Binary] all the same.
func (s *Scope) BinaryInPlace(op *Binary, dst, b *tensor.Tensor) {
	if op == nil || op.Value == nil {
		s.check("ops.BinaryInPlace", undefined())
	}
	s.binaryInPlace(op.Name, op, dst, b)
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

// ApplyInPlace is [Scope.UnaryInPlace] outside a scope.
func (op *Unary) ApplyInPlace(dst *tensor.Tensor) (err error) {
	s := begin()
	defer s.end(&err)
	s.UnaryInPlace(op, dst)
	return nil
}

// ApplyInPlace is [Scope.BinaryInPlace] outside a scope.
func (op *Binary) ApplyInPlace(dst, b *tensor.Tensor) (err error) {
	s := begin()
	defer s.end(&err)
	s.BinaryInPlace(op, dst, b)
	return nil
}

// One definition serves several operations, so the methods below take the name that the user called.

func (s *Scope) unary(name string, op *Unary, x *tensor.Tensor) *mapOp {
	s.need(name, op.DTypes&unpacked, x)
	d := x.DType()
	return s.compile(&op.compiled, op.Name, d, func() Expr { return op.of(input(0, d)) }).named(name)
}

func (s *Scope) binary(name string, op *Binary, a, b *tensor.Tensor) *mapOp {
	d := a.DType()
	if m := op.compiled[d].Load(); m != nil && b.DType() == d {
		return m.named(name) // The dtype passed once, and dispatch checks the rest.
	}
	s.needAlike(name, op.DTypes&unpacked, a, b)
	return s.compile(&op.compiled, op.Name, d, func() Expr { return op.of(input(0, d), input(1, d)) }).named(name)
}

// withScalar is op of x and a Go number. The number is an argument of the
// kernel, so a new value compiles nothing.
func (s *Scope) withScalar(name string, op *Binary, x *tensor.Tensor, value any) *mapOp {
	s.need(name, op.DTypes, x)
	d := x.DType()
	m := s.compile(&op.scalarRight, name, d, func() Expr { return op.of(input(0, d), driver.Param(0, d)) })
	return newMapOp(name, m.definition, s.scalar(name, d, value))
}

func (s *Scope) binaryScalar(name string, op *Binary, x *tensor.Tensor, value any) *tensor.Tensor {
	return s.dispatch(s.withScalar(name, op, x, value), x)
}

// scalarBinary is binaryScalar with the number as op's first operand.
func (s *Scope) scalarBinary(name string, op *Binary, value any, x *tensor.Tensor) *tensor.Tensor {
	s.need(name, op.DTypes, x)
	d := x.DType()
	m := s.compile(&op.scalarLeft, name, d, func() Expr { return op.of(driver.Param(0, d), input(0, d)) })
	return s.dispatch(newMapOp(name, m.definition, s.scalar(name, d, value)), x)
}

func (s *Scope) unaryInPlace(name string, op *Unary, dst *tensor.Tensor) {
	s.dispatchInto(s.unary(name, op, dst), dst, dst)
}

func (s *Scope) binaryInPlace(name string, op *Binary, dst, b *tensor.Tensor) {
	s.dispatchInto(s.binary(name, op, dst, b), dst, dst, b)
}

func (s *Scope) scalarInPlace(name string, op *Binary, dst *tensor.Tensor, value any) {
	s.dispatchInto(s.withScalar(name, op, dst, value), dst, dst)
}

// named returns m, which has no scalars, under the given name.
func (m *mapOp) named(name string) *mapOp {
	if m.name == name {
		return m
	}
	return newMapOp(name, m.definition)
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
		m = newMapOp(name, s.define(name, formula()))
		slot.Store(m)
	}
	return m
}
