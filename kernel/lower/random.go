package lower

import (
	"math"
	"slices"

	"github.com/ingot/ingot/kernel/ir"
	"github.com/ingot/ingot/kernel/lower/elementary"
	"github.com/ingot/ingot/kernel/lower/internal/element"
	"github.com/ingot/ingot/tensor/driver"
)

// randomVariant is the kernel in which an invocation makes four elements that
// are neighbours in row-major order. They take a whole number of Philox blocks,
// so no block is computed twice, and a contiguous result is stored as vectors.
// Only words of 32 bits are multiplied, whatever the dtype.
type randomVariant struct {
	distribution driver.Distribution
	y, p         driver.DType // The second is 0 without that operand.
	real         driver.DType
	words        int // For each element.
	rank         int // 0 if every operand is contiguous and aligned.
}

const randomRun = 4

type randomArgs struct {
	y, state, p        tensor
	length             ir.Value
	positions          indexer // Above rank 0.
	shift, scale, most ir.Value
	first, count       element.Bits
	fault              faultFlag
}

func (l *lowering) random(p *driver.Random, out, in []driver.Operand) {
	y, chances := &out[0], &out[0]
	v := randomVariant{distribution: p.Distribution, y: y.DType, real: p.Real(out, in)}
	v.words = p.Words(v.real)
	if given := optional(in, 1); given != nil {
		chances, v.p = given, given.DType
	}
	s := l.space(len(y.Shape))
	for d, size := range y.Shape {
		s = append(s, l.dim(size, y.Strides[d], chances.Strides[d]))
	}
	s = l.coalesce(s, 2)
	n := s.len()
	for i, o := range [...]*driver.Operand{y, chances} {
		if len(s) > 1 || !accessOf(o, n, s[0].strides[i], 0, randomRun).isVector() {
			v.rank = len(s)
		}
	}

	k := begin(l, "random", l.workgroup, v)
	a := randomArgs{y: k.output("y", y), state: k.input("state", &in[0]), length: k.size("length", n)}
	if v.p != 0 {
		a.p = k.input("p", chances)
	}
	if v.rank > 0 {
		a.positions = k.indexer(s)
	}
	if p.Distribution == driver.Integer {
		halves := func(name string, x uint64) element.Bits {
			return element.Bits{k.scalar(name, ir.U32, x&math.MaxUint32), k.scalar(name, ir.U32, x>>32)}
		}
		a.first, a.count = halves("first", p.First), halves("count", p.Count)
	} else {
		a.shift, a.scale, a.most = k.float("shift", v.real, p.Shift), k.float("scale", v.real, p.Scale), k.float("most", v.real, p.Most)
	}
	if p.Distribution == driver.Bernoulli {
		a.fault = k.faultFlag()
	}
	if k.isNew() {
		v.build(k, a)
	}
	k.launch([3]int{ceilDiv(n, randomRun*l.workgroup), 1, 1}, 40*v.words*n, y.DType.Bytes(n))
}

func (v randomVariant) build(k *kernel, a randomArgs) {
	mine := k.group(0).FMA(k.WorkgroupSize(), k.index(k.LocalID()))
	var state, words []ir.Value
	for i := range 4 {
		state = append(state, a.state.words.Load(i))
	}
	for i := range v.words {
		block := append(element.Split(mine.Mul(v.words).Add(i)), k.U32(0))
		words = append(words, philox([]ir.Value{block[0], block[1], state[2], state[3]}, state[0], state[1])...)
	}
	drawn := slices.Collect(slices.Chunk(words, v.words))

	// runs returns where an operand has the four elements: in one run, or in one each.
	first := mine.Mul(randomRun)
	runs := func(operand int) (runs []run) {
		if v.rank == 0 {
			return []run{{axis{ragged, k.index(1)}, first, randomRun, remaining(first, a.length)}}
		}
		for i := range randomRun {
			runs = append(runs, run{axis{strided, k.index(0)}, a.positions.offsets(first.Add(i))[operand], 1, remaining(first.Add(i), a.length)})
		}
		return runs
	}

	var elements []element.Bits
	encode := func(x ir.Value) { elements = append(elements, element.Encode(v.y, x)) }
	switch v.distribution {
	case driver.Uniform:
		for _, u := range each(drawn, fractionOf) {
			x := a.shift.Add(a.scale.Mul(u))
			encode(x.Gt(a.most).Select(a.most, x))
		}
	case driver.Normal:
		for u := range slices.Chunk(each(drawn, fractionOf), 2) {
			radius := elementary.Log(u[0].Neg().Add(1)).Mul(-2).Sqrt()
			for _, wave := range cosSinOfTurns(u[1]) {
				encode(a.scale.FMA(radius.Mul(wave), a.shift))
			}
		}
	case driver.Integer:
		for _, r := range drawn {
			b := scaleFraction(r, a.count[:v.words/2], a.first)[:ceilDiv(v.y.Size(), 4)]
			b[0] = b[0].And(uint64(1)<<min(8*v.y.Size(), 32) - 1)
			elements = append(elements, b)
		}
	case driver.Bernoulli:
		chances, valid := slices.Repeat([]ir.Value{a.shift}, randomRun), k.Bool(true)
		if v.p != 0 {
			chances = slices.Concat(each(runs(1), a.p.load)...)
		}
		for i, p := range chances {
			encode(fractionOf(drawn[i]).Lt(p))
			valid = valid.And(p.Ge(0)).And(p.Le(1))
		}
		a.fault.raise(driver.FaultProbability, valid.Not())
	}
	for i, r := range runs(0) {
		a.y.storeBits(r, elements[i:][:r.width])
	}
}

