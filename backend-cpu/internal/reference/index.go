package reference

import "github.com/ingot/ingot/tensor/driver"

// gather computes y[a, j, b] = x[a, index[a, j, b], b].
func gather(p *driver.Gather, y, x, index *array) driver.Fault {
	return eachIndexed(p.Axis, x, index, func(position []int, at int) { y.set(y.at(position...), x.get(at)) })
}

// scatter computes y[a, index[a, j, b], b] = x[a, j, b], or with an Op folds
// each element of y with the values that are sent to it.
func scatter(p *driver.Scatter, y, x, index *array) driver.Fault {
	arrivals := map[int][]word{}
	fault := eachIndexed(p.Axis, y, index, func(position []int, at int) { arrivals[at] = append(arrivals[at], x.get(x.at(position...))) })
	for at, values := range arrivals {
		y.set(at, combined(p.Op, y.DType, y.get(at), values))
	}
	return fault
}

// combined returns what becomes of own when values arrive.
func combined(op driver.ReduceOp, d driver.DType, own word, values []word) word {
	switch {
	case op == 0:
		return values[len(values)-1]
	case op == driver.Sum && d.IsFloat():
		total := tally{total: toFloat(d, own)}
		for _, w := range values {
			total.add(toFloat(d, w))
		}
		return fromFloat(d, total.value())
	case op == driver.Prod && d.IsFloat():
		total := toFloat(d, own)
		for _, w := range values {
			total *= toFloat(d, w)
		}
		return fromFloat(d, total)
	}
	for _, w := range values {
		switch {
		case op == driver.Sum:
			own += w
		case op == driver.Prod:
			own *= w
		case isNaN(d, w), op == driver.Max && less(d, own, w), op == driver.Min && less(d, w, own):
			own = w
		}
	}
	return own
}

// eachIndexed calls visit with each position [a, j, b] and the place of table[a, index[a, j, b], b].
func eachIndexed(axis int, table, index *array, visit func(position []int, at int)) (fault driver.Fault) {
	chosen := make([]int, len(index.Shape))
	for position := range indices(index.Shape) {
		i := index.get(index.at(position...))
		if i >= word(table.Shape[axis]) { // A negative index is a huge word.
			fault = driver.FaultIndex
			continue
		}
		copy(chosen, position)
		chosen[axis] = int(i)
		visit(position, table.at(chosen...))
	}
	return fault
}
