package parity

import (
	"math"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

func randomOps() []op {
	// A radius of up to 8.6, times a standard deviation of 2, multiplies the error of an angle of up to 2π.
	normal := tolerance{ulps: 8, scale: 16, anyZero: true}
	bounds, moments := args{"low": -3.0, "high": 0.7}, args{"mean": -1.5, "std": 2.0}
	return completed([]op{
		{Name: "Rand", Torch: "drawn_uniform(shape, dtype, 0, 1)", DTypes: ops.Floats, Samples: made(nil),
			Call: drawing(func(s scope, g *ops.Generator, x operands) *tensor.Tensor {
				return s.Rand(g, x.device, x.dtype, x.ints("shape")...)
			})},
		{Name: "Uniform", Torch: "drawn_uniform(shape, dtype, low, high)", DTypes: ops.Floats, Samples: intervals,
			Call: drawing(func(s scope, g *ops.Generator, x operands) *tensor.Tensor {
				return s.Uniform(g, x.device, x.dtype, x.float("low"), x.float("high"), x.ints("shape")...)
			})},
		{Name: "UniformInPlace", Torch: "drawn_uniform(a.shape, dtype, low, high)", DTypes: ops.Floats, Samples: destinations(bounds), Effect: always(inPlace), Primitive: true,
			Call: drawing(func(s scope, g *ops.Generator, x operands) *tensor.Tensor {
				s.UniformInPlace(g, x.in[0], x.float("low"), x.float("high"))
				return x.in[0]
			})},

		{Name: "Randn", Torch: "drawn_normal(shape, dtype, 0, 1)", DTypes: ops.Floats, Tolerance: normal, Samples: made(nil),
			Call: drawing(func(s scope, g *ops.Generator, x operands) *tensor.Tensor {
				return s.Randn(g, x.device, x.dtype, x.ints("shape")...)
			})},
		{Name: "Normal", Torch: "drawn_normal(shape, dtype, mean, std)", DTypes: ops.Floats, Tolerance: normal,
			Samples: func(d tensor.DType) []sample {
				return append(made(moments)(d), sized(args{"mean": 3.0, "std": 0.0}, 5),
					sized(args{"std": -1.0}, 5).refused(tensor.ErrValue), sized(args{"mean": nan}, 5).refused(tensor.ErrValue))
			},
			Call: drawing(func(s scope, g *ops.Generator, x operands) *tensor.Tensor {
				return s.Normal(g, x.device, x.dtype, x.float("mean"), x.float("std"), x.ints("shape")...)
			})},
		{Name: "NormalInPlace", Torch: "drawn_normal(a.shape, dtype, mean, std)", DTypes: ops.Floats, Tolerance: normal, Samples: destinations(moments), Effect: always(inPlace),
			Call: drawing(func(s scope, g *ops.Generator, x operands) *tensor.Tensor {
				s.NormalInPlace(g, x.in[0], x.float("mean"), x.float("std"))
				return x.in[0]
			})},

		{Name: "RandInt", Torch: "drawn_integers(shape, low, high).to(dtype)", Oracle: asGiven, DTypes: ops.Integers, Samples: integerIntervals, Needs: nothing,
			Call: drawing(func(s scope, g *ops.Generator, x operands) *tensor.Tensor {
				return s.RandInt(g, x.device, x.dtype, x.args["low"], x.args["high"], x.ints("shape")...)
			})},
		{Name: "Bernoulli", Torch: "(drawn_fractions(a.shape, dtype) < a).to(dtype)", DTypes: ops.Floats, Samples: probabilities,
			Call: drawing(func(s scope, g *ops.Generator, x operands) *tensor.Tensor { return s.Bernoulli(g, x.in[0]) })},
		{Name: "BernoulliScalar", Torch: "drawn_trials(shape, p).to(dtype)", Oracle: asGiven, DTypes: ops.Bools | ops.Numbers, Needs: floatArithmetic,
			Samples: func(d tensor.DType) []sample {
				return append(made(args{"p": 0.3})(d), sized(args{"p": 0.0}, 33), sized(args{"p": 1.0}, 33),
					sized(args{"p": 1.5}, 0).refused(tensor.ErrProbability), sized(args{"p": nan}, 3).refused(tensor.ErrProbability))
			},
			Call: drawing(func(s scope, g *ops.Generator, x operands) *tensor.Tensor {
				return s.BernoulliScalar(g, x.device, x.dtype, x.float("p"), x.ints("shape")...)
			})},
		{Name: "Dropout", Torch: "a * ~drawn_trials(a.shape, p) * (1 / (1 - p) if p < 1 else 1)", DTypes: ops.Floats, Tolerance: elementary, Samples: dropouts,
			Call: drawing(func(s scope, g *ops.Generator, x operands) *tensor.Tensor { return s.Dropout(g, x.in[0], x.float("p")) })},

		{Name: "RandPerm", Torch: "drawn_permutation(n).to(dtype)", Oracle: asGiven, DTypes: ops.Integers, Samples: permutations, Needs: nothing,
			Call: drawing(func(s scope, g *ops.Generator, x operands) *tensor.Tensor {
				return s.RandPerm(g, x.device, x.dtype, x.int("n"))
			})},
		{Name: "Multinomial", Torch: "drawn_classes(a, count, replacement)", DTypes: ops.Floats, Samples: lotteries,
			Call: drawing(func(s scope, g *ops.Generator, x operands) *tensor.Tensor {
				return s.Multinomial(g, x.in[0], x.int("count"), x.bool("replacement"))
			})},
	})
}

// drawing gives a call a generator in the state that adapters_random.py assumes.
func drawing(f func(scope, *ops.Generator, operands) *tensor.Tensor) caller {
	return func(s scope, x operands) *tensor.Tensor {
		g := new(ops.Generator)
		defer g.Release()
		s.Check(g.SetState(ops.GeneratorState{Seed: 0x0123456789abcdef, Draws: 0x7_ffffffff}))
		return f(s, g, x)
	}
}

func intervals(d tensor.DType) []sample {
	between := func(low, high float64) sample { return sized(args{"low": low, "high": high}, 5, 37) }
	return append(made(args{"low": -3.0, "high": 0.7})(d),
		// Few values lie in this one, so many elements would round up to its end.
		between(1, 1+map[tensor.DType]float64{tensor.F16: 0x1p-9, tensor.BF16: 0x1p-6, tensor.F32: 0x1p-22, tensor.F64: 0x1p-51}[d]).weighing(essential),
		between(-2, -1), between(-1, 0),
		between(1, 1).refused(tensor.ErrValue), between(2, 1).refused(tensor.ErrValue), between(0, inf).refused(tensor.ErrValue),
		between(nan, 1).refused(tensor.ErrValue), between(-math.MaxFloat64, math.MaxFloat64).refused(tensor.ErrValue),
	)
}

// destinations has odd rows, whose elements share a block or a pair with those of the next.
func destinations(given args) func(tensor.DType) []sample {
	return func(tensor.DType) []sample {
		into := func(shape ...int) sample { return of(input{Shape: shape, Fill: wide, Distinct: true}).with(given) }
		return []sample{into(3, 17), into(5, 259), into(31, 35), into(), into(3, 0), into(2, 3, 5), into(33, 1031).weighing(large)}
	}
}

func integerIntervals(d tensor.DType) []sample {
	between := func(low, high any) sample { return sized(args{"low": low, "high": high}, 5, 37) }
	width := 8 * d.Size()
	widest, beyond := between(0, uint64(1)<<width-uint64(width/64)), between(-1, 5)
	if d.IsSigned() {
		widest, beyond = between(int64(-1)<<(width-1), uint64(1)<<(width-1)-uint64(width/64)), between(0, uint64(1)<<(width-1)+1)
	}
	return append(made(args{"low": 3, "high": 100})(d), between(7, 8), widest.weighing(essential),
		beyond.refused(tensor.ErrDType), between(3, 3).refused(tensor.ErrValue), between(0, 2.5).refused(tensor.ErrDType))
}

func probabilities(tensor.DType) []sample {
	samples := []sample{of(in(uniform(0, 1), 3, 17)), of(in(uniform(0, 1), 5, 259)), of(in(uniform(0, 1))), of(in(unit, 0, 3)), of(in(cycle(0, 1), 64)).noted("certain")}
	for i, p := range []float64{-0.25, 1.25, nan} {
		samples = append(samples, of(in(cycle(0.5, 0.5, 0.5, 0.5, p), 5+i)).refused(tensor.ErrProbability))
	}
	return samples
}

func dropouts(tensor.DType) []sample {
	at := func(p float64, x input) sample { return of(x).with(args{"p": p}) }
	return []sample{
		at(0.1, in(wide, 3, 17)), at(0.5, in(wide, 31, 35)), at(0.5, in(wide)), at(0.5, in(wide, 0)), at(0, in(wide, 33)), at(1, in(wide, 33)),
		at(0.5, in(edges(4), 4, edgeCount)).noted("edges"), at(-0.5, in(wide, 3)).refused(tensor.ErrProbability),
	}
}

func permutations(d tensor.DType) []sample {
	upTo := func(n int) sample { return of().with(args{"n": n}) }
	samples := []sample{upTo(128), upTo(0), upTo(1), upTo(-1).refused(tensor.ErrShape)}
	if d.Size() == 1 {
		return append(samples, upTo(257).refused(tensor.ErrDType).weighing(essential))
	}
	return samples
}

func lotteries(tensor.DType) (samples []sample) {
	for _, replacement := range []bool{true, false} {
		draw := func(count int, weights input) sample {
			return of(weights).with(args{"count": count, "replacement": replacement})
		}
		samples = append(samples,
			draw(5, in(positive, 3, 17)), draw(16, in(positive, 16)), draw(1, in(positive, 2, 1)), draw(2, in(positive, 0, 3)),
			draw(2, in(cycle(0, 60000, 0, 0, 60000, 0), 9, 6)).noted("zeros"),
			draw(0, in(positive, 3)).refused(tensor.ErrValue), draw(1, in(positive)).refused(tensor.ErrShape), draw(1, in(positive, 0)).refused(tensor.ErrShape))
		for i, row := range []fill{cycle(1, -0.5), cycle(1, nan), cycle(1, inf), cycle(0)} {
			samples = append(samples, draw(1, in(row, 2+i)).refused(tensor.ErrProbability))
		}
	}
	return append(samples,
		of(in(positive, 2, 3)).with(args{"count": 40, "replacement": true}),
		of(in(positive, 2, 3)).with(args{"count": 4}).refused(tensor.ErrValue),
		of(in(cycle(1, 0, 2), 3)).with(args{"count": 3}).refused(tensor.ErrProbability))
}
