package parity

import (
	"slices"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

type scope = *ops.Scope

func elementwiseOps() []op {
	// 1 + erf x cancels for negative x, and is then multiplied by x/2, which is up to 4.
	gelu := tolerance{ulps: 8, scale: 4}
	return []op{
		{Name: "Neg", Torch: "torch.neg(a)", DTypes: ops.Numbers, Tolerance: exact, Call: unary(scope.Neg), Samples: singles(wide)},
		{Name: "Abs", Torch: "torch.abs(a)", NumPy: "a", DTypes: ops.Numbers, Tolerance: exact, Call: unary(scope.Abs), Samples: singles(wide)},
		{Name: "Sqrt", Torch: "torch.sqrt(a)", DTypes: ops.Floats, Tolerance: elementary, Call: unary(scope.Sqrt), Samples: singles(positive)},
		{Name: "Exp", Torch: "torch.exp(a)", DTypes: ops.Floats, Tolerance: elementary, Call: unary(scope.Exp), Samples: singles(wide)},
		{Name: "Log", Torch: "torch.log(a)", DTypes: ops.Floats, Tolerance: elementary, Call: unary(scope.Log), Samples: singles(positive)},
		{Name: "Tanh", Torch: "torch.tanh(a)", DTypes: ops.Floats, Tolerance: elementary, Call: unary(scope.Tanh), Samples: singles(wide)},
		{Name: "Erf", Torch: "torch.erf(a)", DTypes: ops.Floats, Tolerance: elementary, Call: unary(scope.Erf), Samples: singles(wide)},

		{Name: "Relu", Torch: "torch.relu(a)", NumPy: "a", DTypes: ops.Numbers, Tolerance: chosen, Call: unary(scope.Relu), Samples: singles(wide)},
		{Name: "Sigmoid", Torch: "torch.sigmoid(a)", DTypes: ops.Floats, Tolerance: compound, Call: unary(scope.Sigmoid), Samples: singles(wide)},
		{Name: "Gelu", Torch: "F.gelu(a)", DTypes: ops.Floats, Tolerance: gelu, Call: unary(scope.Gelu), Samples: singles(wide)},
		{Name: "GeluTanh", Torch: "F.gelu(a, approximate='tanh')", DTypes: ops.Floats, Tolerance: gelu, Call: unary(scope.GeluTanh), Samples: singles(wide)},

		{Name: "Add", Torch: "torch.add(a, b)", DTypes: ops.Numbers, Tolerance: exact, Call: binary(scope.Add), Samples: pairs(wide, wide), Primitive: true},
		{Name: "Sub", Torch: "torch.sub(a, b)", DTypes: ops.Numbers, Tolerance: exact, Call: binary(scope.Sub), Samples: pairs(wide, wide)},
		{Name: "Mul", Torch: "torch.mul(a, b)", DTypes: ops.Numbers, Tolerance: exact, Call: binary(scope.Mul), Samples: pairs(wide, wide)},
		{Name: "Div", Torch: "torch.div(a, b)", DTypes: ops.Floats, Tolerance: elementary, Call: binary(scope.Div), Samples: pairs(wide, wide)},
		{Name: "Maximum", Torch: "torch.maximum(a, b)", Oracle: ordered, DTypes: ops.Numbers, Tolerance: chosen, Call: binary(scope.Maximum), Samples: pairs(wide, wide)},
		{Name: "Minimum", Torch: "torch.minimum(a, b)", Oracle: ordered, DTypes: ops.Numbers, Tolerance: chosen, Call: binary(scope.Minimum), Samples: pairs(wide, wide)},
		{Name: "AddScalar", Torch: "torch.add(a, value)", DTypes: ops.Numbers, Tolerance: exact, Call: withScalar(scope.AddScalar), Samples: scalars},
		{Name: "MulScalar", Torch: "torch.mul(a, value)", DTypes: ops.Numbers, Tolerance: exact, Call: withScalar(scope.MulScalar), Samples: scalars},
		{Name: "AddInPlace", Torch: "a.add_(b)", DTypes: ops.Numbers, Tolerance: exact, Call: into(scope.AddInPlace), Samples: updates, Effect: always(inPlace), Primitive: true},
	}
}

type caller = func(scope, operands) *tensor.Tensor

func unary(f func(scope, *tensor.Tensor) *tensor.Tensor) caller {
	return func(s scope, x operands) *tensor.Tensor { return f(s, x.in[0]) }
}

func binary(f func(s scope, a, b *tensor.Tensor) *tensor.Tensor) caller {
	return func(s scope, x operands) *tensor.Tensor { return f(s, x.in[0], x.in[1]) }
}

func ternary(f func(s scope, a, b, c *tensor.Tensor) *tensor.Tensor) caller {
	return func(s scope, x operands) *tensor.Tensor { return f(s, x.in[0], x.in[1], x.in[2]) }
}

func withScalar(f func(scope, *tensor.Tensor, any) *tensor.Tensor) caller {
	return func(s scope, x operands) *tensor.Tensor { return f(s, x.in[0], x.args["value"]) }
}

func into(f func(s scope, dst, src *tensor.Tensor)) caller {
	return func(s scope, x operands) *tensor.Tensor {
		f(s, x.in[0], x.in[1])
		return x.in[0]
	}
}

// shaped returns a sample for each of the shapes that an elementwise operation
// is tried on. Their last sizes lie either side of 4, 8, 16, 32 and 64 lanes and
// of a workgroup, and the matrices either side of the tiles of a transposition.
func shaped(f func(shape ...int) sample) []sample {
	return []sample{
		f(3, 17), f(5, 15), f(4, 16), f(7, 3), f(31, 33), f(2, 65), f(32, 64), f(2, 3, 5, 9), f(2, 1, 3, 2, 1, 7),
		f(), f(1), f(0), f(3, 0, 2), f(63), f(255), f(1025),
		f(131, 521).weighing(large),
	}
}

func singles(f fill) func(tensor.DType) []sample {
	return func(tensor.DType) []sample {
		samples := shaped(func(shape ...int) sample { return of(in(f, shape...)) })
		return append(samples, of(in(edges(1), 3, edgeCount)).noted("edges").weighing(essential))
	}
}

func pairs(a, b fill) func(tensor.DType) []sample {
	return func(tensor.DType) []sample {
		return append(shaped(func(shape ...int) sample { return of(in(a, shape...), in(b, shape...)) }),
			of(in(a, 5, 33), in(b, 33)), of(in(a, 5, 33), in(b, 5, 1)), of(in(a, 3, 17), in(b)),
			of(in(a, 4, 1, 9), in(b, 3, 1)), of(in(a), in(b, 17)), of(in(a, 0, 1), in(b, 3)),
			of(in(edges(edgeCount), edgeCount, edgeCount), in(edges(1), edgeCount, edgeCount)).noted("edges").weighing(essential),
			of(in(a, 2, 3), in(b, 4)).refused(tensor.ErrShape),
		)
	}
}

// updates is [pairs] for an operation whose first input is a destination, which never grows.
func updates(d tensor.DType) []sample {
	samples := pairs(wide, wide)(d)
	for i, s := range samples {
		dst, src := &s.Inputs[0], s.Inputs[1].Shape
		dst.Distinct = true
		if len(src) > len(dst.Shape) || len(src) > 0 && !slices.EqualFunc(dst.Shape[len(dst.Shape)-len(src):], src, func(to, from int) bool { return from == to || from == 1 }) {
			samples[i].Err = tensor.ErrShape
		}
	}
	return samples
}

func scalars(d tensor.DType) []sample {
	values := []any{3, 100, 0}
	if d.IsFloat() {
		values = []any{2.5, -3, 0.375}
	}
	samples := singles(wide)(d)
	for i := range samples {
		samples[i].Args = args{"value": values[i%len(values)]}
	}
	samples = append(samples, of(in(wide, 3)).with(args{"value": "one"}).refused(tensor.ErrDType))
	if !d.IsFloat() {
		samples = append(samples, of(in(wide, 3)).with(args{"value": 0.5}).refused(tensor.ErrDType).weighing(essential))
	}
	return samples
}
