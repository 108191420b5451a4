package onnx

import (
	"math"

	"github.com/ingot/ingot/tensor"
)

var arithmetic = family{
	"Add":  binary(7, (*call).Add),
	"Sub":  binary(7, (*call).Sub),
	"Mul":  binary(7, (*call).Mul),
	"Div":  binary(7, div),
	"Pow":  binary(7, pow),
	"Mod":  {since: 10, inputs: "A B", attributes: defaults{"fmod": false}, run: mod},
	"Max":  variadic((*call).Maximum),
	"Min":  variadic((*call).Minimum),
	"Sum":  variadic((*call).Add),
	"Mean": {since: 6, inputs: "data...", run: func(c *call) *tensor.Tensor { return c.DivScalar(c.foldInputs((*call).Add), len(c.in)) }},
	"Clip": {since: 6, inputs: "input min? max?", attributes: defaults{"min": -math.MaxFloat32, "max": math.MaxFloat32}, run: clip},

	"Abs":        unary(6, (*call).Abs),
	"Neg":        unary(6, (*call).Neg),
	"Sign":       unary(9, sign),
	"Ceil":       unary(6, (*call).Ceil),
	"Floor":      unary(6, (*call).Floor),
	"Round":      unary(11, (*call).Round),
	"Reciprocal": unary(6, (*call).Reciprocal),
	"Sqrt":       unary(6, (*call).Sqrt),
	"Exp":        unary(6, (*call).Exp),
	"Log":        unary(6, (*call).Log),
	"Expm1":      unary(29, (*call).Expm1),
	"Log1p":      unary(29, (*call).Log1p),
	"Erf":        unary(9, (*call).Erf),
	"Sin":        unary(7, (*call).Sin),
	"Cos":        unary(7, (*call).Cos),
	"Tan":        unary(7, (*call).Tan),
	"Asin":       unary(7, (*call).Asin),
	"Acos":       unary(7, (*call).Acos),
	"Atan":       unary(7, (*call).Atan),
	"Sinh":       unary(9, (*call).Sinh),
	"Cosh":       unary(9, (*call).Cosh),
	"Tanh":       unary(6, (*call).Tanh),
	"Asinh":      unary(9, (*call).Asinh),
	"Acosh":      unary(9, (*call).Acosh),
	"Atanh":      unary(9, (*call).Atanh),
}

var logic = family{
	"Equal":          binary(7, (*call).Eq),
	"Greater":        binary(7, (*call).Gt),
	"GreaterOrEqual": binary(12, (*call).Ge),
	"Less":           binary(7, (*call).Lt),
	"LessOrEqual":    binary(12, (*call).Le),
	"IsNaN":          unary(9, func(c *call, x *tensor.Tensor) *tensor.Tensor { return c.IsNaN(c.widened(x)) }),
	"IsInf":          {since: 10, inputs: "X", attributes: defaults{"detect_negative": true, "detect_positive": true}, run: isInf},
	"Where":          {since: 9, inputs: "condition X Y", run: func(c *call) *tensor.Tensor { return c.Where(c.in[0], c.in[1], c.in[2]) }},

	"And":        binary(7, (*call).LogicalAnd),
	"Or":         binary(7, (*call).LogicalOr),
	"Xor":        binary(7, (*call).LogicalXor),
	"Not":        unary(1, (*call).LogicalNot),
	"BitwiseAnd": binary(18, (*call).BitwiseAnd),
	"BitwiseOr":  binary(18, (*call).BitwiseOr),
	"BitwiseXor": binary(18, (*call).BitwiseXor),
	"BitwiseNot": unary(18, (*call).BitwiseNot),
	"BitShift":   {since: 11, inputs: "X Y", attributes: defaults{"direction": required{oneOf{"LEFT", "RIGHT"}}}, run: bitShift},
}

var conversions = family{
	"Cast":     {since: 6, inputs: "input", attributes: defaults{"to": required{typeCode(0)}, "saturate": true, "round_mode": roundModes}, run: func(c *call) *tensor.Tensor { return c.cast(c.dtype("to")) }},
	"CastLike": {since: 15, inputs: "input ~target_type", attributes: defaults{"saturate": true, "round_mode": roundModes}, run: func(c *call) *tensor.Tensor { return c.cast(c.in[1].DType()) }},
}

