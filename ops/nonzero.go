package ops

import (
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// Nonzero returns the coordinates of the elements of x that are not zero, in
// row-major order, as I64 [count, rank]. The host waits to read the count.
func (s *Scope) Nonzero(x *tensor.Tensor) *tensor.Tensor {
	const op = "ops.Nonzero"
	s.need(op, Bools|Numbers, x)
	return s.compose(op, func() *tensor.Tensor {
		positions := s.nonzeroPositions(op, x)
		if x.Rank() == 0 {
			return s.allocate(op, x.Device(), tensor.I64, []int{positions.Len(), 0})
		}
		return s.Cast(s.Stack(s.coordinatesOf(op, positions, x.Shape()), 1), tensor.I64)
	})
}

// MaskedSelect returns the elements of x at which the Bool mask is true, in
// row-major order. The two broadcast. The host waits to read the count.
func (s *Scope) MaskedSelect(x, mask *tensor.Tensor) *tensor.Tensor {
	const op = "ops.MaskedSelect"
	s.need(op, unpacked, x, mask)
	s.needDType(op, "the mask", Bools, mask)
	shape := s.commonShape(op, x, mask)
	return s.compose(op, func() *tensor.Tensor {
		x, positions := s.broadcastTo(op, "x", x, shape), s.nonzeroPositions(op, s.broadcastTo(op, "the mask", mask, shape))
		if x.IsContiguous() {
			return s.indexSelect(op, s.View(x, x.Len()), 0, positions)
		}
		return s.lookUp(x, s.byIndices(op, x, s.coordinatesOf(op, positions, shape)))
	})
}

// nonzeroPositions returns where, in row-major order, x is not zero.
func (s *Scope) nonzeroPositions(op string, x *tensor.Tensor) *tensor.Tensor {
	n, d := x.Len(), positionDType(x.Len())
	if n == 0 {
		return s.allocate(op, x.Device(), d, []int{0})
	}
	return s.compose(op, func() *tensor.Tensor {
		if s.exec.Traces() {
			s.check(op, driver.Errorf(tensor.ErrShape, "the shape of the result depends on the data, and a traced function has fixed shapes").Because(tensor.ErrTracing).
				Check("keep the full shape and mask with Where or MaskedFill, or do this part outside the function"))
		}
		chosen := s.View(s.evaluate(op, itself, tensor.Bool, over(x)), n)
		ranks := s.dispatch(newCall(op, &driver.Scan{Op: driver.Sum}, d, []int{n}), chosen)
		var total [1]int64
		s.check(op, tensor.Download(&s.exec, total[:], s.Cast(s.Narrow(ranks, 0, n-1, 1), tensor.I64)))
		count := int(total[0])
		slots := s.evaluate(op, slotOfRank, d, over(chosen, ranks), s.scalar(op, d, count))
		return s.Narrow(s.dispatch(newCall(op, &driver.Scatter{}, d, []int{count + 1}), s.countUp(op, x.Device(), n), slots), 0, 0, count)
	})
}

// slotOfRank sends the positions that are not chosen to one spare slot, after the others.
var slotOfRank = &formula{value: func(v []Expr) Expr {
	chosen, rank, spare := v[0], v[1], v[2]
	return chosen.Where(rank.Sub(rank.Const(1)), spare)
}}

// coordinatesOf returns, for each dimension of shape, the coordinate of each row-major position.
func (s *Scope) coordinatesOf(op string, positions *tensor.Tensor, shape []int) []*tensor.Tensor {
	list, dtype := make([]*tensor.Tensor, len(shape)), positions.DType()
	for d, size := range shape {
		if list[d] = positions; len(shape) > 1 && positions.Len() > 0 {
			list[d] = s.evaluate(op, digitOfPosition, dtype, over(positions), s.scalar(op, dtype, lenOf(shape[d+1:])), s.scalar(op, dtype, size))
		}
	}
	return list
}

var digitOfPosition = &formula{value: func(v []Expr) Expr {
	position, stride, size := v[0], v[1], v[2]
	return position.Div(stride).Rem(size)
}}
