package parity

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

// The operations of two dimensions stand for the primitives. The others run the same kernels.
func convolutionOps() []op {
	rows := slices.Concat(
		convRows(1, scope.Conv1d, scope.ConvTranspose1d), convRows(2, scope.Conv2d, scope.ConvTranspose2d), convRows(3, scope.Conv3d, scope.ConvTranspose3d),
		poolRows(1, scope.MaxPool1d, scope.MaxPool1dWithIndices, scope.AvgPool1d),
		poolRows(2, scope.MaxPool2d, scope.MaxPool2dWithIndices, scope.AvgPool2d),
		poolRows(3, scope.MaxPool3d, scope.MaxPool3dWithIndices, scope.AvgPool3d),
		adaptiveRows(1, scope.AdaptiveMaxPool1d, scope.AdaptiveMaxPool1dWithIndices, scope.AdaptiveAvgPool1d),
		adaptiveRows(2, scope.AdaptiveMaxPool2d, scope.AdaptiveMaxPool2dWithIndices, scope.AdaptiveAvgPool2d),
		adaptiveRows(3, scope.AdaptiveMaxPool3d, scope.AdaptiveMaxPool3dWithIndices, scope.AdaptiveAvgPool3d),
	)
	return completed(append(rows,
		op{Name: "Interpolate.Nearest", Torch: "pick_pixels(a, size, factor, mode)", DTypes: unpacked, Tolerance: exact, Call: interpolate, Samples: pixelPicks, Needs: nothing, Oracle: asGiven},
		// A position up to 16 is rounded twice, which moves a weight by 16 ulps of 1, between pixels that differ by up to 2.
		op{Name: "Interpolate", Torch: "blend_pixels(a, size, factor, mode, corners, antialias)", DTypes: ops.Floats, Tolerance: accumulated, Call: interpolate, Samples: pixelBlends, Primitive: true},
	))
}

var (
	samePaddings   = map[string]ops.SamePadding{"upper": ops.SameUpper, "lower": ops.SameLower}
	interpolations = map[string]ops.Interpolation{"nearest-exact": ops.InterpolateNearestExact, "linear": ops.InterpolateBilinear, "bicubic": ops.InterpolateBicubic, "unknown": 9}
)

// perAxis returns a setting that is one int or a list of them.
func (a args) perAxis(name string) []int {
	if n, ok := a[name].(int); ok {
		return []int{n}
	}
	return a.ints(name)
}

// inRank turns samples of three spatial dimensions into ones of fewer, by dropping the first.
func inRank(rank int, samples ...sample) []sample {
	for i, s := range samples {
		samples[i].Inputs, samples[i].Args = slices.Clone(s.Inputs), maps.Clone(s.Args)
		for j, input := range s.Inputs {
			if first := len(input.Shape) - 3; first > 0 {
				samples[i].Inputs[j].Shape = slices.Delete(slices.Clone(input.Shape), first, first+3-rank)
			}
		}
		for name, value := range s.Args {
			if list, ok := value.([]int); ok && len(list) == 3 {
				samples[i].Args[name] = list[3-rank:]
			}
		}
	}
	return samples
}

type convMethod[O any] func(s scope, x, weight, bias *tensor.Tensor, options O) *tensor.Tensor

func convRows(rank int, forward convMethod[ops.ConvOptions], transposed convMethod[ops.ConvTransposeOptions]) []op {
	return []op{{
		Name: fmt.Sprintf("Conv%dd", rank), Torch: "convolve(a, b, c, stride, dilation, padding, after, same, groups)",
		DTypes: ops.Floats, Tolerance: accumulated, Primitive: rank == 2, Samples: func(tensor.DType) []sample { return convolutions(rank) },
		Call: func(s scope, x operands) *tensor.Tensor {
			return forward(s, x.in[0], x.in[1], x.in[2], ops.ConvOptions{
				Stride: x.perAxis("stride"), Dilation: x.perAxis("dilation"), Padding: x.perAxis("padding"), PaddingAfter: x.perAxis("after"),
				Same: samePaddings[x.string("same")], Groups: x.int("groups"),
			})
		},
	}, {
		Name: fmt.Sprintf("ConvTranspose%dd", rank), Torch: "convolve_transposed(a, b, c, stride, dilation, padding, after, same, groups, extra, shape)",
		DTypes: ops.Floats, Tolerance: accumulated, Samples: func(tensor.DType) []sample { return transposedConvolutions(rank) },
		Call: func(s scope, x operands) *tensor.Tensor {
			return transposed(s, x.in[0], x.in[1], x.in[2], ops.ConvTransposeOptions{
				Stride: x.perAxis("stride"), Dilation: x.perAxis("dilation"), Padding: x.perAxis("padding"), PaddingAfter: x.perAxis("after"),
				Same: samePaddings[x.string("same")], Groups: x.int("groups"), OutputPadding: x.perAxis("extra"), OutputShape: x.perAxis("shape"),
			})
		},
	}}
}

