package parity

import (
	"fmt"
	"slices"
	"strings"

	"pgregory.net/rapid"

	"github.com/ingot/ingot/tensor"
)

// A shaper draws a valid sample for a row.
type shaper func(t *rapid.T, o *op, d tensor.DType) sample

// A kind is some rows that take the same kind of sample.
type kind struct {
	rows []op
	draw shaper
}

func kinds() []kind {
	all := table()
	among := func(names ...string) (rows []op) {
		for _, name := range names {
			rows = append(rows, all[slices.IndexFunc(all, func(o op) bool { return o.Name == name })])
		}
		return rows
	}
	but := func(rows []op, names ...string) []op {
		return slices.DeleteFunc(slices.Clone(rows), func(o op) bool { return slices.Contains(names, o.Name) })
	}
	return []kind{
		{but(elementwiseOps(), "PRelu", "Glu"), drawBroadcast},
		{among("Add", "AddInPlace", "Where", "Copy", "CopyInto", "Cast", "Contiguous", "UniformInPlace"), drawBroadcast},
		{reductionOps(), drawFold},
		{slices.Concat(scanOps(), sortOps(), among("Softmax", "LogSoftmax")), drawLines},
		{among("Matmul", "MatmulInto", "Addmm", "Linear", "Matmul.Integers"), drawProduct},
		{among("IndexSelect", "Gather", "ScatterInPlace", "ScatterAdd", "ScatterAddInPlace", "IndexCopyInPlace", "IndexAdd"), drawIndexing},
		{among("LayerNorm", "RMSNorm", "GroupNorm", "CrossEntropy", "Attention"), drawRows},
		{among("Conv1d", "Conv2d", "Conv3d", "ConvTranspose1d", "ConvTranspose2d", "MaxPool2d", "MaxPool1dWithIndices.Indices", "AvgPool2d"), drawWindows},
		// The rest keep their shapes. Whether a view in another shape exists depends on the strides.
		{but(all, "View", "Flatten"), drawListed},
	}
}

// drawShape draws sizes that are mostly small or near the width of a vector, and now and then 0.
func drawShape(t *rapid.T, leastRank, mostRank, mostElements int) []int {
	shape := make([]int, evenly(t, "rank", []int{0, 1, 1, 2, 2, 2, 3, 3, 4, 5})%(mostRank-leastRank+1)+leastRank)
	for _, d := range shuffled(t, len(shape)) {
		shape[d] = min(evenly(t, "size", sizes), mostElements)
		mostElements /= shape[d]
	}
	if len(shape) > 0 && evenly(t, "empty", append(make([]bool, 24), true)) {
		shape[between(t, "empty dimension", 0, len(shape)-1)] = 0
	}
	return shape
}

var sizes = []int{1, 1, 2, 2, 3, 3, 4, 5, 6, 7, 8, 9, 12, 15, 16, 17, 24, 31, 32, 33, 48, 63, 64, 65, 100, 129, 257}

// room bounds the elements of an input, for the interpreter's sake.
const room = 1500

// broadcastable draws a shape that broadcasts to the given one.
func broadcastable(t *rapid.T, shape []int) []int {
	if !either(t, "broadcasts") {
		return shape
	}
	shape = slices.Clone(shape[between(t, "dropped", 0, len(shape)):])
	for d := range shape {
		if either(t, "one") {
			shape[d] = 1
		}
	}
	return shape
}

func drawSample(t *rapid.T, o *op, d tensor.DType, fits func(sample) bool) sample {
	samples := slices.DeleteFunc(slices.Clone(o.Samples(d)), func(s sample) bool { return s.Err != nil || !fits(s) })
	return evenly(t, "sample", samples)
}

func drawListed(t *rapid.T, o *op, d tensor.DType) sample {
	return drawSample(t, o, d, func(s sample) bool { return len(s.Inputs) == 0 || elements(s.Inputs[0].Shape) < 4*room })
}

// drawPlain draws one of the row's samples for its arguments and its kinds of value.
func drawPlain(t *rapid.T, o *op, d tensor.DType) sample {
	return drawSample(t, o, d, func(s sample) bool { return s.Note == "" })
}

func drawBroadcast(t *rapid.T, o *op, d tensor.DType) sample {
	s, shape := drawPlain(t, o, d), drawShape(t, 0, 5, room)
	shapes := make([][]int, len(s.Inputs))
	for i, input := range s.Inputs {
		if shapes[i] = shape; !input.Distinct && len(shapes) > 1 {
			shapes[i] = broadcastable(t, shape)
		}
	}
	return s.reshaped(shapes...)
}

// suited returns values that keep a total of n within the row's tolerance, or else those given.
func suited(o *op, n int, otherwise fill) fill {
	switch o.Name {
	case "Sum", "CumSum", "CumSumWith":
		return terms(n)
	case "Prod", "CumProd", "CumProdWith":
		return factors(n)
	case "Any":
		return rarely(1)(n)
	case "All":
		return rarely(0)(n)
	}
	return otherwise
}

func drawFold(t *rapid.T, o *op, d tensor.DType) sample {
	plain, shape := drawPlain(t, o, d), drawShape(t, 1, 5, room)
	var dims []int
	for _, dim := range shuffled(t, len(shape))[:between(t, "folded", 1, len(shape))] {
		shape[dim] = max(shape[dim], 1) // Some refuse to fold nothing.
		dims = append(dims, spelled(t, dim, len(shape)))
	}
	f := folder{values: func(n int) fill { return suited(o, n, plain.Inputs[0].Fill) }}
	return f.over(shape, dims...).with(plain.Args).also("dims", dims).also("keep", either(t, "keep"))
}

