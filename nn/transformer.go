package nn

import (
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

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
