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
	return slices.Concat([]op{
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
	}, arithmeticTwins(), comparisonOps(), choiceOps())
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

func comparisonOps() []op {
	const equatable = ops.Bools | ops.Numbers
	// Whole numbers, so that some equal each other and the scalars.
	tying := pairs(below(4), below(4))
	return []op{
		{Name: "Eq", Torch: "torch.eq(a, b)", DTypes: equatable, Call: binary(scope.Eq), Samples: tying, Needs: floatsOnly},
		{Name: "Ne", Torch: "torch.ne(a, b)", DTypes: equatable, Call: binary(scope.Ne), Samples: tying, Needs: floatsOnly},
		{Name: "Lt", Torch: "torch.lt(a, b)", Oracle: ordered, DTypes: ops.Numbers, Call: binary(scope.Lt), Samples: tying},
		{Name: "Le", Torch: "torch.le(a, b)", Oracle: ordered, DTypes: ops.Numbers, Call: binary(scope.Le), Samples: tying},
		{Name: "Gt", Torch: "torch.gt(a, b)", Oracle: ordered, DTypes: ops.Numbers, Call: binary(scope.Gt), Samples: tying},
		{Name: "Ge", Torch: "torch.ge(a, b)", Oracle: ordered, DTypes: ops.Numbers, Call: binary(scope.Ge), Samples: tying},
		{Name: "EqScalar", Torch: "torch.eq(a, value)", DTypes: equatable, Call: withScalar(scope.EqScalar), Samples: thresholds, Needs: floatsOnly},
		{Name: "NeScalar", Torch: "torch.ne(a, value)", DTypes: equatable, Call: withScalar(scope.NeScalar), Samples: thresholds, Needs: floatsOnly},
		{Name: "LtScalar", Torch: "torch.lt(a, value)", NumPy: "a < value", DTypes: ops.Numbers, Call: withScalar(scope.LtScalar), Samples: thresholds},
		{Name: "LeScalar", Torch: "torch.le(a, value)", NumPy: "a <= value", DTypes: ops.Numbers, Call: withScalar(scope.LeScalar), Samples: thresholds},
		{Name: "GtScalar", Torch: "torch.gt(a, value)", NumPy: "a > value", DTypes: ops.Numbers, Call: withScalar(scope.GtScalar), Samples: thresholds},
		{Name: "GeScalar", Torch: "torch.ge(a, value)", NumPy: "a >= value", DTypes: ops.Numbers, Call: withScalar(scope.GeScalar), Samples: thresholds},
	}
}

func choiceOps() []op {
	// A row's dtype is its first input's, so the condition comes last.
	where := func(s scope, a, b, condition *tensor.Tensor) *tensor.Tensor { return s.Where(condition, a, b) }
	maskedFill := func(s scope, x operands) *tensor.Tensor { return s.MaskedFill(x.in[0], x.in[1], x.args["value"]) }
	maskedFillInPlace := func(s scope, x operands) *tensor.Tensor {
		s.MaskedFillInPlace(x.in[0], x.in[1], x.args["value"])
		return x.in[0]
	}
	const storable = ops.Bools | ops.Numbers
	return slices.Concat([]op{
		{Name: "Where", Torch: "torch.where(c, a, b)", DTypes: storable, Call: ternary(where), Samples: triples(wide, wide, in(wide).as(tensor.Bool)), Needs: nothing},
		{Name: "MaskedFill", Torch: "a.masked_fill(b, value)", DTypes: storable, Call: maskedFill, Samples: masked(pairs(wide, wide)), Needs: nothing},
	}, overwriting(
		op{Name: "MaskedFillInPlace", Torch: "a.masked_fill_(b, value)", DTypes: storable, Call: maskedFillInPlace, Samples: masked(updates), Needs: nothing},
		op{Name: "FillInPlace", Torch: "a.fill_(value)", DTypes: unpacked, Call: scalarInto(scope.FillInPlace), Samples: fillings, Needs: nothing},
	))
}

// overwriting marks rows as writing into their first input, which is then never broadcast.
func overwriting(rows ...op) []op {
	for i, row := range rows {
		rows[i].Effect = always(inPlace)
		rows[i].Samples = func(d tensor.DType) []sample {
			samples := row.Samples(d)
			for _, s := range samples {
				s.Inputs[0].Distinct = true
			}
			return samples
		}
	}
	return rows
}

// floatsOnly is the need of an operation that treats integers as bits.
func floatsOnly(d tensor.DType, a args) capability {
	if d.IsFloat() {
		return arithmetic(d, a)
	}
	return ""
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

func scalarInto(f func(s scope, dst *tensor.Tensor, value any)) caller {
	return func(s scope, x operands) *tensor.Tensor {
		f(s, x.in[0], x.args["value"])
		return x.in[0]
	}
}

func rewrite(f func(s scope, dst *tensor.Tensor)) caller {
	return func(s scope, x operands) *tensor.Tensor {
		f(s, x.in[0])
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

// triples is [pairs] with a third input like c, which takes the second's shape and the first's in turn.
func triples(a, b fill, c input) func(tensor.DType) []sample {
	return func(d tensor.DType) []sample {
		samples := pairs(a, b)(d)
		for i, s := range samples {
			c.Shape = s.Inputs[i%2].Shape
			samples[i].Inputs = append(s.Inputs, c)
		}
		c.Shape = []int{2, 1, 1}
		return append(samples, of(in(a, 3, 1), in(b, 5), c), of(in(a, 3, 1, 1), in(b, 5), c).refused(tensor.ErrShape))
	}
}

// valued gives samples the values in turn, and adds scalars that must be refused.
func valued(d tensor.DType, samples []sample, values ...any) []sample {
	for i := range samples {
		samples[i].Args = args{"value": values[i%len(values)]}
	}
	refused := func(value any) sample {
		return of(slices.Clone(samples[0].Inputs)...).with(args{"value": value}).refused(tensor.ErrDType)
	}
	if samples = append(samples, refused("one")); !isFloat(d) {
		samples = append(samples, refused(0.5).weighing(essential))
	}
	return samples
}

func scalars(d tensor.DType) []sample {
	if d.IsFloat() {
		return valued(d, singles(wide)(d), 2.5, -3, 0.375)
	}
	return valued(d, singles(wide)(d), 3, 100, 0)
}

// thresholds are scalars that some elements equal.
func thresholds(d tensor.DType) []sample {
	if d == tensor.Bool {
		return valued(d, singles(wide)(d), true, false)
	}
	return valued(d, singles(below(4))(d), 1, 0, 2)
}

// stored returns scalars that dtype d holds exactly.
func stored(d tensor.DType) []any {
	switch {
	case d == tensor.Bool:
		return []any{true, false}
	case d.IsFloat():
		return []any{-inf, 2.5, minusZero, nan, 3}
	}
	return []any{3, 96, 0}
}

func fillings(d tensor.DType) []sample {
	samples := valued(d, singles(wide)(d), stored(d)...)
	if isFloat(d) && d != tensor.F64 {
		samples = append(samples, of(in(wide, 3)).with(args{"value": -1e39}).refused(tensor.ErrDType).weighing(essential))
	}
	return samples
}

// masked makes the second input of each sample a mask, and adds a value.
func masked(of func(tensor.DType) []sample) func(tensor.DType) []sample {
	return func(d tensor.DType) []sample {
		samples := of(d)
		for _, s := range samples {
			s.Inputs[1].DType = tensor.Bool
		}
		return valued(d, samples, stored(d)...)
	}
}
