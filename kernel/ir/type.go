package ir

import "fmt"

// A Type is a scalar, a narrow memory element, a pointer to either, or a matrix.
type Type uint8

// Values have the types Bool to F64. I8 to U16 exist only in global memory:
// loading one extends it to I32 or U32, and storing one keeps the low bits.
const (
	Bool Type = iota + 1
	I32
	U32
	I64
	U64
	F32
	F64
	I8
	U8
	I16
	U16

	// Only matrix operations make and take these; see [MatrixShape].
	MatrixA
	MatrixB
	Accumulator
)

const (
	globalBit   Type = 0x10
	sharedBit   Type = 0x20
	readOnlyBit Type = 0x40
	elemMask    Type = 0x0f
)

var typeNames = [...]string{
	Bool: "bool", I32: "i32", U32: "u32", I64: "i64", U64: "u64", F32: "f32", F64: "f64",
	I8: "i8", U8: "u8", I16: "i16", U16: "u16",
	MatrixA: "matrix_a", MatrixB: "matrix_b", Accumulator: "accumulator",
}

// IsScalar reports whether t is one of Bool to F64.
func (t Type) IsScalar() bool { return Bool <= t && t <= F64 }

// IsInt reports whether t is I32, U32, I64 or U64.
func (t Type) IsInt() bool { return I32 <= t && t <= U64 }

// IsFloat reports whether t is F32 or F64.
func (t Type) IsFloat() bool { return t == F32 || t == F64 }

// IsSigned reports whether t is a signed integer of any width.
func (t Type) IsSigned() bool { return t == I32 || t == I64 || t == I8 || t == I16 }

// IsPointer reports whether t points to global or shared memory.
func (t Type) IsPointer() bool { return t&(globalBit|sharedBit) != 0 }

// IsShared reports whether t is the type of a shared array.
func (t Type) IsShared() bool { return t&sharedBit != 0 }

// IsReadOnly reports whether t is a pointer that cannot be written through.
// The memory may still change through another pointer: all pointers may alias.
func (t Type) IsReadOnly() bool { return t&readOnlyBit != 0 }

// Elem returns the element type of a pointer.
func (t Type) Elem() Type { return t & elemMask }

// Loaded returns the type of the value that loading an element of type t gives.
func (t Type) Loaded() Type {
	switch t {
	case I8, I16:
		return I32
	case U8, U16:
		return U32
	}
	return t
}

// Size returns the bytes that t takes in memory or as an argument, and 0 for Bool.
func (t Type) Size() int {
	switch t {
	case Bool:
		return 0
	case I8, U8:
		return 1
	case I16, U16:
		return 2
	case I32, U32, F32:
		return 4
	}
	return 8
}

// Alignment returns the alignment in bytes that an access to the given number
// of adjacent elements of type t needs: their size, up to 16.
func (t Type) Alignment(lanes int) int { return min(16, lanes*t.Size()) }

func (t Type) String() string {
	switch {
	case t.IsShared():
		return "shared " + t.Elem().String()
	case t.IsPointer() && t.IsReadOnly():
		return "*const " + t.Elem().String()
	case t.IsPointer():
		return "*" + t.Elem().String()
	case Bool <= t && t <= Accumulator:
		return typeNames[t]
	}
	return fmt.Sprintf("Type(%d)", uint8(t))
}

func (t Type) isUnsigned() bool { return t == U32 || t == U64 }
func (t Type) isNumber() bool   { return I32 <= t && t <= F64 }
func (t Type) isElement() bool  { return I32 <= t && t <= U16 }

func (t Type) isGlobal() bool {
	return t&^(elemMask|readOnlyBit) == globalBit && t.Elem().isElement()
}

func (t Type) isSharedArray() bool { return t&^elemMask == sharedBit && t.Elem().isNumber() }

// ones returns the bit pattern of t with every bit set.
func (t Type) ones() uint64 {
	if t == Bool {
		return 1
	}
	return ^uint64(0) >> (64 - 8*t.Size())
}
