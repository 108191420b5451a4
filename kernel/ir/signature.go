package ir

import (
	"fmt"
	"slices"
)

// checkTypes holds each operation's typing rule, for the builder and the verifier alike.
func checkTypes(op Op, results, args []Type) error {
	ok, rule := wellTyped(op, results, args)
	if ok {
		return nil
	}
	// The copies keep the arguments of a successful check off the heap.
	return fmt.Errorf("%v cannot take %v and give %v: it needs %s", op, slices.Clone(args), slices.Clone(results), rule)
}

func wellTyped(op Op, results, args []Type) (ok bool, rule string) {
	var t, x, y Type // the first result and the first two operands, where there are any
	if len(results) > 0 {
		t = results[0]
	}
	if len(args) > 0 {
		x = args[0]
	}
	if len(args) > 1 {
		y = args[1]
	}
	takes := func(types ...Type) bool { return len(results) == 1 && slices.Equal(args, types) }

	switch op {
	case OpConst, OpGet:
		return takes() && t.IsScalar(), "a scalar result"
	case OpParam:
		return takes() && (t.isNumber() || t.isGlobal()), "a number or a global pointer as its result"
	case OpShared:
		return takes() && t.isSharedArray(), "a shared array of 32- or 64-bit numbers as its result"
	case OpLocalID, OpGroupID:
		return takes() && t == U32, "a u32 result"
	case OpAdd, OpSub, OpMul, OpDiv, OpMin, OpMax:
		return takes(t, t) && t.isNumber(), "two numbers of one type; use Convert"
	case OpRem, OpMulHi:
		return takes(t, t) && t.isUnsigned(), "two unsigned integers of one type"
	case OpFMA:
		return takes(t, t, t) && t.IsFloat(), "three floats of one type"
	case OpNeg, OpAbs, OpFloor, OpTrunc, OpRoundEven, OpSqrt:
		return takes(t) && t.IsFloat(), "a float"
	case OpExp2, OpLog2:
		return takes(t) && t == F32, "an f32"
	case OpAnd, OpOr, OpXor:
		return takes(t, t) && (t.IsInt() || t == Bool), "two integers of one type, or two bools"
	case OpNot:
		return takes(t) && (t.IsInt() || t == Bool), "an integer or a bool"
	case OpShl, OpShr:
		return takes(t, U32) && t.IsInt(), "an integer and a u32 count"
	case OpEq, OpNe, OpLt, OpLe:
		return takes(x, x) && x.isNumber() && t == Bool, "two numbers of one type; use Convert"
	case OpSelect:
		return takes(Bool, t, t) && t.IsScalar(), "a bool and two scalars of one type"
	case OpConvert:
		return takes(x) && x.isNumber() && t.isNumber() && x != t, "two different types of 32- or 64-bit number"
	case OpBitcast:
		return takes(x) && x.isNumber() && t.isNumber() && x != t && x.Size() == t.Size(), "two different number types of one size"
	case OpFromF16:
		return takes(U32) && t == F32, "a u32"
	case OpToF16:
		return takes(F32) && t == U32, "an f32"
	case OpOffset:
		return takes(t, y) && t.isGlobal() && y.IsInt(), "a global pointer and an integer"
	case OpReinterpret:
		return takes(x) && x.isGlobal() && t.isGlobal() && x.IsReadOnly() == t.IsReadOnly(), "a global pointer, which stays as writable as it was"
	case OpSet:
		return len(results) == 0 && len(args) == 1 && x.IsScalar(), "a scalar"
	case OpLoad, OpStore, OpAtomicAdd, OpAtomicAnd, OpAtomicOr, OpAtomicMax, OpAtomicCompareExchange:
		if !(x.isGlobal() || x.isSharedArray()) || !y.IsInt() {
			return false, "a pointer and an integer index"
		}
		return wellTypedAccess(op, x, results, args[2:])
	case OpShuffle:
		return takes(t, U32) && t.isNumber() && t.Size() == 4, "a 32-bit number and a u32 lane"
	case OpShuffleXor, OpSubgroupAdd:
		return takes(t) && t.isNumber() && t.Size() == 4, "a 32-bit number"
	case OpMatrixZero:
		return takes() && t == Accumulator, "an accumulator as its result"
	case OpMatrixLoad:
		return takes(x, U32, U32) && x.isSharedArray() && (t == MatrixA || t == MatrixB), "a shared array, a u32 index and pitch, and MatrixA or MatrixB"
	case OpMatrixMulAdd:
		return len(results) == 0 && slices.Equal(args, []Type{Accumulator, MatrixA, MatrixB}), "an accumulator, a MatrixA and a MatrixB"
	case OpMatrixStore:
		return len(results) == 0 && slices.Equal(args, []Type{F32 | sharedBit, U32, U32, Accumulator}), "a shared array of f32, a u32 index and pitch, and an accumulator"
	case OpIf:
		return len(results) == 0 && len(args) == 1 && x == Bool, "a bool; compare the value with something"
	case OpFor:
		return takes(t, t, t) && t.IsInt(), "a start, an end and a step of one integer type"
	case OpBarrier, OpLoop, OpBreak, OpReturn:
		return len(results) == 0 && len(args) == 0, "no operands"
	}
	return false, "to be one of the Op constants"
}

func wellTypedAccess(op Op, pointer Type, results, values []Type) (ok bool, rule string) {
	elem := pointer.Elem()
	areLanes := func(types []Type) bool {
		return isLaneCount(len(types)) && !slices.ContainsFunc(types, func(t Type) bool { return t != elem.Loaded() })
	}
	switch {
	case op == OpLoad:
		return areLanes(results) && len(values) == 0, "1, 2 or 4 results of the element's type"
	case pointer.IsReadOnly():
		return false, "a pointer that is not read-only; declare it with Output"
	case op == OpStore:
		return areLanes(values) && len(results) == 0, "1, 2 or 4 values of the element's type; use Convert"
	}
	operands := 1
	if op == OpAtomicCompareExchange {
		operands = 2
	}
	supported := elem == I32 || elem == U32 || elem == F32 && op == OpAtomicAdd && !pointer.IsShared()
	return supported && len(results) == 1 && areLanes(results) && len(values) == operands && areLanes(values),
		"i32 or u32 memory, or global f32 for an addition, and operands of that type"
}
