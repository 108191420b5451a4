package random

import (
	"math"
	"math/bits"

	"github.com/ingot/ingot/backend-cpu/internal/isa"
	"github.com/ingot/ingot/backend-cpu/internal/vec"
	"github.com/ingot/ingot/tensor/driver"
)

// uniform computes y = min(shift + scale·u, most). The conversions keep the compiler from fusing.
func uniform[T vec.Float](level isa.Level, y []T, words []uint32, shift, scale, most T) {
	bound := func(x T) T {
		if x > most {
			return most
		}
		return x
	}
	if realOf[T]() == driver.F64 {
		for i := range y {
			y[i] = bound(shift + T(scale*T(T(int64(pair(words[2*i:])>>11))*0x1p-53)))
		}
		return
	}
	if eights := len(y) / 8; level >= isa.AVX2 && eights > 0 {
		uniformAVX2((*float32)(vec.Pointer(y)), &words[:len(y)][0], eights, float32(shift), float32(scale), float32(most))
		y, words = y[8*eights:], words[8*eights:]
	}
	for i, w := range words[:len(y)] {
		y[i] = bound(shift + T(scale*T(T(int32(w>>8))*0x1p-24)))
	}
}

// normal turns pairs of fractions into pairs of normal numbers, in place. Spare has room for 3·len(x)/2.
func normal[T vec.Float](level isa.Level, x, spare []T, shift, scale T) {
	n := len(x) / 2
	radius, cos, sin := spare[:n], spare[n:][:n], spare[2*n:][:n]
	apply := func(op driver.Op, to, from []T) {
		vec.Find(level, op, realOf[T](), realOf[T]())(vec.Pointer(to), vec.Pointer(from), vec.Pointer(from), vec.Pointer(to), n, 0)
	}
	for i := range radius {
		radius[i], sin[i] = 1-x[2*i], 2*math.Pi*x[2*i+1]
	}
	apply(driver.OpLog, radius, radius)
	apply(driver.OpCos, cos, sin)
	apply(driver.OpSin, sin, sin)
	for i, log := range radius {
		r := T(math.Sqrt(float64(-2 * log)))
		x[2*i], x[2*i+1] = shift+T(scale*T(r*cos[i])), shift+T(scale*T(r*sin[i]))
	}
}

// integers computes y = first + ⌊count·r⌋, for fractions r of two words or four.
func integers(y []uint64, words []uint32, each int, first, count uint64) {
	if each == 2 {
		for i := range y {
			whole, _ := bits.Mul64(pair(words[2*i:]), count)
			y[i] = first + whole
		}
		return
	}
	for i := range y {
		low, _ := bits.Mul64(pair(words[4*i:]), count)
		whole, rest := bits.Mul64(pair(words[4*i+2:]), count)
		_, carry := bits.Add64(low, rest, 0)
		y[i] = first + whole + carry
	}
}

func pair(words []uint32) uint64 { return uint64(words[1])<<32 | uint64(words[0]) }

func realOf[T vec.Float]() driver.DType {
	if _, ok := any(T(0)).(float64); ok {
		return driver.F64
	}
	return driver.F32
}
