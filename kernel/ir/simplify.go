package ir

import (
	"math"
	"math/bits"
)

// simplify returns a node equal to the well-typed expression k wherever k is
// defined. Integer rules hold under wrapping, and float rules bit for bit.
func (b *Builder) simplify(k key) *node {
	if n := b.fold(k); n != nil {
		return n
	}
	if k.commutes() && k.x.op == OpConst {
		k.x, k.y = k.y, k.x
	}
	var n *node
	switch {
	case k.op == OpSelect:
		n = b.simplifySelect(k)
	case k.op == OpConvert || k.op == OpBitcast || k.op == OpReinterpret:
		n = b.simplifyCast(k)
	case k.op == OpOffset:
		if k.y.is(0) {
			n = k.x
		}
	case k.x.typ.IsFloat():
		n = b.simplifyFloat(k)
	case k.op.isComparison():
		n = b.simplifyComparison(k)
	default:
		n = b.simplifyInt(k)
	}
	if n != nil {
		return n
	}
	if k.commutes() {
		if twin := b.nodes[key{op: k.op, typ: k.typ, x: k.y, y: k.x}]; twin != nil {
			return twin
		}
	}
	if k.typ.isUnsigned() && b.bound(k) == 0 {
		return b.constant(k.typ, 0)
	}
	return b.intern(k)
}

func (k key) commutes() bool {
	switch k.op {
	case OpAdd, OpMul, OpMulHi, OpAnd, OpOr, OpXor, OpEq, OpNe:
		return true
	case OpMin, OpMax:
		return k.typ.IsInt()
	}
	return false
}

// fold evaluates k if its operands are constants. It leaves alone what is
// undefined, and the operations whose last bit is the device's own affair.
func (b *Builder) fold(k key) *node {
	var operands [3]uint64
	for i, n := range [...]*node{k.x, k.y, k.z} {
		if n != nil && n.op != OpConst {
			return nil
		} else if n != nil {
			operands[i] = n.imm
		}
	}
	if k.op == OpFMA || k.op == OpExp2 || k.op == OpLog2 {
		return nil
	}
	if result, defined := Eval(k.op, k.typ, k.x.typ, operands[0], operands[1], operands[2]); defined {
		return b.constant(k.typ, result)
	}
	return nil
}

// is reports whether n is the constant with the given bits.
func (n *node) is(bits uint64) bool { return n != nil && n.op == OpConst && n.imm == bits }

// byConstant reports whether n is op(something, constant).
func (n *node) byConstant(op Op) bool { return n.op == op && n.y.op == OpConst }

func (b *Builder) apply(op Op, x, y *node) *node {
	return b.simplify(key{op: op, typ: x.typ, x: x, y: y})
}

func (b *Builder) applyConstant(op Op, x *node, c uint64) *node {
	if op == OpShl || op == OpShr {
		return b.apply(op, x, b.constant(U32, c))
	}
	return b.apply(op, x, b.constant(x.typ, c))
}

func (b *Builder) simplifySelect(k key) *node {
	switch {
	case k.x.is(1) || k.y == k.z:
		return k.y
	case k.x.is(0):
		return k.z
	case k.x.op == OpNot:
		return b.simplify(key{op: OpSelect, typ: k.typ, x: k.x.x, y: k.z, z: k.y})
	}
	return nil
}

func (b *Builder) simplifyCast(k key) *node {
	x := k.x
	switch {
	case k.op == OpConvert && k.typ.IsInt() && x.typ.IsInt() && k.typ.Size() == x.typ.Size():
		return b.simplify(key{op: OpBitcast, typ: k.typ, x: x})
	case x.op != k.op:
		return nil
	case k.op == OpConvert:
		if x.x.typ == k.typ && k.typ.IsInt() && x.typ.IsInt() && x.typ.Size() > k.typ.Size() {
			return x.x
		}
		return nil
	case x.x.typ == k.typ:
		return x.x
	}
	return b.simplify(key{op: k.op, typ: k.typ, x: x.x})
}

// simplifyFloat knows that x + 0 is not x (for -0), nor x × 0 zero (for NaN).
func (b *Builder) simplifyFloat(k key) *node {
	t := k.x.typ
	switch {
	case (k.op == OpMul || k.op == OpDiv) && k.y.is(fromFloat(t, 1)),
		k.op == OpAdd && k.y.is(fromFloat(t, math.Copysign(0, -1))),
		k.op == OpSub && k.y.is(0):
		return k.x
	case k.op == OpNeg && k.x.op == OpNeg:
		return k.x.x
	case k.op == OpAbs && (k.x.op == OpNeg || k.x.op == OpAbs):
		return b.apply(OpAbs, k.x.x, nil)
	}
	return nil
}

