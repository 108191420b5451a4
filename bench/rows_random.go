package main

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/safetensors"
)

var randomRows = []row{
	{"factory/full", 0.8, sweep(with[any](ops.FullLike, 2.5), "torch.full_like(a, 2.5)", matrix)},
	{"factory/arange", 0.8, sweep(unary(func(x *tensor.Tensor) (*tensor.Tensor, error) {
		return ops.Arange(x.Device(), tensor.F32, 0, x.Len(), 1)
	}), "torch.arange(a.numel(), dtype=a.dtype, device=a.device)", matrix)},

	{"random/rand", 0.8, drawing("torch.rand_like(a)", func(g *ops.Generator, _ *tensor.Tensor) (*tensor.Tensor, error) {
		return ops.Rand(g, tensor.CPU, tensor.F32, matrix...)
	})},
	{"random/randn", 0.8, drawing("torch.randn_like(a)", func(g *ops.Generator, _ *tensor.Tensor) (*tensor.Tensor, error) {
		return ops.Randn(g, tensor.CPU, tensor.F32, matrix...)
	})},
	{"random/dropout", 0.8, drawing("torch.dropout(a, 0.1, True)", func(g *ops.Generator, x *tensor.Tensor) (*tensor.Tensor, error) {
		return ops.Dropout(g, x, 0.1)
	})},
}

// drawing is sweep for a random operation, given a matrix of ones. PyTorch draws
// other numbers, so the two results need agree only in their first two moments.
func drawing(inPyTorch string, f func(*ops.Generator, *tensor.Tensor) (*tensor.Tensor, error)) work {
	prepare := func(_ context.Context, s *session) ([]contender, error) {
		x, err := ops.Ones(tensor.CPU, tensor.F32, matrix...)
		if err != nil {
			return nil, err
		}
		s.afterRow(x.Release)
		g, operands := ops.NewGenerator(1), []*tensor.Tensor{x}
		op := unary(func(x *tensor.Tensor) (*tensor.Tensor, error) { return f(g, x) })
		if err := s.share(map[string]*tensor.Tensor{"a": x}); err != nil {
			return nil, err
		}

		contenders := []contender{s.ingot(func(n int) (time.Duration, error) {
			if _, err := op.repeat(operands, 1); err != nil { // wakes the threads and fills the caches
				return 0, err
			}
			return op.repeat(operands, n)
		})}
		for _, p := range s.peers {
			if p.name != torch {
				continue
			}
			_, err := p.ask(request{"do": "kernel", "expression": inPyTorch, "operands": s.file("operands"), "result": s.file("result")})
			if err == nil {
				err = agreeInMoments(op, operands, s.file("result"))
			}
			if err != nil {
				return nil, fmt.Errorf("%s: %s: %w", p.name, inPyTorch, err)
			}
			contenders = append(contenders, p.contender(s.turn))
		}
		return contenders, nil
	}
	return work{unit: gigabytes, amount: float64(4 * elements(matrix)), peers: []string{torch}, prepare: prepare}
}

func agreeInMoments(op operation, operands []*tensor.Tensor, path string) error {
	file, err := safetensors.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return ops.Run(context.Background(), func(s *ops.Scope) error {
		mean := func(x *tensor.Tensor) float64 {
			m, err := tensor.Item[float32](s.Mean(x, ops.AllDims))
			s.Check(err)
			return float64(m)
		}
		got, want := s.Own(op(operands)), s.Own(file.Load("result"))
		// Over four million elements, 0.01 is ten standard errors or more.
		for _, difference := range []float64{mean(got) - mean(want), mean(s.Square(got)) - mean(s.Square(want))} {
			if !(math.Abs(difference) < 0.01) {
				return fmt.Errorf("a moment of the two results differs by %g", difference)
			}
		}
		return nil
	})
}
