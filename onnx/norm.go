package onnx

import (
	"slices"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

// Statistics are taken in F32 or wider whatever the stash_type, which so decides only the dtype of those that are outputs.
var norms = family{
	"LayerNormalization":        {since: 17, inputs: "X Scale B?", outputs: 3, attributes: defaults{"axis": -1, "epsilon": epsilon, "stash_type": stash}, run: layerNorm},
	"RMSNormalization":          {since: 23, inputs: "X scale", attributes: defaults{"axis": -1, "epsilon": epsilon, "stash_type": stash}, run: rmsNorm},
	"GroupNormalization":        {since: 18, inputs: "X scale bias", attributes: defaults{"num_groups": required{0}, "epsilon": epsilon, "stash_type": stash}, run: groupNorm},
	"InstanceNormalization":     {since: 6, inputs: "input scale B", attributes: defaults{"epsilon": epsilon}, run: instanceNorm},
	"LpNormalization":           {since: 1, inputs: "input", attributes: defaults{"axis": -1, "p": 2}, run: lpNorm},
	"LRN":                       {since: 1, inputs: "X", attributes: defaults{"size": required{0}, "alpha": stored(1e-4), "beta": 0.75, "bias": 1.0}, run: localResponseNorm},
	"MeanVarianceNormalization": {since: 9, inputs: "X", attributes: defaults{"axes": []int{0, 2, 3}, "epsilon": stored(1e-9)}, run: meanVarianceNorm},
	"BatchNormalization": {
		since: 7, inputs: "X scale B input_mean input_var", outputs: 5,
		attributes: defaults{"epsilon": epsilon, "momentum": stored(0.9), "training_mode": false, "spatial": true}, run: batchNorm,
	},
}

const (
	epsilon = float64(float32(1e-5))
	stash   = typeCode(tensor.F32)
)

func layerNorm(c *call) *tensor.Tensor {
	x := c.in[0]
	axis := c.axis(c.int("axis"), x.Rank())
	y := c.LayerNormFrom(x, axis, c.in[1], c.in[2], c.float("epsilon"))
	if c.wants(1) {
		variance, mean := c.VarMean(c.widened(x), ops.Over(span(axis, x.Rank())...).KeepDims(), 0)
		c.also(c.castAll(c.dtype("stash_type"), mean, c.Rsqrt(c.AddScalar(variance, c.float("epsilon"))))...)
	}
	return y
}

// rmsNorm has the dtype of its scale.
func rmsNorm(c *call) *tensor.Tensor {
	x, scale := c.typed(0, ops.Floats, "floats"), c.typed(1, ops.Floats, "floats")
	d := common(x, scale)
	return c.Cast(c.RMSNormFrom(c.Cast(x, d), c.int("axis"), c.Cast(scale, d), c.float("epsilon")), scale.DType())
}

func groupNorm(c *call) *tensor.Tensor {
	x, scale, bias, groups := c.in[0], c.in[1], c.in[2], c.int("num_groups")
	c.require(groups > 0, "num_groups is %d", groups)
	if c.node.Opset < 21 { // The scale and the bias are by group, and not yet by channel.
		scale, bias = c.RepeatInterleave(scale, x.Dim(1)/groups, 0), c.RepeatInterleave(bias, x.Dim(1)/groups, 0)
	}
	return c.GroupNorm(x, groups, scale, bias, c.float("epsilon"))
}

func instanceNorm(c *call) *tensor.Tensor {
	return c.InstanceNorm(c.in[0], c.in[1], c.in[2], c.float("epsilon"))
}

// lpNorm leaves a vector of zeros as it is.
func lpNorm(c *call) *tensor.Tensor {
	x, p := c.in[0], c.int("p")
	c.require(p == 1 || p == 2, "p is %d, and not 1 or 2", p)
	norm := c.Norm(x, float64(p), ops.Over(c.int("axis")).KeepDims())
	return c.Div(x, c.MaskedFill(norm, c.EqScalar(norm, 0), 1))
}

func localResponseNorm(c *call) *tensor.Tensor {
	x, size := c.widened(c.ranked(0, 2, anyRank)), c.int("size")
	c.require(size > 0, "size is %d", size)
	squares := c.Reshape(c.Square(x), x.Dim(0), 1, x.Dim(1), product(x.Shape()[2:]))
	means := c.AvgPool2d(squares, []int{size, 1}, ops.AvgPoolOptions{Stride: []int{1}, Same: ops.SameUpper})
	scale := c.PowScalar(c.AddScalar(c.MulScalar(means, c.float("alpha")), c.float("bias")), c.float("beta"))
	return c.Cast(c.Div(x, c.View(scale, x.Shape()...)), c.in[0].DType())
}

// meanVarianceNorm adds its epsilon to the deviation, not to the variance.
func meanVarianceNorm(c *call) *tensor.Tensor {
	x := c.widened(c.in[0])
	variance, mean := c.VarMean(x, ops.Over(c.ints("axes")...).KeepDims(), 0)
	return c.Cast(c.Div(c.Sub(x, mean), c.AddScalar(c.Sqrt(variance), c.float("epsilon"))), c.in[0].DType())
}

// batchNorm in training keeps the population's variance, and its momentum weighs the old value. PyTorch's does neither.
func batchNorm(c *call) *tensor.Tensor {
	training := c.flag("training_mode")
	if c.wants(1) && c.node.Opset < 14 {
		c.fail(unsupported("the outputs for training are those of opset 14 and later").Check("export the model for one of those"))
	}
	c.require(!c.wants(1) || training && !c.wants(3), "%d outputs are asked for, where training_mode has 3 and otherwise there is 1", c.node.Outputs)
	d := common(c.typed(0, ops.Floats, "floats"), c.in[1], c.in[2], c.in[3], c.in[4])
	if training {
		d = d.Compute()
	}
	in := c.castAll(d, c.in...)
	if !c.flag("spatial") { // Opset 7 may have parameters for each position of each channel.
		for i := 1; i < len(in); i++ {
			in[i] = c.Flatten(in[i], 0, -1)
		}
	}
	x, scale, bias, mean, variance := in[0], in[1], in[2], in[3], in[4]
	if x.Rank() == 1 || !c.flag("spatial") { // A vector has one channel.
		x = c.matrix(x, 1)
	}
	if training {
		variance, mean = c.VarMean(x, ops.Over(append(span(2, x.Rank()), 0)...), 0)
		for i, current := range (list{mean, variance}) {
			old := in[3+i]
			c.require(slices.Equal(old.Shape(), current.Shape()), "%s is %v for %d channels", c.names[3+i], old.Shape(), x.Dim(1))
			c.also(c.Cast(c.LerpScalar(current, old, c.float("momentum")), c.in[3+i].DType()))
		}
	}
	y := c.BatchNorm(x, mean, variance, scale, bias, c.float("epsilon"))
	return c.Cast(c.Reshape(y, in[0].Shape()...), c.in[0].DType())
}
