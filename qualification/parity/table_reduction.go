package parity

import (
	"slices"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

// multiplied is for products of [factors]. Each that is not ±1 rounds by half an ulp, and there are fewer than 128.
var multiplied = tolerance{ulps: 64}

func reductionOps() []op {
	const all = ops.Bools | ops.Numbers
	mean := tolerance{ulps: accumulated.ulps, anyZero: true}
	nearOne, anything := func(int) fill { return uniform(0.5, 1.5) }, func(int) fill { return wide }
	return []op{
		{Name: "Sum", Torch: "fold(torch.sum, a, dims, keep)", Oracle: widens, DTypes: all, Tolerance: accumulated, Call: folding(scope.Sum), Samples: folds(terms, nil), Needs: total, Primitive: true},
		{Name: "Prod", Torch: "fold(torch.prod, a, dims, keep)", Oracle: widens, DTypes: all, Tolerance: multiplied, Call: folding(scope.Prod), Samples: folds(factors, nil), Needs: total},
		{Name: "Mean", Torch: "fold(torch.mean, a, dims, keep)", DTypes: ops.Floats, Tolerance: mean, Call: folding(scope.Mean), Samples: folds(nearOne, nil)},
		{Name: "Max", Torch: "fold(torch.amax, a, dims, keep)", Oracle: ordered, DTypes: all, Tolerance: chosen, Call: folding(scope.Max), Samples: folds(anything, tensor.ErrShape)},
		{Name: "Min", Torch: "fold(torch.amin, a, dims, keep)", Oracle: ordered, DTypes: all, Tolerance: chosen, Call: folding(scope.Min), Samples: folds(anything, tensor.ErrShape)},
		{Name: "ArgMax", Torch: "fold(torch.argmax, a, dims, keep)", Oracle: ordered | counts, DTypes: ops.Numbers, Call: folding(scope.ArgMax), Samples: folds(anything, tensor.ErrShape), Primitive: true},
		{Name: "ArgMin", Torch: "fold(torch.argmin, a, dims, keep)", Oracle: ordered | counts, DTypes: ops.Numbers, Call: folding(scope.ArgMin), Samples: folds(anything, tensor.ErrShape)},
	}
}

func folding(f func(scope, *tensor.Tensor, ops.Axes) *tensor.Tensor) caller {
	return func(s scope, x operands) *tensor.Tensor {
		axes := ops.AllDims
		if dims := x.ints("dims"); dims != nil {
			axes = ops.Over(dims...)
		}
		if arg[bool](x.args, "keep") {
			axes = axes.KeepDims()
		}
		return f(s, x.in[0], axes)
	}
}

// total is the need of a reduction that accumulates integers in 64 bits.
func total(d tensor.DType, a args) capability {
	if d.IsFloat() {
		return arithmetic(d, a)
	}
	return needsI64
}

// folds returns samples whose values suit the number of elements that are
// folded together. Folding none gives the error ofNone.
func folds(values func(folded int) fill, ofNone error) func(tensor.DType) []sample {
	over := func(shape []int, dims ...int) sample {
		n := 1
		for d, size := range shape {
			if dims == nil || slices.Contains(dims, d) || slices.Contains(dims, d-len(shape)) {
				n *= size
			}
		}
		s := of(in(values(n), shape...)).with(args{})
		if dims != nil {
			s.Args["dims"] = dims
		}
		if n == 0 {
			s.Err = ofNone
		}
		return s
	}
	keep := func(s sample) sample {
		s.Args["keep"] = true
		return s
	}
	return func(tensor.DType) []sample {
		return []sample{
			over([]int{3, 17}, 1), over([]int{5, 15}, -1), over([]int{4, 64}, 1), keep(over([]int{9, 65}, 1)), over([]int{2, 257}, 1), over([]int{70, 3}, 1),
			over([]int{17, 3}, 0), keep(over([]int{31, 33}, 0)), over([]int{5, 130}, 0), over([]int{300, 16}, 0),
			over([]int{7, 9}), keep(over([]int{3, 4, 5})), over([]int{3, 9, 5}, 1), over([]int{3, 4, 5, 6}, 0, 2), over([]int{3, 4, 5}, 2, 0), over([]int{4, 1}, 1),
			over([]int{3, 5}, []int{}...), over(nil), over([]int{1}, 0), over([]int{1025}), over([]int{4099}, 0),
			over([]int{2, 0}, 0), over([]int{2, 0}, 1), over([]int{0}),
			over([]int{70001}).weighing(large), over([]int{3, 30011}, 1).weighing(large), over([]int{20011, 5}, 0).weighing(large), over([]int{521, 257}, 1).weighing(large),
			of(in(spoiled(values(37), 37), spoiledRows, 37)).with(args{"dims": []int{1}}).noted("edges").weighing(essential),
			of(in(spoiled(values(spoiledRows), 37), spoiledRows, 37)).with(args{"dims": []int{0}}).noted("edges"),
			of(in(cycle(0, 1, 1, 0, 1), 3, 300)).with(args{"dims": []int{1}}).noted("ties"),
			over([]int{2, 3}, 2).refused(tensor.ErrShape), over([]int{2, 3}, 1, -1).refused(tensor.ErrShape),
		}
	}
}
