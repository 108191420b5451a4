package driver

import "strconv"

// An Op is one step of a [Program].
//
// Integer arithmetic wraps at the width of its dtype. Floating-point arithmetic
// follows IEEE 754, and the functions follow C99 on NaN, infinities and signed
// zeros and are accurate to a few units in the last place. A backend may
// contract a multiply and an add, and a GPU may flush subnormals in arithmetic.
type Op uint8

// The operations.
const (
	OpInput Op = iota + 1 // The element of input number Instr.Value.
	OpParam               // The scalar Map.Params[Instr.Value].
	OpConst               // The scalar whose Bits are Instr.Value.
	OpIndex               // The element's position in row-major order, cast from a U64.

	// OpCast rounds to the nearest float, ties to even; wraps between integers;
	// truncates a float toward zero, saturating, with NaN giving 0; and gives
	// x ≠ 0 as a Bool. The floats narrower than F32 convert to and from F32 only.
	OpCast

	OpNeg
	OpAbs
	OpFloor
	OpCeil
	OpTrunc
	OpRound // To the nearest whole number, ties to even.
	OpSqrt
	OpExp
	OpExp2
	OpExpm1
	OpLog
	OpLog2
	OpLog10
	OpLog1p
	OpSin
	OpCos
	OpTan
	OpTanh
	OpErf
	OpErfc
	OpNot

	OpAdd
	OpSub
	OpMul
	// OpDiv on integers truncates toward zero; the most negative value over -1
	// wraps, and a zero divisor gives 0 and raises [FaultDivide].
	OpDiv
	// OpRem is what a truncated division leaves, exactly, with the dividend's
	// sign. On integers a zero divisor gives 0 and raises [FaultDivide].
	OpRem
	OpPow
	OpAtan2 // The angle of the point whose ordinate is the first operand.
	OpCopySign
	OpMax // NaN if either operand is. Zeros of either sign are equal.
	OpMin
	OpAnd
	OpOr
	OpXor
	// OpShl and OpShr shift every bit out if the count is negative or not below
	// the width. OpShr copies the sign of a signed integer.
	OpShl
	OpShr
	OpEq
	OpLt
	OpLe

	OpWhere // The second operand if the first is true, and otherwise the third.

	opCount
)

func isAny(DType) bool      { return true }
func isNumber(d DType) bool { return d != Bool }
func isBits(d DType) bool   { return !d.IsFloat() }

var opTable = [opCount]struct {
	name    string
	arity   int
	accepts func(DType) bool
}{
	OpInput:    {"Input", 0, isAny},
	OpParam:    {"Param", 0, isAny},
	OpConst:    {"Const", 0, isAny},
	OpIndex:    {"Index", 0, isAny},
	OpCast:     {"Cast", 1, isAny},
	OpNeg:      {"Neg", 1, isNumber},
	OpAbs:      {"Abs", 1, isNumber},
	OpFloor:    {"Floor", 1, DType.IsFloat},
	OpCeil:     {"Ceil", 1, DType.IsFloat},
	OpTrunc:    {"Trunc", 1, DType.IsFloat},
	OpRound:    {"Round", 1, DType.IsFloat},
	OpSqrt:     {"Sqrt", 1, DType.IsFloat},
	OpExp:      {"Exp", 1, DType.IsFloat},
	OpExp2:     {"Exp2", 1, DType.IsFloat},
	OpExpm1:    {"Expm1", 1, DType.IsFloat},
	OpLog:      {"Log", 1, DType.IsFloat},
	OpLog2:     {"Log2", 1, DType.IsFloat},
	OpLog10:    {"Log10", 1, DType.IsFloat},
	OpLog1p:    {"Log1p", 1, DType.IsFloat},
	OpSin:      {"Sin", 1, DType.IsFloat},
	OpCos:      {"Cos", 1, DType.IsFloat},
	OpTan:      {"Tan", 1, DType.IsFloat},
	OpTanh:     {"Tanh", 1, DType.IsFloat},
	OpErf:      {"Erf", 1, DType.IsFloat},
	OpErfc:     {"Erfc", 1, DType.IsFloat},
	OpNot:      {"Not", 1, isBits},
	OpAdd:      {"Add", 2, isNumber},
	OpSub:      {"Sub", 2, isNumber},
	OpMul:      {"Mul", 2, isNumber},
	OpDiv:      {"Div", 2, isNumber},
	OpRem:      {"Rem", 2, isNumber},
	OpPow:      {"Pow", 2, DType.IsFloat},
	OpAtan2:    {"Atan2", 2, DType.IsFloat},
	OpCopySign: {"CopySign", 2, DType.IsFloat},
	OpMax:      {"Max", 2, isNumber},
	OpMin:      {"Min", 2, isNumber},
	OpAnd:      {"And", 2, isBits},
	OpOr:       {"Or", 2, isBits},
	OpXor:      {"Xor", 2, isBits},
	OpShl:      {"Shl", 2, DType.IsInteger},
	OpShr:      {"Shr", 2, DType.IsInteger},
	OpEq:       {"Eq", 2, isAny},
	OpLt:       {"Lt", 2, isNumber},
	OpLe:       {"Le", 2, isNumber},
	OpWhere:    {"Where", 3, isAny},
}

func (op Op) String() string {
	if op == 0 || op >= opCount {
		return "Op(" + strconv.Itoa(int(op)) + ")"
	}
	return opTable[op].name
}

// Arity returns the number of operands.
func (op Op) Arity() int {
	if op >= opCount {
		return 0
	}
	return opTable[op].arity
}
