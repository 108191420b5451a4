package training

import (
	"github.com/ingot/ingot/nn"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

// These are the models of testdata/goldens.py. Their weights are loaded from its files.

type gpt struct {
	Tokens, Positions *nn.Embedding
	Blocks            nn.Sequential
	Norm              *nn.LayerNorm
	Head              *nn.Linear
}

func newGPT(s *ops.Scope, g *ops.Generator) nn.Layer {
	const vocabulary, positions, width = 11, 6, 8
	m := &gpt{Tokens: nn.NewEmbedding(s, g, vocabulary, width), Positions: nn.NewEmbedding(s, g, positions, width), Norm: nn.NewLayerNorm(s, width)}
	for range 2 {
		m.Blocks = append(m.Blocks, nn.NewTransformerBlock(s, g, width, 2, nn.TransformerOptions{Inner: 16, Causal: true}))
	}
	m.Head = &nn.Linear{Weight: m.Tokens.Weight}
	return m
}

func (m *gpt) Forward(s *ops.Scope, ids *tensor.Tensor) *tensor.Tensor {
	x := s.Add(m.Tokens.Forward(s, ids), m.Positions.Weight.Value(s))
	return s.Flatten(nn.Sequential{m.Blocks, m.Norm, m.Head}.Forward(s, x), 0, 1)
}

func newCNN(s *ops.Scope, g *ops.Generator) nn.Layer {
	return nn.Sequential{
		nn.NewConv(s, g, 1, 3, []int{3, 3}, ops.ConvOptions{Padding: []int{1}}, nn.NoBias()), nn.NewBatchNorm(s, 3), nn.Relu, nn.MaxPool{Size: []int{2, 2}},
		nn.NewConv(s, g, 3, 4, []int{2, 2}, ops.ConvOptions{}), nn.Relu, nn.Flatten, nn.NewLinear(s, g, 16, 5),
	}
}
