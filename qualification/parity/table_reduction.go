package parity

import (
	"maps"
	"math/rand/v2"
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
	varMean := func(s scope, x operands) (_, _ *tensor.Tensor) {
		return s.VarMean(x.in[0], x.axes(), x.float("correction"))
	}
	norm := func(s scope, x *tensor.Tensor, axes ops.Axes, p float64) *tensor.Tensor { return s.Norm(x, p, axes) }
	return []op{
		{Name: "Sum", Torch: "fold(torch.sum, a, dims, keep)", Oracle: widens, DTypes: all, Tolerance: accumulated, Call: folding(scope.Sum), Samples: folds(terms, nil), Needs: total, Primitive: true},
		{Name: "Prod", Torch: "fold(torch.prod, a, dims, keep)", Oracle: widens, DTypes: all, Tolerance: multiplied, Call: folding(scope.Prod), Samples: folds(factors, nil), Needs: total},
		{Name: "Mean", Torch: "fold(torch.mean, a, dims, keep)", DTypes: ops.Floats, Tolerance: mean, Call: folding(scope.Mean), Samples: folds(nearOne, nil)},
		{Name: "Max", Torch: "fold(torch.amax, a, dims, keep)", Oracle: ordered, DTypes: all, Tolerance: chosen, Call: folding(scope.Max), Samples: folds(anything, tensor.ErrShape)},
		{Name: "Min", Torch: "fold(torch.amin, a, dims, keep)", Oracle: ordered, DTypes: all, Tolerance: chosen, Call: folding(scope.Min), Samples: folds(anything, tensor.ErrShape)},
		{Name: "ArgMax", Torch: "fold(torch.argmax, a, dims, keep)", Oracle: ordered | counts, DTypes: ops.Numbers, Call: folding(scope.ArgMax), Samples: folds(anything, tensor.ErrShape), Primitive: true},
		{Name: "ArgMin", Torch: "fold(torch.argmin, a, dims, keep)", Oracle: ordered | counts, DTypes: ops.Numbers, Call: folding(scope.ArgMin), Samples: folds(anything, tensor.ErrShape)},
		{Name: "MaxDim", Torch: "fold(torch.amax, a, dims, keep)", Oracle: ordered, DTypes: all, Tolerance: chosen, Call: resultOf(0, foldingBoth(scope.MaxDim)), Samples: fewFolds(anything, tensor.ErrShape)},
		{Name: "MaxDim.Indices", Torch: "fold(index_of(torch.max), a, dims, keep)", Oracle: ordered | counts, DTypes: all, Call: resultOf(1, foldingBoth(scope.MaxDim)), Samples: fewFolds(anything, tensor.ErrShape)},
		{Name: "MinDim", Torch: "fold(torch.amin, a, dims, keep)", Oracle: ordered, DTypes: all, Tolerance: chosen, Call: resultOf(0, foldingBoth(scope.MinDim)), Samples: fewFolds(anything, tensor.ErrShape)},
		{Name: "MinDim.Indices", Torch: "fold(index_of(torch.min), a, dims, keep)", Oracle: ordered | counts, DTypes: all, Call: resultOf(1, foldingBoth(scope.MinDim)), Samples: fewFolds(anything, tensor.ErrShape)},

		{Name: "Any", Torch: "fold(torch.any, a != 0, dims, keep)", DTypes: all, Call: folding(scope.Any), Samples: fewFolds(rarely(1), nil), Needs: floatArithmetic},
		{Name: "All", Torch: "fold(torch.all, a != 0, dims, keep)", DTypes: all, Call: folding(scope.All), Samples: fewFolds(rarely(0), nil), Needs: floatArithmetic},
		{Name: "CountNonzero", Torch: "fold(torch.count_nonzero, a, dims, keep)", Oracle: counts, DTypes: all, Call: folding(scope.CountNonzero), Samples: fewFolds(func(int) fill { return below(3) }, nil), Needs: floatArithmetic},

		{Name: "Var", Torch: "fold(torch.var, a - (centre or 0), dims, keep, correction=correction)", DTypes: ops.Floats, Tolerance: mean, Call: foldingWith("correction", scope.Var), Samples: spreads},
		{Name: "Std", Torch: "fold(torch.std, a - (centre or 0), dims, keep, correction=correction)", DTypes: ops.Floats, Tolerance: mean, Call: foldingWith("correction", scope.Std), Samples: spreads},
		{Name: "VarMean", Torch: "fold(torch.var, a - (centre or 0), dims, keep, correction=correction)", DTypes: ops.Floats, Tolerance: mean, Call: resultOf(0, varMean), Samples: spreads},
		{Name: "VarMean.Mean", Torch: "fold(torch.mean, a, dims, keep)", DTypes: ops.Floats, Tolerance: mean, Call: resultOf(1, varMean), Samples: spreads},
		{Name: "Norm", Torch: "fold(lambda x, d, p: torch.linalg.vector_norm(x, p, d), a, dims, keep, p=p)", DTypes: ops.Floats, Tolerance: mean, Call: foldingWith("p", norm), Samples: norms},
		{Name: "LogSumExp", Torch: "fold(torch.logsumexp, a, dims, keep)", DTypes: ops.Floats, Tolerance: accumulated, Call: folding(scope.LogSumExp), Samples: fewFolds(func(int) fill { return uniform(-100, 100) }, nil)},
	}
}

