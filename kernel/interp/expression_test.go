package interp_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/ingot/ingot/kernel/ir"
)

// These tests build random expressions, and require the simplified kernel to
// give, bit for bit, what ir.Eval gives for the expression as written. That
// holds the simplifier and the interpreter's vector code to one definition.

const exprLanes = 16

var (
	integers = []ir.Type{ir.I32, ir.U32, ir.I64, ir.U64}
	unsigned = []ir.Type{ir.U32, ir.U64}
	floats   = []ir.Type{ir.F32, ir.F64}
	numbers  = slices.Concat(integers, floats)
	bitwise  = append([]ir.Type{ir.Bool}, integers...)
)

var unaries = []struct {
	op    ir.Op
	types []ir.Type
	build func(ir.Value) ir.Value
}{
	{ir.OpNot, bitwise, ir.Value.Not}, {ir.OpNeg, floats, ir.Value.Neg}, {ir.OpAbs, floats, ir.Value.Abs},
	{ir.OpFloor, floats, ir.Value.Floor}, {ir.OpTrunc, floats, ir.Value.Trunc},
	{ir.OpRoundEven, floats, ir.Value.RoundEven}, {ir.OpSqrt, floats, ir.Value.Sqrt},
	{ir.OpExp2, floats[:1], ir.Value.Exp2}, {ir.OpLog2, floats[:1], ir.Value.Log2},
}

type binaryOp struct {
	op    ir.Op
	types []ir.Type
	build func(ir.Value, ir.Operand) ir.Value
}

var binaries = []binaryOp{
	{ir.OpAdd, numbers, ir.Value.Add}, {ir.OpSub, numbers, ir.Value.Sub}, {ir.OpMul, numbers, ir.Value.Mul},
	{ir.OpDiv, numbers, ir.Value.Div}, {ir.OpRem, unsigned, ir.Value.Rem}, {ir.OpMulHi, unsigned, ir.Value.MulHi},
	{ir.OpMin, numbers, ir.Value.MinNum}, {ir.OpMax, numbers, ir.Value.MaxNum},
	{ir.OpAnd, bitwise, ir.Value.And}, {ir.OpOr, bitwise, ir.Value.Or}, {ir.OpXor, bitwise, ir.Value.Xor},
	{ir.OpShl, integers, ir.Value.Shl}, {ir.OpShr, integers, ir.Value.Shr},
}

var comparisons = []binaryOp{
	{ir.OpEq, numbers, ir.Value.Eq}, {ir.OpNe, numbers, ir.Value.Ne},
	{ir.OpLt, numbers, ir.Value.Lt}, {ir.OpLe, numbers, ir.Value.Le},
}

// An expr is a value in the kernel beside what each lane should make of it.
type expr struct {
	value ir.Value
	bits  [exprLanes]uint64
	text  string
}

func (e *expr) isNaN(bits uint64) bool {
	nan, _ := ir.Eval(ir.OpNe, ir.Bool, e.value.Type(), bits, bits, 0)
	return nan == 1
}

type generator struct {
	*rand.Rand
	b     *ir.Builder
	in    ir.Ptr
	input []uint64
	pool  map[ir.Type][]*expr
	all   []*expr
}

func oneOf[T any](g *generator, choices ...T) T { return choices[g.IntN(len(choices))] }

// bits favours the values at which rules start and stop holding.
func (g *generator) bits(t ir.Type) uint64 {
	if t == ir.Bool {
		return g.Uint64N(2)
	}
	if t.IsFloat() {
		x := oneOf(g, 0, 1, 0.5, 2.5, 1<<31, 1<<32, 1<<63, 1e-42, math.Inf(1), math.NaN(), g.NormFloat64()) * oneOf(g, 1., -1)
		return pick(t == ir.F32, uint64(math.Float32bits(float32(x))), math.Float64bits(x))
	}
	width := 8 * t.Size()
	power := uint64(1) << g.IntN(width)
	x := oneOf(g, g.Uint64N(5), g.Uint64N(18), g.Uint64N(18), -g.Uint64N(4), power, power-1, 1<<(width-1), g.Uint64())
	return x << (64 - width) >> (64 - width)
}

