package spirv

import (
	"math"

	"github.com/ingot/ingot/kernel/ir"
	"github.com/ingot/ingot/kernel/spirv/internal/spv"
)

// variants are the instructions for one operation by the kind of its operands.
// The unsigned one serves for any that is left out.
type variants struct{ unsigned, signed, float, logical uint32 }

func (v variants) of(t ir.Type) uint32 {
	switch {
	case t.IsSigned() && v.signed != 0:
		return v.signed
	case t.IsFloat() && v.float != 0:
		return v.float
	case t == ir.Bool && v.logical != 0:
		return v.logical
	}
	return v.unsigned
}

var coreInstructions = map[ir.Op]variants{
	ir.OpAdd:    {unsigned: spv.OpIAdd, float: spv.OpFAdd},
	ir.OpSub:    {unsigned: spv.OpISub, float: spv.OpFSub},
	ir.OpMul:    {unsigned: spv.OpIMul, float: spv.OpFMul},
	ir.OpDiv:    {unsigned: spv.OpUDiv, signed: spv.OpSDiv, float: spv.OpFDiv},
	ir.OpRem:    {unsigned: spv.OpUMod},
	ir.OpNeg:    {float: spv.OpFNegate},
	ir.OpAnd:    {unsigned: spv.OpBitwiseAnd, logical: spv.OpLogicalAnd},
	ir.OpOr:     {unsigned: spv.OpBitwiseOr, logical: spv.OpLogicalOr},
	ir.OpXor:    {unsigned: spv.OpBitwiseXor, logical: spv.OpLogicalNotEqual},
	ir.OpNot:    {unsigned: spv.OpNot, logical: spv.OpLogicalNot},
	ir.OpShl:    {unsigned: spv.OpShiftLeftLogical},
	ir.OpShr:    {unsigned: spv.OpShiftRightLogical, signed: spv.OpShiftRightArithmetic},
	ir.OpEq:     {unsigned: spv.OpIEqual, float: spv.OpFOrdEqual},
	ir.OpNe:     {unsigned: spv.OpINotEqual, float: spv.OpFUnordNotEqual},
	ir.OpLt:     {unsigned: spv.OpULessThan, signed: spv.OpSLessThan, float: spv.OpFOrdLessThan},
	ir.OpLe:     {unsigned: spv.OpULessThanEqual, signed: spv.OpSLessThanEqual, float: spv.OpFOrdLessThanEqual},
	ir.OpSelect: {logical: spv.OpSelect},
}

var glslInstructions = map[ir.Op]variants{
	ir.OpMin:       {unsigned: spv.GLSLstd450UMin, signed: spv.GLSLstd450SMin, float: spv.GLSLstd450NMin},
	ir.OpMax:       {unsigned: spv.GLSLstd450UMax, signed: spv.GLSLstd450SMax, float: spv.GLSLstd450NMax},
	ir.OpFMA:       {float: spv.GLSLstd450Fma},
	ir.OpAbs:       {float: spv.GLSLstd450FAbs},
	ir.OpFloor:     {float: spv.GLSLstd450Floor},
	ir.OpTrunc:     {float: spv.GLSLstd450Trunc},
	ir.OpRoundEven: {float: spv.GLSLstd450RoundEven},
	ir.OpSqrt:      {float: spv.GLSLstd450Sqrt},
	ir.OpExp2:      {float: spv.GLSLstd450Exp2},
	ir.OpLog2:      {float: spv.GLSLstd450Log2},
}

