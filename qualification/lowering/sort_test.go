package lowering

import (
	"slices"
	"testing"

	"github.com/ingot/ingot/tensor/driver"
)

func TestSortIsStableAcrossTilesAndMerges(t *testing.T) {
	matchReference(t, func(add func(launch)) {
		sort := func(p driver.Sort, k int, d driver.DType, a arrangement, shape ...int) {
			x := blank(d, a, shape...).fill(func(i int) float64 { return float64(i*i%1009%211 - 100) })
			if d.IsFloat() {
				x.with(5, nan, inf, -inf, nan)
			}
			shape = slices.Clone(shape)
			shape[p.Axis] = k
			add(launch{primitive: &p, out: operands(blank(driver.I64, a, shape...), blank(d, a, shape...)), in: operands(x), tolerance: tolerance{bits: true}})
		}
		sort(driver.Sort{Axis: 1}, 2500, driver.F32, padded, 2, 2500)
		sort(driver.Sort{Descending: true}, 700, driver.F64, stepped, 3100)
		sort(driver.Sort{Axis: 1, Descending: true}, 100, driver.F16, shifted, 2, 3075)
		sort(driver.Sort{}, 1, driver.I8, contiguous, 1025, 2)
		sort(driver.Sort{Axis: 1}, 3, driver.I64, transposed, 20, 9, 7)
	})
}
