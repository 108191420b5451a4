package cpu

import (
	"math"
	"slices"
	"testing"

	"github.com/ingot/ingot/tensor/driver"
)

func reducedDType(op driver.ReduceOp, d driver.DType) driver.DType {
	switch {
	case op == driver.ArgMax || op == driver.ArgMin:
		return driver.I64
	case op == driver.Max || op == driver.Min || d.IsFloat() || d == driver.U64:
		return d
	}
	return driver.I64
}

// checkReduction folds the dimensions whose bits are set in axes.
func checkReduction(t *testing.T, s source, op driver.ReduceOp, d driver.DType, l driver.Layout, axes int) {
	t.Helper()
	shape, count := slices.Clone(l.Shape), 1
	for axis := range shape {
		if axes>>axis&1 != 0 {
			shape[axis], count = 1, count*shape[axis]
		}
	}
	x, tol := place(d, l), tolerance{}
	switch {
	case !d.IsFloat():
		s.wild(x, 50)
	case op == driver.Prod: // Powers of two, so that the result is exact in any order.
		fill(x, func() uint64 {
			if s.IntN(count) < 3 {
				return encode(d, pick(s, 2, 0.5, -2))
			}
			return encode(d, pick(s, 1.0, -1))
		})
	case op == driver.Sum || op == driver.Mean: // Positive, so that one lost element shows.
		fill(x, func() uint64 { return encode(d, 0.25+s.Float64()/4) })
		if tol.relative = 16; s.IntN(4) == 0 {
			setBits(x, l.Offset+l.Span()-1, encode(d, pick(s, nan, inf, -inf)))
		}
	case s.IntN(2) == 0: // Many ties.
		fill(x, func() uint64 { return encode(d, math.Round(s.NormFloat64())) })
	default:
		s.wild(x, max(1, count/30))
	}
	agree(t, tol, &driver.Reduce{Op: op}, list{place(reducedDType(op, d), s.layout(shape))}, list{x})
}

func TestReductionsMatchTheReferenceOverAnyDimensions(t *testing.T) {
	s := newSource()
	for op := driver.Sum; op <= driver.ArgMin; op++ {
		for _, shape := range slices.Concat(shapes, [][]int{{70001}, {9000, 10}, {66, 2050}, {70, 20, 65}}) {
			for range 3 {
				d := pick(s, driver.F32, pick(s, floats...), pick(s, computed...))
				if op == driver.Mean && !d.IsFloat() {
					d = driver.F32
				}
				l := s.layout(shape)
				if op != driver.Prod {
					l = s.repeating(shape)
				}
				checkReduction(t, s, op, d, l, s.IntN(1<<len(shape)))
			}
		}
	}
}

func TestReductionsMatchTheReferenceOnEveryDTypeAndLength(t *testing.T) {
	s := newSource()
	for op := driver.Sum; op <= driver.ArgMin; op++ {
		for axes := 1; axes <= 2; axes++ {
			for _, n := range lengths {
				checkReduction(t, s, op, driver.F32, driver.RowMajor(9, n), axes)
			}
			for _, d := range computed {
				if op != driver.Mean || d.IsFloat() {
					checkReduction(t, s, op, d, driver.RowMajor(70, 37), axes)
				}
			}
		}
	}
}

func TestLongReductionsAreSharedOutWithoutChangingTheResult(t *testing.T) {
	s := newSource()
	for op := driver.Sum; op <= driver.ArgMin; op++ {
		checkReduction(t, s, op, driver.F32, driver.RowMajor(2, 70001), 2)
		checkReduction(t, s, op, driver.F32, driver.RowMajor(4001, 33), 1)
		checkReduction(t, s, op, driver.F32, driver.RowMajor(40001, 3), 1)
	}
}

func TestReductionsFoldAFormulaOfSeveralInputs(t *testing.T) {
	s := newSource()
	x, shift := driver.Input(0, driver.F16).Cast(driver.F32), driver.Input(1, driver.F32)
	before := mapOf(t, x.Sub(shift.Neg()).Mul(driver.Param(0, driver.F32)))
	before.Params = []driver.Scalar{{DType: driver.F32, Bits: encode(driver.F32, 3)}}
	// Small whole numbers add up exactly in any order.
	whole := func(d driver.DType, l driver.Layout) driver.Operand {
		return fill(place(d, l), func() uint64 { return encode(d, float64(s.IntN(9))) })
	}
	for _, shape := range [][]int{{5, 7, 9}, {3, 9001}, {300, 260}} {
		for range 8 {
			kept, other := slices.Clone(shape), slices.Clone(shape)
			for d := range shape {
				kept[d], other[d] = pick(s, 1, shape[d]), pick(s, 1, shape[d])
			}
			op := pick(s, driver.Sum, driver.ArgMax)
			agree(t, tolerance{}, &driver.Reduce{Op: op, Before: before},
				list{place(reducedDType(op, driver.F32), s.layout(kept))}, list{whole(driver.F16, s.repeating(shape)), whole(driver.F32, s.layout(other))})
		}
	}
}

func TestSumsOfProductsMatchTheReferenceOnAnyLayouts(t *testing.T) {
	s := newSource()
	for _, d := range []driver.DType{driver.F32, driver.F64, driver.I64} {
		x, y := driver.Input(0, d), driver.Input(1, d)
		whole := func(l driver.Layout) driver.Operand {
			return fill(place(d, l), func() uint64 { return encode(d, float64(s.IntN(9))) })
		}
		for _, product := range []expr{x.Mul(x), y.Mul(x)} {
			p := &driver.Reduce{Op: driver.Sum, Before: mapOf(t, product)}
			for _, kept := range [][]int{{1, 1}, {3, 1}, {1, 4201}} {
				for _, l := range []driver.Layout{driver.RowMajor(3, 4201), driver.RowMajor(3, 1), s.layout([]int{3, 4201})} {
					agree(t, tolerance{}, p, list{blank(d, kept...)}, list{whole(driver.RowMajor(3, 4201)), whole(l)}[:len(p.Before.Program.Inputs)])
				}
			}
		}
	}
}
