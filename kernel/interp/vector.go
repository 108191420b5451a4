package interp

import (
	"math"
	"unsafe"

	"github.com/ingot/ingot/internal/narrow"
	"github.com/ingot/ingot/kernel/ir"
)

// A vectorFunc computes a pure instruction for the covered lanes, as ir.Eval
// would for each. It gives up, returning false, at an undefined case: the lane
// may be an idle one, which only the slow path can tell.
type vectorFunc func(m *machine, in *instr) bool

type byType [ir.F64 + 1]vectorFunc

var (
	arithmeticFuncs = byType{
		ir.I32: arithmetic[uint32], ir.U32: arithmetic[uint32], ir.I64: arithmetic[uint64], ir.U64: arithmetic[uint64],
		ir.F32: arithmetic[float32], ir.F64: arithmetic[float64],
	}
	orderFuncs = byType{
		ir.I32: order[int32], ir.U32: order[uint32], ir.I64: order[int64], ir.U64: order[uint64],
		ir.F32: order[float32], ir.F64: order[float64],
	}
	integerFuncs = byType{
		ir.Bool: integerOnly[uint32],
		ir.I32:  integerOnly[int32], ir.U32: integerOnly[uint32], ir.I64: integerOnly[int64], ir.U64: integerOnly[uint64],
	}
	floatFuncs   = byType{ir.F32: floatOnly[float32], ir.F64: floatOnly[float64]}
	convertFuncs = byType{
		ir.I32: convertFrom[int32], ir.U32: convertFrom[uint32], ir.I64: convertFrom[int64], ir.U64: convertFrom[uint64],
		ir.F32: convertFrom[float32], ir.F64: convertFrom[float64],
	}
)

func vectorFuncFor(in *instr) vectorFunc {
	switch in.op {
	case ir.OpAdd, ir.OpSub, ir.OpMul:
		return arithmeticFuncs[in.from]
	case ir.OpMin, ir.OpMax, ir.OpEq, ir.OpNe, ir.OpLt, ir.OpLe:
		return orderFuncs[in.from]
	case ir.OpRem, ir.OpAnd, ir.OpOr, ir.OpXor, ir.OpNot, ir.OpShl, ir.OpShr:
		return integerFuncs[in.from]
	case ir.OpDiv:
		if in.from.IsInt() {
			return integerFuncs[in.from]
		}
		return floatFuncs[in.from]
	case ir.OpNeg, ir.OpAbs, ir.OpFloor, ir.OpTrunc, ir.OpRoundEven, ir.OpSqrt, ir.OpExp2, ir.OpLog2:
		return floatFuncs[in.from]
	case ir.OpConvert:
		return convertFuncs[in.from]
	case ir.OpFMA:
		if in.from == ir.F32 {
			return fusedMultiplyAdd
		}
	case ir.OpMulHi, ir.OpFromF16, ir.OpToF16:
		if in.from.Size() == 4 {
			return wordOnly
		}
	case ir.OpSelect:
		if in.results[0].wide {
			return choose[uint64]
		}
		return choose[uint32]
	case ir.OpBitcast, ir.OpReinterpret:
		return func(m *machine, in *instr) bool { m.move(in.results[0], in.args[0]); return true }
	case ir.OpOffset:
		return func(m *machine, in *instr) bool { m.addresses(in, in.results[0]); return true }
	}
	return nil
}

// Throughout, slicing each operand to len(dst) spares the loops their bounds checks.

func arithmetic[T number](m *machine, in *instr) bool {
	dst := covered[T](m, in.results[0])
	x, y := operand[T](m, in, 0)[:len(dst)], operand[T](m, in, 1)[:len(dst)]
	switch in.op {
	case ir.OpAdd:
		for i := range dst {
			dst[i] = x[i] + y[i]
		}
	case ir.OpSub:
		for i := range dst {
			dst[i] = x[i] - y[i]
		}
	case ir.OpMul:
		for i := range dst {
			dst[i] = x[i] * y[i]
		}
	}
	return true
}

