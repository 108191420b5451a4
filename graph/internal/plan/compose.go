package plan

import (
	"slices"

	"github.com/ingot/ingot/tensor/driver"
)

// A lens finds, for a view of what an elementwise step wrote, the matching views of
// that step's other operands. Its layouts share one shape, and the first, which is
// what was written, is row-major: so an element's place, as digits, is its index in all.
type lens []driver.Layout

// newLens takes a layout that fills its storage, and others that broadcast to it.
func newLens(written driver.Layout, others ...driver.Layout) lens {
	return driver.Coalesce(written.Shape, append([]driver.Layout{written}, others...)...)
}

// through returns the others' layouts as seen through read, a view of what was written.
// There are none if a step along one of its dimensions can carry from one digit to the next.
func (l lens) through(read driver.Layout) (seen []driver.Layout, ok bool) {
	seen = make([]driver.Layout, len(l)-1)
	for k := range seen {
		seen[k] = driver.Layout{Shape: read.Shape, Strides: make([]int, len(read.Shape)), Offset: l[k+1].Offset}
	}
	for j, size := range l[0].Shape {
		digit := func(place int) int { return place / max(l[0].Strides[j], 1) % size }
		highest := digit(read.Offset)
		for k := range seen {
			seen[k].Offset += highest * l[k+1].Strides[j]
		}
		for d, n := range read.Shape {
			if n == 1 {
				continue
			}
			step := digit(read.Strides[d])
			highest += (n - 1) * step
			for k := range seen {
				seen[k].Strides[d] += step * l[k+1].Strides[j]
			}
		}
		if highest >= size {
			return nil, false
		}
	}
	return seen, true
}

// cut returns a dimension of read that runs over two digits, as after a Flatten, and
// the inner size at which splitting it would keep them apart.
func (l lens) cut(read driver.Layout) (dim, inner int, ok bool) {
	for _, unit := range slices.Backward(l[0].Strides) {
		for d, n := range read.Shape {
			if step := read.Strides[d]; step > 0 && step < unit && unit%step == 0 && n > unit/step && n%(unit/step) == 0 {
				return d, unit / step, true
			}
		}
	}
	return 0, 0, false
}

// split returns l with a dimension cut in two, of which the second has the given size.
func split(l driver.Layout, dim, inner int) driver.Layout {
	return driver.Layout{
		Shape:   slices.Concat(l.Shape[:dim], []int{l.Shape[dim] / inner, inner}, l.Shape[dim+1:]),
		Strides: slices.Concat(l.Strides[:dim], []int{l.Strides[dim] * inner}, l.Strides[dim:]),
		Offset:  l.Offset,
	}
}

// expanded returns a, which broadcasts to shape, with that shape.
func expanded(a Access, shape []int) Access {
	if !slices.Equal(a.Shape, shape) {
		a.Layout, _ = a.Expand(shape...)
	}
	return a
}

func layoutsOf(lists ...[]Access) (layouts []driver.Layout) {
	for _, a := range slices.Concat(lists...) {
		layouts = append(layouts, a.Layout)
	}
	return layouts
}
