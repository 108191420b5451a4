package libm

import (
	"math"
	"math/bits"
)

// Package math reduces an angle with too few digits of π for a result near a
// zero to be accurate, so these call it only between -π/4 and π/4.

// Sin is the sine of x.
func Sin(x float64) float64 { return sine(reduce(x)) }

// Cos is the cosine of x.
func Cos(x float64) float64 {
	r, quadrant := reduce(x)
	return sine(r, quadrant+1)
}

// Tan is the tangent of x.
func Tan(x float64) float64 {
	r, quadrant := reduce(x)
	if quadrant&1 != 0 {
		return -math.Cos(r) / math.Sin(r)
	}
	return math.Sin(r) / math.Cos(r) // math.Tan takes tan r for r up to 1e-7, which is too far.
}

func sine(r float64, quadrant int) float64 {
	sign := float64(1 - quadrant&2)
	if quadrant&1 != 0 {
		return sign * math.Cos(r)
	}
	return sign * math.Sin(r)
}

// turnsPerRadian is 1/2π in fixed point, with the point after the first word.
var turnsPerRadian = [...]uint64{
	0, 0x28be60db9391054a, 0x7f09d5f47d4d3770, 0x36d8a5664f10e410, 0x7f9458eaf7aef158, 0x6dc91b8e909374b8,
	0x01924bba82746487, 0x3f877ac72c4a69cf, 0xba208d7d4baed121, 0x3a671c09ad17df90, 0x4e64758e60d4ce7d,
	0x272117e2ef7e4a0e, 0xc7fe25fff7816603, 0xfbcbc462d6829b47, 0xdb4d9fb3c9f2c26d, 0xd3d18fd9a797fa8b,
	0x5d49eeb1faf97c5e, 0xcf41ce7de294a4ba, 0x9afed7ec47e35742, 0x1580cc11bf1edaea,
}

// reduce writes x as r + quadrant·π/2, modulo 2π, with |r| ≤ π/4. By Payne and
// Hanek's method, m·2ᵉ/2π modulo 1 needs only the bits of 1/2π from the e-th on.
func reduce(x float64) (r float64, quadrant int) {
	if a := math.Abs(x); !(a > math.Pi/4 && a <= math.MaxFloat64) {
		return x, 0
	}
	encoded := math.Float64bits(x)
	m, at := encoded&(1<<52-1)|1<<52, encoded>>52&0x7ff-1075+64
	window := func(i uint64) uint64 { return turnsPerRadian[at/64+i]<<(at%64) | turnsPerRadian[at/64+i+1]>>(64-at%64) }
	below, _ := bits.Mul64(m, window(2))
	high, low := bits.Mul64(m, window(1))
	low, carry := bits.Add64(low, below, 0)
	high += m*window(0) + carry

	// Without their top two bits, the turns are a signed number of quarters from the nearest one.
	quadrant = int((high + 1<<61) >> 62)
	quarters := exactSum(float64(int64(high<<2)>>13)*0x1p-51, float64(high<<53>>11|low>>22)*0x1p-104)
	const halfPi = 0x1.921fb54442d18p0
	angle := quarters.add(pair{float64(low<<42>>42) * 0x1p-126, 0}).mul(pair{halfPi, math.Pi/2 - halfPi})
	if r = angle.high + angle.low; x < 0 {
		return -r, -quadrant
	}
	return r, quadrant
}
