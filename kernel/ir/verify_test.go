package ir_test

import (
	"strings"
	"testing"

	"github.com/ingot/ingot/kernel/ir"
)

func TestVerifyRejectsMalformedKernels(t *testing.T) {
	var k *ir.Kernel
	find := func(op ir.Op) *ir.Stmt {
		for s := range k.All() {
			if s.Op == op {
				return s
			}
		}
		t.Fatalf("no %v in\n%v", op, k)
		return nil
	}
	for _, c := range []struct {
		want   string
		damage func()
	}{
		{"not defined before", func() { find(ir.OpMul).Args[0] = find(ir.OpMul).Results[0] }},
		{"not defined before", func() { find(ir.OpStore).Args[1] = find(ir.OpMul).Results[0] }},
		{"not defined before", func() { find(ir.OpStore).Args[1] = find(ir.OpFor).Results[0] }},
		{"not defined before", func() { find(ir.OpStore).Args[1] = -1 }},
		{"should be", func() { find(ir.OpMul).Results[0] = 0 }},
		{"are defined", func() { k.Types, k.Defs = append(k.Types, ir.U32), append(k.Defs, nil) }},
		{"have definitions", func() { k.Defs = nil }},
		{"two numbers", func() { find(ir.OpMul).Args = nil }},
		{"one of the Op constants", func() { find(ir.OpMul).Op = 200 }},
		{"is nil", func() { k.Body = append(k.Body, nil) }},
		{"outside any loop", func() { k.Body = append(k.Body, &ir.Stmt{Op: ir.OpBreak}) }},
		{"must end its block", func() { k.Body = append(k.Body, &ir.Stmt{Op: ir.OpReturn}, &ir.Stmt{Op: ir.OpBarrier}) }},
		{"cannot hold a block", func() { find(ir.OpFor).Else = []*ir.Stmt{{Op: ir.OpBarrier}} }},
		{"outermost block", func() { s := find(ir.OpMul); s.Op, s.Args = ir.OpConst, nil }},
		{"immediate", func() { find(ir.OpParam).Imm = 9 }},
		{"immediate", func() { find(ir.OpConst).Imm = 1 << 32 }},
		{"immediate", func() { k.Vars[0] = ir.F32 }},
		{"no subgroup size", func() { k.SubgroupSize = 0 }},
		{"power of two", func() { k.SubgroupSize = 3 }},
		{"is at byte", func() { k.Params[1].Offset = 12 }},
		{"hidden argument", func() { k.Params[1].Axis = 3 }},
		{"is nil", func() { k = nil }},
	} {
		b := ir.NewBuilder("sound", 8)
		b.SetSubgroupSize(4)
		out, v := b.Output("out", ir.U32), b.Var(b.GridSize(0))
		b.For(0, 4, 1, func(i ir.Value) { v.Set(i.Mul(v)) })
		out.Store(0, v.Get().ShuffleXor(1))
		k = build(t, b)
		c.damage()
		if err := k.Verify(); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}
