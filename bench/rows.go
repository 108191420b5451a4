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

	{"overhead/add-4", 0.2, kernel(nanoseconds, 1, binary(ops.Add), sources{torch: "a + b"}, []int{4}, []int{4})},
	{"overhead/add-4-allocations", 2, allocations(binary(ops.Add), []int{4}, []int{4})},
}, matmulRows, modelRows, poolRows, scalingRows, quantizedRows, elementwiseRows, randomRows, reductionRows, indexRows, normRows, convolutionRows, profileRows, trainingRows, graphRows, onnxRows)

// deviceRows are measured with --device, and on hardware so are the rows that can run anywhere.
var deviceRows = []row{
	{"device/host-time-per-launch", 5, launch()},
	{"device/decode-launches", 0.5, perDecodeStep("launches", launches, true)},
	{"device/decode-submissions", 1, perDecodeStep("submits", submissions, false)},
}

var matrix, vector = []int{4096, 1024}, []int{1024}

// rowsAnywhere returns the host's rows that can run on a device. They face PyTorch alone, and have no target.
func rowsAnywhere() (rows []row) {
	for _, r := range hostRows {
		if r.work.anywhere {
			r.target, r.work.peers = 0, []string{torch}
			rows = append(rows, r)
		}
	}
	return rows
}