func (b *Builder) simplifyComparison(k key) *node {
	x, y := k.x, k.y
	if x == y {
		return b.constant(Bool, boolBits(k.op == OpEq || k.op == OpLe))
	}
	if !x.typ.isUnsigned() {
		return nil
	}
	switch {
	case x.bound < y.least():
		return b.constant(Bool, boolBits(k.op != OpEq))
	case y.bound < x.least():
		return b.constant(Bool, boolBits(k.op == OpNe))
	case k.op == OpLe && x.bound == y.least():
		return b.constant(Bool, 1)
	case k.op == OpLt && y.bound == x.least():
		return b.constant(Bool, 0)
	}
	return nil
}

// simplifyInt handles integers and Bools. It moves constant terms outward, so
// that the addresses of an unrolled loop share one base and differ by constants.
func (b *Builder) simplifyInt(k key) *node {
	op, x, y := k.op, k.x, k.y
	switch {
	case op == OpNot && x.op == OpNot:
		return x.x
	case y == nil:
		return nil
	case y.op == OpConst:
		return b.simplifyByConstant(op, x, y.imm)
	case x == y && (op == OpSub || op == OpXor):
		return b.constant(k.typ, 0)
	case x == y && (op == OpAnd || op == OpOr || op == OpMin || op == OpMax):
		return x
	case (op == OpAdd || op == OpSub) && x.byConstant(OpAdd):
		return b.apply(OpAdd, b.apply(op, x.x, y), x.y)
	case (op == OpAdd || op == OpSub) && y.byConstant(OpAdd):
		return b.apply(op, b.apply(op, x, y.x), y.y)
	case op == OpSub && x.op == OpAdd && x.y == y:
		return x.x
	case op == OpSub && x.op == OpAdd && x.x == y:
		return x.y
	case op == OpAdd:
		if n := rejoin(x, y); n != nil {
			return n
		}
		return rejoin(y, x)
	}
	return nil
}

// rejoin returns n if whole is n / d × d and rest is n mod d.
func rejoin(whole, rest *node) *node {
	if whole.op != OpMul {
		return nil
	}
	quotient, d := whole.x, whole.y
	switch {
	case rest.op == OpRem && quotient.op == OpDiv && quotient.x == rest.x && quotient.y == d && rest.y == d:
		return rest.x
	case rest.op == OpAnd && quotient.byConstant(OpShr) && quotient.x == rest.x &&
		d.is(1<<quotient.y.imm) && rest.y.is(d.imm-1):
		return rest.x
	}
	return nil
}

// simplifyByConstant simplifies op(x, c).
func (b *Builder) simplifyByConstant(op Op, x *node, c uint64) *node {
	t := x.typ
	unsigned, powerOfTwo, width := t.isUnsigned(), bits.OnesCount64(c) == 1, uint64(8*t.Size())
	switch {
	case c == 0 && (op == OpAdd || op == OpOr || op == OpXor || op == OpShl || op == OpShr),
		c == 1 && (op == OpMul || op == OpDiv),
		op == OpAnd && smear(x.bound)&^c == 0,
		op == OpRem && x.bound < c,
		op == OpMin && unsigned && x.bound <= c:
		return x
	case c == 0 && (op == OpMul || op == OpMulHi || op == OpAnd),
		op == OpOr && c == t.ones(),
		op == OpMax && unsigned && x.bound <= c:
		return b.constant(t, c)
	case op == OpSub:
		return b.applyConstant(OpAdd, x, -c)
	case op == OpDiv && unsigned && powerOfTwo:
		return b.applyConstant(OpShr, x, uint64(bits.TrailingZeros64(c)))
	case op == OpRem && powerOfTwo:
		return b.applyConstant(OpAnd, x, c-1)
	case op == OpMul && x.byConstant(OpAdd):
		return b.applyConstant(OpAdd, b.applyConstant(OpMul, x.x, c), x.y.imm*c)
	case !x.byConstant(op):
		return nil
	}
	switch inner := x.y.imm; op {
	case OpAdd, OpMul, OpAnd, OpOr, OpXor, OpMin, OpMax:
		return b.apply(op, x.x, b.applyConstant(op, x.y, c))
	case OpShl, OpShr:
		if inner+c < width {
			return b.applyConstant(op, x.x, inner+c)
		}
	case OpDiv:
		if high, product := bits.Mul64(inner, c); unsigned && high == 0 && product <= t.ones() {
			return b.applyConstant(OpDiv, x.x, product)
		}
	case OpRem:
		if c != 0 && inner != 0 && inner%c == 0 {
			return b.applyConstant(OpRem, x.x, c)
		}
	}
	return nil
}
