package lower

import (
	"cmp"
	"slices"

	"github.com/ingot/ingot/kernel/ir"
)

// A dim is one dimension of an iteration, with each operand's stride along it.
type dim struct {
	size    int
	strides []int
}

// A space is a set of dimensions, outermost first.
type space []dim

// dim returns a dimension whose strides are in the arena.
func (l *lowering) dim(size int, strides ...int) dim {
	start := len(l.numbers)
	l.numbers = append(l.numbers, strides...)
	return dim{size, l.numbers[start:len(l.numbers):len(l.numbers)]}
}

// extend adds an operand's stride to d, which must be the last dimension made.
func (l *lowering) extend(d *dim, stride int) {
	l.numbers = append(l.numbers, stride)
	d.strides = slices.Clip(l.numbers[len(l.numbers)-len(d.strides)-1:])
}

// space returns an empty space with room in the arena for rank dimensions, and at least one.
func (l *lowering) space(rank int) space {
	start, end := len(l.dims), len(l.dims)+max(rank, 1)
	l.dims = slices.Grow(l.dims, end-start)[:end]
	return l.dims[start:start:end]
}

// sortedBy orders s by one operand's strides, largest first, so that
// neighbouring invocations touch neighbouring elements of it. Dimensions along
// which it is repeated go outermost.
func (s space) sortedBy(operand int) space {
	slices.SortStableFunc(s, func(a, b dim) int {
		return cmp.Compare(uint(b.strides[operand]-1), uint(a.strides[operand]-1))
	})
	return s
}

// coalesce rewrites s in place with as few dimensions as visit the same
// elements in the same order, and at least one.
func (l *lowering) coalesce(s space, operands int) space {
	merged := s[:0]
	for _, d := range s {
		switch last := len(merged) - 1; {
		case d.size == 1:
		case last >= 0 && merged[last].continues(d):
			merged[last] = dim{merged[last].size * d.size, d.strides}
		default:
			merged = append(merged, d)
		}
	}
	if len(merged) == 0 {
		// With unit strides, one element shares the kernel of a contiguous many.
		start := len(l.numbers)
		for range operands {
			l.numbers = append(l.numbers, 1)
		}
		merged = append(merged, dim{1, slices.Clip(l.numbers[start:])})
	}
	return merged
}

// continues reports whether a step along d is a whole pass along inner, for every operand.
func (d dim) continues(inner dim) bool {
	for o, stride := range d.strides {
		if stride != inner.strides[o]*inner.size {
			return false
		}
	}
	return true
}

func (s space) len() int {
	n := 1
	for _, d := range s {
		n *= d.size
	}
	return n
}

func (s space) inner() dim   { return s[len(s)-1] }
func (s space) outer() space { return s[:len(s)-1] }

// steps returns the bitwise or of an operand's strides: a power of two divides
// it if it divides every offset that s reaches.
func (s space) steps(operand int) int {
	steps := 0
	for _, d := range s {
		steps |= step(d.size, d.strides[operand])
	}
	return steps
}

// step returns stride, or 0 if no step is ever taken.
func step(size, stride int) int {
	if size <= 1 {
		return 0
	}
	return stride
}

// An indexer finds each operand's element from a row-major index into a space.
type indexer struct {
	sizes   []divisor    // Of every dimension but the outermost.
	strides [][]ir.Value // By dimension and operand.
}

// indexer binds s, which has at least one dimension.
func (k *kernel) indexer(s space) (x indexer) {
	for i, d := range s {
		if i > 0 {
			if size := k.divisor("size", d.size); k.isNew() {
				x.sizes = append(x.sizes, size)
			}
		}
		if strides := k.strides(d); k.isNew() {
			x.strides = append(x.strides, strides)
		}
	}
	return x
}

func (k *kernel) strides(d dim) (strides []ir.Value) {
	for _, stride := range d.strides {
		if v := k.size("stride", stride); k.isNew() {
			strides = append(strides, v)
		}
	}
	return strides
}

// offsets returns where each operand has element i.
func (x indexer) offsets(i ir.Value) []ir.Value {
	offsets := slices.Repeat([]ir.Value{i.Mul(0)}, len(x.strides[0]))
	for d, strides := range slices.Backward(x.strides) {
		coordinate := i
		if d > 0 {
			i, coordinate = x.sizes[d-1].divide(i)
		}
		for o, stride := range strides {
			offsets[o] = coordinate.FMA(stride, offsets[o])
		}
	}
	return offsets
}
