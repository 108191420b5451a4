package cpu

import (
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
