package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/ingot/ingot/graph"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/tensortest"
)

var graphRows = []row{
	{"graph/chain", 3, chain(sources{torch: chainInPyTorch})},
	{"graph/chain-against-torch-compile", 1, chain(sources{torch: "f(a)", setup: "f = torch.compile(lambda a: " + chainInPyTorch + ")"})},
	{"graph/gpt-step", 1, compiledStep(smallGPT)},
	{"graph/cnn-step", 1, compiledStep(smallCNN)},
	{"graph/gpt-peak-memory", 1, compiledMemory(smallGPT)},
	{"graph/cnn-peak-memory", 1, compiledMemory(smallCNN)},
	{"graph/plan-10000-nodes", 0, planning(10_000)},
	{"graph/plan-100000-nodes", 1, planning(100_000)},
}

const chainInPyTorch = "torch.tanh(torch.relu(2 * a + 1) * a)"

// chain is five elementwise operations, replayed from a skeleton.
func chain(inPython sources) work {
	skeleton := graph.NewDynamicSkeleton(func(s *ops.Scope, x ...*tensor.Tensor) []*tensor.Tensor {
		return []*tensor.Tensor{s.Tanh(s.Mul(s.Relu(s.AddScalar(s.MulScalar(x[0], 2), 1)), x[0]))}
	}, 1)
	replay := inScope(func(s *ops.Scope, x []*tensor.Tensor) *tensor.Tensor { return skeleton.Run(s, x...)[0] })
	return kernel(gigabytes, 4*float64(elements(matrix)), replay, inPython, matrix)
}

// compiledStep is a training step replayed from a skeleton. Its rival is ingot's eager step.
func compiledStep(n network) work {
	u, amount := n.batch()
	return work{unit: u, amount: amount, prepare: func(ctx context.Context, s *session) (contenders []contender, err error) {
		var losses []*tensor.Tensor
		for _, compiled := range []bool{true, false} {
			t, err := newTrainee(ctx, n, s.device, compiled)
			if s.afterRow(t.release); err != nil {
				return nil, err
			}
			first, err := t.firstLosses(ctx)
			if err != nil {
				return nil, err
			}
			defer first.Release()
			losses, contenders = append(losses, first), append(contenders, t.contender(ctx, s))
		}
		contenders[1].name = "eager"
		if err := tensortest.AllClose(losses[0], losses[1], tensortest.Tolerance{Rel: 2e-5}); err != nil {
			return nil, fmt.Errorf("the compiled losses are not the eager ones: %w", err)
		}
		return contenders, nil
	}}
}

// compiledMemory is [trainingMemory] for a compiled step. Its rival is ingot's eager step.
func compiledMemory(n network) work {
	return work{unit: mebibytes, once: true, prepare: func(ctx context.Context, s *session) ([]contender, error) {
		job := func(compiled bool) func() (float64, error) {
			return func() (float64, error) {
				return childJob{Threads: s.threads, Network: n, Compiled: compiled}.spawn(ctx)
			}
		}
		return []contender{{name: "ingot", turn: job(true)}, {name: "eager", turn: job(false)}}, nil
	}}
}

// planning is the time to record and plan residual layers that have so many operations in all.
func planning(nodes int) work {
	return work{unit: unit{"s", 1, false}, prepare: func(ctx context.Context, s *session) ([]contender, error) {
		w, err := tensor.FromSlice(slices.Repeat([]float32{1}, 64), 8, 8)
		if err != nil {
			return nil, err
		}
		s.afterRow(w.Release)
		return []contender{{name: "ingot", turn: func() (float64, error) {
			start := time.Now()
			err := ops.Run(ctx, func(s *ops.Scope) error {
				x := w
				for range nodes / 4 {
					x = s.Add(x, s.Relu(s.Matmul(s.Softmax(x, 1), w)))
				}
				graph.Explain(s, x)
				return nil
			}, graph.Lazy())
			return time.Since(start).Seconds(), err
		}}}, nil
	}}
}
