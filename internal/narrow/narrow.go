// Package narrow converts between float32 and the floating-point formats
// narrower than it. Every narrowing rounds to nearest, ties to even.
package narrow

import "math"

// F16 returns the IEEE 754 binary16 nearest to x.
func F16(x float32) uint16 {
	sign, magnitude := split(x)
	if x != x {
		return uint16(sign<<15 | 0x7e00)
	}
	return uint16(sign<<15 | min(round(magnitude, 10, 15), 0x7c00))
}

// FromF16 widens a binary16 exactly.
func FromF16(h uint16) float32 {
	sign, magnitude := uint32(h>>15), uint32(h&0x7fff)
	if magnitude >= 0x7c00 {
		return math.Float32frombits(sign<<31 | 0x7f800000 | magnitude<<13)
	}
	return widen(sign, magnitude, 10, 15)
}

// BF16 returns the bfloat16 nearest to x.
func BF16(x float32) uint16 {
	bits := math.Float32bits(x)
	if x != x {
		return uint16(bits>>16) | 0x40 // Rounding could carry a NaN into infinity.
	}
	return uint16((bits + 0x7fff + bits>>16&1) >> 16)
}

// FromBF16 widens a bfloat16 exactly.
func FromBF16(h uint16) float32 { return math.Float32frombits(uint32(h) << 16) }

// E4M3 returns the 8-bit float with four exponent bits nearest to x. The
// format has no infinity: what rounds past 448 becomes NaN.
func E4M3(x float32) uint8 {
	sign, magnitude := split(x)
	return uint8(sign<<7 | min(round(magnitude, 3, 7), 0x7f))
}

// FromE4M3 widens an E4M3 exactly.
func FromE4M3(b uint8) float32 {
	if b&0x7f == 0x7f {
		return float32(math.NaN())
	}
	return widen(uint32(b>>7), uint32(b&0x7f), 3, 7)
}

// E5M2 returns the 8-bit float with five exponent bits nearest to x.
func E5M2(x float32) uint8 {
	sign, magnitude := split(x)
	if x != x {
		return uint8(sign<<7 | 0x7f)
	}
	return uint8(sign<<7 | min(round(magnitude, 2, 15), 0x7c))
}

// FromE5M2 widens an E5M2, the top byte of a binary16, exactly.
func FromE5M2(b uint8) float32 { return FromF16(uint16(b) << 8) }

func split(x float32) (sign, magnitude uint32) {
	bits := math.Float32bits(x)
	return bits >> 31, bits & 0x7fffffff
}

// round re-encodes a float32 magnitude with the given fraction width and
// exponent bias. The exponent is unbounded above; callers clamp it.
func round(magnitude, fraction, bias uint32) uint32 {
	drop := 23 - fraction
	if magnitude < (128-bias)<<23 {
		// Adding a power of two whose last place is the smallest subnormal
		// lets the hardware do the rounding.
		magic := (128 - bias + drop) << 23
		return math.Float32bits(math.Float32frombits(magnitude)+math.Float32frombits(magic)) - magic
	}
	magnitude -= (127 - bias) << 23
	return (magnitude + 1<<(drop-1) - 1 + magnitude>>drop&1) >> drop
}

func widen(sign, magnitude, fraction, bias uint32) float32 {
	if magnitude>>fraction == 0 {
		unit := math.Float32frombits(sign<<31 | (128-bias-fraction)<<23)
		return float32(magnitude) * unit
	}
	return math.Float32frombits(sign<<31 | (magnitude<<(23-fraction) + (127-bias)<<23))
}
