package parity

import (
	"slices"

	"github.com/ingot/ingot/tensor"
)

func shapeOps() []op {
	joining := func(f func(scope, []*tensor.Tensor, int) *tensor.Tensor) caller {
		return func(s scope, x operands) *tensor.Tensor { return f(s, x.given(), x.int("dim")) }
	}
	flatten := viewOp("Flatten", "a.flatten(first, last)", args{"first": 2, "last": 0}, args{"first": 0, "last": -1}, args{"first": 1, "last": 2}, args{"first": 1, "last": 1}).
		calling(func(s scope, x operands) *tensor.Tensor { return s.Flatten(x.in[0], x.int("first"), x.int("last")) })
	flatten.Effect = func(x operands) effect {
		if _, err := x.in[0].Operand().View(-1); err != nil && x.int("last") == -1 {
			return fresh | repacks
		}
		return view
	}
	// The rows of operations that give several views return the part-th.
	return completed([]op{
		{Name: "Concat", Torch: "torch.cat(given(a, b, c), dim)", DTypes: unpacked, Call: joining(scope.Concat), Samples: concatenations, Needs: nothing},
		{Name: "Stack", Torch: "torch.stack(given(a, b, c), dim)", DTypes: unpacked, Call: joining(scope.Stack), Samples: stacks, Needs: nothing},
		viewOp("Split", "a.split(size, dim)[-1]", args{"dim": 3, "size": 2}, args{"dim": 2, "size": 4}, args{"dim": 0, "size": 3}, args{"dim": -1, "size": 99}).
			calling(func(s scope, x operands) *tensor.Tensor {
				pieces := s.Split(x.in[0], x.int("size"), x.int("dim"))
				return pieces[len(pieces)-1]
			}),
		viewOp("SplitWithSizes", "a.split_with_sizes(sizes, dim)[part]", args{"dim": 2, "sizes": []int{2, 3}, "part": 0},
			args{"dim": 2, "sizes": []int{1, 0, 5}, "part": 2}, args{"dim": -3, "sizes": []int{3, 1}, "part": 0}, args{"dim": 0, "sizes": []int{4, 0}, "part": 1},
		).calling(func(s scope, x operands) *tensor.Tensor {
			return s.SplitWithSizes(x.in[0], x.ints("sizes"), x.int("dim"))[x.int("part")]
		}),
		viewOp("Chunk", "a.chunk(chunks, dim)[-1]", args{"dim": 3, "chunks": 2}, args{"dim": 2, "chunks": 4}, args{"dim": 0, "chunks": 3}, args{"dim": -1, "chunks": 99}, args{"dim": 1, "chunks": 1}).
			calling(func(s scope, x operands) *tensor.Tensor {
				chunks := s.Chunk(x.in[0], x.int("chunks"), x.int("dim"))
				return chunks[len(chunks)-1]
			}),
		viewOp("Unbind", "a.unbind(dim)[part]", args{"dim": 3, "part": 0}, args{"dim": 0, "part": 3}, args{"dim": -1, "part": 2}).
			calling(func(s scope, x operands) *tensor.Tensor { return s.Unbind(x.in[0], x.int("dim"))[x.int("part")] }),
		flatten,
		viewOp("Unflatten", "a.unflatten(dim, sizes)", args{"dim": 2, "sizes": []int{4, -1}}, args{"dim": 2, "sizes": []int{2, 3}}, args{"dim": -3, "sizes": []int{-1, 1, 2}}).
			calling(func(s scope, x operands) *tensor.Tensor {
				return s.Unflatten(x.in[0], x.int("dim"), x.ints("sizes")...)
			}),
		viewOp("MoveDim", "a.movedim(source, to)", args{"source": 0, "to": 3}, args{"source": 0, "to": -1}, args{"source": 2, "to": 0}, args{"source": 1, "to": 1}).
			calling(func(s scope, x operands) *tensor.Tensor { return s.MoveDim(x.in[0], x.int("source"), x.int("to")) }),
		{
			Name: "BroadcastTensors", Torch: "torch.broadcast_tensors(a, b)[0]", DTypes: unpacked, Effect: always(view), Needs: nothing, Mixes: true,
			Call: func(s scope, x operands) *tensor.Tensor { return s.BroadcastTensors(x.in[0], x.in[1])[0] },
			Samples: func(tensor.DType) []sample {
				return []sample{alike([]int{4, 1}, []int{2, 1, 3}), alike(nil, []int{0, 2}), alike([]int{2}, []int{3}).refused(tensor.ErrShape)}
			},
		},
	})
}

// given returns the inputs up to the last that was not left out, and always the first.
func (x operands) given() []*tensor.Tensor {
	n := len(x.in)
	for n > 1 && x.in[n-1] == nil {
		n--
	}
	return slices.Clone(x.in[:n])
}

// alike is a sample with an input of the case's dtype for each shape.
func alike(shapes ...[]int) (s sample) {
	for _, shape := range shapes {
		s.Inputs = append(s.Inputs, in(wide, shape...))
	}
	return s
}

func concatenations(tensor.DType) []sample {
	join := func(dim int, shapes ...[]int) sample { return alike(shapes...).with(args{"dim": dim}) }
	return []sample{
		join(1, []int{3, 17}, []int{3, 1}, []int{3, 32}), join(0, []int{2, 33}, []int{0, 33}, []int{5, 33}), join(-2, []int{2, 3, 16}, []int{2, 1, 16}),
		join(0, []int{7}), join(1, []int{0, 2}, []int{0, 3}),
		of(in(edges(1), 2, edgeCount), in(edges(2), 2, 7)).noted("edges").with(args{"dim": 1}),
		join(0, []int{2, 3}, []int{2, 4}).refused(tensor.ErrShape), join(1, []int{2, 3}, []int{2}).refused(tensor.ErrShape), join(0, nil, nil).refused(tensor.ErrShape),
	}
}

func stacks(tensor.DType) []sample {
	stack := func(dim, n int, shape ...int) sample {
		return alike(slices.Repeat([][]int{shape}, n)...).with(args{"dim": dim})
	}
	return []sample{
		stack(0, 3, 3, 17), stack(-1, 2, 5, 9), stack(1, 2, 2, 32), stack(0, 3), stack(1, 2, 0, 2),
		stack(3, 2, 2, 2).refused(tensor.ErrShape), alike([]int{2}, []int{3}).with(args{"dim": 0}).refused(tensor.ErrShape),
	}
}
