package reference

import (
	"github.com/ingot/ingot/tensor/driver"

	"math"
	"slices"
)

// softmax computes y = e^(x - max) / Σ e^(x - max) along axis.
func softmax(p *driver.Softmax, y, x *array) {
	axis := p.Axis
	line := make([]float64, x.Shape[axis])
	for index := range indices(x.Shape, axis) {
		x.load(line, x.at(index...), axis)
		softmaxLine(line)
		y.store(line, y.at(index...), axis)
	}
}

func softmaxLine(line []float64) {
	largest, total := slices.Max(line), tally{}
	for i := range line {
		line[i] = math.Exp(line[i] - largest)
		total.add(line[i])
	}
	for i := range line {
		line[i] /= total.value()
	}
}

// layerNorm computes y = (x - mean) / √(variance + epsilon) · weight + bias along the last axis.
func layerNorm(p *driver.LayerNorm, y, x, weight, bias *array) {
	epsilon := p.Epsilon
	axis := len(x.Shape) - 1
	line := make([]float64, x.Shape[axis])
	n := float64(len(line))
	for index := range indices(x.Shape, axis) {
		x.load(line, x.at(index...), axis)
		for range 2 { // The second pass removes the rounding error of the first mean.
			var total tally
			for _, value := range line {
				total.add(value)
			}
			for i := range line {
				line[i] -= total.value() / n
			}
		}
		var squares tally
		for _, value := range line {
			squares.add(value * value)
		}
		deviation := math.Sqrt(squares.value()/n + epsilon)
		for i := range line {
			line[i] /= deviation
			if weight != nil {
				line[i] *= weight.float(weight.at(i))
			}
			if bias != nil {
				line[i] += bias.float(bias.at(i))
			}
		}
		y.store(line, y.at(index...), axis)
	}
}
