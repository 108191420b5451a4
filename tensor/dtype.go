package tensor

import (
	"strconv"
	"unsafe"

	"github.com/ingot/ingot/internal/narrow"
	"github.com/ingot/ingot/tensor/driver"
)

// A DType is the type of a tensor's elements.
type DType = driver.DType

// The dtypes that can be computed with.
const (
	Bool = driver.Bool
	I8   = driver.I8
	I16  = driver.I16
	I32  = driver.I32
	I64  = driver.I64
	U8   = driver.U8
	U16  = driver.U16
	U32  = driver.U32
	U64  = driver.U64
	F16  = driver.F16
	BF16 = driver.BF16
	F32  = driver.F32
	F64  = driver.F64
)

// The storage formats, which have no Go element type: see [FromBytes]. The
// quantized ones store blocks of 32 or 256 elements along the last dimension,
// as GGUF does, and can be viewed only in whole blocks.
const (
	F8E4M3 = driver.F8E4M3
	F8E5M2 = driver.F8E5M2
	Q4_0   = driver.Q4_0
	Q5_0   = driver.Q5_0
	Q8_0   = driver.Q8_0
	Q4_K   = driver.Q4_K
	Q5_K   = driver.Q5_K
	Q6_K   = driver.Q6_K
)

// A Float16 is the bits of an IEEE 754 half-precision number.
type Float16 uint16

// NewFloat16 rounds x to the nearest Float16, ties to even.
func NewFloat16(x float32) Float16 { return Float16(narrow.F16(x)) }

// Float32 returns h exactly.
func (h Float16) Float32() float32 { return narrow.FromF16(uint16(h)) }

func (h Float16) String() string { return strconv.FormatFloat(float64(h.Float32()), 'g', -1, 32) }

// A BFloat16 is the upper 16 bits of a float32.
type BFloat16 uint16

// NewBFloat16 rounds x to the nearest BFloat16, ties to even.
func NewBFloat16(x float32) BFloat16 { return BFloat16(narrow.BF16(x)) }

// Float32 returns h exactly.
func (h BFloat16) Float32() float32 { return narrow.FromBF16(uint16(h)) }

func (h BFloat16) String() string { return strconv.FormatFloat(float64(h.Float32()), 'g', -1, 32) }

// Element is the Go types that have a dtype. An int is the integer dtype of its width.
type Element interface {
	bool | int | int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64 | Float16 | BFloat16 | float32 | float64
}

// DTypeOf returns the dtype of T.
func DTypeOf[T Element]() DType {
	switch any((*T)(nil)).(type) {
	case *bool:
		return Bool
	case *int8:
		return I8
	case *int16:
		return I16
	case *uint8:
		return U8
	case *uint16:
		return U16
	case *uint32:
		return U32
	case *uint64:
		return U64
	case *Float16:
		return F16
	case *BFloat16:
		return BF16
	case *float32:
		return F32
	case *float64:
		return F64
	}
	if unsafe.Sizeof(*new(T)) == 4 {
		return I32
	}
	return I64
}

func bytesOf[T Element](values []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*int(unsafe.Sizeof(*new(T))))
}
