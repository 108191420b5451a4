package main

import (
	"context"
	"embed"
	"slices"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/qualification"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/safetensors"
)

const features, classes = 16, 5

// The checkpoint also holds an input, and what PyTorch makes of it.
const checkpoint = "testdata/classifier.safetensors"

//go:embed testdata/classifier.safetensors
var files embed.FS

// snake is x + sin²x, which ingot lacks. A formula is native on every device, so a strict scope takes it.
var snake = &ops.Unary{
	Name:   "Snake",
	DTypes: ops.Floats,
	Value:  func(x ops.Expr) ops.Expr { return x.Add(x.Sin().Mul(x.Sin())) },
}

// classifier is what is both qualified and served.
func classifier(s *ops.Scope, in qualification.Tensors) qualification.Tensors {
	hidden := s.Unary(snake, s.Linear(in["x"], in["hidden.weight"], in["hidden.bias"]))
	logits := s.Linear(hidden, in["head.weight"], in["head.bias"])
	return qualification.Tensors{"logits": logits, "probabilities": s.Softmax(logits, -1)}
}

// A model is the classifier's weights. A parameter keeps its value on the CPU and
// makes a copy on each device that asks, so losing a device loses no weight.
type model map[string]*tensor.Parameter

func loadModel(ctx context.Context) (model, error) {
	file, err := safetensors.OpenFS(files, checkpoint)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	m := model{}
	err = ops.Run(ctx, func(s *ops.Scope) (err error) {
		for _, name := range []string{"hidden.weight", "hidden.bias", "head.weight", "head.bias"} {
			m[name], err = tensor.NewParameter(s.Own(file.Load(name)))
			s.Check(err)
		}
		return nil
	})
	if err != nil {
		m.release()
		return nil, err
	}
	return m, nil
}

func (m model) release() {
	for _, p := range m {
		p.Release()
	}
}

// classify returns each row's probabilities. A host fallback or a layout copy is an error.
func (m model) classify(ctx context.Context, device tensor.Device, rows [][]float32, count ops.Option) ([][]float32, error) {
	probabilities := make([]float32, len(rows)*classes)
	err := ops.Run(ctx, func(s *ops.Scope) error {
		in := qualification.Tensors{"x": s.Own(tensor.Upload(s.Exec(), device, slices.Concat(rows...), len(rows), features))}
		for name, p := range m {
			in[name] = s.Param(p, device, tensor.F32)
		}
		return tensor.Download(s.Exec(), probabilities, classifier(s, in)["probabilities"])
	}, ops.Strict(), count)
	if err != nil {
		return nil, err
	}
	return slices.Collect(slices.Chunk(probabilities, classes)), nil
}
