package driver

import "slices"

// WrapDim returns dim as a position in 0..rank-1, counting a negative dim from the end.
func WrapDim(dim, rank int) (int, error) {
	switch {
	case rank == 0:
		return 0, Errorf(ErrShape, "dimension %d of a 0-d tensor", dim).Check("add a dimension with Unsqueeze first")
	case dim < -rank || dim >= rank:
		return 0, Errorf(ErrShape, "dimension %d is out of range for rank %d", dim, rank).Check("use %d to %d", -rank, rank-1)
	case dim < 0:
		return dim + rank, nil
	}
	return dim, nil
}

// Narrow keeps length positions of dim from start on. A negative start counts from the end.
func (l Layout) Narrow(dim, start, length int) (Layout, error) {
	d, err := WrapDim(dim, len(l.Shape))
	if err != nil {
		return Layout{}, err
	}
	size, first := l.Shape[d], start
	if first < 0 {
		first += size
	}
	if first < 0 || first > size || length < 0 || length > size-first {
		return Layout{}, Errorf(ErrShape, "%d positions from %d do not fit dimension %d of %v", length, start, dim, l.Shape).
			Check("keep start + length within %d", size)
	}
	return l.take(d, first, length, 1), nil
}

// Slice keeps every step-th position of dim in [start, stop). As in Python,
// negative bounds count from the end and bounds past an end are moved to it.
func (l Layout) Slice(dim, start, stop, step int) (Layout, error) {
	d, err := WrapDim(dim, len(l.Shape))
	if err != nil {
		return Layout{}, err
	}
	if step < 1 {
		return Layout{}, Errorf(ErrValue, "step %d", step).Check("use a step of 1 or more: a view cannot run backwards")
	}
	clamp := func(i int) int {
		if i < 0 {
			i += l.Shape[d]
		}
		return min(max(i, 0), l.Shape[d])
	}
	start, stop = clamp(start), clamp(stop)
	if stop <= start {
		return l.take(d, start, 0, 1), nil
	}
	return l.take(d, start, (stop-start-1)/step+1, min(step, l.Shape[d])), nil
}

func (l Layout) take(d, first, count, step int) Layout {
	l = l.clone()
	l.Shape[d] = count
	// An empty view stays where it is, so that no offset leaves the buffer.
	if l.Len() > 0 {
		l.Offset += first * l.Strides[d]
	}
	if count > 1 {
		l.Strides[d] *= step
	}
	return l
}

// Select removes dim, keeping the given position of it.
func (l Layout) Select(dim, index int) (Layout, error) {
	d, err := WrapDim(dim, len(l.Shape))
	if err != nil {
		return Layout{}, err
	}
	size := l.Shape[d]
	if index < -size || index >= size {
		return Layout{}, Errorf(ErrShape, "index %d is out of range for dimension %d of %v", index, dim, l.Shape).
			Because(ErrIndexRange).Check("use an index below %d", size)
	}
	return l.take(d, (index+size)%size, 1, 1).Without(d), nil
}

// Without returns l at position 0 of dimension d, which must exist.
func (l Layout) Without(d int) Layout {
	l = l.clone()
	return Layout{slices.Delete(l.Shape, d, d+1), slices.Delete(l.Strides, d, d+1), l.Offset}
}

// Squeeze removes dim, which must have size 1.
func (l Layout) Squeeze(dim int) (Layout, error) {
	if l.isOwnLine(dim) {
		return l, nil
	}
	d, err := WrapDim(dim, len(l.Shape))
	if err != nil {
		return Layout{}, err
	}
	if l.Shape[d] != 1 {
		return Layout{}, Errorf(ErrShape, "dimension %d of %v has size %d, not 1", dim, l.Shape, l.Shape[d]).
			Check("use Select to keep one position of it")
	}
	return l.Without(d), nil
}

// isOwnLine reports whether l is 0-d and dim is 0 or -1, which PyTorch lets stand for its one element.
func (l Layout) isOwnLine(dim int) bool { return len(l.Shape) == 0 && (dim == 0 || dim == -1) }

