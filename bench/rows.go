package main

import (
	"slices"

	"github.com/ingot/ingot/backend-cpu/roofline"
	"github.com/ingot/ingot/ops"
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
var hostRows = slices.Concat([]row{
	{"machine/fma-peak", 0, limit(gflops, roofline.PeakFLOPS)},
	{"machine/read-bandwidth", 0, limit(gigabytes, roofline.ReadBandwidth)},

	{"matmul/1024x1024x1024", 0.9, matmul(1024, 1024, 1024)},
	{"matmul/128x768x3072", 0.9, matmul(128, 768, 3072)},
	{"matmul/a-transposed", 0, transposed(true, false, []int{2048, 192}, []int{2048, 768})},
	{"matmul/b-transposed", 0, transposed(false, true, []int{2048, 768}, []int{192, 768})},
	{"matmul/batched", 0, transposed(false, false, []int{96, 128, 128}, []int{96, 128, 32})},
	{"matmul/batched-a-transposed", 0, transposed(true, false, []int{96, 128, 128}, []int{96, 128, 32})},
	{"matmul/batched-b-transposed", 0, transposed(false, true, []int{96, 128, 32}, []int{96, 128, 32})},

	{"gpt2/decode", 1.2, decode(16, 32)},
	{"gpt2/prefill-128", 0.9, prefill(128)},
	{"gpt2/peak-rss", 1.3, peakMemory(1000)},
	{"serve/8-clients", 3, serving(8, 16, 64)},

	{"overhead/add-4", 1.0 / 3, kernel(nanoseconds, 1, binary(ops.Add), sources{torch: "a + b"}, []int{4}, []int{4})},
}, modelRows, quantizedRows, elementwiseRows, randomRows, reductionRows, indexRows, normRows, convolutionRows, profileRows, trainingRows, graphRows, onnxRows)

// deviceRows are measured with --device.
var deviceRows = []row{
	{"device/host-time-per-launch", 5, launch()},
	{"device/decode-launches", 0.5, perDecodeStep("launches", launches, true)},
	{"device/decode-submissions", 1, perDecodeStep("submits", submissions, false)},
}

var matrix, vector = []int{4096, 1024}, []int{1024}
