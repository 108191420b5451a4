package cpu

import (
	"slices"
	"testing"

	"github.com/ingot/ingot/tensor/driver"
)

func TestGatherAndScatterMatchTheReferenceAndSkipBadIndices(t *testing.T) {
	s := newSource()
	for _, shape := range slices.Concat(shapes[1:], [][]int{{300, 520}}) {
		for axis := range shape {
			for _, wholeRows := range []bool{false, true} {
				d, tableShape := pick(s, driver.U8, driver.I16, driver.U32, driver.I64), slices.Clone(shape)
				tableShape[axis] = pick(s, 1, 5, 37)
				l := s.repeating(shape)
				for other := range shape {
					if wholeRows && other != axis {
						l.Strides[other] = 0
					}
				}
				index := fill(place(pick(s, driver.I32, driver.I64), l), func() uint64 { return s.Uint64N(uint64(tableShape[axis])) })
				if s.IntN(3) == 0 {
					setBits(index, l.Offset, uint64(pick(s, -1, int64(tableShape[axis]), -1<<31)))
				}
				agree(t, tolerance{}, &driver.Gather{Axis: axis}, list{place(d, s.layout(shape))}, list{s.tame(place(d, s.repeating(tableShape))), index})
				agree(t, tolerance{}, &driver.Scatter{Axis: axis}, list{place(d, s.layout(tableShape))}, list{s.tame(place(d, s.repeating(shape))), index})
			}
		}
	}
}

// Float sums depend on their order, so this shows that values arrive in order at any thread count.
func TestScattersThatCombineMatchTheReference(t *testing.T) {
	s := newSource()
	for _, shape := range [][]int{{3, 5, 7}, {300, 520}} {
		for axis := range shape {
			for i, op := range []driver.ReduceOp{driver.Sum, driver.Sum, driver.Prod, driver.Max, driver.Min} {
				d, tableShape, l := pick(s, driver.I8, driver.U32, driver.I64, driver.F64), slices.Clone(shape), driver.RowMajor(shape...)
				var tol tolerance
				if op == driver.Sum { // The reference's totals are wider. Ours round once for each of about 100 terms.
					d, tol = driver.F32, tolerance{absolute: 1024}
				}
				tableShape[axis] = 5
				for other := range shape {
					if wholeRows := i%2 == 1; wholeRows && other != axis {
						l.Strides[other] = 0
					}
				}
				index := fill(place(pick(s, driver.I32, driver.I64), l), func() uint64 { return s.Uint64N(5) })
				agree(t, tol, &driver.Scatter{Axis: axis, Op: op}, list{s.tame(blank(d, tableShape...))}, list{s.tame(blank(d, shape...)), index})
			}
		}
	}
}

func TestIndexingWithEmptyInputs(t *testing.T) {
	agree(t, tolerance{}, &driver.Gather{}, list{blank(driver.F32, 2)}, list{blank(driver.F32, 0), holding(driver.I64, []float64{0, 0})})
	agree(t, tolerance{}, &driver.Scatter{}, list{blank(driver.F32, 2)}, list{blank(driver.F32, 0), blank(driver.I64, 0)})
}
