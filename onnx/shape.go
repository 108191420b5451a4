package onnx

import (
	"slices"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

var shapes = family{
	"Reshape":      {since: 5, inputs: "data #shape", attributes: defaults{"allowzero": false}, run: reshape},
	"Flatten":      {since: 1, inputs: "input", attributes: defaults{"axis": 1}, run: func(c *call) *tensor.Tensor { return c.matrix(c.in[0], c.int("axis")) }},
	"Squeeze":      {since: 1, inputs: "data #axes?", attributes: defaults{"axes": []int(nil)}, run: squeeze},
	"Unsqueeze":    {since: 1, inputs: "data #axes?", attributes: defaults{"axes": []int(nil)}, run: unsqueeze},
	"Transpose":    {since: 1, inputs: "data", attributes: defaults{"perm": []int(nil)}, run: transpose},
	"Expand":       {since: 8, inputs: "input #shape", run: expand},
	"Tile":         {since: 6, inputs: "input #repeats", run: tile},
	"Concat":       {since: 4, inputs: "inputs...", attributes: defaults{"axis": required{0}}, run: func(c *call) *tensor.Tensor { return c.Concat(c.in, c.int("axis")) }},
	"Split":        {since: 2, inputs: "input #split?", outputs: maxList, attributes: defaults{"axis": 0, "num_outputs": 0, "split": []int(nil)}, run: split},
	"Slice":        {since: 1, inputs: "data #starts? #ends? #axes? #steps?", attributes: defaults{"starts": []int(nil), "ends": []int(nil), "axes": []int(nil)}, run: slice},
	"DepthToSpace": {since: 1, inputs: "input", attributes: blockAttributes, run: depthToSpace},
	"SpaceToDepth": {since: 1, inputs: "input", attributes: blockAttributes, run: spaceToDepth},
	"Pad": {
		since: 2, inputs: "data #pads? #constant_value? #axes?", run: pad,
		attributes: defaults{"mode": oneOf{"constant", "reflect", "edge", "wrap"}, "pads": []int(nil), "value": 0.0},
	},
}

func reshape(c *call) *tensor.Tensor {
	x, shape := c.in[0], c.readInts(1)
	for i, size := range shape {
		if size == 0 && !c.flag("allowzero") {
			c.require(i < x.Rank(), "the 0 at %d of the shape %v has no size of %v to copy", i, shape, x.Shape())
			shape[i] = x.Dim(i)
		}
	}
	return c.Reshape(x, shape...)
}

// matrix merges the dimensions before axis into rows, and the rest into columns.
func (c *call) matrix(x *tensor.Tensor, axis int) *tensor.Tensor {
	if axis != x.Rank() {
		axis = c.axis(axis, x.Rank())
	}
	return c.Reshape(x, product(x.Shape()[:axis]), product(x.Shape()[axis:]))
}

func product(sizes []int) int {
	n := 1
	for _, size := range sizes {
		n *= size
	}
	return n
}

func squeeze(c *call) *tensor.Tensor {
	x, axes := c.in[0], c.readIntsOr(1)
	for _, dim := range slices.Backward(slices.Sorted(slices.Values(c.axes(axes, x.Rank())))) {
		if axes != nil || x.Dim(dim) == 1 {
			x = c.Squeeze(x, dim)
		}
	}
	return x
}

func unsqueeze(c *call) *tensor.Tensor {
	x, axes := c.in[0], c.needIntsOr(1)
	c.require(len(axes) <= anyRank, "there are %d axes", len(axes))
	for _, dim := range slices.Sorted(slices.Values(c.axes(axes, x.Rank()+len(axes)))) {
		x = c.Unsqueeze(x, dim)
	}
	return x
}

func transpose(c *call) *tensor.Tensor {
	x, perm := c.in[0], c.ints("perm")
	if len(perm) == 0 {
		perm = span(0, x.Rank())
		slices.Reverse(perm)
	}
	return c.Permute(x, perm...)
}

// expand broadcasts both ways: the shape may be shorter than the input's, and a 1 in it keeps a size.
func expand(c *call) *tensor.Tensor {
	x, shape := c.in[0], c.readInts(1)
	c.require(!slices.Contains(shape, -1), "the shape %v has a negative size", shape)
	shape = append(slices.Repeat([]int{1}, max(x.Rank()-len(shape), 0)), shape...)
	for i, size := range x.Shape() {
		if at := len(shape) - x.Rank() + i; shape[at] == 1 {
			shape[at] = size
		}
	}
	return c.Expand(x, shape...)
}

func tile(c *call) *tensor.Tensor {
	x, repeats := c.in[0], c.readInts(1)
	c.require(len(repeats) == x.Rank(), "the repeats %v are not one for each dimension of %v", repeats, x.Shape())
	return c.Tile(x, repeats...)
}

// split without sizes gives pieces of ⌈size / outputs⌉, and what is left to the last ones.
func split(c *call) *tensor.Tensor {
	x, sizes, n := c.in[0], c.readIntsOr(1), c.node.Outputs
	axis := c.axis(c.int("axis"), x.Rank())
	if c.has("num_outputs") {
		c.require(sizes == nil, "both split and num_outputs are given")
		c.require(c.int("num_outputs") == n, "num_outputs is %d, and the node has %d", c.int("num_outputs"), n)
	}
	if len(sizes) == 0 {
		sizes = make([]int, n)
		left, each := x.Dim(axis), (x.Dim(axis)+n-1)/n
		for i := range sizes {
			sizes[i] = min(each, left)
			left -= sizes[i]
		}
	}
	c.require(len(sizes) == n, "split has %d sizes for %d outputs", len(sizes), n)
	pieces := c.SplitWithSizes(x, sizes, axis)
	c.also(pieces[1:]...)
	return pieces[0]
}

func slice(c *call) *tensor.Tensor {
	x, starts, ends, axes, steps := c.in[0], c.needIntsOr(1), c.needIntsOr(2), c.readIntsOr(3), c.readInts(4)
	n := len(starts)
	if axes == nil {
		axes = append([]int{}, span(0, n)...)
	}
	if steps == nil {
		steps = slices.Repeat([]int{1}, n)
	}
	c.require(len(ends) == n && len(axes) == n && len(steps) == n, "starts %v, ends %v, axes %v and steps %v differ in length", starts, ends, axes, steps)
	c.require(!slices.Contains(steps, 0), "the steps %v include 0", steps)

	var backward []int
	for i, dim := range c.axes(axes, x.Rank()) {
		size := x.Dim(dim)
		if size == 0 {
			continue
		}
		step := min(max(steps[i], -size), size)
		if step > 0 {
			x = c.Slice(x, dim, bound(starts[i], size, 0, size), bound(ends[i], size, 0, size), step)
			continue
		}
		// The same positions are taken forward, from the last that the walk reaches, and flipped.
		start, end := bound(starts[i], size, 0, size-1), bound(ends[i], size, -1, size-1)
		count := max(start-end-step-1, 0) / -step
		x, backward = c.Slice(x, dim, start+(count-1)*step, start+1, -step), append(backward, dim)
	}
	if backward != nil {
		return c.Flip(x, backward...)
	}
	return x
}

// bound counts a negative position from the end of size, and clamps it.
func bound(position, size, least, most int) int {
	if position < 0 {
		position += size
	}
	return min(max(position, least), most)
}

// In the mode DCR the channel varies fastest within the depth, and in CRD slowest.
var blockAttributes = defaults{"blocksize": required{0}, "mode": oneOf{"DCR", "CRD"}}

func depthToSpace(c *call) *tensor.Tensor {
	x, b := c.ranked(0, 4, 4), c.int("blocksize")
	c.require(b > 0 && b <= x.Dim(1) && x.Dim(1)%b == 0 && x.Dim(1)/b%b == 0, "blocks of %d by %[1]d do not divide the channels of %v", b, x.Shape())
	channels := x.Dim(1) / b / b
	blocks := c.Unflatten(x, 1, channels, b, b)
	if c.text("mode") == "DCR" {
		blocks = c.MoveDim(c.Unflatten(x, 1, b, b, channels), 3, 1)
	}
	return c.View(c.Copy(c.Permute(blocks, 0, 1, 4, 2, 5, 3)), x.Dim(0), channels, x.Dim(2)*b, x.Dim(3)*b)
}

func spaceToDepth(c *call) *tensor.Tensor {
	x, b := c.ranked(0, 4, 4), c.int("blocksize")
	c.require(b > 0 && x.Dim(2)%b == 0 && x.Dim(3)%b == 0, "blocks of %d do not divide the height and the width of %v", b, x.Shape())
	height, width := x.Dim(2)/b, x.Dim(3)/b
	blocks := c.Permute(c.Unflatten(c.Unflatten(x, 3, width, b), 2, height, b), 0, 1, 3, 5, 2, 4)
	if c.text("mode") == "DCR" {
		blocks = c.MoveDim(blocks, 1, 3)
	}
	return c.Flatten(c.Copy(blocks), 1, 3)
}

var padModes = map[string]ops.PadMode{"constant": ops.PadConstant, "reflect": ops.PadReflect, "edge": ops.PadReplicate, "wrap": ops.PadCircular}

// pad has all the amounts before and then all those after, where PyTorch has pairs from the last dimension on.
func pad(c *call) *tensor.Tensor {
	x, pads := c.in[0], c.needIntsOr(1)
	dims := c.axes(c.readInts(3), x.Rank())
	c.require(len(pads) == 2*len(dims), "the pads %v are not two for each of %d axes", pads, len(dims))
	amounts := make([]int, 2*x.Rank())
	for i, dim := range dims {
		at := 2 * (x.Rank() - 1 - dim)
		amounts[at], amounts[at+1] = pads[i], pads[len(dims)+i]
	}
	options := ops.PadOptions{Mode: padModes[c.text("mode")]}
	switch {
	case options.Mode != ops.PadConstant:
	case c.hasInstead("value", 2):
		options.Value = c.float("value")
	case c.in[2].Len() > 0:
		options.Value = c.readExactly(2)
	}
	return c.Pad(x, amounts, options)
}