// axes returns those that the arguments dims and keep stand for.
func (a args) axes() ops.Axes {
	axes := ops.AllDims
	if dims := a.ints("dims"); dims != nil {
		axes = ops.Over(dims...)
	}
	if a.bool("keep") {
		axes = axes.KeepDims()
	}
	return axes
}

func folding(f func(scope, *tensor.Tensor, ops.Axes) *tensor.Tensor) caller {
	return func(s scope, x operands) *tensor.Tensor { return f(s, x.in[0], x.axes()) }
}

func foldingWith(name string, f func(scope, *tensor.Tensor, ops.Axes, float64) *tensor.Tensor) caller {
	return func(s scope, x operands) *tensor.Tensor { return f(s, x.in[0], x.axes(), x.float(name)) }
}

func foldingBoth(f func(scope, *tensor.Tensor, ops.Axes) (_, _ *tensor.Tensor)) func(scope, operands) (_, _ *tensor.Tensor) {
	return func(s scope, x operands) (_, _ *tensor.Tensor) { return f(s, x.in[0], x.axes()) }
}

// total is the need of a reduction that accumulates integers in 64 bits.
func total(d tensor.DType, a args) capability {
	if d.IsFloat() {
		return arithmetic(d, a)
	}
	return needsI64
}

// A folder makes samples whose values suit the number of elements that are
// folded together. Folding none gives the error ofNone.
type folder struct {
	values func(folded int) fill
	ofNone error
}

func (f folder) over(shape []int, dims ...int) sample {
	n := 1
	for d, size := range shape {
		if dims == nil || slices.Contains(dims, d) || slices.Contains(dims, d-len(shape)) {
			n *= size
		}
	}
	s := of(in(f.values(n), shape...)).with(args{})
	if dims != nil {
		s.Args["dims"] = dims
	}
	if n == 0 {
		s.Err = f.ofNone
	}
	return s
}

// edges returns rows with NaN and infinities in them.
func (f folder) edges() sample {
	return of(in(spoiled(f.values(37), 37), spoiledRows, 37)).with(args{"dims": []int{1}}).noted("edges").weighing(essential)
}

// also returns s with one more argument.
func (s sample) also(name string, value any) sample {
	s.Args = maps.Clone(s.Args)
	s.Args[name] = value
	return s
}

