package reference

import "github.com/ingot/ingot/tensor/driver"

func resample(p *driver.Resample, y, x, first, weights *array) {
	line := make([]float64, x.Shape[p.Axis])
	for index := range indices(y.Shape, p.Axis) {
		x.load(line, x.at(index...), p.Axis)
		for i := range y.Shape[p.Axis] {
			var total tally
			for t := range weights.Shape[1] {
				j := int(first.get(first.at(i))) + t
				total.add(weights.float(weights.at(i, t)) * line[min(max(j, 0), len(line)-1)])
			}
			y.setFloat(y.at(index...)+i*y.Strides[p.Axis], total.value())
		}
	}
}
