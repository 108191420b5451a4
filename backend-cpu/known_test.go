package cpu

import (
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/ingot/ingot/tensor/driver"
)

// The tests in this file hold the reference, and the tuned kernels with it, to
// values from PyTorch, from a specification or worked by hand.

type row = []float64

// eachPath calls check with the output of the reference and of each instruction set.
func eachPath(t *testing.T, p driver.Primitive, y driver.Operand, in list, check func(path string, y driver.Operand, err error)) {
	t.Helper()
	out, err := runOnCopies(Reference, p, list{y}, in)
	check("reference", out[0], err)
	eachVector(t, func(vector string) {
		out, err := runOnCopies(launch, p, list{y}, in)
		check(vector, out[0], err)
	})
}

// expect compares whole numbers exactly, the sign of a zero included, and others to six digits.
func expect(t *testing.T, want row, p driver.Primitive, y driver.Operand, in ...driver.Operand) {
	t.Helper()
	same := func(got, want float64) bool {
		if want == math.Trunc(want) {
			return got == want && (!math.Signbit(want) || math.Signbit(got))
		}
		return math.IsNaN(got) && math.IsNaN(want) || math.Abs(got-want) <= 1e-6*math.Abs(want)
	}
	eachPath(t, p, y, in, func(path string, y driver.Operand, err error) {
		t.Helper()
		if got := valuesOf(y); err != nil || !slices.EqualFunc(got, want, same) {
			t.Errorf("%s: %s gives %v, %v; want %v", path, p.Kind(), got[:min(len(got), 16)], err, want[:min(len(want), 16)])
		}
	})
}

func f32(values ...float64) driver.Operand { return holding(driver.F32, values) }

func expectMap(t *testing.T, want row, e expr, in ...driver.Operand) {
	t.Helper()
	expect(t, want, mapOf(t, e), blank(e.DType(), len(want)), in...)
}

func expectFold(t *testing.T, want float64, op driver.ReduceOp, x driver.Operand) {
	t.Helper()
	expect(t, row{want}, &driver.Reduce{Op: op}, blank(reducedDType(op, x.DType), slices.Repeat([]int{1}, len(x.Shape))...), x)
}

func repeated(d driver.DType, v float64, shape ...int) driver.Operand {
	return view(holding(d, row{v}), 0, shape, make([]int, len(shape)))
}

var x32, y32 = driver.Input(0, driver.F32), driver.Input(1, driver.F32)

func TestViewsAreReadAndWrittenWhereTheyLie(t *testing.T) {
	b := view(f32(1, 2, 3, 4, 5, 6), 0, []int{3, 2}, []int{1, 3})
	expect(t, row{11, 24, 32, 45, 53, 66}, mapOf(t, x32.Add(y32)), b, b, holding(driver.F32, row{10, 20, 30, 40, 50, 60}, 3, 2))
	expectMap(t, row{7, 14}, x32.Mul(y32), f32(1, 2), view(f32(5, 6, 7), 2, nil, nil))
	twice := driver.Input(0, driver.F16).Cast(driver.F32).Mul(x32.Const(2)).Cast(driver.F16)
	expectMap(t, row{4, 6, 8}, twice, view(holding(driver.F16, row{1, 2, 3, 4, 5, 6}), 1, []int{3}, []int{1}))
}

func TestNaNPropagatesThroughExtremes(t *testing.T) {
	expectMap(t, row{nan, 0, 3}, x32.Relu(), f32(nan, -2, 3))
	expectMap(t, row{nan, 0, 3}, x32.Const(0).Max(x32), f32(nan, -2, 3))
	expectMap(t, row{nan, 0, 1}, x32.Relu().Min(x32.Const(1)), f32(nan, -2, 3))
	for op, want := range map[driver.ReduceOp]float64{driver.Max: nan, driver.Min: nan, driver.ArgMax: 1, driver.ArgMin: 1} {
		expectFold(t, want, op, f32(2, nan, 9, nan))
	}
}

