// Package llama is the decoder of the Llama family: Llama 2 and 3, SmolLM2,
// Mistral, and Qwen 2 and 3. To generate text, use package models.
package llama

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ingot/ingot/models/internal/weights"
	"github.com/ingot/ingot/models/kv"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

// A Model is a decoder's weights on one device. It computes in F32 whatever
// they are stored as, and is safe for concurrent use.
type Model struct {
	config      Config
	all         weights.Set
	tokens      *tensor.Tensor // [vocabulary, width]
	frequencies *tensor.Tensor // [head size / 2]
	blocks      []block
	finalNorm   *tensor.Tensor
	head        *tensor.Tensor // [vocabulary, width]; tokens itself, if tied.
}

type block struct {
	attentionNorm, mlpNorm *tensor.Tensor
	headNorms              *tensor.Tensor // [heads + groups, head size]: the queries', then the keys'. It may be nil.
	qkv, gateAndUp         weights.Fork
	attentionOut, down     weights.Linear
	window                 int
}

// A pass is one call of Forward. Its hidden states are [batch·n, width].
type pass struct {
	*ops.Scope
	config   *Config
	step     *kv.Step
	batch, n int
	cos, sin *tensor.Tensor // [batch, n, 1, head size / 2], for every layer.
}

// Forward returns the final hidden states, [batch, n, width], of a step's
// tokens, and adds those tokens to the step's cache. With [kv.Step.LastOnly], n is 1.
func (m *Model) Forward(s *ops.Scope, step *kv.Step) *tensor.Tensor {
	s.Check(m.check("llama.Forward"))
	if step == nil || step.Tokens.Rank() != 2 {
		s.Check(&tensor.Error{Op: "llama.Forward", Boundary: tensor.ErrValue, Detail: "the step has no tokens", Next: "make one with Cache.Step"})
	}
	return s.Block(func() *tensor.Tensor {
		p := &pass{Scope: s, config: &m.config, step: step, batch: step.Tokens.Dim(0), n: step.Tokens.Dim(1)}
		p.cos, p.sin = m.turns(s, step.Positions)
		x := s.Block(func() *tensor.Tensor { return s.View(weights.Lookup(s, m.tokens, step.Tokens), -1, m.config.Width) })
		for layer := range m.blocks {
			b := &m.blocks[layer]
			x = p.replace(x, func() *tensor.Tensor { return b.attentionOut.AddTo(s, x, p.attention(b, layer, x)) })
			if step.LastOnly && layer == len(m.blocks)-1 {
				x, p.n = s.Select(s.View(x, p.batch, p.n, -1), 1, -1), 1
			}
			x = p.replace(x, func() *tensor.Tensor { return b.down.AddTo(s, x, p.gated(b, x)) })
		}
		return s.View(s.RMSNorm(x, m.finalNorm, m.config.Epsilon), p.batch, p.n, -1)
	})
}

// turns returns RoPE's tables for positions [batch, n]. They are F32 whatever
// the weights are: BF16 could not tell position 257 from 256.
func (m *Model) turns(s *ops.Scope, positions *tensor.Tensor) (cos, sin *tensor.Tensor) {
	angles := s.Mul(s.View(s.Cast(positions, tensor.F32), positions.Dim(0), positions.Dim(1), 1, 1), m.frequencies)
	return s.Cos(angles), s.Sin(angles)
}

// replace returns next(), and frees x and all else that next made.
func (p *pass) replace(x *tensor.Tensor, next func() *tensor.Tensor) *tensor.Tensor {
	defer x.Release()
	return p.Block(next)
}

func (p *pass) attention(b *block, layer int, x *tensor.Tensor) *tensor.Tensor {
	c := p.config
	qkv := b.qkv.Apply(p.Scope, p.RMSNorm(x, b.attentionNorm, c.Epsilon))
	// heads returns some of the queries', keys' and values' heads, which are numbered in that order.
	heads := func(first, count int) *tensor.Tensor {
		if columns := qkv.Columns(p.Scope, first*c.HeadSize, count*c.HeadSize); columns != nil {
			return p.View(columns, p.batch, p.n, count, c.HeadSize)
		}
		return nil
	}
	var q, k *tensor.Tensor
	if both := heads(0, c.Heads+c.Groups); both != nil {
		both = p.turn(b, both, 0)
		q, k = p.Narrow(both, 2, 0, c.Heads), p.Narrow(both, 2, c.Heads, c.Groups)
	} else {
		q, k = p.turn(b, heads(0, c.Heads), 0), p.turn(b, heads(c.Heads, c.Groups), c.Heads)
	}
	y := p.step.Attend(p.Scope, layer, q, k, heads(c.Heads+c.Groups, c.Groups), kv.AttendOptions{Scale: c.RoPE.scoreScale(c.HeadSize), Window: b.window})
	return p.View(y, p.batch*p.n, -1)
}

// turn gives their positions to the heads in x, of which the first has that number.
func (p *pass) turn(b *block, x *tensor.Tensor, first int) *tensor.Tensor {
	if b.headNorms != nil {
		x = p.RMSNormFrom(x, -1, p.Narrow(b.headNorms, 0, first, x.Dim(2)), p.config.Epsilon)
	}
	return p.RoPEWithTables(x, p.cos, p.sin, p.config.RoPE.Pairing)
}

// gated is the MLP up to its last product.
func (p *pass) gated(b *block, x *tensor.Tensor) *tensor.Tensor {
	y, inner := b.gateAndUp.Apply(p.Scope, p.RMSNorm(x, b.mlpNorm, p.config.Epsilon)), p.config.Inner
	return p.Binary(swiGLU, y.Columns(p.Scope, 0, inner), y.Columns(p.Scope, inner, inner))
}

var swiGLU = &ops.Binary{
	Name:   "llama.SwiGLU",
	DTypes: ops.Floats,
	Value:  func(gate, up ops.Expr) ops.Expr { return gate.Div(gate.Neg().Exp().Add(gate.Const(1))).Mul(up) },
}

// Logits turns hidden states, [..., width], into scores for the next token, [..., vocabulary].
func (m *Model) Logits(s *ops.Scope, hidden *tensor.Tensor) *tensor.Tensor {
	s.Check(m.check("llama.Logits"))
	return s.Linear(hidden, m.head, nil)
}

// NewCache allocates a cache for that many sequences of that many tokens.
func (m *Model) NewCache(slots, positions int) (*kv.Cache, error) {
	if err := m.check("llama.NewCache"); err != nil {
		return nil, err
	}
	c := m.config
	if positions > c.Positions {
		return nil, &tensor.Error{
			Op: "llama.NewCache", Boundary: tensor.ErrShape,
			Detail: fmt.Sprintf("%d positions are more than the model's %d", positions, c.Positions), Next: "ask for fewer",
		}
	}
	size := kv.Size{Layers: c.Layers, Heads: c.Groups, HeadSize: c.HeadSize, Slots: slots, Positions: positions}
	return kv.NewCache(m.tokens.Device(), tensor.F32, size)
}

// Config returns m's sizes and options.
func (m *Model) Config() Config {
	c := cmp.Or(m, new(Model)).config
	c.Windows, c.RoPE.Divisors = slices.Clone(c.Windows), slices.Clone(c.RoPE.Divisors)
	return c
}

// Release frees the weights.
func (m *Model) Release() { cmp.Or(m, new(Model)).all.Release() }

func (m *Model) check(op string) error {
	if m == nil || m.tokens == nil {
		return &tensor.Error{Op: op, Boundary: tensor.ErrValue, Detail: "the model has no weights", Next: "check the error from Load or New"}
	}
	return nil
}
