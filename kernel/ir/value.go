package ir

// A Value is an immutable scalar that each invocation computes. Building the
// same pure expression twice gives equal Values. The Op constants define each
// operation's edge cases.
type Value struct{ n *node }

// Type returns x's type, or 0 for the zero Value.
func (x Value) Type() Type {
	if x.n == nil {
		return 0
	}
	return x.n.typ
}

// Builder returns the builder that made x. For the zero Value it returns one
// whose Build fails, so that code generators need no check of their own.
func (x Value) Builder() *Builder {
	if x.n == nil {
		b := new(Builder)
		b.owns(x)
		return b
	}
	return x.n.b
}

// Constant returns x's bits if they are known while building.
func (x Value) Constant() (bits uint64, ok bool) {
	if x.n == nil || x.n.op != OpConst {
		return 0, false
	}
	return x.n.imm, true
}

// builder returns x's builder, which is nil for the zero Value.
func (x Value) builder() *Builder {
	if x.n == nil {
		return nil
	}
	return x.n.b
}

func (x Value) like(y Operand) Value          { return x.builder().operand(x.Type(), y) }
func (x Value) unary(op Op) Value             { return x.builder().pure(op, x.Type(), x) }
func (x Value) binary(op Op, y Operand) Value { return x.builder().pure(op, x.Type(), x, x.like(y)) }

// Add returns x + y.
func (x Value) Add(y Operand) Value { return x.binary(OpAdd, y) }

// Sub returns x - y.
func (x Value) Sub(y Operand) Value { return x.binary(OpSub, y) }

// Mul returns x × y.
func (x Value) Mul(y Operand) Value { return x.binary(OpMul, y) }

// Div returns x / y, truncated for integers.
func (x Value) Div(y Operand) Value { return x.binary(OpDiv, y) }

// Rem returns the remainder of the integer division x / y, with x's sign.
func (x Value) Rem(y Operand) Value {
	if x.Type().IsSigned() {
		// Vulkan leaves its signed remainder undefined for negative operands.
		d := x.like(y)
		return x.Sub(x.Div(d).Mul(d))
	}
	return x.binary(OpRem, y)
}

// MulHi returns the upper half of the full product of unsigned integers.
func (x Value) MulHi(y Operand) Value { return x.binary(OpMulHi, y) }

// FMA returns x×y + z: fused for floats, wrapping for integers.
func (x Value) FMA(y, z Operand) Value {
	if x.Type().IsInt() {
		return x.Mul(y).Add(z)
	}
	return x.builder().pure(OpFMA, x.Type(), x, x.like(y), x.like(z))
}

// Min returns the lesser of x and y, or NaN if either is NaN.
func (x Value) Min(y Operand) Value {
	if x.Type().IsFloat() {
		other := x.like(y)
		return x.Lt(other).Or(x.IsNaN()).Select(x, other)
	}
	return x.MinNum(y)
}

// Max returns the greater of x and y, or NaN if either is NaN.
func (x Value) Max(y Operand) Value {
	if x.Type().IsFloat() {
		other := x.like(y)
		return x.Gt(other).Or(x.IsNaN()).Select(x, other)
	}
	return x.MaxNum(y)
}

// MinNum is Min in one instruction, which passes over a NaN.
func (x Value) MinNum(y Operand) Value { return x.binary(OpMin, y) }

// MaxNum is Max in one instruction, which passes over a NaN.
func (x Value) MaxNum(y Operand) Value { return x.binary(OpMax, y) }

// Neg returns -x.
func (x Value) Neg() Value {
	if x.Type().IsInt() {
		return x.like(0).Sub(x)
	}
	return x.unary(OpNeg)
}

// Abs returns |x|. The most negative integer stays as it is.
func (x Value) Abs() Value {
	switch {
	case x.Type().isUnsigned():
		return x
	case x.Type().IsInt():
		return x.Max(x.Neg())
	}
	return x.unary(OpAbs)
}

// Floor rounds a float towards -∞.
func (x Value) Floor() Value { return x.unary(OpFloor) }

// Ceil rounds a float towards +∞.
func (x Value) Ceil() Value { return x.Neg().Floor().Neg() }

// Trunc rounds a float towards zero.
func (x Value) Trunc() Value { return x.unary(OpTrunc) }

