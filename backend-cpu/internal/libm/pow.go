package libm

import "math"

// ln2High + ln2Low is ln 2, and any exponent times ln2High is exact.
const (
	ln2High = 0x1.62e42fefa2p-1
	ln2Low  = math.Ln2 - ln2High
)

// Pow is xʸ = e^(y·ln|x|). The exponential multiplies the logarithm's error by
// up to 745, so both are carried in two floats. math.Pow squares repeatedly,
// and loses a rounding for each unit of y.
func Pow(x, y float64) float64 {
	a := math.Abs(x)
	if !(a > 0 && a <= math.MaxFloat64 && math.Abs(y) < 0x1p70) || x < 0 && y != math.Trunc(y) {
		return math.Pow(x, y) // The result is 0, 1, infinite or NaN.
	}
	power := logPair(a).mul(pair{y, 0}).exp()
	if x < 0 && y/2 != math.Trunc(y/2) {
		return -power
	}
	return power
}

// logPair is ln x = e·ln 2 + 2s + s³·(2/3 + 2s²/5 + ...), where x = m·2ᵉ and s = (m - 1)/(m + 1).
func logPair(x float64) pair {
	m, e := decompose(x)
	d := exactSum(m, 1)
	q := (m - 1) / d.high
	s := pair{q, (math.FMA(-q, d.high, m-1) - q*d.low) / d.high}
	z, rest := s.mul(s), 0.0
	for _, c := range [...]float64{2. / 25, 2. / 23, 2. / 21, 2. / 19, 2. / 17, 2. / 15, 2. / 13, 2. / 11, 2. / 9, 2. / 7, 2. / 5} {
		rest = (rest + c) * z.high
	}
	const twoThirds = 0x1.5555555555555p-1
	series := exactSum(twoThirds, rest+(2./3-twoThirds))
	return pair{e * ln2High, e * ln2Low}.add(pair{2 * s.high, 2 * s.low}.add(s.mul(z).mul(series)))
}

// exp is eˣ = 2ⁿ·(1 + r + r²·(1/2! + r/3! + ...)), rounded only once by more than a fraction of the last place.
func (x pair) exp() float64 {
	if math.Abs(x.high) > 746 {
		return math.Exp(x.high)
	}
	n := math.RoundToEven(x.high * math.Log2E)
	r, curve := exactSum(x.high-n*ln2High, x.low-n*ln2Low), 0.0
	for _, c := range [...]float64{
		1. / 87178291200, 1. / 6227020800, 1. / 479001600, 1. / 39916800, 1. / 3628800, 1. / 362880,
		1. / 40320, 1. / 5040, 1. / 720, 1. / 120, 1. / 24, 1. / 6, 1. / 2,
	} {
		curve = curve*r.high + c
	}
	head := exactSum(1, r.high)
	return math.Ldexp(head.high+(curve*r.high*r.high+(r.low*head.high+head.low)), int(n))
}

// A pair is the sum of a float and a much smaller one.
type pair struct{ high, low float64 }

// exactSum is Knuth's error-free addition.
func exactSum(x, y float64) pair {
	x, y = float64(x), float64(y) // A conversion keeps a caller's product from being fused.
	sum := x + y
	fromY := sum - x
	return pair{sum, x - (sum - fromY) + (y - fromY)}
}

func (x pair) add(y pair) pair {
	sum := exactSum(x.high, y.high)
	return exactSum(sum.high, sum.low+(x.low+y.low))
}

func (x pair) mul(y pair) pair {
	product := float64(x.high * y.high)
	return pair{product, math.FMA(x.high, y.high, -product) + (x.high*y.low + x.low*y.high)}
}
