package onnx

import (
	"math"

	"github.com/ingot/ingot/tensor"
)

// Constant, Shape and Size give their results on the CPU.
var sources = family{
	"Constant": {since: 1, run: constant, attributes: defaults{
		"value": noTensor, "value_float": 0.0, "value_floats": []float64(nil), "value_int": 0, "value_ints": []int(nil),
	}},
	"ConstantOfShape": {since: 9, inputs: "#input", attributes: defaults{"value": noTensor}, run: constantOfShape},

	"Shape": {since: 1, inputs: "~data", attributes: defaults{"start": 0, "end": math.MaxInt}, run: shapeOf},
	"Size":  {since: 1, inputs: "~data", run: func(c *call) *tensor.Tensor { return c.integers([]int{c.in[0].Len()}) }},

	"Identity": unary(1, func(_ *call, x *tensor.Tensor) *tensor.Tensor { return x }),
	"Dropout":  {since: 7, inputs: "data #ratio? #training_mode?", outputs: 2, attributes: defaults{"ratio": 0.5, "seed": 0}, run: dropout},
}

var noTensor *tensor.Tensor

// integers returns an I64 tensor on the CPU.
func (c *call) integers(values []int, shape ...int) *tensor.Tensor {
	wide := make([]int64, len(values))
	for i, value := range values {
		wide[i] = int64(value)
	}
	return c.Own(tensor.FromSlice(wide, shape...))
}

func narrowed(values []float64) []float32 {
	narrow := make([]float32, len(values))
	for i, value := range values {
		narrow[i] = float32(value)
	}
	return narrow
}

func constant(c *call) *tensor.Tensor {
	c.require(len(c.node.Attributes) == 1, "there are %d attributes in place of one value", len(c.node.Attributes))
	switch floats, ints := c.floats("value_floats"), c.ints("value_ints"); {
	case c.has("value_float"):
		return c.Own(tensor.FromSlice([]float32{float32(c.float("value_float"))}))
	case c.has("value_floats"):
		return c.Own(tensor.FromSlice(narrowed(floats), len(floats)))
	case c.has("value_int"):
		return c.integers([]int{c.int("value_int")})
	case c.has("value_ints"):
		return c.integers(ints, len(ints))
	}
	return c.Own(c.settled["value"].(*tensor.Tensor).Share())
}

// constantOfShape stores one element, whatever the shape.
func constantOfShape(c *call) *tensor.Tensor {
	device, shape, value := c.in[0].Device(), c.readInts(0), c.settled["value"].(*tensor.Tensor)
	for _, size := range shape {
		c.require(size >= 0, "the shape %v has a negative size", shape)
	}
	if value == nil {
		return c.Expand(c.Zeros(device, tensor.F32), shape...)
	}
	c.require(value.Len() == 1, "value is %v, and must have one element", value.Shape())
	return c.Expand(c.Copy(c.To(c.Reshape(value), device)), shape...)
}

func shapeOf(c *call) *tensor.Tensor {
	rank := c.in[0].Rank()
	start := bound(c.int("start"), rank, 0, rank)
	sizes := c.in[0].Shape()[start:bound(c.int("end"), rank, start, rank)]
	return c.integers(sizes, len(sizes))
}

// dropout is that of inference.
func dropout(c *call) *tensor.Tensor {
	x := c.in[0]
	if read[int](c, 2) != 0 && (c.in[1] == nil || read[float64](c, 1) != 0) {
		c.fail(unsupported("training_mode is true").Check("call eval() on the model before it is exported"))
	}
	if c.wants(1) {
		c.also(c.Ones(x.Device(), tensor.Bool, x.Shape()...))
	}
	return x
}