// filtering is the sample of an image, a weight and, unless biases is 0, a bias.
func filtering(x, weight []int, biases int, a args) sample {
	n := 1
	for _, size := range weight[1:] {
		n *= size
	}
	s := of(in(unit, x...), in(terms(n), weight...)).with(a)
	if biases > 0 {
		s.Inputs = append(s.Inputs, in(unit, biases))
	}
	return s
}

func convolutions(rank int) []sample {
	type n = []int
	plain := func(a args) sample { return filtering(n{1, 4, 3, 3, 3}, n{2, 4, 2, 2, 2}, 2, a) }
	samples := inRank(rank,
		filtering(n{2, 3, 3, 4, 7}, n{5, 3, 2, 3, 3}, 5, args{"padding": 1}),
		filtering(n{4, 4, 5, 9}, n{6, 2, 2, 2, 3}, 0, args{"groups": 2, "stride": n{2, 1, 3}, "dilation": n{1, 2, 2}, "padding": n{0, 2, 1}, "after": n{1, 0, 3}}),
		filtering(n{1, 3, 2, 5, 8}, n{3, 1, 2, 2, 3}, 3, args{"groups": 3, "stride": 2, "same": "lower"}),
		filtering(n{1, 2, 2, 3, 6}, n{5, 2, 1, 2, 4}, 0, args{"same": "upper"}),
		filtering(n{2, 6, 2, 3, 5}, n{10, 3, 1, 1, 1}, 10, args{"groups": 2}),
		filtering(n{0, 2, 3, 3, 3}, n{3, 2, 2, 2, 2}, 3, nil),
		plain(args{"groups": 2}).refused(tensor.ErrShape), plain(args{"groups": -1}).refused(tensor.ErrValue), plain(args{"dilation": 3}).refused(tensor.ErrShape),
		plain(args{"stride": 0}).refused(tensor.ErrValue), plain(args{"padding": -1}).refused(tensor.ErrValue), plain(args{"padding": math.MaxInt}).refused(tensor.ErrValue),
		plain(args{"stride": n{1, 1, 1, 1}}).refused(tensor.ErrValue), plain(args{"same": "upper", "padding": 1}).refused(tensor.ErrValue),
		filtering(n{1, 2, 3, 3, 3}, n{3, 2, 2, 2, 2}, 2, nil).refused(tensor.ErrShape), filtering(n{1, 2, 3, 3, 0}, n{3, 2, 1, 1, 1}, 0, nil).refused(tensor.ErrShape),
		filtering(n{}, n{3, 2, 1, 1, 1}, 0, nil).refused(tensor.ErrShape),
	)
	if rank != 2 {
		return samples
	}
	// Sizes either side of the CPU's vectors, panels and slabs, and of the GPUs' tiles.
	return append(samples,
		filtering(n{1, 2, 3, 21}, n{33, 2, 3, 3}, 33, args{"padding": 1}), filtering(n{1, 1, 5, 13}, n{65, 1, 1, 2}, 0, args{"after": n{0, 1}}),
		filtering(n{1, 29, 4, 4}, n{32, 29, 3, 3}, 0, args{"padding": 1}), filtering(n{1, 3, 9, 15}, n{7, 3, 7, 7}, 7, args{"stride": 2, "padding": 3}),
		filtering(n{1, 2, 5, 31}, n{8, 1, 3, 3}, 8, args{"groups": 2, "padding": 1}), filtering(n{1, 5, 4, 6}, n{6, 5, 1, 1}, 0, args{"stride": 2}),
		filtering(n{1, 2, 3, 4}, n{5, 2, 3, 3}, 0, args{"dilation": 9, "padding": 9}),
		filtering(n{2, 8, 30, 33}, n{50, 8, 3, 3}, 50, args{"padding": 1}).weighing(large), filtering(n{2, 9, 70, 67}, n{9, 1, 3, 3}, 0, args{"groups": 9}).weighing(large),
		of(in(spoiled(unit, 11), 1, 1, spoiledRows, 11), in(unit, 5, 1, 1, 3)).with(args{"padding": 1}).noted("edges").weighing(essential),
	)
}

