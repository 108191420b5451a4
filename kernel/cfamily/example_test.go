package cfamily_test

import (
	"fmt"
	"log"

	"github.com/ingot/ingot/kernel/cfamily"
	"github.com/ingot/ingot/kernel/ir"
)

func Example() {
	b := ir.NewBuilder("saxpy", 256)
	y, x := b.Output("y", ir.F32), b.Input("x", ir.F32)
	a, n := b.Arg("a", ir.F32), b.Arg("n", ir.U32)
	i := b.GlobalID()
	b.If(i.Lt(n), func() { y.Store(i, a.FMA(x.Load(i), y.Load(i))) })
	kernel, err := b.Build()
	if err != nil {
		log.Fatal(err)
	}
	source, err := cfamily.CUDA().Render(kernel, false)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s", source.Code)
	// Output:
	// typedef unsigned int u32;
	// typedef float f32;
	//
	// struct alignas(8) Args {
	// 	f32* a0_y;
	// 	const f32* a1_x;
	// 	f32 a2_a;
	// 	u32 a3_n;
	// 	u32 a4_group_base_x;
	// };
	//
	// extern "C" __global__ void __launch_bounds__(256) ingot_saxpy(const Args args) {
	// 	u32 v1 = blockIdx.x;
	// 	u32 v3 = threadIdx.x;
	// 	u32 v8 = args.a4_group_base_x + v1;
	// 	u32 v9 = v8 * 256u;
	// 	u32 v10 = v9 + v3;
	// 	bool v11 = v10 < args.a3_n;
	// 	if (v11) {
	// 		f32 v12 = args.a1_x[v10];
	// 		f32 v13 = args.a0_y[v10];
	// 		f32 v14 = fmaf(args.a2_a, v12, v13);
	// 		args.a0_y[v10] = v14;
	// 	}
	// }
}
