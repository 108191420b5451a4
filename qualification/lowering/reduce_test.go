package lowering

import (
	"math"
	"slices"
	"testing"

	"github.com/ingot/ingot/internal/testenv"
	"github.com/ingot/ingot/tensor/driver"
)

func reduction(op driver.ReduceOp, x *operand, a arrangement, dims ...int) launch {
	d, shape, count := x.dtype, slices.Clone(x.Shape), 1
	for _, dim := range dims {
		shape[dim], count = 1, count*shape[dim]
	}
	var tol tolerance
	switch op {
	case driver.Sum:
		tol = tolerance{units: 8, scale: math.Sqrt(float64(count))}
	case driver.Mean:
		tol = tolerance{units: 8, scale: 1 / math.Sqrt(float64(count))}
	case driver.Prod:
		tol = tolerance{units: float64(count)}
	}
	if op >= driver.ArgMax || op <= driver.Prod && !d.IsFloat() && d != driver.U64 {
		d = driver.I64
	}
	return launch{primitive: &driver.Reduce{Op: op}, out: operands(blank(d, a, shape...)), in: operands(x), tolerance: tol}
}

func TestReduceFoldsAnyAxesOfAnyLayout(t *testing.T) {
	matchReference(t, func(add func(launch)) {
		fold := func(from, to arrangement, shape []int, dims ...int) {
			add(reduction(driver.Sum, random(driver.F32, from, shape...), to, dims...))
			// Few distinct values make ties, which the first position must win.
			ties := blank(driver.F16, from, shape...).fill(func(i int) float64 { return float64(i * i % 1009 % 13) })
			add(reduction(driver.ArgMax, ties, to, dims...))
		}
		for _, n := range []int{1, 3, 7, 33, 65, 129, 1030, 2100, 40_001} {
			fold(padded, contiguous, []int{3, n}, 1)
		}
		for _, n := range []int{5, 33, 257, 9001} {
			fold(shifted, stepped, []int{2, n}, 1)
		}
		fold(contiguous, contiguous, []int{300, 2}, 1)
		fold(contiguous, contiguous, []int{16, 1032}, 0)
		fold(padded, contiguous, []int{17, 131}, 0)
		fold(contiguous, contiguous, []int{700, 40}, 0)
		fold(contiguous, stepped, []int{5000, 3}, 0)
		fold(padded, transposed, []int{3, 600, 9}, 1)
		fold(padded, contiguous, []int{70, 3, 301}, 0, 2)
		fold(transposed, contiguous, []int{90, 110}, 0, 1)
		fold(stepped, padded, []int{2, 3, 4, 5, 6}, 1, 3)
		fold(repeating(contiguous, 0), contiguous, []int{50, 12}, 0)
		fold(contiguous, shifted, []int{5, 9})
		fold(contiguous, contiguous, nil)
		// Partial values and positions, of different widths, share their offsets.
		add(reduction(driver.ArgMin, random(driver.F64, padded, 2000, 6), contiguous, 0))
	})
}

func TestReduceTakesEveryDType(t *testing.T) {
	matchReference(t, func(add func(launch)) {
		for _, d := range slices.Concat(floats, integers, []driver.DType{driver.Bool}) {
			for op := driver.Sum; op <= driver.ArgMin; op++ {
				if op == driver.Mean && !d.IsFloat() {
					continue
				}
				// The second shape takes two passes. A quick run alternates between them.
				for i, shape := range [][]int{{35, 9}, {33_000, 1}} {
					x := random(d, contiguous, shape...)
					if op == driver.Prod && d.IsFloat() {
						x.fill(func(i int) float64 { return []float64{2, -0.5, 0.5, 1, 2}[i%5] })
						x.with(0, 3)
					} else if op == driver.Prod && d.IsInteger() {
						x.fill(func(i int) float64 { return float64(2*(i%50) - 31) })
					}
					if testenv.Full() || (int(op)+int(d))%2 == i {
						add(reduction(op, x, contiguous, 0))
					}
				}
			}
		}
	})
}

