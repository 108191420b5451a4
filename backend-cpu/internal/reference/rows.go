package reference

import (
	"math"
	"slices"

	"github.com/ingot/ingot/tensor/driver"
)

// softmax computes y = e^(x - max) / Σ e^(x - max) along an axis, or its logarithm.
func softmax(p *driver.Softmax, y, x *array) {
	line := make([]float64, x.Shape[p.Axis])
	for index := range indices(x.Shape, p.Axis) {
		x.load(line, x.at(index...), p.Axis)
		if p.Log {
			logSoftmaxLine(line)
		} else {
			softmaxLine(line)
		}
		y.store(line, y.at(index...), p.Axis)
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

// logSoftmaxLine subtracts log Σ eˣ from a line, and returns it.
func logSoftmaxLine(line []float64) float64 {
	largest, total := slices.Max(line), tally{}
	for i := range line {
		line[i] -= largest
		total.add(math.Exp(line[i]))
	}
	logarithm := math.Log(total.value())
	for i := range line {
		line[i] -= logarithm
	}
	return largest + logarithm
}

// layerNorm computes y = (x - mean) / √(variance + epsilon) · weight + bias, or another of p's forms.
func layerNorm(p *driver.LayerNorm, out []*array, x, weight, bias *array) {
	var along, across []int
	for d := range x.Shape {
		if p.AxesOf(len(x.Shape)).Has(d) {
			along = append(along, d)
		} else {
			across = append(across, d)
		}
	}
	var line []float64
	for first := range indices(x.Shape, along...) {
		members := func(yield func(i int, index []int) bool) {
			i, index := 0, slices.Clone(first)
			for within := range indices(x.Shape, across...) {
				for _, d := range along {
					index[d] = within[d]
				}
				if !yield(i, index) {
					return
				}
				i++
			}
		}
		line = line[:0]
		for _, index := range members {
			line = append(line, x.float(x.at(index...)))
		}
		mean, variance := normalizeLine(p, line)
		for i, index := range members {
			if weight != nil {
				line[i] *= weight.float(weight.at(index...))
			}
			if bias != nil {
				line[i] += bias.float(bias.at(index...))
			}
			out[0].setFloat(out[0].at(index...), line[i])
		}
		if len(out) > 1 {
			out[1].setFloat(out[1].at(first...), mean)
			out[2].setFloat(out[2].at(first...), variance)
		}
	}
}

func normalizeLine(p *driver.LayerNorm, line []float64) (mean, variance float64) {
	n := float64(len(line))
	if p.Form == driver.Standardized {
		for range 2 { // The second pass removes the rounding error of the first mean.
			var total tally
			for _, value := range line {
				total.add(value)
			}
			for i := range line {
				line[i] -= total.value() / n
			}
			mean += total.value() / n
		}
	}
	var squares tally
	for _, value := range line {
		squares.add(value * value)
	}
	divisor := math.Sqrt(squares.value()/n + p.Epsilon)
	if p.Form == driver.UnitLength {
		divisor = max(math.Sqrt(squares.value()), p.Epsilon)
	}
	for i := range line {
		line[i] /= divisor
	}
	return mean, squares.value() / n
}
