package parity

import (
	"slices"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

func scatterOps() []op {
	writes := always(inPlace)
	scatterReduce := func(s scope, x operands) *tensor.Tensor {
		return s.ScatterReduce(x.in[0], x.int("dim"), x.in[1], x.in[2], combineOf(x.args))
	}
	scatterReduceInPlace := func(s scope, x operands) *tensor.Tensor {
		s.ScatterReduceInPlace(x.in[0], x.int("dim"), x.in[1], x.in[2], combineOf(x.args))
		return x.in[0]
	}
	indexReduce := func(s scope, x operands) *tensor.Tensor {
		return s.IndexReduce(x.in[0], x.int("dim"), x.in[1], x.in[2], combineOf(x.args))
	}
	combining := func(name, torch string, call caller, samples func(tensor.DType) []sample, effect func(operands) effect) op {
		return op{Name: name, Torch: torch, DTypes: ops.Numbers, Tolerance: accumulated, Call: call, Samples: samples, Effect: effect, Needs: combineNeed}
	}
	const reduced = "scatter_reduced(a, dim, b, c, how, without, dtype)"
	return []op{
		{Name: "Scatter", Torch: "a.scatter(dim, b.long(), c)", DTypes: unpacked, Call: placing(scope.Scatter), Samples: scatters, Needs: nothing},
		{Name: "IndexCopy", Torch: "a.index_copy(dim, b.long(), c)", DTypes: unpacked, Call: placing(scope.IndexCopy), Samples: indexCopies, Needs: nothing},
		combining("ScatterAdd", "a.scatter_add(dim, b.long(), c)", placing(scope.ScatterAdd), scatterSums, nil),
		combining("ScatterAddInPlace", "a.scatter_add_(dim, b.long(), c)", putting(scope.ScatterAddInPlace), scatterSums, writes),
		combining("ScatterReduce", reduced, scatterReduce, scatterReductions, nil),
		combining("ScatterReduceInPlace", reduced, scatterReduceInPlace, func(d tensor.DType) []sample { return scatterReductions(d)[:10] }, writes),
		combining("IndexAdd", "a.index_add(dim, b.long(), c)", placing(scope.IndexAdd), indexSums, nil),
		combining("IndexAddInPlace", "a.index_add_(dim, b.long(), c)", putting(scope.IndexAddInPlace), indexSums, writes),
		combining("IndexReduce", "scatter_reduced(a, dim, b[:, None].expand_as(c), c, how, without, dtype)", indexReduce, indexReductions, nil),
	}
}

func placing(f func(s scope, x *tensor.Tensor, dim int, index, src *tensor.Tensor) *tensor.Tensor) caller {
	return func(s scope, x operands) *tensor.Tensor { return f(s, x.in[0], x.int("dim"), x.in[1], x.in[2]) }
}

// combinations are PyTorch's names for the ways to combine, in the order of their constants.
var combinations = []string{"", "sum", "prod", "amax", "amin", "mean"}

func combineOf(a args) ops.Combine {
	how := ops.Combine(slices.Index(combinations, a.string("how")))
	if a.bool("without") {
		return how.WithoutSelf()
	}
	return how
}

// combineNeed says that integers are added a word at a time. A row that names no way to combine adds.
func combineNeed(d tensor.DType, a args) capability {
	if how := a.string("how"); d.IsInteger() && (how == "" || how == "sum") {
		return ""
	}
	return arithmetic(d, a)
}

// send is a sample in which values collide on their way along dim of dst.
func send(dst []int, dim int, dtype tensor.DType, index, src []int) sample {
	return of(input{Shape: dst, Fill: unit, Distinct: true}, in(below(dst[dim]), index...).as(dtype), in(terms(src[dim]), src...)).with(args{"dim": dim})
}

// The first sample of a sum has no collisions, since it is given special values,
// and the order in which several of those overflow or cancel is open.

func scatterSums(tensor.DType) []sample {
	return withFaults(
		put([]int{5, 17}, 1, tensor.I64, []int{5, 9}, []int{5, 9}),
		send([]int{5, 17}, 1, tensor.I64, []int{5, 33}, []int{5, 33}), send([]int{3, 33}, 0, tensor.I32, []int{9, 33}, []int{9, 33}),
		send([]int{4, 2, 16}, 1, tensor.I32, []int{3, 5, 15}, []int{4, 6, 16}), send([]int{4, 3}, 1, tensor.I32, []int{4, 0}, []int{4, 0}),
		send([]int{4, 8}, 1, tensor.I32, []int{4, 5}, []int{4, 3}).refused(tensor.ErrShape),
	)
}

func indexSums(tensor.DType) []sample {
	return withFaults(
		put([]int{9, 17}, 0, tensor.I64, []int{4}, []int{4, 17}),
		send([]int{4, 17}, 0, tensor.I64, []int{9}, []int{9, 17}), send([]int{2, 65}, 0, tensor.I32, []int{33}, []int{33, 65}),
		send([]int{3, 7}, 1, tensor.I32, []int{31}, []int{3, 31}), send([]int{4, 3}, 0, tensor.I32, []int{0}, []int{0, 3}),
		send([]int{4, 8}, 0, tensor.I32, []int{2}, []int{3, 8}).refused(tensor.ErrShape),
	)
}

// everyCombination returns s in each way to combine, with and without the destination's own values.
func everyCombination(s sample) (samples []sample) {
	for _, how := range combinations[1:] {
		for _, without := range []bool{false, true} {
			samples = append(samples, s.with(args{"dim": s.Args["dim"], "how": how, "without": without}))
		}
	}
	return samples
}

func scatterReductions(d tensor.DType) []sample {
	s := send([]int{5, 17}, 1, tensor.I64, []int{5, 33}, []int{5, 33})
	s.Inputs[2].Fill = unit
	special := put([]int{3, edgeCount + 2}, 1, tensor.I64, []int{3, edgeCount}, []int{3, edgeCount}).noted("edges")
	special.Inputs[0].Fill, special.Inputs[2].Fill = edges(3), edges(1)
	samples := append(everyCombination(s), everyCombination(special)...)
	// Each dtype meets one way to combine at any depth, and the dtypes of a width meet different ones.
	samples[int(d)%5*2].Weight = essential
	return append(samples, s.with(args{"dim": 1, "how": "median"}).refused(tensor.ErrValue))
}

func indexReductions(tensor.DType) []sample {
	return everyCombination(send([]int{6, 17}, 0, tensor.I64, []int{9}, []int{9, 17}))
}
