package irtest

import (
	"math"

	"github.com/ingot/ingot/kernel/ir"
	"github.com/ingot/ingot/tensor/driver"
)

func controlSamples(caps driver.Capabilities) []*sample {
	all := []*sample{gridSample(), exits()}
	for _, t := range []ir.Type{ir.I32, ir.U32, ir.I64, ir.U64} {
		all = append(all, loops(t))
	}
	for _, t := range []ir.Type{ir.F32, ir.I64, ir.F64} {
		all = append(all, argumentSample(t))
	}
	if caps.SubgroupSize > 0 {
		all = append(all, subgroupSample(caps.SubgroupSize))
	}
	return all
}

func gridSample() *sample {
	s, b, out, _ := begin("grid", ir.U32, noise(4), 4*threads*2*3*5)
	s.groups = [3]uint32{2, 3, 5}
	x, y, z := b.GroupID(0), b.GroupID(1), b.GroupID(2)
	group := z.Mul(b.GridSize(1)).Add(y).Mul(b.GridSize(0)).Add(x)
	out.Store(group.Mul(threads).Add(b.LocalID()), b.GridSize(2).Shl(8).Or(z).Shl(4).Or(y).Shl(4).Or(x).Shl(8).Or(b.LocalID()))
	return s
}

// argumentSample has a t between two U32s, so that a wide one needs padding.
func argumentSample(t ir.Type) *sample {
	s, b, out, _ := begin("argument_"+t.String(), ir.U32, noise(4), 32)
	s.scalars = []uint64{7, math.Float64bits(-math.Pi), 9}
	before, x, after := b.Arg("before", ir.U32), b.Arg("x", t), b.Arg("after", ir.U32)
	b.If(b.LocalID().Eq(0), func() {
		out.StoreVec(0, before, after)
		out.Offset(4).As(t).StoreVec(0, x, b.Const(t, -1234567))
	})
	return s
}

// loops nests loops whose lengths differ between invocations, and carries a Bool through them.
func loops(t ir.Type) *sample {
	s, b, out, in := begin("loops_"+t.String(), ir.U32, noise(4*threads), 4*threads)
	id := b.LocalID()
	sum, odd := b.Var(in.Load(id)), b.Var(b.Bool(false))
	// Each range holds the place where the other signedness would wrap.
	start := b.Const(t, 0).Sub(3)
	if !t.IsSigned() {
		start = b.Bits(t, 1<<(8*t.Size()-1)-3)
	}
	b.For(start, start.Add(id.Rem(11).Convert(t)), 2, func(i ir.Value) {
		b.For(0, 9, 1, func(j ir.Value) {
			b.If(j.Gt(sum.Get().And(7)), b.Break)
			b.IfElse(odd.Get(), func() { sum.Set(sum.Get().Mul(3)) }, func() { sum.Set(sum.Get().Add(i.Convert(ir.U32))) })
			odd.Set(odd.Get().Not())
		})
		b.While(func() ir.Value { return sum.Get().Rem(5).Ne(0) }, func() { sum.Set(sum.Get().Shr(1)) })
	})
	out.Store(id, sum)
	return s
}

// exits has the shapes that leave a merge block or the end of a loop unreachable.
func exits() *sample {
	s, b, out, in := begin("exits", ir.U32, noise(4*threads), 4*threads)
	id := b.LocalID()
	x := b.Var(in.Load(id))
	finish := func(mark int) func() {
		return func() {
			out.Store(id, x.Get().Xor(mark))
			b.Return()
		}
	}
	b.If(id.Rem(7).Eq(0), finish(1))
	b.For(0, id.Rem(3), 1, func(ir.Value) {
		x.Set(x.Get().Add(11))
		b.Break()
	})
	b.Loop(func() { b.IfElse(x.Get().And(12).Eq(0), finish(2), b.Break) })
	b.IfElse(id.Lt(40), func() {}, func() {
		b.IfElse(id.Lt(50), finish(3), func() { b.If(id.Lt(60), finish(4)) })
	})
	b.If(id.Gt(100), func() { b.IfElse(id.And(1).Eq(0), finish(5), finish(6)) })
	b.Loop(func() {
		x.Set(x.Get().Shr(3))
		b.If(x.Get().Lt(1000), finish(7))
	})
	return s
}

// subgroupSample also runs an operation that only some of the subgroups reach.
func subgroupSample(lanes int) *sample {
	s, b, out, in := begin("subgroup", ir.U32, noise(4*threads), 4*8*threads)
	b.SetSubgroupSize(lanes)
	x, results := in.Load(b.LocalID()), out.Offset(b.LocalID().Mul(8))
	whole := x.And(0xffff).Convert(ir.F32) // So that a sum is exact in any order.
	for i, result := range []ir.Value{
		x.Broadcast(x.Rem(lanes)), whole.Broadcast(lanes - 1), x.Bitcast(ir.I32).ShuffleXor(lanes - 1), whole.ShuffleXor(lanes / 2),
		x.SubgroupAdd(), whole.SubgroupAdd(), x.Bitcast(ir.I32).SubgroupMax(),
	} {
		results.Store(i, result.Bitcast(ir.U32))
	}
	b.For(0, b.SubgroupID().Rem(3), 1, func(round ir.Value) { results.Store(7, x.Shr(round).SubgroupAdd()) })
	return s
}
