package main

import (
	"math"

	"github.com/mmcloughlin/avo/build"

	"github.com/ingot/ingot/backend-cpu/gen/internal/fit"
)

// The polynomials here are made as those of package fit are.

const (
	signBit = bits(1 << 31)
	rounder = fit.Rounder
	ln2High = fit.Ln2High
	ln2Low  = fit.Ln2Low
)

var infinity = math.Inf(1)

func (m *machine) abs(x value) vector { return m.and(x, ^signBit) }

// withSign is x, which is not negative, with the sign of y.
func (m *machine) withSign(x, y value) vector { return m.or(x, m.and(y, signBit)) }

func (m *machine) max(x, y value) vector {
	x = m.in(x)
	return m.choose(m.compare(x, unordered, x), x, m.above(x, y))
}
func (m *machine) min(x, y value) vector {
	x = m.in(x)
	return m.choose(m.compare(x, unordered, x), x, m.below(x, y))
}

// polynomial is c[0] + c[1]·x + c[2]·x² + ...
func (m *machine) polynomial(x vector, c ...value) vector {
	if len(c) == 1 {
		return m.in(c[0])
	}
	return m.horner(m.polynomial(x, c[1:]...), x, c[0])
}

func values(numbers []float64) (list []value) {
	for _, x := range numbers {
		list = append(list, x)
	}
	return list
}

// splitExponential writes x as n·ln 2 + r with n whole and |r| ≤ ½ ln 2.
// The low bits of biased hold n + 127.
func (m *machine) splitExponential(x vector) (n, biased, r vector) {
	biased = m.fma(x, math.Log2E, rounder+127)
	n = m.sub(biased, rounder+127)
	return n, biased, m.fnma(n, ln2Low, m.fnma(n, ln2High, x))
}

// expCurve is (eʳ - 1 - r) / r² for |r| ≤ ½ ln 2.
func (m *machine) expCurve(r vector) vector {
	return m.polynomial(r, values(fit.ExpCurve)...)
}

func (m *machine) exp(x vector) vector { return m.expOfSum(x, nil) }

// expOfSum is e^(x + low) = 2ⁿ·eʳ, where low is tiny or nil.
func (m *machine) expOfSum(x, low vector) vector {
	// Beyond these bounds the result is 0 or ∞, and within them 2^(n/2) is normal.
	n, _, r := m.splitExponential(m.below(100, m.above(-150, x)))
	if low != nil {
		r = m.add(r, low)
	}
	return m.scaledExp(r, n)
}

func (m *machine) exp2(x vector) vector {
	x = m.below(130, m.above(-160, x))
	n := m.round(x, nearest)
	return m.scaledExp(m.mul(m.sub(x, n), math.Ln2), n)
}

// scaledExp is 2ⁿ·eʳ for |r| ≤ ½ ln 2.
func (m *machine) scaledExp(r, n vector) vector {
	e := m.horner(m.horner(m.expCurve(r), r, 1), r, 1)
	if m.masked() {
		return m.binary(build.VSCALEFPS, e, n)
	}
	// Scaling in two steps reaches subnormals and ∞ with one rounding.
	whole := m.emit(build.VCVTPS2DQ, n)
	half := m.shiftSigned(whole, 1)
	power := func(k vector) vector { return m.addBits(m.shiftLeft(k, 23), 1.0) }
	return m.mul(m.mul(e, power(half)), power(m.subBits(whole, half)))
}

// expm1 is 2ⁿ·(eʳ - 1) + (2ⁿ - 1), halved until the end since 2ⁿ alone may overflow.
func (m *machine) expm1(x vector) vector {
	_, biased, r := m.splitExponential(m.below(89, m.above(-20, x)))
	half := m.subBits(m.shiftLeft(biased, 23), bits(1<<23))
	curve := m.polynomial(r, 0.5, 0.16666667, 0.041666456, 0.0083333105, 0.0013934532, 0.0001989197)
	y := m.fma(half, m.horner(m.mul(curve, r), r, r), m.sub(half, 0.5))
	return m.choose(m.compare(m.abs(x), less, 0x1p-30), x, m.add(y, y))
}

// tanh is t / (t + 2) with t = e^(2|x|) - 1 = 2ⁿ·(eʳ - 1) + (2ⁿ - 1), which does not cancel near 0.
func (m *machine) tanh(x vector) vector {
	a := m.below(10, m.abs(x)) // From here on the result rounds to 1.
	_, biased, r := m.splitExponential(m.add(a, a))
	scale := m.shiftLeft(biased, 23)
	t := m.fma(scale, m.horner(m.mul(m.expCurve(r), r), r, r), m.sub(scale, 1))
	return m.withSign(m.div(t, m.add(t, 2)), x)
}

