package cpu

import (
	"slices"
	"testing"

	"github.com/ingot/ingot/tensor/driver"
)

func checkSort(t *testing.T, s source, x driver.Operand, axis, k int) {
	t.Helper()
	shape := slices.Clone(x.Shape)
	shape[axis] = k
	out := list{place(driver.I64, s.layout(shape)), place(x.DType, s.layout(shape))}
	agree(t, tolerance{}, &driver.Sort{Axis: axis, Descending: s.IntN(2) == 0}, out[:1+s.IntN(2)], list{x})
}

func TestSortsMatchTheReferenceOnEveryDTypeAndLayout(t *testing.T) {
	s := newSource()
	for _, d := range computed {
		for _, shape := range [][]int{{5, 48}, {49, 3}, {2, 700, 3}} {
			axis := slices.Index(shape, slices.Max(shape))
			for _, k := range []int{1, 7, 33, shape[axis]} {
				checkSort(t, s, s.wild(place(d, s.repeating(shape)), 10), axis, k)
			}
		}
	}
}

func TestLongSortsAreSharedOutWithoutChangingTheResult(t *testing.T) {
	const n = 70_001
	s, next := newSource(), 0.0
	rising := fill(blank(driver.F32, n), func() uint64 { next++; return encode(driver.F32, next) })
	for _, k := range []int{50, 11_500, n} {
		checkSort(t, s, s.wild(blank(pick(s, driver.F16, driver.F32, driver.I64), n), 100), 0, k)
		checkSort(t, s, rising, 0, k)
	}
}
