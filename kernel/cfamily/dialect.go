package cfamily

import (
	"github.com/ingot/ingot/kernel/hal"
	"github.com/ingot/ingot/kernel/ir"
)

// A Dialect is one vendor's C++ for GPUs.
//
// Its strings are patterns. $0 to $3 stand for operands, which never need
// parentheses, and $T for the result's type. In the spelling of an operation $I
// is the statement's immediate and $N the subgroup size; for an atomic, $0 is
// the element's address and $S its address space.
type Dialect struct {
	format hal.Format
	header string // The first lines of every kernel.

	// types has C's name for each type that the dialect has, and the stem to
	// which a lane count is added to name a vector of it.
	types map[ir.Type]typeName
	// vector makes a value of the vector type $0 from the lanes $1.
	vector string
	// globalSpace and sharedSpace qualify what a pointer points to.
	globalSpace, sharedSpace string
	// sharedArray declares $0 as $1 elements of $T, aligned to 16 bytes.
	sharedArray string

	// entry opens the function $0, which has the parameters $1 and is only ever
	// launched with $2 invocations in a workgroup.
	entry string
	// direct and indirect are the two ways to receive the argument block.
	direct, indirect passing
	// builtins are the further parameters from which OpLocalID and OpGroupID are read.
	builtins []string

	// operations adds to, and overrides, what is spelled alike in all of C.
	operations map[ir.Op]spelling
	// helpers are defined in the kernels that call them. One may call an earlier one.
	helpers []helper
	// matrices has, for each shape, the definitions of what matrix operations are rendered as.
	matrices map[ir.MatrixShape]string
}

type typeName struct{ scalar, vectorStem string }

// A passing is a parameter, with whatever statement it takes to name the block "args".
type passing struct{ parameter, statement string }

// A spelling has a pattern for each type of an operation's first operand, or of
// its elements if it is a pointer.
type spelling map[ir.Type]string

// otherwise is the key of a spelling's pattern for the types that it does not list.
const otherwise ir.Type = 0

type helper struct{ name, definition string }

// common is what all dialects spell alike.
var common = map[ir.Op]spelling{
	ir.OpAdd: wrapping("+"),
	ir.OpSub: wrapping("-"),
	ir.OpMul: wrapping("*"),
	ir.OpDiv: {otherwise: "$0 / $1"},
	ir.OpRem: {otherwise: "$0 % $1"},
	ir.OpMin: {otherwise: "$0 < $1 ? $0 : $1"},
	ir.OpMax: {otherwise: "$0 < $1 ? $1 : $0"},
	ir.OpNeg: {otherwise: "-$0"},

	ir.OpAnd: {otherwise: "$0 & $1", ir.Bool: "$0 && $1"},
	ir.OpOr:  {otherwise: "$0 | $1", ir.Bool: "$0 || $1"},
	ir.OpXor: {otherwise: "$0 ^ $1", ir.Bool: "$0 != $1"},
	ir.OpNot: {otherwise: "~$0", ir.Bool: "!$0"},
	ir.OpShl: {otherwise: "$0 << $1", ir.I32: "i32(u32($0) << $1)", ir.I64: "i64(u64($0) << $1)"},
	ir.OpShr: {otherwise: "$0 >> $1"},

	ir.OpEq: {otherwise: "$0 == $1"},
	ir.OpNe: {otherwise: "$0 != $1"},
	ir.OpLt: {otherwise: "$0 < $1"},
	ir.OpLe: {otherwise: "$0 <= $1"},

	ir.OpSelect:      {otherwise: "$0 ? $1 : $2"},
	ir.OpConvert:     {otherwise: "$T($0)"},
	ir.OpOffset:      {otherwise: "$0 + $1"},
	ir.OpReinterpret: {otherwise: "($T)$0"},
}

// wrapping spells an operator that C leaves undefined where signed integers overflow.
func wrapping(operator string) spelling {
	return spelling{
		otherwise: "$0 " + operator + " $1",
		ir.I32:    "i32(u32($0) " + operator + " u32($1))",
		ir.I64:    "i64(u64($0) " + operator + " u64($1))",
	}
}

// libm spells a function as <math.h> does: with the suffix f for F32.
func libm(name, operands string) spelling {
	return spelling{ir.F32: name + "f(" + operands + ")", ir.F64: name + "(" + operands + ")"}
}

// pattern returns the spelling of op on t, or "" if d has none.
func (d *Dialect) pattern(op ir.Op, t ir.Type) string {
	for _, s := range []spelling{d.operations[op], common[op]} {
		for _, key := range []ir.Type{t, otherwise} {
			if pattern, ok := s[key]; ok {
				return pattern
			}
		}
	}
	return ""
}
