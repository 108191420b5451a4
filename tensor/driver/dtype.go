package driver

import "strconv"

// A DType is the type of a tensor's elements. The zero value is not a type.
type DType uint8

// The types that can be computed with.
const (
	Bool DType = iota + 1 // One byte, 0 or 1.
	I8
	I16
	I32
	I64
	U8
	U16
	U32
	U64
	F16
	BF16
	F32
	F64

	// Storage formats of one byte an element.

	F8E4M3 // No infinities; the largest value is 448.
	F8E5M2

	// Storage formats that quantize blocks of elements, laid out as in GGUF.

	Q4_0
	Q5_0
	Q8_0
	Q4_K
	Q5_K
	Q6_K

	dtypeCount
)

var dtypes = [dtypeCount]struct {
	name         string
	size, length int // Bytes and elements in a block.
}{
	Bool: {"bool", 1, 1},
	I8:   {"i8", 1, 1}, I16: {"i16", 2, 1}, I32: {"i32", 4, 1}, I64: {"i64", 8, 1},
	U8: {"u8", 1, 1}, U16: {"u16", 2, 1}, U32: {"u32", 4, 1}, U64: {"u64", 8, 1},
	F16: {"f16", 2, 1}, BF16: {"bf16", 2, 1}, F32: {"f32", 4, 1}, F64: {"f64", 8, 1},
	F8E4M3: {"f8e4m3", 1, 1}, F8E5M2: {"f8e5m2", 1, 1},
	Q4_0: {"q4_0", 18, 32}, Q5_0: {"q5_0", 22, 32}, Q8_0: {"q8_0", 34, 32},
	Q4_K: {"q4_k", 144, 256}, Q5_K: {"q5_k", 176, 256}, Q6_K: {"q6_k", 210, 256},
}

// Valid reports whether d is one of the declared types.
func (d DType) Valid() bool { return d >= Bool && d < dtypeCount }

func (d DType) String() string {
	if !d.Valid() {
		return "DType(" + strconv.Itoa(int(d)) + ")"
	}
	return dtypes[d].name
}

// Size returns the bytes in one block, which for all but the quantized formats
// is one element.
func (d DType) Size() int {
	if !d.Valid() {
		return 0
	}
	return dtypes[d].size
}

// BlockLen returns the number of elements that are stored together.
func (d DType) BlockLen() int {
	if !d.IsQuantized() {
		return 1
	}
	return dtypes[d].length
}

// Bytes returns the size of n elements, which must be whole blocks.
func (d DType) Bytes(n int) int {
	if d.IsQuantized() {
		n /= dtypes[d].length
	}
	return n * d.Size()
}

// IsSigned reports whether d is a signed integer type.
func (d DType) IsSigned() bool { return d >= I8 && d <= I64 }

// IsInteger reports whether d is an integer type, signed or not.
func (d DType) IsInteger() bool { return d >= I8 && d <= U64 }

// IsFloat reports whether d is F16, BF16, F32 or F64.
func (d DType) IsFloat() bool { return d >= F16 && d <= F64 }

// IsQuantized reports whether d stores its elements in blocks.
func (d DType) IsQuantized() bool { return d >= Q4_0 && d < dtypeCount }

// Compute returns the type in which arithmetic on d is done: F32 for the
// floating-point types narrower than it, and otherwise d.
func (d DType) Compute() DType {
	if d == F16 || d == BF16 || d >= F8E4M3 && d.Valid() {
		return F32
	}
	return d
}
