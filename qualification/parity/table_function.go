package parity

import "github.com/ingot/ingot/ops"

func functionOps() []op {
	// The larger operand and the logarithm, which is up to log 2, may cancel.
	logAddExp := tolerance{ulps: 8, scale: 1, anyZero: true}
	return []op{
		{Name: "Exp", Torch: "torch.exp(a)", DTypes: ops.Floats, Tolerance: elementary, Call: unary(scope.Exp), Samples: singles(wide)},
		{Name: "Exp2", Torch: "torch.exp2(a)", DTypes: ops.Floats, Tolerance: elementary, Call: unary(scope.Exp2), Samples: singles(wide)},
		{Name: "Expm1", Torch: "torch.expm1(a)", DTypes: ops.Floats, Tolerance: elementary, Call: unary(scope.Expm1), Samples: singles(wide)},
		{Name: "Log", Torch: "torch.log(a)", DTypes: ops.Floats, Tolerance: elementary, Call: unary(scope.Log), Samples: singles(positive)},
		{Name: "Log2", Torch: "torch.log2(a)", DTypes: ops.Floats, Tolerance: elementary, Call: unary(scope.Log2), Samples: singles(positive)},
		{Name: "Log10", Torch: "torch.log10(a)", DTypes: ops.Floats, Tolerance: elementary, Call: unary(scope.Log10), Samples: singles(positive)},
		{Name: "Log1p", Torch: "torch.log1p(a)", DTypes: ops.Floats, Tolerance: elementary, Call: unary(scope.Log1p), Samples: singles(unit)},
		{Name: "LogAddExp", Torch: "torch.logaddexp(a, b)", DTypes: ops.Floats, Tolerance: logAddExp, Call: binary(scope.LogAddExp), Samples: pairs(wide, wide)},
		{Name: "Erf", Torch: "torch.erf(a)", DTypes: ops.Floats, Tolerance: elementary, Call: unary(scope.Erf), Samples: singles(wide)},
		// Erfc is an exponential times a quotient.
		{Name: "Erfc", Torch: "torch.erfc(a)", DTypes: ops.Floats, Tolerance: compound, Call: unary(scope.Erfc), Samples: singles(wide)},

		{Name: "Sin", Torch: "torch.sin(a)", DTypes: ops.Floats, Tolerance: elementary, Call: unary(scope.Sin), Samples: singles(wide)},
		{Name: "Cos", Torch: "torch.cos(a)", DTypes: ops.Floats, Tolerance: elementary, Call: unary(scope.Cos), Samples: singles(wide)},
		{Name: "Tan", Torch: "torch.tan(a)", DTypes: ops.Floats, Tolerance: elementary, Call: unary(scope.Tan), Samples: singles(wide)},
		{Name: "Atan", Torch: "torch.atan(a)", DTypes: ops.Floats, Tolerance: elementary, Call: unary(scope.Atan), Samples: singles(wide)},
		{Name: "Atan2", Torch: "torch.atan2(a, b)", DTypes: ops.Floats, Tolerance: elementary, Call: binary(scope.Atan2), Samples: pairs(wide, wide)},
		{Name: "Tanh", Torch: "torch.tanh(a)", DTypes: ops.Floats, Tolerance: elementary, Call: unary(scope.Tanh), Samples: singles(wide)},
		// These are each a function of a root, a quotient or an exponential.
		{Name: "Asin", Torch: "torch.asin(a)", DTypes: ops.Floats, Tolerance: compound, Call: unary(scope.Asin), Samples: singles(unit)},
		{Name: "Acos", Torch: "torch.acos(a)", DTypes: ops.Floats, Tolerance: compound, Call: unary(scope.Acos), Samples: singles(unit)},
		{Name: "Sinh", Torch: "torch.sinh(a)", DTypes: ops.Floats, Tolerance: compound, Call: unary(scope.Sinh), Samples: singles(wide)},
		{Name: "Cosh", Torch: "torch.cosh(a)", DTypes: ops.Floats, Tolerance: compound, Call: unary(scope.Cosh), Samples: singles(wide)},
		{Name: "Asinh", Torch: "torch.asinh(a)", DTypes: ops.Floats, Tolerance: compound, Call: unary(scope.Asinh), Samples: singles(wide)},
		{Name: "Acosh", Torch: "torch.acosh(a)", DTypes: ops.Floats, Tolerance: compound, Call: unary(scope.Acosh), Samples: singles(uniform(1, 8))},
		{Name: "Atanh", Torch: "torch.atanh(a)", DTypes: ops.Floats, Tolerance: compound, Call: unary(scope.Atanh), Samples: singles(unit)},
	}
}

func roundingOps() []op {
	return []op{
		{Name: "Floor", Torch: "torch.floor(a)", DTypes: ops.Numbers, Tolerance: exact, Call: unary(scope.Floor), Samples: singles(wide), Needs: floatArithmetic},
		{Name: "Ceil", Torch: "torch.ceil(a)", DTypes: ops.Numbers, Tolerance: exact, Call: unary(scope.Ceil), Samples: singles(wide), Needs: floatArithmetic},
		{Name: "Round", Torch: "torch.round(a)", DTypes: ops.Numbers, Tolerance: exact, Call: unary(scope.Round), Samples: singles(wide), Needs: floatArithmetic},
		{Name: "Trunc", Torch: "torch.trunc(a)", DTypes: ops.Numbers, Tolerance: exact, Call: unary(scope.Trunc), Samples: singles(wide), Needs: floatArithmetic},
		{Name: "Frac", Torch: "torch.frac(a)", DTypes: ops.Floats, Tolerance: exact, Call: unary(scope.Frac), Samples: singles(wide)},
	}
}