func TestArgMaxCountsInRowMajorOrderAndTakesTheFirst(t *testing.T) {
	transposed := view(f32(0, 9, 1, 2, 9, 0), 0, []int{3, 2}, []int{1, 3}) // 0 2, 9 9, 1 0.
	expectFold(t, 2, driver.ArgMax, transposed)
	expectFold(t, 0, driver.ArgMin, transposed)
}

func TestFunctionsAtTheirLimits(t *testing.T) {
	expectMap(t, row{1, -1, 1, minus0}, x32.Tanh(), f32(50, -50, 10000, minus0))
	expectMap(t, row{12, minus0, 100}, gelu(x32), f32(12, -12, 100))
	expectMap(t, row{9, -27, nan, 1}, x32.Pow(y32), f32(-3, -3, -3, 0), f32(2, 3, 0.5, 0))
	expectMap(t, row{0, 1, 2.7182818, inf}, x32.Exp(), f32(-inf, 0, 1, 89))
	expectMap(t, row{nan, -inf, 0, 0.6931472}, x32.Log(), f32(-1, minus0, 1, 2))
	expectMap(t, row{-1, 0.8427008, 1}, x32.Erf(), f32(-inf, 1, 4))
	expectMap(t, row{inf, -inf, nan}, x32.Div(x32.Const(0)), f32(5, -5, 0))
	x64 := driver.Input(0, driver.F64)
	expectMap(t, row{1.654984}, x64.Exp().Mul(x64.Const(1e-308)), holding(driver.F64, row{709.7}))
	expectMap(t, row{-744.4400719}, x64.Log(), holding(driver.F64, row{0x1p-1074}))
}

func TestCastsRoundSaturateAndWrap(t *testing.T) {
	patterns := holding(driver.U32, row{0x3F808000, 0x3F818000, 0x3F80C000, 0x7F800001})
	patterns.DType = driver.F32
	expectMap(t, row{1, 1 + 0x1p-6, 1 + 0x1p-7, nan}, x32.Cast(driver.BF16), patterns)
	expectMap(t, row{-128, -1, 0, 1, 127}, x32.Cast(driver.I8), f32(-inf, -1.9, nan, 1.9, 300))
	expectMap(t, row{0, 255}, x32.Cast(driver.U8), f32(-5, 256))
	expectMap(t, row{0, 0, 1, 1}, x32.Cast(driver.Bool), f32(0, minus0, nan, 0.1))
	expectMap(t, row{255, 44}, driver.Input(0, driver.I32).Cast(driver.U8), holding(driver.I32, row{-1, 300}))
	justOverHalfway := fill(blank(driver.I64, 1), func() uint64 { return 1<<60 + 1<<36 + 1 })
	expectMap(t, row{0x1p60 + 0x1p37}, driver.Input(0, driver.I64).Cast(driver.F32), justOverHalfway)
}

func TestIntegersAreExact(t *testing.T) {
	x, y := driver.Input(0, driver.I64), driver.Input(1, driver.I64)
	large := blank(driver.I64, 1)
	elementsOf[int64](large)[0] = -9007199254740993
	expectMap(t, row{1}, x.Abs().Sub(x.Const(1<<53)), large)
	expectMap(t, row{-2, -2, 2, -0x1p63}, x.Div(y), holding(driver.I64, row{-9, 9, -9, -0x1p63}), holding(driver.I64, row{4, -4, -4, -1}))
	expectFold(t, 600, driver.Sum, holding(driver.U8, row{200, 200, 200}))
	expectFold(t, -16384, driver.Prod, holding(driver.I8, row{-128, 64, 2}))
}

