package parity

import (
	"math/rand/v2"
	"slices"

	"github.com/ingot/ingot/tensor"
)

func indexOps() []op {
	writes := always(inPlace)
	return completed(slices.Concat([]op{
		{Name: "IndexSelect", Torch: "a[(slice(None),) * (dim % a.dim()) + (b.long(),)]", DTypes: unpacked, Call: picking(scope.IndexSelect), Samples: selections, Needs: nothing},
		{Name: "Embedding", Torch: "F.embedding(b, a)", DTypes: unpacked, Call: binary(scope.Embedding), Samples: embeddings, Needs: nothing},
		{Name: "Gather", Torch: "torch.gather(a, dim, b.long())", DTypes: unpacked, Call: picking(scope.Gather), Samples: gathers, Needs: nothing, Primitive: true},
		{Name: "ScatterInPlace", Torch: "a.scatter_(dim, b.long(), c)", DTypes: unpacked, Call: putting(scope.ScatterInPlace), Samples: scatters, Effect: writes, Needs: nothing, Primitive: true},
		{Name: "IndexCopyInPlace", Torch: "a.index_copy_(dim, b.long(), c)", DTypes: unpacked, Call: putting(scope.IndexCopyInPlace), Samples: indexCopies, Effect: writes, Needs: nothing},
	}, scatterOps(), coordinateOps(), rearrangeOps()))
}

func picking(f func(s scope, x *tensor.Tensor, dim int, index *tensor.Tensor) *tensor.Tensor) caller {
	return func(s scope, x operands) *tensor.Tensor { return f(s, x.in[0], x.int("dim"), x.in[1]) }
}

func putting(f func(s scope, dst *tensor.Tensor, dim int, index, src *tensor.Tensor)) caller {
	return func(s scope, x operands) *tensor.Tensor {
		f(s, x.in[0], x.int("dim"), x.in[1], x.in[2])
		return x.in[0]
	}
}

// pick is a sample that reads dimension dim of a table through an index of the given dtype and shape.
func pick(table []int, dim int, dtype tensor.DType, index ...int) sample {
	size := table[(dim+len(table))%len(table)]
	return of(in(wide, table...), in(below(size), index...).as(dtype)).with(args{"dim": dim})
}

// withFaults adds variants of the first sample: one with special values in its
// last input of the case's dtype, and some whose index is out of range.
func withFaults(samples ...sample) []sample {
	variant := func(note string, at int, f fill, d tensor.DType) sample {
		s := samples[0].noted(note)
		s.Inputs = slices.Clone(s.Inputs)
		s.Inputs[at].Fill, s.Inputs[at].DType = f, d
		return s
	}
	source, size := 2*(len(samples[0].Inputs)-2), float64(samples[0].Inputs[0].Shape[samples[0].Args.int("dim")])
	return append(samples,
		variant("edges", source, edges(1), 0).weighing(essential),
		variant("past-the-end", 1, cycle(0, size), tensor.I32).refused(tensor.ErrIndexRange),
		variant("negative", 1, cycle(-1, 0), tensor.I64).refused(tensor.ErrIndexRange),
		variant("high-bits", 1, cycle(0, 1<<32), tensor.I64).refused(tensor.ErrIndexRange),
	)
}

func selections(tensor.DType) []sample {
	return withFaults(
		pick([]int{9, 17}, 0, tensor.I64, 5), pick([]int{4, 33}, 1, tensor.I32, 65), pick([]int{3, 7, 16}, -2, tensor.I32, 2, 3),
		pick([]int{5, 3}, 0, tensor.I64), pick([]int{300}, 0, tensor.I32, 257), pick([]int{4, 3}, 0, tensor.I32, 0), pick([]int{4, 0}, 0, tensor.I64, 2),
		of(in(wide, 4, 3), in(below(3), 2).as(tensor.I32)).with(args{"dim": 2}).refused(tensor.ErrShape),
	)
}

