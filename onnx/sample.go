package onnx

import (
	"math"
	"slices"
	"strings"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

var samplers = family{
	// Before opset 20 the modes are called bilinear and bicubic.
	"GridSample": {since: 16, inputs: "X grid", run: gridSample, attributes: defaults{
		"align_corners": false, "mode": oneOf{"linear", "nearest", "cubic", "bilinear", "bicubic"}, "padding_mode": oneOf{"zeros", "border", "reflection"},
	}},
	"AffineGrid": {since: 20, inputs: "theta #size", attributes: defaults{"align_corners": false}, run: affineGrid},
}

// A tap is a neighbour of each point of a grid: where it lies, as I32, and its weight.
type tap struct{ index, weight *tensor.Tensor }

// gridSample adds up a gather for each neighbour. The grid's coordinates are from -1 to 1, the last dimension's first.
func gridSample(c *call) *tensor.Tensor {
	c.typed(0, ops.Floats, "floats")
	x := c.widened(c.ranked(0, 3, 5))
	grid, sizes := c.ranked(1, x.Rank(), x.Rank()), x.Shape()[2:]
	c.require(grid.Dim(0) == x.Dim(0) && grid.Dim(-1) == len(sizes) && product(sizes) > 0 && product(sizes) <= math.MaxInt32,
		"the grid %v does not fit the X %v", grid.Shape(), x.Shape())
	shape := slices.Concat(x.Shape()[:2], grid.Shape()[1:x.Rank()-1])
	points := product(shape[2:])
	grid = c.Reshape(c.Cast(grid, x.DType()), x.Dim(0), 1, points, len(sizes))

	taps := c.taps(c.Select(grid, -1, len(sizes)-1), sizes[0])
	for d := 1; d < len(sizes); d++ {
		var joint []tap
		for _, inner := range c.taps(c.Select(grid, -1, len(sizes)-1-d), sizes[d]) {
			for _, outer := range taps {
				joint = append(joint, tap{c.Add(c.MulScalar(outer.index, sizes[d]), inner.index), c.Mul(outer.weight, inner.weight)})
			}
		}
		taps = joint
	}
	planes, y := c.Flatten(x, 2, -1), c.Zeros(x.Device(), x.DType())
	for _, t := range taps {
		y = c.Addcmul(y, c.Gather(planes, 2, c.Expand(t.index, x.Dim(0), x.Dim(1), points)), t.weight, 1)
	}
	return c.Cast(c.View(y, shape...), c.in[0].DType())
}

// taps returns the neighbours along a dimension of n elements.
func (c *call) taps(coordinate *tensor.Tensor, n int) (taps []tap) {
	// Reflection is about the centres of the outermost elements if the corners are aligned, and otherwise about their edges.
	span, mirror := n, 2*n-1
	if c.flag("align_corners") {
		span, mirror = n-1, 2*n-2
	}
	at := c.AddScalar(c.MulScalar(coordinate, float64(span)/2), float64(n-1)/2)
	first := c.Floor(at)
	part := c.Sub(at, first)
	weights := list{c.RsubScalar(part, 1), part}
	switch strings.TrimPrefix(c.text("mode"), "bi") {
	case "nearest":
		first, weights = c.Round(at), list{c.OnesLike(at)}
	case "cubic": // Keys's, with a slope of -¾.
		near := func(d *tensor.Tensor) *tensor.Tensor {
			return c.AddScalar(c.Mul(c.SubScalar(c.MulScalar(d, 1.25), 2.25), c.Square(d)), 1)
		}
		far := func(d, rest *tensor.Tensor) *tensor.Tensor { return c.MulScalar(c.Mul(d, c.Square(rest)), -0.75) }
		rest := weights[0]
		first, weights = c.SubScalar(first, 1), list{far(part, rest), near(part), near(rest), far(rest, part)}
	}
	for i, weight := range weights {
		index := c.AddScalar(first, i)
		switch c.text("padding_mode") {
		case "zeros":
			weight = c.MaskedFill(weight, c.LogicalOr(c.LtScalar(index, 0), c.GtScalar(index, n-1)), 0)
		case "reflection":
			index = c.RemainderScalar(index, max(2*span, 1))
			index = c.Minimum(index, c.RsubScalar(index, mirror))
		}
		taps = append(taps, tap{c.Clamp(c.Cast(index, tensor.I32), 0, n-1), weight})
	}
	return taps
}

// affineGrid maps the coordinates of each element of an image by theta, which is [batch, n, n + 1] for n spatial dimensions.
func affineGrid(c *call) *tensor.Tensor {
	theta, size := c.widened(c.typed(0, ops.Floats, "floats")), c.readInts(1)
	n := len(size) - 2
	c.require((n == 2 || n == 3) && slices.Equal(theta.Shape(), []int{size[0], n, n + 1}), "theta is %v for the size %v", theta.Shape(), size)
	column := func(j int) *tensor.Tensor {
		return c.Reshape(c.Select(theta, 2, j), slices.Concat(size[:1], slices.Repeat([]int{1}, n), []int{n})...)
	}
	grid := column(n)
	for j := range n {
		count, edge := size[len(size)-1-j], 1.0
		c.require(count >= 0 && count <= maxTable, "the size is %v", size)
		if !c.flag("align_corners") {
			edge -= 1 / float64(max(count, 1))
		}
		coordinates := c.Linspace(theta.Device(), theta.DType(), -edge, edge, count)
		grid = c.Addcmul(grid, column(j), c.View(coordinates, append([]int{count}, slices.Repeat([]int{1}, j+1)...)...), 1)
	}
	return c.Cast(grid, c.in[0].DType())
}
