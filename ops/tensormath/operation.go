package tensormath

import (
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// A UnaryOp is a function of one element.
type UnaryOp uint8

// The unary operations. All but the first three are for floats only.
const (
	Identity UnaryOp = iota + 1
	Neg
	Abs
	Floor
	Ceil
	Round // Ties go to even.
	Sqrt
	Exp
	Log
	Tanh
	Sigmoid
)

// A BinaryOp is a function of two elements.
type BinaryOp uint8

// The binary operations. Integers wrap, and a comparison gives 1 or 0 in its operands' dtype.
const (
	Add BinaryOp = iota + 1
	Sub
	Mul
	Div // Integers truncate, and a zero divisor is an error that matches [tensor.ErrDivideByZero].
	Max // NaN if either operand is.
	Min
	And // And, Or and Xor are on the bits of integers.
	Or
	Xor
	Eq
	Lt
	Le
	Gt
	Ge
)

// A TernaryOp is a function of three elements.
type TernaryOp uint8

// The ternary operations.
const (
	Select TernaryOp = iota + 1 // z where x ≥ 0, and y elsewhere, NaN included.
	MulAdd                      // x·y + z.
)

type expr = ops.Expr

// An operation is a formula for one element, and the dtypes that it is defined on.
type operation struct {
	dtypes ops.DTypes
	value  func(v []expr) expr
}

func unary(set ops.DTypes, f func(expr) expr) *operation {
	return &operation{set, func(v []expr) expr { return f(v[0]) }}
}

func binary(set ops.DTypes, f func(a, b expr) expr) *operation {
	return &operation{set, func(v []expr) expr { return f(v[0], v[1]) }}
}

var (
	unaries = map[UnaryOp]*operation{
		Identity: unary(ops.Numbers, func(x expr) expr { return x }),
		Neg:      unary(ops.Numbers, expr.Neg), Abs: unary(ops.Numbers, expr.Abs),
		Floor: unary(ops.Floats, expr.Floor), Ceil: unary(ops.Floats, expr.Ceil), Round: unary(ops.Floats, expr.Round),
		Sqrt: unary(ops.Floats, expr.Sqrt), Exp: unary(ops.Floats, expr.Exp), Log: unary(ops.Floats, expr.Log),
		Tanh: unary(ops.Floats, expr.Tanh), Sigmoid: unary(ops.Floats, expr.Sigmoid),
	}
	binaries = map[BinaryOp]*operation{
		Add: binary(ops.Numbers, expr.Add), Sub: binary(ops.Numbers, expr.Sub), Mul: binary(ops.Numbers, expr.Mul), Div: binary(ops.Numbers, expr.Div),
		Max: binary(ops.Numbers, expr.Max), Min: binary(ops.Numbers, expr.Min),
		And: binary(ops.Integers, expr.And), Or: binary(ops.Integers, expr.Or), Xor: binary(ops.Integers, expr.Xor),
		Eq: binary(ops.Numbers, expr.Eq), Lt: binary(ops.Numbers, expr.Lt), Le: binary(ops.Numbers, expr.Le),
		Gt: binary(ops.Numbers, expr.Gt), Ge: binary(ops.Numbers, expr.Ge),
	}
	ternaries = map[TernaryOp]*operation{
		Select: {ops.Numbers, func(v []expr) expr { return v[0].Ge(v[0].Const(0)).Where(v[2], v[1]) }},
		MulAdd: {ops.Numbers, func(v []expr) expr { return v[0].Mul(v[1]).Add(v[2]) }},
	}
)

// lookUp returns op's entry in a table.
func lookUp[Op comparable, Entry any](w work, table map[Op]Entry, op Op) Entry {
	entry, ok := table[op]
	if !ok {
		w.Check(driver.Errorf(tensor.ErrValue, "%v is not a %T", op, op).Check("use one of this package's constants"))
	}
	return entry
}
