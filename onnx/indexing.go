package onnx

import (
	"cmp"
	"math"
	"slices"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

var indexing = family{
	"Gather":          {since: 1, inputs: "data indices", attributes: defaults{"axis": 0}, run: gather},
	"GatherElements":  {since: 11, inputs: "data indices", attributes: defaults{"axis": 0}, run: gatherElements},
	"GatherND":        {since: 11, inputs: "data indices", attributes: defaults{"batch_dims": 0}, run: gatherND},
	"ScatterElements": {since: 11, inputs: "data indices updates", attributes: defaults{"axis": 0, "reduction": combineNames}, run: scatterElements},
	"ScatterND":       {since: 11, inputs: "data indices updates", attributes: defaults{"reduction": combineNames}, run: scatterND},
	"NonZero":         unary(9, func(c *call, x *tensor.Tensor) *tensor.Tensor { return c.Transpose(c.Nonzero(x), 0, 1) }),
	"Compress":        {since: 9, inputs: "input condition", attributes: defaults{"axis": 0}, run: compress},
	"Trilu":           {since: 14, inputs: "input #k?", attributes: defaults{"upper": true}, run: trilu},

	"OneHot":  {since: 9, inputs: "indices #depth values", attributes: defaults{"axis": -1}, run: oneHot},
	"EyeLike": {since: 9, inputs: "input", attributes: defaults{"dtype": typeCode(0), "k": 0}, run: eyeLike},
	"Range":   {since: 11, inputs: "#start #limit #delta", attributes: defaults{"stash_type": stash}, run: arange},
}

var (
	combineNames = oneOf{"none", "add", "mul", "max", "min"}
	combines     = map[string]ops.Combine{"none": ops.CombineReplace, "add": ops.CombineSum, "mul": ops.CombineProd, "max": ops.CombineMax, "min": ops.CombineMin}
)

// indices returns the axis of the data, and the indices along it with none negative.
func (c *call) indices() (axis int, index *tensor.Tensor) {
	axis = c.axis(c.int("axis"), c.in[0].Rank())
	return axis, c.WrapIndices(c.in[1], c.in[0].Dim(axis))
}

func gather(c *call) *tensor.Tensor {
	axis, index := c.indices()
	return c.IndexSelect(c.in[0], axis, index)
}

func gatherElements(c *call) *tensor.Tensor {
	axis, index := c.indices()
	return c.Gather(c.in[0], axis, index)
}

func gatherND(c *call) *tensor.Tensor { return c.GatherND(c.in[0], c.in[1], c.int("batch_dims")) }

func scatterElements(c *call) *tensor.Tensor {
	axis, index := c.indices()
	updates := c.in[2]
	c.require(slices.Equal(index.Shape(), updates.Shape()), "the indices are %v and the updates %v", index.Shape(), updates.Shape())
	return c.combining(func(data, updates *tensor.Tensor, how ops.Combine) *tensor.Tensor {
		return c.ScatterReduce(data, axis, index, updates, how)
	})
}

func scatterND(c *call) *tensor.Tensor {
	return c.combining(func(data, updates *tensor.Tensor, how ops.Combine) *tensor.Tensor {
		return c.ScatterND(data, c.in[1], updates, 0, how)
	})
}

// combining calls a scatter with the node's reduction. Bools are combined as numbers, of which any but 0 is true.
func (c *call) combining(scatter func(data, updates *tensor.Tensor, how ops.Combine) *tensor.Tensor) *tensor.Tensor {
	data, how := c.in[0], combines[c.text("reduction")]
	if data.DType() != tensor.Bool || how == ops.CombineReplace {
		return scatter(data, c.in[2], how)
	}
	return c.Cast(scatter(c.Cast(data, tensor.I32), c.Cast(c.typed(2, ops.Bools, "Bools"), tensor.I32), how), tensor.Bool)
}

// compress without an axis picks from the flattened input.
func compress(c *call) *tensor.Tensor {
	x := c.in[0]
	if !c.has("axis") {
		x = c.Reshape(x, x.Len())
	}
	c.typed(1, ops.Bools, "Bools")
	return c.IndexSelect(x, c.axis(c.int("axis"), x.Rank()), c.Squeeze(c.Nonzero(c.ranked(1, 1, 1)), 1))
}

func trilu(c *call) *tensor.Tensor {
	if c.flag("upper") {
		return c.Triu(c.in[0], c.readInt(1))
	}
	return c.Tril(c.in[0], c.readInt(1))
}

// oneHot leaves every class off for an index that is out of range.
func oneHot(c *call) *tensor.Tensor {
	index, depth, values := c.in[0], read[int](c, 1), c.ranked(2, 1, 1)
	c.require(depth > 0, "the depth is %d", depth)
	c.require(values.Len() == 2, "values has %d elements in place of off and on", values.Len())
	axis := c.axis(c.int("axis"), index.Rank()+1)
	switch d := index.DType(); {
	case d == tensor.I32 || d == tensor.I64:
	case depth < math.MaxInt32:
		index = c.CastSaturating(index, tensor.I32)
	default:
		index = c.CastSaturating(index, tensor.I64)
	}
	index = c.Unsqueeze(c.WrapIndices(index, depth), axis)
	shape := slices.Repeat([]int{1}, index.Rank())
	shape[axis] = depth
	classes := c.View(c.Arange(index.Device(), index.DType(), 0, depth, 1), shape...)
	return c.Where(c.Eq(index, classes), c.Select(values, 0, 1), c.Select(values, 0, 0))
}

func eyeLike(c *call) *tensor.Tensor {
	x, k := c.ranked(0, 2, 2), c.int("k")
	dtype := cmp.Or(c.dtype("dtype"), x.DType())
	if k == 0 {
		return c.Eye(x.Device(), dtype, x.Dim(0), x.Dim(1))
	}
	return c.Tril(c.Triu(c.Ones(x.Device(), dtype, x.Shape()...), k), k)
}

// arange is empty if its steps lead away from the limit, which in PyTorch is an error.
func arange(c *call) *tensor.Tensor {
	device, dtype := c.in[0].Device(), c.in[0].DType()
	if dtype.IsFloat() {
		start, limit, delta := read[float64](c, 0), read[float64](c, 1), read[float64](c, 2)
		return c.Arange(device, dtype, start, ahead(start, limit, delta), delta)
	}
	start, limit, delta := c.readInt(0), c.readInt(1), c.readInt(2)
	return c.Arange(device, dtype, start, ahead(start, limit, delta), delta)
}

// ahead returns limit, or start if limit lies behind it.
func ahead[T int | float64](start, limit, delta T) T {
	if delta > 0 {
		return max(start, limit)
	}
	return min(start, limit)
}
