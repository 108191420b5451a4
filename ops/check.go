package ops

import (
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// check ends the scope with err, as a failure of op, unless err is nil.
func (s *Scope) check(op string, err error) {
	if err != nil {
		s.Check(driver.InOp(op, err))
	}
}

// need checks that operands can be used together, and that the first one's dtype is in set.
func (s *Scope) need(op string, set DTypes, operands ...*tensor.Tensor) {
	for i, t := range operands {
		s.check(op, t.Err())
		if first := operands[0]; i > 0 && t.Device() != first.Device() {
			s.check(op, driver.Errorf(tensor.ErrDevice, "operands are on %v and %v", first.Device(), t.Device()).
				Check("nothing moves implicitly; move one with To"))
		}
	}
	s.needDType(op, "the operand", set, operands[0])
}

// needAlike is need for operands that must all have one dtype.
func (s *Scope) needAlike(op string, set DTypes, operands ...*tensor.Tensor) {
	s.need(op, set, operands...)
	for _, t := range operands[1:] {
		if first := operands[0]; t.DType() != first.DType() {
			s.check(op, mixedDTypes(first, t))
		}
	}
}

func mixedDTypes(a, b *tensor.Tensor) error {
	return driver.Errorf(tensor.ErrDType, "operands are %v and %v", a.DType(), b.DType()).Check("nothing is promoted implicitly; convert one with Cast, or both with Promote")
}

func (s *Scope) needDType(op, role string, set DTypes, t *tensor.Tensor) {
	if !set.Has(t.DType()) {
		s.check(op, driver.Errorf(tensor.ErrDType, "%s is %v", role, t.DType()).Check("it must be one of %v", set.list()))
	}
}

// dim returns dim as a position among x's dimensions. As in PyTorch, a 0-d
// tensor has a dimension 0 for this purpose.
func (s *Scope) dim(op string, x *tensor.Tensor, dim int) int {
	d, err := driver.WrapDim(dim, max(x.Rank(), 1))
	s.check(op, err)
	return d
}

// broadcastTo returns a view of t with the given shape.
func (s *Scope) broadcastTo(op, role string, t *tensor.Tensor, shape []int) *tensor.Tensor {
	view, err := t.Expand(shape...)
	if e, ok := err.(*tensor.Error); ok && e.Boundary == tensor.ErrShape {
		err = driver.Within(role, err)
	}
	s.check(op, err)
	return s.Own(view, nil)
}
