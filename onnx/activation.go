package onnx

import (
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

var activations = family{
	"Relu":        unary(6, (*call).Relu),
	"Sigmoid":     unary(6, (*call).Sigmoid),
	"HardSwish":   unary(14, (*call).Hardswish),
	"Mish":        unary(18, (*call).Mish),
	"Softplus":    unary(1, softplus),
	"Softsign":    unary(1, (*call).Softsign),
	"PRelu":       binary(7, prelu),
	"Elu":         {since: 6, inputs: "X", attributes: defaults{"alpha": 1.0}, run: func(c *call) *tensor.Tensor { return c.Elu(c.in[0], c.float("alpha")) }},
	"LeakyRelu":   {since: 6, inputs: "X", attributes: defaults{"alpha": stored(0.01)}, run: func(c *call) *tensor.Tensor { return c.LeakyRelu(c.in[0], c.float("alpha")) }},
	"Selu":        {since: 6, inputs: "X", attributes: defaults{"alpha": stored(1.6732632), "gamma": stored(1.050701)}, run: selu},
	"HardSigmoid": {since: 6, inputs: "X", attributes: defaults{"alpha": stored(0.2), "beta": 0.5}, run: hardSigmoid},
	"Swish":       {since: 24, inputs: "X", attributes: defaults{"alpha": 1.0}, run: swish},
	"Gelu":        {since: 20, inputs: "X", attributes: defaults{"approximate": oneOf{"none", "tanh"}}, run: gelu},
	"Celu":        {since: 12, inputs: "X", attributes: defaults{"alpha": 1.0}, run: func(c *call) *tensor.Tensor { return c.Celu(c.in[0], c.float("alpha")) }},
	"Shrink":      {since: 9, inputs: "input", attributes: defaults{"bias": 0.0, "lambd": 0.5}, run: shrink},
	"SwiGLU":      {since: 28, inputs: "A B", attributes: defaults{"alpha": 1.0}, run: func(c *call) *tensor.Tensor { return c.Mul(swish(c), c.in[1]) }},
	"GeGLU":       {since: 29, inputs: "A B", attributes: defaults{"approximate": oneOf{"none", "tanh"}}, run: func(c *call) *tensor.Tensor { return c.Mul(gelu(c), c.in[1]) }},
	"Hardmax":     alongAxis(hardmax),
	"Softmax":     alongAxis((*call).Softmax),
	"LogSoftmax":  alongAxis((*call).LogSoftmax),

	"ThresholdedRelu": {since: 10, inputs: "X", attributes: defaults{"alpha": 1.0}, run: thresholdedRelu},
}

// stored rounds a default as the specification stores it.
func stored(value float32) float64 { return float64(value) }

// alongAxis is a softmax. Before opset 13 it spans the axis and all those after it, and the default is 1.
func alongAxis(f func(*call, *tensor.Tensor, int) *tensor.Tensor) operator {
	return operator{since: 1, inputs: "input", attributes: defaults{"axis": -1}, run: func(c *call) *tensor.Tensor {
		x, axis := c.in[0], c.int("axis")
		if c.node.Opset >= 13 {
			return f(c, x, axis)
		}
		if !c.has("axis") {
			axis = 1
		}
		return c.Reshape(f(c, c.matrix(x, axis), 1), x.Shape()...)
	}}
}

func hardmax(c *call, x *tensor.Tensor, axis int) *tensor.Tensor {
	return c.ScatterScalar(c.ZerosLike(x), axis, c.ArgMax(x, ops.Over(axis).KeepDims()), 1)
}

func thresholdedRelu(c *call) *tensor.Tensor {
	return c.Where(c.GtScalar(c.in[0], c.float("alpha")), c.in[0], c.ZerosLike(c.in[0]))
}

func shrink(c *call) *tensor.Tensor {
	x, bias, edge := c.real(c.in[0]), c.float("bias"), c.float("lambd")
	above := c.Where(c.GtScalar(x, edge), c.SubScalar(x, bias), c.ZerosLike(x))
	return c.Cast(c.Where(c.LtScalar(x, -edge), c.AddScalar(x, bias), above), c.in[0].DType())
}

// softplus has no threshold in ONNX. Above 40 the result is x even in F64.
func softplus(c *call, x *tensor.Tensor) *tensor.Tensor {
	return c.SoftplusWith(x, ops.SoftplusOptions{Threshold: 40})
}

// prelu broadcasts its slope from the right, where PyTorch's takes a vector to be by channel.
func prelu(c *call, x, slope *tensor.Tensor) *tensor.Tensor {
	slope = c.Expand(slope, x.Shape()...)
	if x.DType().IsFloat() && x.Rank() > 1 {
		return c.PRelu(x, slope)
	}
	return c.Where(c.LtScalar(x, 0), c.Mul(x, slope), x)
}

func selu(c *call) *tensor.Tensor {
	x := c.widened(c.in[0])
	return c.Cast(c.MulScalar(c.Elu(x, c.float("alpha")), c.float("gamma")), c.in[0].DType())
}

func hardSigmoid(c *call) *tensor.Tensor {
	x := c.widened(c.typed(0, ops.Floats, "floats"))
	return c.Cast(c.Clamp(c.AddScalar(c.MulScalar(x, c.float("alpha")), c.float("beta")), 0, 1), c.in[0].DType())
}

func swish(c *call) *tensor.Tensor {
	if c.float("alpha") == 1 {
		return c.Silu(c.in[0])
	}
	x := c.widened(c.in[0])
	return c.Cast(c.Mul(x, c.Sigmoid(c.MulScalar(x, c.float("alpha")))), c.in[0].DType())
}

func gelu(c *call) *tensor.Tensor {
	if c.text("approximate") == "tanh" {
		return c.GeluTanh(c.in[0])
	}
	return c.Gelu(c.in[0])
}