// RoundEven rounds a float to the nearest whole number, ties to even.
func (x Value) RoundEven() Value { return x.unary(OpRoundEven) }

// Sqrt returns √x.
func (x Value) Sqrt() Value { return x.unary(OpSqrt) }

// Exp2 returns the hardware's approximation of 2ˣ for an F32.
func (x Value) Exp2() Value { return x.unary(OpExp2) }

// Log2 returns the hardware's approximation of log₂x for an F32.
func (x Value) Log2() Value { return x.unary(OpLog2) }

// And returns x & y for integers or Bools. It does not short-circuit.
func (x Value) And(y Operand) Value { return x.binary(OpAnd, y) }

// Or returns x | y for integers or Bools. It does not short-circuit.
func (x Value) Or(y Operand) Value { return x.binary(OpOr, y) }

// Xor returns x ^ y for integers or Bools.
func (x Value) Xor(y Operand) Value { return x.binary(OpXor, y) }

// Not returns ^x for an integer and !x for a Bool.
func (x Value) Not() Value { return x.unary(OpNot) }

// Shl returns x << count. The count may have any integer type.
func (x Value) Shl(count Operand) Value { return x.shift(OpShl, count) }

// Shr returns x >> count, copying the sign of a signed x.
func (x Value) Shr(count Operand) Value { return x.shift(OpShr, count) }

func (x Value) shift(op Op, count Operand) Value {
	return x.builder().pure(op, x.Type(), x, x.builder().count(count))
}

// count returns a small integer of any type as a U32.
func (b *Builder) count(x Operand) Value {
	v := b.operand(U32, x)
	if v.Type().IsInt() {
		return v.Convert(U32)
	}
	return v
}

// Eq returns x == y.
func (x Value) Eq(y Operand) Value {
	if x.Type() == Bool {
		return x.Xor(y).Not()
	}
	return x.builder().pure(OpEq, Bool, x, x.like(y))
}

// Ne returns x != y.
func (x Value) Ne(y Operand) Value {
	if x.Type() == Bool {
		return x.Xor(y)
	}
	return x.builder().pure(OpNe, Bool, x, x.like(y))
}

// Lt returns x < y.
func (x Value) Lt(y Operand) Value { return x.builder().pure(OpLt, Bool, x, x.like(y)) }

// Le returns x <= y.
func (x Value) Le(y Operand) Value { return x.builder().pure(OpLe, Bool, x, x.like(y)) }

// Gt returns x > y.
func (x Value) Gt(y Operand) Value { return x.builder().pure(OpLt, Bool, x.like(y), x) }

// Ge returns x >= y.
func (x Value) Ge(y Operand) Value { return x.builder().pure(OpLe, Bool, x.like(y), x) }

// IsNaN reports whether x is a NaN.
func (x Value) IsNaN() Value { return x.Ne(x) }

// Select returns yes where the Bool x is true and no elsewhere. Both are
// evaluated, and at least one must have a type of its own.
func (x Value) Select(yes, no Operand) Value {
	b, t := x.builder(), typeOf(0, yes, no)
	if t == 0 {
		return b.fail("Select cannot tell the type of %v and %v; make one a Value, as with Builder.F32", yes, no)
	}
	return b.pure(OpSelect, t, x, b.operand(t, yes), b.operand(t, no))
}

// Convert returns x's value as a t. A Bool becomes 0 or 1, and a number is
// true unless it is zero.
func (x Value) Convert(t Type) Value {
	switch b := x.builder(); {
	case x.Type() == t:
		return x
	case t == Bool:
		return x.Ne(0)
	case x.Type() == Bool:
		return x.Select(b.operand(t, 1), 0)
	default:
		return b.pure(OpConvert, t, x)
	}
}

// Bitcast returns x's bits as a t of the same size.
func (x Value) Bitcast(t Type) Value {
	if x.Type() == t {
		return x
	}
	return x.builder().pure(OpBitcast, t, x)
}

// FromF16 returns as an F32 the binary16 in the low half of the U32 x.
func (x Value) FromF16() Value { return x.builder().pure(OpFromF16, F32, x) }

// ToF16 returns as a U32 the bits of the binary16 nearest to the F32 x.
func (x Value) ToF16() Value { return x.builder().pure(OpToF16, U32, x) }
