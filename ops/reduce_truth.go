package ops

import (
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// Any reports, as Bool, whether some element over axes is not zero; over no
// elements it is false. NaN is not zero.
func (s *Scope) Any(x *tensor.Tensor, axes Axes) *tensor.Tensor {
	r := s.reduction("ops.Any", Bools|Numbers, x, axes)
	return r.tally(oneIfNonzero, itself, tensor.Bool)
}

// All reports, as Bool, whether no element over axes is zero; over no elements it is true.
func (s *Scope) All(x *tensor.Tensor, axes Axes) *tensor.Tensor {
	r := s.reduction("ops.All", Bools|Numbers, x, axes)
	return r.tally(oneIfZero, oneIfZero, tensor.Bool)
}

// CountNonzero returns, as I64, how many elements over axes are not zero.
func (s *Scope) CountNonzero(x *tensor.Tensor, axes Axes) *tensor.Tensor {
	r := s.reduction("ops.CountNonzero", Bools|Numbers, x, axes)
	if r.count > 1<<24 { // F32 counts exactly only so far.
		return r.shaped(r.foldOf(driver.Sum, oneIfNonzero, tensor.I64, nil))
	}
	return r.tally(oneIfNonzero, throughI32, tensor.I64)
}

// tally adds up truths as F32, and returns f of their count in dtype d.
func (r reduction) tally(truth, f *formula, d tensor.DType) *tensor.Tensor {
	return r.s.compose(r.op, func() *tensor.Tensor {
		return r.finish(f, d, over(r.foldOf(driver.Sum, truth, tensor.F32, nil)))
	})
}

// Truths are added up as F32, which every device has and the CPU has vectors
// for. However such a sum rounds, it is zero only if every term is.
var (
	oneIfNonzero = &formula{value: func(v []Expr) Expr { return byZeroness(v[0], 0, 1) }}
	oneIfZero    = &formula{value: func(v []Expr) Expr { return byZeroness(v[0], 1, 0) }}
	// A cast from I32 to I64 needs no 64-bit arithmetic.
	throughI32 = &formula{value: func(v []Expr) Expr { return v[0].Cast(tensor.I32) }}
)

func byZeroness(x Expr, ifZero, otherwise int) Expr {
	return x.Cast(tensor.Bool).Where(driver.Const(tensor.F32, otherwise), driver.Const(tensor.F32, ifZero))
}
