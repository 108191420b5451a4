package elementary

import (
	"math"

	"github.com/ingot/ingot/kernel/ir"
)

// Rem returns C's fmod, exactly. It divides the significands as integers,
// bringing down as many zeros at a time as there is room for: 32 rounds at most
// for F32 and 186 for F64, and one unless the quotient is in the hundreds.
func Rem(x ir.Value, divisor ir.Operand) ir.Value {
	b, f, y := x.Builder(), formatOf(x), like(x, divisor)
	mx, ex := f.significand(x)
	my, ey := f.significand(y)
	my = my.Max(1)
	room := 8*x.Type().Size() - f.fraction - 1
	rest, zeros := b.Var(mx), b.Var(ex.Sub(ey).Max(0))
	b.Loop(func() {
		step := zeros.Get().Min(room)
		rest.Set(rest.Get().Shl(step).Rem(my))
		zeros.Set(zeros.Get().Sub(step))
		b.If(zeros.Get().Eq(0), b.Break)
	})
	r := f.withSignOf(x, f.scale(rest.Get().Convert(x.Type()), ey))
	defined := x.Abs().Lt(math.Inf(1)).And(y.Abs().Gt(0))
	return defined.Select(x.Abs().Lt(y.Abs()).Select(x, r), math.NaN())
}

// significand returns an unsigned m and an I32 e such that |x| = m·2ᵉ, for finite x.
func (f *format) significand(x ir.Value) (m, e ir.Value) {
	bits := x.Abs().Bitcast(f.unsigned)
	// A normal number keeps one unit of its exponent as its leading bit.
	excess := bits.Shr(f.fraction).Convert(ir.I32).Sub(1).Max(0)
	return bits.Sub(excess.Convert(f.unsigned).Shl(f.fraction)), excess.Sub(f.bias + f.fraction - 1)
}
