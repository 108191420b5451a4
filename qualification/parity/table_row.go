package parity

import (
	"slices"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

func rowOps() []op {
	// Rounding x - max, which is up to 16, costs 8 ulps; the sum, of positive terms, takes the rest.
	probability := tolerance{ulps: 32}
	softmax := func(s scope, x operands) *tensor.Tensor { return s.Softmax(x.in[0], x.int("dim")) }
	logSoftmax := func(s scope, x operands) *tensor.Tensor { return s.LogSoftmax(x.in[0], x.int("dim")) }
	return completed(slices.Concat([]op{
		{Name: "Softmax", Torch: "torch.softmax(a, dim)", DTypes: ops.Floats, Tolerance: probability, Call: softmax, Samples: softmaxes, Primitive: true},
		// The relative error of the sum becomes an absolute one in its logarithm.
		{Name: "LogSoftmax", Torch: "torch.log_softmax(a, dim)", DTypes: ops.Floats, Tolerance: accumulated, Call: logSoftmax, Samples: logSoftmaxes},
		{Name: "Attention", Torch: "attention(a, b, c, d, e, f, causal, scale, window, cap)", DTypes: ops.Floats, Tolerance: accumulated, Call: attend, Samples: attentions, Effect: always(strided), Primitive: true},
	}, normOps(), ropeOps()))
}

func logSoftmaxes(tensor.DType) []sample {
	along := func(dim int, shape ...int) sample { return of(in(wide, shape...)).with(args{"dim": dim}) }
	return []sample{
		along(1, 3, 17), along(-1, 4, 64), along(0, 17, 3), along(0, 4099), along(0), along(1, 2, 0),
		of(in(spoiled(wide, 37), spoiledRows, 37)).with(args{"dim": 1}).noted("edges").weighing(essential),
		along(2, 2, 3).refused(tensor.ErrShape),
	}
}

func softmaxes(tensor.DType) []sample {
	along := func(dim int, shape ...int) sample { return of(in(wide, shape...)).with(args{"dim": dim}) }
	return []sample{
		along(1, 3, 17), along(-1, 5, 15), along(1, 4, 64), along(1, 9, 65), along(1, 2, 257), along(1, 70, 3), along(1, 2, 1025), along(1, 4, 1),
		along(0, 17, 3), along(0, 31, 33), along(1, 3, 9, 5), along(0, 4099), along(0), along(1, 2, 0), along(1, 0, 2),
		along(1, 2, 50257).weighing(large), along(1, 521, 129).weighing(large),
		of(in(spoiled(wide, 37), spoiledRows, 37)).with(args{"dim": 1}).noted("edges").weighing(essential),
		of(in(uniform(1000, 1008), 3, 33)).with(args{"dim": 1}).noted("beyond-exp"),
		along(2, 2, 3).refused(tensor.ErrShape),
	}
}

var alignments = map[string]ops.Causal{"": ops.NotCausal, "top-left": ops.CausalTopLeft, "bottom-right": ops.CausalBottomRight}

func attend(s scope, x operands) *tensor.Tensor {
	return s.Attention(x.in[0], x.in[1], x.in[2], ops.AttentionOptions{
		Mask: x.in[3], Slots: x.in[4], Lengths: x.in[5],
		Causal: alignments[arg[string](x.args, "causal")], Scale: arg[float64](x.args, "scale"), Window: x.int("window"), SoftCap: x.float("cap"),
	})
}

func attentions(tensor.DType) []sample {
	// Batch, heads, groups, queries, keys, d and dv; then the mask, slots and lengths.
	heads := func(b, h, g, m, n, d, dv int, optional ...input) sample {
		return of(slices.Concat([]input{in(unit, b, h, m, d), in(unit, b, g, n, d), in(unit, b, g, n, dv)}, optional)...)
	}
	perRow := func(values ...float64) input { return in(cycle(values...), len(values)).as(tensor.I32) }
	cache := func(queries int, slots, lengths input) sample {
		return of(in(unit, 2, 2, queries, 16), in(unit, 3, 2, 70, 16), in(unit, 3, 2, 70, 16), input{}, slots, lengths).with(args{"causal": "bottom-right"})
	}
	var none input
	topLeft, bottomRight := args{"causal": "top-left"}, args{"causal": "bottom-right"}
	return []sample{
		heads(2, 2, 2, 5, 7, 8, 8, in(unit, 5, 7), perRow(1, 0), perRow(7, 4)),
		heads(1, 2, 2, 17, 33, 16, 16), heads(2, 4, 2, 3, 15, 7, 9), heads(1, 3, 1, 1, 65, 64, 64), heads(1, 1, 1, 4, 31, 33, 17).with(args{"scale": 0.5}),
		heads(1, 2, 2, 33, 33, 32, 32).with(topLeft), heads(1, 2, 1, 5, 19, 8, 8).with(topLeft), heads(1, 2, 1, 5, 67, 8, 8).with(bottomRight),
		heads(1, 1, 1, 9, 4, 8, 8).with(bottomRight), heads(1, 1, 1, 2, 9, 130, 130), heads(1, 1, 1, 1, 1, 1, 1),
		heads(2, 2, 2, 9, 17, 8, 8, in(unit, 2, 1, 9, 17).as(tensor.Bool)), heads(1, 2, 2, 1, 40, 16, 16, in(unit, 40).as(tensor.Bool)),
		heads(2, 2, 2, 3, 9, 8, 8, none, none, perRow(0, 9)), cache(1, perRow(2, 0), perRow(70, 33)), cache(6, perRow(1, 1), perRow(6, 41)),
		of(in(unit, 5, 8), in(unit, 9, 8), in(unit, 9, 4)), of(in(unit, 2, 5, 8), in(unit, 2, 9, 8), in(unit, 2, 9, 4)),
		heads(1, 2, 1, 70, 130, 8, 8).with(args{"causal": "bottom-right", "window": 9, "cap": 0.5}),
		heads(2, 4, 2, 1, 40, 8, 8, in(unit, 4, 1, 40), none, perRow(40, 3)).with(args{"causal": "bottom-right", "window": 5, "cap": 0.5}),
		heads(1, 1, 1, 9, 5, 8, 8).with(args{"causal": "top-left", "window": 2}),
		heads(1, 1, 1, 2, 2, 8, 8).with(args{"window": 2}).refused(tensor.ErrValue), heads(1, 1, 1, 2, 2, 8, 8).with(args{"cap": -1.0}).refused(tensor.ErrValue),
		heads(1, 2, 2, 3, 0, 8, 8), heads(1, 2, 2, 0, 3, 8, 8), heads(0, 2, 2, 3, 3, 8, 8),
		heads(1, 2, 2, 130, 130, 64, 64).with(topLeft).weighing(large), heads(1, 4, 2, 1, 1030, 64, 64).weighing(large),
		of(in(spoiled(unit, 16), spoiledRows, 16), in(unit, 19, 16), in(unit, 19, 8)).noted("edges").weighing(essential),
		heads(1, 1, 1, 3, 6, 8, 8, in(cycle(0, -inf, 1, -inf, -inf, 0, -inf, -inf, -inf, -inf, -inf, -inf), 3, 6)).noted("hidden-row"),
		cache(1, perRow(0, 3), perRow(5, 5)).noted("bad-slot").refused(tensor.ErrIndexRange),
		cache(2, perRow(0, 1), perRow(71, 5)).noted("bad-length").refused(tensor.ErrIndexRange),
		heads(1, 3, 2, 2, 2, 8, 8).refused(tensor.ErrShape), heads(1, 1, 1, 2, 2, 8, 8, in(unit, 3, 3)).refused(tensor.ErrShape),
	}
}
