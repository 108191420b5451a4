package reference

import (
	"slices"

	"github.com/ingot/ingot/tensor/driver"
)

// sortLines gives the first positions of each line's stable order, and the elements there.
func sortLines(p *driver.Sort, out, in []*array) driver.Fault {
	x, positions := in[0], out[0]
	below := func(a, b word) bool { return less(x.DType, a, b) || !isNaN(x.DType, a) && isNaN(x.DType, b) }
	line, order := make([]word, x.Shape[p.Axis]), make([]int, x.Shape[p.Axis])
	for index := range indices(x.Shape, p.Axis) {
		for i := range line {
			line[i], order[i] = x.get(x.at(index...)+i*x.Strides[p.Axis]), i
		}
		slices.SortStableFunc(order, func(i, j int) int {
			if p.Descending {
				i, j = j, i
			}
			return int(truth(below(line[j], line[i]))) - int(truth(below(line[i], line[j])))
		})
		for place, i := range order[:positions.Shape[p.Axis]] {
			positions.set(positions.at(index...)+place*positions.Strides[p.Axis], word(i))
			for _, values := range out[1:] {
				values.set(values.at(index...)+place*values.Strides[p.Axis], line[i])
			}
		}
	}
	return 0
}