// philox is Philox4x32-10.
func philox(c []ir.Value, key0, key1 ir.Value) []ir.Value {
	const mul0, mul1 uint32 = driver.PhiloxMul0, driver.PhiloxMul1
	for range driver.PhiloxRounds {
		c = []ir.Value{c[2].MulHi(mul1).Xor(c[1]).Xor(key0), c[2].Mul(mul1), c[0].MulHi(mul0).Xor(c[3]).Xor(key1), c[0].Mul(mul0)}
		key0, key1 = key0.Add(uint32(driver.PhiloxBump0)), key1.Add(uint32(driver.PhiloxBump1))
	}
	return c
}

// fractionOf returns the F32 of one word, or the F64 of two. Every step is exact.
func fractionOf(words []ir.Value) ir.Value {
	if len(words) == 1 {
		return words[0].Shr(8).Convert(ir.F32).Mul(0x1p-24)
	}
	return words[1].Convert(ir.F64).Mul(0x1p-32).Add(words[0].Shr(11).Convert(ir.F64).Mul(0x1p-53))
}

// scaleFraction returns the two words of first + ⌊count·r⌋, by long multiplication.
func scaleFraction(r, count, first []ir.Value) element.Bits {
	zero := r[0].Builder().U32(0)
	sum := append(slices.Repeat([]ir.Value{zero}, len(r)), first...)
	for j, digit := range count {
		carry := zero
		for i := j; i < len(sum); i++ {
			low, high := zero, zero
			if i-j < len(r) {
				low, high = r[i-j].Mul(digit), r[i-j].MulHi(digit)
			}
			// A product of two words, plus two more, still fits two words.
			for _, term := range []ir.Value{low, carry} {
				sum[i] = sum[i].Add(term)
				high = high.Add(sum[i].Lt(term).Convert(ir.U32))
			}
			carry = high
		}
	}
	return sum[len(r):]
}

// cosSinOfTurns returns cos 2πu and sin 2πu, for 0 ≤ u < 1. In turns the
// reduction to |x| ≤ π/4 is exact, and there Taylor's series are short.
func cosSinOfTurns(u ir.Value) [2]ir.Value {
	quarters := u.Mul(4).RoundEven()
	x := u.Mul(4).Sub(quarters).Mul(math.Pi / 2)
	// series is 1 - x²/(n·(n+1))·(1 - x²/((n+2)·(n+3))·(...)).
	series := func(n int) ir.Value {
		one := u.Builder().Const(u.Type(), 1)
		sum := one
		for i := n + 2*u.Type().Size(); i >= n; i -= 2 {
			sum = x.Mul(x).Mul(-1/float64(i*(i+1))).FMA(sum, one)
		}
		return sum
	}
	cos, sin, q := series(1), x.Mul(series(2)), quarters.Convert(ir.U32)
	odd := q.And(1).Ne(0)
	cos, sin = odd.Select(sin.Neg(), cos), odd.Select(cos, sin)
	opposite := q.And(2).Ne(0)
	return [2]ir.Value{opposite.Select(cos.Neg(), cos), opposite.Select(sin.Neg(), sin)}
}