func TestFaultsAreErrors(t *testing.T) {
	check := func(want error) func(string, driver.Operand, error) {
		return func(path string, _ driver.Operand, err error) {
			if !errors.Is(err, want) {
				t.Errorf("%s: the error is %v, want %v", path, err, want)
			}
		}
	}
	x, five := driver.Input(0, driver.I32), holding(driver.I32, row{5})
	eachPath(t, mapOf(t, x.Div(x.Const(0))), blank(driver.I32, 1), list{five}, check(driver.ErrDivideByZero))
	eachPath(t, &driver.Gather{}, f32(0), list{f32(1, 2, 3, 4, 5), five}, check(driver.ErrIndexRange))
	eachPath(t, &driver.Scatter{}, f32(1, 2, 3, 4, 5), list{f32(0), five}, check(driver.ErrIndexRange))
	one := holding(driver.F32, row{1}, 1, 1, 1, 1)
	eachPath(t, &driver.Attention{}, clone(one), list{one, one, one, {}, five}, check(driver.ErrIndexRange))
	eachPath(t, &driver.Attention{}, clone(one), list{one, one, one, {}, {}, five}, check(driver.ErrIndexRange))
	eachPath(t, foreign{}, f32(0), nil, check(errors.ErrUnsupported))
}

type foreign struct{}

func (foreign) Kind() string { return "Foreign" }

func TestFoldingNothingGivesTheNeutralValue(t *testing.T) {
	for op, want := range map[driver.ReduceOp]float64{driver.Sum: 0, driver.Prod: 1, driver.Mean: nan} {
		expect(t, row{want, want}, &driver.Reduce{Op: op}, blank(driver.F32, 2, 1), blank(driver.F32, 2, 0))
	}
}

func TestLongSumsKeepGrowing(t *testing.T) {
	expectFold(t, 3000, driver.Sum, repeated(driver.F16, 1, 3000))
	expectFold(t, 1000, driver.Sum, repeated(driver.BF16, 1, 1000))
	expectFold(t, 30000, driver.Mean, repeated(driver.F16, 30000, 4))
	expectFold(t, 2, driver.Sum, holding(driver.F64, row{0.5, 0.25, 1.25}))
	// The reference, which sums in F64, would take seconds over these.
	for _, columns := range []int{2, 8} {
		x := view(holding(driver.F32, slices.Repeat(row{1}, 1000*columns+17000)), 0, []int{17000, 1000, columns}, []int{1, columns, 1})
		y := blank(driver.F32, 1, 1, columns)
		if err := launch(&driver.Reduce{Op: driver.Sum}, list{y}, list{x}); err != nil || slices.Min(valuesOf(y)) != 17e6 || slices.Max(valuesOf(y)) != 17e6 {
			t.Errorf("17,000,000 ones sum to %v, %v", valuesOf(y), err)
		}
	}
}

func TestSoftmaxOfKnownLines(t *testing.T) {
	p := &driver.Softmax{}
	expect(t, row{0.09003057, 0.66524096, 0.24472847}, p, f32(0, 0, 0), f32(1001, 1003, 1002))
	expect(t, row{nan, nan}, p, f32(0, 0), f32(-inf, -inf))
	expect(t, append(make(row, 4096), 0.5, 0.5), p, blank(driver.F32, 4098), f32(append(slices.Repeat(row{-inf}, 4096), 0, 0)...))
	expect(t, slices.Repeat(row{1.0 / 1024}, 1024), p, blank(driver.BF16, 1024), repeated(driver.BF16, 0, 1024))
}

func TestLayerNormOfKnownLines(t *testing.T) {
	p, x := &driver.LayerNorm{Epsilon: 1e-5}, f32(10000, 10001, 10002)
	expect(t, row{-1.224736, 0, 1.224736}, p, f32(0, 0, 0), x)
	expect(t, row{7.550528, 20, 28.775264}, p, f32(0, 0, 0), x, f32(2, 5, -1), f32(10, 20, 30))
}

