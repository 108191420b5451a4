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

// MaxDim returns [Scope.Max] and [Scope.ArgMax] together, as PyTorch's max does when given a dimension.
// The gradient goes to that one position, whereas Max shares it among ties.
func (s *Scope) MaxDim(x *tensor.Tensor, axes Axes) (values, indices *tensor.Tensor) {
	return s.extreme("ops.MaxDim", driver.Max, driver.ArgMax, x, axes)
}

// MinDim is the counterpart of [Scope.MaxDim].
func (s *Scope) MinDim(x *tensor.Tensor, axes Axes) (values, indices *tensor.Tensor) {
	return s.extreme("ops.MinDim", driver.Min, driver.ArgMin, x, axes)
}

func (s *Scope) extreme(op string, value, position driver.ReduceOp, x *tensor.Tensor, axes Axes) (values, indices *tensor.Tensor) {
	r := s.reduction(op, Bools|Numbers, x, axes)
	r.needElements()
	values, indices = r.fold(value, x.DType()), r.fold(position, tensor.I64)
	if s.records(x) {
		s.record(op, values, over(x), chosenGradient, indices)
	}
	return r.shaped(values), r.shaped(indices)
}

func (s *Scope) reduce(op string, how driver.ReduceOp, set DTypes, x *tensor.Tensor, axes Axes) *tensor.Tensor {
	r, dtype := s.reduction(op, set, x, axes), x.DType()
	switch how {
	case driver.Sum, driver.Prod:
		dtype = totalDType(dtype)
	case driver.Max, driver.Min:
		r.needElements()
	case driver.ArgMax, driver.ArgMin:
		r.needElements()
		dtype = tensor.I64
	}
	return r.shaped(r.fold(how, dtype))
}

// A reduction is a tensor and its checked axes. Its folds keep the folded
// dimensions, so that their results broadcast against the tensor and each other.
type reduction struct {
	s          *Scope
	op         string
	x          *tensor.Tensor
	kept, want []int // The shapes of a fold and of the operation's result.
	count      int   // The elements that fold into one.
}

func (s *Scope) reduction(op string, set DTypes, x *tensor.Tensor, axes Axes) reduction {
	s.need(op, set, x)
	var named [driver.MaxRank]bool
	for _, dim := range axes.dims {
		d := s.dim(op, x, dim)
		if named[d] {
			s.check(op, driver.Errorf(tensor.ErrShape, "%v names dimension %d twice", axes.dims, d).Check("name each once"))
		}
		named[d] = true
	}
	r := reduction{s: s, op: op, x: x, kept: x.Shape(), want: make([]int, 0, x.Rank()), count: 1}
	for d, size := range r.kept {
		folds := !axes.some || named[d]
		if folds {
			r.kept[d], r.count = 1, r.count*size
		}
		if !folds || axes.keep {
			r.want = append(r.want, r.kept[d])
		}
	}
	return r
}

// needElements refuses to fold a dimension of size 0, for a fold that has no neutral value.
func (r reduction) needElements() {
	for d, size := range r.x.Operand().Shape {
		if size == 0 && r.kept[d] == 1 {
			r.s.check(r.op, driver.Errorf(tensor.ErrShape, "dimension %d of %v has no elements to choose from", d, r.x.Shape()).
				Check("fold only dimensions that have elements"))
		}
	}
}

func (r reduction) fold(how driver.ReduceOp, result tensor.DType) *tensor.Tensor {
	y := r.s.dispatch(newCall(r.op, &driver.Reduce{Op: how}, result, r.kept), r.x)
	if r.s.records(y) {
		r.s.recordFold(r.op, how, y, r.x)
	}
	return y
}

// foldOf folds f of the tensor, of others and of scalars, as values of dtype d that are never stored.
func (r reduction) foldOf(how driver.ReduceOp, f *formula, d tensor.DType, others []*tensor.Tensor, scalars ...driver.Scalar) *tensor.Tensor {
	in := append(over(r.x), others...)
	before := &r.s.bind(r.op, f, d, in, scalars).bound
	return r.s.dispatch(newCall(r.op, &driver.Reduce{Op: how, Before: before}, d, r.kept), in...)
}

// finish returns f of the results of folds as the operation's result, rounded to dtype d.
func (r reduction) finish(f *formula, d tensor.DType, folds []*tensor.Tensor, scalars ...driver.Scalar) *tensor.Tensor {
	return r.shaped(r.s.evaluate(r.op, f, d, folds, scalars...))
}

// shaped returns the result of a fold as the operation's result.
func (r reduction) shaped(y *tensor.Tensor) *tensor.Tensor { return r.s.viewAs(y, r.want) }