func (m *machine) erf(x vector) vector {
	a := m.below(3.98, m.abs(x))
	piece := m.fma(a, 1/fit.ErfSpacing, rounder)
	t := m.fnma(m.sub(piece, rounder), fit.ErfSpacing, a)
	coefficient := func(degree int) vector {
		var column [8]float32
		for i := range column {
			column[i] = fit.ErfPieces[i][degree]
		}
		return m.lookup(column, piece)
	}
	sum := coefficient(7)
	for degree := 6; degree >= 0; degree-- {
		sum = m.fma(sum, t, coefficient(degree))
	}
	return m.withSign(sum, x)
}

// erfc is e^(-x²) / (1 + 2x) times a factor between 1 and 1.3, which is a polynomial in x / (x + 2).
func (m *machine) erfc(x vector) vector {
	a := m.below(10.5, m.abs(x))
	u, minus := m.div(a, m.add(a, 2)), m.xor(a, signBit)
	excess := m.mul(u, m.polynomial(m.fms(u, 2, 1), 0.55395675, -0.73948497, 0.40742454, -0.07930726, -0.029123347, 0.012953736, 0.00436557, -0.0015946743, -0.0008777627, -6.273011e-05))
	exponent := m.mul(minus, a)
	bell := m.expOfSum(exponent, m.fms(minus, a, exponent))
	y := m.div(m.fma(excess, bell, bell), m.fma(a, 2, 1))
	return m.choose(m.compare(x, less, 0), m.sub(2, y), y)
}

// splitLogarithm writes a positive, finite x as 2ᵉ·(1 + f) with √½ ≤ 1 + f < √2.
func (m *machine) splitLogarithm(x vector) (e, f vector) {
	subnormal := m.compare(x, less, 0x1p-126)
	shifted := m.subBits(m.choose(subnormal, m.mul(x, 0x1p23), x), math.Sqrt2/2)
	e = m.sub(m.float(m.shiftSigned(shifted, 23)), m.choose(subnormal, 23, 0))
	return e, m.sub(m.addBits(m.and(shifted, bits(1<<23-1)), math.Sqrt2/2), 1)
}

// logLimits is y where x is positive and finite, and elsewhere ln x.
func (m *machine) logLimits(x, y vector) vector {
	y = m.choose(m.compare(x, less, infinity), y, x)
	y = m.choose(m.compare(x, equal, 0), -infinity, y)
	return m.choose(m.compare(x, less, 0), bits(0x7fc00000), y)
}

func (m *machine) log(x vector) vector { return m.logPlus(x, m.in(0)) }

// logPlus is ln x + low = e·ln 2 + ln(1 + f) + low, where low is tiny.
func (m *machine) logPlus(x, low vector) vector {
	e, f := m.splitLogarithm(x)
	return m.logLimits(x, m.fma(e, ln2High, m.logNearOne(f, m.fma(e, ln2Low, low))))
}

// logNearOne is ln(1 + f) + low, for an f from splitLogarithm.
func (m *machine) logNearOne(f vector, low value) vector {
	curve := m.polynomial(f, -0.49999988, 0.33333325, -0.250016, 0.20001999, -0.16608757, 0.14181265, -0.13244839, 0.12908173, -0.076219074)
	return m.add(f, m.fma(m.mul(curve, f), f, low))
}

func (m *machine) log2(x vector) vector {
	e, f := m.splitLogarithm(x)
	return m.logLimits(x, m.fma(m.logNearOne(f, 0), math.Log2E, e))
}

func (m *machine) log10(x vector) vector {
	const high = 0x1.344p-2 // Of log₁₀2; any exponent times it is exact.
	e, f := m.splitLogarithm(x)
	return m.logLimits(x, m.fma(e, high, m.fma(m.logNearOne(f, 0), math.Log10E, m.mul(e, math.Ln2/math.Ln10-high))))
}

// log1p is ln u + (x - (u - 1)) / u, where u is 1 + x rounded.
func (m *machine) log1p(x vector) vector {
	u := m.add(x, 1)
	y := m.logPlus(u, m.div(m.sub(x, m.sub(u, 1)), u))
	return m.choose(m.compare(u, equal, 1), x, y)
}

