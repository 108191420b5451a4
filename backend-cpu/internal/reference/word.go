package reference

import (
	"math"

	"github.com/ingot/ingot/internal/narrow"
	"github.com/ingot/ingot/tensor/driver"
)

// A word is one element of any dtype, encoded as in [driver.Scalar].
type word uint64

func truth(b bool) word {
	if b {
		return 1
	}
	return 0
}

// wrap reduces an integer modulo 2 to the width of d.
func wrap(d driver.DType, w word) word {
	spare := 64 - 8*d.Size()
	if d.IsSigned() {
		return word(int64(w) << spare >> spare)
	}
	return w << spare >> spare
}

func isFloat(d driver.DType) bool { return d.Compute().IsFloat() }

func toFloat(d driver.DType, w word) float64 {
	switch d {
	case driver.F32:
		return float64(math.Float32frombits(uint32(w)))
	case driver.F16:
		return float64(narrow.FromF16(uint16(w)))
	case driver.BF16:
		return float64(narrow.FromBF16(uint16(w)))
	case driver.F8E4M3:
		return float64(narrow.FromE4M3(uint8(w)))
	case driver.F8E5M2:
		return float64(narrow.FromE5M2(uint8(w)))
	}
	return driver.Scalar{DType: d, Bits: uint64(w)}.Float()
}

func fromFloat(d driver.DType, x float64) word {
	switch d {
	case driver.F32:
		return word(math.Float32bits(float32(x)))
	case driver.F64:
		return word(math.Float64bits(x))
	case driver.F16:
		return word(narrow.F16(float32(x)))
	case driver.BF16:
		return word(narrow.BF16(float32(x)))
	case driver.F8E4M3:
		return word(narrow.E4M3(float32(x)))
	case driver.F8E5M2:
		return word(narrow.E5M2(float32(x)))
	case driver.Bool:
		return truth(x != 0)
	}
	least, most := word(0), wrap(d, math.MaxUint64)
	if d.IsSigned() {
		most = 1<<(8*d.Size()-1) - 1
		least = ^most
	}
	switch {
	case math.IsNaN(x):
		return 0
	case x <= toFloat(d, least):
		return least
	case x >= toFloat(d, most):
		return most
	case x < 0:
		return word(int64(x))
	}
	return word(x)
}

// cast is [driver.OpCast].
func cast(to, from driver.DType, w word) word {
	switch {
	case isFloat(from) || to == driver.F64 || to == driver.Bool:
		return fromFloat(to, toFloat(from, w))
	// A 64-bit integer goes straight to F32, since through F64 it would round twice.
	case to == driver.F32 && from.IsSigned():
		return word(math.Float32bits(float32(int64(w))))
	case to == driver.F32:
		return word(math.Float32bits(float32(w)))
	}
	return wrap(to, w)
}

func isNaN(d driver.DType, w word) bool { return isFloat(d) && math.IsNaN(toFloat(d, w)) }

func less(d driver.DType, x, y word) bool {
	switch {
	case isFloat(d):
		return toFloat(d, x) < toFloat(d, y)
	case d.IsSigned():
		return int64(x) < int64(y)
	}
	return x < y
}