func embeddings(tensor.DType) []sample {
	lookup := func(count, width int, dtype tensor.DType, ids ...int) sample {
		return pick([]int{count, width}, 0, dtype, ids...).with(nil)
	}
	return withFaults(
		lookup(11, 17, tensor.I32, 5), lookup(50, 64, tensor.I64, 2, 7), lookup(3, 257, tensor.I32, 1), lookup(7, 1, tensor.I64, 33),
		lookup(5, 8, tensor.I32), lookup(5, 8, tensor.I32, 0),
		of(in(wide, 4), in(below(4), 2).as(tensor.I32)).refused(tensor.ErrShape),
	)
}

func gathers(tensor.DType) []sample {
	return withFaults(
		pick([]int{5, 17}, 1, tensor.I64, 5, 9), pick([]int{9, 33}, 0, tensor.I32, 15, 33), pick([]int{4, 6, 16}, 1, tensor.I32, 3, 8, 15),
		pick([]int{3, 5}, -1, tensor.I64, 3, 65), pick([]int{300}, 0, tensor.I32, 257), pick([]int{4, 3}, 1, tensor.I32, 4, 0),
		pick([]int{5}, 0, tensor.I64), of(in(wide), in(below(1)).as(tensor.I64)).with(args{"dim": 0}), of(in(wide), in(below(1), 3).as(tensor.I32)).with(args{"dim": -1}),
		pick([]int{131, 300}, 1, tensor.I32, 131, 521).weighing(large),
		pick([]int{2, 3}, 1, tensor.I32, 4, 3).refused(tensor.ErrShape),
	)
}

// put is a sample that writes src along dim of dst. Since any one of the values
// for a repeated index may land, no line of the index has a repeat.
func put(dst []int, dim int, dtype tensor.DType, index, src []int) sample {
	size, along := dst[dim], min(dim, len(index)-1)
	inner := 1
	for _, n := range index[along+1:] {
		inner *= n
	}
	positions := func(_ *rand.Rand, _ tensor.DType, i int) uint64 {
		const step = 1009 // A prime above every size, so that its multiples visit each position once.
		j := i / inner % index[along]
		return uint64((j*step + i - j*inner + 1) % size)
	}
	return of(input{Shape: dst, Fill: wide, Distinct: true}, input{Shape: index, Fill: positions, DType: dtype, Distinct: true}, in(wide, src...)).with(args{"dim": dim})
}

func scatters(tensor.DType) []sample {
	scatter := func(dst []int, dim int, dtype tensor.DType, index ...int) sample {
		return put(dst, dim, dtype, index, index)
	}
	return withFaults(
		scatter([]int{5, 17}, 1, tensor.I64, 5, 9), scatter([]int{9, 33}, 0, tensor.I32, 4, 33), scatter([]int{3, 65}, 1, tensor.I32, 3, 65),
		put([]int{4, 8, 16}, 1, tensor.I32, []int{3, 5, 15}, []int{4, 6, 16}), scatter([]int{300}, 0, tensor.I64, 257), scatter([]int{4, 3}, 1, tensor.I32, 4, 0),
		of(in(wide), in(below(1)).as(tensor.I64), in(wide)).with(args{"dim": 0}), of(input{Shape: []int{5}, Fill: wide, Distinct: true}, in(below(5)).as(tensor.I32), in(wide)).with(args{"dim": -1}),
		scatter([]int{131, 521}, 1, tensor.I32, 131, 500).weighing(large),
		put([]int{4, 8}, 1, tensor.I32, []int{4, 5}, []int{4, 3}).refused(tensor.ErrShape),
	)
}

func indexCopies(tensor.DType) []sample {
	rows := func(dst []int, dim int, dtype tensor.DType, n int) sample {
		src := slices.Clone(dst)
		src[dim] = n
		return put(dst, dim, dtype, []int{n}, src)
	}
	return withFaults(
		rows([]int{9, 17}, 0, tensor.I64, 4), rows([]int{2, 3, 10, 16}, 2, tensor.I32, 1), rows([]int{2, 12, 64}, 1, tensor.I32, 5),
		rows([]int{3, 65}, 1, tensor.I64, 33), rows([]int{4, 3}, 0, tensor.I32, 0),
		put([]int{4, 8}, 0, tensor.I32, []int{2}, []int{3, 8}).refused(tensor.ErrShape),
	)
}