// preciseLog is ln x as the sum of two floats, good to about 29 bits:
// ln(1 + f) = 2·atanh s = 2s + ⅔s³ + ..., where s = f / (2 + f).
func (m *machine) preciseLog(x vector) (high, low vector) {
	e, f := m.splitLogarithm(x)
	d := m.add(f, 2)
	inverse := m.div(1, d)
	s := m.mul(f, inverse)
	sLow := m.mul(m.fnma(s, m.sub(f, m.sub(d, 2)), m.fnma(s, d, f)), inverse)
	z := m.mul(s, s)
	first, second := m.mul(e, ln2High), m.add(s, s)
	sum := m.add(first, second)
	rest := m.fma(e, ln2Low, m.add(m.sub(first, sum), second))
	rest = m.fma(sLow, m.fma(z, 2, 2), rest)
	rest = m.fma(m.mul(s, z), m.polynomial(z, 0.6666666, 0.40000972, 0.2849877, 0.24279878), rest)
	high = m.add(sum, rest)
	return m.logLimits(x, high), m.add(m.sub(sum, high), rest)
}

// pow is e^(y·ln|x|), with the signs and special cases of C99.
func (m *machine) pow(x, y vector) vector {
	a := m.abs(x)
	high, low := m.preciseLog(a)
	// 0·∞ must be 0 here, for (±1)^±∞ is 1.
	exponent := m.below(math.MaxFloat32, m.above(-math.MaxFloat32, y))
	product := m.mul(exponent, high)
	// The remainder is large or NaN only where the result is 0, ∞ or NaN without it.
	remainder := m.fma(exponent, low, m.fms(exponent, high, product))
	z := m.expOfSum(product, m.below(m.above(remainder, -0x1p-10), 0x1p-10))

	half := m.mul(y, 0.5)
	signed := m.choose(m.compare(m.floor(half), equal, half), z, m.withSign(z, x))
	undefined := m.choose(m.compare(x, less, 0), bits(0x7fc00000), z)
	z = m.choose(m.compare(m.floor(y), equal, y), signed, m.choose(m.compare(a, less, infinity), undefined, z))
	return m.choose(m.compare(y, equal, 0), 1, m.choose(m.compare(x, equal, 1), 1, z))
}

// rem is C's fmod. One fused step is exact while the quotient fits a float's
// digits, so a longer one is first worn down by multiples 2ᵏ·y.
func (m *machine) rem(x, y vector) vector {
	r, b := m.abs(x), m.abs(y)
	reduceBy := func(d vector) {
		left := m.fnma(m.round(m.div(r, d), towardZero), d, r)
		m.assign(r, m.add(left, m.keep(m.compare(left, less, 0), d))) // The quotient may have been rounded up.
	}
	again := m.label("again")
	build.Label(string(again))
	m.ifAny(m.compare(m.mul(b, 0x1p20), less, r), func() { // An infinite x or a zero y leaves as NaN.
		d := b
		for _, factor := range []float64{0x1p120, 0x1p80, 0x1p40, 0x1p20} {
			larger := m.mul(d, factor)
			d = m.choose(m.compare(larger, atMost, r), larger, d)
		}
		reduceBy(d)
		build.JMP(again)
	})
	reduceBy(b)
	return m.choose(m.compare(m.abs(x), less, b), x, m.withSign(r, x))
}

// toInteger truncates, saturates and takes NaN to 0. It clears the bits above e's.
func (m *machine) toInteger(x vector, e element) vector {
	x = m.keep(m.compare(x, equal, x), x)
	if e == i32 { // Out of range the hardware gives the least integer.
		return m.xor(m.emit(build.VCVTTPS2DQ, x), m.keep(m.compare(0x1p31, atMost, x), ^bits(0)))
	}
	least, count := 0, 1<<(8*e.size)
	if e.signed() {
		least = -count / 2
	}
	return m.and(m.emit(build.VCVTTPS2DQ, m.below(m.above(x, least), least+count-1)), bits(count-1))
}

// toBF16 rounds to the top 16 bits, ties to even. A NaN is made quiet, lest it round to ∞.
func (m *machine) toBF16(x vector) vector {
	rounded := m.addBits(m.addBits(x, bits(0x7fff)), m.and(m.shiftRight(x, 16), bits(1)))
	return m.shiftRight(m.choose(m.compare(x, unordered, x), m.or(x, bits(1<<22)), rounded), 16)
}
