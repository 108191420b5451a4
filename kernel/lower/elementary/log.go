package elementary

import (
	"math"

	"github.com/ingot/ingot/kernel/ir"
)

// Log returns the natural logarithm of x.
func Log(x ir.Value) ir.Value { return formatOf(x).logPlus(x, like(x, 0)) }

// Log1p returns log(1 + x). The sum u = 1 + x loses some c of x, and
// log(u + c) is log u + c/u.
func Log1p(x ir.Value) ir.Value {
	u := x.Add(1)
	lost := x.Sub(u.Sub(1))
	correction := lost.Div(u.MinNum(0x1p100)) // Vulkan does not divide by more than 2¹²⁶.
	return u.Eq(1).Select(x, formatOf(x).logPlus(u, correction))
}

// Log2 returns the logarithm of x to base 2.
func Log2(x ir.Value) ir.Value {
	f := formatOf(x)
	m, e := f.decompose(x)
	return withLogLimits(x, f.logNearOne(m, like(x, 0)).FMA(math.Log2E, e))
}

// Log10 returns the logarithm of x to base 10, within three units.
func Log10(x ir.Value) ir.Value {
	const high = 0x1.344p-2 // Of log₁₀2; any exponent times it is exact.
	f := formatOf(x)
	m, e := f.decompose(x)
	return withLogLimits(x, e.FMA(high, f.logNearOne(m, like(x, 0)).FMA(math.Log10E, e.Mul(math.Ln2/math.Ln10-high))))
}

// logPlus returns log x + small.
func (f *format) logPlus(x, small ir.Value) ir.Value {
	m, e := f.decompose(x)
	return withLogLimits(x, e.FMA(f.ln2High, f.logNearOne(m, e.FMA(f.ln2Low, small))))
}

// logNearOne returns log m + small for √½ ≤ m < √2. With m = 1 + g and s = g / (2 + g),
//
//	log(1 + g) = 2·atanh s = g - g²/2 + s·(g²/2 + ⅔s² + ...)
//
// in which the leading term is exact and the division affects only the third.
func (f *format) logNearOne(m, small ir.Value) ir.Value {
	g := m.Sub(1)
	s := g.Div(m.Add(1))
	z, halfSquare := s.Mul(s), g.Mul(g).Mul(0.5)
	series := polynomial(z, f.log).FMA(z, 2.0/3).FMA(z, halfSquare)
	return g.Sub(halfSquare.Sub(s.FMA(series, small)))
}

// withLogLimits returns finite where x is positive and finite, and elsewhere log x.
func withLogLimits(x, finite ir.Value) ir.Value {
	special := x.Eq(0).Select(math.Inf(-1), x.Lt(0).Select(math.NaN(), x))
	return x.Gt(0).And(x.Lt(math.Inf(1))).Select(finite, special)
}

// decompose returns m and e such that x = m·2ᵉ and √½ ≤ m < √2, for finite positive x.
func (f *format) decompose(x ir.Value) (m, e ir.Value) {
	subnormal := x.Lt(math.Ldexp(1, 1-f.bias))
	bits := subnormal.Select(x.Mul(math.Ldexp(1, f.fraction)), x).Bitcast(f.integer)
	// Passing through I32 keeps the two shifts from becoming a mask; see exactProduct.
	exponent := bits.Sub(like(x, math.Sqrt2/2).Bitcast(f.integer)).Shr(f.fraction).Convert(ir.I32)
	m = bits.Sub(exponent.Convert(f.integer).Shl(f.fraction)).Bitcast(x.Type())
	e = exponent.Convert(x.Type())
	return m, subnormal.Select(e.Sub(f.fraction), e)
}
