package driver

import (
	"cmp"
	"iter"
	"math"
	"math/bits"
	"slices"
)

const (
	// MaxRank is the most dimensions a tensor may have.
	MaxRank = 32
	// MaxLen is the most elements a tensor may have, or span in its storage.
	// It keeps every byte offset within an int.
	MaxLen = math.MaxInt >> 8
)

// A Layout places a tensor's elements in a buffer: element (i, j, ...) is at
// Offset + i·Strides[0] + j·Strides[1] + ..., counted in elements. Strides are
// never negative, and a stride of 0 repeats an element.
//
// A Layout is a value: its slices are shared freely and never written.
type Layout struct {
	Shape   []int
	Strides []int
	Offset  int
}

// CheckShape returns the number of elements in shape, or why no tensor can have it.
func CheckShape(shape []int) (int, error) {
	if len(shape) > MaxRank {
		return 0, Errorf(ErrShape, "%d dimensions are more than the limit of %d", len(shape), MaxRank).
			Check("merge neighbouring dimensions")
	}
	// Zeros count as ones here, because they do so in the strides.
	n, empty := 1, false
	for _, size := range shape {
		if size < 0 {
			return 0, Errorf(ErrShape, "%v has a negative size", slices.Clone(shape)).Check("check how the sizes were computed")
		}
		high, low := bits.Mul(uint(n), uint(max(size, 1)))
		if high != 0 || low > MaxLen {
			return 0, Errorf(ErrShape, "%v has more than %d elements", slices.Clone(shape), MaxLen).Check("check how the sizes were computed")
		}
		n, empty = int(low), empty || size == 0
	}
	if empty {
		return 0, nil
	}
	return n, nil
}

// RowMajor returns the contiguous layout of shape.
func RowMajor(shape ...int) Layout { return RowMajorIn(nil, shape) }

// RowMajorIn is [RowMajor] with its slices cut from space, if they fit there.
func RowMajorIn(space, shape []int) Layout {
	rank := len(shape)
	if len(space) < 2*rank {
		space = make([]int, 2*rank)
	}
	l := Layout{Shape: space[:rank:rank], Strides: space[rank : 2*rank : 2*rank]}
	for d, stride := rank-1, 1; d >= 0; d-- {
		l.Shape[d], l.Strides[d] = shape[d], stride
		stride *= max(shape[d], 1)
	}
	return l
}

// Len returns the number of elements.
func (l Layout) Len() int {
	n := 1
	for _, size := range l.Shape {
		n *= size
	}
	return n
}

// Span returns how many elements of the buffer lie between the first of l's
// and the last, both included.
func (l Layout) Span() int {
	span := 1
	for d, size := range l.Shape {
		if size == 0 {
			return 0
		}
		span += (size - 1) * l.Strides[d]
	}
	return span
}

// IsContiguous reports whether the elements lie in row-major order with no
// gaps. Dimensions of size 1 do not matter, and an empty layout is contiguous.
func (l Layout) IsContiguous() bool {
	stride := 1
	for d := len(l.Shape) - 1; d >= 0; d-- {
		if l.Shape[d] != 1 && l.Strides[d] != stride {
			return l.Len() == 0
		}
		stride *= l.Shape[d]
	}
	return true
}

// IsDense reports whether the elements fill their span exactly once, in any order.
func (l Layout) IsDense() bool { return l.Span() == l.Len() && !l.MayRepeat() }

// MayRepeat reports whether two indices may name one stored element. It is
// exact for every layout that views can reach from a contiguous one.
func (l Layout) MayRepeat() bool {
	if l.IsContiguous() {
		return false
	}
	var space [MaxRank]int
	order := space[:0]
	for d, size := range l.Shape {
		if size > 1 {
			order = append(order, d)
		}
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Compare(l.Strides[a], l.Strides[b]) })
	span := 1
	for _, d := range order {
		if l.Strides[d] < span {
			return true
		}
		span += (l.Shape[d] - 1) * l.Strides[d]
	}
	return false
}

// SameElements reports whether l and m give every index the same place.
func (l Layout) SameElements(m Layout) bool {
	if l.Offset != m.Offset || !slices.Equal(l.Shape, m.Shape) {
		return false
	}
	for d, size := range l.Shape {
		if size > 1 && l.Strides[d] != m.Strides[d] {
			return false
		}
	}
	return true
}

// MayOverlap reports whether l and m, in one buffer, may have an element in
// common. False is certain.
func (l Layout) MayOverlap(m Layout) bool {
	if l.Len() == 0 || m.Len() == 0 || l.Offset >= m.Offset+m.Span() || m.Offset >= l.Offset+l.Span() {
		return false
	}
	// Interleaved views, such as two columns of a matrix, are apart if they
	// fall in different parts of some period.
	for _, period := range l.Strides {
		if period > 1 {
			gap := ((m.Offset-l.Offset)%period + period) % period
			if gap >= l.spanModulo(period) && gap+m.spanModulo(period) <= period {
				return false
			}
		}
	}
	return true
}

func (l Layout) spanModulo(period int) int {
	span := 1
	for d, size := range l.Shape {
		span += (size - 1) * (l.Strides[d] % period)
	}
	return span
}

// Offsets yields the place of each element, in row-major order of the indices.
func (l Layout) Offsets() iter.Seq[int] {
	return func(yield func(int) bool) {
		var index [MaxRank]int
		offset := l.Offset
		for range l.Len() {
			if !yield(offset) {
				return
			}
			for d := len(l.Shape) - 1; d >= 0; d-- {
				index[d]++
				offset += l.Strides[d]
				if index[d] < l.Shape[d] {
					break
				}
				offset -= index[d] * l.Strides[d]
				index[d] = 0
			}
		}
	}
}

func (l Layout) clone() Layout {
	rank := len(l.Shape)
	space := append(append(make([]int, 0, 2*rank), l.Shape...), l.Strides...)
	return Layout{space[:rank:rank], space[rank:], l.Offset}
}
