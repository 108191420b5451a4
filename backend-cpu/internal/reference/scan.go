package reference

import "github.com/ingot/ingot/tensor/driver"

// scan computes y[i] = x[0] op ... op x[i] along each line.
func scan(p *driver.Scan, out, in []*array) driver.Fault {
	y, x, n := out[0], in[0], in[0].Shape[p.Axis]
	for index := range indices(x.Shape, p.Axis) {
		sum, product, integer := tally{}, 1.0, truth(p.Op == driver.Prod)
		total := func() word {
			switch {
			case !x.DType.IsFloat():
				return integer
			case p.Op == driver.Prod:
				return fromFloat(y.DType, product)
			}
			return fromFloat(y.DType, sum.value())
		}
		for i := range n {
			if p.Reverse {
				i = n - 1 - i
			}
			from, to := x.at(index...)+i*x.Strides[p.Axis], y.at(index...)+i*y.Strides[p.Axis]
			before := total()
			if p.Op == driver.Prod {
				product, integer = product*x.float(from), integer*x.get(from)
			} else {
				sum.add(x.float(from))
				integer += x.get(from)
			}
			if p.Exclusive {
				y.set(to, before)
			} else {
				y.set(to, total())
			}
		}
	}
	return 0
}
