package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// columns writes the steps of a softmax down the columns of x, which is
// row-major, dense and a whole number of vectors wide.
func columns(u unit) {
	if u.format != f32 {
		return
	}
	value, first, second := u.vector(0), u.vector(1), u.vector(2)

	u.begin("raise", f32, "func(rows, cols int, x, tops *byte)")
	eachColumn(u, []string{"tops"}, true, func(x Mem) {
		VMOVUPS(x, value)
		VMAXPS(first, value, first) // A NaN in value loses.
	})

	u.begin("scale", f32, "func(rows, cols int, x, factors *byte)")
	eachColumn(u, []string{"factors"}, false, func(x Mem) {
		VMULPS(x, first, value)
		VMOVUPS(value, x)
	})

	u.begin("exponentiate", f32, "func(rows, cols int, x, shifts, sums *byte)")
	exp := negativeExp(u, 3)
	eachColumn(u, []string{"shifts", "sums"}, true, func(x Mem) {
		VMOVUPS(x, value)
		VSUBPS(first, value, value)
		result := exp(value)
		VMOVUPS(result, x)
		VADDPS(result, second, second)
	})
}

// eachColumn runs body down each vector's width of x, with that part of the
// named arrays in registers 1, 2 and so on. If keep, the last is written back.
func eachColumn(u unit, arrays []string, keep bool, body func(x Mem)) {
	stride, offset := fetch("cols"), GP64()
	SHLQ(U8(2), stride)
	XORQ(offset, offset)
	countdown("column", fetch("cols"), u.lanes(), func() {
		var place Mem
		for i, name := range arrays {
			place = at(fetch(name)).Idx(offset, 1)
			VMOVUPS(place, u.vector(1+i))
		}
		x := fetch("x")
		ADDQ(offset, x)
		countdown("row", fetch("rows"), 1, func() {
			body(at(x))
			ADDQ(stride, x)
		})
		if keep {
			VMOVUPS(u.vector(len(arrays)), place)
		}
		ADDQ(U32(u.bytes), offset)
	})
	end()
}

// negativeExp loads constants into the registers from next on, and returns a
// function that emits eˣ for x ≤ 0 or NaN, overwriting x.
//
// With x = n·ln 2 + r and |r| ≤ ½·ln 2, eˣ = 2ⁿ·eʳ. Clamping x at -88 makes n
// at least -127, where the bits of 2ⁿ are those of zero.
func negativeExp(u unit, next int) func(x reg.Register) reg.Register {
	take := func() reg.Register {
		next++
		return u.vector(next - 1)
	}
	constant := func(c float64) reg.Register {
		r, bits := take(), GP32()
		MOVL(U32(math.Float32bits(float32(c))), bits)
		VMOVD(bits, reg.X0)
		VBROADCASTSS(reg.X0, r)
		return r
	}
	// Adding 1.5·2²³ rounds to an integer, and 127 more leaves the exponent field in the low bits.
	floor, log2e, ln2, rounder := constant(-88), constant(math.Log2E), constant(math.Ln2), constant(3<<22+127)
	// Chebyshev interpolation of (eʳ - 1 - r) / r², from the highest power down, and then 1 + r.
	var terms []reg.Register
	for _, c := range []float64{0.00139262, 0.00836317, 0.04166655, 0.16666577, 0.5, 1} {
		terms = append(terms, constant(c))
	}
	terms = append(terms, terms[len(terms)-1])
	power, sum := take(), take()
	return func(x reg.Register) reg.Register {
		VMAXPS(x, floor, x) // A NaN in x wins.
		VMOVAPS(rounder, power)
		VFMADD231PS(log2e, x, power)
		VSUBPS(rounder, power, sum)
		VFNMADD231PS(ln2, sum, x)
		VPSLLD(U8(23), power, power)
		VMOVAPS(terms[0], sum)
		for _, term := range terms[1:] {
			VFMADD213PS(term, x, sum)
		}
		VMULPS(power, sum, sum)
		return sum
	}
}