func (g *generator) add(e *expr) *expr {
	g.pool[e.value.Type()], g.all = append(g.pool[e.value.Type()], e), append(g.all, e)
	return e
}

func (g *generator) constant(t ir.Type, bits uint64) *expr {
	return &expr{g.b.Bits(t, bits), [exprLanes]uint64(slices.Repeat([]uint64{bits}, exprLanes)), t.Format(bits)}
}

// load makes a leaf that the simplifier cannot see, uniform or not.
func (g *generator) load(t ir.Type, uniform bool) {
	e, start := &expr{text: fmt.Sprint(t, "#", len(g.input))}, len(g.input)
	for l := range e.bits {
		e.bits[l] = pick(uniform && l > 0, e.bits[0], g.bits(t))
	}
	g.input = append(g.input, e.bits[:]...)
	e.value = g.in.Offset(pick(uniform, g.b.U32(0), g.b.LocalID()).Add(start)).As(t).Load(0)
	g.add(e)
}

// operand returns a constant or an earlier expression, most often a recent one.
func (g *generator) operand(t ir.Type) *expr {
	pool := g.pool[t]
	if len(pool) == 0 || g.IntN(3) == 0 {
		return g.constant(t, g.bits(t))
	}
	return oneOf(g, pool[max(0, len(pool)-oneOf(g, 1, 3, 1000)):]...)
}

// apply adds op(args...) unless some lane's result is undefined or unspecified, and then returns nil.
func (g *generator) apply(op ir.Op, to ir.Type, build func() ir.Value, args ...*expr) *expr {
	if slices.Contains(args, nil) {
		return nil
	}
	e := &expr{text: fmt.Sprintf("%v<%v>(", op, to)}
	for l := range e.bits {
		var x [3]uint64
		for i, a := range args {
			x[i] = a.bits[l]
		}
		var defined bool
		e.bits[l], defined = ir.Eval(op, to, args[0].value.Type(), x[0], x[1], x[2])
		if !defined || (op == ir.OpBitcast || op == ir.OpToF16) && args[0].isNaN(x[0]) {
			return nil
		}
	}
	for _, a := range args {
		e.text += pick(len(a.text) < 200, a.text, "…") + " "
	}
	e.value, e.text = build(), e.text+")"
	return g.add(e)
}

func (g *generator) binary(op ir.Op, x, y *expr) *expr {
	if x == nil {
		return nil
	}
	b := binaries[slices.IndexFunc(binaries, func(b binaryOp) bool { return b.op == op })]
	return g.apply(op, x.value.Type(), func() ir.Value { return b.build(x.value, y.value) }, x, y)
}

// probe compares e with the greatest value that it takes, which folds to the
// wrong answer if the simplifier believes in a tighter bound than that.
func (g *generator) probe(e *expr) {
	most := g.constant(e.value.Type(), slices.Max(e.bits[:]))
	g.apply(ir.OpLt, ir.Bool, func() ir.Value { return e.value.Lt(most.value) }, e, most)
}