// arithmetic emits a scalar operation that gives a to, and whose first operand is a from.
func (e *emitter) arithmetic(op ir.Op, to, from ir.Type, args []id) id {
	switch op {
	case ir.OpConvert:
		return e.convert(to, from, args[0])
	case ir.OpBitcast:
		if to.IsInt() && from.IsInt() {
			return args[0]
		}
		return e.op(spv.OpBitcast, e.scalar(to), args[0])
	case ir.OpMulHi:
		return e.mulHi(to, args[0], args[1])
	case ir.OpFromF16:
		return e.fromF16(args[0])
	case ir.OpToF16:
		return e.toF16(args[0])
	case ir.OpRoundEven, ir.OpFloor, ir.OpTrunc:
		if e.target.LooseRounding {
			return e.round(op, to, args[0])
		}
	}
	var result id
	if core, ok := coreInstructions[op]; ok {
		result = e.op(core.of(from), e.scalar(to), args...)
	} else {
		result = e.glsl(glslInstructions[op].of(from), e.scalar(to), args...)
	}
	if to.IsFloat() && (op == ir.OpAdd || op == ir.OpSub || op == ir.OpMul || op == ir.OpDiv || op == ir.OpFMA) {
		// Despite its name, this forbids reassociation too.
		e.annotations.add(spv.OpDecorate, result, spv.DecorationNoContraction)
	}
	return result
}

// apply is arithmetic for an operation whose operands and result have one type.
func (e *emitter) apply(op ir.Op, t ir.Type, args ...id) id { return e.arithmetic(op, t, t, args) }

func (e *emitter) convert(to, from ir.Type, x id) id {
	var opcode uint32
	switch {
	case to.IsFloat():
		opcode = variants{unsigned: spv.OpConvertUToF, signed: spv.OpConvertSToF, float: spv.OpFConvert}.of(from)
	case from.IsFloat():
		opcode = variants{unsigned: spv.OpConvertFToU, signed: spv.OpConvertFToS}.of(to)
	case to.Size() == from.Size():
		return x
	default:
		opcode = extension.of(from)
	}
	return e.op(opcode, e.scalar(to), x)
}

// extension changes the width of an integer.
var extension = variants{unsigned: spv.OpUConvert, signed: spv.OpSConvert}

func (e *emitter) f32(x float64) id { return e.constant(ir.F32, uint64(math.Float32bits(float32(x)))) }

func (e *emitter) float(t ir.Type, x float64) id {
	if t == ir.F64 {
		return e.constant(t, math.Float64bits(x))
	}
	return e.f32(x)
}

// selectFloat computes a choice between -1 and 0, or 1 and -0, as the floor of -½ or 0. Mesa 22 would
// make it a conversion of the condition, which gives the zero the sign of the one; it sees through arithmetic.
func (e *emitter) selectFloat(t ir.Type, condition, then, otherwise ir.ID) id {
	c, a, b := e.values[condition], e.values[then], e.values[otherwise]
	choose := func(a, b id) id { return e.op(spv.OpSelect, e.scalar(t), c, a, b) }
	if e.kernel.Defs[then].Op != ir.OpConst || e.kernel.Defs[otherwise].Op != ir.OpConst {
		return choose(a, b)
	}
	value := func(v ir.ID) float64 {
		if t == ir.F32 {
			return float64(math.Float32frombits(uint32(e.kernel.Defs[v].Imm)))
		}
		return math.Float64frombits(e.kernel.Defs[v].Imm)
	}
	x, y := value(then), value(otherwise)
	if x*y != 0 || math.Abs(x+y) != 1 || math.Signbit(x) == math.Signbit(y) {
		return choose(a, b)
	}
	result := e.apply(ir.OpFloor, t, choose(e.float(t, 0-math.Abs(x)/2), e.float(t, 0-math.Abs(y)/2)))
	if x+y > 0 {
		return e.apply(ir.OpNeg, t, result)
	}
	return result
}

