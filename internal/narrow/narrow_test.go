package narrow

import (
	"math"
	"testing"
)

type format struct {
	name           string
	fraction, bias int
	largest, sign  int // Encodings of the largest finite value and of -0.
	encode         func(float32) int
	decode         func(int) float32
}

var formats = []format{
	{"F16", 10, 15, 0x7bff, 0x8000, func(x float32) int { return int(F16(x)) }, func(b int) float32 { return FromF16(uint16(b)) }},
	{"BF16", 7, 127, 0x7f7f, 0x8000, func(x float32) int { return int(BF16(x)) }, func(b int) float32 { return FromBF16(uint16(b)) }},
	{"E4M3", 3, 7, 0x7e, 0x80, func(x float32) int { return int(E4M3(x)) }, func(b int) float32 { return FromE4M3(uint8(b)) }},
	{"E5M2", 2, 15, 0x7b, 0x80, func(x float32) int { return int(E5M2(x)) }, func(b int) float32 { return FromE5M2(uint8(b)) }},
}

// value is the textbook reading of a positive encoding.
func (f format) value(code int) float64 {
	exponent, fraction := code>>f.fraction, code&(1<<f.fraction-1)
	if exponent == 0 {
		return math.Ldexp(float64(fraction), 1-f.bias-f.fraction)
	}
	return math.Ldexp(float64(fraction+1<<f.fraction), exponent-f.bias-f.fraction)
}

func TestEveryValueWidensExactlyAndEveryTieRoundsToEven(t *testing.T) {
	for _, f := range formats {
		for code := 0; code <= f.largest; code++ {
			x := float32(f.value(code))
			if f.decode(code) != x || f.decode(code|f.sign) != -x {
				t.Fatalf("%s %#x widens to %v, want %v", f.name, code, f.decode(code), x)
			}
			tie := float32((f.value(code) + f.value(code+1)) / 2)
			for in, want := range map[float32]int{
				x: code, tie: code + code&1, -tie: (code + code&1) | f.sign,
				math.Nextafter32(tie, 0): code, math.Nextafter32(tie, math.MaxFloat32): code + 1,
			} {
				if got := f.encode(in); got != want {
					t.Fatalf("%s(%v) = %#x, want %#x", f.name, in, got, want)
				}
			}
		}
	}
}

func TestNaNStaysNaNAndInfinityStaysWhereTheFormatHasOne(t *testing.T) {
	for _, f := range formats {
		for _, bits := range []uint32{0x7f800001, 0x7fc00000, 0xffffffff} {
			if got := f.decode(f.encode(math.Float32frombits(bits))); got == got {
				t.Errorf("%s of NaN %#x = %v", f.name, bits, got)
			}
		}
		got := float64(f.decode(f.encode(float32(math.Inf(-1)))))
		if ok := math.IsInf(got, -1); f.name == "E4M3" && !math.IsNaN(got) || f.name != "E4M3" && !ok {
			t.Errorf("%s of -Inf = %v", f.name, got)
		}
	}
}
