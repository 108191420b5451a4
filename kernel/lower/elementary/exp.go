package elementary

import (
	"math"

	"github.com/ingot/ingot/kernel/ir"
)

// Exp returns eˣ = 2ⁿ·eʳ, where n is the whole number nearest to x / ln 2.
func Exp(x ir.Value) ir.Value {
	f := formatOf(x)
	n, high, low := f.reduce(x)
	r := high.Add(low)
	return x.IsNaN().Select(x, f.scale(polynomial(r, f.exp).FMA(r.Mul(r), r).Add(1), n))
}

// Exp2 returns 2ˣ = 2ⁿ·eʳ, where n is the whole number nearest to x.
func Exp2(x ir.Value) ir.Value {
	f := formatOf(x)
	held := x.MaxNum(-f.expLimit * math.Log2E).MinNum(f.expLimit * math.Log2E)
	n := held.RoundEven()
	r := held.Sub(n).Mul(math.Ln2)
	return x.IsNaN().Select(x, f.scale(polynomial(r, f.exp).FMA(r.Mul(r), r).Add(1), n))
}

// Expm1 returns eˣ - 1 = 2ⁿ·(eʳ - 1) + (2ⁿ - 1), which does not cancel near 0.
func Expm1(x ir.Value) ir.Value {
	f := formatOf(x)
	n, high, low := f.reduce(x)
	r := high.Add(low)
	curve, power := high.Add(polynomial(r, f.exp).FMA(r.Mul(r), low)), f.scale(like(x, 1), n)
	// Far out the 1 is nothing, and 2ⁿ alone may overflow.
	y := x.Gt(f.fraction).Select(f.scale(curve.Add(1), n), power.FMA(curve, power.Sub(1)))
	return x.Abs().Gt(0x1p-60).Select(y, x)
}

// reduce returns n, and x - n·ln 2 as an exact part and a small one. It takes
// what is out of range, NaN included, as one of the limits.
func (f *format) reduce(x ir.Value) (n, high, low ir.Value) {
	x = x.MaxNum(-f.expLimit).MinNum(f.expLimit)
	n = x.Mul(math.Log2E).RoundEven()
	return n, n.FMA(-f.ln2High, x), n.Mul(-f.ln2Low)
}

// scale returns x·2ⁿ. It takes two steps, since 2ⁿ itself may be out of range.
func (f *format) scale(x, n ir.Value) ir.Value {
	power := func(e ir.Value) ir.Value {
		return e.Add(f.bias).Convert(f.integer).Shl(f.fraction).Bitcast(x.Type())
	}
	whole := n.Convert(ir.I32)
	half := whole.Shr(1)
	return x.Mul(power(half)).Mul(power(whole.Sub(half)))
}

// Tanh returns the hyperbolic tangent of x: a polynomial near 0, and elsewhere
// 1 - 2 / (e²ˣ + 1) with x held to where that has long been 1.
func Tanh(x ir.Value) ir.Value {
	f := formatOf(x)
	a, square := x.Abs(), x.Mul(x)
	near := polynomial(square, f.tanh).Mul(square).FMA(a, a)
	far := like(x, 1).Sub(like(x, 2).Div(Exp(a.MinNum(20).Mul(2)).Add(1)))
	return f.withSignOf(x, a.Ge(0.625).Select(far, near))
}

// Erf returns the error function of x: a polynomial near 0, and elsewhere
// 1 - erfc(x) through a polynomial for the logarithm of erfc.
func Erf(x ir.Value) ir.Value {
	f := formatOf(x)
	a := x.Abs()
	near := polynomial(x.Mul(x), f.erf).FMA(a, a)
	held := a.MinNum(f.erfLimit)
	far := like(x, 1).Sub(Exp(held.Neg().FMA(held, polynomial(held.Sub(2), f.erfc))))
	return f.withSignOf(x, a.Ge(1).Select(far, near))
}

// Erfc returns 1 - erf x, within five units, as e^(-x²) / (1 + 2x) times a
// factor that stays between 1 and 1.3.
func Erfc(x ir.Value) ir.Value {
	f := formatOf(x)
	a := x.Abs().MinNum(f.tailLimit)
	u := a.Div(a.Add(f.tailCentre))
	bell := f.expPair(f.exactProduct(a.Neg(), a))
	y := polynomial(u.FMA(2, -1), f.tail).Mul(u).FMA(bell, bell).Div(a.FMA(2, 1))
	return x.IsNaN().Select(x, x.Lt(0).Select(like(x, 2).Sub(y), y))
}
