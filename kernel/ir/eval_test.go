package ir_test

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/ingot/ingot/kernel/ir"
)

var (
	nan, inf  = math.NaN(), math.Inf(1)
	minusZero = math.Copysign(0, -1)
)

func TestOperationsHaveTheirStatedEdgeCases(t *testing.T) {
	b := ir.NewBuilder("edges", 1)
	for i, c := range []struct {
		got  ir.Value
		want string
	}{
		{b.I32(math.MaxInt32).Add(1), "-2147483648"},
		{b.U32(0).Sub(1), "4294967295"},
		{b.I64(math.MinInt64).Abs(), "-9223372036854775808"},
		{b.I32(-3).Abs(), "3"},
		{b.I32(-9).Div(4), "-2"},
		{b.I32(-9).Rem(4), "-1"},
		{b.I64(9).Rem(-4), "1"},
		{b.U32(math.MaxUint32).Div(2), "2147483647"},
		{b.U32(math.MaxUint32).Rem(10), "5"},
		{b.U32(math.MaxUint32).MulHi(math.MaxUint32), "4294967294"},
		{b.U64(1 << 63).MulHi(6), "3"},
		{b.I32(-8).Shr(1), "-4"},
		{b.U32(1 << 31).Shr(b.I64(31)), "1"},
		{b.U32(3).Shl(31), "2147483648"},
		{b.I32(12).And(10).Or(1).Xor(3).Not(), "-11"},
		{b.I32(-1).Min(1), "-1"},
		{b.U32(math.MaxUint32).Max(1), "4294967295"},
		{b.I32(-1).Lt(0), "true"},
		{b.U32(1 << 31).Le(1), "false"},
		{b.Bool(true).Eq(false), "false"},

		{b.F32(minusZero).Add(0), "0"},
		{b.F32(0).Neg(), "-0"},
		{b.F64(minusZero).Abs(), "0"},
		{b.F32(inf).Mul(0), "NaN"},
		{b.F32(1 << 24).Add(1), "1.6777216e+07"},
		{b.F32(1).Div(minusZero), "-Inf"},
		{b.F32(minusZero).Sqrt(), "-0"},
		{b.F32(-1).Sqrt(), "NaN"},
		{b.F32(-0.5).Floor(), "-1"},
		{b.F32(-0.5).Ceil(), "-0"},
		{b.F32(-1.5).Trunc(), "-1"},
		{b.F32(2.5).RoundEven(), "2"},
		{b.F32(nan).Max(1), "NaN"},
		{b.F32(1).Max(nan), "NaN"},
		{b.F32(nan).Min(1), "NaN"},
		{b.F32(1).Min(nan), "NaN"},
		{b.F32(1).Min(2).Max(-3), "1"},
		{b.F32(nan).MaxNum(1), "1"},
		{b.F32(1).MinNum(nan), "1"},
		{b.F32(1).MaxNum(2).MinNum(3), "2"},
		{b.F32(nan).Ne(nan), "true"},
		{b.F32(nan).Ge(nan), "false"},
		{b.F32(minusZero).Eq(0), "true"},

		{b.I32(-1).Convert(ir.U64), "18446744073709551615"},
		{b.U32(math.MaxUint32).Convert(ir.I64), "4294967295"},
		{b.I64(1<<32 + 1<<31).Convert(ir.I32), "-2147483648"},
		{b.F32(-0.9).Convert(ir.U32), "0"},
		{b.F64(-2147483648.9).Convert(ir.I32), "-2147483648"},
		{b.F64(1 << 63).Convert(ir.U64), "9223372036854775808"},
		{b.I64(1<<60 + 1<<36 + 1).Convert(ir.F32).Convert(ir.I64).Sub(1 << 60), "137438953472"}, // just over a tie
		{b.F64(1e300).Convert(ir.F32), "+Inf"},
		{b.F32(nan).Convert(ir.Bool), "true"},
		{b.Bool(true).Convert(ir.F32), "1"},
		{b.F32(1).Bitcast(ir.U32), "1065353216"},
		{b.F32(65520).ToF16(), "31744"},
		{b.F32(2049).ToF16().FromF16(), "2048"},
		{b.U32(0xabcd_c000).FromF16(), "-2"},
	} {
		if bits, ok := c.got.Constant(); !ok || c.got.Type().Format(bits) != c.want {
			t.Errorf("case %d: got %s (folded: %v), want %s", i, c.got.Type().Format(bits), ok, c.want)
		}
	}
}

func TestUndefinedOperationsAreNotFolded(t *testing.T) {
	b := ir.NewBuilder("undefined", 1)
	for i, v := range []ir.Value{
		b.I32(1).Div(0), b.U64(1).Rem(0), b.I32(math.MinInt32).Div(-1), b.I64(math.MinInt64).Div(-1),
		b.U32(1).Shl(32), b.I64(1).Shr(64),
		b.F32(nan).Convert(ir.I32), b.F32(1 << 31).Convert(ir.I32), b.F32(-1).Convert(ir.U32), b.F64(1 << 64).Convert(ir.U64),
	} {
		if bits, ok := v.Constant(); ok || v.Type() == 0 {
			t.Errorf("case %d became %#x", i, bits)
		}
	}
}

func TestEvalGivesTheLimitsOfExp2AndLog2(t *testing.T) {
	for _, c := range []struct {
		op   ir.Op
		x    float64
		want string
	}{
		{ir.OpExp2, -inf, "0"}, {ir.OpExp2, 3, "8"}, {ir.OpExp2, 128, "+Inf"},
		{ir.OpLog2, 0, "-Inf"}, {ir.OpLog2, 8, "3"}, {ir.OpLog2, -1, "NaN"},
	} {
		if got, _ := ir.Eval(c.op, ir.F32, ir.F32, uint64(math.Float32bits(float32(c.x))), 0, 0); ir.F32.Format(got) != c.want {
			t.Errorf("%v(%v) = %s, want %s", c.op, c.x, ir.F32.Format(got), c.want)
		}
	}
}

func TestEvalRoundsAMultiplyAddAsExactArithmeticDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	// Significands near a power of two put many sums close to a tie.
	draw := func(exponent int) uint32 { return uint32((127+exponent)<<23+random.IntN(7)-3) | random.Uint32N(2)<<31 }
	exact := func(bits uint32) *big.Float { return big.NewFloat(float64(math.Float32frombits(bits))).SetPrec(300) }
	for range 20000 {
		x, y, z := draw(0), draw(-22-random.IntN(5)), draw(0)
		sum := exact(x)
		want, _ := sum.Add(sum.Mul(sum, exact(y)), exact(z)).Float32()
		if got, _ := ir.Eval(ir.OpFMA, ir.F32, ir.F32, uint64(x), uint64(y), uint64(z)); uint32(got) != math.Float32bits(want) {
			t.Fatalf("fma(%#x, %#x, %#x) = %#x, want %#x", x, y, z, got, math.Float32bits(want))
		}
	}
}
