package main

import (
	"context"
	"math"
	"math/rand/v2"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

// PyTorch has no kernel for these formats, so it multiplies by the same weight in
// F32, and the rows have no target. The rows of whole models face llama.cpp.
var quantizedRows = []row{
	{"quantized/q8_0-gemv", 0, narrowLinear(tensor.Q8_0, 1, 4096, 4096)},
	{"quantized/q4_0-gemv", 0, narrowLinear(tensor.Q4_0, 1, 4096, 4096)},
	{"quantized/q4_0-gemv-small", 0, narrowLinear(tensor.Q4_0, 1, 576, 1536)},
	{"quantized/e4m3-gemv", 0, narrowLinear(tensor.F8E4M3, 1, 4096, 4096)},
	{"quantized/q4_0-eight-rows", 0, narrowLinear(tensor.Q4_0, 8, 2048, 4096)},
	{"quantized/q8_0-prefill-128", 0, narrowLinear(tensor.Q8_0, 128, 768, 3072)},
	{"quantized/q4_0-prefill-128", 0, narrowLinear(tensor.Q4_0, 128, 768, 3072)},
	{"quantized/q4_0-prefill-1000", 0, narrowLinear(tensor.Q4_0, 1000, 576, 1536)},
}

// narrowLinear is [m, k] times a weight [n, k] that ingot holds in the given dtype.
func narrowLinear(d tensor.DType, m, k, n int) work {
	var weight *tensor.Tensor
	operand := func(random *rand.Rand, i int, shape []int) (*tensor.Tensor, error) {
		if i == 0 {
			return drawn(eightBitRuns(), random, shape)
		}
		wide, err := drawn((*rand.Rand).NormFloat64, random, shape)
		if err != nil {
			return nil, err
		}
		defer wide.Release()
		if weight, err = ops.Cast(wide, d); err != nil {
			return nil, err
		}
		return ops.Cast(weight, tensor.F32)
	}
	linear := func(x []*tensor.Tensor) (*tensor.Tensor, error) { return ops.Linear(x[0], weight, nil) }
	w := kernelOn(operand, gflops, 2*float64(m*k*n), linear, sources{torch: "F.linear(a, b)"}, []int{m, k}, []int{n, k})
	prepare := w.prepare
	w.anywhere = false // The weight stays on the host.
	w.prepare = func(ctx context.Context, s *session) ([]contender, error) {
		s.afterRow(func() { weight.Release() })
		return prepare(ctx, s)
	}
	return w
}

// eightBitRuns draws activations that lose nothing when each 32 are rounded to 8 bits, so that the results can be compared.
func eightBitRuns() distribution {
	i := 0
	return func(r *rand.Rand) float64 {
		if i++; i%32 == 1 {
			return 127.0 / 32
		}
		return max(min(math.Round(32*r.NormFloat64()), 127), -127) / 32
	}
}