func TestReduceKeepsNaNAndNeutralValues(t *testing.T) {
	const f = driver.F32
	matchReference(t, func(add func(launch)) {
		for op := driver.Sum; op <= driver.ArgMin; op++ {
			add(reduction(op, vectorOf(f, 2, nan, 9, nan), contiguous, 0))
			add(reduction(op, random(f, contiguous, 20_000).with(13_000, inf, -inf, nan).with(19_999, nan), contiguous, 0))
			add(reduction(op, vectorOf(f, -inf, -inf, -inf, -inf, -inf), contiguous, 0))
			add(reduction(op, vectorOf(f, inf, inf, inf, inf, inf), contiguous, 0))
			if op <= driver.Mean {
				empty := reduction(op, blank(f, contiguous, 2, 0), contiguous, 1)
				empty.tolerance = tolerance{}
				add(empty)
				empty.in = operands(blank(f, padded, 2, 3, 0, 4))
				empty.out = operands(blank(f, contiguous, 2, 1, 1, 4))
				add(empty)
			}
		}
	})
}

func TestLongSumsKeepGrowing(t *testing.T) {
	matchReference(t, func(add func(launch)) {
		constant := func(op driver.ReduceOp, d driver.DType, value float64, n int) {
			x := vectorOf(d, value, value)
			x.Layout = driver.Layout{Shape: []int{n, 2}, Strides: []int{0, 1}}
			c := reduction(op, x, contiguous, 0)
			c.tolerance = tolerance{}
			add(c)
		}
		constant(driver.Sum, driver.F16, 1, 3000)
		constant(driver.Sum, driver.BF16, 1, 1000)
		constant(driver.Mean, driver.F16, 30000, 4)
		constant(driver.Sum, driver.F32, 1, 300_000)
		if testenv.Full() {
			constant(driver.Sum, driver.F32, 1, 17_000_000)
		}
	})
}

func TestReduceFoldsAFormulaOfSeveralInputs(t *testing.T) {
	const f = driver.F32
	program, err := driver.Compile(driver.Input(0, driver.F16).Cast(f).Sub(driver.Input(1, f)).Mul(driver.Param(0, f)))
	must(t, err)
	before := &driver.Map{Program: program, Params: []driver.Scalar{{DType: f, Bits: uint64(math.Float32bits(3))}}}
	matchReference(t, func(add func(launch)) {
		fold := func(op driver.ReduceOp, result driver.DType, a arrangement, shape, other, kept []int) {
			// Small whole numbers add up exactly in any order.
			whole := func(i int) float64 { return float64(i * i % 1009 % 13) }
			in := operands(blank(driver.F16, a, shape...).fill(whole), blank(f, a, other...).fill(whole))
			add(launch{primitive: &driver.Reduce{Op: op, Before: before}, out: operands(blank(result, contiguous, kept...)), in: in})
		}
		fold(driver.Sum, f, padded, []int{3, 131}, []int{1, 131}, []int{3, 1})
		fold(driver.Sum, f, contiguous, []int{700, 40}, []int{1, 40}, []int{1, 40})
		fold(driver.Sum, f, contiguous, []int{2, 40_000}, []int{2, 1}, []int{1, 1})
		// Only x's rows start on a vector's boundary.
		unlike := operands(blank(driver.F16, padded, 3, 131).fill(func(i int) float64 { return float64(i % 7) }), blank(f, contiguous, 3, 131).fill(func(i int) float64 { return float64(i % 5) }))
		add(launch{primitive: &driver.Reduce{Op: driver.Sum, Before: before}, out: operands(blank(f, contiguous, 3, 1)), in: unlike})
		fold(driver.ArgMax, driver.I64, stepped, []int{4, 5, 6}, []int{4, 5, 1}, []int{1, 5, 1})
	})
}
