package lowering

import (
	"testing"

	"github.com/ingot/ingot/tensor/driver"
)

// lineLengths stand on both sides of each change of team or of registers.
var lineLengths = []int{1, 4, 5, 32, 33, 128, 129, 512, 513, 1024, 1025, 2048, 2049, 4096, 4097, 9000}

func softmax(axis int, a arrangement, x *operand) launch {
	// An exponential's argument of about -20 has already lost four bits.
	return launch{primitive: &driver.Softmax{Axis: axis}, out: operands(blank(x.dtype, a, x.Shape...)), in: operands(x), tolerance: tolerance{units: 16}}
}

func TestSoftmaxMatchesAtEveryLengthAndAxis(t *testing.T) {
	matchReference(t, func(add func(launch)) {
		for _, n := range lineLengths {
			add(softmax(1, padded, random(driver.F32, padded, 3, n)))
		}
		for _, n := range []int{2, 31, 300, 4100} {
			add(softmax(1, stepped, random(driver.F32, shifted, 2+600/n, n)))
			add(softmax(1, contiguous, random(driver.F32, contiguous, 2, n, 3)))
			add(softmax(0, transposed, random(driver.F32, contiguous, min(n, 150), 37)))
		}
		add(softmax(2, contiguous, random(driver.F32, swapped(padded, 2, 3), 3, 5, 50)))
		add(softmax(0, contiguous, random(driver.F32, repeating(contiguous, 0), 50, 3)))
		for _, d := range floats[1:] {
			for _, n := range []int{3, 100, 4200} {
				add(softmax(1, contiguous, random(d, padded, 2, n)))
			}
		}
	})
}

func TestSoftmaxHandlesInfinitiesInAnyBlock(t *testing.T) {
	matchReference(t, func(add func(launch)) {
		for _, n := range []int{4, 100, 4096, 9000} {
			x := blank(driver.F32, contiguous, 6, n).fill(func(i int) float64 { return []float64{-inf, -inf, 0, 0, -1e30, 1000 - float64(i%20)}[i/n] })
			add(softmax(1, contiguous, x.with(n-2, 0, 0).with(2*n+1, inf).with(4*n-1, nan)))
		}
	})
}

func layerNorm(a arrangement, x, weight, bias *operand) launch {
	return launch{primitive: &driver.LayerNorm{Epsilon: 1e-5}, out: operands(blank(x.dtype, a, x.Shape...)), in: operands(x, weight, bias), tolerance: tolerance{units: 8, scale: 1}}
}

func TestLayerNormMatchesAtEveryLength(t *testing.T) {
	const f = driver.F32
	matchReference(t, func(add func(launch)) {
		for _, n := range lineLengths {
			add(layerNorm(padded, random(f, padded, 3, n), random(f, contiguous, n), random(f, contiguous, n)))
		}
		for _, n := range []int{31, 4100} {
			add(layerNorm(contiguous, random(f, shifted, 2, 2, n), nil, random(f, stepped, n)))
			add(layerNorm(transposed, random(f, transposed, 5, n), random(f, repeating(contiguous, 0), n), nil))
			for _, d := range floats[1:] {
				add(layerNorm(contiguous, random(d, padded, 2, n), random(d, shifted, n), random(d, contiguous, n)))
			}
		}
	})
}

func TestLayerNormSurvivesALargeMean(t *testing.T) {
	matchReference(t, func(add func(launch)) {
		for _, n := range []int{3, 768, 9000} {
			x := blank(driver.F32, contiguous, 4, n).fill(func(i int) float64 { return []float64{10000 + float64(i*i%7), 1e6 + float64(i%3), 12345.678, 1}[i/n] })
			add(layerNorm(contiguous, x.with(3*n+1, inf), nil, nil))
		}
	})
}
