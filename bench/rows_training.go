package main

import (
	"github.com/ingot/ingot/nn"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

var trainingRows = []row{
	{"training/gpt-step", 1.2, trainingStep(smallGPT)},
	{"training/cnn-step", 1, trainingStep(smallCNN)},
	{"training/gpt-peak-memory", 1, trainingMemory(smallGPT)},
	{"training/cnn-peak-memory", 1, trainingMemory(smallCNN)},
}

// A network is one of training.py's, with so many times its usual batch.
type network struct {
	Name  string
	Times int
}

var smallGPT, smallCNN = network{"gpt", 1}, network{"cnn", 1}

const gptBatch, cnnBatch = 16, 64

// batch returns what a step takes in.
func (n network) batch() (unit, float64) {
	if n.Name == "gpt" {
		return tokens, float64(n.Times * gptBatch * gptContext)
	}
	return images, float64(n.Times * cnnBatch)
}

// networks make a model and one batch.
var networks = map[string]func(s *ops.Scope, g *ops.Generator, times int) (model nn.Layer, x, y *tensor.Tensor){
	"gpt": func(s *ops.Scope, g *ops.Generator, times int) (nn.Layer, *tensor.Tensor, *tensor.Tensor) {
		const vocabulary, width, heads, layers = 65, 128, 4, 4
		batch := times * gptBatch
		model := nn.Sequential{&embedding{nn.NewEmbedding(s, g, vocabulary, width), nn.NewEmbedding(s, g, gptContext, width)}}
		for range layers {
			model = append(model, nn.NewTransformerBlock(s, g, width, heads, nn.TransformerOptions{Causal: true}))
		}
		return append(model, nn.NewLayerNorm(s, width), nn.NewLinear(s, g, width, vocabulary)),
			s.RandInt(g, tensor.CPU, tensor.I64, 0, vocabulary, batch, gptContext), s.RandInt(g, tensor.CPU, tensor.I64, 0, vocabulary, batch*gptContext)
	},
	"cnn": func(s *ops.Scope, g *ops.Generator, times int) (nn.Layer, *tensor.Tensor, *tensor.Tensor) {
		const classes = 10
		batch := times * cnnBatch
		stage := func(in, out int) nn.Layer {
			conv := nn.NewConv(s, g, in, out, []int{3, 3}, ops.ConvOptions{Padding: []int{1}}, nn.NoBias())
			return nn.Sequential{conv, nn.NewBatchNorm(s, out), nn.Relu, nn.MaxPool{Size: []int{2, 2}}}
		}
		return nn.Sequential{stage(1, 32), stage(32, 64), nn.Flatten, nn.NewLinear(s, g, 64*7*7, 128), nn.Relu, nn.NewLinear(s, g, 128, classes)},
			s.Randn(g, tensor.CPU, tensor.F32, batch, 1, 28, 28), s.RandInt(g, tensor.CPU, tensor.I64, 0, classes, batch)
	},
}

const gptContext = 64

type embedding struct{ Tokens, Positions *nn.Embedding }

func (e *embedding) Forward(s *ops.Scope, ids *tensor.Tensor) *tensor.Tensor {
	return s.Add(e.Tokens.Forward(s, ids), e.Positions.Weight.Value(s))
}
