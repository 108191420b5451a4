package parity

import (
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

func contractionOps() []op {
	row := func(name, torch string, call caller, samples ...sample) op {
		return op{Name: name, Torch: torch, DTypes: ops.Numbers, Tolerance: accumulated, Call: call, Needs: productNeed, Samples: func(tensor.DType) []sample { return samples }}
	}
	shapes := func(shapes ...[]int) (s sample) {
		for _, shape := range shapes {
			s.Inputs = append(s.Inputs, in(unit, shape...))
		}
		return s
	}
	type dims = []int
	einsum := func(equation string, sizes ...dims) sample { return shapes(sizes...).with(args{"equation": equation}) }
	// PyTorch widens integers for some equations and not for others. NumPy and ONNX never do.
	const torchEinsum = "torch.einsum(equation, *given(a, b, c)).to(a.dtype)"
	callEinsum := func(s scope, x operands) *tensor.Tensor { return s.Einsum(x.string("equation"), x.given()...) }
	scaled := func(s sample, alpha, beta float64) sample { return s.with(args{"alpha": alpha, "beta": beta}) }
	addend := shapes(dims{9}, dims{5, 7}, dims{7, 9})

	integers := row("Matmul.Integers", "a @ b", binary(scope.Matmul), product(5, 7, 9), product(2, 0, 3), product(0, 2, 3), shapes(dims{2, 1, 4, 9}, dims{3, 9, 5}), shapes(dims{2, 3, 9}, dims{9}))
	integers.DTypes = ops.Integers
	// Vectors that are rows of matrices have the strides and offsets of every layout.
	ofRows := func(m, n int) sample { return shapes(dims{3, m}, dims{2, n}).with(args{"row": 1}) }
	const torchVectors = "(a[row] if row else a, b[row] if row else b)"
	vectors := func(f func(s scope, a, b *tensor.Tensor) *tensor.Tensor) caller {
		return func(s scope, x operands) *tensor.Tensor {
			if i := x.int("row"); i > 0 {
				return f(s, s.Select(x.in[0], 0, i), s.Select(x.in[1], 0, i))
			}
			return f(s, x.in[0], x.in[1])
		}
	}
	outer := row("Outer", "torch.outer"+torchVectors, vectors(scope.Outer), shapes(dims{5}, dims{17}), ofRows(5, 17), shapes(dims{2, 2}, dims{2}).refused(tensor.ErrShape))
	outer.Needs = nil
	return []op{
		integers, outer,
		row("Gemm", "torch.addmm(c, a, b, alpha=math.floor(alpha), beta=math.floor(beta))", func(s scope, x operands) *tensor.Tensor {
			return s.Gemm(x.in[2], x.in[0], x.in[1], x.float("alpha"), x.float("beta"))
		}, scaled(shapes(dims{5, 7}, dims{7, 9}, dims{9}), 2, 3), scaled(of(in(unit, 5, 7), in(unit, 7, 9), in(edges(1), 9)).noted("edges"), 3, 0), scaled(shapes(dims{2, 0}, dims{0, 3}, dims{3}), 2, 3)),
		row("Bmm", "torch.bmm(a, b)", binary(scope.Bmm), shapes(dims{2, 5, 7}, dims{2, 7, 9}), shapes(dims{1, 5, 7}, dims{2, 7, 9}).refused(tensor.ErrShape)),
		row("Baddbmm", "torch.baddbmm(a, b, c)", ternary(scope.Baddbmm), shapes(dims{5, 9}, dims{2, 5, 7}, dims{2, 7, 9}), addend.refused(tensor.ErrShape)),
		row("Dot", "torch.dot"+torchVectors, vectors(scope.Dot), shapes(dims{17}, dims{17}), ofRows(17, 17), shapes(dims{0}, dims{0}), shapes(dims{2}, dims{3}).refused(tensor.ErrShape)),
		row("Einsum", torchEinsum, callEinsum,
			einsum("bij,bkj->kbi", dims{2, 5, 7}, dims{2, 9, 7}), einsum("...ij,...jA", dims{2, 1, 3, 4}, dims{3, 4, 5}), einsum("abj,jcd->dbca", dims{2, 3, 4}, dims{4, 2, 5}),
			einsum("ij,jk,k", dims{3, 4}, dims{4, 5}, dims{5}), einsum("iji,jk->", dims{3, 4, 3}, dims{4, 2}), einsum("ij,ij->i", dims{3, 1}, dims{3, 4}),
			einsum("...ii->", dims{2, 3, 3}), einsum(",i,j->ji", nil, dims{2}, dims{3}), einsum("ij,jk", dims{2, 0}, dims{0, 3}),
			einsum("ij,jk", dims{2, 3}, dims{4, 3}).refused(tensor.ErrShape), einsum("ii", dims{2, 3}).refused(tensor.ErrShape), einsum("i->j", dims{2}).refused(tensor.ErrValue),
		).affecting(always(strided)),
		moving("Einsum.View", torchEinsum, callEinsum, einsum("iji->ji", dims{3, 4, 3}), einsum("c...a", dims{2, 1, 3})).only(ops.Numbers).affecting(always(view)),
	}
}

func (o op) only(set ops.DTypes) op {
	o.DTypes = set
	return o
}

// productNeed says that products of integers are summed in I64.
func productNeed(d tensor.DType, a args) capability {
	if d.IsInteger() {
		return needsI64
	}
	return arithmetic(d, a)
}