func order[T number](m *machine, in *instr) bool {
	dst := covered[uint32](m, in.results[0])
	x, y := operand[T](m, in, 0)[:len(dst)], operand[T](m, in, 1)[:len(dst)]
	switch in.op {
	case ir.OpEq:
		for i := range dst {
			dst[i] = bit(x[i] == y[i])
		}
	case ir.OpNe:
		for i := range dst {
			dst[i] = bit(x[i] != y[i])
		}
	case ir.OpLt:
		for i := range dst {
			dst[i] = bit(x[i] < y[i])
		}
	case ir.OpLe:
		for i := range dst {
			dst[i] = bit(x[i] <= y[i])
		}
	case ir.OpMin, ir.OpMax:
		dst, least := covered[T](m, in.results[0])[:len(x)], in.op == ir.OpMin
		for i := range dst {
			if a, b := x[i], y[i]; b != b || a == a && (a < b) == least {
				dst[i] = a
			} else {
				dst[i] = b
			}
		}
	}
	return true
}

func bit(b bool) uint32 {
	if b {
		return 1
	}
	return 0
}

func integerOnly[T integer](m *machine, in *instr) bool {
	dst := covered[T](m, in.results[0])
	x := operand[T](m, in, 0)[:len(dst)]
	switch in.op {
	case ir.OpNot:
		ones := ^T(0)
		if in.from == ir.Bool {
			ones = 1
		}
		for i := range dst {
			dst[i] = x[i] ^ ones
		}
		return true
	case ir.OpShl, ir.OpShr:
		return shift(dst, x, operand[uint32](m, in, 1), in.op == ir.OpShl)
	}
	y := operand[T](m, in, 1)[:len(dst)]
	switch in.op {
	case ir.OpAnd:
		for i := range dst {
			dst[i] = x[i] & y[i]
		}
	case ir.OpOr:
		for i := range dst {
			dst[i] = x[i] | y[i]
		}
	case ir.OpXor:
		for i := range dst {
			dst[i] = x[i] ^ y[i]
		}
	case ir.OpDiv, ir.OpRem:
		for i := range dst {
			if y[i] == 0 || y[i] == ^T(0) { // -1 can overflow a signed quotient.
				return false
			}
			if dst[i] = x[i] / y[i]; in.op == ir.OpRem {
				dst[i] = x[i] - dst[i]*y[i]
			}
		}
	}
	return true
}

func shift[T integer](dst, x []T, count []uint32, left bool) bool {
	x, count = x[:len(dst)], count[:len(dst)]
	limit, seen := uint32(8*unsafe.Sizeof(T(0)))-1, uint32(0)
	for i := range dst {
		seen |= count[i]
		if left {
			dst[i] = x[i] << (count[i] & limit)
		} else {
			dst[i] = x[i] >> (count[i] & limit)
		}
	}
	return seen <= limit
}

var floatMaths = map[ir.Op]func(float64) float64{
	ir.OpFloor: math.Floor, ir.OpTrunc: math.Trunc, ir.OpRoundEven: math.RoundToEven,
	ir.OpSqrt: math.Sqrt, ir.OpExp2: math.Exp2, ir.OpLog2: math.Log2,
}

func floatOnly[T float](m *machine, in *instr) bool {
	dst := covered[T](m, in.results[0])
	x := operand[T](m, in, 0)[:len(dst)]
	switch in.op {
	case ir.OpDiv:
		y := operand[T](m, in, 1)[:len(dst)]
		for i := range dst {
			dst[i] = x[i] / y[i]
		}
	case ir.OpNeg, ir.OpAbs:
		if in.from == ir.F32 {
			changeSign[uint32](m, in)
		} else {
			changeSign[uint64](m, in)
		}
	default:
		f := floatMaths[in.op]
		for i := range dst {
			dst[i] = T(f(float64(x[i])))
		}
	}
	return true
}

func changeSign[T word](m *machine, in *instr) {
	dst := covered[T](m, in.results[0])
	x, magnitude := operand[T](m, in, 0)[:len(dst)], ^T(0)>>1
	keep, flip := magnitude, T(0)
	if in.op == ir.OpNeg {
		keep, flip = ^T(0), ^magnitude
	}
	for i := range dst {
		dst[i] = x[i]&keep ^ flip
	}
}

