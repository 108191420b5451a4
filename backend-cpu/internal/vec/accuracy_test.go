package vec

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/ingot/ingot/backend-cpu/internal/isa"
	"github.com/ingot/ingot/internal/narrow"
	"github.com/ingot/ingot/internal/testenv"
	"github.com/ingot/ingot/tensor/driver"
)

var specials = []float32{
	0, float32(math.Copysign(0, -1)), 1, -1, 0.5, -0.5, 2, -2, 3, -3, 0x1p24 - 1, 1 - 0x1p24, 0x1p24, 1 - 0x1p-24, 1 + 0x1p-23,
	0x1p-149, -0x1p-149, 0x1p-126, math.MaxFloat32, -math.MaxFloat32, 0x1.f37c8ap95, 0x1.47d0fep34, 0x1.f9cbe2p7, // Among the closest to multiples of π/2.
	88.72283, 88.72284, -103.97208, -103.972084,
	float32(math.Inf(1)), float32(math.Inf(-1)), float32(math.NaN()),
}

// sweep yields the specials, and then F32 bit patterns spread evenly over all of them.
func sweep(yield func([]float32) bool) {
	stride := uint64(2039)
	if testenv.Full() {
		stride = 61
	}
	x := append(make([]float32, 0, 4096), specials...)
	for bits := uint64(0); bits < 1<<32; bits += stride {
		if x = append(x, math.Float32frombits(uint32(bits))); len(x) == cap(x) || bits+stride >= 1<<32 {
			if !yield(x) {
				return
			}
			x = x[:0]
		}
	}
}

// ulps is got's distance from want in F32's last place. A wrong NaN, infinity or sign is infinitely far.
func ulps(got float32, want float64) float64 {
	switch g := float64(got); {
	case g != g && want != want:
		return 0
	case g != g || want != want || math.Signbit(g) != math.Signbit(want):
		return math.Inf(1)
	case math.IsInf(g, 0) && got == float32(want):
		return 0
	default:
		_, exponent := math.Frexp(want)
		if want == 0 && g != 0 || math.IsInf(want, 0) {
			return math.Inf(1)
		}
		return math.Abs(g-want) / math.Ldexp(1, max(exponent-24, -149))
	}
}

func TestFunctionsAreAccurateOverAllOfF32(t *testing.T) {
	for _, f := range []struct {
		op    driver.Op
		exact func(float64) float64
		bound float64
		most  float64 // No result is above it.
	}{
		{driver.OpExp, math.Exp, 1.5, math.Inf(1)}, {driver.OpLog, math.Log, 1.5, math.Inf(1)}, {driver.OpLog1p, math.Log1p, 2, math.Inf(1)},
		{driver.OpTanh, math.Tanh, 3, 1}, {driver.OpErf, math.Erf, 2.5, 1}, {driver.OpErfc, math.Erfc, 5, 2},
		{driver.OpExp2, math.Exp2, 1.5, math.Inf(1)}, {driver.OpExpm1, math.Expm1, 2, math.Inf(1)},
		{driver.OpLog2, math.Log2, 2.5, math.Inf(1)}, {driver.OpLog10, math.Log10, 3, math.Inf(1)},
		{driver.OpSin, math.Sin, 2.5, 1}, {driver.OpCos, math.Cos, 2.5, 1}, {driver.OpTan, math.Tan, 4, math.Inf(1)},
	} {
		var worst [isa.Count]float64
		got, want := make([]float32, 4096), make([]float64, 4096)
		for x := range sweep {
			for i, v := range x {
				want[i] = f.exact(float64(v))
			}
			for _, level := range isa.Supported() {
				Find(level, f.op, driver.F32, driver.F32)(Pointer(got), Pointer(x), nil, nil, len(x), 0)
				for i, v := range x {
					if worst[level] = max(worst[level], ulps(got[i], want[i])); worst[level] > f.bound || float64(got[i]) > f.most {
						t.Fatalf("%v: %v(%v) is %v, want %v", level, f.op, v, got[i], want[i])
					}
				}
			}
		}
		t.Logf("%v: worst error by level, in ulps: %.2f", f.op, worst)
	}
}

