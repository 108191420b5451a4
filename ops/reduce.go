package ops

import (
	"slices"

	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// Axes says which dimensions a reduction folds. The zero value is [AllDims].
type Axes struct {
	dims       []int
	some, keep bool
}

// AllDims folds every dimension, which gives a 0-d tensor.
var AllDims Axes

// Over folds the given dimensions; a negative one counts from the end. With
// none given, none is folded.
func Over(dims ...int) Axes { return Axes{dims: slices.Clone(dims), some: true} }

// KeepDims leaves the folded dimensions in the result, with size 1, so that it
// broadcasts against the input.
func (a Axes) KeepDims() Axes {
	a.keep = true
	return a
}

// Sum adds up x over axes; over no elements it gives 0. Bools and integers give
// I64, but U64 stays U64. F16 and BF16 are added in F32 or wider.
func (s *Scope) Sum(x *tensor.Tensor, axes Axes) *tensor.Tensor {
	return s.reduce("ops.Sum", driver.Sum, Bools|Numbers, x, axes)
}

// Prod multiplies x over axes; over no elements it gives 1. Its dtype is that of [Scope.Sum].
func (s *Scope) Prod(x *tensor.Tensor, axes Axes) *tensor.Tensor {
	return s.reduce("ops.Prod", driver.Prod, Bools|Numbers, x, axes)
}

// Mean averages floats over axes; over no elements it gives NaN.
func (s *Scope) Mean(x *tensor.Tensor, axes Axes) *tensor.Tensor {
	return s.reduce("ops.Mean", driver.Mean, Floats, x, axes)
}

// Max returns the largest element over axes, or NaN if there is one. Folding a
// dimension of size 0 is an error.
func (s *Scope) Max(x *tensor.Tensor, axes Axes) *tensor.Tensor {
	return s.reduce("ops.Max", driver.Max, Bools|Numbers, x, axes)
}

// Min is the counterpart of [Scope.Max].
func (s *Scope) Min(x *tensor.Tensor, axes Axes) *tensor.Tensor {
	return s.reduce("ops.Min", driver.Min, Bools|Numbers, x, axes)
}

// ArgMax returns, as I64, the position of the first NaN or else of the first
// maximum, counted in row-major order within the folded dimensions.
func (s *Scope) ArgMax(x *tensor.Tensor, axes Axes) *tensor.Tensor {
	return s.reduce("ops.ArgMax", driver.ArgMax, Numbers, x, axes)
}

// ArgMin is the counterpart of [Scope.ArgMax].
func (s *Scope) ArgMin(x *tensor.Tensor, axes Axes) *tensor.Tensor {
	return s.reduce("ops.ArgMin", driver.ArgMin, Numbers, x, axes)
}

func (s *Scope) reduce(op string, how driver.ReduceOp, set DTypes, x *tensor.Tensor, axes Axes) *tensor.Tensor {
	s.need(op, set, x)
	var named [driver.MaxRank]bool
	for _, dim := range axes.dims {
		d := s.dim(op, x, dim)
		if named[d] {
			s.check(op, driver.Errorf(tensor.ErrShape, "%v names dimension %d twice", axes.dims, d).Check("name each once"))
		}
		named[d] = true
	}

	dtype, hasNeutral := x.DType(), true
	switch how {
	case driver.Sum, driver.Prod:
		if !dtype.IsFloat() && dtype != tensor.U64 {
			dtype = tensor.I64
		}
	case driver.Max, driver.Min:
		hasNeutral = false
	case driver.ArgMax, driver.ArgMin:
		dtype, hasNeutral = tensor.I64, false
	}

	folded, left := x.Shape(), make([]int, 0, x.Rank())
	for d, size := range folded {
		switch {
		case axes.some && !named[d]:
			left = append(left, size)
		case size == 0 && !hasNeutral:
			s.check(op, driver.Errorf(tensor.ErrShape, "dimension %d of %v has no elements to choose from", d, x.Shape()).
				Check("fold only dimensions that have elements"))
		default:
			folded[d] = 1
		}
	}
	y := s.dispatch(newCall(op, &driver.Reduce{Op: how}, dtype, folded), x)
	if axes.keep {
		return y
	}
	return s.View(y, left...)
}
