package parity

import (
	"slices"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

func arithmeticOps() []op {
	return []op{
		{Name: "Add", Torch: "torch.add(a, b)", DTypes: ops.Numbers, Tolerance: exact, Call: binary(scope.Add), Samples: pairs(wide, wide), Primitive: true},
		{Name: "Sub", Torch: "torch.sub(a, b)", DTypes: ops.Numbers, Tolerance: exact, Call: binary(scope.Sub), Samples: pairs(wide, wide)},
		{Name: "Mul", Torch: "torch.mul(a, b)", DTypes: ops.Numbers, Tolerance: exact, Call: binary(scope.Mul), Samples: pairs(wide, wide)},
		{Name: "Div", Torch: "torch.div(a, b)", DTypes: ops.Floats, Tolerance: elementary, Call: binary(scope.Div), Samples: pairs(wide, wide)},
		{Name: "Neg", Torch: "torch.neg(a)", DTypes: ops.Numbers, Tolerance: exact, Call: unary(scope.Neg), Samples: singles(wide)},
		{Name: "Abs", Torch: "torch.abs(a)", NumPy: "a", DTypes: ops.Numbers, Tolerance: exact, Call: unary(scope.Abs), Samples: singles(wide)},
		{Name: "Sign", Torch: "torch.sign(a)", NumPy: "np.sign(a)", DTypes: ops.Numbers, Tolerance: exact, Call: unary(scope.Sign), Samples: singles(wide)},
		{Name: "CopySign", Torch: "torch.copysign(a, b)", DTypes: ops.Floats, Tolerance: exact, Call: binary(scope.CopySign), Samples: pairs(wide, wide), Needs: nothing},
	}
}

// arithmeticTwins are the forms of the four operations that take a scalar or write in place.
func arithmeticTwins() []op {
	square := &ops.Unary{Name: "square", DTypes: ops.Floats, Value: func(x ops.Expr) ops.Expr { return x.Mul(x) }}
	product := &ops.Binary{Name: "product", DTypes: ops.Floats, Value: ops.Expr.Mul}
	squareInPlace := func(s scope, dst *tensor.Tensor) { s.UnaryInPlace(square, dst) }
	productInPlace := func(s scope, dst, b *tensor.Tensor) { s.BinaryInPlace(product, dst, b) }
	return slices.Concat([]op{
		{Name: "AddScalar", Torch: "torch.add(a, value)", DTypes: ops.Numbers, Tolerance: exact, Call: withScalar(scope.AddScalar), Samples: scalars},
		{Name: "SubScalar", Torch: "torch.sub(a, value)", DTypes: ops.Numbers, Tolerance: exact, Call: withScalar(scope.SubScalar), Samples: scalars},
		{Name: "RsubScalar", Torch: "torch.rsub(a, value)", DTypes: ops.Numbers, Tolerance: exact, Call: withScalar(scope.RsubScalar), Samples: scalars},
		{Name: "MulScalar", Torch: "torch.mul(a, value)", DTypes: ops.Numbers, Tolerance: exact, Call: withScalar(scope.MulScalar), Samples: scalars},
		{Name: "DivScalar", Torch: "torch.div(a, value)", DTypes: ops.Floats, Tolerance: elementary, Call: withScalar(scope.DivScalar), Samples: scalars},
		{Name: "RdivScalar", Torch: "torch.div(value, a)", DTypes: ops.Floats, Tolerance: elementary, Call: withScalar(scope.RdivScalar), Samples: scalars},
	}, overwriting(
		op{Name: "AddInPlace", Torch: "a.add_(b)", DTypes: ops.Numbers, Tolerance: exact, Call: into(scope.AddInPlace), Samples: updates, Primitive: true},
		op{Name: "SubInPlace", Torch: "a.sub_(b)", DTypes: ops.Numbers, Tolerance: exact, Call: into(scope.SubInPlace), Samples: updates},
		op{Name: "MulInPlace", Torch: "a.mul_(b)", DTypes: ops.Numbers, Tolerance: exact, Call: into(scope.MulInPlace), Samples: updates},
		op{Name: "DivInPlace", Torch: "a.div_(b)", DTypes: ops.Floats, Tolerance: elementary, Call: into(scope.DivInPlace), Samples: updates},
		op{Name: "AddScalarInPlace", Torch: "a.add_(value)", DTypes: ops.Numbers, Tolerance: exact, Call: scalarInto(scope.AddScalarInPlace), Samples: scalars},
		op{Name: "SubScalarInPlace", Torch: "a.sub_(value)", DTypes: ops.Numbers, Tolerance: exact, Call: scalarInto(scope.SubScalarInPlace), Samples: scalars},
		op{Name: "MulScalarInPlace", Torch: "a.mul_(value)", DTypes: ops.Numbers, Tolerance: exact, Call: scalarInto(scope.MulScalarInPlace), Samples: scalars},
		op{Name: "DivScalarInPlace", Torch: "a.div_(value)", DTypes: ops.Floats, Tolerance: elementary, Call: scalarInto(scope.DivScalarInPlace), Samples: scalars},
		op{Name: "UnaryInPlace", Torch: "a.square_()", DTypes: ops.Floats, Tolerance: exact, Call: rewrite(squareInPlace), Samples: singles(wide)},
		op{Name: "BinaryInPlace", Torch: "a.mul_(b)", DTypes: ops.Floats, Tolerance: exact, Call: into(productInPlace), Samples: updates},
	))
}

func divisionOps() []op {
	// A large quotient of floats is as good as the division. The tolerance leaves no room in a small one.
	return []op{
		{Name: "FloorDiv", Torch: "divided(a, b, dtype, 'floor')", NumPy: "a // b", DTypes: ops.Numbers, Tolerance: elementary, Call: binary(scope.FloorDiv), Samples: divisions},
		{Name: "FloorDivScalar", Torch: "divided(a, value, dtype, 'floor')", NumPy: "a // value", DTypes: ops.Numbers, Tolerance: elementary, Call: withScalar(scope.FloorDivScalar), Samples: divisors},
		{Name: "TruncDiv", Torch: "divided(a, b, dtype, 'trunc')", NumPy: "a // b", DTypes: ops.Numbers, Tolerance: elementary, Call: binary(scope.TruncDiv), Samples: divisions},
		{Name: "TruncDivScalar", Torch: "divided(a, value, dtype, 'trunc')", NumPy: "a // value", DTypes: ops.Numbers, Tolerance: elementary, Call: withScalar(scope.TruncDivScalar), Samples: divisors},
		{Name: "Remainder", Torch: "left_over(torch.remainder, a, b)", NumPy: "a % b", DTypes: ops.Numbers, Tolerance: exact, Call: binary(scope.Remainder), Samples: divisions},
		{Name: "RemainderScalar", Torch: "left_over(torch.remainder, a, value)", NumPy: "a % value", DTypes: ops.Numbers, Tolerance: exact, Call: withScalar(scope.RemainderScalar), Samples: divisors},
		{Name: "Fmod", Torch: "left_over(torch.fmod, a, b)", NumPy: "a % b", DTypes: ops.Numbers, Tolerance: exact, Call: binary(scope.Fmod), Samples: divisions},
		{Name: "FmodScalar", Torch: "left_over(torch.fmod, a, value)", NumPy: "a % value", DTypes: ops.Numbers, Tolerance: exact, Call: withScalar(scope.FmodScalar), Samples: divisors},
	}
}

func divisions(d tensor.DType) []sample {
	samples := pairs(wide, wide)(d)
	if d.IsFloat() {
		return samples
	}
	for _, s := range samples {
		s.Inputs[1].Fill = nonzero(s.Inputs[1].Fill)
	}
	return append(samples, of(in(wide, 3, 17), in(cycle(1, 2, 3, 4, 0), 3, 17)).noted("by-zero").refused(tensor.ErrDivideByZero).weighing(essential))
}

func divisors(d tensor.DType) []sample {
	if d.IsFloat() {
		return valued(d, singles(wide)(d), 2.5, -3, 0.375)
	}
	list := []any{3, 100}
	if d.IsSigned() {
		list = append(list, -4, -1)
	}
	return append(valued(d, singles(wide)(d), list...), of(in(wide, 3, 17)).with(args{"value": 0}).refused(tensor.ErrDivideByZero))
}

func powerOps() []op {
	return []op{
		{Name: "Pow", Torch: "torch.pow(a, b)", NumPy: "a ** b", DTypes: ops.Numbers, Tolerance: compound, Call: binary(scope.Pow), Samples: pairs(positive, wide)},
		{Name: "PowScalar", Torch: "torch.pow(a, value)", DTypes: ops.Numbers, Tolerance: compound, Call: withScalar(scope.PowScalar), Samples: exponents},
		{Name: "RpowScalar", Torch: "torch.pow(value, a)", NumPy: "value ** a", DTypes: ops.Numbers, Tolerance: compound, Call: withScalar(scope.RpowScalar), Samples: scalars},
		{Name: "Square", Torch: "torch.square(a)", DTypes: ops.Numbers, Tolerance: exact, Call: unary(scope.Square), Samples: singles(wide)},
		{Name: "Reciprocal", Torch: "torch.reciprocal(a)", DTypes: ops.Floats, Tolerance: elementary, Call: unary(scope.Reciprocal), Samples: singles(wide)},
		{Name: "Sqrt", Torch: "torch.sqrt(a)", DTypes: ops.Floats, Tolerance: elementary, Call: unary(scope.Sqrt), Samples: singles(positive)},
		{Name: "Rsqrt", Torch: "torch.rsqrt(a)", DTypes: ops.Floats, Tolerance: elementary, Call: unary(scope.Rsqrt), Samples: singles(positive)},
	}
}

// exponents has one that takes the general way, and on the edges each that has a short one.
func exponents(d tensor.DType) []sample {
	var samples []sample
	short := []any{1, 2, 3}
	if d.IsFloat() {
		samples, short = valued(d, singles(wide)(d), 2.5, -3, 0), append(short, -2, -1, -0.5, 0.5)
	} else {
		samples = valued(d, singles(wide)(d), 5, 0, 77)
	}
	if d.IsSigned() {
		samples = append(samples, of(in(wide, 3)).with(args{"value": -1}).refused(tensor.ErrValue).weighing(essential))
	}
	for _, set := range eachValue(short...) {
		samples = append(samples, of(in(edges(1), 3, edgeCount)).noted("edges").with(set))
	}
	return samples
}

func blendOps() []op {
	// The product and the sum may be contracted, and the terms, which are up to 4, may cancel.
	blended := tolerance{ulps: 4, scale: 4, anyZero: true}
	weighted := func(f func(s scope, x, a, b *tensor.Tensor, value any) *tensor.Tensor) caller {
		return func(s scope, x operands) *tensor.Tensor { return f(s, x.in[0], x.in[1], x.in[2], x.args["value"]) }
	}
	accumulating := func(f func(s scope, dst, a, b *tensor.Tensor, value any)) caller {
		return func(s scope, x operands) *tensor.Tensor {
			f(s, x.in[0], x.in[1], x.in[2], x.args["value"])
			return x.in[0]
		}
	}
	lerpScalar := func(s scope, x operands) *tensor.Tensor { return s.LerpScalar(x.in[0], x.in[1], x.args["value"]) }
	lerpInPlace := func(s scope, x operands) *tensor.Tensor {
		s.LerpScalarInPlace(x.in[0], x.in[1], x.args["value"])
		return x.in[0]
	}
	two := func(d tensor.DType) []sample { return valued(d, pairs(unit, unit)(d), 0.25, 0.75) }
	three := func(d tensor.DType) []sample {
		return valued(d, blends(uniform(0.5, 2))(d), 0.375, -1)
	}
	twoInPlace := func(d tensor.DType) []sample { return neverGrowing(two(d)) }
	threeInPlace := func(d tensor.DType) []sample { return neverGrowing(three(d)) }
	return slices.Concat([]op{
		{Name: "Lerp", Torch: "torch.lerp(a, b, c)", DTypes: ops.Floats, Tolerance: blended, Call: ternary(scope.Lerp), Samples: blends(uniform(-0.5, 1.5))},
		{Name: "LerpScalar", Torch: "torch.lerp(a, b, value)", DTypes: ops.Floats, Tolerance: blended, Call: lerpScalar, Samples: two},
		{Name: "Addcmul", Torch: "torch.addcmul(a, b, c, value=value)", DTypes: ops.Floats, Tolerance: blended, Call: weighted(scope.Addcmul), Samples: three},
		{Name: "Addcdiv", Torch: "torch.addcdiv(a, b, c, value=value)", DTypes: ops.Floats, Tolerance: blended, Call: weighted(scope.Addcdiv), Samples: three},
	}, overwriting(
		op{Name: "LerpScalarInPlace", Torch: "a.lerp_(b, value)", DTypes: ops.Floats, Tolerance: blended, Call: lerpInPlace, Samples: twoInPlace},
		op{Name: "AddcmulInPlace", Torch: "a.addcmul_(b, c, value=value)", DTypes: ops.Floats, Tolerance: blended, Call: accumulating(scope.AddcmulInPlace), Samples: threeInPlace},
		op{Name: "AddcdivInPlace", Torch: "a.addcdiv_(b, c, value=value)", DTypes: ops.Floats, Tolerance: blended, Call: accumulating(scope.AddcdivInPlace), Samples: threeInPlace},
	))
}

// blends draws the third input from f. Against the edges, whose large terms would
// leave their roundings behind when they cancel, it holds powers of two.
func blends(f fill) func(tensor.DType) []sample {
	return func(d tensor.DType) []sample {
		samples := triples(unit, unit, in(f))(d)
		for _, s := range samples {
			if s.Weight == essential {
				s.Inputs[2].Fill = cycle(0.25, 1, 0.5, 2)
			}
		}
		return samples
	}
}
