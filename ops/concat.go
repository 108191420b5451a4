package ops

import (
	"slices"

	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// Concat joins tensors along dim. They have one dtype, and the same sizes in
// the other dimensions.
func (s *Scope) Concat(tensors []*tensor.Tensor, dim int) *tensor.Tensor {
	const op = "ops.Concat"
	s.needList(op, tensors)
	return s.concat(op, tensors, s.existingDim(op, tensors[0].Rank(), dim))
}

// Stack joins tensors of one shape along a new dimension, which is dim of the result.
func (s *Scope) Stack(tensors []*tensor.Tensor, dim int) *tensor.Tensor {
	const op = "ops.Stack"
	s.needList(op, tensors)
	shape := tensors[0].Shape()
	d := s.existingDim(op, len(shape)+1, dim)
	layers := make([]*tensor.Tensor, len(tensors))
	for i, t := range tensors {
		if !slices.Equal(t.Shape(), shape) {
			s.check(op, driver.Errorf(tensor.ErrShape, "tensor 0 is %v and tensor %d is %v", shape, i, t.Shape()).Check("all must have one shape"))
		}
		layers[i] = s.ownAs(op)(t.Unsqueeze(d))
	}
	return s.concat(op, layers, d)
}

func (s *Scope) needList(op string, tensors []*tensor.Tensor) {
	if len(tensors) == 0 {
		s.check(op, driver.Errorf(tensor.ErrValue, "the list of tensors is empty").Check("pass at least one"))
	}
	s.needAlike(op, unpacked, tensors...)
}

func (s *Scope) concat(op string, tensors []*tensor.Tensor, d int) *tensor.Tensor {
	shape := tensors[0].Shape()
	for i, t := range tensors[1:] {
		own := t.Operand().Shape
		if len(own) != len(shape) || !slices.Equal(own[:d], shape[:d]) || !slices.Equal(own[d+1:], shape[d+1:]) {
			s.check(op, driver.Errorf(tensor.ErrShape, "tensor 0 is %v and tensor %d is %v", tensors[0].Shape(), i+1, t.Shape()).
				Check("only dimension %d may differ", d))
		}
		shape[d] = min(shape[d]+own[d], driver.MaxLen+1) // Too large a sum must not wrap.
	}
	y := s.dispatch(s.inPieces(op, tensors[0].DType(), shape, func(w piecework, y *tensor.Tensor, in []*tensor.Tensor) {
		start := 0
		for _, x := range in {
			w.assign(w.Narrow(y, d, start, x.Dim(d)), x)
			start += x.Dim(d)
		}
	}), tensors...)
	if s.records(tensors...) {
		s.record(op, y, tensors, concatGradient(tensors, d))
	}
	return y
}

func concatGradient(tensors []*tensor.Tensor, d int) rule {
	sizes := make([]int, len(tensors))
	for i, t := range tensors {
		sizes[i] = t.Dim(d)
	}
	return func(p *pullback) {
		for i, part := range p.SplitWithSizes(p.g, sizes, d) {
			if p.wants(i) {
				p.give(i, part)
			}
		}
	}
}