// fusedMultiplyAdd works in float64, where the product is exact. Rounding the
// sum twice errs only if the first rounding is inexact and lands on a float32
// tie: a one and 28 zeros in its low bits, or more zeros for a subnormal. That
// rare case is left to the slow path.
func fusedMultiplyAdd(m *machine, in *instr) bool {
	dst := covered[float32](m, in.results[0])
	x, y, z := operand[float32](m, in, 0)[:len(dst)], operand[float32](m, in, 1)[:len(dst)], operand[float32](m, in, 2)[:len(dst)]
	for i := range dst {
		product, addend := float64(x[i])*float64(y[i]), float64(z[i])
		sum := product + addend
		if low := math.Float64bits(sum) << 35; low<<1 == 0 && (low != 0 || math.Abs(sum) < 0x1p-126) {
			if sum-product != addend || sum-addend != product {
				return false
			}
		}
		dst[i] = float32(sum)
	}
	return true
}

func wordOnly(m *machine, in *instr) bool {
	dst := covered[uint32](m, in.results[0])
	x := operand[uint32](m, in, 0)[:len(dst)]
	switch in.op {
	case ir.OpMulHi:
		y := operand[uint32](m, in, 1)[:len(dst)]
		for i := range dst {
			dst[i] = uint32(uint64(x[i]) * uint64(y[i]) >> 32)
		}
	case ir.OpFromF16:
		for i := range dst {
			dst[i] = math.Float32bits(narrow.FromF16(uint16(x[i])))
		}
	case ir.OpToF16:
		for i := range dst {
			dst[i] = uint32(narrow.F16(math.Float32frombits(x[i])))
		}
	}
	return true
}

func choose[T word](m *machine, in *instr) bool {
	if condition := in.args[0]; condition.uniform {
		m.move(in.results[0], in.args[2-m.file[condition.at]])
		return true
	}
	dst := covered[T](m, in.results[0])
	condition, yes, no := operand[uint32](m, in, 0)[:len(dst)], operand[T](m, in, 1)[:len(dst)], operand[T](m, in, 2)[:len(dst)]
	for i := range dst {
		dst[i] = no[i] ^ (yes[i]^no[i])&-T(condition[i])
	}
	return true
}

func convertFrom[T number](m *machine, in *instr) bool {
	x, dst := operand[T](m, in, 0), in.results[0]
	if in.from.IsFloat() && in.to.IsInt() {
		high := math.Ldexp(1, 8*in.to.Size()-int(bit(in.to.IsSigned())))
		low := -high * float64(bit(in.to.IsSigned()))
		for _, v := range x {
			if !(low <= float64(v) && float64(v) < high) {
				return false
			}
		}
	}
	switch in.to {
	case ir.I32:
		convert(covered[int32](m, dst), x)
	case ir.U32:
		convert(covered[uint32](m, dst), x)
	case ir.I64:
		convert(covered[int64](m, dst), x)
	case ir.U64:
		convert(covered[uint64](m, dst), x)
	case ir.F32:
		convert(covered[float32](m, dst), x)
	case ir.F64:
		convert(covered[float64](m, dst), x)
	}
	return true
}

func convert[To, From number](dst []To, x []From) {
	for i, v := range x[:len(dst)] {
		dst[i] = To(v)
	}
}

// addresses sets the covered lanes of dst to in's pointer advanced by its index.
func (m *machine) addresses(in *instr, dst reg) {
	switch in.index {
	case ir.I32:
		advance[int32](m, in, dst)
	case ir.U32:
		advance[uint32](m, in, dst)
	default:
		advance[uint64](m, in, dst)
	}
}

func advance[T integer](m *machine, in *instr, to reg) {
	dst := covered[uint64](m, to)
	index, size := operand[T](m, in, 1)[:len(dst)], uint64(in.from.Elem().Size())
	if in.args[0].uniform {
		base := m.file[in.args[0].at]
		for i := range dst {
			dst[i] = base + uint64(index[i])*size
		}
		return
	}
	base := covered[uint64](m, in.args[0])[:len(dst)]
	for i := range dst {
		dst[i] = base[i] + uint64(index[i])*size
	}
}
