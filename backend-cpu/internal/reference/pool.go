package reference

import (
	"cmp"
	"math"

	"github.com/ingot/ingot/tensor/driver"
)

func pooling(p *driver.Pool, out, in []*array) driver.Fault {
	y, x := out[0], in[0]
	size := x.Shape[2:]
	for i := range indices(y.Shape) {
		var taps [3][]int
		counted := 1.0
		for d := range taps {
			var n int
			taps[d], n = poolTaps(p, d, i[2+d], size[d], y.Shape[2+d])
			counted *= float64(n)
		}
		var total tally
		best, where := math.Inf(-1), -1
		for t := range indices([]int{len(taps[0]), len(taps[1]), len(taps[2])}) {
			d, h, w := taps[0][t[0]], taps[1][t[1]], taps[2][t[2]]
			value := x.float(x.at(i[0], i[1], d, h, w))
			total.add(value)
			if where < 0 || value > best || math.IsNaN(value) {
				best, where = value, (d*size[1]+h)*size[2]+w
			}
		}
		if p.Mean {
			y.setFloat(y.at(i...), total.value()/cmp.Or(float64(p.Divisor), counted, 1))
		} else {
			y.setFloat(y.at(i...), best)
		}
		if len(out) > 1 {
			out[1].set(out[1].at(i...), word(where))
		}
	}
	return 0
}

// poolTaps lists where the i-th of m windows meets the n elements along
// dimension d, and says how many of its taps a mean counts.
func poolTaps(p *driver.Pool, d, i, n, m int) (taps []int, counted int) {
	if p.Adaptive {
		for j := i * n / m; j*m < (i+1)*n; j++ {
			taps = append(taps, j)
		}
		return taps, len(taps)
	}
	w := p.Windows[d]
	for t := range p.Taps[d] {
		j := i*w.Stride + t*w.Dilation - w.Padding
		if 0 <= j && j < n {
			taps = append(taps, j)
		}
		if -p.Margins[d][0] <= j && j < n+p.Margins[d][1] {
			counted++
		}
	}
	return taps, counted
}
