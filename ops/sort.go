package ops

import (
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// SortOptions holds the settings of [Scope.Sort] and [Scope.ArgSort].
type SortOptions struct{ Descending bool }

// TopKOptions holds the settings of [Scope.TopK].
type TopKOptions struct{ Smallest bool }

// Sort returns x in order along dim, and as I64 the position that each element
// came from. It is stable: equal elements keep their order, descending too. The
// two zeros are equal, and NaN is above infinity.
func (s *Scope) Sort(x *tensor.Tensor, dim int, options SortOptions) (values, indices *tensor.Tensor) {
	values, indices = s.sorted(s.sortCall("ops.Sort", x, dim, options.Descending), s.withALine(x))
	return s.viewAs(values, x.Shape()), s.viewAs(indices, x.Shape())
}

// ArgSort returns the indices of [Scope.Sort] alone.
func (s *Scope) ArgSort(x *tensor.Tensor, dim int, options SortOptions) *tensor.Tensor {
	return s.viewAs(s.dispatch(s.sortCall("ops.ArgSort", x, dim, options.Descending), s.withALine(x)), x.Shape())
}

// TopK returns the k largest elements along dim, largest first, and their
// positions as I64. They are the start of a [Scope.Sort], so NaN is the largest
// and a tie goes to the lower position, but a small k costs far less. A k above
// the dimension's size is an error.
func (s *Scope) TopK(x *tensor.Tensor, k, dim int, options TopKOptions) (values, indices *tensor.Tensor) {
	const op = "ops.TopK"
	c := s.sortCall(op, x, dim, !options.Smallest)
	size := &c.shape[s.dim(op, x, dim)]
	if k < 0 || k > *size {
		s.check(op, driver.Errorf(tensor.ErrValue, "k is %d, and dimension %d of %v has %d elements", k, dim, x.Shape(), *size).
			Check("k must be from 0 to %d", *size))
	}
	*size = k
	values, indices = s.sorted(c, s.withALine(x))
	if x.Rank() == 0 && k == 1 {
		return s.View(values), s.View(indices)
	}
	return values, indices
}

// A sortCall is the Sort primitive. It gives indices, and values if it has a second result.
type sortCall struct {
	launcher
	shape []int
}

func (s *Scope) sortCall(op string, x *tensor.Tensor, dim int, descending bool) *sortCall {
	s.need(op, Bools|Numbers, x)
	return &sortCall{launcher{op, &driver.Sort{Axis: s.dim(op, x, dim), Descending: descending}}, s.withALine(x).Shape()}
}

func (s *Scope) sorted(c *sortCall, x *tensor.Tensor) (values, indices *tensor.Tensor) {
	indices, values = s.dispatch2(c, x)
	if s.records(x) {
		s.record(c.name, values, over(x), gatherGradient(c.primitive.(*driver.Sort).Axis), indices)
	}
	return values, indices
}

func (c *sortCall) Infer(out, in []tensor.Spec) error {
	out[0] = tensor.Spec{DType: tensor.I64, Shape: c.shape}
	if len(out) > 1 {
		out[1] = tensor.Spec{DType: in[0].DType, Shape: c.shape}
	}
	return nil
}
