package main

import (
	"fmt"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

var convolutionRows = []row{
	{"conv/3x3", 0.6, conv2d([]int{8, 64, 56, 56}, []int{64, 64, 3, 3}, 1)},
	{"conv/3x3-depthwise", 0, conv2d([]int{8, 128, 56, 56}, []int{128, 1, 3, 3}, 1)},
	{"conv/7x7-stride-2", 0, conv2d([]int{8, 3, 224, 224}, []int{64, 3, 7, 7}, 2)},
	{"conv/1x1", 0, conv2d([]int{8, 256, 28, 28}, []int{128, 256, 1, 1}, 1)},
	{"conv/3x3-small-images", 0, conv2d([]int{64, 64, 8, 8}, []int{128, 64, 3, 3}, 1)},
	{"conv/3x3-input-gradient", 0, inputGradient(8, 64, 64, 56, 1)},
	{"conv/3x3-stride-2-input-gradient", 0, inputGradient(32, 32, 64, 16, 2)},
	{"conv/3x3-weight-gradient", 0, weightGradient(8, 64, 64, 56, 1)},
	{"conv/3x3-small-weight-gradient", 0, weightGradient(64, 32, 64, 14, 1)},
	{"conv/3x3-first-weight-gradient", 0, weightGradient(64, 1, 32, 28, 1)},
	{"conv/3x3-stride-2-weight-gradient", 0, weightGradient(32, 32, 64, 16, 2)},
	{"image/max-pool-2x2-with-indices", 0, sweep(maxPoolWithIndices, "F.max_pool2d(a, 2, return_indices=True)[0]", []int{64, 32, 28, 28})},
	{"image/max-pool-3x3-stride-2", 0, sweep(maxPool, "F.max_pool2d(a, 3, 2, 1)", []int{8, 64, 112, 112})},
	{"image/avg-pool-2x2", 0, sweep(avgPool, "F.avg_pool2d(a, 2)", []int{8, 64, 112, 112})},
	{"image/bilinear-double", 0, sweep(with(ops.Interpolate, ops.InterpolateOptions{ScaleFactor: []float64{2}, Mode: ops.InterpolateBilinear}),
		"F.interpolate(a, scale_factor=2.0, mode='bilinear')", []int{8, 32, 56, 56})},
	{"image/bicubic-antialias", 0, sweep(with(ops.Interpolate, ops.InterpolateOptions{Size: []int{224}, Mode: ops.InterpolateBicubic, Antialias: true}),
		"F.interpolate(a, 224, mode='bicubic', antialias=True)", []int{1, 3, 896, 1344})},
}

// conv2d is a convolution with a square filter, padded by half of that.
func conv2d(x, weight []int, stride int) work {
	o := ops.ConvOptions{Stride: []int{stride}, Padding: []int{weight[2] / 2}, Groups: x[1] / weight[1]}
	op := func(x []*tensor.Tensor) (*tensor.Tensor, error) { return ops.Conv2d(x[0], x[1], nil, o) }
	positions := x[0] * (x[2] / stride) * (x[3] / stride)
	inPyTorch := fmt.Sprintf("F.conv2d(a, b, None, %d, %d, 1, %d)", stride, o.Padding[0], o.Groups)
	return kernel(gflops, 2*float64(positions*elements(weight)), op, sources{torch: inPyTorch}, x, weight)
}

// inputGradient is that of a padded 3×3 convolution whose result has the given size.
func inputGradient(n, channels, outputs, size, stride int) work {
	o := ops.ConvTransposeOptions{Stride: []int{stride}, Padding: []int{1}, OutputPadding: []int{stride - 1}}
	op := func(x []*tensor.Tensor) (*tensor.Tensor, error) { return ops.ConvTranspose2d(x[0], x[1], nil, o) }
	g, weight := []int{n, outputs, size, size}, []int{outputs, channels, 3, 3}
	return kernel(gflops, 18*float64(channels*elements(g)), op, sources{torch: fmt.Sprintf("F.conv_transpose2d(a, b, None, %d, 1, %d)", stride, stride-1)}, g, weight)
}

// weightGradient is its other gradient: the input convolved with the result's gradient, with the batch as channels.
func weightGradient(n, channels, outputs, size, stride int) work {
	o := ops.ConvOptions{Dilation: []int{stride}, Padding: []int{1}, PaddingAfter: []int{2 - stride}}
	op := inScope(func(s *ops.Scope, x []*tensor.Tensor) *tensor.Tensor {
		return s.Transpose(s.Conv2d(s.Transpose(x[0], 0, 1), s.Transpose(x[1], 0, 1), nil, o), 0, 1)
	})
	x, g := []int{n, channels, size * stride, size * stride}, []int{n, outputs, size, size}
	inPyTorch := fmt.Sprintf("torch.nn.grad.conv2d_weight(a, (%d, %d, 3, 3), b, %d, 1)", outputs, channels, stride)
	return kernel(gflops, 18*float64(channels*elements(g)), op, sources{torch: inPyTorch}, x, g)
}

func maxPoolWithIndices(x []*tensor.Tensor) (*tensor.Tensor, error) {
	return valuesAlone(ops.MaxPool2dWithIndices(x[0], []int{2}, ops.MaxPoolOptions{}))
}

func maxPool(x []*tensor.Tensor) (*tensor.Tensor, error) {
	return ops.MaxPool2d(x[0], []int{3}, ops.MaxPoolOptions{Stride: []int{2}, Padding: []int{1}})
}

func avgPool(x []*tensor.Tensor) (*tensor.Tensor, error) {
	return ops.AvgPool2d(x[0], []int{2}, ops.AvgPoolOptions{})
}
