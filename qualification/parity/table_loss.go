package parity

import (
	"maps"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

func lossOps() []op {
	// Every loss ends in a sum, of terms that are positive or about 1.
	loss := func(name, torch string, samples func(tensor.DType) []sample, call func(scope, operands, ops.LossReduction) *tensor.Tensor) op {
		return op{Name: name, Torch: torch, DTypes: ops.Floats, Tolerance: accumulated, Samples: samples,
			Call: func(s scope, x operands) *tensor.Tensor { return call(s, x, lossReductions[x.string("reduction")]) }}
	}
	ignored := func(x operands) *int {
		if x.args["ignore"] == nil {
			return nil
		}
		return new(x.int("ignore"))
	}
	crossEntropy := func(s scope, x operands, r ops.LossReduction) *tensor.Tensor {
		return s.CrossEntropy(x.in[0], x.in[1], ops.CrossEntropyOptions{Weight: x.in[2], IgnoreIndex: ignored(x), LabelSmoothing: x.float("smoothing"), Reduction: r})
	}
	fused := loss("CrossEntropy", "F.cross_entropy(a, b.long(), c, ignore_index=-100 if ignore is None else ignore, reduction=reduction, label_smoothing=smoothing or 0)",
		crossEntropies, crossEntropy)
	fused.Primitive = true
	return completed([]op{
		fused,
		loss("CrossEntropy.Probabilities", "F.cross_entropy(a, b, c, reduction=reduction, label_smoothing=smoothing or 0)", softTargets, crossEntropy),
		loss("NLLLoss", "F.nll_loss(a, b.long(), c, ignore_index=-100 if ignore is None else ignore, reduction=reduction)", classTargets,
			func(s scope, x operands, r ops.LossReduction) *tensor.Tensor {
				return s.NLLLoss(x.in[0], x.in[1], ops.NLLLossOptions{Weight: x.in[2], IgnoreIndex: ignored(x), Reduction: r})
			}),
		loss("MSELoss", "F.mse_loss(a, b, reduction=reduction)", regressions(nil),
			func(s scope, x operands, r ops.LossReduction) *tensor.Tensor { return s.MSELoss(x.in[0], x.in[1], r) }),
		loss("L1Loss", "F.l1_loss(a, b, reduction=reduction)", regressions(nil),
			func(s scope, x operands, r ops.LossReduction) *tensor.Tensor { return s.L1Loss(x.in[0], x.in[1], r) }),
		loss("SmoothL1Loss", "F.smooth_l1_loss(a, b, reduction=reduction, beta=knee)",
			regressions(args{"knee": 3.0}, withKnee(0), withKnee(-1).refused(tensor.ErrValue)),
			func(s scope, x operands, r ops.LossReduction) *tensor.Tensor {
				return s.SmoothL1Loss(x.in[0], x.in[1], x.float("knee"), r)
			}),
		loss("HuberLoss", "F.huber_loss(a, b, reduction=reduction, delta=knee)", regressions(args{"knee": 3.0}, withKnee(0).refused(tensor.ErrValue)),
			func(s scope, x operands, r ops.LossReduction) *tensor.Tensor {
				return s.HuberLoss(x.in[0], x.in[1], x.float("knee"), r)
			}),
		loss("BinaryCrossEntropyWithLogits", "F.binary_cross_entropy_with_logits(a, b, c, reduction=reduction, pos_weight=d)", binaryTargets,
			func(s scope, x operands, r ops.LossReduction) *tensor.Tensor {
				return s.BinaryCrossEntropyWithLogits(x.in[0], x.in[1], ops.BinaryCrossEntropyOptions{Weight: x.in[2], PosWeight: x.in[3], Reduction: r})
			}),
		loss("KLDiv", "F.kl_div(a, b, reduction='batchmean' if batch else reduction, log_target=logs or False)", divergences,
			func(s scope, x operands, r ops.LossReduction) *tensor.Tensor {
				return s.KLDiv(x.in[0], x.in[1], ops.KLDivOptions{LogTarget: x.bool("logs"), BatchMean: x.bool("batch"), Reduction: r})
			}),
	})
}

var lossReductions = map[string]ops.LossReduction{"mean": ops.LossMean, "sum": ops.LossSum, "none": ops.LossNone, "unknown": ops.LossNone + 1}

// reducedBy gives s a loss's reduction and any further arguments.
func (s sample) reducedBy(reduction string, more args) sample {
	s.Args = args{"reduction": reduction}
	maps.Copy(s.Args, more)
	return s
}

// classified returns scores of the given shape with their targets, and weights if those have a fill.
func classified(index tensor.DType, targets, weights fill, shape ...int) sample {
	axis := min(1, len(shape)-1)
	return of(in(wide, shape...), in(targets, append(shape[:axis:axis], shape[axis+1:]...)...).as(index), in(weights, shape[axis]))
}

func classTargets(tensor.DType) []sample {
	const i32, i64 = tensor.I32, tensor.I64
	return []sample{
		classified(i64, below(17), positive, 5, 17).reducedBy("none", nil), classified(i32, below(64), nil, 9, 64).reducedBy("mean", nil),
		classified(i64, below(5), positive, 3, 5, 6, 2).reducedBy("mean", args{"ignore": 1}), classified(i32, cycle(2, -100, 0), nil, 4, 3).reducedBy("none", nil),
		classified(i32, cycle(-1, 3), nil, 2, 7, 9).reducedBy("none", args{"ignore": -1}), classified(i64, below(33), nil, 33).reducedBy("sum", nil),
		classified(i64, below(3), nil, 0, 3).reducedBy("mean", nil), classified(i64, cycle(-100), nil, 2, 3).reducedBy("mean", nil).noted("all-ignored"),
		classified(i64, cycle(-100), nil, 2, 0).reducedBy("sum", nil),
		of(in(spoiled(wide, 37), spoiledRows, 37), in(cycle(5, 5, 5, 5, 0, 5, 5, 5), spoiledRows).as(i64)).reducedBy("none", nil).noted("edges").weighing(essential),
		classified(i32, cycle(0, 3), nil, 2, 3).reducedBy("mean", nil).noted("past-the-end").refused(tensor.ErrIndexRange),
		classified(i64, cycle(-1), positive, 2, 3).reducedBy("sum", nil).noted("negative").refused(tensor.ErrIndexRange),
		classified(i64, cycle(1<<32-100), nil, 2, 3).reducedBy("none", nil).noted("ignored-in-the-low-word").refused(tensor.ErrIndexRange),
		classified(i64, below(3), nil, 2, 3).reducedBy("unknown", nil).refused(tensor.ErrValue),
		of(in(wide, 2, 3), in(below(3), 3).as(i64)).refused(tensor.ErrShape), of(in(wide), in(below(1)).as(i64)).refused(tensor.ErrShape),
		of(in(wide, 2, 3), in(below(3), 2).as(i64), in(positive, 2)).refused(tensor.ErrShape),
	}
}

func crossEntropies(d tensor.DType) []sample {
	smoothed := args{"smoothing": 0.25, "ignore": 2}
	return append(classTargets(d),
		classified(tensor.I64, below(4), positive, 9, 65).reducedBy("mean", smoothed), classified(tensor.I32, below(4), nil, 3, 4, 5).reducedBy("none", smoothed),
		classified(tensor.I64, below(50257), nil, 2, 50257).reducedBy("none", nil).weighing(large),
		classified(tensor.I64, below(20011), positive, 2, 20011).reducedBy("sum", smoothed).weighing(large),
		classified(tensor.I64, below(3), nil, 2, 3).reducedBy("mean", args{"smoothing": 1.5}).refused(tensor.ErrValue),
	)
}

func softTargets(tensor.DType) []sample {
	spread := func(weights fill, shape ...int) sample {
		return of(in(wide, shape...), in(uniform(0, 0.25), shape...), in(weights, shape[min(1, len(shape)-1)]))
	}
	return []sample{
		spread(positive, 5, 17).reducedBy("mean", args{"smoothing": 0.25}), spread(nil, 2, 5, 3).reducedBy("none", nil), spread(nil, 9).reducedBy("sum", nil),
		spread(nil, 0, 3).reducedBy("sum", nil), spread(nil, 2, 3).reducedBy("mean", args{"ignore": 0}).refused(tensor.ErrValue),
		of(in(wide, 2, 3), in(unit, 2)).refused(tensor.ErrShape),
	}
}

func withKnee(knee float64) sample {
	return of(in(wide, 3, 17), in(wide, 3, 17)).reducedBy("none", args{"knee": knee})
}

func regressions(more args, others ...sample) func(tensor.DType) []sample {
	pair := func(reduction string, shape ...int) sample {
		return of(in(wide, shape...), in(wide, shape...)).reducedBy(reduction, more)
	}
	return func(tensor.DType) []sample {
		return append([]sample{
			pair("mean", 3, 17), pair("sum", 4, 16), pair("none", 2, 33), pair("mean"), pair("mean", 0, 3),
			of(in(spoiled(wide, 5), spoiledRows, 5), in(wide, spoiledRows, 5)).reducedBy("none", more).noted("edges"),
			of(in(wide, 3, 1), in(wide, 3)).reducedBy("mean", more).refused(tensor.ErrShape), pair("unknown", 3).refused(tensor.ErrValue),
		}, others...)
	}
}

func binaryTargets(tensor.DType) []sample {
	logits := func(reduction string, shape []int, weights ...input) sample {
		return of(append([]input{in(wide, shape...), in(uniform(0, 1), shape...)}, weights...)...).reducedBy(reduction, nil)
	}
	return []sample{
		logits("mean", []int{3, 17}, in(positive, 3, 1), in(positive, 17)), logits("none", []int{2, 33}), logits("sum", []int{4, 16}, in(positive, 16)),
		logits("none", []int{3, 5}, input{}, in(uniform(0, 2), 5)), logits("mean", nil), logits("mean", []int{0, 3}),
		of(in(cycle(200, -200, 3e4, -3e4, 0, nan, 88), 3, 7), in(cycle(0, 1, 0.5), 3, 7)).reducedBy("none", nil).noted("edges"),
		logits("mean", []int{3}, in(positive, 2, 3)).refused(tensor.ErrShape), of(in(wide, 3, 1), in(unit, 3)).refused(tensor.ErrShape),
	}
}

func divergences(tensor.DType) []sample {
	logs, batch := uniform(-4, -0.25), args{"batch": true}
	pair := func(target fill, shape ...int) sample { return of(in(logs, shape...), in(target, shape...)) }
	chances := uniform(0.125, 1)
	return []sample{
		pair(chances, 3, 17).reducedBy("mean", batch), pair(chances, 2, 33).reducedBy("none", nil), pair(chances, 4, 16).reducedBy("mean", nil),
		pair(logs, 2, 3, 5).reducedBy("sum", args{"logs": true}), pair(logs, 5, 7).reducedBy("mean", args{"logs": true, "batch": true}),
		pair(chances).reducedBy("mean", batch), pair(chances, 0, 3).reducedBy("mean", batch), pair(chances, 3, 0).reducedBy("mean", batch),
		of(in(cycle(-1, -inf, nan), 3, 5), in(cycle(0, 1, 0.5, -1, nan), 3, 5)).reducedBy("none", nil).noted("edges"),
		pair(chances, 3).reducedBy("sum", batch).refused(tensor.ErrValue), of(in(logs, 3, 1), in(chances, 3)).refused(tensor.ErrShape),
	}
}
