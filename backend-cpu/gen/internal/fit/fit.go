// Package fit holds the approximations that the generators of different processors share.
//
// The polynomials are minimax fits of relative error. Their coefficients
// were rounded to F32 one at a time, lowest first, refitting the rest after each.
package fit

import "math"

const (
	// Rounder, added to a small float, rounds it to a whole number, which the sum holds in its low bits.
	Rounder = 0x1.8p23
	// Ln2High has 16 significant bits, so its product with an exponent is exact.
	Ln2High = 0x1.62e4p-1
	Ln2Low  = math.Ln2 - Ln2High
)

// ExpCurve has the coefficients of (eʳ - 1 - r) / r² for |r| ≤ ½ ln 2.
var ExpCurve = []float64{0.49999997, 0.16666546, 0.041667435, 0.008366259, 0.0013870646}

// ErfPieces holds in row i the coefficients of erf(i·ErfSpacing + t) for |t| ≤ ½ ErfSpacing.
var ErfPieces = [8][8]float32{
	{0, 1.1283791, 0, -0.3761109, 0, 0.11223893, 0, -0.020784153},
	{0.54752845, 0.85091394, -0.4520476, -0.12354155, 0.18345256, -0.0018146987, -0.047394834, 0.006661651},
	{0.8670583, 0.36490288, -0.38771158, 0.15299328, 0.04806246, -0.06626851, 0.009237854, 0.012273604},
	{0.9757977, 0.08898772, -0.14182231, 0.12102614, -0.04923478, -0.004984845, 0.016295377, -0.0056711147},
	{0.997346, 0.01234082, -0.026227497, 0.033037376, -0.02624306, 0.012498067, -0.0028150335, -0.0019198497},
	{0.9998277, 0.0009732381, -0.0025816415, 0.004253474, -0.0049200854, 0.0038112889, -0.0008458723, 0.0006669437},
	{0.99999344, 4.3647087e-05, -0.00013753636, 0.00028109355, -0.00046111614, 0.00042757465, 0.00020573231, 0.00021823912},
	{0.9999999, 1.1131472e-06, -1.0547664e-05, 9.891958e-06, 0.00022436703, 2.2296681e-05, -0.0023014443, 2.0272837e-05},
}

// ErfSpacing makes eight pieces, as many as one AVX2 register selects from, reach where erf rounds to 1.
const ErfSpacing = 17.0 / 32
