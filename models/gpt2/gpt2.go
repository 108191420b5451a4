// Package gpt2 is the GPT-2 language model, written in public operations only.
// To generate text, use package models.
package gpt2

import (
	"cmp"
	"fmt"
	"math"

	"github.com/ingot/ingot/models/internal/weights"
	"github.com/ingot/ingot/models/kv"
	"github.com/ingot/ingot/nn"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// A Model is GPT-2's weights, on one device unless [Options.Split] names more. It computes in
// F32, and is safe for concurrent use while its weights do not change.
//
// It is also a model for package nn. Its weights start frozen: to fine-tune it,
// call [nn.Unfreeze], and first [nn.Cast] if they are stored in F16 or BF16.
type Model struct {
	// Weights has every parameter under its name in transformers' GPT2Model.
	// Their values may be changed, and the map may not.
	Weights map[string]*nn.Parameter `nn:",inline"`

	config Config
	layers `nn:"-"`
}

// layers are the same parameters, by their roles.
type layers struct {
	tokens, positions weight // [vocabulary, width] and [positions, width].
	quantized         weights.Set
	blocks            []block
	finalNorm         affine
	head              weight // [vocabulary, width]; tokens itself, if tied.
}

type block struct {
	attentionNorm, qkv, attentionOut affine
	mlpNorm, up, down                affine
}

func (b block) device() tensor.Device { return b.attentionNorm.bias.parameter.Device() }

// An affine is a layer norm's scale and shift, or a linear layer stored as [in, out].
type affine struct{ weight, bias weight }

// A weight is a parameter, or a matrix that was quantized and is not one.
type weight struct {
	parameter *nn.Parameter
	quantized *tensor.Tensor
}

func (w weight) Value(s *ops.Scope) *tensor.Tensor { return cmp.Or(w.quantized, w.parameter.Value(s)) }

// Forward returns the final hidden states, [batch, n, width], of a step's
// tokens, and adds those tokens to the step's cache. It records no gradients.
// With [kv.Step.LastOnly], n is 1.
func (m *Model) Forward(s *ops.Scope, step *kv.Step) (hidden *tensor.Tensor) {
	s.Check(cmp.Or(m.check("gpt2.Forward"), checkStep(step)))
	s.NoGrad(func() { hidden = m.forward(s, step.Tokens, step.Positions, step.Attend, step.LastOnly) })
	return hidden
}

// ForwardTokens is Forward without a cache, as for training: each row of tokens,
// I32 or I64 [batch, n], is a text from its start. It applies no dropout.
func (m *Model) ForwardTokens(s *ops.Scope, tokens *tensor.Tensor) *tensor.Tensor {
	const op = "gpt2.ForwardTokens"
	s.Check(cmp.Or(m.check(op), driver.InOp(op, tokens.Err())))
	if tokens.Rank() != 2 || tokens.Len() == 0 || tokens.Dim(1) > m.config.Positions {
		s.Check(driver.InOp(op, driver.Errorf(tensor.ErrShape, "the tokens are %v", tokens.Shape()).
			Check("they must be [batch, n], with n from 1 to the model's %d positions", m.config.Positions)))
	}
	return s.Block(func() *tensor.Tensor {
		return m.forward(s, tokens, s.Arange(tokens.Device(), tensor.I32, 0, tokens.Dim(1), 1), attendWithin, false)
	})
}

// An attender is causal attention, as [kv.Step.Attend] describes it.
type attender func(s *ops.Scope, layer int, q, k, v *tensor.Tensor, options kv.AttendOptions) *tensor.Tensor

func attendWithin(s *ops.Scope, _ int, q, k, v *tensor.Tensor, options kv.AttendOptions) *tensor.Tensor {
	y := s.Attention(s.Transpose(q, 1, 2), s.Transpose(k, 1, 2), s.Transpose(v, 1, 2), ops.AttentionOptions{Scale: options.Scale, Causal: ops.CausalTopLeft})
	return s.Flatten(s.Transpose(y, 1, 2), 2, 3)
}

func (m *Model) forward(s *ops.Scope, tokens, positions *tensor.Tensor, attend attender, lastOnly bool) *tensor.Tensor {
	x := s.Block(func() *tensor.Tensor {
		return s.Add(weights.Lookup(s, m.tokens.Value(s), tokens), weights.Lookup(s, m.positions.Value(s), positions))
	})
	for layer, b := range m.blocks {
		x = handOver(s, x, b.device())
		x = residual(s, x, func() *tensor.Tensor { return m.attention(s, layer, m.norm(s, b.attentionNorm, x), attend) })
		if lastOnly && layer == len(m.blocks)-1 {
			x = s.Narrow(x, 1, x.Dim(1)-1, 1)
		}
		x = residual(s, x, func() *tensor.Tensor { return m.mlp(s, layer, m.norm(s, b.mlpNorm, x)) })
	}
	return m.norm(s, m.finalNorm, handOver(s, x, tokens.Device()))
}

// handOver returns x on a device, and frees it if it was on another.
func handOver(s *ops.Scope, x *tensor.Tensor, device tensor.Device) *tensor.Tensor {
	if x.Device() == device {
		return x
	}
	defer x.Release()
	return s.Transfer(x, device)
}

// Logits turns hidden states, [..., width], into scores for the next token, [..., vocabulary].
func (m *Model) Logits(s *ops.Scope, hidden *tensor.Tensor) *tensor.Tensor {
	s.Check(m.check("gpt2.Logits"))
	return s.Linear(hidden, m.head.Value(s), nil)
}

// residual returns x + branch(), and frees x and all that the branch made.
func residual(s *ops.Scope, x *tensor.Tensor, branch func() *tensor.Tensor) *tensor.Tensor {
	defer x.Release()
	return s.Block(func() *tensor.Tensor { return s.Add(x, branch()) })
}

func (m *Model) attention(s *ops.Scope, layer int, x *tensor.Tensor, attend attender) *tensor.Tensor {
	b, c := m.blocks[layer], m.config
	scale := 1.0
	if c.ScaleScores {
		scale /= math.Sqrt(float64(c.Width / c.Heads))
	}
	if c.ScaleByLayer {
		scale /= float64(layer + 1)
	}
	qkv := s.Unbind(s.View(linear(s, b.qkv, x), x.Dim(0), x.Dim(1), 3, c.Heads, -1), 2)
	return linear(s, b.attentionOut, attend(s, layer, qkv[0], qkv[1], qkv[2], kv.AttendOptions{Scale: scale}))
}

func (m *Model) mlp(s *ops.Scope, layer int, x *tensor.Tensor) *tensor.Tensor {
	b, activate := m.blocks[layer], activations[m.config.Activation]
	return linear(s, b.down, activate(s, linear(s, b.up, x)))
}

func (m *Model) norm(s *ops.Scope, a affine, x *tensor.Tensor) *tensor.Tensor {
	return s.LayerNorm(x, weights.InF32(s, a.weight.Value(s)), weights.InF32(s, a.bias.Value(s)), m.config.Epsilon)
}

func linear(s *ops.Scope, a affine, x *tensor.Tensor) *tensor.Tensor {
	return s.Addmm(weights.InF32(s, a.bias.Value(s)), x, a.weight.Value(s))
}

func (m *Model) check(op string) error {
	if m == nil || m.blocks == nil {
		return &tensor.Error{Op: op, Boundary: tensor.ErrValue, Detail: "the model has no weights", Next: "check the error from Load or New"}
	}
	return nil
}

func checkStep(step *kv.Step) error {
	if step == nil {
		return &tensor.Error{Op: "gpt2.Forward", Boundary: tensor.ErrValue, Detail: "the step is nil", Next: "make one with Cache.Step"}
	}
	return nil
}

// Config returns m's sizes and options.
func (m *Model) Config() Config { return cmp.Or(m, new(Model)).config }

// NewCache allocates a cache for that many sequences of that many tokens.
func (m *Model) NewCache(slots, positions int) (*kv.Cache, error) {
	if err := m.check("gpt2.NewCache"); err != nil {
		return nil, err
	}
	c := m.config
	if positions > c.Positions {
		return nil, &tensor.Error{
			Op: "gpt2.NewCache", Boundary: tensor.ErrShape,
			Detail: fmt.Sprintf("%d positions are more than the model's %d", positions, c.Positions), Next: "ask for fewer",
		}
	}
	size := kv.Size{Layers: c.Layers, Heads: c.Heads, HeadSize: c.Width / c.Heads, Slots: slots, Positions: positions}
	var layers []tensor.Device
	for _, b := range m.blocks {
		layers = append(layers, b.device())
	}
	return kv.NewCache(m.positions.parameter.Device(), tensor.F32, size, layers...)
}

// Release frees the weights.
func (m *Model) Release() {
	nn.Release(m)
	cmp.Or(m, new(Model)).quantized.Release()
}
