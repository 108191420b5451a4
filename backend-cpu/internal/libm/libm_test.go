package libm

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"
)

// The oracle sums Taylor series in this many bits.
const precision = 160

func exact(x float64) *big.Float { return new(big.Float).SetPrec(precision).SetFloat64(x) }

// oddSeries is s + ratio·s/3 + ratio²·s/5 + ...: atanh s for the ratio s², and atan s for -s².
func oddSeries(s, ratio *big.Float) *big.Float {
	sum, power := new(big.Float).Copy(s), new(big.Float).Copy(s)
	for k := 3.0; power.Sign() != 0 && power.MantExp(nil) > sum.MantExp(nil)-int(s.Prec()); k += 2 {
		sum.Add(sum, new(big.Float).Quo(power.Mul(power, ratio), exact(k)))
	}
	return sum
}

func logNearOne(m float64) *big.Float {
	s := exact(0).Quo(exact(0).Sub(exact(m), exact(1)), exact(0).Add(exact(m), exact(1)))
	return exact(0).Mul(oddSeries(s, exact(0).Mul(s, s)), exact(2))
}

var ln2 = logNearOne(2)

func exactLog(x float64) *big.Float {
	m, e := math.Frexp(x)
	return exact(0).Add(logNearOne(m), exact(0).Mul(ln2, exact(float64(e))))
}

// twoPi is by Machin's formula, to enough bits for the largest float.
var twoPi = func() *big.Float {
	term := func(weight, n float64) *big.Float {
		s := new(big.Float).SetPrec(1400).Quo(exact(1), exact(n))
		square := new(big.Float).Mul(s, s)
		return new(big.Float).Mul(oddSeries(s, square.Neg(square)), exact(weight))
	}
	return new(big.Float).Sub(term(32, 5), term(8, 239))
}()

func exactSinCos(x float64) (sin, cos *big.Float) {
	turns, _ := new(big.Float).Quo(exact(x), twoPi).Int(nil)
	r := exact(0).Sub(exact(x), new(big.Float).Mul(new(big.Float).SetInt(turns), twoPi))
	sums, term := [4]*big.Float{exact(0), exact(0), exact(0), exact(0)}, exact(1)
	for k := range 80 {
		sums[k%4].Add(sums[k%4], term)
		term.Quo(term.Mul(term, r), exact(float64(k+1)))
	}
	return exact(0).Sub(sums[1], sums[3]), exact(0).Sub(sums[0], sums[2])
}

func check(t *testing.T, name string, x any, got float64, want *big.Float, units float64) {
	t.Helper()
	off, _ := exact(0).SetMantExp(exact(0).Sub(exact(got), want), 53-want.MantExp(nil)).Float64()
	if math.Abs(off) > units {
		t.Fatalf("%s(%v) is %v, want %.18g: %.2g units apart", name, x, got, want, off)
	}
}

func TestTrigonometryIsAccurateAtEveryMagnitudeAndNearZeros(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	angles := []float64{0x1p-24, math.MaxFloat64, 6381956970095103 * 0x1p797} // The last is the closest to a multiple of π/2.
	for i := range 520 {
		angles = append(angles, math.Ldexp(random.NormFloat64(), 2*i-20), float64(i*i+1)*math.Pi/2, 3*random.NormFloat64())
	}
	for _, x := range angles {
		sin, cos := exactSinCos(x)
		check(t, "Sin", x, Sin(x), sin, 2)
		check(t, "Cos", x, Cos(x), cos, 2)
		check(t, "Tan", x, Tan(x), sin.Quo(sin, cos), 3)
	}
}

func TestLogarithmsAreAccurateAndWholeAtPowersOfTheirBase(t *testing.T) {
	random, ln10 := rand.New(rand.NewPCG(3, 4)), exactLog(10)
	for i := range 500 {
		for _, x := range []float64{math.Ldexp(1+random.Float64(), 4*i-1060), 1 + math.Ldexp(random.Float64()-0.5, -i%40)} {
			check(t, "Log2", x, Log2(x), exact(0).Quo(exactLog(x), ln2), 2)
			check(t, "Log10", x, Log10(x), exact(0).Quo(exactLog(x), ln10), 2)
		}
	}
	for n := -300; n <= 300; n++ {
		if ten, two := Log10(math.Pow10(n)), Log2(math.Ldexp(1, n)); ten != float64(n) || two != float64(n) {
			t.Errorf("the logarithms of the powers %d are %v and %v", n, ten, two)
		}
	}
}

func TestPowIsWithinOneUnitAtLargeExponents(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for i := range 1000 {
		x := math.Exp((2*random.Float64() - 1) * []float64{1e-9, 0.4, 3, 700}[i%4])
		y := 700 * (2*random.Float64() - 1) / math.Log(x)
		// A difference of logarithms is a relative error.
		off, _ := exact(0).Sub(exactLog(Pow(x, y)), exact(0).Mul(exactLog(x), exact(y))).Float64()
		if math.Abs(off) > 0x1p-52 {
			t.Fatalf("Pow(%v, %v) is %v, with a relative error of %g", x, y, Pow(x, y), off)
		}
	}
	for x := -40.0; x <= 40; x++ {
		for y, want := 0.0, 1.0; y < 60 && math.Abs(want) < 1<<53; y, want = y+1, want*x {
			if got := Pow(x, y); got != want {
				t.Errorf("Pow(%v, %v) is %v, want %v", x, y, got, want)
			}
		}
	}
}

func TestRemIsMod(t *testing.T) {
	values := []float64{0, 0.1, -0.3, 1, 3, -6, 1e15, 0x1p52 - 1, 1e300, 5e-324, 1e-310, math.Inf(1), math.NaN()}
	for _, x := range values {
		for _, y := range values {
			if got, want := Rem(x, y), math.Mod(x, y); math.Float64bits(got) != math.Float64bits(want) {
				t.Errorf("Rem(%v, %v) is %v, want %v", x, y, got, want)
			}
		}
	}
}

func TestAtan2KeepsTheSignOfATinyOrdinate(t *testing.T) {
	if got := Atan2(-1e-300, -1e300); got != -math.Pi {
		t.Errorf("got %v, want -π", got)
	}
}
