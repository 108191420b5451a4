package lowering

import (
	"testing"

	"github.com/ingot/ingot/tensor/driver"
)

func TestScanCarriesAcrossLanesChunksAndParts(t *testing.T) {
	matchReference(t, func(add func(launch)) {
		// Every partial result of these values is exact, or wraps, in any order.
		scan := func(p driver.Scan, y, x driver.DType, a arrangement, shape ...int) {
			values := []float64{1, -1, -1, 1, 1}
			if !x.IsFloat() {
				values = []float64{127, -125, 3, 101, 77}
			}
			in := blank(x, a, shape...).fill(func(i int) float64 { return values[i*i%1009%len(values)] })
			add(launch{primitive: &p, out: operands(blank(y, a, shape...)), in: operands(in)})
		}
		const f, sum, prod = driver.F32, driver.Sum, driver.Prod
		scan(driver.Scan{Op: sum, Axis: 1}, f, f, padded, 2, 20_001)
		scan(driver.Scan{Op: sum, Axis: 1, Reverse: true}, driver.F16, driver.F16, padded, 9, 301)
		scan(driver.Scan{Op: sum, Exclusive: true}, f, f, contiguous, 1100, 9)
		scan(driver.Scan{Op: prod, Exclusive: true, Reverse: true}, f, f, stepped, 9001)
		scan(driver.Scan{Op: sum, Axis: 1}, driver.I32, driver.I8, shifted, 2, 9001)
		scan(driver.Scan{Op: sum, Reverse: true}, driver.I64, driver.I8, contiguous, 9001)
		scan(driver.Scan{Op: prod, Axis: 1}, driver.I64, driver.I16, stepped, 2, 70, 9)
	})
}
