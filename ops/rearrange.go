package ops

import (
	"slices"

	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// Flip returns a copy of x with each of dims in reverse order. Strides are
// never negative, so it is no view, and takes a pass for each dimension.
func (s *Scope) Flip(x *tensor.Tensor, dims ...int) *tensor.Tensor {
	const op = "ops.Flip"
	s.need(op, unpacked, x)
	var flipped [driver.MaxRank]bool
	for _, dim := range dims {
		d := s.dim(op, x, dim)
		if flipped[d] {
			s.check(op, driver.Errorf(tensor.ErrShape, "%v names dimension %d twice", slices.Clone(dims), d).Check("name each once"))
		}
		flipped[d] = true
	}
	return s.compose(op, func() *tensor.Tensor {
		y := x
		for d, size := range x.Shape() {
			if flipped[d] && size > 1 && x.Len() > 0 {
				last := s.lastOf(op, size)
				y = s.indexSelect(op, y, d, s.generate(op, countingDown, x.Device(), last.DType, []int{size}, last))
			}
		}
		if y == x {
			return s.Copy(x)
		}
		return y
	})
}

var countingDown = &formula{value: func(v []Expr) Expr { return v[0].Sub(driver.Index(v[0].DType())) }}

// Roll moves the elements of x forward by shifts[i] along dims[i], and those that
// pass the end come back at the start. With no dims and one shift, it rolls x's
// elements in row-major order, through a [Scope.Reshape].
func (s *Scope) Roll(x *tensor.Tensor, shifts, dims []int) *tensor.Tensor {
	const op = "ops.Roll"
	s.need(op, unpacked, x)
	return s.compose(op, func() *tensor.Tensor {
		shape := x.Shape()
		switch {
		case len(dims) == 0 && len(shifts) == 1:
			x, dims = s.ownAs(op)(s.exec.Reshape(x, x.Len())), []int{0}
		case len(dims) != len(shifts) || len(dims) == 0:
			s.check(op, driver.Errorf(tensor.ErrValue, "%d shifts for %d dimensions", len(shifts), len(dims)).Check("give one for each, or one shift and no dimensions"))
		}
		by := make([]int, x.Rank())
		for i, dim := range dims {
			d := s.existingDim(op, x.Rank(), dim)
			size := max(x.Dim(d), 1)
			by[d] = (by[d] + shifts[i]%size + size) % size
		}
		y := s.dispatch(s.inPieces(op, x.DType(), x.Shape(), func(w piecework, y *tensor.Tensor, in []*tensor.Tensor) {
			w.roll(y, in[0], by, 0)
		}), x)
		if s.records(x) {
			s.record(op, y, over(x), rollGradient(by))
		}
		return s.viewAs(y, shape)
	})
}

func rollGradient(by []int) rule {
	return func(p *pullback) {
		back := make([]int, len(by))
		for d, shift := range by {
			back[d] = -shift
		}
		p.give(0, p.Roll(p.g, back, dimsInOrder(len(by))))
	}
}

// roll does the dimensions from d on.
func (w piecework) roll(y, x *tensor.Tensor, by []int, d int) {
	switch {
	case d == len(by):
		w.assign(y, x)
	case by[d] == 0:
		w.roll(y, x, by, d+1)
	default:
		rest := x.Dim(d) - by[d]
		w.roll(w.Narrow(y, d, 0, by[d]), w.Narrow(x, d, rest, by[d]), by, d+1)
		w.roll(w.Narrow(y, d, by[d], rest), w.Narrow(x, d, 0, rest), by, d+1)
	}
}

// Tile lays counts[d] copies of x along each dimension d. The counts and x's
// shape align from the right, and the shorter is taken to start with ones.
func (s *Scope) Tile(x *tensor.Tensor, counts ...int) *tensor.Tensor {
	return s.tile("ops.Tile", x, counts)
}

// Repeat is [Scope.Tile] with a count for each of x's dimensions at least.
func (s *Scope) Repeat(x *tensor.Tensor, counts ...int) *tensor.Tensor {
	const op = "ops.Repeat"
	if s.need(op, unpacked, x); len(counts) < x.Rank() {
		s.check(op, driver.Errorf(tensor.ErrShape, "%d counts are too few for %v", len(counts), x.Shape()).Check("give one for each dimension, or use Tile"))
	}
	return s.tile(op, x, counts)
}

func (s *Scope) tile(op string, x *tensor.Tensor, counts []int) *tensor.Tensor {
	s.need(op, unpacked, x)
	rank := max(x.Rank(), len(counts))
	return s.replicate(op, x, slices.Concat(ones(rank-x.Rank()), x.Shape()), slices.Concat(ones(rank-len(counts)), counts), false)
}

// RepeatInterleave repeats each position of dim count times in a row.
func (s *Scope) RepeatInterleave(x *tensor.Tensor, count, dim int) *tensor.Tensor {
	const op = "ops.RepeatInterleave"
	s.need(op, unpacked, x)
	counts := ones(x.Rank())
	counts[s.existingDim(op, x.Rank(), dim)] = count
	return s.replicate(op, x, x.Shape(), counts, true)
}

// replicate copies a view of x in which each count is a dimension of stride 0,
// just outside the one of sizes that it multiplies, or if interleaved just inside.
func (s *Scope) replicate(op string, x *tensor.Tensor, sizes, counts []int, interleaved bool) *tensor.Tensor {
	var own, expanded, shape []int
	add := func(size, to int) {
		if to != 1 {
			own, expanded = append(own, size), append(expanded, to)
		}
	}
	for d, size := range sizes {
		n, err := driver.CheckShape([]int{counts[d], size})
		s.check(op, err)
		if shape = append(shape, n); interleaved {
			add(size, size)
			add(1, counts[d])
		} else {
			add(1, counts[d])
			add(size, size)
		}
	}
	s.needResult(op, unpacked, x.DType(), shape)
	s.needResult(op, unpacked, x.DType(), expanded)
	return s.View(s.evaluate(op, itself, x.DType(), over(s.Expand(s.View(x, own...), expanded...))), shape...)
}