func TestGatherAndScatterFollowTheIndex(t *testing.T) {
	x, index := holding(driver.F32, row{1, 2, 3, 4}, 2, 2), holding(driver.I64, row{0, 0, 1, 0}, 2, 2)
	expect(t, row{1, 1, 4, 3}, &driver.Gather{Axis: 1}, blank(driver.F32, 2, 2), x, index)
	rows := view(holding(driver.I32, row{2, 0}), 0, []int{2, 2}, []int{1, 0})
	expect(t, row{3, 4, 9, 9, 1, 2}, &driver.Scatter{}, holding(driver.F32, row{9, 9, 9, 9, 9, 9}, 3, 2), x, rows)
}

func TestMatmulOfKnownMatrices(t *testing.T) {
	plain, m := &driver.Matmul{Alpha: 1}, f32(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12)
	square := view(m, 0, []int{2, 2}, []int{2, 1})
	expect(t, row{68, 116}, plain, blank(driver.F32, 2, 1), view(m, 4, []int{2, 2}, []int{4, 1}), view(m, 3, []int{2, 1}, []int{4, 1}))
	expect(t, row{13, 18, 17, 24, 21, 30}, plain, blank(driver.F32, 3, 2), view(m, 0, []int{3, 2}, []int{1, 3}), square)
	expect(t, make(row, 6), plain, blank(driver.F32, 2, 3), blank(driver.F32, 2, 0), blank(driver.F32, 0, 3))
	columns, bias := view(blank(driver.F32, 8), 1, []int{2, 2}, []int{4, 1}), view(m, 0, []int{2, 2}, []int{0, 1})
	expect(t, row{13, 18, 29, 42}, &driver.Matmul{Alpha: 2, Beta: -1}, columns, square, holding(driver.F16, row{1, 2, 3, 4}, 2, 2), bias)
	expect(t, row{5, 25}, plain, blank(driver.F32, 2, 1, 1), view(m, 0, []int{2, 1, 2}, []int{2, 0, 1}), view(m, 0, []int{2, 2, 1}, []int{2, 1, 0}))
}

func TestAttentionOfKnownScores(t *testing.T) {
	zeros := func(shape ...int) driver.Operand { return repeated(driver.F32, 0, shape...) }
	q, k, v := zeros(1, 1, 2, 1), zeros(1, 1, 4, 1), holding(driver.F32, row{10, 20, 30, 40}, 1, 1, 4, 1)
	y := blank(driver.F32, 1, 1, 2, 1)
	expect(t, row{20, 25}, &driver.Attention{Causal: driver.CausalBottomRight}, y, q, k, v)
	expect(t, row{10, 15}, &driver.Attention{Causal: driver.CausalTopLeft}, y, q, k, v)
	expect(t, row{15, 0}, &driver.Attention{}, y, q, k, v, holding(driver.Bool, row{1, 1, 0, 0, 0, 0, 0, 0}, 1, 1, 2, 4))
	expect(t, row{35, 0}, &driver.Attention{}, y, q, k, v, holding(driver.F32, row{-inf, -inf, 5, 5, -inf, -inf, -inf, -inf}, 1, 1, 2, 4))

	// Scores of 0 and 1 weigh the values by 1/(1 + e) and e/(1 + e).
	pair := holding(driver.F32, row{0, 1}, 1, 1, 2, 1)
	expect(t, row{0.7310586}, &driver.Attention{Scale: 0.5}, blank(driver.F32, 1, 1, 1, 1), repeated(driver.F32, 2, 1, 1, 1, 1), pair, pair)

	// Four heads in two groups read the first two keys of the second slot.
	cache := holding(driver.F32, row{nan, nan, nan, nan, nan, nan, 1, 3, nan, 10, 30, nan}, 2, 2, 3, 1)
	slot, length := holding(driver.I32, row{1}), holding(driver.I32, row{2})
	expect(t, row{2, 2, 20, 20}, &driver.Attention{Scale: 1}, blank(driver.F32, 1, 4, 1, 1), zeros(1, 4, 1, 1), cache, cache, driver.Operand{}, slot, length)
}