// divide improves on Vulkan's F32 division, for which a GPU multiplies by the
// reciprocal. That flushes to zero for divisors above 2¹²⁶, so they are scaled
// first. It also makes 41/41 less than 1, so the quotient is corrected by its
// residual, which a fused multiply-add gives exactly.
func (e *emitter) divide(x, y ir.ID) id {
	const largest = 0x1p126
	op := func(op ir.Op, args ...id) id { return e.apply(op, ir.F32, args...) }
	test := func(op ir.Op, a, b id) id { return e.arithmetic(op, ir.Bool, ir.F32, []id{a, b}) }
	a, b := e.values[x], e.values[y]
	if def := e.kernel.Defs[y]; def.Op != ir.OpConst || uint32(def.Imm)&math.MaxInt32 > math.Float32bits(largest) {
		scale := e.op(spv.OpSelect, e.scalar(ir.F32), test(ir.OpLt, e.f32(largest), op(ir.OpAbs, b)), e.f32(0.25), e.f32(1))
		a, b = op(ir.OpMul, a, scale), op(ir.OpMul, b, scale)
	}
	quotient := op(ir.OpDiv, a, b)
	if !e.target.Controls32.KeepSpecials {
		return quotient // The driver could drop the test for a correction that is not finite.
	}
	residual := op(ir.OpFMA, op(ir.OpNeg, quotient), b, a)
	corrected := op(ir.OpFMA, residual, op(ir.OpDiv, e.f32(1), b), quotient)
	// Adding a residual of zero could turn -0 into 0.
	helps := e.apply(ir.OpAnd, ir.Bool, test(ir.OpNe, residual, e.f32(0)), test(ir.OpLt, op(ir.OpAbs, corrected), e.f32(math.Inf(1))))
	return e.op(spv.OpSelect, e.scalar(ir.F32), helps, corrected, quotient)
}

// wide emits an instruction that gives the low and high words of a U32 result.
func (e *emitter) wide(opcode uint32, x, y id) (low, high id) {
	u32 := e.scalar(ir.U32)
	pair := e.op(opcode, e.typeOf(spv.OpTypeStruct, u32, u32), x, y)
	return e.op(spv.OpCompositeExtract, u32, pair, 0), e.op(spv.OpCompositeExtract, u32, pair, 1)
}

// mulHi multiplies U64s by words: no shading language produces a 64-bit
// OpUMulExtended, so drivers cannot be trusted with one.
func (e *emitter) mulHi(t ir.Type, x, y id) id {
	if t == ir.U32 {
		_, high := e.wide(spv.OpUMulExtended, x, y)
		return high
	}
	words := func(v id) (low, high id) {
		return e.convert(ir.U32, t, v), e.convert(ir.U32, t, e.apply(ir.OpShr, t, v, e.u32(32)))
	}
	add := func(a, b id) id { return e.apply(ir.OpAdd, t, a, b) }
	// Mul returns the two words of a·b, each as a U64.
	mul := func(a, b id) (low, high id) {
		low, high = e.wide(spv.OpUMulExtended, a, b)
		return e.convert(t, ir.U32, low), e.convert(t, ir.U32, high)
	}
	x0, x1 := words(x)
	y0, y1 := words(y)
	_, high00 := mul(x0, y0)
	low01, high01 := mul(x0, y1)
	low10, high10 := mul(x1, y0)
	low11, high11 := mul(x1, y1)
	carry := e.apply(ir.OpShr, t, add(high00, add(low01, low10)), e.u32(32))
	return add(add(e.apply(ir.OpShl, t, high11, e.u32(32)), low11), add(add(high01, high10), carry))
}

// round does without the device's instructions: adding 2⁵² or 2²³ leaves no bit for a fraction.
func (e *emitter) round(op ir.Op, t ir.Type, x id) id {
	number, whole := func(v float64) id { return e.float(t, v) }, 0x1p23
	if t == ir.F64 {
		whole = 0x1p52
	}
	ifLess := func(a, b, then, otherwise id) id {
		return e.op(spv.OpSelect, e.scalar(t), e.arithmetic(ir.OpLt, ir.Bool, t, []id{a, b}), then, otherwise)
	}
	atMost := func(limit, near id) id { return ifLess(limit, near, e.apply(ir.OpSub, t, near, number(1)), near) }
	size, shift := e.apply(ir.OpAbs, t, x), number(whole)
	rounded := ifLess(size, shift, e.apply(ir.OpSub, t, e.apply(ir.OpAdd, t, size, shift), shift), size)
	if op == ir.OpTrunc {
		rounded = atMost(size, rounded)
	}
	rounded = ifLess(x, number(0), e.apply(ir.OpNeg, t, rounded), ifLess(number(0), x, rounded, x))
	if op == ir.OpFloor {
		rounded = atMost(x, rounded)
	}
	return rounded
}
