package parity

import (
	"math"
	"math/rand/v2"

	"github.com/ingot/ingot/internal/narrow"
	"github.com/ingot/ingot/tensor"
)

// A fill returns the bits of element i, in row-major order, of an input of dtype d.
type fill func(r *rand.Rand, d tensor.DType, i int) uint64

func isFloat(d tensor.DType) bool { return d.Compute().IsFloat() }

// encode returns the bits of x in dtype d. For an integer dtype x is whole.
func encode(d tensor.DType, x float64) uint64 {
	switch d {
	case tensor.F64:
		return math.Float64bits(x)
	case tensor.F32:
		return uint64(math.Float32bits(float32(x)))
	case tensor.F16:
		return uint64(narrow.F16(float32(x)))
	case tensor.BF16:
		return uint64(narrow.BF16(float32(x)))
	case tensor.F8E4M3:
		return uint64(narrow.E4M3(float32(x)))
	case tensor.F8E5M2:
		return uint64(narrow.E5M2(float32(x)))
	case tensor.Bool:
		return uint64(int64(x)) & 1
	}
	return uint64(int64(x))
}

// uniform draws floats from [lo, hi). Integers come half from their whole range
// and half from near zero, so that both wrapping and ties occur.
func uniform(lo, hi float64) fill {
	return func(r *rand.Rand, d tensor.DType, _ int) uint64 {
		switch {
		case isFloat(d):
			return encode(d, lo+(hi-lo)*r.Float64())
		case d == tensor.Bool || r.IntN(2) == 0:
			return encode(d, float64(r.IntN(16)-8))
		}
		return r.Uint64()
	}
}

var (
	unit     = uniform(-1, 1)
	wide     = uniform(-8, 8)
	positive = uniform(1./16, 8)
)

// terms draws floats of which n add up to about 1.
func terms(n int) fill {
	bound := 1 / math.Sqrt(float64(max(n, 1)))
	return uniform(-bound, bound)
}

// factors draws numbers of which n have a product that stays in range and is
// not zero: odd integers, or floats that are ±1 but for about 32.
func factors(n int) fill {
	return func(r *rand.Rand, d tensor.DType, _ int) uint64 {
		x := float64(2*r.IntN(2) - 1)
		switch {
		case d == tensor.Bool:
			return encode(d, float64(min(r.IntN(2*n+1), 1)))
		case !isFloat(d):
			return r.Uint64() | 1
		case r.IntN(max(n, 1)) < 32:
			x *= 0.75 + r.Float64()/2
		}
		return encode(d, x)
	}
}

// powersOfTwo is f with each float's fraction cleared.
func powersOfTwo(f fill) fill {
	fraction := map[tensor.DType]uint{tensor.F16: 10, tensor.BF16: 7, tensor.F32: 23, tensor.F64: 52}
	return func(r *rand.Rand, d tensor.DType, i int) uint64 { return f(r, d, i) >> fraction[d] << fraction[d] }
}

// below draws whole numbers from [0, n).
func below(n int) fill {
	return func(r *rand.Rand, d tensor.DType, _ int) uint64 { return encode(d, float64(r.IntN(n))) }
}

// cycle repeats the given values.
func cycle(values ...float64) fill {
	return func(_ *rand.Rand, d tensor.DType, i int) uint64 { return encode(d, values[i%len(values)]) }
}

// nonzero is f with 1 in place of 0.
func nonzero(f fill) fill {
	return func(r *rand.Rand, d tensor.DType, i int) uint64 {
		if bits := f(r, d, i); bits<<(64-8*d.Size()) != 0 {
			return bits
		}
		return encode(d, 1)
	}
}

var (
	nan, inf, minusZero = math.NaN(), math.Inf(1), math.Copysign(0, -1)

	// No sum, product or quotient of two of these is subnormal in F32.
	floatEdges = [...]float64{
		nan, inf, -inf, 0, minusZero, 1, -1, 0.5, -0.5, 2, -3, 2.5, 1e-5, -1e-5,
		1e-30, -1e-30, 1e30, -1e30, 20, -20, 88, -88, 200, -200, 65504,
	}
	// A narrower dtype takes the low bits, so each width's limits are here.
	integerEdges = [edgeCount]int64{
		0, 1, -1, 2, -2, 3, 7, -9, 100,
		math.MaxInt8, math.MinInt8, math.MaxUint8, math.MaxInt16, math.MinInt16, math.MaxUint16,
		math.MaxInt32, math.MinInt32, math.MaxUint32, 1 << 32, math.MaxInt64, math.MinInt64,
		1<<24 + 1, 1<<53 + 1, -(1<<53 + 1), 1<<60 + 1<<36 + 1,
	}
)

const edgeCount = len(floatEdges)

// edges gives each special and extreme value of a dtype, that many times in a row.
func edges(repeat int) fill {
	return func(_ *rand.Rand, d tensor.DType, i int) uint64 {
		switch i = i / repeat % edgeCount; {
		case isFloat(d):
			return encode(d, floatEdges[i])
		case d == tensor.Bool:
			return uint64(i & 1)
		}
		return uint64(integerEdges[i])
	}
}

// spoiledRows is how many rows [spoiled] treats differently.
const spoiledRows = 8

// spoiled is f for rows of the given width, with special floats in all but the last of each eight.
func spoiled(f fill, width int) fill {
	return func(r *rand.Rand, d tensor.DType, i int) uint64 {
		row, column := i/width%spoiledRows, i%width
		middle, last := column == width/2, column == width-1
		switch {
		case !isFloat(d):
		case row == 0 && last, row == 1 && (column == 0 || middle):
			return encode(d, nan)
		case row == 2 && middle, row == 3 && middle:
			return encode(d, inf)
		case row == 3 && last, row == 4 && column == 0, row == 5:
			return encode(d, -inf)
		case row == 6:
			return encode(d, minusZero)
		}
		return f(r, d, i)
	}
}
