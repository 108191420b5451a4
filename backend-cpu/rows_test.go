package cpu

import (
	"slices"
	"testing"

	"github.com/ingot/ingot/tensor/driver"
)

// rowCases calls check with every dtype on any layouts, and with F32 at every length.
func rowCases(s source, check func(y, x driver.Operand)) {
	for _, shape := range shapes[1:] {
		for _, d := range floats {
			check(place(d, s.layout(shape)), s.tame(place(d, s.repeating(shape))))
		}
	}
	for _, n := range lengths {
		x := s.tame(blank(driver.F32, 5, n))
		for row, v := range []float64{nan, inf, -inf} {
			setBits(x, row*n+s.IntN(n), encode(driver.F32, v))
		}
		check(blank(driver.F32, 5, n), x)
	}
}

func TestSoftmaxMatchesTheReferenceAlongEveryAxis(t *testing.T) {
	rowCases(newSource(), func(y, x driver.Operand) {
		for axis := range x.Shape {
			// Rounding x - max, which reaches about 30, costs up to half as many units.
			agree(t, tolerance{relative: 24}, &driver.Softmax{Axis: axis}, list{y}, list{x})
			agree(t, tolerance{relative: 4, absolute: 8}, &driver.Softmax{Axis: axis, Log: true}, list{y}, list{x})
		}
	})
}

func TestLayerNormMatchesTheReferenceWithAndWithoutWeightAndBias(t *testing.T) {
	s := newSource()
	rowCases(s, func(y, x driver.Operand) {
		vector := func() driver.Operand { return s.tame(place(x.DType, s.layout(x.Shape[len(x.Shape)-1:]))) }
		for _, in := range []list{{x}, {x, vector()}, {x, {}, vector()}, {x, vector(), vector()}} {
			// The weight and the bias, up to about 10, may cancel.
			agree(t, tolerance{relative: 8, absolute: 64}, &driver.LayerNorm{Epsilon: 1e-5}, list{y}, in)
		}
	})
}

func TestLayerNormKeepsItsDigitsUnderALargeMean(t *testing.T) {
	s := newSource()
	x := fill(blank(driver.F32, 4, 5000), func() uint64 { return encode(driver.F32, 1e5+s.NormFloat64()) })
	agree(t, tolerance{relative: 4, absolute: 4}, &driver.LayerNorm{Epsilon: 1e-5}, list{blank(driver.F32, 4, 5000)}, list{x})
}

// perLine returns x's shape with 1 along axes.
func perLine(x driver.Operand, axes driver.AxisSet) []int {
	shape := slices.Clone(x.Shape)
	for d := range shape {
		if axes.Has(d) {
			shape[d] = 1
		}
	}
	return shape
}

func TestEveryFormOfNormMatchesTheReferenceOverAnyDimensions(t *testing.T) {
	s := newSource()
	for _, shape := range [][]int{{3, 4, 5}, {2, 3, 700}, {70, 2, 90}, {2, 2, 4200}} {
		for axes := driver.AxisSet(1); axes < 8; axes++ {
			d := floats[s.IntN(len(floats))]
			x := s.tame(place(d, s.layout(shape)))
			parameter := func() driver.Operand { return s.tame(place(d, s.layout(perLine(x, driver.AxisSet(s.IntN(8)))))) }
			statistic := func() driver.Operand { return place(d.Compute(), s.layout(perLine(x, axes))) }
			p := &driver.LayerNorm{Epsilon: 1e-5, Axes: axes, Form: driver.NormForm(s.IntN(4) % 3)}
			agree(t, tolerance{relative: 8, absolute: 64}, p, list{place(d, s.layout(shape)), statistic(), statistic()}, list{x, parameter(), parameter()})
		}
	}
}

func TestANormOfColumnsKeepsItsDigitsUnderALargeMeanAndAnOutlier(t *testing.T) {
	s := newSource()
	for _, d := range floats {
		for _, shape := range [][]int{{2, 33, 1}, {300, 150, 1}, {3, 40, 37}, {70, 33, 45}} {
			// The channels are innermost in x, and not in y.
			x := fill(blank(d, shape[0], shape[2], shape[1]), func() uint64 { return encode(d, 1e4+30*s.NormFloat64()) })
			x.Layout, _ = x.Transpose(1, 2)
			setBits(x, 0, encode(d, 0))
			weight, lines := s.tame(blank(d, shape[1], 1)), perLine(x, 0b101)
			out := list{blank(d, shape...), blank(d.Compute(), lines...), blank(d.Compute(), lines...)}
			agree(t, tolerance{relative: 8, absolute: 64}, &driver.LayerNorm{Epsilon: 1e-5, Axes: 0b101}, out, list{x, weight, weight})
		}
	}
}

func TestCrossEntropyMatchesTheReferenceInResultsAndFaults(t *testing.T) {
	s := newSource()
	for k, shape := range [][]int{{9, 7}, {3, 40, 50}, {5, 4200}, {1100, 5}} {
		for i, p := range []driver.CrossEntropy{{Axis: 1}, {Axis: 1, Smoothing: 0.25, Ignored: -1}, {Axis: 1, Normalized: true, Ignored: 3}} {
			d, index := floats[(i+k)%len(floats)], []driver.DType{driver.I32, driver.I64}[(i+k)%2]
			x := s.tame(place(d, s.layout(shape)))
			lines := perLine(x, 1<<1)
			target := fill(place(index, s.layout(lines)), func() uint64 { return uint64(s.IntN(shape[1]+1) - 1) })
			weight := fill(place(d, s.layout(perLine(x, 0b101))), func() uint64 { return encode(d, 0.5+s.Float64()) })
			result := func() driver.Operand { return place(d.Compute(), s.layout(lines)) }
			agree(t, tolerance{relative: 8, absolute: 8}, &p, list{result(), result(), result()}, list{x, target, weight})
		}
	}
}
