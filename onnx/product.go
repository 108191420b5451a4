package onnx

import (
	"math"

	"github.com/ingot/ingot/tensor"
)

var products = family{
	"MatMul": binary(1, (*call).Matmul),
	"Gemm":   {since: 7, inputs: "A B C?", attributes: defaults{"alpha": 1.0, "beta": 1.0, "transA": false, "transB": false}, run: gemm},
	"Einsum": {since: 12, inputs: "Inputs...", attributes: defaults{"equation": required{""}}, run: func(c *call) *tensor.Tensor { return c.Einsum(c.text("equation"), c.in...) }},
}

func gemm(c *call) *tensor.Tensor {
	a, b, alpha, beta := c.ranked(0, 1, anyRank), c.ranked(1, 2, 2), c.float("alpha"), c.float("beta")
	if c.node.Opset < 29 {
		c.ranked(0, 2, 2)
	}
	if c.flag("transA") && a.Rank() > 1 {
		a = c.Transpose(a, -1, -2)
	}
	if c.flag("transB") {
		b = c.Transpose(b, 0, 1)
	}
	natural := func(x float64) bool { return x >= 0 && x == math.Trunc(x) }
	if a.DType().IsInteger() && !(natural(alpha) && natural(beta)) {
		in := c.castAll(tensor.F64, c.in[2], a, b)
		return c.Cast(c.Gemm(in[0], in[1], in[2], alpha, beta), a.DType())
	}
	return c.Gemm(c.in[2], a, b, alpha, beta)
}
