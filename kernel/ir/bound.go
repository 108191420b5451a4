package ir

import "math/bits"

// bound returns a number that k's bits, read as unsigned, never exceed. It is
// proved from the expression alone, and lets a test such as LocalID < 256 fold.
func (b *Builder) bound(k key) uint64 {
	top := k.typ.ones()
	switch {
	case k.op == OpConst:
		return k.imm
	case k.op == OpLocalID:
		return uint64(b.workgroupSize-1) & top
	case !k.typ.isUnsigned() || k.x == nil:
		return top
	}
	x, y := k.x, k.y
	switch k.op {
	case OpAdd:
		if sum, carry := bits.Add64(x.bound, y.bound, 0); carry == 0 {
			return min(sum, top)
		}
	case OpMul:
		if high, product := bits.Mul64(x.bound, y.bound); high == 0 {
			return min(product, top)
		}
	case OpDiv:
		if y.least() > 0 {
			return x.bound / y.least()
		}
	case OpRem:
		if y.least() > 0 {
			return min(x.bound, y.bound-1)
		}
	case OpShr:
		if y.bound < uint64(8*k.typ.Size()) {
			return x.bound >> y.least()
		}
	case OpAnd, OpMin:
		return min(x.bound, y.bound)
	case OpOr, OpXor:
		return smear(x.bound | y.bound)
	case OpMax:
		return max(x.bound, y.bound)
	case OpSelect:
		return max(y.bound, k.z.bound)
	case OpConvert:
		if x.typ.isUnsigned() {
			return min(x.bound, top)
		}
	case OpToF16:
		return 0xffff
	}
	return top
}

// least returns a number that the unsigned n is never below.
func (n *node) least() uint64 {
	if n.op == OpConst {
		return n.imm
	}
	return 0
}

// smear sets every bit below x's highest.
func smear(x uint64) uint64 { return 1<<bits.Len64(x) - 1 }
