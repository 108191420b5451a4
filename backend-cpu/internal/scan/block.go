package scan

import (
	"github.com/ingot/ingot/backend-cpu/internal/vec"
	"github.com/ingot/ingot/tensor/driver"
)

// A block is contiguous rows, with an element for each of the running totals.

func reset[A vec.Number](op driver.ReduceOp, totals []A) {
	for i := range totals {
		if totals[i] = 0; op == driver.Prod {
			totals[i] = 1
		}
	}
}

func combine[A vec.Number](product bool, a, b A) A {
	if product {
		return a * b
	}
	return a + b
}

// total folds the block x into totals.
func total[T, A vec.Number](op driver.ReduceOp, x []T, totals []A) {
	product := op == driver.Prod
	if len(totals) == 1 {
		t := totals[0]
		for ; len(x) >= 4 && !product; x = x[4:] {
			t += (A(x[0]) + A(x[1])) + (A(x[2]) + A(x[3]))
		}
		for _, v := range x {
			t = combine(product, t, A(v))
		}
		totals[0] = t
		return
	}
	for ; len(x) > 0; x = x[len(totals):] {
		for i, v := range x[:len(totals)] {
			totals[i] = combine(product, totals[i], A(v))
		}
	}
}

// advance is total that also writes each step's totals to y, which may be x.
func advance[T, A vec.Number](op driver.ReduceOp, exclusive bool, y, x []T, totals []A) {
	product := op == driver.Prod
	if len(totals) == 1 {
		totals[0] = advanceLine(product, exclusive, y, x, totals[0])
		return
	}
	for n := len(totals); len(x) > 0; x, y = x[n:], y[n:] {
		row := y[:n]
		for i, v := range x[:n] {
			t := totals[i]
			if totals[i] = combine(product, t, A(v)); !exclusive {
				t = totals[i]
			}
			row[i] = T(t)
		}
	}
}

func advanceLine[T, A vec.Number](product, exclusive bool, y, x []T, t A) A {
	if exclusive {
		for i, v := range x {
			y[i], t = T(t), combine(product, t, A(v))
		}
		return t
	}
	// Converting four elements ahead keeps the conversions off the chain of totals.
	for ; len(x) >= 4 && len(y) >= 4; x, y = x[4:], y[4:] {
		a, b, c, d := A(x[0]), A(x[1]), A(x[2]), A(x[3])
		if product {
			a *= t
			b *= a
			c *= b
			d *= c
		} else {
			a += t
			b += a
			c += b
			d += c
		}
		y[0], y[1], y[2], y[3], t = T(a), T(b), T(c), T(d), d
	}
	for i, v := range x {
		t = combine(product, t, A(v))
		y[i] = T(t)
	}
	return t
}

// advanceCarefully is advance for sums that have no wider type to run in. What
// each addition rounds away gathers in lost (Knuth's two-sum). A nil y is not written.
func advanceCarefully[T, A vec.Number](exclusive bool, y, x []T, totals, lost []A) {
	for row := 0; row < len(x); row += len(totals) {
		for i, t := range totals {
			v, result := A(x[row+i]), t+lost[i]
			sum := t + v
			kept := sum - t
			if rest := (t - (sum - kept)) + (v - kept); rest-rest == 0 { // Infinities lose nothing.
				lost[i] += rest
			}
			if totals[i] = sum; !exclusive {
				result = sum + lost[i]
			}
			if y != nil {
				y[row+i] = T(result)
			}
		}
	}
}
