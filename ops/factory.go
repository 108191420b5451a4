package ops

import (
	"slices"

	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// A factory's result is contiguous and is computed on its device: nothing is
// uploaded. With no shape it is 0-d.

// Empty returns a tensor whose elements are undefined.
func (s *Scope) Empty(device tensor.Device, dtype tensor.DType, shape ...int) *tensor.Tensor {
	return s.allocate("ops.Empty", device, dtype, shape)
}

// Zeros returns a tensor of zeros.
func (s *Scope) Zeros(device tensor.Device, dtype tensor.DType, shape ...int) *tensor.Tensor {
	return s.full("ops.Zeros", device, dtype, 0, shape)
}

// Ones returns a tensor of ones.
func (s *Scope) Ones(device tensor.Device, dtype tensor.DType, shape ...int) *tensor.Tensor {
	return s.full("ops.Ones", device, dtype, 1, shape)
}

// Full returns a tensor of one value, a Go bool, integer or float. A float dtype
// rounds it, unless it is finite and out of range; any other must hold it exactly.
func (s *Scope) Full(device tensor.Device, dtype tensor.DType, value any, shape ...int) *tensor.Tensor {
	return s.full("ops.Full", device, dtype, value, shape)
}

// EmptyLike is [Scope.Empty] with x's device, dtype and shape.
func (s *Scope) EmptyLike(x *tensor.Tensor) *tensor.Tensor {
	const op = "ops.EmptyLike"
	s.check(op, x.Err())
	return s.allocate(op, x.Device(), x.DType(), x.Shape())
}

// ZerosLike is [Scope.Zeros] with x's device, dtype and shape.
func (s *Scope) ZerosLike(x *tensor.Tensor) *tensor.Tensor { return s.fullLike("ops.ZerosLike", x, 0) }

// OnesLike is [Scope.Ones] with x's device, dtype and shape.
func (s *Scope) OnesLike(x *tensor.Tensor) *tensor.Tensor { return s.fullLike("ops.OnesLike", x, 1) }

// FullLike is [Scope.Full] with x's device, dtype and shape.
func (s *Scope) FullLike(x *tensor.Tensor, value any) *tensor.Tensor {
	return s.fullLike("ops.FullLike", x, value)
}

// Eye returns a [rows, columns] matrix with ones on its diagonal and zeros elsewhere.
func (s *Scope) Eye(device tensor.Device, dtype tensor.DType, rows, columns int) *tensor.Tensor {
	const op = "ops.Eye"
	shape := []int{rows, columns}
	if s.needResult(op, unpacked, dtype, shape) == 0 {
		return s.allocate(op, device, dtype, shape)
	}
	return s.compose(op, func() *tensor.Tensor {
		all := s.countUp(op, device, max(rows, columns))
		return s.indicate(op, dtype, s.Narrow(all, 0, 0, rows), s.Narrow(all, 0, 0, columns))
	})
}

// OneHot returns [index..., classes] in I64, with a one at the position that
// each index names and zeros elsewhere. An index that is not a class is an
// error, as it is for [Scope.IndexSelect].
func (s *Scope) OneHot(index *tensor.Tensor, classes int) *tensor.Tensor {
	const op = "ops.OneHot"
	s.need(op, indices, index)
	shape := append(index.Shape(), classes)
	if s.needResult(op, indices, tensor.I64, shape); index.Len() == 0 {
		return s.allocate(op, index.Device(), tensor.I64, shape)
	}
	return s.compose(op, func() *tensor.Tensor {
		all := s.countUp(op, index.Device(), classes)
		// Looking each class up in the list of them all checks its range.
		return s.indicate(op, tensor.I64, s.indexSelect(op, all, 0, index), all)
	})
}

// indicate returns y[..., j] = 1 where picks[...] = all[j], and 0 elsewhere.
func (s *Scope) indicate(op string, dtype tensor.DType, picks, all *tensor.Tensor) *tensor.Tensor {
	return s.evaluate(op, indicator, dtype, over(s.Unsqueeze(picks, -1), all))
}

var indicator = &formula{value: func(v []Expr) Expr { return v[0].Eq(v[1]) }}

func (s *Scope) fullLike(op string, x *tensor.Tensor, value any) *tensor.Tensor {
	s.check(op, x.Err())
	return s.full(op, x.Device(), x.DType(), value, x.Shape())
}

func (s *Scope) full(op string, device tensor.Device, dtype tensor.DType, value any, shape []int) *tensor.Tensor {
	s.needResult(op, unpacked, dtype, shape)
	return s.generate(op, itself, device, dtype, shape, s.element(op, dtype, value))
}

// generate is evaluate for a formula of scalars and positions alone.
func (s *Scope) generate(op string, f *formula, device tensor.Device, dtype tensor.DType, shape []int, scalars ...driver.Scalar) *tensor.Tensor {
	m := s.bind(op, f, dtype, nil, scalars)
	m.shape = slices.Clone(shape)
	return s.dispatchOn(device, m)
}

func (s *Scope) allocate(op string, device tensor.Device, dtype tensor.DType, shape []int) *tensor.Tensor {
	s.needResult(op, unpacked, dtype, shape)
	return s.dispatchOn(device, allocation{newCall(op, nil, dtype, slices.Clone(shape))})
}

// An allocation is an operation that leaves its result as the allocator gave it.
type allocation struct{ *call }

func (allocation) CPU(_, _ []*tensor.Tensor) error                    { return nil }
func (allocation) Native(_ *tensor.Exec, _, _ []*tensor.Tensor) error { return nil }

// needResult checks the dtype and shape that a factory is asked for, and returns the number of elements.
func (s *Scope) needResult(op string, set DTypes, dtype tensor.DType, shape []int) int {
	if !set.Has(dtype) {
		s.check(op, driver.Errorf(tensor.ErrDType, "cannot make a tensor of %v", dtype).Check("use one of %v", set.list()))
	}
	n, err := driver.CheckShape(shape)
	s.check(op, err)
	return n
}
