package main

import (
	"math/rand/v2"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

var indexRows = []row{
	{"copy/transposed", 0.95, sweep(permuted(1, 0), "a.T.contiguous()", matrix)},
	{"copy/transposed-odd", 0.95, sweep(permuted(1, 0), "a.T.contiguous()", []int{1999, 2101})},
	{"copy/heads", 0.95, sweep(permuted(0, 2, 1, 3), "a.transpose(1, 2).contiguous()", []int{8, 512, 16, 64})},
	{"copy/channels-last", 0.95, sweep(permuted(0, 2, 3, 1), "a.permute(0, 2, 3, 1).contiguous()", featureMaps)},

	{"index/gather", 0.8, indexed(1, picking(ops.Gather, 1), "a.gather(1, b)", matrix, matrix)},
	{"index/scatter", 0.8, indexed(1, placing(ops.Scatter, 1), "a.scatter(1, b, c)", matrix, matrix, matrix)},
	{"index/scatter-add", 0.8, indexed(1, placing(ops.ScatterAdd, 1), "a.scatter_add(1, b, c)", matrix, matrix, matrix)},
	{"index/select-rows", 0.8, indexed(0, picking(ops.IndexSelect, 0), "a.index_select(0, b)", matrix, matrix[:1])},
	{"index/add-rows", 0.8, indexed(0, placing(ops.IndexAdd, 0), "a.index_add(0, b, c)", matrix, matrix[:1], matrix)},
	{"index/concat", 0.8, sweep(func(x []*tensor.Tensor) (*tensor.Tensor, error) { return ops.Concat(x, 1) }, "torch.cat((a, b), 1)", matrix, matrix)},
	{"index/flip", 0.8, sweep(func(x []*tensor.Tensor) (*tensor.Tensor, error) { return ops.Flip(x[0], 1) }, "a.flip(1)", matrix)},
	{"index/pad", 0.8, sweep(padding(ops.PadConstant), "F.pad(a, (2, 2, 2, 2))", matrix)},
	{"index/pad-reflect", 0.8, sweep(padding(ops.PadReflect), "F.pad(a[None], (2, 2, 2, 2), 'reflect')[0]", matrix)},
}

// indexed is a sweep whose second operand holds random I64 positions of the first one's dim.
func indexed(dim int, op operation, inPyTorch string, shapes ...[]int) work {
	bytes := 4 * elements(shapes[1])
	for _, shape := range shapes {
		bytes += 4 * elements(shape)
	}
	operand := func(random *rand.Rand, i int, shape []int) (*tensor.Tensor, error) {
		if i != 1 {
			return drawn((*rand.Rand).NormFloat64, random, shape)
		}
		positions := make([]int64, elements(shape))
		for j := range positions {
			positions[j] = random.Int64N(int64(shapes[0][dim]))
		}
		return tensor.FromSlice(positions, shape...)
	}
	return kernelOn(operand, gigabytes, float64(bytes), op, sources{torch: inPyTorch}, shapes...)
}

func picking(f func(x *tensor.Tensor, dim int, index *tensor.Tensor) (*tensor.Tensor, error), dim int) operation {
	return func(x []*tensor.Tensor) (*tensor.Tensor, error) { return f(x[0], dim, x[1]) }
}

func placing(f func(x *tensor.Tensor, dim int, index, src *tensor.Tensor) (*tensor.Tensor, error), dim int) operation {
	return func(x []*tensor.Tensor) (*tensor.Tensor, error) { return f(x[0], dim, x[1], x[2]) }
}

func padding(mode ops.PadMode) operation {
	return func(x []*tensor.Tensor) (*tensor.Tensor, error) {
		return ops.Pad(x[0], []int{2, 2, 2, 2}, ops.PadOptions{Mode: mode})
	}
}

func permuted(order ...int) operation {
	return inScope(func(s *ops.Scope, x []*tensor.Tensor) *tensor.Tensor { return s.Contiguous(s.Permute(x[0], order...)) })
}
