package reference

import "github.com/ingot/ingot/tensor/driver"

// gather computes y[a, j, b] = x[a, index[a, j, b], b].
func gather(p *driver.Gather, y, x, index *array) driver.Fault {
	return eachIndexed(p.Axis, x, index, func(position []int, at int) { y.set(y.at(position...), x.get(at)) })
}

// scatter computes y[a, index[a, j, b], b] = x[a, j, b].
func scatter(p *driver.Scatter, y, x, index *array) driver.Fault {
	return eachIndexed(p.Axis, y, index, func(position []int, at int) { y.set(at, x.get(x.at(position...))) })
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
