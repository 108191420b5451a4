// Package gpt2 is the GPT-2 language model, written in public operations only.
// To generate text, use package models.
package gpt2

import (
	"cmp"
	"fmt"
	"math"

	"github.com/ingot/ingot/models/kv"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

// A Model is GPT-2's weights on one device. It computes in F32, and is safe for
// concurrent use.
type Model struct {
	config            Config
	tokens, positions *tensor.Tensor // [vocabulary, width] and [positions, width].
	blocks            []block
	finalNorm         affine
	head              *tensor.Tensor // [vocabulary, width]; tokens itself, if tied.
	weights           []*tensor.Tensor
}

type block struct {
	attentionNorm, qkv, attentionOut affine
	mlpNorm, up, down                affine
}

// An affine is a layer norm's scale and shift, or a linear layer stored as [in, out].
type affine struct{ weight, bias *tensor.Tensor }

// Forward returns the final hidden states, [batch, n, width], of a step's
// tokens, and adds those tokens to the step's cache.
func (m *Model) Forward(s *ops.Scope, step *kv.Step) *tensor.Tensor {
	s.Check(cmp.Or(m.check("gpt2.Forward"), checkStep(step)))
	embed := func(table, ids *tensor.Tensor) *tensor.Tensor { return s.Cast(s.Embedding(table, ids), tensor.F32) }
	x := s.Block(func() *tensor.Tensor { return s.Add(embed(m.tokens, step.Tokens), embed(m.positions, step.Positions)) })
	for layer, b := range m.blocks {
		x = residual(s, x, func() *tensor.Tensor { return m.attention(s, layer, m.norm(s, b.attentionNorm, x), step) })
		x = residual(s, x, func() *tensor.Tensor { return m.mlp(s, layer, m.norm(s, b.mlpNorm, x)) })
	}
	return m.norm(s, m.finalNorm, x)
}

// Logits turns hidden states, [..., width], into scores for the next token, [..., vocabulary].
func (m *Model) Logits(s *ops.Scope, hidden *tensor.Tensor) *tensor.Tensor {
	s.Check(m.check("gpt2.Logits"))
	return s.Linear(hidden, m.head, nil)
}

// residual returns x + branch(), and frees x and all that the branch made.
func residual(s *ops.Scope, x *tensor.Tensor, branch func() *tensor.Tensor) *tensor.Tensor {
	defer x.Release()
	return s.Block(func() *tensor.Tensor { return s.Add(x, branch()) })
}

func (m *Model) attention(s *ops.Scope, layer int, x *tensor.Tensor, step *kv.Step) *tensor.Tensor {
	b, c := m.blocks[layer], m.config
	scale := 1.0
	if c.ScaleScores {
		scale /= math.Sqrt(float64(c.Width / c.Heads))
	}
	if c.ScaleByLayer {
		scale /= float64(layer + 1)
	}
	qkv := s.View(linear(s, b.qkv, x), x.Dim(0), x.Dim(1), 3, c.Heads, -1)
	q, k, v := s.Select(qkv, 2, 0), s.Select(qkv, 2, 1), s.Select(qkv, 2, 2)
	return linear(s, b.attentionOut, step.Attend(s, layer, q, k, v, scale))
}

func (m *Model) mlp(s *ops.Scope, layer int, x *tensor.Tensor) *tensor.Tensor {
	b, activate := m.blocks[layer], activations[m.config.Activation]
	return linear(s, b.down, activate(s, linear(s, b.up, x)))
}

func (m *Model) norm(s *ops.Scope, a affine, x *tensor.Tensor) *tensor.Tensor {
	return s.LayerNorm(x, a.weight, a.bias, m.config.Epsilon)
}

func linear(s *ops.Scope, a affine, x *tensor.Tensor) *tensor.Tensor {
	return s.Addmm(a.bias, x, a.weight)
}

func (m *Model) check(op string) error {
	if m == nil || m.tokens == nil {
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
	return kv.NewCache(m.tokens.Device(), tensor.F32, size)
}

// Release frees the weights.
func (m *Model) Release() {
	if m == nil {
		return
	}
	for _, t := range m.weights {
		t.Release()
	}
}
