package onnx

import (
	"math"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

var losses = family{
	"NegativeLogLikelihoodLoss": {since: 12, inputs: "input target weight?", attributes: lossAttributes, run: nllLoss},
	"SoftmaxCrossEntropyLoss":   {since: 12, inputs: "scores labels weights?", outputs: 2, attributes: lossAttributes, run: crossEntropy},
}

var (
	// ONNX ignores no target by default, where PyTorch ignores -100.
	lossAttributes = defaults{"ignore_index": math.MinInt32, "reduction": oneOf{"mean", "sum", "none"}}
	lossReductions = map[string]ops.LossReduction{"mean": ops.LossMean, "sum": ops.LossSum, "none": ops.LossNone}
)

func nllLoss(c *call) *tensor.Tensor {
	options := ops.NLLLossOptions{Weight: c.in[2], IgnoreIndex: new(c.int("ignore_index")), Reduction: lossReductions[c.text("reduction")]}
	return c.NLLLoss(c.ranked(0, 2, anyRank), c.in[1], options)
}

func crossEntropy(c *call) *tensor.Tensor {
	scores, labels := c.ranked(0, 2, anyRank), c.typed(1, ops.Integers, "class indices")
	if c.wants(1) {
		c.also(c.LogSoftmax(scores, 1))
	}
	options := ops.CrossEntropyOptions{Weight: c.in[2], IgnoreIndex: new(c.int("ignore_index")), Reduction: lossReductions[c.text("reduction")]}
	return c.CrossEntropy(scores, labels, options)
}
