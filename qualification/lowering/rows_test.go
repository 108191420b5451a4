package lowering

import (
	"slices"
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

// splitLength is long enough for every device to cut a few lines into parts, the last of them short.
const splitLength = 16500

func TestFewLongLinesAreSummedUpInParts(t *testing.T) {
	const f, n = driver.F32, splitLength
	matchReference(t, func(add func(launch)) {
		for _, x := range []*operand{random(f, padded, 2, n), random(driver.F16, shifted, 1, n), random(driver.F64, transposed, 3, 700)} {
			add(softmax(1, padded, x))
			add(layerNorm(padded, x, random(x.dtype, contiguous, x.Shape[1]), nil))
			add(crossEntropy(driver.CrossEntropy{Axis: 1, Smoothing: 0.25}, x, driver.I32, random(x.dtype, contiguous, x.Shape[1]).fill(oneToThree)))
		}
		x := blank(f, contiguous, 4, n).fill(func(i int) float64 { return []float64{-inf, -inf, 0, -1e30}[i/n] }).with(n-2, 0, 0).with(3*n-1, nan)
		add(logSoftmax(1, x))
		add(crossEntropy(driver.CrossEntropy{Axis: 1, Smoothing: 0.25}, x, driver.I32, nil))
		add(norm(driver.LayerNorm{}, blank(f, contiguous, 1, n).fill(func(i int) float64 { return 1e6 + float64(i/1000) }), nil))
		add(norm(driver.LayerNorm{Form: driver.RootMeanSquare}, random(f, contiguous, 1, n), nil))
	})
}

func oneToThree(i int) float64 { return float64(1 + i%3) }

func logSoftmax(axis int, x *operand) launch {
	c := softmax(axis, contiguous, x)
	c.primitive, c.tolerance = &driver.Softmax{Axis: axis, Log: true}, tolerance{units: 8, scale: 1}
	return c
}

// norm asks for the statistics too.
func norm(p driver.LayerNorm, x, weight *operand) launch {
	shape := slices.Clone(x.Shape)
	for d := range shape {
		if p.AxesOf(len(shape)).Has(d) {
			shape[d] = 1
		}
	}
	c := layerNorm(contiguous, x, weight, weight)
	p.Epsilon = 1e-5
	c.primitive, c.out = &p, append(c.out, blank(x.dtype.Compute(), stepped, shape...), blank(x.dtype.Compute(), contiguous, shape...))
	return c
}

func TestANormSpansAnyDimensions(t *testing.T) {
	const f = driver.F32
	matchReference(t, func(add func(launch)) {
		for _, n := range []int{3, 30, 3000} {
			add(norm(driver.LayerNorm{Axes: 0b101}, random(f, padded, 5, 2, n), random(f, contiguous, 2, 1)))
			add(norm(driver.LayerNorm{Axes: 0b110}, random(f, contiguous, 2, 3, n), random(f, shifted, 2, 3, 1)))
		}
		add(norm(driver.LayerNorm{Axes: 0b101}, random(driver.BF16, transposed, 4, 9, 50), nil))
		add(norm(driver.LayerNorm{Axes: 0b11, Form: driver.RootMeanSquare}, random(driver.F64, stepped, 4, 9), random(driver.F64, transposed, 4, 9)))
		add(norm(driver.LayerNorm{Axes: 0b01, Form: driver.UnitLength}, random(f, contiguous, 40, 9), nil))
	})
}

// crossEntropy has targets that run through the classes, and ignores class 2.
func crossEntropy(p driver.CrossEntropy, x *operand, index driver.DType, weight *operand) launch {
	shape := slices.Clone(x.Shape)
	shape[p.Axis], p.Ignored = 1, 2
	target := blank(index, stepped, shape...).fill(func(i int) float64 { return float64((i + x.Shape[p.Axis] - 1) % x.Shape[p.Axis]) })
	result := func(a arrangement) *operand { return blank(x.dtype.Compute(), a, shape...) }
	return launch{primitive: &p, out: operands(result(contiguous), result(stepped), result(shifted)), in: operands(x, target, weight), tolerance: tolerance{units: 8, scale: 1}}
}

func TestCrossEntropyMatchesAtEveryTeam(t *testing.T) {
	const f = driver.F32
	matchReference(t, func(add func(launch)) {
		for _, n := range []int{1, 5, 129, 1025, 4097} {
			add(crossEntropy(driver.CrossEntropy{Axis: 1}, random(f, padded, 5, n), driver.I64, nil))
		}
		for _, p := range []driver.CrossEntropy{{Axis: 1, Smoothing: 0.25}, {Axis: 1, Normalized: true}} {
			add(crossEntropy(p, random(driver.F16, contiguous, 2, 40, 7), driver.I32, blank(driver.F16, shifted, 40, 1).fill(oneToThree)))
			for _, bad := range []float64{-1, 9, 1<<32 + 2} {
				c := crossEntropy(p, random(f, contiguous, 3, 9), driver.I64, nil)
				c.in[1].with(1, bad)
				c.fault = driver.ErrIndexRange
				add(c)
			}
		}
	})
}
