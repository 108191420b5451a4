// Package elementary builds the elementary functions from IR arithmetic, for
// F32 and F64.
//
// GPUs promise little of their own: Vulkan allows exp an error that grows with
// its argument, leaves pow undefined for a negative base, and has nothing for
// F64. These functions are within two units in the last place, or as many as
// their comments say, where division is correctly rounded, whether or not the
// device fuses multiply-adds, and follow C99 on NaN, infinities and signed
// zeros. Only [Rem] branches.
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
	integer, unsigned ir.Type // As wide as the float.
	fraction, bias    int

	// ln2High + ln2Low is ln 2, and any exponent times ln2High is exact.
	ln2High, ln2Low float64
	// expLimit is past where exp overflows and, negated, where it gives 0.
	expLimit float64
	// erfLimit is where erf rounds to 1.
	erfLimit float64
	// tailLimit is past where erfc gives 0, and tailCentre is the c of tail.
	tailCentre, tailLimit float64

	exp  []float64 // (eʳ - 1 - r) / r², for |r| ≤ 0.35
	log  []float64 // (2·atanh(s) - 2s - ⅔s³) / s⁵ in s², for |s| ≤ 0.172
	tanh []float64 // (tanh(x) - x) / x³ in x², for |x| ≤ 0.625
	erf  []float64 // (erf(x) - x) / x in x², for |x| ≤ 1
	erfc []float64 // log(erfc(x)) + x² in x - 2, for 1 ≤ x ≤ erfLimit
	sin  []float64 // (sin(x) - x) / x³ in x², for |x| ≤ π/4
	cos  []float64 // (cos(x) - 1 + x²/2) / x⁴ in x², for |x| ≤ π/4
	atan []float64 // (atan(x) - x) / x³ in x², for |x| ≤ 1
	tail []float64 // (erfc(x)·e^(x²)·(1 + 2x) - 1) / u in 2u - 1, where u = x / (x + c), for 0 ≤ x ≤ tailLimit
}

var single = format{
	integer: ir.I32, unsigned: ir.U32, fraction: 23, bias: 127,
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
	tailCentre: 2, tailLimit: 10.5,
	sin: []float64{-0.16666667, 0.008333332, -0.00019840086, 2.724985e-06},
	cos: []float64{0.041666664, -0.0013888302, 2.454788e-05},
	atan: []float64{
		-0.3333333, 0.1999974, -0.14278568, 0.110337645, -0.0865688, 0.06250169,
		-0.03587154, 0.013507771, -0.0023869972,
	},
	tail: []float64{
		0.55395675, -0.73948497, 0.40742454, -0.07930726, -0.029123347, 0.012953736,
		0.00436557, -0.0015946743, -0.0008777627, -6.273011e-05,
	},
}

var double = format{
	integer: ir.I64, unsigned: ir.U64, fraction: 52, bias: 1023,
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
	tailCentre: 4, tailLimit: 27.5,
	sin: []float64{
		-0.16666666666666666, 0.008333333333333331, -0.0001984126984126506, 2.755731921933466e-06,
		-2.505210623088241e-08, 1.6058531370931902e-10, -7.586682497157786e-13,
	},
	cos: []float64{
		0.041666666666666664, -0.0013888888888887395, 2.480158729876295e-05, -2.755731727031051e-07,
		2.087614597263508e-09, -1.1382611119025631e-11,
	},
	atan: []float64{
		-0.3333333333333333, 0.19999999999999554, -0.14285714285648404, 0.11111111107234799,
		-0.09090908969557403, 0.07692305354678655, -0.06666636435777692, 0.05882074956371294,
		-0.05261265735709454, 0.04752086773576656, -0.04308119655330471, 0.03872640214042632,
		-0.033750132001619734, 0.027567942297344678, -0.020238706986393514, 0.012756172907694298,
		-0.006575683344151699, 0.002622977891906089, -0.0007518472526973822, 0.0001368724853148122,
		-1.1832505417555692e-05,
	},
	tail: []float64{
		0.465990237251105, -0.7452324709322302, 0.7759917751374709, -0.6397976666280605,
		0.4377195345553952, -0.2502538645595774, 0.11759313293618859, -0.04325810184684706,
		0.010862633722868527, -0.000798693896847496, -0.0007168526580399892, 0.0003183399786053831,
		-1.7096525099751384e-05, -3.170433077490287e-05, 9.259278669624921e-06, 2.1653504448708836e-06,
		-1.5743321615275253e-06, -8.295388668401603e-08, 2.2616588631975785e-07, -2.216390950059811e-09,
		-2.8034321850643542e-08, -2.5950222074099733e-10, 1.8249215880022784e-09,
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
