package driver

import (
	"errors"
	"math"
	"testing"
)

func TestAScalarConvertsOnlyIfTheDTypeHoldsIt(t *testing.T) {
	for _, c := range []struct {
		dtype DType
		value any
		bits  uint64
	}{
		{F32, 1.0 / 3, 0x3eaaaaab}, {BF16, 2, 0x40000000}, {F64, float32(-2), 0xc000000000000000}, {Bool, true, 1},
		{I8, -128, 0xffffffffffffff80}, {I8, 127.0, 127}, {U8, 255, 255}, {I64, int64(-9007199254740993), 0xffdfffffffffffff},
		{U64, uint64(math.MaxUint64), math.MaxUint64}, {I64, float64(math.MinInt64), 1 << 63},
	} {
		if got, err := ScalarOf(c.dtype, c.value); err != nil || got != (Scalar{c.dtype.Compute(), c.bits}) {
			t.Errorf("%v as %v = %#x (%v), want %#x", c.value, c.dtype, got.Bits, err, c.bits)
		}
	}
	for dtype, values := range map[DType][]any{
		I8: {128, -129, 0.5}, U8: {256, -1}, I64: {uint64(1 << 63), math.NaN(), math.Inf(1), 1e19}, U64: {-1.0, 1e20}, Bool: {2}, F32: {"1", nil},
	} {
		for _, value := range values {
			if _, err := ScalarOf(dtype, value); !errors.Is(err, ErrDType) {
				t.Errorf("%v as %v: error = %v", value, dtype, err)
			}
		}
	}
}

func TestEqualFormulasCompileToOneProgramWithSharedSubexpressions(t *testing.T) {
	compile := func(d DType, c float64) *Program {
		square := func() Expr { return Input(0, d).Cast(F32).Mul(Const(F32, c)) }
		p, err := Compile(square().Add(square()))
		if err != nil {
			t.Fatal(err)
		}
		return p
	}
	p := compile(F16, 0)
	const want = "v0 f16 = Input 0\nv1 f32 = Cast v0\nv2 f32 = Const 0x0 (0)\nv3 f32 = Mul v1 v2\nv4 f32 = Add v3 v3\nreturn v4"
	if p.String() != want {
		t.Errorf("compiled to\n%v\nwant\n%s", p, want)
	}
	if compile(F16, 0) != p || compile(BF16, 0) == p || compile(F16, math.Copysign(0, -1)) == p {
		t.Error("programs are not told apart by exactly their dtypes and constants")
	}
}

func TestMistakesInAFormulaAreErrorsAtCompile(t *testing.T) {
	x, i := Input(0, F32), Input(1, I32)
	for name, formula := range map[string]Expr{
		"mixed dtypes": x.Add(i).Exp(), "integer exp": i.Exp(), "half arithmetic": Input(0, F16).Neg(), "float bits": x.Not(),
		"fraction": i.Mul(i.Const(0.5)), "condition": x.Where(x, x), "zero Expr": Expr{}.Relu().Cast(F32), "quantized": x.Cast(Q4_0),
		"two readings": x.Add(Input(0, I8).Cast(F32)), "negative input": Input(-1, F32),
	} {
		if _, err := Compile(formula); !errors.Is(err, ErrDType) && !errors.Is(err, ErrValue) {
			t.Errorf("%s: error = %v", name, err)
		}
	}
}
