package ir

import (
	"math"
	"reflect"
)

// An Operand is a Value, a Var (which is read on the spot), or a Go number or
// bool. A number takes the type of the operands beside it, and for an integer
// type must fit exactly. Values are never converted implicitly.
type Operand = any

// Const returns x as a value of the scalar type t.
func (b *Builder) Const(t Type, x Operand) Value {
	v := b.operand(t, x)
	if b.owns(v) && v.Type() != t {
		return b.fail("a %v is given where a %v is wanted; use Convert", v.Type(), t)
	}
	return v
}

// Bool returns a constant.
func (b *Builder) Bool(x bool) Value { return b.Const(Bool, x) }

// I32 returns a constant.
func (b *Builder) I32(x int) Value { return b.Const(I32, x) }

// U32 returns a constant.
func (b *Builder) U32(x int) Value { return b.Const(U32, x) }

// I64 returns a constant.
func (b *Builder) I64(x int64) Value { return b.Const(I64, x) }

// U64 returns a constant.
func (b *Builder) U64(x uint64) Value { return b.Const(U64, x) }

// F32 returns the constant nearest to x.
func (b *Builder) F32(x float64) Value { return b.Const(F32, x) }

// F64 returns a constant.
func (b *Builder) F64(x float64) Value { return b.Const(F64, x) }

// Bits returns the constant of scalar type t that has the low bits of pattern.
func (b *Builder) Bits(t Type, pattern uint64) Value {
	if !t.IsScalar() {
		return b.fail("a constant cannot have type %v; use a scalar type", t)
	}
	return Value{b.constant(t, pattern)}
}

func (b *Builder) constant(t Type, bits uint64) *node {
	return b.intern(key{op: OpConst, typ: t, imm: bits & t.ones()})
}

// operand returns x as a Value, of type t if x is a Go number.
func (b *Builder) operand(t Type, x Operand) Value {
	switch x := x.(type) {
	case Value:
		return x
	case Var:
		return x.Get()
	}
	bits, ok := literal(t, reflect.ValueOf(x))
	if !ok || b == nil {
		return b.fail("%v (a Go %T) is not a value of type %v; check its range, or use Convert on the other operand", x, x, t)
	}
	return Value{b.constant(t, bits)}
}

// typeOf returns the type of the first operand that has one, or else fallback.
func typeOf(fallback Type, operands ...Operand) Type {
	for _, x := range operands {
		if x, ok := x.(interface{ Type() Type }); ok {
			return x.Type()
		}
	}
	return fallback
}

// literal returns the bits of the Go value x as a t, and whether it is one.
func literal(t Type, x reflect.Value) (bits uint64, ok bool) {
	switch {
	case x.Kind() == reflect.Bool:
		return boolBits(x.Bool()), t == Bool
	case !t.isNumber():
		return 0, false
	case x.CanInt():
		return convertExactly(t, I64, uint64(x.Int()))
	case x.CanUint():
		return convertExactly(t, U64, x.Uint())
	case x.CanFloat():
		return convertExactly(t, F64, math.Float64bits(x.Float()))
	}
	return 0, false
}

// convertExactly converts x, and reports whether an integer result kept its value.
func convertExactly(to, from Type, x uint64) (uint64, bool) {
	bits, ok := convert(to, from, x)
	switch {
	case to.IsFloat():
		return bits, true
	case from == F64:
		f := math.Float64frombits(x)
		return bits, ok && f == math.Trunc(f)
	}
	sameSign := to.IsSigned() == from.IsSigned() || int64(x) >= 0
	return bits, extend(to, bits) == x && sameSign
}
