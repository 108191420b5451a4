package main

import (
	"github.com/ingot/ingot/backend-cpu/roofline"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

// A row is one piece of work to measure.
type row struct {
	name string
	// target bounds ingot's figure divided by its best rival's, or the figure
	// itself where there is no rival: from below if the unit is a rate, and
	// otherwise from above. Zero is no target.
	target float64
	work   work
}

// hostRows are measured on the CPU. In Python a kernel's operands are a, b and c.
var hostRows = []row{
	{"machine/fma-peak", 0, limit(gflops, roofline.PeakFLOPS)},
	{"machine/read-bandwidth", 0, limit(gigabytes, roofline.ReadBandwidth)},

	{"matmul/1024x1024x1024", 0.9, matmul(1024, 1024, 1024)},
	{"matmul/128x768x3072", 0.9, matmul(128, 768, 3072)},

	{"gpt2/decode", 1.2, decode(16, 32)},
	{"gpt2/prefill-128", 0.9, prefill(128)},
	{"gpt2/peak-rss", 1.3, peakMemory(1000)},

	{"overhead/add-4", 1.0 / 3, kernel(nanoseconds, 1, binary(ops.Add), sources{torch: "a + b"}, []int{4}, []int{4})},

	{"elementwise/add", 0.8, sweep(binary(ops.Add), "a + b", matrix, matrix)},
	{"elementwise/mul-row", 0.8, sweep(binary(ops.Mul), "a * b", matrix, vector)},
	{"elementwise/exp", 0.8, sweep(unary(ops.Exp), "a.exp()", matrix)},
	{"elementwise/tanh", 0.8, sweep(unary(ops.Tanh), "a.tanh()", matrix)},
	{"elementwise/gelu", 0.8, sweep(unary(ops.Gelu), "F.gelu(a)", matrix)},
	{"reduce/sum", 0.8, sweep(with(ops.Sum, ops.All), "a.sum()", matrix)},
	{"reduce/sum-dim0", 0.8, sweep(with(ops.Sum, ops.Over(0)), "a.sum(0)", matrix)},
	{"reduce/max-dim1", 0.8, sweep(with(ops.Max, ops.Over(1)), "a.amax(1)", matrix)},
	{"rows/softmax", 0.8, sweep(with(ops.Softmax, 1), "a.softmax(1)", matrix)},
	{"rows/layer-norm", 0.8, sweep(layerNorm, "F.layer_norm(a, b.shape, b, c, 1e-5)", matrix, vector, vector)},
}

// deviceRows are measured with --device.
var deviceRows = []row{
	{"device/host-time-per-launch", 5, launch()},
}

var matrix, vector = []int{4096, 1024}, []int{1024}

func layerNorm(x []*tensor.Tensor) (*tensor.Tensor, error) {
	return ops.LayerNorm(x[0], x[1], x[2], 1e-5)
}
