package main

import (
	"math"

	"github.com/ingot/ingot/backend-cpu/gen/internal/fit"
)

// These take the same steps as the functions for AVX2, where they are explained. Fmin and fmax pass NaN on.

func (m *formula) withSign(x, y value) *step { return m.do("orr", x, m.do("and", y, uint32(1<<31))) }

// splitExponential writes x as n·ln 2 + r, with n + 127 in the low bits of biased, and returns (eʳ - 1 - r) / r² too.
func (m *formula) splitExponential(x *step) (n, biased, r, curve *step) {
	biased = m.fma(x, math.Log2E, fit.Rounder+127)
	n = m.do("fsub", biased, fit.Rounder+127)
	r = m.fnma(n, fit.Ln2Low, m.fnma(n, fit.Ln2High, x))
	last := len(fit.ExpCurve) - 1
	for curve = m.in(fit.ExpCurve[last]); last > 0; last-- {
		curve = m.fma(curve, r, fit.ExpCurve[last-1])
	}
	return n, biased, r, curve
}

func (m *formula) exp(x *step) *step {
	n, _, r, curve := m.splitExponential(m.do("fmin", m.do("fmax", x, -150), 100))
	e, whole := m.fma(m.fma(curve, r, 1), r, 1), m.do("fcvtns", n)
	half := m.shifted("sshr", whole, 1)
	power := func(k *step) *step { return m.do("add", m.shifted("shl", k, 23), 1) }
	return m.do("fmul", m.do("fmul", e, power(half)), power(m.do("sub", whole, half)))
}

func (m *formula) tanh(x *step) *step {
	a := m.do("fmin", m.do("fabs", x), 10)
	_, biased, r, curve := m.splitExponential(m.do("fadd", a, a))
	scale := m.shifted("shl", biased, 23)
	t := m.fma(scale, m.fma(m.do("fmul", curve, r), r, r), m.do("fsub", scale, 1))
	return m.withSign(m.do("fdiv", t, m.do("fadd", t, 2)), x)
}

func (m *formula) erf(x *step) *step {
	a := m.do("fmin", m.do("fabs", x), 3.98)
	piece := m.fma(a, 1/fit.ErfSpacing, fit.Rounder)
	t := m.fnma(m.do("fsub", piece, fit.Rounder), fit.ErfSpacing, a)
	// The bytes of the piece's lane in a table of the first four pieces, and in one of the others.
	low := m.do("add", m.do("mul", m.do("and", piece, uint32(7)), uint32(0x04040404)), uint32(0x03020100))
	indices := [2]*step{low, m.do("sub", low, uint32(0x10101010))}
	coefficient := func(degree int) *step {
		var halves [2]value
		for half, index := range indices {
			var table [4]uint32
			for i := range table {
				table[i] = math.Float32bits(fit.ErfPieces[4*half+i][degree])
			}
			halves[half] = m.by(lookUp, table, index)
		}
		return m.do("orr", halves[:]...)
	}
	sum := coefficient(7)
	for degree := 6; degree >= 0; degree-- {
		sum = m.fma(sum, t, coefficient(degree))
	}
	return m.withSign(sum, x)
}

// toBF16 leaves the halves at the bottom of the vector.
func (m *formula) toBF16(x *step) *step {
	rounded := m.do("add", m.do("add", x, uint32(0x7fff)), m.do("and", m.shifted("ushr", x, 16), uint32(1)))
	words := m.shifted("ushr", m.do("bsl", m.do("fcmeq", x, x), rounded, m.do("orr", x, uint32(1<<22))), 16)
	return m.add(false, func(d vector, from []vector) { m.op("uzp1", 2, d, from[0], from[0]) }, words)
}