func (g *generator) grow(t ir.Type) {
	x, y, z := g.operand(t), g.operand(t), g.operand(t)
	switch u, b, to := oneOf(g, unaries...), oneOf(g, binaries...), oneOf(g, numbers...); g.IntN(12) {
	case 0:
		if slices.Contains(u.types, t) {
			once := g.apply(u.op, t, func() ir.Value { return u.build(x.value) }, x)
			g.apply(u.op, t, func() ir.Value { return u.build(once.value) }, once)
		}
	case 1:
		c := oneOf(g, comparisons...)
		g.apply(c.op, ir.Bool, func() ir.Value { return c.build(x.value, y.value) }, x, y)
	case 2:
		c := g.operand(ir.Bool)
		g.apply(ir.OpSelect, t, func() ir.Value { return c.value.Select(x.value, y.value) }, c, x, y)
		g.binary(oneOf(g, ir.OpAnd, ir.OpOr, ir.OpXor), c, g.operand(ir.Bool))
		g.apply(ir.OpNot, ir.Bool, c.value.Not, c)
	case 3:
		op, cast := ir.OpConvert, ir.Value.Convert
		if to.Size() == t.Size() && g.IntN(2) == 0 {
			op, cast = ir.OpBitcast, ir.Value.Bitcast
		}
		if to != t {
			there := g.apply(op, to, func() ir.Value { return cast(x.value, to) }, x)
			g.apply(op, t, func() ir.Value { return cast(there.value, t) }, there)
		}
	case 4:
		switch {
		case t.IsFloat():
			g.apply(ir.OpFMA, t, func() ir.Value { return x.value.FMA(y.value, z.value) }, x, y, z)
		case !t.IsSigned(): // A quotient and a remainder that may or may not belong together.
			whole := g.binary(ir.OpMul, g.binary(ir.OpDiv, x, y), oneOf(g, y, y, z))
			g.binary(ir.OpAdd, whole, g.binary(ir.OpRem, oneOf(g, x, x, z), oneOf(g, y, y, z)))
		}
	case 5:
		word, single := g.operand(ir.U32), g.operand(ir.F32)
		g.apply(ir.OpFromF16, ir.F32, word.value.FromF16, word)
		g.apply(ir.OpToF16, ir.U32, single.value.ToF16, single)
	default:
		if b.op == ir.OpShl || b.op == ir.OpShr {
			limit := uint64(8 * t.Size())
			y, z = g.constant(ir.U32, g.Uint64N(limit)), g.constant(ir.U32, g.Uint64N(limit))
			y = oneOf(g, y, g.binary(ir.OpAnd, g.operand(ir.U32), y))
		}
		if slices.Contains(b.types, t) {
			g.binary(b.op, g.binary(b.op, x, y), z)
		}
	}
}

func TestSimplifiedKernelsComputeWhatWasWritten(t *testing.T) {
	for seed := range uint64(400) {
		b := ir.NewBuilder("random", exprLanes)
		out := b.Output("out", ir.U64)
		g := &generator{Rand: rand.New(rand.NewPCG(seed, 0)), b: b, in: b.Input("in", ir.U64), pool: map[ir.Type][]*expr{}}
		for _, t := range numbers {
			g.load(t, false)
			g.load(t, true)
		}
		g.add(&expr{b.LocalID(), [exprLanes]uint64(sequence(exprLanes, func(l int) uint64 { return uint64(l) })), "id"})
		for focus := oneOf(g, numbers...); len(g.all) < 250; {
			g.grow(oneOf(g, focus, ir.U32, oneOf(g, numbers...)))
		}
		for _, e := range slices.Concat(g.pool[ir.U32], g.pool[ir.U64]) {
			g.probe(e)
		}

		for i, e := range g.all {
			value := e.value.Convert(pick(e.value.Type() == ir.Bool, ir.U32, e.value.Type()))
			out.Offset(b.LocalID().Add(i*exprLanes)).As(value.Type()).Store(0, value)
		}
		d := newDevice(t)
		addr := d.upload(make([]uint64, len(g.all)*exprLanes))
		d.run(b, 1, addr, d.upload(g.input))
		for i, got := range download[uint64](d, addr, len(g.all)*exprLanes) {
			e, l := g.all[i/exprLanes], i%exprLanes
			if want := e.bits[l]; got != want && !(e.isNaN(got) && e.isNaN(want)) {
				t.Fatalf("seed %d, lane %d: %s is %#x, want %#x", seed, l, e.text, got, want)
			}
		}
	}
}

func TestFusedMultiplyAddRoundsOnce(t *testing.T) {
	// Each product is just under half of the addend's last place, so the sum
	// rounds back to the addend; a sum first rounded to float64 would be a tie.
	const under, over = 1 - 0x1p-23, 1 + 0x1p-23
	for _, c := range [][3]float32{{under * 0x1p-24, over, over}, {under * 0x1p-75, over * 0x1p-75, 0x1p-127 + 0x1p-149}} {
		d, b := newDevice(t), ir.NewBuilder("fma", 2)
		out, in := b.Output("out", ir.F32), b.Input("in", ir.F32).Offset(b.LocalID().Mul(3))
		out.Store(b.LocalID(), in.Load(0).FMA(in.Load(1), in.Load(2)))
		addr := d.alloc(8)
		d.run(b, 1, addr, d.upload([][3]float32{c, c}))
		expect(t, download[float32](d, addr, 2), []float32{c[2], c[2]})
	}
}
