package ir

import (
	"math"
	"math/bits"

	"github.com/ingot/ingot/internal/narrow"
)

// Eval computes a well-typed scalar operation, OpAdd to OpToF16, and reports
// whether it is defined. Operands and result are zero-extended bit patterns;
// from is the type of x, and to that of the result. Where a device is allowed
// an error, Eval gives the rounded exact answer.
func Eval(op Op, to, from Type, x, y, z uint64) (result uint64, defined bool) {
	switch op {
	case OpSelect:
		if x != 0 {
			return y, true
		}
		return z, true
	case OpConvert:
		return convert(to, from, x)
	case OpBitcast:
		return x, true
	case OpFromF16:
		return uint64(math.Float32bits(narrow.FromF16(uint16(x)))), true
	case OpToF16:
		return uint64(narrow.F16(math.Float32frombits(uint32(x)))), true
	}
	if from.IsFloat() {
		return evalFloat(op, from, x, y, z)
	}
	result, defined = evalInt(op, from, x, y)
	return result & to.ones(), defined
}

func evalInt(op Op, t Type, x, y uint64) (uint64, bool) {
	sx, sy := int64(extend(t, x)), int64(extend(t, y))
	less := x < y
	if t.IsSigned() {
		less = sx < sy
	}
	switch op {
	case OpAdd:
		return x + y, true
	case OpSub:
		return x - y, true
	case OpMul:
		return x * y, true
	case OpDiv, OpRem:
		switch {
		case y == 0 || t.IsSigned() && sy == -1 && x == t.ones()/2+1:
			return 0, false
		case op == OpRem:
			return x % y, true
		case t.IsSigned():
			return uint64(sx / sy), true
		}
		return x / y, true
	case OpMulHi:
		if t == U32 {
			return x * y >> 32, true
		}
		high, _ := bits.Mul64(x, y)
		return high, true
	case OpMin, OpMax:
		if less == (op == OpMin) {
			return x, true
		}
		return y, true
	case OpAnd:
		return x & y, true
	case OpOr:
		return x | y, true
	case OpXor:
		return x ^ y, true
	case OpNot:
		return ^x, true
	case OpShl:
		return x << y, y < uint64(8*t.Size())
	case OpShr:
		if t.IsSigned() {
			return uint64(sx >> y), y < uint64(8*t.Size())
		}
		return x >> y, y < uint64(8*t.Size())
	}
	return compare(op, less, x == y)
}

// evalFloat works in float64, which is wide enough that rounding a sum,
// product, quotient or root again to float32 gives the correctly rounded one.
func evalFloat(op Op, t Type, xBits, yBits, zBits uint64) (uint64, bool) {
	x, y, sign := toFloat(t, xBits), toFloat(t, yBits), t.ones()/2+1
	var r float64
	switch op {
	case OpNeg:
		return xBits ^ sign, true
	case OpAbs:
		return xBits &^ sign, true
	case OpAdd:
		r = x + y
	case OpSub:
		r = x - y
	case OpMul:
		r = x * y
	case OpDiv:
		r = x / y
	case OpFMA:
		if r = math.FMA(x, y, toFloat(t, zBits)); t == F32 {
			r = sumRoundedToOdd(x*y, toFloat(t, zBits))
		}
	case OpMin, OpMax:
		if y != y || x == x && (x < y) == (op == OpMin) {
			return xBits, true
		}
		return yBits, true
	case OpFloor:
		r = math.Floor(x)
	case OpTrunc:
		r = math.Trunc(x)
	case OpRoundEven:
		r = math.RoundToEven(x)
	case OpSqrt:
		r = math.Sqrt(x)
	case OpExp2:
		r = math.Exp2(x)
	case OpLog2:
		r = math.Log2(x)
	default:
		return compare(op, x < y, x == y)
	}
	return fromFloat(t, r), true
}

// sumRoundedToOdd returns x + y with the last bit set if the sum is inexact,
// so that a second rounding to float32 sees no false tie.
func sumRoundedToOdd(x, y float64) float64 {
	sum := x + y
	yPart := sum - x
	lost := (x - (sum - yPart)) + (y - yPart)
	if lost == 0 || lost != lost || math.Float64bits(sum)&1 == 1 {
		return sum
	}
	return math.Nextafter(sum, math.Copysign(math.Inf(1), lost))
}

func compare(op Op, less, equal bool) (uint64, bool) {
	switch op {
	case OpEq:
		return boolBits(equal), true
	case OpNe:
		return boolBits(!equal), true
	case OpLt:
		return boolBits(less), true
	case OpLe:
		return boolBits(less || equal), true
	}
	return 0, false
}

func convert(to, from Type, x uint64) (uint64, bool) {
	switch {
	case from.IsFloat() && to.IsFloat():
		return fromFloat(to, toFloat(from, x)), true
	case from.IsFloat():
		f, span := math.Trunc(toFloat(from, x)), math.Ldexp(1, 8*to.Size())
		if to.IsSigned() {
			return uint64(int64(f)) & to.ones(), -span/2 <= f && f < span/2
		}
		return uint64(f) & to.ones(), 0 <= f && f < span
	case to == F32 && from.IsSigned():
		return uint64(math.Float32bits(float32(int64(extend(from, x))))), true
	case to == F32:
		return uint64(math.Float32bits(float32(x))), true
	case to == F64 && from.IsSigned():
		return math.Float64bits(float64(int64(extend(from, x)))), true
	case to == F64:
		return math.Float64bits(float64(x)), true
	}
	return extend(from, x) & to.ones(), true
}

// extend widens an integer to 64 bits by its own signedness.
func extend(t Type, x uint64) uint64 {
	if t == I32 {
		return uint64(int32(x))
	}
	return x
}

func toFloat(t Type, x uint64) float64 {
	if t == F32 {
		return float64(math.Float32frombits(uint32(x)))
	}
	return math.Float64frombits(x)
}

// fromFloat gives every NaN the same bits, so that a kernel's hash does not
// depend on the processor that folded its constants.
func fromFloat(t Type, x float64) uint64 {
	if x != x {
		x = math.Float64frombits(0x7ff8 << 48)
	}
	if t == F32 {
		return uint64(math.Float32bits(float32(x)))
	}
	return math.Float64bits(x)
}

func boolBits(b bool) uint64 {
	if b {
		return 1
	}
	return 0
}
