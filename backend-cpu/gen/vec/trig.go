package main

import (
	"math"

	"github.com/mmcloughlin/avo/build"
)

func (m *machine) sin(x vector) vector {
	return m.xor(m.sine(m.sinCos(x)), m.and(x, signBit))
}

func (m *machine) cos(x vector) vector {
	sin, cos, quadrant := m.sinCos(x)
	return m.sine(sin, cos, m.addBits(quadrant, bits(1)))
}

func (m *machine) tan(x vector) vector {
	sin, cos, quadrant := m.sinCos(x)
	odd := m.shiftLeft(quadrant, 31)
	even := m.sameBits(odd, 0)
	return m.xor(m.div(m.choose(even, sin, cos), m.choose(even, cos, sin)), m.xor(odd, m.and(x, signBit)))
}

// sine is the sine of an angle plus a number of quarter turns.
func (m *machine) sine(sin, cos, quadrant vector) vector {
	y := m.choose(m.sameBits(m.shiftLeft(quadrant, 31), 0), sin, cos)
	return m.xor(y, m.and(m.shiftLeft(quadrant, 30), signBit))
}

// sinCos writes |x| as r + quadrant·π/2, modulo 2π, and returns the sine and
// cosine of r. Only the low two bits of quadrant count.
func (m *machine) sinCos(x vector) (sin, cos, quadrant vector) {
	const high, middle = 0x1.921fb6p0, -0x1.777a5cp-25 // With a third part, π/2 to enough digits below 2¹⁶.
	a := m.abs(x)
	quadrant = m.fma(a, 2/math.Pi, rounder)
	n := m.sub(quadrant, rounder)
	r := m.fnma(n, math.Pi/2-high-middle, m.fnma(n, middle, m.fnma(n, high, a)))
	far := m.compare(0x1p16, less, a)
	m.ifAny(far, func() {
		farR, farQuadrant := m.reduceFarAngle(a)
		m.assign(r, m.choose(far, m.add(farR, m.sub(a, a)), r)) // ∞ - ∞ is NaN.
		m.assign(quadrant, m.choose(far, farQuadrant, quadrant))
	})
	z := m.mul(r, r)
	sin = m.fma(m.mul(z, r), m.polynomial(z, -0.16666667, 0.008333332, -0.00019840086, 2.724985e-06), r)
	return sin, m.polynomial(z, 1, -0.5, 0.041666664, -0.0013888302, 2.454788e-05), quadrant
}

// turnsPerRadian is 1/2π in fixed point, with the point after the first word.
var turnsPerRadian = [8]uint32{0, 0x28be60db, 0x9391054a, 0x7f09d5f4, 0x7d4d3770, 0x36d8a566, 0x4f10e410, 0x7f9458ea}

// reduceFarAngle is Payne and Hanek's reduction: for a = s·2ᵉ with s whole,
// a/2π modulo 1 needs only the 96 bits of 1/2π from the e-th on.
func (m *machine) reduceFarAngle(a vector) (r, quadrant vector) {
	var table [8]float32
	for i, word := range turnsPerRadian {
		table[i] = math.Float32frombits(word)
	}
	at := m.subBits(m.shiftRight(a, 23), bits(150-32))
	window := func(i bits) vector {
		index, shift := m.addBits(m.shiftRight(at, 5), i), m.and(at, bits(31))
		upper := m.binary(build.VPSLLVD, m.lookup(table, index), shift)
		return m.or(upper, m.binary(build.VPSRLVD, m.lookup(table, m.addBits(index, bits(1))), m.subBits(bits(32), shift)))
	}
	s := m.or(m.and(a, bits(1<<23-1)), bits(1<<23))
	below, middle := m.mulHigh(s, window(2)), window(1)
	low := m.addBits(m.binary(build.VPMULLD, s, middle), below)
	carry := m.keep(m.greaterBits(m.xor(below, signBit), m.xor(low, signBit)), bits(1))
	top := m.addBits(m.mulHigh(s, middle), carry)
	top = m.addBits(top, m.binary(build.VPMULLD, s, window(0)))

	quadrant = m.shiftRight(m.addBits(top, bits(1<<29)), 30)
	top = m.subBits(top, m.shiftLeft(quadrant, 30))
	// Complementing a negative remainder leaves a sum of positive terms, which cannot cancel.
	sign := m.shiftSigned(top, 31)
	top, low = m.xor(top, sign), m.xor(low, sign)
	const unit, unitHigh = 2 * math.Pi * 0x1p-32, 0x1.921fb6p-30
	head := m.float(m.and(top, ^bits(0x3f)))
	tail := m.fma(m.float(m.shiftRight(low, 1)), 0x1p-31, m.float(m.and(top, bits(0x3f))))
	return m.withSign(m.fma(head, unitHigh, m.fma(head, unit-unitHigh, m.mul(tail, unitHigh))), sign), quadrant
}

// atan2 is the angle of the point (x, y), from that of its reflection into the first octant.
func (m *machine) atan2(y, x vector) vector {
	a, b := m.abs(y), m.abs(x)
	t := m.div(m.below(a, b), m.above(b, a))                                     // Either NaN reaches one side.
	t = m.choose(m.compare(a, equal, b), m.keep(m.compare(a, unequal, 0), 1), t) // 0/0 and ∞/∞.
	z := m.mul(t, t)
	angle := m.fma(m.mul(z, t), m.polynomial(z, -0.3333333, 0.1999974, -0.14278568, 0.110337645, -0.0865688, 0.06250169, -0.03587154, 0.013507771, -0.0023869972), t)
	angle = m.choose(m.compare(b, less, a), m.sub(math.Pi/2, angle), angle)
	return m.withSign(m.choose(m.greaterBits(0, x), m.sub(math.Pi, angle), angle), y)
}
