package ops_test

import (
	"testing"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

func TestAFormulaOnHalvesComputesInF32AndRoundsOnce(t *testing.T) {
	// 300² overflows F16, and 300²/300 does not.
	op := &ops.Unary{Name: "square over", DTypes: ops.Floats, Value: func(x ops.Expr) ops.Expr { return x.Mul(x).Div(x) }}
	wantValues(t, must(op.Apply(vector(tensor.CPU, tensor.NewFloat16(300)))), tensor.NewFloat16(300))
}

func TestAFormulaDecidesItsResultsDType(t *testing.T) {
	less := &ops.Binary{Name: "less", DTypes: ops.Numbers, Value: ops.Expr.Lt}
	wantValues(t, must(less.Apply(vector[int8](tensor.CPU, -1, 3), vector[int8](tensor.CPU, 2))), true, false)
}

func TestAMistakeInAFormulaIsAnErrorThatNamesTheOperation(t *testing.T) {
	x := vector[int32](tensor.CPU, 1)
	apply := func(value func(ops.Expr) ops.Expr) error {
		return failure((&ops.Unary{Name: "mine", DTypes: ops.Numbers, Value: value}).Apply(x))
	}
	wantError(t, apply(ops.Expr.Exp), tensor.ErrDType, "mine: dtype: Exp is not defined for i32")
	wantError(t, apply(func(x ops.Expr) ops.Expr { return x.Add(driver.Input(1, tensor.I32)) }), tensor.ErrValue, "mine")
	wantError(t, apply(func(x ops.Expr) ops.Expr { return x.Add(driver.Param(0, tensor.I32)) }), tensor.ErrValue, "mine")
	wantError(t, apply(nil), tensor.ErrValue, "no Value")
}

func TestAScalarNeverWidensATensor(t *testing.T) {
	small := vector[uint8](tensor.CPU, 250)
	wantValues[uint8](t, must(ops.AddScalar(small, 10)), 4)
	wantValues[uint8](t, must(ops.AddScalar(small, 2.0)), 252)
	wantValues[float32](t, must(ops.MulScalar(vector[float32](tensor.CPU, 3), 0.5)), 1.5)
	wantError(t, failure(ops.MulScalar(small, 0.5)), tensor.ErrDType, "ops.MulScalar")
	wantError(t, failure(ops.AddScalar(small, 256)), tensor.ErrDType, "256")
	wantError(t, failure(ops.Add(small, vector[int8](tensor.CPU, 1))), tensor.ErrDType, "u8 and i8")
}

func TestAHalfPrecisionScalarStandsForItsValueAndNotItsBits(t *testing.T) {
	x := vector(tensor.CPU, tensor.NewFloat16(2))
	wantValues(t, must(ops.AddScalar(x, tensor.NewFloat16(1.5))), tensor.NewFloat16(3.5))
	wantValues(t, must(ops.MulScalar(x, tensor.NewBFloat16(-3))), tensor.NewFloat16(-6))
	wantError(t, failure(ops.AddScalar(vector[int32](tensor.CPU, 1), tensor.NewFloat16(0.5))), tensor.ErrDType, "0.5")
}

func TestAComparisonRoundsItsScalarToTheTensorsDType(t *testing.T) {
	tenth := vector(tensor.CPU, tensor.NewFloat16(0.1))
	wantValues(t, must(ops.EqScalar(tenth, 0.1)), true)
	wantValues(t, must(ops.LtScalar(tenth, 0.1)), false)
	wantValues(t, must(ops.GtScalar(vector(tensor.CPU, tensor.NewBFloat16(0.1)), 0.1)), false)
}

func TestAFillThatOverflowsIsRefused(t *testing.T) {
	x, mask := vector(tensor.CPU, tensor.NewFloat16(1)), vector(tensor.CPU, true)
	wantError(t, failure(ops.MaskedFill(x, mask, -1e9)), tensor.ErrDType, "f16 cannot hold the scalar -1e+09")
	wantValues(t, must(ops.MaskedFill(x, mask, -65504)), tensor.NewFloat16(-65504))
}

func TestOperationsThatShareADefinitionEachNameThemselves(t *testing.T) {
	two, three := vector[float32](tensor.CPU, 1, 2), vector[float32](tensor.CPU, 1, 2, 3)
	wantError(t, ops.SubInPlace(two, three), tensor.ErrShape, "ops.SubInPlace:")
	wantError(t, failure(ops.Sub(two, three)), tensor.ErrShape, "ops.Sub:")
	wantError(t, failure(ops.ClampTensor(two, three, nil)), tensor.ErrShape, "ops.ClampTensor:")
	wantError(t, ops.ReluInPlace(vector(tensor.CPU, true)), tensor.ErrDType, "ops.ReluInPlace:")
}

func TestAnInPlaceFormulaMustKeepTheDType(t *testing.T) {
	x := vector[float32](tensor.CPU, 1)
	wantError(t, (&ops.Binary{Name: "less", DTypes: ops.Floats, Value: ops.Expr.Lt}).ApplyInPlace(x, x), tensor.ErrDType, "less")
	wantError(t, (*ops.Unary)(nil).ApplyInPlace(x), tensor.ErrValue, "no Value")
	wantError(t, new(ops.Binary).ApplyInPlace(x, x), tensor.ErrValue, "no Value")
	if x.Version() != 0 {
		t.Errorf("refused calls left the version at %d", x.Version())
	}
}
