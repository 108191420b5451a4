package parity

import (
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/tensortest"
)

// A tolerance bounds the error of a floating-point result, in units in the last
// place of the dtype that it is computed in:
//
//	|got - want| ≤ ulps · ε · (|want| + scale)
//
// Integers and Bools are always exact, and so are infinities and NaN.
type tolerance struct {
	ulps float64
	// scale is the size of the terms that may cancel. Samples are drawn so that it
	// does not grow with their shapes.
	scale float64
	// anyZero lets a zero have either sign.
	anyZero bool
}

var (
	// exact is for moves, and for single operations that IEEE 754 rounds correctly.
	exact = tolerance{}
	// chosen is for results picked from the inputs, among which 0 and -0 are equal.
	chosen = tolerance{anyZero: true}
	// elementary is for one function. Vulkan allows a division 2.5 ulps, and CUDA its functions up to 4.
	elementary = tolerance{ulps: 4}
	// compound is for two such functions in a row.
	compound = tolerance{ulps: 8}
	// accumulated is for sums whose partial sums are about 1. Adding 1,024 terms
	// one by one errs by 4 ulps, root mean square, and adding in blocks by less.
	accumulated = tolerance{ulps: 32, scale: 1, anyZero: true}
)

// of returns the tolerance for results of dtype d. F16 and BF16 get that of
// F32, plus one of their own ulps because two close values may round apart. A
// GPU may flush subnormals, so errors below the least normal number are allowed.
func (t tolerance) of(d tensor.DType) tensortest.Tolerance {
	if t.ulps == 0 || !d.IsFloat() {
		return tensortest.Tolerance{EqualNaN: true}
	}
	epsilon, least, rounding := 0x1p-23, 0x1p-126, 0.0
	switch d {
	case tensor.F64:
		epsilon, least = 0x1p-52, 0x1p-1022
	case tensor.F16:
		least, rounding = 0x1p-24, 0x1p-10
	case tensor.BF16:
		rounding = 0x1p-7
	}
	return tensortest.Tolerance{Abs: t.ulps*epsilon*t.scale + least, Rel: t.ulps*epsilon + rounding, EqualNaN: true}
}
