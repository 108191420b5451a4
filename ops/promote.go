package ops

import (
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// Promote casts a and b to their [ResultType], which no other operation does by itself:
//
//	sum := s.Add(s.Promote(a, b))
func (s *Scope) Promote(a, b *tensor.Tensor) (first, second *tensor.Tensor) {
	const op = "ops.Promote"
	s.need(op, unpacked, a, b)
	d, err := resultType(a, b)
	s.check(op, err)
	return s.convert(op, a, d), s.convert(op, b, d)
}

// ResultType returns the dtype in which PyTorch would combine the operands.
//
// Dtypes fall into the categories Bool, integer and float. The highest category
// wins, and within it the narrowest dtype that holds all of that category's. A 0-d
// tensor counts only if its category is above that of every tensor with dimensions.
//
// Where PyTorch has no answer the result is an error: for U16, U32 or U64 with
// another dtype that is not a float, and for an 8-bit float with any other.
func ResultType(operands ...*tensor.Tensor) (tensor.DType, error) {
	d, err := resultType(operands...)
	return d, driver.InOp("ops.ResultType", err)
}

func resultType(operands ...*tensor.Tensor) (_ tensor.DType, err error) {
	if len(operands) == 0 {
		return 0, driver.Errorf(tensor.ErrValue, "there are no operands").Check("pass at least one")
	}
	var dimensioned, zeroD tensor.DType // 0 while there is none.
	for _, t := range operands {
		if err := t.Err(); err != nil {
			return 0, err
		}
		if !unpacked.Has(t.DType()) {
			return 0, driver.Errorf(tensor.ErrDType, "an operand is %v", t.DType()).Check("it must be one of %v", unpacked.list())
		}
		group := &dimensioned
		if t.Rank() == 0 {
			group = &zeroD
		}
		if *group, err = commonDType(*group, t.DType()); err != nil {
			return 0, err
		}
	}
	if dtypeCategory(zeroD) > dtypeCategory(dimensioned) {
		return commonDType(dimensioned, zeroD)
	}
	return dimensioned, nil
}

// dtypeCategory orders no dtype, Bool, the integers and the floats.
func dtypeCategory(d tensor.DType) int {
	switch {
	case d == 0:
		return 0
	case d == tensor.Bool:
		return 1
	case d.IsInteger():
		return 2
	}
	return 3
}

// commonDType is torch.promote_types. The first dtype may be 0, for none.
func commonDType(a, b tensor.DType) (tensor.DType, error) {
	const (
		eightBit     = unpacked &^ (Bools | Numbers)
		wideUnsigned = DTypes(1<<tensor.U16 | 1<<tensor.U32 | 1<<tensor.U64)
	)
	both := DTypes(1<<a | 1<<b)
	switch {
	case a == 0 || a == b:
		return b, nil
	case both&eightBit != 0, both&wideUnsigned != 0 && both&Floats == 0:
		return 0, driver.Errorf(tensor.ErrDType, "there is no rule that promotes %v with %v", a, b).Check("choose a dtype, and convert to it with Cast")
	case both == 1<<tensor.I8|1<<tensor.U8:
		return tensor.I16, nil
	case both == 1<<tensor.F16|1<<tensor.BF16:
		return tensor.F32, nil
	case dtypeCategory(a) > dtypeCategory(b), dtypeCategory(a) == dtypeCategory(b) && a.Size() > b.Size():
		return a, nil
	}
	return b, nil
}
