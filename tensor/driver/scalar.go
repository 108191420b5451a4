package driver

import (
	"math"
	"reflect"
)

// A Scalar is one value of a type that arithmetic is done in.
type Scalar struct {
	DType DType
	// Bits holds a float's IEEE encoding at its own width, an integer extended
	// to 64 bits by its sign, or 0 or 1 for Bool.
	Bits uint64
}

// ScalarOf converts a Go bool, integer or float, or one of package tensor's
// half-precision numbers, to d.Compute(). Floats round; a value that an integer
// type or Bool cannot hold exactly is an error.
func ScalarOf(d DType, value any) (Scalar, error) {
	var (
		float           float64
		integer         uint64
		negative, whole = false, true
	)
	v := reflect.ValueOf(value)
	// Go sees an integer in a half-precision number, and it is only the encoding.
	if v.Kind() == reflect.Uint16 {
		if half, ok := value.(interface{ Float32() float32 }); ok {
			v = reflect.ValueOf(half.Float32())
		}
	}
	switch {
	case v.CanInt():
		float, integer, negative = float64(v.Int()), uint64(v.Int()), v.Int() < 0
	case v.CanUint():
		float, integer = float64(v.Uint()), v.Uint()
	case v.CanFloat():
		float, negative = v.Float(), v.Float() < 0
		whole = float == math.Trunc(float) && float >= -1<<63 && float < 1<<64
		if integer = uint64(float); negative {
			integer = uint64(int64(float))
		}
	case v.Kind() == reflect.Bool:
		if v.Bool() {
			float, integer = 1, 1
		}
	default:
		return Scalar{}, Errorf(ErrDType, "a %T is not a scalar", value).Check("pass a Go bool, integer or float")
	}

	var fits bool
	switch width := 8 * d.Size(); {
	case d == F64:
		return Scalar{F64, math.Float64bits(float)}, nil
	case d.Compute() == F32:
		return Scalar{F32, uint64(math.Float32bits(float32(float)))}, nil
	case d == Bool:
		fits = integer <= 1
	case d.IsSigned() && negative:
		fits = ^integer>>(width-1) == 0
	case d.IsSigned():
		fits = integer>>(width-1) == 0
	case d.IsInteger():
		fits = !negative && integer>>width == 0
	}
	if !whole || !fits {
		return Scalar{}, Errorf(ErrDType, "%v cannot hold the scalar %v", d, value).
			Check("a scalar never widens a tensor; cast the tensor first")
	}
	return Scalar{d, integer}, nil
}

// Float returns s as a float64.
func (s Scalar) Float() float64 {
	switch {
	case s.DType == F32:
		return float64(math.Float32frombits(uint32(s.Bits)))
	case s.DType == F64:
		return math.Float64frombits(s.Bits)
	case s.DType.IsSigned():
		return float64(int64(s.Bits))
	}
	return float64(s.Bits)
}
