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
	// kernel saxpy(y *f32, x *const f32, a f32, n u32, group_base_x u32) workgroup 256 {
	// 	v1 u32 = group_id 0
	// 	v3 u32 = local_id
	// 	v8 u32 = add group_base_x, v1
	// 	v9 u32 = mul v8, 256
	// 	v10 u32 = add v9, v3
	// 	v11 bool = lt v10, n
	// 	if v11 {
	// 		v12 f32 = load x[v10]
	// 		v13 f32 = load y[v10]
	// 		v14 f32 = fma a, v12, v13
	// 		store y[v10], v14
	// 	}
	// }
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
