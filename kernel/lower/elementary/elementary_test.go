package elementary

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/ingot/ingot/kernel/ir"
)

// An arithmetic is a float type on a device that does or does not fuse multiply-adds.
type arithmetic struct {
	ir.Type
	fused bool
}

func inEachArithmetic(t *testing.T, test func(t *testing.T, a arithmetic)) {
	for _, a := range []arithmetic{{ir.F32, true}, {ir.F32, false}, {ir.F64, true}, {ir.F64, false}} {
		t.Run(fmt.Sprintf("%v/fused=%v", a.Type, a.fused), func(t *testing.T) { test(t, a) })
	}
}

func (a arithmetic) bits(x float64) uint64 {
	if a.Type == ir.F32 {
		return uint64(math.Float32bits(float32(x)))
	}
	return math.Float64bits(x)
}

func (a arithmetic) value(bits uint64) float64 {
	if a.Type == ir.F32 {
		return float64(math.Float32frombits(uint32(bits)))
	}
	return math.Float64frombits(bits)
}

func (a arithmetic) round(x float64) float64 { return a.value(a.bits(x)) }

// compile returns f as a Go function, which fails the test on any undefined operation.
func (a arithmetic) compile(t *testing.T, f func(x ir.Value, y ir.Operand) ir.Value) func(x, y float64) float64 {
	b := ir.NewBuilder("f", 1)
	result := f(b.Arg("x", a.Type), b.Arg("y", a.Type))
	b.Output("result", a.Type).Store(0, result)
	k, err := b.Build()
	if err != nil {
		t.Fatal(err)
	}
	values := make([]uint64, len(k.Types))
	return func(x, y float64) float64 {
		for _, s := range k.Body {
			var args [3]uint64
			for i, id := range s.Args {
				args[i] = values[id]
			}
			result, defined := s.Imm, true
			switch {
			case s.Op == ir.OpStore:
				return a.value(args[2])
			case s.Op == ir.OpParam:
				result = [...]uint64{a.bits(x), a.bits(y), 0}[s.Imm]
			case s.Op == ir.OpFMA && !a.fused:
				result, _ = ir.Eval(ir.OpMul, a.Type, a.Type, args[0], args[1], 0)
				result, _ = ir.Eval(ir.OpAdd, a.Type, a.Type, result, args[2], 0)
			case s.Op != ir.OpConst:
				result, defined = ir.Eval(s.Op, k.Types[s.Results[0]], k.Types[s.Args[0]], args[0], args[1], args[2])
			}
			if !defined {
				t.Fatalf("%v is undefined for the arguments %v and %v", s.Op, x, y)
			}
			values[s.Results[0]] = result
		}
		panic("the kernel stores nothing")
	}
}

// ulps returns how far got is from want in units of the last place, and +∞ if
// they differ in being NaN, in being infinite or in sign.
func (a arithmetic) ulps(got, want float64) float64 {
	rounded := a.round(want)
	switch {
	case got == rounded && math.IsInf(got, 0), math.IsNaN(got) && math.IsNaN(want):
		return 0
	case math.IsNaN(got) || math.IsNaN(want) || math.IsInf(rounded, 0) || math.Signbit(got) != math.Signbit(want):
		return math.Inf(1)
	}
	magnitude := a.bits(math.Abs(rounded))
	return math.Abs(got-want) / (a.value(magnitude+1) - a.value(magnitude))
}

var specials = []float64{
	0, math.Copysign(0, -1), 1, -1, 0.5, -0.5, 2, -2, 3, -3, 0.625, 50, -50, 10000, 88.7, -103.9, 709, -745,
	1e-45, 1e-40, -1e-40, 5e-324, 1e-310, 1e30, -1e30, math.MaxFloat32, math.MaxFloat64, math.Inf(1), math.Inf(-1), math.NaN(),
}

// log is math.Log, which on amd64 does not take subnormals.
func log(x float64) float64 {
	if x > 0 && x < 0x1p-1022 {
		return math.Log(x*0x1p100) - 100*math.Ln2
	}
	return math.Log(x)
}

// exp is math.Exp, which on amd64 overflows early.
func exp(x float64) float64 {
	if x > 709 && x < 710 {
		return math.Exp(x-1) * math.E
	}
	return math.Exp(x)
}

func TestFunctionsAreWithinTwoUnitsOfGosMath(t *testing.T) {
	functions := []struct {
		name  string
		build func(ir.Value) ir.Value
		want  func(float64) float64
	}{
		{"Exp", Exp, exp}, {"Exp2", Exp2, math.Exp2}, {"Expm1", Expm1, math.Expm1}, {"Log", Log, log}, {"Log1p", Log1p, math.Log1p},
		{"Tanh", Tanh, math.Tanh}, {"Erf", Erf, math.Erf},
	}
	inEachArithmetic(t, func(t *testing.T, a arithmetic) {
		for _, function := range functions {
			f := a.compile(t, func(x ir.Value, _ ir.Operand) ir.Value { return function.build(x) })
			source, worst := rand.New(rand.NewPCG(1, 2)), 0.0
			check := func(x float64) {
				x = a.round(x)
				got, want := f(x, 0), function.want(x)
				if worst = max(worst, a.ulps(got, want)); worst > 2 {
					t.Fatalf("%s(%v) = %v, want %v: %.3g units apart", function.name, x, got, want, worst)
				}
			}
			for _, x := range specials {
				check(x)
			}
			for range 10_000 {
				check(a.value(source.Uint64()))
				for _, reach := range []float64{1.5, 7, 110, 750} {
					check(reach * (2*source.Float64() - 1))
				}
			}
			t.Logf("%s: at most %.2f units", function.name, worst)
		}
	})
}