func TestPowIsAccurateUpToOverflowAndFollowsC99(t *testing.T) {
	var x, y []float32
	for _, a := range specials {
		for _, b := range specials {
			x, y = append(x, a), append(y, b)
		}
	}
	random := rand.New(rand.NewPCG(3, 4))
	for range 100_000 {
		for _, base := range []float32{math.Float32frombits(random.Uint32N(0x7f800000)), 0.5 + 1.5*random.Float32()} {
			// The exponent that takes the result anywhere in F32's range, where errors in the logarithm count most.
			exponent := float32((200*random.Float64() - 110) / math.Log(float64(base)))
			x, y = append(x, base, -base), append(y, exponent, float32(math.Round(float64(exponent))))
		}
	}
	got := make([]float32, len(x))
	for _, level := range isa.Supported() {
		worst := 0.0
		for i := 0; i < len(x); i += MaxLen {
			Find(level, driver.OpPow, driver.F32, driver.F32)(Pointer(got[i:]), Pointer(x[i:]), Pointer(y[i:]), nil, min(MaxLen, len(x)-i), 0)
		}
		for i := range x {
			want := math.Pow(float64(x[i]), float64(y[i]))
			if worst = max(worst, ulps(got[i], want)); worst > 3 {
				t.Fatalf("%v: %v to the %v is %v, want %v", level, x[i], y[i], got[i], want)
			}
		}
		t.Logf("%v: worst error %.2f ulps", level, worst)
	}
}

func TestAtan2IsAccurateAndRemIsExact(t *testing.T) {
	var x, y []float32
	for _, a := range specials {
		for _, b := range specials {
			x, y = append(x, a), append(y, b)
		}
	}
	random := rand.New(rand.NewPCG(5, 6))
	for len(x) < MaxLen-2 {
		x = append(x, math.Float32frombits(random.Uint32()), float32(random.NormFloat64()))
		y = append(y, math.Float32frombits(random.Uint32()), float32(random.NormFloat64()))
	}
	got := make([]float32, len(x))
	for _, f := range []struct {
		op    driver.Op
		exact func(x, y float64) float64
		bound float64
	}{{driver.OpAtan2, math.Atan2, 3}, {driver.OpRem, math.Mod, 0}} {
		for _, level := range isa.Supported() {
			Find(level, f.op, driver.F32, driver.F32)(Pointer(got), Pointer(x), Pointer(y), nil, len(x), 0)
			for i := range x {
				if want := f.exact(float64(x[i]), float64(y[i])); ulps(got[i], want) > f.bound {
					t.Fatalf("%v: %v(%v, %v) is %v, want %v", level, f.op, x[i], y[i], got[i], want)
				}
			}
		}
	}
}

func TestHalfConversionsMatchTheScalarOnes(t *testing.T) {
	halves, wide := make([]uint16, 1<<16), make([]float32, 1<<16)
	for i := range halves {
		halves[i] = uint16(i)
	}
	for _, level := range isa.Supported() {
		restore := isa.Force(level)
		for _, format := range []struct {
			widen  func([]float32, []uint16)
			narrow func([]uint16, []float32)
			from   func(uint16) float32
			to     func(float32) uint16
		}{{WidenF16, NarrowF16, narrow.FromF16, narrow.F16}, {WidenBF16, NarrowBF16, narrow.FromBF16, narrow.BF16}} {
			// Every half, and the floats at and either side of each halfway point.
			var x []float32
			format.widen(wide, halves)
			for i, v := range wide {
				if ulps(v, float64(format.from(uint16(i)))) != 0 {
					t.Fatalf("%v: %#x widens to %v", level, i, v)
				}
				middle := math.Float32bits(v/2 + format.from(uint16(i+1))/2)
				x = append(x, v, math.Float32frombits(middle-1), math.Float32frombits(middle), math.Float32frombits(middle+1))
			}
			x = append(append(x, specials...), 65519.996, 65520, math.Float32frombits(0x7f800001), math.Float32frombits(0x7fffffff))
			got := make([]uint16, len(x))
			format.narrow(got, x)
			for i, v := range x {
				if ulps(format.from(got[i]), float64(format.from(format.to(v)))) != 0 {
					t.Fatalf("%v: %v narrows to %#x, want %#x", level, v, got[i], format.to(v))
				}
			}
		}
		restore()
	}
}
