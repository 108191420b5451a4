package ir

import "fmt"

// An Op says what a statement does. The comments on the constants are the
// definition that every target follows; x, y and z are the statement's Args.
//
// Integers are two's complement and wrap, the signed ones too. Float addition,
// subtraction, multiplication and conversion round to nearest even, and keep
// NaN, infinities and -0; a target never contracts or reassociates them. The
// bits of a computed NaN are unspecified, and a device may flush subnormals.
//
// The few cases called undefined are those on which GPUs differ. They are
// faults even if a later Select discards the result, so guard the operand,
// not the result. The interpreter reports them.
type Op uint8

// Leaves take no operands and stand at the top of the kernel's body.
const (
	// OpConst is the value whose bits are Imm, zero-extended. True is 1.
	OpConst Op = iota + 1
	// OpParam is the argument Kernel.Params[Imm].
	OpParam
	// OpShared declares an array of Imm 32- or 64-bit elements, aligned to 16
	// bytes, that each workgroup has to itself and finds uninitialised. Its
	// result is only ever the first operand of a load, store or atomic.
	OpShared
	// OpLocalID is the invocation's U32 index in its workgroup. Subgroup s is
	// made of the indices from s×SubgroupSize, in lane order; a target that
	// does not promise this derives the index from its subgroup built-ins.
	OpLocalID
	// OpGroupID is the workgroup's U32 index along axis Imm, as the device
	// counts it within one launch.
	OpGroupID

	// Operands and result share one type unless the comment says otherwise.

	OpAdd // x + y
	OpSub // x - y
	OpMul // x × y
	// OpDiv is x / y. Integers truncate, and are undefined for y = 0 and for
	// the most negative x over -1. F32 is within 2.5 units in the last place.
	OpDiv
	// OpRem is x mod y for unsigned integers; undefined for y = 0.
	OpRem
	// OpMulHi is the upper half of the full product of unsigned integers.
	OpMulHi
	// OpFMA is x×y + z for floats. It rounds once, except that a Vulkan driver
	// may round the product too.
	OpFMA
	// OpMin is the lesser operand. If just one is NaN it is the other one, and
	// between zeros of both signs it is either.
	OpMin
	// OpMax is the greater operand, with OpMin's rules.
	OpMax
	// OpNeg flips the sign of a float, zero included.
	OpNeg
	// OpAbs clears the sign of a float.
	OpAbs
	// OpFloor rounds a float towards -∞. Like the next two, it keeps the sign.
	OpFloor
	// OpTrunc rounds a float towards zero.
	OpTrunc
	// OpRoundEven rounds a float to the nearest whole number, ties to even.
	OpRoundEven
	// OpSqrt is √x within 3 units in the last place: NaN below zero, -0 at -0.
	OpSqrt
	// OpExp2 is 2ˣ for F32, within 3 + 2|x| units in the last place: 0 at -∞.
	OpExp2
	// OpLog2 is log₂x for F32, within 2⁻²¹ on [0.5, 2] and 3 units in the last
	// place elsewhere: -∞ at zero, NaN below it.
	OpLog2

	OpAnd // x & y, for integers or Bool; both operands are always evaluated
	OpOr  // x | y, likewise
	OpXor // x ^ y, likewise
	OpNot // ^x for an integer, !x for Bool
	// OpShl is x << y for an integer x and a U32 y; undefined from x's width up.
	OpShl
	// OpShr is x >> y, copying the sign of a signed x, with OpShl's rules.
	OpShr

	// Comparisons take two numbers of one type and give Bool. With a NaN
	// operand OpNe is true and the others are false.

	OpEq // x == y
	OpNe // x != y
	OpLt // x < y
	OpLe // x <= y

	// OpSelect is y if the Bool x is true, else z. They are scalars.
	OpSelect
	// OpConvert changes a number's type. An integer extends by its own
	// signedness or keeps its low bits. A float becomes an integer by
	// truncation, undefined for NaN and where the result would not fit.
	OpConvert
	// OpBitcast reads a number's bits as another type of the same size.
	OpBitcast
	// OpFromF16 widens the binary16 in the low half of a U32 exactly to F32.
	OpFromF16
	// OpToF16 rounds an F32 to the nearest binary16, ties to even and overflow
	// to infinity, and gives its bits as a U32 whose upper half is zero.
	OpToF16

	// OpOffset advances the global pointer x by y elements. Here and in every
	// access the index is an integer of any type, extended to 64 bits by its
	// own signedness before it is scaled. Only an access must be in bounds.
	OpOffset
	// OpReinterpret is the global pointer x with another element type.
	OpReinterpret

	// The rest are effects: they happen where they stand, in order.

	// OpGet reads the variable Kernel.Vars[Imm].
	OpGet
	// OpSet writes x to the variable Kernel.Vars[Imm].
	OpSet
	// OpLoad gives 1, 2 or 4 results, x[y], x[y+1] and so on, from global or
	// shared memory. The address is a multiple of the element's Alignment.
	OpLoad
	// OpStore writes the 1, 2 or 4 operands after y to x[y], x[y+1] and so on,
	// aligned as for OpLoad. They have the element's Loaded type. Imm is 1 if
	// the store may collide with others so marked, and then each element gets
	// one of their values; a target treats both kinds alike.
	OpStore

	// Atomics update the I32 or U32 x[y], global or shared, with z, and give
	// its old value. They are relaxed: they order no other access.

	OpAtomicAdd // also for a global F32
	OpAtomicAnd
	OpAtomicOr
	OpAtomicMax
	// OpAtomicCompareExchange stores a fourth operand if x[y] equals z. It
	// never fails spuriously.
	OpAtomicCompareExchange

	// Subgroup operations take an I32, U32 or F32 x. All the lanes of a
	// subgroup must reach one together, or none of them.

	// OpShuffle is x as the lane y holds it; undefined unless the U32 y is
	// below the subgroup size.
	OpShuffle
	// OpShuffleXor is x as the lane (own lane ^ Imm) holds it.
	OpShuffleXor
	// OpSubgroupAdd gives every lane the same sum of x, taken in any order.
	OpSubgroupAdd

	// Matrix operations work on tiles of the shape Kernel.Matrix, each of which
	// a subgroup holds between its lanes, and are reached as subgroup operations
	// are. Where one touches memory, the tile's lines start at the shared x[y],
	// x[y+z] and so on, without overlap; the U32s y and z are multiples of 4 and
	// the same in every lane. Any lane may be the one that moves an element.

	// OpMatrixZero makes an Accumulator of zeros.
	OpMatrixZero
	// OpMatrixLoad reads a MatrixA or a MatrixB, in the Order Imm.
	OpMatrixLoad
	// OpMatrixMulAdd adds the product of the MatrixA y and the MatrixB z to the
	// Accumulator x, in place. It sums in any order, in at least F32's
	// precision, and may round towards zero.
	OpMatrixMulAdd
	// OpMatrixStore writes a fourth operand, an Accumulator, by rows.
	OpMatrixStore

	// OpBarrier waits for the whole workgroup and makes its earlier accesses,
	// shared and global, visible within it. Every invocation must reach it
	// together, so none may have returned.
	OpBarrier
	// OpIf runs Body if the Bool x is true, else Else. Either may be empty.
	OpIf
	// OpFor runs Body as in for i := x; i < y; i += z, where the integer i is
	// the statement's result and is visible only in Body.
	OpFor
	// OpLoop repeats Body until a break or return.
	OpLoop
	// OpBreak leaves the innermost loop. It is the last statement of its block.
	OpBreak
	// OpReturn ends the invocation. It is the last statement of its block.
	OpReturn
)

