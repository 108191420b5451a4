package ops

import (
	"slices"

	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// An index tensor is I32 or I64, and its values run from 0 to the size of the
// dimension less one, unless an operation says that a negative one counts from
// the end. Any other value touches no memory and gives an error that matches
// [tensor.ErrIndexRange]: at once on the CPU, and by the next read or sync on a GPU.

// IndexSelect picks the positions of dim that index lists. The dimensions of
// index take the place of dim in the result. From a quantized matrix it picks
// rows only, and gives them in F32.
func (s *Scope) IndexSelect(x *tensor.Tensor, dim int, index *tensor.Tensor) *tensor.Tensor {
	return s.indexSelect("ops.IndexSelect", x, dim, index)
}

// Embedding returns the rows of table [count, width] that ids lists, as [ids..., width].
// Those of a quantized table come in F32.
func (s *Scope) Embedding(table, ids *tensor.Tensor) *tensor.Tensor {
	const op = "ops.Embedding"
	s.check(op, table.Err())
	if table.Rank() != 2 {
		s.check(op, driver.Errorf(tensor.ErrShape, "the table is %v", table.Shape()).Check("it must be [count, width], and comes before the ids"))
	}
	return s.indexSelect(op, table, 0, ids)
}

func (s *Scope) indexSelect(op string, x *tensor.Tensor, dim int, index *tensor.Tensor) *tensor.Tensor {
	if x.DType().IsQuantized() {
		return s.selectRows(op, x, dim, index)
	}
	d := s.checkIndex(op, x, dim, index)
	before, size, after := x.Shape()[:d], x.Dim(d), x.Shape()[d+1:]
	picks := index.Shape()
	shape := slices.Concat(before, picks, after)
	_, err := driver.CheckShape(shape)
	s.check(op, err)
	if len(picks) == 0 {
		picks = []int{1}
	}

	// The primitive gathers along the last dimension of index; x repeats along its others.
	outer, full := picks[:len(picks)-1], slices.Concat(before, picks, after)
	table := s.View(x, slices.Concat(before, ones(len(outer)), []int{size}, after)...)
	table = s.broadcastTo(op, "x", table, slices.Concat(before, outer, []int{size}, after))
	y := s.viewAs(s.dispatch(newCall(op, &driver.Gather{Axis: d + len(outer)}, x.DType(), full), table, s.spread(index, picks, len(after), full)), shape)
	if s.records(x) {
		s.record(op, y, over(x), indexSelectGradient(d), index)
	}
	return y
}

// indexSelectGradient adds to the rows that were picked, so a tied embedding needs no second table.
func indexSelectGradient(d int) rule {
	return func(p *pullback) {
		index, shape := p.saved[0], slices.Clone(p.shape(0))
		shape[d] = index.Len()
		p.IndexAddInPlace(p.total(0), d, p.reshaped(index, -1), p.reshaped(p.g, shape...))
	}
}

// Gather picks one element of x along dim for each element of index, which has
// x's rank and is no larger in the other dimensions. For dim 1:
// y[i, j] = x[i, index[i, j]]. As in PyTorch, a 0-d operand counts as 1-d.
func (s *Scope) Gather(x *tensor.Tensor, dim int, index *tensor.Tensor) *tensor.Tensor {
	const op = "ops.Gather"
	s.need(op, unpacked, x, index)
	x, picks := s.withALine(x), s.withALine(index)
	d := s.checkIndex(op, x, dim, picks)
	return s.viewAs(s.gather(op, s.cropTo(op, x, d, picks), d, picks), index.Operand().Shape)
}

// gather is the primitive.
func (s *Scope) gather(op string, x *tensor.Tensor, d int, index *tensor.Tensor) *tensor.Tensor {
	y := s.dispatch(newCall(op, &driver.Gather{Axis: d}, x.DType(), index.Shape()), x, index)
	if s.records(x) {
		s.record(op, y, over(x), gatherGradient(d), index)
	}
	return y
}

func gatherGradient(d int) rule {
	return func(p *pullback) { p.ScatterAddInPlace(p.total(0), d, p.saved[0], p.g) }
}

// TakeAlongDim is a [Scope.Gather] in which x and index broadcast in the other
// dimensions, and a negative index counts from the end.
func (s *Scope) TakeAlongDim(x *tensor.Tensor, dim int, index *tensor.Tensor) *tensor.Tensor {
	const op = "ops.TakeAlongDim"
	d := s.checkIndex(op, x, dim, index)
	lines := x.Shape()
	lines[d] = 1
	shape, err := driver.Broadcast(lines, index.Shape())
	if err != nil || index.Rank() != x.Rank() {
		s.check(op, driver.Errorf(tensor.ErrShape, "an index of %v does not fit %v", index.Shape(), x.Shape()).
			Check("it must have the same rank, and the sizes must broadcast except along dimension %d", dim))
	}
	lines = slices.Clone(shape)
	lines[d] = x.Dim(d)
	return s.compose(op, func() *tensor.Tensor {
		index := s.broadcastTo(op, "the index", s.wrapIndices(op, index, x.Dim(d)), shape)
		return s.gather(op, s.broadcastTo(op, "x", x, lines), d, index)
	})
}

func (s *Scope) checkIndex(op string, x *tensor.Tensor, dim int, index *tensor.Tensor) int {
	s.need(op, unpacked, x, index)
	s.needDType(op, "the index", indices, index)
	d, err := driver.WrapDim(dim, x.Rank())
	s.check(op, err)
	return d
}

// spread views index as sizes followed by that many trailing ones, and broadcasts it to shape.
func (s *Scope) spread(index *tensor.Tensor, sizes []int, trailing int, shape []int) *tensor.Tensor {
	return s.Expand(s.View(index, slices.Concat(sizes, ones(trailing))...), shape...)
}

// cropTo narrows x to the size of index in every dimension but except.
func (s *Scope) cropTo(op string, x *tensor.Tensor, except int, index *tensor.Tensor) *tensor.Tensor {
	cropped, fits := x, x.Rank() == index.Rank()
	for d := 0; fits && d < x.Rank(); d++ {
		if size := index.Dim(d); d != except && size != x.Dim(d) {
			if fits = size < x.Dim(d); fits {
				cropped = s.Narrow(cropped, d, 0, size)
			}
		}
	}
	if !fits {
		s.check(op, driver.Errorf(tensor.ErrShape, "an index of %v does not fit %v", index.Shape(), x.Shape()).
			Check("it must have the same rank, and be no larger except along the indexed dimension"))
	}
	return cropped
}

func ones(n int) []int { return slices.Repeat([]int{1}, n) }
