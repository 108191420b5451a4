package parity

import (
	"slices"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

func comparisonOps() []op {
	const equatable = ops.Bools | ops.Numbers
	// Whole numbers, so that some equal each other and the scalars.
	tying := pairs(below(4), below(4))
	return []op{
		{Name: "Eq", Torch: "torch.eq(a, b)", DTypes: equatable, Call: binary(scope.Eq), Samples: tying, Needs: floatArithmetic},
		{Name: "Ne", Torch: "torch.ne(a, b)", DTypes: equatable, Call: binary(scope.Ne), Samples: tying, Needs: floatArithmetic},
		{Name: "Lt", Torch: "torch.lt(a, b)", Oracle: ordered, DTypes: ops.Numbers, Call: binary(scope.Lt), Samples: tying},
		{Name: "Le", Torch: "torch.le(a, b)", Oracle: ordered, DTypes: ops.Numbers, Call: binary(scope.Le), Samples: tying},
		{Name: "Gt", Torch: "torch.gt(a, b)", Oracle: ordered, DTypes: ops.Numbers, Call: binary(scope.Gt), Samples: tying},
		{Name: "Ge", Torch: "torch.ge(a, b)", Oracle: ordered, DTypes: ops.Numbers, Call: binary(scope.Ge), Samples: tying},
		{Name: "EqScalar", Torch: "torch.eq(a, value)", DTypes: equatable, Call: withScalar(scope.EqScalar), Samples: thresholds, Needs: floatArithmetic},
		{Name: "NeScalar", Torch: "torch.ne(a, value)", DTypes: equatable, Call: withScalar(scope.NeScalar), Samples: thresholds, Needs: floatArithmetic},
		{Name: "LtScalar", Torch: "torch.lt(a, value)", NumPy: "a < value", DTypes: ops.Numbers, Call: withScalar(scope.LtScalar), Samples: thresholds},
		{Name: "LeScalar", Torch: "torch.le(a, value)", NumPy: "a <= value", DTypes: ops.Numbers, Call: withScalar(scope.LeScalar), Samples: thresholds},
		{Name: "GtScalar", Torch: "torch.gt(a, value)", NumPy: "a > value", DTypes: ops.Numbers, Call: withScalar(scope.GtScalar), Samples: thresholds},
		{Name: "GeScalar", Torch: "torch.ge(a, value)", NumPy: "a >= value", DTypes: ops.Numbers, Call: withScalar(scope.GeScalar), Samples: thresholds},
	}
}

func logicOps() []op {
	const bitwise = ops.Bools | ops.Integers
	masks := func(d tensor.DType) []sample {
		if d == tensor.Bool {
			return thresholds(d)
		}
		return scalars(d)
	}
	// A count is too large at least once in each width, and the edges have negative ones.
	shifts := pairs(wide, below(70))
	return []op{
		{Name: "LogicalAnd", Torch: "torch.logical_and(a, b)", DTypes: ops.Bools | ops.Numbers, Call: binary(scope.LogicalAnd), Samples: pairs(below(3), below(3)), Needs: floatArithmetic},
		{Name: "LogicalOr", Torch: "torch.logical_or(a, b)", DTypes: ops.Bools | ops.Numbers, Call: binary(scope.LogicalOr), Samples: pairs(below(3), below(3)), Needs: floatArithmetic},
		{Name: "LogicalXor", Torch: "torch.logical_xor(a, b)", DTypes: ops.Bools | ops.Numbers, Call: binary(scope.LogicalXor), Samples: pairs(below(3), below(3)), Needs: floatArithmetic},
		{Name: "LogicalNot", Torch: "torch.logical_not(a)", DTypes: ops.Bools | ops.Numbers, Call: unary(scope.LogicalNot), Samples: singles(below(3)), Needs: floatArithmetic},
		{Name: "BitwiseAnd", Torch: "torch.bitwise_and(a, b)", DTypes: bitwise, Call: binary(scope.BitwiseAnd), Samples: pairs(wide, wide), Needs: nothing},
		{Name: "BitwiseAndScalar", Torch: "torch.bitwise_and(a, value)", DTypes: bitwise, Call: withScalar(scope.BitwiseAndScalar), Samples: masks, Needs: nothing},
		{Name: "BitwiseOr", Torch: "torch.bitwise_or(a, b)", DTypes: bitwise, Call: binary(scope.BitwiseOr), Samples: pairs(wide, wide), Needs: nothing},
		{Name: "BitwiseOrScalar", Torch: "torch.bitwise_or(a, value)", DTypes: bitwise, Call: withScalar(scope.BitwiseOrScalar), Samples: masks, Needs: nothing},
		{Name: "BitwiseXor", Torch: "torch.bitwise_xor(a, b)", DTypes: bitwise, Call: binary(scope.BitwiseXor), Samples: pairs(wide, wide), Needs: nothing},
		{Name: "BitwiseXorScalar", Torch: "torch.bitwise_xor(a, value)", DTypes: bitwise, Call: withScalar(scope.BitwiseXorScalar), Samples: masks, Needs: nothing},
		{Name: "BitwiseNot", Torch: "torch.bitwise_not(a)", DTypes: bitwise, Call: unary(scope.BitwiseNot), Samples: singles(wide), Needs: nothing},
		{Name: "BitwiseLeftShift", Torch: "torch.bitwise_left_shift(a, b)", NumPy: "a << b", DTypes: ops.Integers, Call: binary(scope.BitwiseLeftShift), Samples: shifts},
		{Name: "BitwiseLeftShiftScalar", Torch: "torch.bitwise_left_shift(a, value)", NumPy: "a << value", DTypes: ops.Integers, Call: withScalar(scope.BitwiseLeftShiftScalar), Samples: scalars},
		{Name: "BitwiseRightShift", Torch: "torch.bitwise_right_shift(a, b)", NumPy: "a >> b", DTypes: ops.Integers, Call: binary(scope.BitwiseRightShift), Samples: shifts},
		{Name: "BitwiseRightShiftScalar", Torch: "torch.bitwise_right_shift(a, value)", NumPy: "a >> value", DTypes: ops.Integers, Call: withScalar(scope.BitwiseRightShiftScalar), Samples: scalars},
	}
}

func finiteOps() []op {
	nanToNum := func(s scope, x operands) *tensor.Tensor {
		return s.NanToNum(x.in[0], ops.NanToNumOptions{NaN: x.args["nan"], PosInf: x.args["posinf"], NegInf: x.args["neginf"]})
	}
	replacements := func(d tensor.DType) []sample {
		return append(inTurn(singles(wide)(d), nil, args{"nan": 1.5, "posinf": 7.0, "neginf": -inf}),
			of(in(wide, 3)).with(args{"nan": "zero"}).refused(tensor.ErrDType))
	}
	return []op{
		{Name: "IsNaN", Torch: "torch.isnan(a)", DTypes: ops.Bools | ops.Numbers, Call: unary(scope.IsNaN), Samples: singles(wide), Needs: floatArithmetic},
		{Name: "IsInf", Torch: "torch.isinf(a)", DTypes: ops.Bools | ops.Numbers, Call: unary(scope.IsInf), Samples: singles(wide), Needs: floatArithmetic},
		{Name: "IsFinite", Torch: "torch.isfinite(a)", DTypes: ops.Bools | ops.Numbers, Call: unary(scope.IsFinite), Samples: singles(wide), Needs: floatArithmetic},
		{Name: "NanToNum", Torch: "torch.nan_to_num(a, nan, posinf, neginf)", Oracle: asGiven, DTypes: ops.Floats, Tolerance: exact, Call: nanToNum, Samples: replacements},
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

func clampOps() []op {
	clamp := func(s scope, x operands) *tensor.Tensor { return s.Clamp(x.in[0], x.args["lo"], x.args["hi"]) }
	clampInPlace := func(s scope, x operands) *tensor.Tensor {
		s.ClampInPlace(x.in[0], x.args["lo"], x.args["hi"])
		return x.in[0]
	}
	bounds := func(d tensor.DType) []sample {
		return append(inTurn(singles(wide)(d), args{"lo": 1, "hi": 5}, args{"lo": 2}, args{"hi": 3}, args{"lo": 4, "hi": 2}),
			of(in(wide, 3)).with(args{"hi": "one"}).refused(tensor.ErrDType))
	}
	boundingTensors := func(d tensor.DType) []sample {
		return append(triples(wide, wide, in(wide))(d), of(in(wide, 5, 33), in(wide, 33)).noted("no-upper"), of(in(wide, 5, 33), input{}, in(wide, 5, 1)).noted("no-lower"))
	}
	return slices.Concat([]op{
		{Name: "Maximum", Torch: "torch.maximum(a, b)", Oracle: ordered, DTypes: ops.Numbers, Tolerance: chosen, Call: binary(scope.Maximum), Samples: pairs(wide, wide)},
		{Name: "Minimum", Torch: "torch.minimum(a, b)", Oracle: ordered, DTypes: ops.Numbers, Tolerance: chosen, Call: binary(scope.Minimum), Samples: pairs(wide, wide)},
		{Name: "Clamp", Torch: "torch.clamp(a, lo, hi)", NumPy: "np.clip(a, lo, hi)", DTypes: ops.Numbers, Tolerance: chosen, Call: clamp, Samples: bounds},
		{Name: "ClampTensor", Torch: "torch.clamp(a, b, c)", Oracle: ordered, DTypes: ops.Numbers, Tolerance: chosen, Call: ternary(scope.ClampTensor), Samples: boundingTensors},
	}, overwriting(
		op{Name: "ClampInPlace", Torch: "a.clamp_(lo, hi)", NumPy: "np.clip(a, lo, hi)", DTypes: ops.Numbers, Tolerance: chosen, Call: clampInPlace, Samples: bounds},
	))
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
