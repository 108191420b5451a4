package parity

import (
	"slices"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

func normOps() []op {
	// A norm divides sums of terms near 1 by their deviation.
	norm := func(name, torch string, samples func(tensor.DType) []sample, call func(scope, operands, float64) *tensor.Tensor) op {
		return op{Name: name, Torch: torch, DTypes: ops.Floats, Tolerance: accumulated, Samples: samples,
			Call: func(s scope, x operands) *tensor.Tensor { return call(s, x, x.float("eps")) }}
	}
	// training returns the result, or what becomes of a copy of one running statistic.
	training := func(result int) func(scope, operands, float64) *tensor.Tensor {
		return func(s scope, x operands, eps float64) *tensor.Tensor {
			results := slices.Clone(x.in[:3])
			for i := 1; i < 3 && x.in[i] != nil; i++ {
				results[i] = s.Copy(x.in[i])
			}
			results[0] = s.BatchNormTraining(x.in[0], results[1], results[2], x.in[3], x.in[4], x.float("momentum"), eps)
			return s.Copy(results[result])
		}
	}
	layerNorm := norm("LayerNorm", "F.layer_norm(a, normalized_shape(a, b, c), b, c, eps)", layerNorms,
		func(s scope, x operands, eps float64) *tensor.Tensor {
			return s.LayerNorm(x.in[0], x.in[1], x.in[2], eps)
		})
	layerNorm.Primitive = true
	return []op{
		layerNorm,
		norm("LayerNormFrom", "F.layer_norm(a, a.shape[dim:], None, None, eps) * (1 if b is None else b) + (0 if c is None else c)", normsFrom(2),
			func(s scope, x operands, eps float64) *tensor.Tensor {
				return s.LayerNormFrom(x.in[0], x.int("dim"), x.in[1], x.in[2], eps)
			}),
		norm("RMSNorm", "F.rms_norm(a, normalized_shape(a, b), b, eps)", rmsNorms,
			func(s scope, x operands, eps float64) *tensor.Tensor { return s.RMSNorm(x.in[0], x.in[1], eps) }),
		norm("RMSNormFrom", "F.rms_norm(a, a.shape[dim:], None, eps) * (1 if b is None else b)", normsFrom(1),
			func(s scope, x operands, eps float64) *tensor.Tensor {
				return s.RMSNormFrom(x.in[0], x.int("dim"), x.in[1], eps)
			}),
		norm("Normalize", "F.normalize(a, p, dim, eps)", unitLengths,
			func(s scope, x operands, eps float64) *tensor.Tensor {
				return s.Normalize(x.in[0], x.float("p"), x.int("dim"), eps)
			}),
		norm("GroupNorm", "group_norm(a, groups, b, c, eps)", groupNorms,
			func(s scope, x operands, eps float64) *tensor.Tensor {
				return s.GroupNorm(x.in[0], x.int("groups"), x.in[1], x.in[2], eps)
			}),
		norm("InstanceNorm", "F.instance_norm(a, None, None, b, c, eps=eps) if a.numel() else a", instanceNorms,
			func(s scope, x operands, eps float64) *tensor.Tensor {
				return s.InstanceNorm(x.in[0], x.in[1], x.in[2], eps)
			}),
		norm("BatchNorm", "F.batch_norm(a, b, c, d, e, eps=eps)", batchNorms,
			func(s scope, x operands, eps float64) *tensor.Tensor {
				return s.BatchNorm(x.in[0], x.in[1], x.in[2], x.in[3], x.in[4], eps)
			}),
		norm("BatchNormTraining", "batch_norm_training(a, b, c, d, e, momentum, eps)[0]", trainingBatches, training(0)),
		norm("BatchNormTraining.RunningMean", "batch_norm_training(a, b, c, d, e, momentum, eps)[1]", runningBatches, training(1)),
		norm("BatchNormTraining.RunningVariance", "batch_norm_training(a, b, c, d, e, momentum, eps)[2]", runningBatches, training(2)),
	}
}

// A layout that repeats one value along a line leaves only epsilon under the
// root, which magnifies the rounding of the mean; hence one that is not small.
const normEpsilon = 0.125

func layerNorms(tensor.DType) []sample {
	eps := args{"eps": normEpsilon}
	trailing := func(count int, shape ...int) sample {
		last := shape[len(shape)-count:]
		return of(in(unit, shape...), in(unit, last...), in(unit, last...)).with(eps)
	}
	affine := func(shape ...int) sample { return trailing(1, shape...) }
	return []sample{
		affine(3, 17), affine(5, 15), affine(4, 64), affine(9, 65), affine(2, 257), affine(70, 7), affine(2, 3, 33), affine(2, 768), affine(2, 1025), affine(4, 1),
		affine(4099), affine(0, 8), affine(2, 0), affine(521, 129).weighing(large), affine(2, 20011).weighing(large),
		trailing(2, 3, 5, 12), trailing(3, 2, 3, 7),
		of(in(unit, 3, 31)).with(eps), of(in(unit, 3, 32), in(unit, 32)).with(eps), of(in(unit, 3, 33), input{}, in(unit, 33)).with(eps),
		of(in(spoiled(unit, 37), spoiledRows, 37), in(unit, 37), in(unit, 37)).with(args{"eps": 1e-5}).noted("edges").weighing(essential),
		of(in(unit, 2, 3), in(unit, 4)).with(eps).refused(tensor.ErrShape), of(in(unit)).with(eps).refused(tensor.ErrShape),
		of(in(unit, 2, 3), in(unit, 3), in(unit, 2, 3)).with(eps).refused(tensor.ErrShape), of(in(unit, 3), in(unit, 1, 3)).with(eps).refused(tensor.ErrShape),
		affine(2, 3).with(args{"eps": -1.0}).refused(tensor.ErrValue),
	}
}

func rmsNorms(tensor.DType) []sample {
	eps := args{"eps": normEpsilon}
	weighted := func(rows, n int) sample { return of(in(unit, rows, n), in(unit, n)).with(eps) }
	return []sample{
		weighted(3, 17), weighted(4, 64), weighted(2, 4099), weighted(0, 8), weighted(2, 0),
		of(in(unit, 3, 31)).with(eps), of(in(unit, 2, 3, 8), in(unit, 3, 8)).with(eps),
		of(in(spoiled(unit, 37), spoiledRows, 37), in(unit, 37)).with(args{"eps": 1e-5}).noted("edges").weighing(essential),
		of(in(uniform(3e4, 6e4), 3, 17), in(unit, 17)).with(eps).noted("squares-beyond-f16"),
		of(in(unit, 2, 3), in(unit, 2)).with(eps).refused(tensor.ErrShape), of(in(unit)).with(eps).refused(tensor.ErrShape),
	}
}

// normsFrom is for an operation with so many parameters.
func normsFrom(parameters int) func(tensor.DType) []sample {
	from := func(dim int, shapes ...[]int) sample {
		s := sample{Args: args{"dim": dim, "eps": normEpsilon}}
		for _, shape := range shapes[:min(len(shapes), 1+parameters)] {
			s.Inputs = append(s.Inputs, in(unit, shape...))
		}
		return s
	}
	return func(tensor.DType) []sample {
		return []sample{
			from(1, []int{3, 4, 5}, []int{5}, []int{3, 4, 1}), from(0, []int{2, 3, 7}), from(-1, []int{3, 17}, []int{3, 1}, nil), from(1, []int{0, 3, 2}),
			from(2, []int{3, 4}).refused(tensor.ErrShape), from(1, []int{3, 4}, []int{2, 3, 4}).refused(tensor.ErrShape),
		}
	}
}

func unitLengths(tensor.DType) []sample {
	order := func(p float64, dim int, x input) sample { return of(x).with(args{"p": p, "dim": dim, "eps": 1e-12}) }
	return []sample{
		order(2, 1, in(wide, 3, 17)), order(2, 0, in(wide, 17, 3)), order(2, -1, in(wide, 2, 1025)), order(2, 0, in(wide)), order(inf, 1, in(wide, 0, 3)),
		order(1, 1, in(wide, 3, 17)), order(3, 1, in(wide, 3, 17)), order(inf, 1, in(wide, 3, 17)),
		order(2, 1, in(spoiled(wide, 37), spoiledRows, 37)).noted("edges").weighing(essential),
		of(in(unit, 3, 5)).with(args{"p": 2.0, "dim": 1, "eps": 4.0}),
		order(0, 1, in(wide, 2, 3)).refused(tensor.ErrValue), order(2, 2, in(wide, 2, 3)).refused(tensor.ErrShape),
	}
}

// channelled returns an input of the given shape, and a parameter of each fill for its channels.
func channelled(shape []int, fills ...fill) sample {
	s := of(in(unit, shape...)).with(args{"eps": normEpsilon})
	for _, f := range fills {
		s.Inputs = append(s.Inputs, in(f, shape[1]))
	}
	return s
}

func groupNorms(tensor.DType) []sample {
	grouped := func(groups int, shape []int, fills ...fill) sample {
		return channelled(shape, fills...).with(args{"eps": normEpsilon, "groups": groups})
	}
	return []sample{
		grouped(2, []int{2, 6, 3, 5}, unit, unit), grouped(2, []int{3, 8}, unit, unit), grouped(2, []int{1, 6, 1500}, unit, unit),
		grouped(1, []int{2, 3, 7}), grouped(3, []int{2, 3, 8}, nil, unit), grouped(2, []int{0, 4, 3}, unit, unit),
		of(in(spoiled(unit, 36), spoiledRows, 4, 9), in(unit, 4), in(unit, 4)).with(args{"eps": 1e-5, "groups": 1}).noted("edges"),
		grouped(4, []int{2, 6, 3}).refused(tensor.ErrValue), grouped(0, []int{2, 6, 3}).refused(tensor.ErrValue), grouped(1, []int{6}).refused(tensor.ErrShape),
	}
}

func instanceNorms(tensor.DType) []sample {
	return []sample{
		channelled([]int{2, 3, 4, 5}, unit, unit), channelled([]int{2, 3, 33}), channelled([]int{0, 3, 4}, unit, unit),
		channelled([]int{2, 3}).refused(tensor.ErrShape), of(in(unit, 2, 3, 4), in(unit, 4)).with(args{"eps": normEpsilon}).refused(tensor.ErrShape),
	}
}

func batchNorms(tensor.DType) []sample {
	return []sample{
		channelled([]int{2, 3, 4, 5}, unit, positive, unit, unit), channelled([]int{5, 17}, unit, positive), channelled([]int{2, 3, 9}, unit, positive, nil, unit),
		channelled([]int{0, 3, 4}, unit, positive, unit, unit),
		channelled([]int{2, 3}, unit).refused(tensor.ErrValue), of(in(unit, 2, 3), in(unit, 3), in(positive, 2)).with(args{"eps": normEpsilon}).refused(tensor.ErrShape),
	}
}

func trainingBatch(momentum float64, shape ...int) sample {
	return channelled(shape, unit, positive, unit, unit).with(args{"eps": normEpsilon, "momentum": momentum})
}

func runningBatches(tensor.DType) []sample {
	return []sample{trainingBatch(0.25, 2, 3, 4, 5), trainingBatch(1, 33, 35), trainingBatch(0.25, 0, 3, 4)}
}

func trainingBatches(d tensor.DType) []sample {
	return append(runningBatches(d),
		trainingBatch(0.1, 3, 2, 1500), channelled([]int{4, 3, 9}).with(args{"eps": normEpsilon, "momentum": 0.1}),
		trainingBatch(0.1, 1, 3).refused(tensor.ErrShape), trainingBatch(1.5, 2, 3).refused(tensor.ErrValue),
	)
}