var opNames = [...]string{
	OpConst: "const", OpParam: "param", OpShared: "shared", OpLocalID: "local_id", OpGroupID: "group_id",
	OpAdd: "add", OpSub: "sub", OpMul: "mul", OpDiv: "div", OpRem: "rem", OpMulHi: "mul_hi", OpFMA: "fma",
	OpMin: "min", OpMax: "max", OpNeg: "neg", OpAbs: "abs", OpFloor: "floor", OpTrunc: "trunc",
	OpRoundEven: "round_even", OpSqrt: "sqrt", OpExp2: "exp2", OpLog2: "log2",
	OpAnd: "and", OpOr: "or", OpXor: "xor", OpNot: "not", OpShl: "shl", OpShr: "shr",
	OpEq: "eq", OpNe: "ne", OpLt: "lt", OpLe: "le",
	OpSelect: "select", OpConvert: "convert", OpBitcast: "bitcast", OpFromF16: "from_f16", OpToF16: "to_f16",
	OpOffset: "offset", OpReinterpret: "reinterpret",
	OpGet: "get", OpSet: "set", OpLoad: "load", OpStore: "store",
	OpAtomicAdd: "atomic_add", OpAtomicAnd: "atomic_and", OpAtomicOr: "atomic_or", OpAtomicMax: "atomic_max",
	OpAtomicCompareExchange: "atomic_compare_exchange",
	OpShuffle:               "shuffle", OpShuffleXor: "shuffle_xor", OpSubgroupAdd: "subgroup_add",
	OpMatrixZero: "matrix_zero", OpMatrixLoad: "matrix_load", OpMatrixMulAdd: "matrix_mul_add", OpMatrixStore: "matrix_store",
	OpBarrier: "barrier", OpIf: "if", OpFor: "for", OpLoop: "loop", OpBreak: "break", OpReturn: "return",
}

func (op Op) String() string {
	if op == 0 || int(op) >= len(opNames) {
		return fmt.Sprintf("Op(%d)", uint8(op))
	}
	return opNames[op]
}

// IsPure reports whether op's one result depends on its operands alone.
func (op Op) IsPure() bool { return OpConst <= op && op <= OpReinterpret }

// IsAtomic reports whether op is an atomic update of memory.
func (op Op) IsAtomic() bool { return OpAtomicAdd <= op && op <= OpAtomicCompareExchange }

// IsSubgroup reports whether op exchanges values between the lanes of a subgroup.
func (op Op) IsSubgroup() bool { return OpShuffle <= op && op <= OpSubgroupAdd }

// IsMatrix reports whether op needs a matrix unit.
func (op Op) IsMatrix() bool { return OpMatrixZero <= op && op <= OpMatrixStore }

func (op Op) isLeaf() bool       { return OpConst <= op && op <= OpGroupID }
func (op Op) isComparison() bool { return OpEq <= op && op <= OpLe }
func (op Op) endsBlock() bool    { return op == OpBreak || op == OpReturn }
