package nn

import (
	"math"

	"github.com/ingot/ingot/nn/internal/fail"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

// A MultiheadAttention is PyTorch's, with batch_first. It never stores the
// attention weights, and so can neither return them nor apply dropout to them.
type MultiheadAttention struct {
	InProjWeight *Parameter // [3·width, width]: for the queries, the keys and the values.
	InProjBias   *Parameter // [3·width], or nil.
	OutProj      *Linear
	Heads        int
}

// NewMultiheadAttention draws the input projection as [XavierUniform] does. The biases start at zero.
func NewMultiheadAttention(s *ops.Scope, g *ops.Generator, width, heads int, options ...Option) *MultiheadAttention {
	const op = "nn.NewMultiheadAttention"
	if needSizes(s, op, width, heads); width%heads != 0 {
		fail.Shape(s, op, "use a divisor of the width", "a width of %d does not make %d equal heads", width, heads)
	}
	a := &MultiheadAttention{
		InProjWeight: uniform(s, g, math.Sqrt(6/(4*float64(width))), 3*width, width),
		OutProj:      NewLinear(s, g, width, width, NoBias()),
		Heads:        heads,
	}
	if hasBias(options) {
		a.InProjBias, a.OutProj.Bias = constant(s, 0, 3*width), constant(s, 0, width)
	}
	return a
}

// Forward is self-attention over x [batch, n, width], in which every position sees every other.
func (a *MultiheadAttention) Forward(s *ops.Scope, x *tensor.Tensor) *tensor.Tensor {
	return a.Attend(s, x, x, x, ops.AttentionOptions{})
}

// Attend lets query [batch, n, width] read key and value, both [batch, m, width].
// The options make it causal or give it a mask. A Bool mask is true where a key is
// seen, which is the reverse of attn_mask in PyTorch's layer.
func (a *MultiheadAttention) Attend(s *ops.Scope, query, key, value *tensor.Tensor, options ops.AttentionOptions) *tensor.Tensor {
	const op = "nn.MultiheadAttention"
	needLayer(s, op, a)
	return s.Block(func() *tensor.Tensor {
		weight, bias := a.InProjWeight.Value(s), a.InProjBias.Value(s)
		fail.On(s, op, weight.Err())
		width, qkv := weight.Dim(1), []*tensor.Tensor{query, key, value}
		for _, x := range qkv {
			if fail.On(s, op, x.Err()); x.Rank() != 3 || x.Dim(2) != width || a.Heads < 1 || width%a.Heads != 0 {
				fail.Shape(s, op, "it must be [batch, n, width], and the heads must divide the width", "an input is %v, for a width of %d and %d heads", x.Shape(), width, a.Heads)
			}
		}
		if query == key && key == value { // One product serves all three.
			qkv = s.Unbind(s.Unflatten(s.Linear(query, weight, bias), 2, 3, width), 2)
		} else {
			for i, x := range qkv {
				var ownBias *tensor.Tensor
				if bias != nil {
					ownBias = s.Narrow(bias, 0, i*width, width)
				}
				qkv[i] = s.Linear(x, s.Narrow(weight, 0, i*width, width), ownBias)
			}
		}
		heads := func(x *tensor.Tensor) *tensor.Tensor {
			return s.Transpose(s.Unflatten(x, 2, a.Heads, width/a.Heads), 1, 2)
		}
		y := s.Attention(heads(qkv[0]), heads(qkv[1]), heads(qkv[2]), options)
		return a.OutProj.Forward(s, s.Flatten(s.Transpose(y, 1, 2), 2, 3))
	})
}
