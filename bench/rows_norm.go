package main

import (
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

var normRows = []row{
	{"rows/softmax", 0.8, sweep(with(ops.Softmax, 1), "a.softmax(1)", matrix)},
	{"rows/layer-norm", 0.8, sweep(layerNorm, "F.layer_norm(a, b.shape, b, c, 1e-5)", matrix, vector, vector)},
}

func layerNorm(x []*tensor.Tensor) (*tensor.Tensor, error) {
	return ops.LayerNorm(x[0], x[1], x[2], 1e-5)
}
