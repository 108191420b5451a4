package main

import (
	"github.com/ingot/ingot/nn"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

// A gpt gives, at each position of a text, a score for each character that may come next.
type gpt struct {
	Tokens, Positions *nn.Embedding
	Blocks            nn.Sequential
	Norm              *nn.LayerNorm
	Head              *nn.Linear
}

func (o settings) newModel(s *ops.Scope, g *ops.Generator, characters int) *gpt {
	m := &gpt{
		Tokens:    nn.NewEmbedding(s, g, characters, o.width),
		Positions: nn.NewEmbedding(s, g, o.context, o.width),
		Norm:      nn.NewLayerNorm(s, o.width),
		Head:      nn.NewLinear(s, g, o.width, characters),
	}
	for range o.layers {
		m.Blocks = append(m.Blocks, nn.NewTransformerBlock(s, g, o.width, o.heads, nn.TransformerOptions{Causal: true}))
	}
	for _, e := range []*nn.Embedding{m.Tokens, m.Positions} {
		s.NormalInPlace(g, e.Weight.Data(s), 0, 0.1)
	}
	return m
}

// Forward turns ids [batch, n] into logits [batch, n, characters].
func (m *gpt) Forward(s *ops.Scope, ids *tensor.Tensor) *tensor.Tensor {
	x := s.Add(m.Tokens.Forward(s, ids), s.Narrow(m.Positions.Weight.Value(s), 0, 0, ids.Dim(1)))
	return s.Cast(nn.Sequential{m.Blocks, m.Norm, m.Head}.Forward(s, x), tensor.F32)
}

// continuation draws n ids to follow the given ones, of which the model sees the last few.
func (m *gpt) continuation(s *ops.Scope, g *ops.Generator, ids []int, n int) []int {
	context, device := m.Positions.Weight.Shape()[0], m.Positions.Weight.Device()
	ids = append([]int(nil), ids...)
	for range n {
		s.NoGrad(func() {
			seen := ids[max(len(ids)-context, 0):]
			next, err := tensor.Item[int64](s.Block(func() *tensor.Tensor {
				logits := m.Forward(s, s.Own(tensor.FromSliceOn(device, seen, 1, len(seen))))
				return s.Multinomial(g, s.Softmax(s.Select(logits, 1, -1), -1), 1, true)
			}))
			s.Check(err)
			ids = append(ids, int(next))
		})
	}
	return ids[len(ids)-n:]
}
