package nn

import (
	"slices"

	"github.com/ingot/ingot/nn/internal/fail"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

// A Layer turns one tensor into another. A model need not be one, unless it is to go in a [Sequential].
type Layer interface {
	Forward(s *ops.Scope, x *tensor.Tensor) *tensor.Tensor
}

// A Sequential applies its layers in order. Their names are their indices.
type Sequential []Layer

// Forward returns the last layer's result, and releases each other one once it has been used.
func (layers Sequential) Forward(s *ops.Scope, x *tensor.Tensor) *tensor.Tensor {
	last := len(layers) - 1
	if last < 0 {
		return x
	}
	if layers[last] == nil {
		fail.Value(s, "nn.Sequential", "for a layer that does nothing, use an empty Sequential", "layer %d is nil", last)
	}
	return s.Block(func() *tensor.Tensor { return layers[last].Forward(s, layers[:last].Forward(s, x)) })
}

// A Func is a layer without parameters. Any operation on one tensor is one: nn.Func((*ops.Scope).Mish).
type Func func(s *ops.Scope, x *tensor.Tensor) *tensor.Tensor

// Forward calls f.
func (f Func) Forward(s *ops.Scope, x *tensor.Tensor) *tensor.Tensor {
	if f == nil {
		fail.Value(s, "nn.Func", "set it, for example to nn.Relu", "the function is nil")
	}
	return f(s, x)
}

// The commonest layers without parameters.
var (
	Relu = Func((*ops.Scope).Relu)
	Gelu = Func((*ops.Scope).Gelu)
	// Flatten merges every dimension but the first.
	Flatten = Func(func(s *ops.Scope, x *tensor.Tensor) *tensor.Tensor { return s.Flatten(x, 1, -1) })
)

// An Option changes how a layer is made.
type Option struct{ noBias bool }

// NoBias leaves a layer's bias nil.
func NoBias() Option { return Option{noBias: true} }

func hasBias(options []Option) bool {
	return !slices.ContainsFunc(options, func(o Option) bool { return o.noBias })
}

// needLayer checks the receiver of a Forward method.
func needLayer[L any](s *ops.Scope, op string, layer *L) {
	if layer == nil {
		fail.Value(s, op, "check that the model's constructor sets every field", "the layer is nil")
	}
}

// needSizes checks the arguments of a constructor.
func needSizes(s *ops.Scope, op string, sizes ...int) {
	if slices.Min(sizes) < 1 {
		fail.Shape(s, op, "each must be at least 1", "the sizes are %v", sizes)
	}
}
