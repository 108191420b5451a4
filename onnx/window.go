package onnx

import (
	"maps"
	"slices"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

var windows = family{
	"Conv":          {since: 1, inputs: "X W B?", attributes: sliding(defaults{"group": 1}), run: conv},
	"ConvTranspose": {since: 1, inputs: "X W B?", attributes: sliding(defaults{"group": 1, "output_padding": []int(nil), "output_shape": []int(nil)}), run: convTranspose},
	"MaxPool":       {since: 1, inputs: "X", outputs: 2, attributes: pooling(defaults{"storage_order": false}), run: maxPool},
	"AveragePool":   {since: 7, inputs: "X", attributes: pooling(defaults{"count_include_pad": false}), run: averagePool},
	"Col2Im":        {since: 18, inputs: "input #image_shape #block_shape", attributes: defaults{"strides": []int(nil), "dilations": []int(nil), "pads": []int(nil)}, run: columnsToImage},

	"GlobalAveragePool": global((*call).Mean),
	"GlobalMaxPool":     global((*call).Max),
}

// sliding adds the attributes of a window to an operator's own.
func sliding(own defaults) defaults {
	all := defaults{
		"kernel_shape": []int(nil), "strides": []int(nil), "dilations": []int(nil), "pads": []int(nil),
		"auto_pad": oneOf{"NOTSET", "SAME_UPPER", "SAME_LOWER", "VALID"},
	}
	maps.Copy(all, own)
	return all
}

func pooling(own defaults) defaults {
	own["kernel_shape"], own["ceil_mode"] = required{[]int(nil)}, false
	return sliding(own)
}

// A window is the attributes that sliding declares, for an X with n spatial dimensions.
type window struct {
	n                                     int
	size, stride, dilation, before, after []int
	same                                  ops.SamePadding
}

func (c *call) window() window {
	w := window{n: c.ranked(0, 3, anyRank).Rank() - 2}
	if w.n > 3 {
		c.fail(unsupported("X is %v, with %d spatial dimensions", c.in[0].Shape(), w.n).Check("use 1, 2 or 3"))
	}
	w.size, w.stride, w.dilation = c.perAxis("kernel_shape", w.n), c.perAxis("strides", w.n), c.perAxis("dilations", w.n)
	if w.stride == nil {
		w.stride = []int{1} // PyTorch's pools would step by the window's size.
	}
	switch pads, auto := c.perAxis("pads", 2*w.n), c.text("auto_pad"); {
	case auto != "NOTSET":
		c.require(pads == nil || slices.Min(pads) == 0 && slices.Max(pads) == 0, "both pads and the auto_pad %s are given", auto)
		w.same = map[string]ops.SamePadding{"SAME_UPPER": ops.SameUpper, "SAME_LOWER": ops.SameLower}[auto]
	case pads != nil:
		w.before, w.after = pads[:w.n], pads[w.n:]
	}
	return w
}

// perAxis returns an attribute that has n values, or nil if it has none.
func (c *call) perAxis(name string, n int) []int {
	values := c.ints(name)
	if len(values) == 0 {
		return nil
	}
	c.require(len(values) == n, "%s is %v, and needs %d values for the X %v", name, values, n, c.in[0].Shape())
	return values
}

// filter returns the window of a convolution, having checked it against the weight.
func (c *call) filter() window {
	w := c.window()
	taps := c.ranked(1, w.n+2, w.n+2).Shape()[2:]
	c.require(w.size == nil || slices.Equal(w.size, taps), "kernel_shape is %v, and that of W is %v", w.size, taps)
	c.require(c.int("group") > 0, "group is %d", c.int("group"))
	return w
}

// byRank chooses among the forms of an operation for 1, 2 and 3 spatial dimensions.
func byRank[F any](w window, forms ...F) F { return forms[w.n-1] }

func conv(c *call) *tensor.Tensor {
	w := c.filter()
	options := ops.ConvOptions{Stride: w.stride, Dilation: w.dilation, Padding: w.before, PaddingAfter: w.after, Same: w.same, Groups: c.int("group")}
	return byRank(w, c.Conv1d, c.Conv2d, c.Conv3d)(c.in[0], c.in[1], c.in[2], options)
}

func convTranspose(c *call) *tensor.Tensor {
	w := c.filter()
	options := ops.ConvTransposeOptions{Stride: w.stride, Dilation: w.dilation, Same: w.same, Groups: c.int("group"), OutputPadding: c.perAxis("output_padding", w.n)}
	if options.OutputShape = c.perAxis("output_shape", w.n); options.OutputShape == nil {
		options.Padding, options.PaddingAfter = w.before, w.after
	}
	return byRank(w, c.ConvTranspose1d, c.ConvTranspose2d, c.ConvTranspose3d)(c.in[0], c.in[1], c.in[2], options)
}

// ceilMode is false under auto_pad, whose sizes are the same in both modes.
func (c *call) ceilMode() bool { return c.flag("ceil_mode") && c.text("auto_pad") == "NOTSET" }

func averagePool(c *call) *tensor.Tensor {
	w := c.window()
	return byRank(w, c.AvgPool1d, c.AvgPool2d, c.AvgPool3d)(c.in[0], w.size, ops.AvgPoolOptions{
		Stride: w.stride, Dilation: w.dilation, Padding: w.before, PaddingAfter: w.after, Same: w.same,
		CeilMode: c.ceilMode(), ExcludePadding: !c.flag("count_include_pad"),
	})
}

// maxPool's indices count through the whole of X, where PyTorch's count within one channel of one image.
func maxPool(c *call) *tensor.Tensor {
	x, w := c.in[0], c.window()
	options := ops.MaxPoolOptions{Stride: w.stride, Dilation: w.dilation, Padding: w.before, PaddingAfter: w.after, Same: w.same, CeilMode: c.ceilMode()}
	if !c.wants(1) {
		return byRank(w, c.MaxPool1d, c.MaxPool2d, c.MaxPool3d)(x, w.size, options)
	}
	y, within := byRank(w, c.MaxPool1dWithIndices, c.MaxPool2dWithIndices, c.MaxPool3dWithIndices)(x, w.size, options)
	sizes, index := x.Shape()[2:], within
	if c.flag("storage_order") && x.Len() > 0 {
		index = c.columnMajor(within, sizes)
	}
	planes := c.View(c.Arange(x.Device(), tensor.I64, 0, x.Dim(0)*x.Dim(1), 1), append(x.Shape()[:2], slices.Repeat([]int{1}, w.n)...)...)
	index = c.Add(c.MulScalar(planes, product(sizes)), index)
	c.also(c.Where(c.LtScalar(within, 0), within, index)) // A window that is all padding keeps its -1.
	return y
}

// columnMajor turns row-major positions among sizes into those in which the first coordinate runs fastest.
func (c *call) columnMajor(rest *tensor.Tensor, sizes []int) *tensor.Tensor {
	index := c.ZerosLike(rest)
	for _, size := range slices.Backward(sizes) {
		index, rest = c.Add(c.MulScalar(index, size), c.RemainderScalar(rest, size)), c.FloorDivScalar(rest, size)
	}
	return index
}

func global(f fold) operator {
	return operator{since: 1, inputs: "X", run: func(c *call) *tensor.Tensor {
		x := c.ranked(0, 2, anyRank)
		return f(c, x, ops.Over(span(2, x.Rank())...).KeepDims())
	}}
}

// columnsToImage adds each element of [batch, channels·taps, blocks] to its place in an image, which the host tabulates.
func columnsToImage(c *call) *tensor.Tensor {
	x, image, block := c.ranked(0, 3, 3), c.readInts(1), c.readInts(2)
	n := len(image)
	c.require(n > 0 && n <= anyRank-2 && len(block) == n, "the image is %v and a block %v", image, block)
	given := func(name string, count, absent, least int) []int {
		values := c.perAxis(name, count)
		if values == nil {
			return slices.Repeat([]int{absent}, count)
		}
		c.require(slices.Min(values) >= least && slices.Max(values) <= maxTable, "%s is %v", name, values)
		return values
	}
	strides, dilations, pads := given("strides", n, 1, 1), given("dilations", n, 1, 1), given("pads", 2*n, 0, 0)

	// The table has a row for each tap and a column for each block. What falls in the padding is -1.
	places, taps, blocks, area := []int32{0}, 1, 1, 1
	for d, size := range image {
		c.require(size > 0 && size <= maxTable/area && block[d] > 0 && block[d] <= maxTable, "the image is %v and a block %v", image, block)
		room := size + pads[d] + pads[n+d] - dilations[d]*(block[d]-1) - 1
		count := room/strides[d] + 1
		c.require(room >= 0 && block[d] <= x.Dim(1)/taps && count <= x.Dim(2)/blocks && block[d]*count <= c.mostEntries()/len(places),
			"the input %v does not have the blocks %v of the image %v", x.Shape(), block, image)
		next := make([]int32, 0, len(places)*block[d]*count)
		for row := range slices.Chunk(places, blocks) {
			for tap := range block[d] {
				for _, outer := range row {
					for i := range count {
						place := int32(-1)
						if at := i*strides[d] + tap*dilations[d] - pads[d]; outer >= 0 && at >= 0 && at < size {
							place = outer*int32(size) + int32(at)
						}
						next = append(next, place)
					}
				}
			}
		}
		places, taps, blocks, area = next, taps*block[d], blocks*count, area*size
	}
	c.require(x.Dim(1)%taps == 0 && x.Dim(2) == blocks, "the input %v does not have the blocks %v of the image %v", x.Shape(), block, image)
	for i := range places { // A first element takes the padding, and is dropped.
		places[i]++
	}
	batch, channels := x.Dim(0), x.Dim(1)/taps
	index := c.Own(tensor.Upload(c.Exec(), x.Device(), places, len(places)))
	sums := c.IndexAdd(c.Zeros(x.Device(), x.DType(), batch, channels, 1+area), 2, index, c.Reshape(x, batch, channels, len(places)))
	return c.Copy(c.Unflatten(c.Narrow(sums, 2, 1, area), 2, image...))
}