// fewFolds is folds for an operation that is built on those of the first rows, which try the shapes.
func fewFolds(values func(folded int) fill, ofNone error) func(tensor.DType) []sample {
	f := folder{values, ofNone}
	return func(tensor.DType) []sample {
		return []sample{
			f.over([]int{9, 65}, -1).also("keep", true), f.over([]int{70, 16}, 0), f.over([]int{3, 4, 5}, 2, 0), f.over([]int{4099}),
			f.over(nil), f.over([]int{2, 0}, 0), f.over([]int{2, 0}, 1), f.over([]int{3, 30011}, 1).weighing(large),
			f.edges(), f.over([]int{2, 3}, 2).refused(tensor.ErrShape),
		}
	}
}

// rarely returns values of which about half of the folds have one that is 0, or 1, among the other.
func rarely(value float64) func(int) fill {
	return func(folded int) fill {
		return func(r *rand.Rand, d tensor.DType, _ int) uint64 {
			if r.IntN(3*folded/2+1) == 0 {
				return encode(d, value)
			}
			return encode(d, 1-value)
		}
	}
}

func spreads(d tensor.DType) (samples []sample) {
	for i, s := range fewFolds(func(int) fill { return positive }, nil)(d) {
		samples = append(samples, s.also("correction", []float64{1, 0, 2.5}[i%3]))
	}
	far := of(in(uniform(100, 101), 9, 65)).with(args{"dims": []int{1}, "correction": 1.0}).noted("far")
	// PyTorch loses digits to such a mean, so it is asked about the values less 100, which is exact.
	return append(samples, far.also("centre", 100), far.also("correction", 70.0), of(in(cycle(0.1), 9, 65)).with(far.Args).noted("constant"))
}

func norms(d tensor.DType) (samples []sample) {
	f := folder{values: func(int) fill { return unit }}
	for _, s := range fewFolds(f.values, nil)(d) {
		samples = append(samples, s.also("p", 2.0))
	}
	for _, p := range []float64{0, 1, 3, 0.5, -1.5, inf, -inf} {
		empty := f.over([]int{2, 0}, 1).also("p", p)
		if p < 0 || p == inf {
			empty.Err = tensor.ErrShape
		}
		samples = append(samples, f.edges().also("p", p).weighing(ordinary), empty)
	}
	return append(samples, f.over([]int{3}).also("p", nan).refused(tensor.ErrValue))
}

func folds(values func(folded int) fill, ofNone error) func(tensor.DType) []sample {
	f := folder{values, ofNone}
	over, keep := f.over, func(s sample) sample { return s.also("keep", true) }
	return func(tensor.DType) []sample {
		return []sample{
			over([]int{3, 17}, 1), over([]int{5, 15}, -1), over([]int{4, 64}, 1), keep(over([]int{9, 65}, 1)), over([]int{2, 257}, 1), over([]int{70, 3}, 1),
			over([]int{17, 3}, 0), keep(over([]int{31, 33}, 0)), over([]int{5, 130}, 0), over([]int{300, 16}, 0),
			over([]int{7, 9}), keep(over([]int{3, 4, 5})), over([]int{3, 9, 5}, 1), over([]int{3, 4, 5, 6}, 0, 2), over([]int{3, 4, 5}, 2, 0), over([]int{4, 1}, 1),
			over([]int{3, 5}, []int{}...), over(nil), over([]int{1}, 0), over([]int{1025}), over([]int{4099}, 0),
			over([]int{2, 0}, 0), over([]int{2, 0}, 1), over([]int{0}),
			over([]int{70001}).weighing(large), over([]int{3, 30011}, 1).weighing(large), over([]int{20011, 5}, 0).weighing(large), over([]int{521, 257}, 1).weighing(large),
			f.edges(),
			of(in(spoiled(values(spoiledRows), 37), spoiledRows, 37)).with(args{"dims": []int{0}}).noted("edges"),
			of(in(cycle(0, 1, 1, 0, 1), 3, 300)).with(args{"dims": []int{1}}).noted("ties"),
			over([]int{2, 3}, 2).refused(tensor.ErrShape), over([]int{2, 3}, 1, -1).refused(tensor.ErrShape),
		}
	}
}