func transposedConvolutions(rank int) []sample {
	type n = []int
	plain := func(a args) sample { return filtering(n{1, 2, 2, 3, 3}, n{2, 2, 1, 3, 3}, 2, a) }
	return inRank(rank,
		filtering(n{2, 3, 2, 3, 5}, n{3, 5, 2, 3, 3}, 5, args{"stride": n{1, 2, 2}, "padding": n{0, 1, 1}, "extra": n{0, 1, 1}}),
		filtering(n{4, 2, 3, 4}, n{4, 3, 2, 2, 4}, 6, args{"groups": 2, "stride": n{2, 1, 4}, "dilation": n{1, 3, 6}, "padding": n{0, 2, 1}, "after": n{1, 0, 3}}),
		filtering(n{1, 6, 2, 2, 3}, n{6, 5, 1, 1, 1}, 0, nil), filtering(n{1, 2, 2, 2, 3}, n{2, 5, 1, 1, 2}, 5, args{"stride": n{1, 1, 3}}),
		plain(args{"stride": n{1, 2, 2}, "same": "upper"}), plain(args{"stride": n{1, 2, 2}, "same": "lower"}),
		plain(args{"stride": n{1, 1, 3}, "shape": n{2, 2, 10}}), plain(args{"shape": n{2, 4, 2}, "same": "upper"}),
		of(in(spoiled(unit, 5), 1, 1, 1, spoiledRows, 5), in(unit, 1, 2, 1, 1, 3)).with(args{"stride": n{1, 1, 2}}).noted("edges"),
		filtering(n{0, 2, 2, 2, 2}, n{2, 3, 2, 2, 2}, 3, nil),
		plain(args{"extra": 1}).refused(tensor.ErrValue), plain(args{"padding": 3}).refused(tensor.ErrShape), plain(args{"groups": 3}).refused(tensor.ErrShape),
		plain(args{"shape": 4, "padding": 1}).refused(tensor.ErrValue), plain(args{"stride": 1 << 30}).refused(tensor.ErrShape),
	)
}

const maxPooled = ops.Floats | 1<<tensor.I8 | 1<<tensor.U8

// maxPoolRows returns the rows of a max pooling and of its form with indices. Torch gives both results.
func maxPoolRows(row op, values func(scope, operands) *tensor.Tensor, both func(scope, operands) (_, _ *tensor.Tensor)) []op {
	row.DTypes, row.Tolerance = maxPooled, chosen
	rows := []op{row, row, row}
	rows[0].Torch, rows[0].Call = row.Torch+"[0]", values
	for part, suffix := range []string{"WithIndices", "WithIndices.Indices"} {
		r := &rows[1+part]
		r.Name, r.Torch, r.Primitive = row.Name+suffix, fmt.Sprintf("%s[%d]", row.Torch, part), false
		r.Call = func(s scope, x operands) *tensor.Tensor {
			maxima, indices := both(s, x)
			return []*tensor.Tensor{maxima, indices}[part]
		}
	}
	return rows
}

func poolRows(rank int,
	maximum func(scope, *tensor.Tensor, []int, ops.MaxPoolOptions) *tensor.Tensor,
	indexed func(scope, *tensor.Tensor, []int, ops.MaxPoolOptions) (_, _ *tensor.Tensor),
	mean func(scope, *tensor.Tensor, []int, ops.AvgPoolOptions) *tensor.Tensor,
) []op {
	options := func(x operands) ops.MaxPoolOptions {
		return ops.MaxPoolOptions{
			Stride: x.perAxis("stride"), Dilation: x.perAxis("dilation"), Padding: x.perAxis("padding"), PaddingAfter: x.perAxis("after"),
			Same: samePaddings[x.string("same")], CeilMode: x.bool("ceil"),
		}
	}
	settings := fmt.Sprintf("(a, %d, size, stride, dilation, padding, after, same, ceil", rank)
	rows := maxPoolRows(
		op{Name: fmt.Sprintf("MaxPool%dd", rank), Torch: "max_pool" + settings + ")", Primitive: rank == 2, Samples: func(tensor.DType) []sample { return poolings(rank) }},
		func(s scope, x operands) *tensor.Tensor { return maximum(s, x.in[0], x.perAxis("size"), options(x)) },
		func(s scope, x operands) (_, _ *tensor.Tensor) {
			return indexed(s, x.in[0], x.perAxis("size"), options(x))
		},
	)
	return append(rows, op{
		Name: fmt.Sprintf("AvgPool%dd", rank), Torch: "avg_pool" + settings + ", exclude, divisor)", DTypes: ops.Floats, Tolerance: accumulated, Primitive: rank == 2,
		Call: func(s scope, x operands) *tensor.Tensor {
			o := options(x)
			return mean(s, x.in[0], x.perAxis("size"), ops.AvgPoolOptions{
				Stride: o.Stride, Dilation: o.Dilation, Padding: o.Padding, PaddingAfter: o.PaddingAfter, Same: o.Same, CeilMode: o.CeilMode,
				ExcludePadding: x.bool("exclude"), Divisor: x.int("divisor"),
			})
		},
		Samples: func(tensor.DType) []sample {
			x := of(in(unit, 2, 4, 6, 8))
			return append(poolings(rank), inRank(rank,
				x.with(args{"size": 3, "stride": 2, "padding": 1, "ceil": true, "exclude": true}), x.with(args{"size": 2, "divisor": -3}),
				x.with(args{"size": 2, "dilation": 2, "padding": 0, "after": 1, "exclude": true}),
			)...)
		},
	})
}

