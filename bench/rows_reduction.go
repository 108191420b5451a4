package main

import (
	"fmt"
	"slices"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

var reductionRows = slices.Concat(
	folded("sum", "a.sum(%s)", ops.Sum),
	folded("mean", "a.mean(%s)", ops.Mean),
	folded("prod", "a.prod(%s)", ops.Prod),
	folded("max", "a.amax(%s)", ops.Max),
	folded("argmax", "a.argmax(%s).float()", asF32(ops.ArgMax)),
	folded("any", "a.any(%s).float()", asF32(ops.Any)),
	folded("count-nonzero", "a.count_nonzero(%s).float()", asF32(ops.CountNonzero)),
	folded("var", "a.var(%s)", func(x *tensor.Tensor, axes ops.Axes) (*tensor.Tensor, error) { return ops.Var(x, axes, 1) }),
	[]row{{"reduce/norm", 0.95, wholeNorm}},
	folded("norm", "torch.linalg.vector_norm(a, 2, %s)", euclidean)[1:],
	folded("logsumexp", "a.logsumexp([%s] or [0, 1])", ops.LogSumExp),
	[]row{
		{"scan/cumsum-dim0", 0.8, sweep(with(ops.CumSum, 0), "a.cumsum(0)", matrix)},
		{"scan/cumsum-dim1", 0.8, sweep(with(ops.CumSum, 1), "a.cumsum(1)", matrix)},
		{"scan/cumsum-flat", 0.8, sweep(with(ops.CumSum, 0), "a.cumsum(0)", []int{elements(matrix)})},
		{"sort/dim0", 0.8, sweep(sortedAlong(0), "a.sort(dim=0, stable=True)[0]", matrix)},
		{"sort/dim1", 0.8, sweep(sortedAlong(1), "a.sort(dim=1, stable=True)[0]", matrix)},
		{"sort/vocabulary", 0.8, sweep(sortedAlong(0), "a.sort(stable=True)[0]", []int{150_000})},
		{"sort/top-10-dim1", 0.8, sweep(topAlong(10, 1), "a.topk(10, 1)[0]", matrix)},
		{"sort/top-50-vocabulary", 0.8, sweep(topAlong(50, 0), "a.topk(50)[0]", []int{150_000})},
	},
)

func euclidean(x *tensor.Tensor, axes ops.Axes) (*tensor.Tensor, error) { return ops.Norm(x, 2, axes) }

// wholeNorm is checked against F64: PyTorch's F32 sum of this many squares leaves its norm 8e-5 too small.
var wholeNorm = kernel(gigabytes, float64(4*elements(matrix)), with(euclidean, ops.AllDims),
	sources{torch: "torch.linalg.vector_norm(a)", exactly: "torch.linalg.vector_norm(a.double()).float()"}, matrix)

type reducer func(*tensor.Tensor, ops.Axes) (*tensor.Tensor, error)

// folded returns the rows that fold the matrix whole and along each dimension, which takes the place of %s.
func folded(name, inPyTorch string, f reducer) []row {
	over := func(suffix, dim string, axes ops.Axes) row {
		return row{"reduce/" + name + suffix, 0.95, sweep(with(f, axes), fmt.Sprintf(inPyTorch, dim), matrix)}
	}
	return []row{over("", "", ops.AllDims), over("-dim0", "0", ops.Over(0)), over("-dim1", "1", ops.Over(1))}
}

// asF32 is f with its small result in the dtype in which results are compared.
func asF32(f reducer) reducer {
	return func(x *tensor.Tensor, axes ops.Axes) (*tensor.Tensor, error) {
		y, err := f(x, axes)
		if err != nil {
			return nil, err
		}
		defer y.Release()
		return ops.Cast(y, tensor.F32)
	}
}

func sortedAlong(dim int) operation {
	return func(x []*tensor.Tensor) (*tensor.Tensor, error) {
		return valuesAlone(ops.Sort(x[0], dim, ops.SortOptions{}))
	}
}

func topAlong(k, dim int) operation {
	return func(x []*tensor.Tensor) (*tensor.Tensor, error) {
		return valuesAlone(ops.TopK(x[0], k, dim, ops.TopKOptions{}))
	}
}

func valuesAlone(values, indices *tensor.Tensor, err error) (*tensor.Tensor, error) {
	indices.Release()
	return values, err
}
