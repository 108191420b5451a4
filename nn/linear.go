package nn

import (
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

// A Linear computes x·Weightᵀ + Bias.
type Linear struct {
	Weight *Parameter // [out, in].
	Bias   *Parameter // [out], or nil.
}

// NewLinear draws the weight and the bias uniformly from ±1/√in.
func NewLinear(s *ops.Scope, g *ops.Generator, in, out int, options ...Option) *Linear {
	needSizes(s, "nn.NewLinear", in, out)
	weight, bias := drawAffine(s, g, []int{out, in}, out, options)
	return &Linear{weight, bias}
}

// Forward turns [..., in] into [..., out].
func (l *Linear) Forward(s *ops.Scope, x *tensor.Tensor) *tensor.Tensor {
	needLayer(s, "nn.Linear", l)
	return s.Linear(x, l.Weight.Value(s), l.Bias.Value(s))
}

// An Embedding looks up a learned vector for each id. To tie it to an output
// layer, give that the same parameter: &nn.Linear{Weight: embedding.Weight}.
type Embedding struct {
	Weight *Parameter // [count, width].
}

// NewEmbedding draws the table from the standard normal distribution. No option applies to it.
func NewEmbedding(s *ops.Scope, g *ops.Generator, count, width int, _ ...Option) *Embedding {
	needSizes(s, "nn.NewEmbedding", count, width)
	return &Embedding{made(s, func() *tensor.Tensor { return s.Randn(g, tensor.CPU, tensor.F32, count, width) })}
}

// Forward turns I32 or I64 ids [...] into [..., width].
func (e *Embedding) Forward(s *ops.Scope, ids *tensor.Tensor) *tensor.Tensor {
	needLayer(s, "nn.Embedding", e)
	return s.Embedding(e.Weight.Value(s), ids)
}