func poolings(rank int) []sample {
	type n = []int
	over := func(a args, shape ...int) sample { return of(in(unit, shape...)).with(a) }
	samples := inRank(rank,
		over(args{"size": 2}, 2, 3, 4, 5, 17), over(args{"size": 3, "stride": 2, "padding": 1, "ceil": true}, 2, 4, 6, 16),
		over(args{"size": n{1, 2, 3}, "stride": n{1, 1, 2}, "dilation": n{1, 3, 2}, "padding": n{0, 1, 1}}, 1, 2, 2, 7, 15),
		over(args{"size": 2, "padding": 1, "ceil": true}, 1, 1, 3, 3, 5), over(args{"size": 3, "stride": 2, "padding": 0, "after": n{1, 1, 2}}, 1, 2, 3, 4, 7),
		over(args{"size": 2, "stride": 1, "same": "upper"}, 1, 2, 2, 3, 5), over(args{"size": 3, "stride": 2, "same": "lower"}, 1, 2, 2, 4, 6),
		of(in(below(2), 1, 2, 3, 4, 9)).with(args{"size": 3, "stride": 1}).noted("ties"), over(args{"size": 2}, 0, 2, 2, 2, 2),
		of(in(spoiled(unit, 7), 1, 1, 1, spoiledRows, 7)).with(args{"size": n{1, 1, 4}, "stride": 1}).noted("edges"),
		over(args{"size": 4}, 1, 3, 3, 3).refused(tensor.ErrShape), over(args{"size": 0}, 1, 3, 3, 3).refused(tensor.ErrValue),
		over(nil, 1, 3, 3, 3).refused(tensor.ErrValue), over(args{"size": 1}).refused(tensor.ErrShape),
	)
	if rank != 2 {
		return samples
	}
	return append(samples, over(args{"size": n{8, 9}, "stride": 3, "padding": 2}, 1, 3, 11, 13), over(args{"size": 3, "stride": 2}, 2, 5, 67, 65).weighing(large))
}

func adaptiveRows(rank int,
	maximum func(scope, *tensor.Tensor, ...int) *tensor.Tensor,
	indexed func(scope, *tensor.Tensor, ...int) (_, _ *tensor.Tensor),
	mean func(scope, *tensor.Tensor, ...int) *tensor.Tensor,
) []op {
	samples := func(tensor.DType) []sample {
		to := func(size any, shape ...int) sample { return of(in(unit, shape...)).with(args{"size": size}) }
		return inRank(rank,
			to([]int{2, 3, 5}, 2, 2, 3, 7, 17), to(4, 2, 2, 3, 8), to(1, 1, 3, 2, 3, 7), to(2, 0, 2, 3, 3, 3),
			of(in(spoiled(unit, 7), 1, 1, 1, spoiledRows, 7)).with(args{"size": []int{1, spoiledRows, 2}}).noted("edges"),
			to(0, 1, 3, 3, 3).refused(tensor.ErrValue), to(1, 1, 3, 3, 0).refused(tensor.ErrShape),
		)
	}
	rows := maxPoolRows(
		op{Name: fmt.Sprintf("AdaptiveMaxPool%dd", rank), Torch: fmt.Sprintf("adaptive_max_pool(a, %d, size)", rank), Samples: samples},
		func(s scope, x operands) *tensor.Tensor { return maximum(s, x.in[0], x.perAxis("size")...) },
		func(s scope, x operands) (_, _ *tensor.Tensor) { return indexed(s, x.in[0], x.perAxis("size")...) },
	)
	return append(rows, op{
		Name: fmt.Sprintf("AdaptiveAvgPool%dd", rank), Torch: fmt.Sprintf("F.adaptive_avg_pool%dd(a, size)", rank), DTypes: ops.Floats, Tolerance: accumulated, Samples: samples,
		Call: func(s scope, x operands) *tensor.Tensor { return mean(s, x.in[0], x.perAxis("size")...) },
	})
}

