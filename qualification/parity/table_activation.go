package parity

import (
	"slices"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

func activationOps() []op {
	// 1 + erf x cancels for negative x, and is then multiplied by x/2, which is up to 4.
	gelu := tolerance{ulps: 8, scale: 4}
	// Near x = -88, eˣ is subnormal, which a GPU may flush, while x·eˣ is still above the least normal number.
	fading := tolerance{ulps: 8, scale: 0x1p-100}
	// The two terms are 0 for a large x, and the sign of their difference is not that of what underflowed.
	logSigmoid := tolerance{ulps: 8, anyZero: true}
	// A product with 1/6 stands for the division, and the zero is a chosen one.
	hard := tolerance{ulps: 4, anyZero: true}

	with := func(sets ...args) func(tensor.DType) []sample {
		return func(d tensor.DType) []sample { return inTurn(singles(wide)(d), sets...) }
	}
	// Powers of two, since the exponential would magnify the rounding of its argument.
	alphas := func(d tensor.DType) []sample {
		return append(with(eachValue(1.0, 2.0)...)(d), of(in(wide, 3)).with(args{"value": 0.0}).refused(tensor.ErrValue))
	}
	bends := with(args{"beta": 2.0}, args{"beta": 0.5, "threshold": 2.0}, nil)
	softplusWith := func(s scope, x operands) *tensor.Tensor {
		return s.SoftplusWith(x.in[0], ops.SoftplusOptions{Beta: x.float("beta"), Threshold: x.float("threshold")})
	}
	hardtanh := func(s scope, x operands) *tensor.Tensor { return s.Hardtanh(x.in[0], x.float("lo"), x.float("hi")) }
	limits := func(d tensor.DType) []sample {
		return append(with(args{"lo": -1.0, "hi": 1.0}, args{"lo": 0.5, "hi": inf})(d), of(in(wide, 3)).with(args{"lo": 2.0, "hi": 1.0}).refused(tensor.ErrValue))
	}
	glu := func(s scope, x operands) *tensor.Tensor { return s.Glu(x.in[0], x.int("dim")) }
	return slices.Concat([]op{
		{Name: "Relu", Torch: "torch.relu(a)", NumPy: "a", DTypes: ops.Numbers, Tolerance: chosen, Call: unary(scope.Relu), Samples: singles(wide)},
		{Name: "Relu6", Torch: "F.relu6(a)", DTypes: ops.Floats, Tolerance: chosen, Call: unary(scope.Relu6), Samples: singles(wide)},
		{Name: "LeakyRelu", Torch: "F.leaky_relu(a, value)", DTypes: ops.Floats, Tolerance: elementary, Call: withFloat(scope.LeakyRelu), Samples: with(eachValue(0.01, -2.0)...)},
		{Name: "PRelu", Torch: "F.prelu(a, b) if b.dim() < 2 else torch.where(a > 0, a, a * b)", DTypes: ops.Floats, Tolerance: exact, Call: binary(scope.PRelu), Samples: slopes},
		{Name: "Elu", Torch: "F.elu(a, value)", DTypes: ops.Floats, Tolerance: compound, Call: withFloat(scope.Elu), Samples: with(eachValue(1.0, 0.3)...)},
		{Name: "Celu", Torch: "F.celu(a, value)", DTypes: ops.Floats, Tolerance: compound, Call: withFloat(scope.Celu), Samples: alphas},
		{Name: "Selu", Torch: "F.selu(a)", DTypes: ops.Floats, Tolerance: compound, Call: unary(scope.Selu), Samples: singles(wide)},
		{Name: "Sigmoid", Torch: "torch.sigmoid(a)", DTypes: ops.Floats, Tolerance: compound, Call: unary(scope.Sigmoid), Samples: singles(wide)},
		{Name: "LogSigmoid", Torch: "F.logsigmoid(a)", DTypes: ops.Floats, Tolerance: logSigmoid, Call: unary(scope.LogSigmoid), Samples: singles(wide)},
		{Name: "Silu", Torch: "F.silu(a)", DTypes: ops.Floats, Tolerance: fading, Call: unary(scope.Silu), Samples: singles(wide)},
		{Name: "Glu", Torch: "F.glu(a, dim)", DTypes: ops.Floats, Tolerance: fading, Call: glu, Samples: gates},
		{Name: "Gelu", Torch: "F.gelu(a)", DTypes: ops.Floats, Tolerance: gelu, Call: unary(scope.Gelu), Samples: singles(wide)},
		{Name: "GeluTanh", Torch: "F.gelu(a, approximate='tanh')", DTypes: ops.Floats, Tolerance: gelu, Call: unary(scope.GeluTanh), Samples: singles(wide)},
		{Name: "Softplus", Torch: "F.softplus(a)", DTypes: ops.Floats, Tolerance: compound, Call: unary(scope.Softplus), Samples: singles(wide)},
		{Name: "SoftplusWith", Torch: "F.softplus(a, beta or 1, threshold or 20)", DTypes: ops.Floats, Tolerance: compound, Call: softplusWith, Samples: bends},
		{Name: "Mish", Torch: "F.mish(a)", DTypes: ops.Floats, Tolerance: fading, Call: unary(scope.Mish), Samples: singles(wide)},
		{Name: "Softsign", Torch: "F.softsign(a)", DTypes: ops.Floats, Tolerance: elementary, Call: unary(scope.Softsign), Samples: singles(wide)},
		{Name: "Hardtanh", Torch: "F.hardtanh(a, lo, hi)", DTypes: ops.Floats, Tolerance: chosen, Call: hardtanh, Samples: limits},
		{Name: "Hardsigmoid", Torch: "F.hardsigmoid(a)", DTypes: ops.Floats, Tolerance: hard, Call: unary(scope.Hardsigmoid), Samples: singles(wide)},
		{Name: "Hardswish", Torch: "F.hardswish(a)", DTypes: ops.Floats, Tolerance: hard, Call: unary(scope.Hardswish), Samples: singles(wide)},
	}, overwriting(
		op{Name: "ReluInPlace", Torch: "a.relu_()", NumPy: "a", DTypes: ops.Numbers, Tolerance: chosen, Call: rewrite(scope.ReluInPlace), Samples: singles(wide)},
	))
}

func slopes(tensor.DType) []sample {
	samples := shaped(func(shape ...int) sample {
		channels := 1
		if len(shape) > 1 {
			channels = shape[1]
		}
		return of(in(wide, shape...), in(unit, channels))
	})
	return append(samples,
		of(in(wide, 2, 3, 5), in(unit, 1)), of(in(wide, 2, 3, 5), in(unit)), of(in(wide, 2, 3, 5), in(unit, 1, 5)),
		of(in(edges(edgeCount), edgeCount, edgeCount), in(edges(1), edgeCount)).noted("edges").weighing(essential),
		of(in(wide, 2, 3, 5), in(unit, 5)).refused(tensor.ErrShape), of(in(wide, 5), in(unit, 5)).refused(tensor.ErrShape),
		of(in(wide, 5), in(unit, 2, 5)).refused(tensor.ErrShape),
	)
}

func gates(tensor.DType) []sample {
	var samples []sample
	for i, s := range shaped(func(shape ...int) sample { return of(in(wide, slices.Clone(shape)...)) }) {
		if shape := s.Inputs[0].Shape; len(shape) == 0 {
			samples = append(samples, s.with(args{"dim": 0}).refused(tensor.ErrShape))
		} else {
			shape[i%len(shape)] *= 2
			samples = append(samples, s.with(args{"dim": i%len(shape) - i%2*len(shape)}))
		}
	}
	return append(samples,
		of(in(edges(1), 2, edgeCount)).noted("edges").with(args{"dim": 0}).weighing(essential),
		of(in(wide, 4, 3)).with(args{"dim": 1}).refused(tensor.ErrShape), of(in(wide, 4, 3)).with(args{"dim": 2}).refused(tensor.ErrShape),
	)
}
