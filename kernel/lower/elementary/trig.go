package elementary

import (
	"math"
	"math/bits"
	"slices"

	"github.com/ingot/ingot/kernel/ir"
)

// Sin returns the sine of x.
func Sin(x ir.Value) ir.Value {
	f := formatOf(x)
	return f.withSignOf(x, sine(f.sinCos(x)))
}

// Cos returns the cosine of x.
func Cos(x ir.Value) ir.Value {
	sin, cos, quadrant := formatOf(x).sinCos(x)
	return sine(sin, cos, quadrant.Add(1))
}

// Tan returns the tangent of x, within three units.
func Tan(x ir.Value) ir.Value {
	f := formatOf(x)
	sin, cos, quadrant := f.sinCos(x)
	odd := quadrant.And(1).Ne(0)
	return f.withSignOf(x, odd.Select(cos.Neg(), sin).Div(odd.Select(sin, cos)))
}

// sine returns the sine of an angle plus a number of quarter turns.
func sine(sin, cos, quadrant ir.Value) ir.Value {
	y := quadrant.And(1).Ne(0).Select(cos, sin)
	return quadrant.And(2).Ne(0).Select(y.Neg(), y)
}

// sinCos writes |x| as r + quadrant·π/2, modulo 2π, and returns the sine and cosine of r.
func (f *format) sinCos(x ir.Value) (sin, cos, quadrant ir.Value) {
	a := x.Abs()
	r, quadrant := f.reduceAngle(a)
	far := a.Gt(math.Pi / 4).And(a.Lt(math.Inf(1)))
	high, low := far.Select(r.high, a.Eq(math.Inf(1)).Select(math.NaN(), a)), far.Select(r.low, 0)
	z := high.Mul(high)
	sin = high.Add(polynomial(z, f.sin).FMA(z.Mul(high), low))
	cos = z.FMA(-0.5, polynomial(z, f.cos).FMA(z.Mul(z), high.Neg().Mul(low))).Add(1)
	return sin, cos, far.Select(quadrant, 0)
}

// reduceAngle returns r and quadrant for a finite a of ½ or more, with |r| ≤ π/4.
func (f *format) reduceAngle(a ir.Value) (r pair, quadrant ir.Value) {
	turns := f.turns(a)
	quadrant = turns[0].Add(1 << 29).Shr(30)
	turns[0] = turns[0].Sub(quadrant.Shl(30))
	// Complementing a negative remainder leaves a sum of positive terms, which cannot cancel.
	sign := turns[0].Bitcast(ir.I32).Shr(31).Bitcast(ir.U32)
	low := like(a, 0)
	for _, word := range slices.Backward(turns[1:]) {
		low = low.Add(word.Xor(sign).Convert(a.Type())).Mul(0x1p-32)
	}
	top := turns[0].Xor(sign)
	count := orderedSum(top.And(uint32(0xffffffc0)).Convert(a.Type()), top.And(0x3f).Convert(a.Type()).Add(low))

	const unit, unitHigh = 2 * math.Pi * 0x1p-32, 0x1.921fb6p-30
	step := pair{like(a, unitHigh), like(a, unit-unitHigh)}
	if a.Type() == ir.F64 {
		step = pair{like(a, unit), like(a, unit-0x1.921fb54442d18p-30)}
	}
	r, negative := f.mul(count, step), sign.Ne(0)
	return pair{negative.Select(r.high.Neg(), r.high), negative.Select(r.low.Neg(), r.low)}, quadrant
}

// turnsPerRadian is 1/2π in fixed point, with the point after the second word.
var turnsPerRadian = [...]uint32{
	0, 0,
	0x28be60db, 0x9391054a, 0x7f09d5f4, 0x7d4d3770, 0x36d8a566, 0x4f10e410, 0x7f9458ea, 0xf7aef158,
	0x6dc91b8e, 0x909374b8, 0x01924bba, 0x82746487, 0x3f877ac7, 0x2c4a69cf, 0xba208d7d, 0x4baed121,
	0x3a671c09, 0xad17df90, 0x4e64758e, 0x60d4ce7d, 0x272117e2, 0xef7e4a0e, 0xc7fe25ff, 0xf7816603,
	0xfbcbc462, 0xd6829b47, 0xdb4d9fb3, 0xc9f2c26d, 0xd3d18fd9, 0xa797fa8b, 0x5d49eeb1, 0xfaf97c5e,
	0xcf41ce7d, 0xe294a4ba, 0x9afed7ec, 0x47e35742, 0x1580cc11,
}

// turns returns a/2π modulo 1 in fixed point, most significant word first. By
// Payne and Hanek's method, m·2ᵉ/2π needs only the bits of 1/2π from the e-th
// on, and three times m's width of them covers the closest call. Integers make
// it right on a device that does not fuse multiply-adds, and it needs no branch.
func (f *format) turns(a ir.Value) []ir.Value {
	b, digits := a.Builder(), a.Type().Size()/4
	m, e := f.significand(a)
	at := e.Add(64).Max(0).Convert(ir.U32)

	// A barrel shifter brings word at/32 of the table to the front.
	length, furthest := 3*digits, (f.bias+1-f.fraction+64)/32
	table := make([]ir.Value, furthest+length+1)
	for i := range table {
		table[i] = b.Bits(ir.U32, uint64(turnsPerRadian[i]))
	}
	for step := 1 << (bits.Len(uint(furthest)) - 1); step > 0; step /= 2 {
		moves := at.And(32 * step).Ne(0)
		for i := range min(length+step, len(table)-step) {
			table[i] = moves.Select(table[i+step], table[i])
		}
	}
	window, shift := make([]ir.Value, length), at.And(31)
	for i := range window {
		window[i] = table[i].Shl(shift).Or(table[i+1].Shr(1).Shr(shift.Xor(31)))
	}

	product := slices.Repeat([]ir.Value{b.U32(0)}, length)
	for d := range digits {
		digit, carry := m.Shr(32*d).Convert(ir.U32), b.U32(0)
		for i := length - 1; i >= d; i-- {
			partial := digit.FMA(window[i], carry)
			sum := partial.Add(product[i-d])
			product[i-d], carry = sum, digit.MulHi(window[i]).Add(partial.Lt(carry).Convert(ir.U32)).Add(sum.Lt(partial).Convert(ir.U32))
		}
	}
	return product
}

// Atan2 returns the angle of the point (x, y), within three units, from that of
// its reflection into the first octant.
func Atan2(y ir.Value, abscissa ir.Operand) ir.Value {
	f, x := formatOf(y), like(y, abscissa)
	steep := y.Abs().Gt(x.Abs())
	short, long := steep.Select(x.Abs(), y.Abs()), steep.Select(y.Abs(), x.Abs())
	shrink := long.Gt(0x1p100).Select(like(y, 0.25), 1) // Vulkan does not divide by more than 2¹²⁶.
	t := short.Mul(shrink).Div(long.Mul(shrink))
	t = short.Eq(long).Select(long.Ne(0).Convert(y.Type()), t) // 0/0 and ∞/∞.
	z := t.Mul(t)
	angle := polynomial(z, f.atan).Mul(z).FMA(t, t)
	angle = steep.Select(like(y, math.Pi/2).Sub(angle), angle)
	return f.withSignOf(y, f.isNegative(x).Select(like(y, math.Pi).Sub(angle), angle))
}