func interpolate(s scope, x operands) *tensor.Tensor {
	o := ops.InterpolateOptions{Size: x.perAxis("size"), Mode: interpolations[x.string("mode")], AlignCorners: x.bool("corners"), Antialias: x.bool("antialias")}
	if x.args["factor"] != nil {
		o.ScaleFactor = []float64{x.float("factor")}
	}
	return s.Interpolate(x.in[0], o)
}

func pixelPicks(tensor.DType) (samples []sample) {
	resized := func(a args, shape ...int) sample { return of(in(unit, shape...)).with(a) }
	for _, mode := range []string{"nearest", "nearest-exact"} {
		samples = append(samples,
			resized(args{"mode": mode, "size": []int{7, 3}}, 2, 2, 3, 8), resized(args{"mode": mode, "factor": 1.7}, 1, 2, 3, 4, 5), resized(args{"mode": mode, "factor": 0.6}, 1, 2, 17),
			// In F32, and in no wider arithmetic, some of these positions fall short of a whole number.
			resized(args{"mode": mode, "size": 82}, 1, 2, 2), resized(args{"mode": mode, "size": 41}, 1, 2, 2), resized(args{"mode": mode, "size": 22}, 1, 2, 26),
			// PyTorch has one kernel for small images and another for the rest.
			resized(args{"mode": mode, "size": 41}, 1, 1, 2, 2), resized(args{"mode": mode, "size": []int{41, 94}}, 1, 1, 2, 4), resized(args{"mode": mode, "factor": 2.2}, 1, 1, 4, 5),
		)
	}
	return append(samples,
		resized(args{"size": 3}, 1, 2, 3, 3), resized(args{"size": 3}, 0, 2, 2),
		resized(nil, 1, 2, 3).refused(tensor.ErrValue), resized(args{"size": 2, "factor": 2.0}, 1, 2, 3).refused(tensor.ErrValue),
		resized(args{"size": 2, "corners": true}, 1, 2, 3).refused(tensor.ErrValue), resized(args{"factor": 0.1}, 1, 2, 3).refused(tensor.ErrValue),
		resized(args{"factor": nan}, 1, 2, 3).refused(tensor.ErrValue), resized(args{"size": 2}, 2, 3).refused(tensor.ErrShape),
	)
}

func pixelBlends(tensor.DType) (samples []sample) {
	resized := func(a args, shape ...int) sample { return of(in(unit, shape...)).with(a) }
	for _, mode := range []string{"linear", "bicubic"} {
		samples = append(samples,
			resized(args{"mode": mode, "size": []int{9, 17}}, 2, 2, 4, 7), resized(args{"mode": mode, "size": []int{1, 5}, "corners": true}, 1, 2, 3, 9),
			resized(args{"mode": mode, "factor": 1.7}, 1, 3, 1, 5), resized(args{"mode": mode, "factor": 0.6}, 1, 2, 9, 12),
			resized(args{"mode": mode, "size": []int{3, 4}, "antialias": true}, 1, 2, 11, 15), resized(args{"mode": mode, "size": []int{7, 1}, "antialias": true}, 1, 2, 3, 6),
			resized(args{"mode": mode, "factor": 0.45, "antialias": true}, 1, 1, 9, 10), resized(args{"mode": mode, "size": 4, "antialias": true, "corners": true}, 1, 1, 3, 10),
		)
	}
	return append(samples,
		resized(args{"mode": "linear", "size": 8}, 2, 3, 5), resized(args{"mode": "linear", "size": []int{3, 2, 7}}, 1, 2, 2, 5, 4), resized(args{"mode": "linear", "size": 3}, 0, 2, 2),
		resized(args{"mode": "linear", "factor": 2.0}, 2, 9, 33, 31).weighing(large),
		of(in(spoiled(unit, 7), 1, spoiledRows, 7)).with(args{"mode": "linear", "size": 4}).noted("edges"),
		resized(args{"mode": "unknown", "size": 2}, 1, 2, 3).refused(tensor.ErrValue),
	)
}
