package lowering

import (
	"testing"

	"github.com/ingot/ingot/tensor/driver"
)

var channelsLast = swapped(contiguous, 1, 4)

func TestConvWritesAnyLayoutInBothKernels(t *testing.T) {
	const f = driver.F32
	windows := [3]driver.Window{{Stride: 1, Dilation: 1}, {Stride: 2, Dilation: 3, Padding: 2}, {Stride: 3, Dilation: 1, Padding: 1}}
	matchReference(t, func(add func(launch)) {
		for _, outputs := range []int{2, 7} {
			for _, y := range []arrangement{stepped, channelsLast} {
				for _, backwards := range []bool{false, true} {
					add(launch{
						primitive: &driver.Conv{Windows: windows, Transposed: backwards}, out: operands(blank(f, y, 2, 2, outputs, 1, 4, 5)),
						in:        operands(random(f, channelsLast, 2, 2, 3, 2, 5, 9), random(f, shifted, 2, outputs, 3, 2, 2, 2), random(f, transposed, 2, outputs)),
						tolerance: tolerance{units: 8, scale: 5},
					})
				}
			}
		}
	})
}

func TestConvTapsFarOutsideTheImageDoNotWrapIntoIt(t *testing.T) {
	const f = driver.F32
	one := driver.Window{Stride: 1, Dilation: 1}
	matchReferenceOn(t, targets()[:1], func(add func(launch)) { // It takes 64-bit integers.
		add(launch{
			primitive: &driver.Conv{Windows: [3]driver.Window{one, one, {Stride: 1, Dilation: 1 << 30}}}, out: operands(blank(f, contiguous, 1, 1, 1, 1, 1, 3)),
			in: operands(random(f, contiguous, 1, 1, 1, 1, 1, 3), random(f, contiguous, 1, 1, 1, 1, 1, 5)), tolerance: tolerance{units: 1},
		})
	})
}

func TestPoolSharesLargeWindowsAmongATeam(t *testing.T) {
	const f = driver.F32
	matchReference(t, func(add func(launch)) {
		for _, side := range []int{17, 129} {
			x := random(f, transposed, 1, 2, 1, side, side).with(side+1, nan, 2, nan).with(side*side+3, 2, 2)
			add(launch{primitive: &driver.Pool{Adaptive: true}, out: operands(blank(f, stepped, 1, 2, 1, 2, 2), blank(driver.I64, transposed, 1, 2, 1, 2, 2)), in: operands(x)})
			add(launch{primitive: &driver.Pool{Adaptive: true, Mean: true}, out: operands(blank(f, stepped, 1, 2, 1, 2, 2)), in: operands(x), tolerance: tolerance{units: 8, scale: 1}})
		}
	})
}
