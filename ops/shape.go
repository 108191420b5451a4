package ops

import (
	"slices"

	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// Split cuts x along dim into views of size positions, the last perhaps shorter.
func (s *Scope) Split(x *tensor.Tensor, size, dim int) []*tensor.Tensor {
	const op = "ops.Split"
	s.check(op, x.Err())
	d := s.existingDim(op, x.Rank(), dim)
	if size < min(x.Dim(d), 1) {
		s.check(op, driver.Errorf(tensor.ErrValue, "pieces of %d do not make up dimension %d of %v", size, dim, x.Shape()).Check("ask for 1 or more"))
	}
	return s.pieces(op, x, d, size, (max(x.Dim(d), 1)-1)/max(size, 1)+1)
}

// SplitWithSizes cuts x along dim into views of the given sizes, which add up to that dimension's.
func (s *Scope) SplitWithSizes(x *tensor.Tensor, sizes []int, dim int) []*tensor.Tensor {
	const op = "ops.SplitWithSizes"
	s.check(op, x.Err())
	d := s.existingDim(op, x.Rank(), dim)
	views, start := make([]*tensor.Tensor, 0, len(sizes)), 0
	for _, size := range sizes {
		if size < 0 || size > x.Dim(d)-start {
			break
		}
		views, start = append(views, s.ownAs(op)(x.Narrow(d, start, size))), start+size
	}
	if len(views) < len(sizes) || start != x.Dim(d) {
		s.check(op, driver.Errorf(tensor.ErrShape, "sizes %v do not make up dimension %d of %v", slices.Clone(sizes), dim, x.Shape()).
			Check("they must add up to %d, and none may be negative", x.Dim(d)))
	}
	return views
}

// Chunk cuts x along dim into views of ⌈size / chunks⌉ positions, the last
// perhaps shorter. As in PyTorch, that can give fewer than chunks.
func (s *Scope) Chunk(x *tensor.Tensor, chunks, dim int) []*tensor.Tensor {
	const op = "ops.Chunk"
	s.check(op, x.Err())
	d := s.existingDim(op, x.Rank(), dim)
	if chunks < 1 {
		s.check(op, driver.Errorf(tensor.ErrValue, "%d chunks", chunks).Check("ask for 1 or more"))
	}
	size, each := x.Dim(d), 0
	if size > 0 {
		each = (size-1)/chunks + 1
		chunks = (size-1)/each + 1
	}
	return s.pieces(op, x, d, each, chunks)
}

// pieces returns the first count views of each positions, or what is left, along dimension d.
func (s *Scope) pieces(op string, x *tensor.Tensor, d, each, count int) []*tensor.Tensor {
	return s.views(op, count, func(i int) (*tensor.Tensor, error) { return x.Narrow(d, i*each, min(each, x.Dim(d)-i*each)) })
}

// Unbind returns a view of each position of dim, without that dimension.
func (s *Scope) Unbind(x *tensor.Tensor, dim int) []*tensor.Tensor {
	const op = "ops.Unbind"
	s.check(op, x.Err())
	d := s.existingDim(op, x.Rank(), dim)
	return s.views(op, x.Dim(d), func(i int) (*tensor.Tensor, error) { return x.Select(d, i) })
}

func (s *Scope) views(op string, n int, view func(i int) (*tensor.Tensor, error)) []*tensor.Tensor {
	// An empty or expanded tensor can have more positions than there is memory for handles.
	const most = 1 << 24
	if n > most {
		s.check(op, driver.Errorf(tensor.ErrValue, "%d views are more than the limit of %d", n, most).Check("take them one at a time with Narrow or Select"))
	}
	views := make([]*tensor.Tensor, n)
	for i := range views {
		views[i] = s.ownAs(op)(view(i))
	}
	return views
}

// Flatten merges the dimensions from first to last, both included, into one.
// Like [tensor.Tensor.Reshape] it gives a view where it can, and otherwise makes a counted copy.
func (s *Scope) Flatten(x *tensor.Tensor, first, last int) *tensor.Tensor {
	const op = "ops.Flatten"
	s.check(op, x.Err())
	from, to, shape := s.dim(op, x, first), s.dim(op, x, last), x.Shape()
	switch {
	case from > to:
		s.check(op, driver.Errorf(tensor.ErrShape, "dimension %d comes after dimension %d of %v", first, last, shape).Check("name the outer one first"))
	case len(shape) == 0:
		shape = []int{1}
	}
	return s.ownAs(op)(s.exec.Reshape(x, slices.Replace(shape, from, to+1, lenOf(shape[from:to+1]))...))
}

// Unflatten returns a view in which dim is several dimensions, of which one size may be -1.
func (s *Scope) Unflatten(x *tensor.Tensor, dim int, sizes ...int) *tensor.Tensor {
	const op = "ops.Unflatten"
	s.check(op, x.Err())
	d := s.existingDim(op, x.Rank(), dim)
	parts, err := driver.RowMajor(x.Dim(d)).View(sizes...)
	s.check(op, err)
	return s.ownAs(op)(x.View(slices.Replace(x.Shape(), d, d+1, parts.Shape...)...))
}

// MoveDim returns a view in which dimension from has become dimension to, with the others in their order.
func (s *Scope) MoveDim(x *tensor.Tensor, from, to int) *tensor.Tensor {
	const op = "ops.MoveDim"
	s.check(op, x.Err())
	from, to = s.dim(op, x, from), s.dim(op, x, to)
	order := dimsInOrder(x.Rank())
	if from != to {
		order = slices.Insert(slices.Delete(order, from, from+1), to, from)
	}
	return s.ownAs(op)(x.Permute(order...))
}

func dimsInOrder(rank int) []int {
	order := make([]int, rank)
	for d := range order {
		order[d] = d
	}
	return order
}

// BroadcastTensors returns views of tensors that all have the shape to which they broadcast.
func (s *Scope) BroadcastTensors(tensors ...*tensor.Tensor) []*tensor.Tensor {
	const op = "ops.BroadcastTensors"
	if len(tensors) > 0 {
		s.need(op, ^DTypes(0), tensors...)
	}
	shape := s.commonShape(op, tensors...)
	return s.views(op, len(tensors), func(i int) (*tensor.Tensor, error) { return tensors[i].Expand(shape...) })
}

func (s *Scope) commonShape(op string, tensors ...*tensor.Tensor) (shape []int) {
	for _, t := range tensors {
		var err error
		shape, err = driver.Broadcast(shape, t.Shape())
		s.check(op, err)
	}
	return shape
}

// existingDim returns dim as a position below rank. Unlike [Scope.dim], it finds none in a 0-d tensor.
func (s *Scope) existingDim(op string, rank, dim int) int {
	d, err := driver.WrapDim(dim, rank)
	s.check(op, err)
	return d
}

// ownAs is [Scope.ownView] with a failure reported as one of op.
func (s *Scope) ownAs(op string) func(*tensor.Tensor, error) *tensor.Tensor {
	return func(t *tensor.Tensor, err error) *tensor.Tensor { return s.ownView(t, driver.InOp(op, err)) }
}

// lenOf returns the number of elements in a shape that a tensor can have.
func lenOf(shape []int) int { return driver.Layout{Shape: shape}.Len() }
