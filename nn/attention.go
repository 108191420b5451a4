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

// A TransformerBlock is PyTorch's TransformerEncoderLayer with norm_first and batch_first:
//
//	x += Dropout(SelfAttn(Norm1(x)))
//	x += Dropout(Linear2(Dropout(Activation(Linear1(Norm2(x))))))
type TransformerBlock struct {
	SelfAttn         *MultiheadAttention
	Linear1, Linear2 *Linear
	Norm1, Norm2     Layer
	Activation       Layer
	Dropout          *Dropout
	Causal           bool
}

// TransformerOptions are the optional parts of a [TransformerBlock].
type TransformerOptions struct {
	Inner      int     // The width between the two linear layers; 0 means 4·width.
	Activation Layer   // Nil means [Gelu].
	Dropout    float64 // The probability.
	Causal     bool    // A position sees only itself and those before it.
}

// NewTransformerBlock returns a block with layer norms. Its dropout goes on drawing from g.
func NewTransformerBlock(s *ops.Scope, g *ops.Generator, width, heads int, settings TransformerOptions, options ...Option) *TransformerBlock {
	if settings.Inner == 0 {
		settings.Inner = 4 * width
	}
	if settings.Activation == nil {
		settings.Activation = Gelu
	}
	b := &TransformerBlock{
		SelfAttn: NewMultiheadAttention(s, g, width, heads, options...),
		Linear1:  NewLinear(s, g, width, settings.Inner, options...),
		Linear2:  NewLinear(s, g, settings.Inner, width, options...),
		Norm1:    NewLayerNorm(s, width, options...),
		Norm2:    NewLayerNorm(s, width, options...),

		Activation: settings.Activation, Causal: settings.Causal,
	}
	if settings.Dropout != 0 {
		b.Dropout = NewDropout(g, settings.Dropout)
	}
	return b
}

// Forward turns [batch, n, width] into the same shape.
func (b *TransformerBlock) Forward(s *ops.Scope, x *tensor.Tensor) *tensor.Tensor {
	return b.ForwardMasked(s, x, nil)
}

// ForwardMasked is Forward with an [ops.AttentionOptions] Mask, as for padding.
func (b *TransformerBlock) ForwardMasked(s *ops.Scope, x, mask *tensor.Tensor) *tensor.Tensor {
	needLayer(s, "nn.TransformerBlock", b)
	options := ops.AttentionOptions{Mask: mask}
	if b.Causal {
		options.Causal = ops.CausalTopLeft
	}
	attend := Func(func(s *ops.Scope, x *tensor.Tensor) *tensor.Tensor { return b.SelfAttn.Attend(s, x, x, x, options) })
	residual := func(x *tensor.Tensor, branch ...Layer) *tensor.Tensor {
		return s.Block(func() *tensor.Tensor { return s.Add(x, Sequential(branch).Forward(s, x)) })
	}
	return s.Block(func() *tensor.Tensor {
		x := residual(x, b.Norm1, attend, b.Dropout)
		return residual(x, b.Norm2, b.Linear1, b.Activation, b.Dropout, b.Linear2, b.Dropout)
	})
}