// Go's math is too loose to judge these in F64, where qualification/lowering
// compares them with the reference.
func TestF32FunctionsAreWithinTheirBounds(t *testing.T) {
	type function struct {
		name  string
		build func(ir.Value, ir.Operand) ir.Value
		want  func(x, y float64) float64
		units float64
	}
	unary := func(name string, build func(ir.Value) ir.Value, want func(float64) float64, units float64) function {
		return function{name, func(x ir.Value, _ ir.Operand) ir.Value { return build(x) }, func(x, _ float64) float64 { return want(x) }, units}
	}
	for _, a := range []arithmetic{{ir.F32, true}, {ir.F32, false}} {
		for _, function := range []function{
			unary("Sin", Sin, math.Sin, 2), unary("Cos", Cos, math.Cos, 2), unary("Tan", Tan, math.Tan, 3), {"Atan2", Atan2, math.Atan2, 3},
			unary("Log2", Log2, math.Log2, 2), unary("Log10", Log10, math.Log10, 3), unary("Erfc", Erfc, math.Erfc, 5),
		} {
			f, source := a.compile(t, function.build), rand.New(rand.NewPCG(5, 6))
			check := func(x, y float64) {
				x, y = a.round(x), a.round(y)
				if got, want := f(x, y), function.want(x, y); a.ulps(got, want) > function.units {
					t.Errorf("fused=%v: %s(%v, %v) = %v, want %v: %.3g units apart", a.fused, function.name, x, y, got, want, a.ulps(got, want))
				}
			}
			for _, x := range append(specials, 0x1.f37c8ap95, 0x1.47d0fep34, 0x1.f9cbe2p7) { // Among the closest to multiples of π/2.
				for _, y := range specials {
					check(x, y)
				}
			}
			for i := 0; i < 5000 && !t.Failed(); i++ {
				check(a.value(source.Uint64()), a.value(source.Uint64()))
				check(3*source.NormFloat64(), source.NormFloat64())
				check(float64(i)*math.Pi/2, 1)
			}
		}
	}
}

func TestPowFollowsC99OnSpecialValues(t *testing.T) {
	inEachArithmetic(t, func(t *testing.T, a arithmetic) {
		pow := a.compile(t, Pow)
		for _, x := range specials {
			for _, y := range specials {
				x, y := a.round(x), a.round(y)
				got, want := pow(x, y), a.round(math.Pow(x, y))
				ordinary := want != 0 && want != 1 && math.Abs(want) < math.Inf(1)
				if ordinary && math.Signbit(got) != math.Signbit(want) || !ordinary && a.ulps(got, want) != 0 {
					t.Errorf("Pow(%v, %v) = %v, want %v", x, y, got, want)
				}
			}
		}
	})
}

// exactPow returns x to the power of n/16, rounded once. Go's math.Pow loses
// too much to judge by.
func exactPow(x float64, n int64) float64 {
	base, result := new(big.Float).SetPrec(256).SetFloat64(x), new(big.Float).SetPrec(256).SetInt64(1)
	for range 4 {
		base.Sqrt(base)
	}
	if n < 0 {
		base, n = base.Quo(result, base), -n
	}
	for ; n > 0; n /= 2 {
		if n%2 == 1 {
			result.Mul(result, base)
		}
		base.Mul(base, base)
	}
	rounded, _ := result.Float64()
	return rounded
}

func TestPowIsWithinTwoUnitsOverItsWholeRange(t *testing.T) {
	inEachArithmetic(t, func(t *testing.T, a arithmetic) {
		pow, source, worst := a.compile(t, Pow), rand.New(rand.NewPCG(3, 4)), 0.0
		reach := map[ir.Type]float64{ir.F32: 88, ir.F64: 709}[a.Type]
		for i := range 8000 {
			x := a.round(math.Exp((2*source.Float64() - 1) * []float64{0.001, 0.4, 3, 80}[i%4]))
			if x == 1 {
				continue
			}
			y := a.round(math.Trunc(16*reach*(2*source.Float64()-1)/math.Log(x)) / 16)
			got, want := pow(x, y), exactPow(x, int64(16*y))
			if worst = max(worst, a.ulps(got, want)); worst > 2 {
				t.Fatalf("Pow(%v, %v) = %v, want %v: %.3g units apart", x, y, got, want, worst)
			}
		}
		t.Logf("at most %.2f units", worst)
	})
}

func TestPowOfSmallIntegersIsExact(t *testing.T) {
	inEachArithmetic(t, func(t *testing.T, a arithmetic) {
		pow := a.compile(t, Pow)
		for x := -300.0; x <= 300; x++ {
			for y, want := 0.0, 1.0; y < 60 && math.Abs(want) < 1<<53 && a.round(want) == want; y, want = y+1, want*x {
				if got := pow(x, y); got != want {
					t.Errorf("Pow(%v, %v) = %v, want %v", x, y, got, want)
				}
			}
		}
	})
}

func TestAnIntegerArgumentIsAnError(t *testing.T) {
	b := ir.NewBuilder("f", 1)
	Exp(b.Arg("x", ir.I32))
	if _, err := b.Build(); err == nil || !strings.Contains(err.Error(), "takes an f32 or f64") {
		t.Errorf("got the error %v, want one that names the types", err)
	}
}
