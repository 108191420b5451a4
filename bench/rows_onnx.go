package main

import (
	"context"
	_ "embed"
	"fmt"
	"path/filepath"
	"time"

	"github.com/ingot/ingot/internal/exported"
	"github.com/ingot/ingot/onnx"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/safetensors"
	"github.com/ingot/ingot/tensor/tensortest"
)

// The images are 224 × 224, and the sentence has 128 tokens.
var onnxRows = []row{
	{"onnx/resnet18", 0.9, inference("resnet18.dynamo")},
	{"onnx/vit-base", 0.9, inference("vit.dynamo")},
	{"onnx/minilm", 0.9, inference("minilm")},
}

//go:embed peers/inference.py
var inferenceScript string

// inference is a run of an exported model at a batch of 1, which must first agree with ONNX Runtime's.
func inference(name string) work {
	prepare := func(ctx context.Context, s *session) ([]contender, error) {
		root, err := exported.Make(ctx, s.python, name)
		if err != nil {
			return nil, err
		}
		model, operands := filepath.Join(root, name, "model.onnx"), filepath.Join(root, name, "0.safetensors")
		m, err := onnx.Load(ctx, model, onnx.Options{})
		if s.afterRow(m.Release); err != nil {
			return nil, err
		}
		inputs := map[string]*tensor.Tensor{}
		err = ops.Run(ctx, func(scope *ops.Scope) error {
			file, err := safetensors.Open(operands)
			scope.Check(err)
			defer file.Close()
			for _, p := range m.Info().Inputs {
				inputs[p.Name] = scope.Keep(scope.Own(file.Load(p.Name)))
				s.afterRow(inputs[p.Name].Release)
			}
			for name, got := range m.Run(scope, inputs) {
				scope.Check(tensortest.AllClose(got, scope.Own(file.Load("output."+name)), tensortest.Tolerance{Abs: 1e-3}))
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
		contenders := []contender{s.ingot(func(n int) (_ time.Duration, err error) {
			var start time.Time
			for i := 0; i <= n && err == nil; i++ {
				if i == 1 { // The first wakes the threads and fills the caches.
					start = time.Now()
				}
				err = ops.Run(ctx, func(s *ops.Scope) error { m.Run(s, inputs); return nil }, ops.Strict())
			}
			return time.Since(start), err
		})}
		for _, p := range s.peers {
			if p.name != onnxRuntime {
				continue
			}
			if _, err := p.ask(request{"do": "script", "source": inferenceScript, "model": model, "operands": operands, "threads": s.threads}); err != nil {
				return nil, fmt.Errorf("%s: %w", p.name, err)
			}
			contenders = append(contenders, p.contender(s.turn))
		}
		return contenders, nil
	}
	return work{unit: unit{"runs/s", 1, true}, amount: 1, peers: []string{onnxRuntime}, prepare: prepare}
}
