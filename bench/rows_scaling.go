package main

import (
	"context"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

// Each row is ten times the size of its rival, and both figures are per unit of work.
// The sweeps start beyond the caches, whose help would otherwise pass for bad scaling.
var scalingRows = []row{
	{"tenfold/matmul", 0.8, tenfold(func(n int) work { return matmul(512*n, 768, 768) })},
	{"tenfold/add", 0.8, tenfold(func(n int) work { return sweep(binary(ops.Add), "", []int{n << 13, 1024}, []int{n << 13, 1024}) })},
	{"tenfold/sum-dim0", 0.8, tenfold(func(n int) work { return sweep(with(ops.Sum, ops.Over(0)), "", []int{n << 14, 1024}) })},
	{"tenfold/softmax", 0.8, tenfold(func(n int) work { return sweep(with(ops.Softmax, 1), "", []int{128, n << 16}) })},
	{"tenfold/attention", 0.8, tenfold(causalAttention)},
	{"tenfold/embed", 0.8, tenfold(func(n int) work { return textEmbedding("", 32*n, 5, 40) })},
	{"tenfold/gpt-step", 0.8, tenfold(func(n int) work { return trainingStep(network{"gpt", n}) })},
	{"tenfold/cnn-step", 0.8, tenfold(func(n int) work { return trainingStep(network{"cnn", n}) })},
	{"tenfold/gpt-peak-memory", 1.1, tenfold(func(n int) work { return trainingMemory(network{"gpt", n}) })},
	{"tenfold/cnn-peak-memory", 1.1, tenfold(func(n int) work { return trainingMemory(network{"cnn", n}) })},
}

func tenfold(sized func(times int) work) work {
	large, usual := alone(sized(10)), alone(sized(1))
	return work{unit: usual.unit, amount: usual.amount, once: usual.once, prepare: func(ctx context.Context, s *session) ([]contender, error) {
		ours, err := large.prepare(ctx, s)
		if err != nil {
			return nil, err
		}
		rivals, err := usual.prepare(ctx, s)
		if err != nil {
			return nil, err
		}
		share := 0.1
		if usual.unit.rate {
			share = usual.amount / large.amount
		}
		ours[0].turn, rivals[0].name = scaled(ours[0].turn, share), "usual size"
		return []contender{ours[0], rivals[0]}, nil
	}}
}

// causalAttention is four heads over 512·times positions, so its work is quadratic.
func causalAttention(times int) work {
	const heads, size = 4, 64
	length := 512 * times
	op := inScope(func(s *ops.Scope, x []*tensor.Tensor) *tensor.Tensor {
		return s.Attention(x[0], x[1], x[2], ops.AttentionOptions{Causal: ops.CausalTopLeft})
	})
	shape := []int{1, heads, length, size}
	return kernel(gflops, 2*heads*size*float64(length)*float64(length), op, sources{torch: "F.scaled_dot_product_attention(a, b, c, is_causal=True)"}, shape, shape, shape)
}
