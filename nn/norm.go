package nn

import (
	"cmp"

	"github.com/ingot/ingot/nn/internal/fail"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

const defaultEpsilon = 1e-5

// A LayerNorm gives the last dimension mean 0 and variance 1, and then scales and shifts it.
type LayerNorm struct {
	Weight, Bias *Parameter // [width], or nil.
	Epsilon      float64
}

// NewLayerNorm starts, like every norm here, with a weight of ones, a bias of zeros and an epsilon of 1e-5.
func NewLayerNorm(s *ops.Scope, width int, options ...Option) *LayerNorm {
	weight, bias := identityAffine(s, "nn.NewLayerNorm", width, options)
	return &LayerNorm{weight, bias, defaultEpsilon}
}

// Forward normalises [..., width].
func (n *LayerNorm) Forward(s *ops.Scope, x *tensor.Tensor) *tensor.Tensor {
	needLayer(s, "nn.LayerNorm", n)
	return s.LayerNorm(x, n.Weight.Value(s), n.Bias.Value(s), n.Epsilon)
}

// An RMSNorm divides the last dimension by its root mean square, and then scales it.
type RMSNorm struct {
	Weight  *Parameter // [width], or nil.
	Epsilon float64
}

// NewRMSNorm is as [NewLayerNorm]. PyTorch's default epsilon differs: it is that of the dtype.
func NewRMSNorm(s *ops.Scope, width int, options ...Option) *RMSNorm {
	weight, _ := identityAffine(s, "nn.NewRMSNorm", width, append([]Option{NoBias()}, options...))
	return &RMSNorm{weight, defaultEpsilon}
}

// Forward normalises [..., width].
func (n *RMSNorm) Forward(s *ops.Scope, x *tensor.Tensor) *tensor.Tensor {
	needLayer(s, "nn.RMSNorm", n)
	return s.RMSNorm(x, n.Weight.Value(s), n.Epsilon)
}

// A GroupNorm normalises each group of neighbouring channels of each sample.
// With a group for each channel it is an instance norm.
type GroupNorm struct {
	Weight, Bias *Parameter // [channels], or nil.
	Groups       int
	Epsilon      float64
}

// NewGroupNorm is as [NewLayerNorm].
func NewGroupNorm(s *ops.Scope, groups, channels int, options ...Option) *GroupNorm {
	const op = "nn.NewGroupNorm"
	if needSizes(s, op, groups, channels); channels%groups != 0 {
		fail.Shape(s, op, "use a divisor of the channels", "%d channels do not make %d equal groups", channels, groups)
	}
	weight, bias := identityAffine(s, op, channels, options)
	return &GroupNorm{weight, bias, groups, defaultEpsilon}
}

// Forward normalises [batch, channels, ...].
func (n *GroupNorm) Forward(s *ops.Scope, x *tensor.Tensor) *tensor.Tensor {
	needLayer(s, "nn.GroupNorm", n)
	return s.GroupNorm(x, n.Groups, n.Weight.Value(s), n.Bias.Value(s), n.Epsilon)
}

// A BatchNorm is PyTorch's BatchNorm1d, 2d or 3d. In [Training] it normalises each
// channel over the batch and updates its running statistics; in [Evaluation] it uses those.
type BatchNorm struct {
	Weight, Bias            *Parameter     // [channels], or nil.
	RunningMean, RunningVar *tensor.Tensor // [channels]. If nil, the batch's are always used.
	NumBatchesTracked       *tensor.Tensor // 0-d, or nil. It is I32, since not every GPU has PyTorch's I64.
	Momentum, Epsilon       float64
	Mode                    Mode
}

// NewBatchNorm is as [NewLayerNorm], with a momentum of 0.1.
func NewBatchNorm(s *ops.Scope, channels int, options ...Option) *BatchNorm {
	weight, bias := identityAffine(s, "nn.NewBatchNorm", channels, options)
	return &BatchNorm{
		Weight: weight, Bias: bias, Momentum: 0.1, Epsilon: defaultEpsilon,
		RunningMean:       s.Keep(s.Zeros(tensor.CPU, tensor.F32, channels)),
		RunningVar:        s.Keep(s.Ones(tensor.CPU, tensor.F32, channels)),
		NumBatchesTracked: s.Keep(s.Zeros(tensor.CPU, tensor.I32)),
	}
}

// Forward normalises [batch, channels, ...]. Under [ComputeIn] it works in the dtype of the running statistics.
func (n *BatchNorm) Forward(s *ops.Scope, x *tensor.Tensor) *tensor.Tensor {
	needLayer(s, "nn.BatchNorm", n)
	return s.Block(func() *tensor.Tensor {
		given, weight, bias := x.DType(), n.Weight.Value(s), n.Bias.Value(s)
		if wide := cmp.Or(n.RunningMean.DType(), given); wide != given && (weight == nil || weight.DType() == given) {
			x, weight, bias = s.Cast(x, wide), n.Weight.stored(), n.Bias.stored()
		}
		if n.Mode == Evaluation && n.RunningMean != nil {
			return s.Cast(s.BatchNorm(x, n.RunningMean, n.RunningVar, weight, bias, n.Epsilon), given)
		}
		y := s.BatchNormTraining(x, n.RunningMean, n.RunningVar, weight, bias, n.Momentum, n.Epsilon)
		if n.Mode == Training && n.NumBatchesTracked != nil {
			s.AddScalarInPlace(n.NumBatchesTracked, 1)
		}
		return s.Cast(y, given)
	})
}
