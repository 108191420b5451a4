package onnx

import (
	"math"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

var reductions = family{
	"ReduceSum":       reduction((*call).Sum),
	"ReduceProd":      reduction((*call).Prod),
	"ReduceMean":      reduction(mean),
	"ReduceMax":       reduction(extreme((*call).Max, -1)),
	"ReduceMin":       reduction(extreme((*call).Min, +1)),
	"ReduceL1":        reduction(l1),
	"ReduceL2":        reduction(l2),
	"ReduceSumSquare": reduction(sumSquare),
	"ReduceLogSum":    reduction(logSum),
	"ReduceLogSumExp": reduction(logSumExp),

	"ArgMax":  position((*call).ArgMax),
	"ArgMin":  position((*call).ArgMin),
	"CumSum":  scan(11, (*call).CumSumWith),
	"CumProd": scan(26, (*call).CumProdWith),
	// Any order will do if sorted is 0, so the result is sorted all the same.
	"TopK": {since: 1, inputs: "X #K?", outputs: 2, attributes: defaults{"k": 0, "axis": -1, "largest": true, "sorted": true}, run: topK},
}

type fold = func(c *call, x *tensor.Tensor, axes ops.Axes) *tensor.Tensor

// reduction gives f's result the dtype of the data. With noop_with_empty_axes
// nothing is folded, but the elementwise steps, such as a square, still apply.
func reduction(f fold) operator {
	attributes := defaults{"axes": []int(nil), "keepdims": true, "noop_with_empty_axes": false}
	return operator{since: 1, inputs: "data #axes?", attributes: attributes, run: func(c *call) *tensor.Tensor {
		x, axes := c.in[0], ops.AllDims
		if dims := c.readIntsOr(1); len(dims) > 0 || c.flag("noop_with_empty_axes") {
			axes = ops.Over(dims...)
		}
		return c.Cast(f(c, x, c.keeping(axes)), x.DType())
	}}
}

func (c *call) keeping(axes ops.Axes) ops.Axes {
	if c.flag("keepdims") {
		return axes.KeepDims()
	}
	return axes
}

// real returns integers as F64, for a root or a logarithm that is then truncated.
func (c *call) real(x *tensor.Tensor) *tensor.Tensor {
	if x.DType().IsInteger() {
		return c.Cast(x, tensor.F64)
	}
	return x
}

func mean(c *call, x *tensor.Tensor, axes ops.Axes) *tensor.Tensor {
	if !x.DType().IsInteger() {
		return c.Mean(x, axes)
	}
	sum := c.Sum(x, axes)
	if x.Len() == 0 {
		return sum
	}
	return c.TruncDivScalar(sum, x.Len()/sum.Len())
}

// extreme gives the dtype's farthest value of the given sign where f has no elements to choose from.
func extreme(f fold, sign int) fold {
	return func(c *call, x *tensor.Tensor, axes ops.Axes) *tensor.Tensor {
		if x.Len() > 0 {
			return f(c, x, axes)
		}
		shape := c.Sum(x, axes).Shape()
		if x.DType() == tensor.Bool {
			return c.Full(x.Device(), tensor.Bool, sign > 0, shape...)
		}
		return c.Full(x.Device(), tensor.F32, math.Inf(sign), shape...) // The cast to an integer saturates.
	}
}

func l1(c *call, x *tensor.Tensor, axes ops.Axes) *tensor.Tensor { return c.Sum(c.Abs(x), axes) }

func l2(c *call, x *tensor.Tensor, axes ops.Axes) *tensor.Tensor { return c.Norm(c.real(x), 2, axes) }

func sumSquare(c *call, x *tensor.Tensor, axes ops.Axes) *tensor.Tensor {
	return c.Sum(c.Square(c.widened(x)), axes)
}

func logSum(c *call, x *tensor.Tensor, axes ops.Axes) *tensor.Tensor {
	return c.Log(c.Sum(c.widened(c.real(x)), axes))
}

func logSumExp(c *call, x *tensor.Tensor, axes ops.Axes) *tensor.Tensor {
	return c.LogSumExp(c.real(x), axes)
}

func position(f fold) operator {
	attributes := defaults{"axis": 0, "keepdims": true, "select_last_index": false}
	return operator{since: 1, inputs: "data", attributes: attributes, run: func(c *call) *tensor.Tensor {
		x := c.in[0]
		axis := c.axis(c.int("axis"), x.Rank())
		axes := c.keeping(ops.Over(axis))
		if c.flag("select_last_index") {
			return c.RsubScalar(f(c, c.Flip(x, axis), axes), x.Dim(axis)-1)
		}
		return f(c, x, axes)
	}}
}

func scan(since int, f func(*call, *tensor.Tensor, int, ops.ScanOptions) *tensor.Tensor) operator {
	return operator{since: since, inputs: "x #axis", attributes: defaults{"exclusive": false, "reverse": false}, run: func(c *call) *tensor.Tensor {
		x := c.in[0]
		return c.Cast(f(c, x, c.readInt(1), ops.ScanOptions{Exclusive: c.flag("exclusive"), Reverse: c.flag("reverse")}), x.DType())
	}}
}

func topK(c *call) *tensor.Tensor {
	k := c.int("k")
	if !c.hasInstead("k", 1) {
		c.require(c.in[1] != nil, "K is missing")
		k = c.readInt(1)
	}
	values, indices := c.TopK(c.in[0], k, c.int("axis"), ops.TopKOptions{Smallest: !c.flag("largest")})
	c.also(indices)
	return values
}
