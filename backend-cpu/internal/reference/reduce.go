package reference

import (
	"math"
	"slices"

	"github.com/ingot/ingot/tensor/driver"
)

// reduce computes y[index] = op over the elements of x that broadcast from index.
func reduce(p *driver.Reduce, out, in []*array) {
	op, y, x := p.Op, out[0], in[0]
	if p.Before != nil {
		program, layout := p.Before.Program, driver.RowMajor(x.Shape...)
		d := program.Code[program.Outputs[0]].DType
		x = &array{driver.Operand{DType: d, Layout: layout}, make([]byte, d.Bytes(layout.Len())), d.Size()}
		evaluate(p.Before, []*array{x}, in)
	}
	group := driver.Layout{Shape: slices.Clone(x.Shape), Strides: x.Strides}
	for d, size := range y.Shape {
		if size != 1 {
			group.Shape[d] = 1
		}
	}
	for index := range indices(y.Shape) {
		group.Offset = x.at(index...)
		var result word
		switch {
		case op == driver.Max || op == driver.Min:
			result, _ = extreme(x, group, op == driver.Max)
		case op == driver.ArgMax || op == driver.ArgMin:
			_, result = extreme(x, group, op == driver.ArgMax)
		case !x.DType.IsFloat():
			result = integerTotal(x, group, op)
		case op == driver.Sum:
			result = fromFloat(y.DType, sum(x, group))
		case op == driver.Mean:
			result = fromFloat(y.DType, sum(x, group)/float64(group.Len()))
		default:
			result = fromFloat(y.DType, product(x, group))
		}
		y.set(y.at(index...), result)
	}
}

// A tally is a running sum that keeps what each addition rounds away
// (Neumaier), so that it can judge F64 kernels too.
type tally struct{ total, lost float64 }

func (t *tally) add(x float64) {
	small, large := x, t.total
	if math.Abs(small) > math.Abs(large) {
		small, large = large, small
	}
	t.total = large + small
	t.lost += small - (t.total - large)
}

func (t *tally) value() float64 {
	if math.IsInf(t.total, 0) {
		return t.total
	}
	return t.total + t.lost
}

func sum(x *array, group driver.Layout) float64 {
	var total tally
	for at := range group.Offsets() {
		total.add(x.float(at))
	}
	return total.value()
}

func product(x *array, group driver.Layout) float64 {
	total := 1.0
	for at := range group.Offsets() {
		total *= x.float(at)
	}
	return total
}

func integerTotal(x *array, group driver.Layout, op driver.ReduceOp) word {
	total := truth(op == driver.Prod)
	for at := range group.Offsets() {
		if op == driver.Prod {
			total *= x.get(at)
		} else {
			total += x.get(at)
		}
	}
	return total
}

// extreme returns the first NaN or else the first largest, or smallest, element, and its position.
func extreme(x *array, group driver.Layout, largest bool) (best, position word) {
	var i word
	for at := range group.Offsets() {
		w := x.get(at)
		if isNaN(x.DType, w) {
			return w, i
		}
		if i == 0 || largest && less(x.DType, best, w) || !largest && less(x.DType, w, best) {
			best, position = w, i
		}
		i++
	}
	return best, position
}