// Unsqueeze inserts a dimension of size 1, which is then dimension dim.
func (l Layout) Unsqueeze(dim int) (Layout, error) {
	d, err := WrapDim(dim, len(l.Shape)+1)
	if err != nil {
		return Layout{}, err
	}
	stride := 1
	if d < len(l.Shape) {
		stride = max(l.Shape[d], 1) * l.Strides[d]
	}
	l.Shape = slices.Insert(slices.Clip(l.Shape), d, 1)
	l.Strides = slices.Insert(slices.Clip(l.Strides), d, stride)
	_, err = CheckShape(l.Shape)
	return l, err
}

// Transpose swaps two dimensions.
func (l Layout) Transpose(dim0, dim1 int) (Layout, error) {
	if l.isOwnLine(dim0) && l.isOwnLine(dim1) {
		return l, nil
	}
	a, err := WrapDim(dim0, len(l.Shape))
	if err != nil {
		return Layout{}, err
	}
	b, err := WrapDim(dim1, len(l.Shape))
	if err != nil {
		return Layout{}, err
	}
	l = l.clone()
	l.Shape[a], l.Shape[b] = l.Shape[b], l.Shape[a]
	l.Strides[a], l.Strides[b] = l.Strides[b], l.Strides[a]
	return l, nil
}

// Permute reorders the dimensions: the i-th of the result is dims[i] of l.
func (l Layout) Permute(dims ...int) (Layout, error) {
	notAnOrder := func() error {
		return Errorf(ErrShape, "%v is not an order of the dimensions of %v", slices.Clone(dims), l.Shape).
			Check("name each of the %d dimensions once", len(l.Shape))
	}
	if len(dims) != len(l.Shape) {
		return Layout{}, notAnOrder()
	}
	m := l.clone()
	var seen [MaxRank]bool
	for i, dim := range dims {
		d, err := WrapDim(dim, len(dims))
		if err != nil || seen[d] {
			return Layout{}, notAnOrder()
		}
		seen[d] = true
		m.Shape[i], m.Strides[i] = l.Shape[d], l.Strides[d]
	}
	return m, nil
}

// Diagonal removes dim0 and dim1, and appends the dimension that runs along
// their diagonal: position i is (i, i + offset), or (i - offset, i) if offset is negative.
func (l Layout) Diagonal(offset, dim0, dim1 int) (Layout, error) {
	a, err := WrapDim(dim0, len(l.Shape))
	if err != nil {
		return Layout{}, err
	}
	b, err := WrapDim(dim1, len(l.Shape))
	if err != nil {
		return Layout{}, err
	}
	if a == b {
		return Layout{}, Errorf(ErrShape, "%d and %d are one dimension of %v", dim0, dim1, l.Shape).Check("a diagonal needs two")
	}
	row, column := -max(min(offset, 0), -l.Shape[a]), min(max(offset, 0), l.Shape[b])
	size := min(l.Shape[a]-row, l.Shape[b]-column)
	l = l.take(a, row, size, 1).take(b, column, size, 1)
	m := l.Without(max(a, b)).Without(min(a, b))
	m.Shape, m.Strides = append(m.Shape, size), append(m.Strides, l.Strides[a]+l.Strides[b])
	return m, nil
}

// AsStrided gives the memory from l's first element to its last another shape
// and strides. It fails if they reach beyond that.
func (l Layout) AsStrided(shape, strides []int) (Layout, error) {
	n, err := CheckShape(shape)
	if err != nil {
		return Layout{}, err
	}
	fits, room := len(strides) == len(shape), l.Span()-1
	for d := 0; fits && d < len(shape); d++ {
		if fits = strides[d] >= 0 && strides[d] <= MaxLen; fits && n > 0 && shape[d] > 1 {
			fits = strides[d] <= room/(shape[d]-1)
			room -= strides[d] * (shape[d] - 1)
		}
	}
	if !fits || n > 0 && room < 0 {
		return Layout{}, Errorf(ErrShape, "%v with strides %v does not lie within a span of %d elements", slices.Clone(shape), slices.Clone(strides), l.Span()).
			Check("give one stride for each size, none negative")
	}
	return Layout{shape, strides, l.Offset}.clone(), nil
}

