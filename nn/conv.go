package nn

import (
	"cmp"
	"slices"

	"github.com/ingot/ingot/nn/internal/fail"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

// A Conv is PyTorch's Conv1d, Conv2d or Conv3d, by the number of its kernel's sizes.
type Conv struct {
	Weight  *Parameter // [out, in/groups, kernel...].
	Bias    *Parameter // [out], or nil.
	Options ops.ConvOptions
}

// NewConv draws the weight and the bias uniformly from ±1/√(fan in). The kernel has a size for each spatial dimension.
func NewConv(s *ops.Scope, g *ops.Generator, in, out int, kernel []int, settings ops.ConvOptions, options ...Option) *Conv {
	weight, bias := drawAffine(s, g, filterShape(s, "nn.NewConv", out, in, settings.Groups, kernel), out, options)
	return &Conv{weight, bias, settings}
}

// Forward turns [batch, in, sizes...] into [batch, out, sizes...].
func (c *Conv) Forward(s *ops.Scope, x *tensor.Tensor) *tensor.Tensor {
	const op = "nn.Conv"
	needLayer(s, op, c)
	weight := c.Weight.Value(s)
	fail.On(s, op, weight.Err())
	return byRank(s, op, weight.Rank()-2, s.Conv1d, s.Conv2d, s.Conv3d)(x, weight, c.Bias.Value(s), c.Options)
}

// A ConvTranspose is PyTorch's ConvTranspose1d, 2d or 3d.
type ConvTranspose struct {
	Weight  *Parameter // [in, out/groups, kernel...].
	Bias    *Parameter // [out], or nil.
	Options ops.ConvTransposeOptions
}

// NewConvTranspose is as [NewConv].
func NewConvTranspose(s *ops.Scope, g *ops.Generator, in, out int, kernel []int, settings ops.ConvTransposeOptions, options ...Option) *ConvTranspose {
	weight, bias := drawAffine(s, g, filterShape(s, "nn.NewConvTranspose", in, out, settings.Groups, kernel), out, options)
	return &ConvTranspose{weight, bias, settings}
}

// Forward turns [batch, in, sizes...] into [batch, out, sizes...].
func (c *ConvTranspose) Forward(s *ops.Scope, x *tensor.Tensor) *tensor.Tensor {
	const op = "nn.ConvTranspose"
	needLayer(s, op, c)
	weight := c.Weight.Value(s)
	fail.On(s, op, weight.Err())
	return byRank(s, op, weight.Rank()-2, s.ConvTranspose1d, s.ConvTranspose2d, s.ConvTranspose3d)(x, weight, c.Bias.Value(s), c.Options)
}

// filterShape returns [whole, grouped/groups, kernel...].
func filterShape(s *ops.Scope, op string, whole, grouped, groups int, kernel []int) []int {
	groups = cmp.Or(groups, 1)
	needRank(s, op, len(kernel))
	needSizes(s, op, slices.Concat([]int{whole, grouped, groups}, kernel)...)
	if whole%groups != 0 || grouped%groups != 0 {
		fail.Shape(s, op, "use a divisor of both", "%d and %d channels do not make %d equal groups", whole, grouped, groups)
	}
	return slices.Concat([]int{whole, grouped / groups}, kernel)
}

// byRank returns the form of an operation for that many spatial dimensions.
func byRank[F any](s *ops.Scope, op string, rank int, forms ...F) F {
	needRank(s, op, rank)
	return forms[rank-1]
}

func needRank(s *ops.Scope, op string, rank int) {
	if rank < 1 || rank > 3 {
		fail.Shape(s, op, "give one for each of 1 to 3 spatial dimensions, such as {3, 3} for an image", "the window has %d sizes", rank)
	}
}
