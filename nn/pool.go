package nn

import (
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

// A MaxPool takes the maximum of each window of [batch, channels, sizes...].
type MaxPool struct {
	Size    []int // One for each spatial dimension.
	Options ops.MaxPoolOptions
}

// Forward pools x.
func (p MaxPool) Forward(s *ops.Scope, x *tensor.Tensor) *tensor.Tensor {
	return byRank(s, "nn.MaxPool", len(p.Size), s.MaxPool1d, s.MaxPool2d, s.MaxPool3d)(x, p.Size, p.Options)
}

// An AvgPool is a [MaxPool] that takes the mean.
type AvgPool struct {
	Size    []int
	Options ops.AvgPoolOptions
}

// Forward pools x.
func (p AvgPool) Forward(s *ops.Scope, x *tensor.Tensor) *tensor.Tensor {
	return byRank(s, "nn.AvgPool", len(p.Size), s.AvgPool1d, s.AvgPool2d, s.AvgPool3d)(x, p.Size, p.Options)
}

// An AdaptiveAvgPool averages its input down to a fixed size.
type AdaptiveAvgPool struct {
	Size []int // Of the result, in each spatial dimension.
}

// Forward pools x.
func (p AdaptiveAvgPool) Forward(s *ops.Scope, x *tensor.Tensor) *tensor.Tensor {
	return byRank(s, "nn.AdaptiveAvgPool", len(p.Size), s.AdaptiveAvgPool1d, s.AdaptiveAvgPool2d, s.AdaptiveAvgPool3d)(x, p.Size...)
}
