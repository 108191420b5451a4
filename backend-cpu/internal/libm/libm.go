// Package libm has the float64 functions that package math gets wrong, or gets
// right to fewer digits than C's library does. They are within three units in the
// last place, and follow C99 on NaN, infinities and signed zeros.
package libm

import "math"

// Exp is eˣ. On amd64 math.Exp overflows from 709.44, though eˣ is finite up to 709.78.
func Exp(x float64) float64 {
	if x > 709 {
		return math.Exp(x-1) * math.E
	}
	return math.Exp(x)
}

// Log is ln x. On amd64 math.Log misreads a subnormal's exponent.
func Log(x float64) float64 {
	if x < 0x1p-1022 {
		return math.Log(x*0x1p54) - 54*math.Ln2
	}
	return math.Log(x)
}

// Log2 is log₂x. math.Log2 cancels just above 1.
func Log2(x float64) float64 {
	m, e := decompose(x)
	return math.FMA(math.Log(m), math.Log2E, e)
}

// Log10 is log₁₀x, which unlike math.Log10 is whole at powers of ten.
func Log10(x float64) float64 {
	const high = 0x1.34413509f8p-2 // Of log₁₀2; any exponent times it is exact.
	m, e := decompose(x)
	return math.FMA(e, high, math.FMA(math.Log(m), math.Log10E, e*(math.Ln2/math.Ln10-high)))
}

// decompose returns m and e such that x = m·2ᵉ, with √½ ≤ m < √2 if x is positive and finite.
func decompose(x float64) (m, e float64) {
	m, exponent := math.Frexp(x)
	if m < math.Sqrt2/2 {
		return 2 * m, float64(exponent - 1)
	}
	return m, float64(exponent)
}

// Atan2 is the angle of the point (x, y). math.Atan2 loses y's sign when y/x underflows.
func Atan2(y, x float64) float64 { return math.Copysign(math.Atan2(math.Abs(y), x), y) }

// Rem is math.Mod, which takes a step for each bit of the quotient.
func Rem(x, y float64) float64 {
	a, b := math.Abs(x), math.Abs(y)
	if !(a/b < 0x1p52 && b <= math.MaxFloat64) {
		return math.Mod(x, y)
	}
	r := math.FMA(-math.Trunc(a/b), b, a)
	if r < 0 { // The quotient was rounded up to a whole number.
		r += b
	}
	return math.Copysign(r, x)
}
