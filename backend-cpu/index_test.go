package cpu

import (
	"errors"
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

func TestGatherOfARangeInEitherDirectionMatchesTheReference(t *testing.T) {
	s := newSource()
	for _, d := range []driver.DType{driver.F32, driver.F16} {
		for _, n := range []int{8, 16, 45} {
			// Of the last three, two leave the table and one repeats an index.
			for _, c := range [][3]int{{n + 1, -1, 0}, {3, 1, 0}, {n - 2, -1, 0}, {4, 1, 0}, {0, 1, 1}} {
				index := blank(driver.I64, n)
				for i := range n {
					setBits(index, i, uint64(c[0]+i*c[1]))
				}
				setBits(index, n/2, bitsAt(index, n/2-c[2]))
				agree(t, tolerance{}, &driver.Gather{Axis: 1}, list{blank(d, 5, n)}, list{s.tame(blank(d, 5, n+3)), view(index, 0, []int{5, n}, []int{0, 1})})
			}
		}
	}
}

func TestOnlyTheReferenceRunsTwoScattersAtOnce(t *testing.T) {
	out, in := list{f32(0, 0, 0), f32(9, 9, 9)}, list{f32(1, 2), holding(driver.I32, []float64{2, 0}, 2), f32(3, 4)}
	if err := launch(&driver.Scatter{}, out, in); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("the kernels' error is %v", err)
	}
	err := Reference(&driver.Scatter{}, out, in)
	if got := slices.Concat(valuesOf(out[0]), valuesOf(out[1])); err != nil || !slices.Equal(got, []float64{2, 0, 1, 4, 9, 3}) {
		t.Errorf("the tables hold %v; error %v", got, err)
	}
}
