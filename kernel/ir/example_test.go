package ir_test

import (
	"fmt"

	"github.com/ingot/ingot/kernel/ir"
)

func Example() {
	b := ir.NewBuilder("saxpy", 256)
	y, x := b.Output("y", ir.F32), b.Input("x", ir.F32)
	a, n := b.Arg("a", ir.F32), b.Arg("n", ir.U32)
	i := b.GlobalID()
	b.If(i.Lt(n), func() {
		y.Store(i, a.FMA(x.Load(i), y.Load(i)))
	})
	kernel, err := b.Build()
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(kernel)
	// Output:
}

// Each workgroup sums one row: four elements a load, then across each
// subgroup, then across subgroups through shared memory.
func Example_rowSum() {
	const threads, lanes = 128, 32
	b := ir.NewBuilder("row_sum", threads)
	b.SetSubgroupSize(lanes)
	out, in, columns := b.Output("out", ir.F32), b.Input("in", ir.F32), b.Arg("columns", ir.U32)
	row := in.Offset(b.GroupID(0).Mul(columns))

	sum := b.Var(b.F32(0))
	b.For(b.LocalID().Mul(4), columns, 4*threads, func(i ir.Value) {
		for _, x := range row.LoadVec(i, 4) {
			sum.Set(x.Add(sum))
		}
	})

	partials, partial := b.Shared(ir.F32, threads/lanes), sum.Get().SubgroupAdd()
	b.If(b.Lane().Eq(0), func() { partials.Store(b.SubgroupID(), partial) })
	b.Barrier()
	b.If(b.LocalID().Eq(0), func() {
		p := partials.LoadVec(0, 4)
		out.Store(b.GroupID(0), p[0].Add(p[1]).Add(p[2].Add(p[3])))
	})

	kernel, err := b.Build()
	if err != nil {
		fmt.Println(err)
		return
	}
	needs := kernel.Features()
	fmt.Println(needs.Subgroups, needs.SharedBytes, needs.ArgBytes)
	// Output: true 16 24
}
