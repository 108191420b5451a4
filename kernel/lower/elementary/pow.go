package elementary

import (
	"math"

	"github.com/ingot/ingot/kernel/ir"
)

// Pow returns x to the power of exponent, as e^(y·log|x|). The exponential
// multiplies the logarithm's error by up to expLimit, so both are carried in
// two floats; that also makes a result exact whenever it can be.
func Pow(x ir.Value, exponent ir.Operand) ir.Value {
	f, y, a := formatOf(x), like(x, exponent), x.Abs()
	// Past this, every base but 1 overflows or vanishes.
	huge := math.Ldexp(1, f.fraction+16)
	power := f.expPair(f.mul(f.logPair(a), pair{y.MaxNum(-huge).MinNum(huge), like(x, 0)}))

	isZero, isInfinite := a.Eq(0), a.Eq(math.Inf(1))
	power = isZero.Or(isInfinite).Select(isZero.Eq(y.Lt(0)).Select(like(x, math.Inf(1)), 0), power)

	half := y.Mul(0.5)
	isWhole := y.Floor().Eq(y)
	isOdd := isWhole.And(half.Floor().Ne(half))
	power = f.isNegative(x).And(isOdd).Select(power.Neg(), power)

	undefined := x.Lt(0).And(isInfinite.Not()).And(isWhole.Not()).Or(x.IsNaN()).Or(y.IsNaN())
	return x.Eq(1).Or(y.Eq(0)).Select(1, undefined.Select(math.NaN(), power))
}

// logPair returns log x = e·ln 2 + 2s + s³·(⅔ + ...), as in logPlus.
func (f *format) logPair(x ir.Value) pair {
	m, e := f.decompose(x)
	one := like(x, 1)
	g, d := m.Sub(1), exactSum(m, one)
	q := g.Div(d.high)
	back := f.exactProduct(q, d.high)
	s := pair{q, g.Sub(back.high).Sub(back.low).Sub(q.Mul(d.low)).Div(d.high)}

	z := f.mul(s, s)
	twoThirds := like(x, 2.0/3)
	// ⅔ is 0.101010... in binary, so rounding leaves a third of its last place.
	leftOver := math.Ldexp(1.0/3, -f.fraction-1)
	if f.fraction%2 == 1 {
		leftOver = -leftOver
	}
	series := orderedSum(twoThirds, polynomial(z.high, f.log).FMA(z.high, leftOver))
	log := add(pair{s.high.Mul(2), s.low.Mul(2)}, f.mul(f.mul(s, z), series))
	return add(pair{e.Mul(f.ln2High), e.Mul(f.ln2Low)}, log)
}

// expPair returns eˣ, rounding only once by more than a fraction of the last place.
func (f *format) expPair(x pair) ir.Value {
	n, high, low := f.reduce(x.high)
	r := exactSum(high, low.Add(x.high.Abs().Lt(f.expLimit).Select(x.low, 0)))
	head := orderedSum(like(n, 1), r.high)
	tail := polynomial(r.high, f.exp).FMA(r.high.Mul(r.high), r.low.FMA(head.high, head.low))
	return f.scale(head.high.Add(tail), n)
}

// A pair is the sum of a float and a much smaller one.
type pair struct{ high, low ir.Value }

// exactSum is Knuth's error-free addition.
func exactSum(x, y ir.Value) pair {
	sum := x.Add(y)
	fromY := sum.Sub(x)
	return pair{sum, x.Sub(sum.Sub(fromY)).Add(y.Sub(fromY))}
}

// orderedSum is exactSum for |x| ≥ |y|.
func orderedSum(x, y ir.Value) pair {
	sum := x.Add(y)
	return pair{sum, y.Sub(sum.Sub(x))}
}

// exactProduct is Dekker's multiplication by halves, which needs no fused multiply-add.
func (f *format) exactProduct(x, y ir.Value) pair {
	halves := func(x ir.Value) (high, low ir.Value) {
		// The low bits are subtracted because lavapipe 26 cannot compile a 64-bit mask for 16 lanes.
		bits := x.Bitcast(f.integer)
		high = bits.Sub(bits.Convert(ir.U32).And(1<<(f.fraction/2+1) - 1).Convert(f.integer)).Bitcast(x.Type())
		return high, x.Sub(high)
	}
	xHigh, xLow := halves(x)
	yHigh, yLow := halves(y)
	product := x.Mul(y)
	return pair{product, xLow.FMA(yLow, xLow.FMA(yHigh, xHigh.FMA(yLow, xHigh.FMA(yHigh, product.Neg()))))}
}

func add(x, y pair) pair {
	sum := exactSum(x.high, y.high)
	return orderedSum(sum.high, sum.low.Add(x.low.Add(y.low)))
}

func (f *format) mul(x, y pair) pair {
	product := f.exactProduct(x.high, y.high)
	return pair{product.high, x.high.FMA(y.low, x.low.FMA(y.high, product.low))}
}
