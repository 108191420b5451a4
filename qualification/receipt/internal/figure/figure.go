// Package figure writes numbers for people.
package figure

import (
	"math"
	"strconv"
)

// Of writes all of x's digits, with its thousands apart, and an exponent only if it is vast or tiny.
func Of(x float64) string {
	if !(x >= 1000 && x < 1e15) {
		return strconv.FormatFloat(x, 'g', -1, 64)
	}
	text := strconv.FormatFloat(x, 'f', -1, 64)
	for at := len(strconv.FormatFloat(math.Floor(x), 'f', 0, 64)) - 3; at > 0; at -= 3 {
		text = text[:at] + "," + text[at:]
	}
	return text
}

// Round returns x to three significant digits.
func Round(x float64) float64 {
	x, _ = strconv.ParseFloat(strconv.FormatFloat(x, 'g', 3, 64), 64)
	return x
}