// The rounding mode is only for FLOAT8E8M0, which ingot does not have.
var roundModes = oneOf{"up", "down", "nearest"}

type binaryFunc = func(c *call, a, b *tensor.Tensor) *tensor.Tensor

func unary(since int, f func(*call, *tensor.Tensor) *tensor.Tensor) operator {
	return operator{since: since, inputs: "X", run: func(c *call) *tensor.Tensor { return f(c, c.in[0]) }}
}

func binary(since int, f binaryFunc) operator {
	return operator{since: since, inputs: "A B", run: func(c *call) *tensor.Tensor { return f(c, c.in[0], c.in[1]) }}
}

func variadic(f binaryFunc) operator {
	return operator{since: 6, inputs: "data...", run: func(c *call) *tensor.Tensor { return c.foldInputs(f) }}
}

func (c *call) foldInputs(f binaryFunc) *tensor.Tensor {
	y := c.in[0]
	for _, x := range c.in[1:] {
		y = f(c, y, x)
	}
	return y
}

func div(c *call, a, b *tensor.Tensor) *tensor.Tensor {
	if a.DType().IsInteger() {
		return c.TruncDiv(a, b)
	}
	return c.Div(a, b)
}

func mod(c *call) *tensor.Tensor {
	if c.flag("fmod") {
		return c.Fmod(c.in[0], c.in[1])
	}
	return c.Remainder(c.in[0], c.in[1])
}

// clip has its bounds as attributes before opset 11, and then even the defaults are finite.
func clip(c *call) *tensor.Tensor {
	if c.node.Opset >= 11 && !c.has("min") && !c.has("max") {
		return c.ClampTensor(c.in[0], c.single(1), c.single(2))
	}
	c.require(c.in[1] == nil && c.in[2] == nil, "the bounds are inputs from opset 11 on, and attributes before")
	return c.Clamp(c.in[0], c.float("min"), c.float("max"))
}

// pow has the dtype of its base, whatever that of its exponent.
func pow(c *call, x, y *tensor.Tensor) *tensor.Tensor {
	in := func(d tensor.DType) *tensor.Tensor { return c.Cast(c.Pow(c.Cast(x, d), c.Cast(y, d)), x.DType()) }
	switch {
	case x.DType() == y.DType():
		return c.Pow(x, y)
	case x.DType().IsFloat():
		return in(common(x, y))
	case y.DType().IsInteger():
		return in(tensor.I64)
	}
	// A power that is a hair too small would be truncated to the integer below, so whole exponents stay in integers.
	return c.Where(c.Eq(y, c.Trunc(y)), in(tensor.I64), in(tensor.F64))
}

// sign keeps NaN, where PyTorch's gives 0.
func sign(c *call, x *tensor.Tensor) *tensor.Tensor {
	if !x.DType().IsFloat() {
		return c.Sign(x)
	}
	return c.Where(c.IsNaN(x), x, c.Sign(x))
}

func isInf(c *call) *tensor.Tensor {
	switch x, negative, positive := c.widened(c.in[0]), c.flag("detect_negative"), c.flag("detect_positive"); {
	case negative && positive:
		return c.IsInf(x)
	case negative:
		return c.EqScalar(x, math.Inf(-1))
	case positive:
		return c.EqScalar(x, math.Inf(1))
	default:
		return c.Zeros(x.Device(), tensor.Bool, x.Shape()...)
	}
}

func bitShift(c *call) *tensor.Tensor {
	if c.text("direction") == "LEFT" {
		return c.BitwiseLeftShift(c.in[0], c.in[1])
	}
	return c.BitwiseRightShift(c.in[0], c.in[1])
}

func (c *call) cast(to tensor.DType) *tensor.Tensor {
	if c.flag("saturate") && (to == tensor.F8E4M3 || to == tensor.F8E5M2) {
		return c.CastSaturating(c.in[0], to)
	}
	return c.Cast(c.in[0], to)
}