func drawLines(t *rapid.T, o *op, d tensor.DType) sample {
	plain, shape := drawPlain(t, o, d), drawShape(t, 1, 4, room)
	dim := between(t, "dim", 0, len(shape)-1)
	s := of(in(suited(o, shape[dim], wide), shape...)).with(plain.Args).also("dim", spelled(t, dim, len(shape)))
	if s.Args["k"] != nil {
		s.Args["k"] = between(t, "k", 0, shape[dim])
	}
	return s
}

func drawProduct(t *rapid.T, o *op, _ tensor.DType) sample {
	size := drawShape(t, 3, 3, 8*room)
	m, k, n := size[0], size[1], size[2]
	a, b := in(unit, m, k), in(terms(k), k, n)
	switch o.Name {
	case "MatmulInto":
		return of(writable(cycle(nan), m, n), a, b)
	case "Addmm":
		return of(in(unit, broadcastable(t, []int{m, n})...), a, b)
	case "Linear":
		return of(a, in(b.Fill, n, k), oneOf(t, "bias", input{}, in(unit, n)))
	}
	batch := drawShape(t, 0, 2, 4)
	return of(a, b).reshaped(slices.Concat(broadcastable(t, batch), a.Shape), slices.Concat(broadcastable(t, batch), b.Shape))
}

func drawIndexing(t *rapid.T, o *op, _ tensor.DType) sample {
	table, dtype := drawShape(t, 1, 4, room), oneOf(t, "index dtype", tensor.I32, tensor.I64)
	dim := between(t, "dim", 0, len(table)-1)
	table[dim] = max(table[dim], 1)
	count := between(t, "count", 1, table[dim])
	lines, index := replaced(table, dim, count), replaced(table, dim, count)
	for d := range index {
		index[d] = max(index[d]-between(t, "shorter", 0, 1), min(index[d], 1))
	}
	switch o.Name {
	case "IndexSelect":
		return pick(table, dim, dtype, drawShape(t, 0, 2, 2*table[dim])...)
	case "Gather":
		return pick(table, dim, dtype, replaced(index, dim, count+between(t, "longer", 0, 3))...)
	case "ScatterInPlace":
		return put(table, dim, dtype, index, lines)
	case "IndexCopyInPlace":
		return put(table, dim, dtype, []int{count}, lines)
	case "IndexAdd":
		return send(table, dim, dtype, []int{count}, lines)
	}
	return send(table, dim, dtype, index, lines)
}

func drawRows(t *rapid.T, o *op, _ tensor.DType) sample {
	shape := drawShape(t, 2, 4, room)
	shape[1] = max(shape[1], 1)
	switch o.Name {
	case "GroupNorm":
		groups := between(t, "groups", 1, 3)
		return channelled(replaced(shape, 1, shape[1]*groups), unit, unit).also("groups", groups)
	case "CrossEntropy":
		return classified(oneOf(t, "index dtype", tensor.I32, tensor.I64), below(shape[1]), oneOf(t, "weights", nil, positive), shape...).
			reducedBy(oneOf(t, "reduction", "none", "mean", "sum"), args{"smoothing": oneOf(t, "smoothing", 0, 0.25)})
	case "Attention":
		size, groups := drawShape(t, 2, 2, 300), between(t, "groups", 1, 2)
		heads, m, n, d, dv := groups*between(t, "heads a group", 1, 2), size[0], size[1], between(t, "d", 1, 33), between(t, "dv", 1, 33)
		mask := in(unit, broadcastable(t, []int{1, heads, m, n})...)
		return of(in(unit, 1, heads, m, d), in(unit, 1, groups, n, d), in(unit, 1, groups, n, dv), oneOf(t, "mask", input{}, mask, mask.as(tensor.Bool))).
			with(args{"causal": oneOf(t, "causal", "", "top-left", "bottom-right")})
	}
	parameter := in(unit, shape[len(shape)-between(t, "normalized", 1, 2):]...)
	return of(in(unit, shape...), parameter, oneOf(t, "bias", input{}, parameter)).with(args{"eps": normEpsilon})
}

func drawWindows(t *rapid.T, o *op, _ tensor.DType) sample {
	rank := 1
	for !strings.Contains(o.Name, fmt.Sprint(rank, "d")) {
		rank++
	}
	var image, window, stride, dilation, padding []int
	for range rank {
		taps, gap := between(t, "taps", 1, 3), between(t, "dilation", 1, 2)
		window, dilation, stride = append(window, taps), append(dilation, gap), append(stride, between(t, "stride", 1, 3))
		padding = append(padding, between(t, "padding", 0, taps/2))
		image = append(image, (taps-1)*gap+between(t, "spare", 1, []int{40, 10, 3}[rank-1]))
	}
	groups, inward, outward := between(t, "groups", 1, 3), between(t, "channels in", 1, 4), between(t, "channels out", 1, 9)
	x := slices.Concat([]int{between(t, "batch", 1, 2), groups * inward}, image)
	a := args{"stride": stride, "dilation": dilation, "padding": padding}
	if strings.Contains(o.Name, "Pool") {
		return of(in(unit, x...)).with(a).also("size", window).also("ceil", either(t, "ceil"))
	}
	weight := []int{groups * outward, inward}
	if strings.Contains(o.Name, "Transpose") {
		weight = []int{groups * inward, outward}
	}
	return filtering(x, slices.Concat(weight, window), groups*outward*between(t, "bias", 0, 1), a).also("groups", groups)
}
