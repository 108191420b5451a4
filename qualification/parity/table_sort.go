package parity

import (
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

func sortOps() []op {
	const (
		all  = ops.Bools | ops.Numbers
		sort = "torch.sort(a, dim=dim, descending=descending is True, stable=True)"
		top  = "first_sorted(a, k, dim, not smallest)"
	)
	sorted := func(s scope, x operands) (_, _ *tensor.Tensor) {
		return s.Sort(x.in[0], x.int("dim"), ops.SortOptions{Descending: x.bool("descending")})
	}
	argSort := func(s scope, x operands) *tensor.Tensor {
		return s.ArgSort(x.in[0], x.int("dim"), ops.SortOptions{Descending: x.bool("descending")})
	}
	topK := func(s scope, x operands) (_, _ *tensor.Tensor) {
		return s.TopK(x.in[0], x.int("k"), x.int("dim"), ops.TopKOptions{Smallest: x.bool("smallest")})
	}
	return []op{
		{Name: "Sort", Torch: sort + "[0]", Oracle: ordered, DTypes: all, Call: resultOf(0, sorted), Samples: sorts, Needs: nothing},
		{Name: "Sort.Indices", Torch: sort + "[1]", Oracle: ordered | counts, DTypes: all, Call: resultOf(1, sorted), Samples: sorts, Needs: nothing, Primitive: true},
		{Name: "ArgSort", Torch: sort + "[1]", Oracle: ordered | counts, DTypes: all, Call: argSort, Samples: sorts, Needs: nothing},
		{Name: "TopK", Torch: top + "[0]", Oracle: ordered, DTypes: all, Call: resultOf(0, topK), Samples: tops, Needs: nothing},
		{Name: "TopK.Indices", Torch: top + "[1]", Oracle: ordered | counts, DTypes: all, Call: resultOf(1, topK), Samples: tops, Needs: nothing},
	}
}

// resultOf calls an operation of two results for the i-th.
func resultOf(i int, f func(scope, operands) (_, _ *tensor.Tensor)) caller {
	return func(s scope, x operands) *tensor.Tensor {
		first, second := f(s, x)
		return []*tensor.Tensor{first, second}[i]
	}
}

func sorts(tensor.DType) []sample {
	up := func(f fill, dim int, shape ...int) sample { return of(in(f, shape...)).with(args{"dim": dim}) }
	down := func(f fill, dim int, shape ...int) sample {
		return of(in(f, shape...)).with(args{"dim": dim, "descending": true})
	}
	return []sample{
		up(wide, 1, 70, 3), down(wide, -1, 3, 48), up(wide, 1, 3, 49), down(wide, 0, 17, 5), up(wide, 1, 3, 9, 5), up(wide, 1, 4, 1),
		up(wide, 0, 1025), down(below(5), 1, 2, 520).noted("ties"),
		up(wide, 0), up(wide, 0, 2, 0), up(wide, 1, 2, 0), up(wide, 0, 9001).weighing(large),
		up(edges(1), 1, 2, 2*edgeCount).noted("edges").weighing(essential), down(edges(1), 1, 2, 2*edgeCount).noted("edges"),
		up(wide, 2, 2, 3).refused(tensor.ErrShape),
	}
}

func tops(tensor.DType) []sample {
	top := func(f fill, k, dim int, shape ...int) sample {
		return of(in(f, shape...)).with(args{"k": k, "dim": dim})
	}
	least := func(s sample) sample {
		s.Args["smallest"] = true
		return s
	}
	return []sample{
		top(wide, 1, 1, 70, 3), top(wide, 3, 1, 5, 3), least(top(wide, 5, -1, 3, 65)), top(wide, 2, 0, 17, 5), top(wide, 4, 1, 3, 9, 5),
		top(wide, 33, 0, 2100), least(top(wide, 300, 0, 2100)), top(below(5), 7, 1, 2, 520).noted("ties"),
		top(wide, 1, 0), top(wide, 0, 1, 2, 3), top(wide, 0, 1, 2, 0), top(wide, 2, 0, 2, 0),
		top(edges(1), 8, 1, 2, 2*edgeCount).noted("edges").weighing(essential),
		top(wide, 4, 1, 2, 3).refused(tensor.ErrValue), top(wide, -1, 1, 2, 3).refused(tensor.ErrValue), top(wide, 1, 2, 2, 3).refused(tensor.ErrShape),
	}
}