// Expand broadcasts l to shape, in which -1 keeps a dimension's size.
func (l Layout) Expand(shape ...int) (Layout, error) {
	m := RowMajor(shape...)
	m.Offset = l.Offset
	lead := len(shape) - len(l.Shape)
	fits := lead >= 0
	for d := 0; fits && d < len(shape); d++ {
		m.Strides[d] = 0
		if d >= lead {
			if size := l.Shape[d-lead]; shape[d] == size || shape[d] == -1 {
				m.Shape[d], m.Strides[d] = size, l.Strides[d-lead]
			} else {
				fits = size == 1
			}
		}
	}
	if !fits {
		return Layout{}, Errorf(ErrShape, "%v does not broadcast to %v", l.Shape, slices.Clone(shape)).
			Check("only a dimension of size 1 can grow, and new ones go in front")
	}
	_, err := CheckShape(m.Shape)
	return m, err
}

// Broadcast returns the shape to which both a and b expand. It may be one of them.
func Broadcast(a, b []int) ([]int, error) {
	if slices.Equal(a, b) {
		return a, nil
	}
	long, short := a, b
	if len(long) < len(short) {
		long, short = short, long
	}
	shape := slices.Clone(long)
	tail := shape[len(long)-len(short):]
	for d, size := range short {
		switch {
		case tail[d] == 1:
			tail[d] = size
		case size != 1 && size != tail[d]:
			return nil, Errorf(ErrShape, "%v and %v do not broadcast: sizes %d and %d differ and neither is 1", a, b, tail[d], size).
				Check("shapes align from the right; add a dimension with Unsqueeze if they should not")
		}
	}
	return shape, nil
}

// View gives the same elements, in the same row-major order, another shape, in
// which one size may be -1. It fails with [ErrLayout] if no strides can do that.
func (l Layout) View(shape ...int) (Layout, error) {
	shape, err := inferSize(shape, l.Shape, l.Len())
	if err != nil {
		return Layout{}, err
	}
	m := RowMajor(shape...)
	m.Offset = l.Offset
	if l.IsContiguous() {
		return m, nil
	}
	// Walk both shapes from the right. A run of old dimensions that is evenly
	// spaced can be split in any way, but no new dimension may cross two runs.
	old, left, stride := len(l.Shape)-1, 1, 1
	for d := len(shape) - 1; d >= 0; d-- {
		for left%shape[d] != 0 {
			switch size := l.Shape[old]; {
			case size == 1:
			case left == 1:
				left, stride = size, l.Strides[old]
			case l.Strides[old] == left*stride:
				left *= size
			default:
				return Layout{}, Errorf(ErrLayout, "%v with strides %v cannot be viewed as %v", l.Shape, l.Strides, shape).
					Check("use Reshape, which copies when it must")
			}
			old--
		}
		m.Strides[d] = stride
		left, stride = left/shape[d], stride*shape[d]
	}
	return m, nil
}

// inferSize returns a copy of shape, with its -1 filled in, that has n elements.
func inferSize(shape, from []int, n int) ([]int, error) {
	filled := slices.Clone(shape)
	free := slices.Index(filled, -1)
	if free >= 0 {
		filled[free] = 1
		if slices.Contains(filled, -1) {
			return nil, Errorf(ErrShape, "%v has more than one -1", slices.Clone(shape)).Check("give all sizes but one")
		}
	}
	known, err := CheckShape(filled)
	switch {
	case err != nil:
		return nil, err
	case free >= 0 && known > 0 && n%known == 0:
		filled[free] = n / known
	case free >= 0 || known != n:
		return nil, Errorf(ErrShape, "%v has %d elements, which do not make %v", from, n, slices.Clone(shape)).
			Check("the sizes must multiply to %d", n)
	}
	return filled, nil
}

// Blocks returns the layout of l's blocks when elements are stored in blocks
// of the given length, and the dimension along which the blocks run. It fails
// if l cuts through a block.
func (l Layout) Blocks(length int) (blocks Layout, dim int, err error) {
	blocks, dim = l.clone(), -1
	whole := l.Offset%length == 0
	for d, size := range l.Shape {
		switch {
		case dim < 0 && l.Strides[d] == 1 && size%length == 0:
			dim, blocks.Shape[d] = d, size/length
		case size > 1 && l.Strides[d]%length != 0 && l.Len() > 0:
			whole = false
		default:
			blocks.Strides[d] /= length
		}
	}
	if !whole || dim < 0 {
		return Layout{}, 0, Errorf(ErrLayout, "%v with strides %v at offset %d cuts through blocks of %d elements", l.Shape, l.Strides, l.Offset, length).
			Check("along the quantized dimension, keep starts and sizes multiples of %d", length)
	}
	blocks.Offset /= length
	return blocks, dim, nil
}
