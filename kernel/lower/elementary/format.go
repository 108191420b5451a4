// Package elementary builds the elementary functions from IR arithmetic, for
// F32 and F64.
//
// GPUs promise little of their own: Vulkan allows exp an error that grows with
// its argument, leaves pow undefined for a negative base, and has nothing for
// F64. These functions are within two units in the last place where division
// is correctly rounded, whether or not the device fuses multiply-adds, and
// follow C99 on NaN, infinities and signed zeros. They do not branch.
package elementary

import (
	"fmt"
	"math"
	"slices"

	"github.com/ingot/ingot/kernel/ir"
)

// A format holds the constants of one floating-point type. Each polynomial
// lists its coefficients from the constant term up, and interpolates its
// function at the Chebyshev nodes of its interval.
type format struct {
	integer        ir.Type // Signed, and as wide as the float.
	fraction, bias int

	// ln2High + ln2Low is ln 2, and any exponent times ln2High is exact.
	ln2High, ln2Low float64
	// expLimit is past where exp overflows and, negated, where it gives 0.
	expLimit float64
	// erfLimit is where erf rounds to 1.
	erfLimit float64

	exp  []float64 // (eʳ - 1 - r) / r², for |r| ≤ 0.35
	log  []float64 // (2·atanh(s) - 2s - ⅔s³) / s⁵ in s², for |s| ≤ 0.172
	tanh []float64 // (tanh(x) - x) / x³ in x², for |x| ≤ 0.625
	erf  []float64 // (erf(x) - x) / x in x², for |x| ≤ 1
	erfc []float64 // log(erfc(x)) + x² in x - 2, for 1 ≤ x ≤ erfLimit
}

var single = format{
	integer: ir.I32, fraction: 23, bias: 127,
	ln2High: 0x1.62e4p-1, ln2Low: math.Ln2 - 0x1.62e4p-1,
	expLimit: 105, erfLimit: 4,
	exp:  []float64{0.5, 0.16666667, 0.041666456, 0.0083333105, 0.0013934532, 0.0001989197},
	log:  []float64{0.40000015, 0.28562197, 0.23049964},
	tanh: []float64{-0.33333328, 0.1333277, -0.053850908, 0.02099718, -0.006096714},
	erf:  []float64{0.12837917, -0.37612626, 0.11283594, -0.026854211, 0.0051890872, -0.00080168643, 7.875875e-05},
	erfc: []float64{
		-1.3649412, -0.41816086, 0.07624913, -0.016464675, 0.0035708682, -0.00073336053, 0.00013535398,
		-1.986362e-05, 1.6371514e-06,
	},
}

var double = format{
	integer: ir.I64, fraction: 52, bias: 1023,
	ln2High: 0x1.62e42fefa2p-1, ln2Low: math.Ln2 - 0x1.62e42fefa2p-1,
	expLimit: 746, erfLimit: 6,
	exp: []float64{
		0.5, 0.1666666666666667, 0.04166666666666667, 0.008333333333325551, 0.0013888888888883332,
		0.00019841269876840357, 2.480158732699005e-05, 2.755725286336732e-06, 2.755727183153613e-07,
		2.5106262550879078e-08, 2.0915433598076003e-09,
	},
	log: []float64{
		0.4, 0.2857142857142938, 0.2222222222164882, 0.1818181833699257, 0.15384594791762352,
		0.13334813971292003, 0.11705988156500907, 0.11725771221811145,
	},
	tanh: []float64{
		-0.3333333333333333, 0.13333333333333042, -0.05396825396789699, 0.021869488519008305,
		-0.008863235103240878, 0.0035921217511549622, -0.0014557754120478055, 0.0005896606577757043,
		-0.0002375906496055562, 9.257116129556769e-05, -3.12011014257974e-05, 6.485163482793113e-06,
	},
	erf: []float64{
		0.12837916709551256, -0.37612638903183543, 0.11283791670945006, -0.02686617064323777,
		0.0052239776071164225, -0.0008548325975389692, 0.00012055294904839707, -1.492473690741966e-05,
		1.6447424703317362e-06, -1.6208483801871705e-07, 1.3720064546777686e-08, -7.795898827002142e-10,
	},
	erfc: []float64{
		-1.3649412646166377, -0.4181608059944143, 0.07624915817622208, -0.016465118136928417,
		0.0035707563454893836, -0.0007323993858175229, 0.0001353093396189113, -2.0706428975980414e-05,
		1.9521782338679134e-06, 2.0362811849285343e-07, -1.7317839287693436e-07, 5.78211632210665e-08,
		-1.3978413321685867e-08, 2.5198850527531538e-09, -2.551712275446886e-10, -3.652917630897255e-11,
		2.936238749157659e-11, -9.963116457239543e-12, 2.4394588572218473e-12, -4.629011542584743e-13,
		6.794050983398915e-14, -7.463218657410809e-15, 5.765560653570294e-16, -2.786715172205567e-17,
		6.325520588718493e-19,
	},
}

func formatOf(x ir.Value) *format {
	switch x.Type() {
	case ir.F64:
		return &double
	case ir.F32:
	default:
		x.Builder().Fail(fmt.Errorf("an elementary function takes an f32 or f64, not a %v; use Convert", x.Type()))
	}
	return &single
}

// like returns c with x's type.
func like(x ir.Value, c ir.Operand) ir.Value { return x.Builder().Const(x.Type(), c) }

// polynomial evaluates by Horner's rule.
func polynomial(x ir.Value, coefficients []float64) ir.Value {
	last := len(coefficients) - 1
	sum := like(x, coefficients[last])
	for _, c := range slices.Backward(coefficients[:last]) {
		sum = sum.FMA(x, c)
	}
	return sum
}

// isNegative reports whether x's sign bit is set, as it is for -0.
func (f *format) isNegative(x ir.Value) ir.Value { return x.Bitcast(f.integer).Lt(0) }

// withSignOf returns magnitude, negated if x's sign bit is set.
func (f *format) withSignOf(x, magnitude ir.Value) ir.Value {
	return f.isNegative(x).Select(magnitude.Neg(), magnitude)
}
