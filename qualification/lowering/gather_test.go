package lowering

import (
	"bytes"
	"errors"
	"testing"

	"github.com/ingot/ingot/tensor/driver"
)

func TestGatherAndScatterMoveRowsAndElements(t *testing.T) {
	matchReference(t, func(add func(launch)) {
		for i, d := range bySize {
			indexType := []driver.DType{driver.I32, driver.I64}[i%2]
			both := func(axis int, direct, indexed, indices arrangement, size int, shape ...int) {
				inner, whole := 1, append([]int(nil), shape...)
				for _, n := range shape[axis+1:] {
					inner *= n
				}
				whole[axis] = size
				// Distinct along the axis, since 7 divides none of the sizes.
				index := blank(indexType, indices, shape...).fill(func(i int) float64 { return float64((i/inner%shape[axis]*7 + i%inner) % size) })
				add(launch{primitive: &driver.Gather{Axis: axis}, out: operands(blank(d, direct, shape...)), in: operands(random(d, indexed, whole...), index)})
				add(launch{primitive: &driver.Scatter{Axis: axis}, out: operands(random(d, indexed, whole...)), in: operands(random(d, direct, shape...), index)})
			}
			rows := repeating(contiguous, 1)
			both(0, contiguous, contiguous, rows, 50, 37, 64)
			both(0, padded, padded, rows, 11, 5, 35)
			both(0, contiguous, padded, rows, 11, 5, 35)
			both(0, contiguous, contiguous, rows, 11, 5, 3)
			both(2, swapped(contiguous, 2, 3), contiguous, repeating(contiguous, 1, 3), 9, 2, 3, 1, 16) // A cache's new position.
			both(1, contiguous, shifted, contiguous, 40, 30, 39)
			both(1, stepped, transposed, transposed, 6, 3, 4, 5)
			both(0, contiguous, contiguous, contiguous, 1, 1)
			add(launch{primitive: &driver.Scatter{}, out: operands(random(d, contiguous, 3)), in: operands(blank(d, contiguous, 0), blank(indexType, contiguous, 0))})
		}
	})
}

func TestIndexOutOfRangeFaultsAndTouchesNothing(t *testing.T) {
	indices := operands(vectorOf(driver.I32, 1, -1), vectorOf(driver.I32, 1, 4), vectorOf(driver.I64, 1, 1<<32), vectorOf(driver.I64, 1, -1<<32))
	for _, index := range indices {
		index.Layout = driver.Layout{Shape: []int{2, 8}, Strides: []int{1, 0}}
	}
	matchReference(t, func(add func(launch)) {
		for _, index := range indices {
			add(launch{primitive: &driver.Scatter{}, fault: driver.ErrIndexRange,
				out: operands(random(driver.F32, contiguous, 4, 8)), in: operands(random(driver.F32, contiguous, 2, 8), index)})
		}
	})
	// What Gather leaves where it reads nothing is unspecified.
	onEachDevice(t, func(t *testing.T, d device) {
		for i, index := range indices {
			c := launch{primitive: &driver.Gather{}, out: operands(blank(driver.F32, contiguous, 2, 8)), in: operands(random(driver.F32, contiguous, 4*min(i, 1), 8), index)}
			if _, err := d.run(t, c); !errors.Is(err, driver.ErrIndexRange) {
				t.Errorf("%v\ngave the error %v, want an index fault", c, err)
			}
		}
	})
}

func TestScatterLandsOneWholeValueWhereIndicesRepeat(t *testing.T) {
	const n = 1500
	onEachDevice(t, func(t *testing.T, d device) {
		for _, dtype := range bySize {
			// Each value has one bit set in each of its halves, so no mixture of two is another.
			x, half := blank(dtype, contiguous, n), 4*dtype.Size()
			for i := range n {
				x.setBits(i, (1<<half+1)<<(i/3%4))
			}
			index := blank(driver.I32, contiguous, n).fill(func(i int) float64 { return float64(i % 3) })
			got, err := d.run(t, launch{primitive: &driver.Scatter{}, out: operands(blank(dtype, contiguous, 3)), in: operands(x, index)})
			must(t, err)
			for i := range 3 {
				landed, found := got[0][dtype.Bytes(i):][:dtype.Size()], false
				for j := i; j < n; j += 3 {
					found = found || bytes.Equal(landed, (*x.buffer)[dtype.Bytes(j):][:dtype.Size()])
				}
				if !found {
					t.Errorf("%v: element %d is % x, which is none of the values", dtype, i, landed)
				}
			}
		}
	})
}

func TestScatterCombinesEveryValueUnderHeavyCollisions(t *testing.T) {
	const n = 8300 // Longer than one piece of a 64-bit scatter's axis.
	index := blank(driver.I64, contiguous, n).fill(func(i int) float64 { return float64(i * i % 61) })
	matchReference(t, func(add func(launch)) {
		for d, op := range map[driver.DType]driver.ReduceOp{driver.F64: driver.Sum, driver.F32: driver.Sum, driver.I64: driver.Sum, driver.I16: driver.Sum, driver.I32: driver.Min} {
			// Sums of small whole numbers are exact in any order.
			x, y := blank(d, shifted, n).fill(func(i int) float64 { return float64(i%7 - 2) }), blank(d, shifted, 61).fill(func(int) float64 { return 1 })
			add(launch{primitive: &driver.Scatter{Op: op}, out: operands(y), in: operands(x, index)})
		}
	})
}
