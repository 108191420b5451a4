package parity

import "github.com/ingot/ingot/tensor"

func viewOps() []op {
	shape := func(sizes ...int) args { return args{"shape": sizes} }
	reshape := viewOp("Reshape", "a.reshape(shape)", shape(5, 5), shape(-1), shape(6, 4), shape(4, 2, 3))
	reshape.Call = func(s scope, x operands) *tensor.Tensor { return s.Reshape(x.in[0], x.ints("shape")...) }
	reshape.Effect = func(x operands) effect {
		if _, err := x.in[0].Operand().View(x.ints("shape")...); err != nil {
			return fresh | repacks
		}
		return view
	}
	return completed([]op{
		viewOp("Narrow", "a.narrow(dim, start, length)", args{"dim": 0, "start": 3, "length": 2},
			args{"dim": 2, "start": 1, "length": 4}, args{"dim": 0, "start": -3, "length": 2}, args{"dim": -1, "start": 6, "length": 0},
		).calling(func(s scope, x operands) *tensor.Tensor {
			return s.Narrow(x.in[0], x.int("dim"), x.int("start"), x.int("length"))
		}),
		viewOp("Slice", "a[(slice(None),) * dim + (slice(start, stop, step),)]", args{"dim": 3, "start": 0, "stop": 1, "step": 1},
			args{"dim": 2, "start": 1, "stop": 99, "step": 2}, args{"dim": 0, "start": -3, "stop": -1, "step": 1}, args{"dim": 0, "start": 3, "stop": 1, "step": 1},
		).calling(func(s scope, x operands) *tensor.Tensor {
			return s.Slice(x.in[0], x.int("dim"), x.int("start"), x.int("stop"), x.int("step"))
		}),
		viewOp("Select", "a.select(dim, index)", args{"dim": 0, "index": 4}, args{"dim": 0, "index": 2}, args{"dim": -1, "index": -1}).
			calling(func(s scope, x operands) *tensor.Tensor { return s.Select(x.in[0], x.int("dim"), x.int("index")) }),
		viewOp("Transpose", "a.transpose(dim0, dim1)", args{"dim0": 0, "dim1": 3}, args{"dim0": 0, "dim1": -1}, args{"dim0": 1, "dim1": 1}).
			calling(func(s scope, x operands) *tensor.Tensor { return s.Transpose(x.in[0], x.int("dim0"), x.int("dim1")) }),
		viewOp("Permute", "a.permute(dims)", args{"dims": []int{0, 0, 1}}, args{"dims": []int{2, 0, 1}}, args{"dims": []int{1, -1, 0}}).
			calling(func(s scope, x operands) *tensor.Tensor { return s.Permute(x.in[0], x.ints("dims")...) }),
		viewOp("Squeeze", "a.squeeze(dim)", args{"dim": 0}, args{"dim": 1}, args{"dim": -2}).
			calling(func(s scope, x operands) *tensor.Tensor { return s.Squeeze(x.in[0], x.int("dim")) }),
		viewOp("Unsqueeze", "a.unsqueeze(dim)", args{"dim": 4}, args{"dim": 0}, args{"dim": -1}).
			calling(func(s scope, x operands) *tensor.Tensor { return s.Unsqueeze(x.in[0], x.int("dim")) }),
		viewOp("Expand", "a.expand(shape)", shape(8, 1, 6), shape(4, 3, 6), shape(2, -1, 5, -1), shape(4, 0, 6)).
			calling(func(s scope, x operands) *tensor.Tensor { return s.Expand(x.in[0], x.ints("shape")...) }),
		viewOp("View", "a.view(shape)", shape(5, 5), shape(2, 2, 6), shape(4, -1, 3)).
			calling(func(s scope, x operands) *tensor.Tensor { return s.View(x.in[0], x.ints("shape")...) }),
		viewOp("Diagonal", "a.diagonal(offset, dim0, dim1)", args{"offset": 0, "dim0": 0, "dim1": -3},
			args{"offset": 0, "dim0": 0, "dim1": 2}, args{"offset": 3, "dim0": 0, "dim1": -1}, args{"offset": -1, "dim0": 2, "dim1": 0}, args{"offset": 9, "dim0": 1, "dim1": 2},
		).calling(func(s scope, x operands) *tensor.Tensor {
			return s.Diagonal(x.in[0], x.int("offset"), x.int("dim0"), x.int("dim1"))
		}),
		reshape,
	})
}

// viewOp is a row that takes views of a [4, 1, 6] tensor, one of which does not fit it.
func viewOp(name, torch string, misfit args, fitting ...args) op {
	x := of(in(wide, 4, 1, 6))
	return op{Name: name, Torch: torch, DTypes: unpacked, Effect: always(view), Needs: nothing, Samples: func(tensor.DType) (samples []sample) {
		for _, a := range fitting {
			samples = append(samples, x.with(a))
		}
		return append(samples, x.with(misfit).refused(tensor.ErrShape))
	}}
}

func (o op) calling(call caller) op {
	o.Call = call
	return o
}
