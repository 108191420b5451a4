package onnx

import (
	"cmp"
	"math"
	"slices"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

// These give a quantized model's answers, by arithmetic in floats.
var quantizers = family{
	"QuantizeLinear": {since: 10, inputs: "x y_scale y_zero_point?", run: quantize, attributes: defaults{
		"axis": 1, "block_size": 0, "output_dtype": typeCode(0), "precision": typeCode(0), "saturate": true,
	}},
	"DequantizeLinear": {since: 10, inputs: "x x_scale x_zero_point?", run: dequantize, attributes: defaults{
		"axis": 1, "block_size": 0, "output_dtype": typeCode(0),
	}},
	"DynamicQuantizeLinear": {since: 11, inputs: "x", outputs: 3, run: quantizeDynamically},
	"MatMulInteger":         {since: 10, inputs: "A B a_zero_point? b_zero_point?", run: matmulInteger},
	"ConvInteger":           {since: 10, inputs: "x w x_zero_point? w_zero_point?", attributes: sliding(defaults{"group": 1}), run: convInteger},
}

// spread returns input i, a scale or a zero point, as a d that broadcasts against the first input.
func (c *call) spread(i int, d tensor.DType) *tensor.Tensor {
	x, p := c.in[0], c.Cast(c.in[i], d)
	if p.Len() == 1 && c.int("block_size") == 0 {
		return c.Reshape(p)
	}
	axis := c.axis(c.int("axis"), x.Rank())
	if size := c.int("block_size"); size != 0 {
		c.require(size > 0 && p.Rank() == x.Rank() && p.Dim(axis) == (x.Dim(axis)-1)/size+1, "%s is %v, for blocks of %d in %v", c.names[i], p.Shape(), size, x.Shape())
		return c.Narrow(c.RepeatInterleave(p, min(size, x.Dim(axis)), axis), axis, 0, x.Dim(axis))
	}
	c.require(p.Rank() == 1 && p.Len() == x.Dim(axis), "%s is %v, for axis %d of %v", c.names[i], p.Shape(), axis, x.Shape())
	return c.Reshape(p, append(p.Shape(), slices.Repeat([]int{1}, x.Rank()-1-axis)...)...)
}

func quantize(c *call) *tensor.Tensor {
	to, precision := cmp.Or(c.in[2].DType(), c.dtype("output_dtype"), tensor.U8), cmp.Or(c.dtype("precision"), c.in[1].DType())
	y := c.widened(c.Div(c.Cast(c.in[0], precision), c.spread(1, precision)))
	if to.IsInteger() {
		y = c.Round(y)
	}
	if c.in[2] != nil {
		y = c.Add(y, c.spread(2, y.DType()))
	}
	if to.IsInteger() || c.flag("saturate") {
		return c.CastSaturating(y, to)
	}
	return c.Cast(y, to)
}

func dequantize(c *call) *tensor.Tensor {
	x := c.Cast(c.in[0], tensor.F32)
	if c.in[2] != nil {
		x = c.Sub(x, c.spread(2, tensor.F32))
	}
	return c.Cast(c.Mul(x, c.spread(1, tensor.F32)), cmp.Or(c.dtype("output_dtype"), c.in[1].DType()))
}

func quantizeDynamically(c *call) *tensor.Tensor {
	x := c.typed(0, 1<<tensor.F32, "f32")
	low, high := c.Clamp(c.Min(x, ops.AllDims), math.Inf(-1), 0), c.Relu(c.Max(x, ops.AllDims))
	scale := c.DivScalar(c.Sub(high, low), math.MaxUint8)
	scale = c.MaskedFill(scale, c.EqScalar(scale, 0), 1)
	zero := c.Round(c.Div(c.Neg(low), scale))
	c.also(scale, c.CastSaturating(zero, tensor.U8))
	return c.CastSaturating(c.Add(c.Round(c.Div(x, scale)), zero), tensor.U8)
}

// exactDepth is how many products of two 9-bit integers an F32 sums without rounding.
const exactDepth = 1 << 24 / (256 * 256)

func matmulInteger(c *call) *tensor.Tensor {
	var factors [2]*tensor.Tensor
	for i := range factors {
		c.ranked(i, 1, anyRank)
		factors[i] = c.Cast(c.typed(i, 1<<tensor.I8|1<<tensor.U8, "i8 or u8"), tensor.F32)
		if zero := c.in[2+i]; zero != nil {
			if i == 0 && zero.Rank() == 1 && zero.Len() > 1 { // One for each row.
				zero = c.Unsqueeze(zero, 1)
			}
			factors[i] = c.Sub(factors[i], c.Cast(zero, tensor.F32))
		}
	}
	a, b := factors[0], factors[1]
	depth, along := a.Dim(-1), max(b.Rank()-2, 0)
	c.require(depth == b.Dim(along), "A is %v and B is %v", a.Shape(), b.Shape())
	part := func(first int) *tensor.Tensor {
		n := min(exactDepth, depth-first)
		return c.Cast(c.Matmul(c.Narrow(a, -1, first, n), c.Narrow(b, along, first, n)), tensor.I32)
	}
	y := part(0)
	for first := exactDepth; first < depth && y.Len() > 0; first += exactDepth {
		y = c.Add(y, part(first))
	}
	return y
}

// convInteger sums in F32, which is exact while the sums stay below 2²³. The weight may have a zero point for each filter.
func convInteger(c *call) *tensor.Tensor {
	factors := make(list, 3) // There is no bias.
	for i := range 2 {
		c.ranked(i, 3, anyRank)
		factors[i] = c.Cast(c.typed(i, 1<<tensor.I8|1<<tensor.U8, "i8 or u8"), tensor.F32)
		if zero := c.in[2+i]; zero != nil {
			c.require(zero.Len() == 1 || i == 1 && zero.Len() == c.in[1].Dim(0), "%s is %v for the %s %v", c.names[2+i], zero.Shape(), c.names[i], c.in[i].Shape())
			shape := slices.Repeat([]int{1}, c.in[i].Rank())
			shape[0] = zero.Len()
			factors[i] = c.Sub(factors[i], c.Reshape(c.Cast(zero, tensor.F32), shape...))
		}
	}
	c.in = factors
	return c.Cast(c.Round(conv(c)), tensor.I32)
}
