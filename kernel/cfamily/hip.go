package cfamily

import (
	"github.com/ingot/ingot/kernel/hal"
	"github.com/ingot/ingot/kernel/ir"
)

// HIP returns the dialect of hiprtc, for subgroups of 32 or 64. It must be
// compiled with -ffp-contract=off and -fno-strict-aliasing.
func HIP() *Dialect { return &hip }

var hip = Dialect{
	format: hal.HIP,
	header: "#pragma clang fp contract(off)\n",

	types:       cudaTypes,
	vector:      "make_$0($1)",
	sharedArray: "__shared__ __attribute__((aligned(16))) $T $0[$1];",

	entry:    `extern "C" __global__ void __launch_bounds__($2) $0($1)`,
	direct:   passing{parameter: "const Args args"},
	indirect: passing{"const Args* block", "const Args args = *block;"},

	operations: cudaOperations(map[ir.Op]spelling{
		ir.OpLog2: {ir.F32: "log2f($0)"},

		ir.OpBitcast: {otherwise: "__builtin_bit_cast($T, $0)"},
		ir.OpFromF16: {otherwise: "f32(__builtin_bit_cast(_Float16, u16($0)))"},

		ir.OpShuffle:     {otherwise: "__shfl($0, i32($1), $N)"},
		ir.OpShuffleXor:  {otherwise: "__shfl_xor($0, $I, $N)"},
		ir.OpSubgroupAdd: {otherwise: "subgroup_add($0, $N)", ir.I32: "i32(subgroup_add(u32($0), $N))"},
	}),

	helpers: []helper{
		// Whatever the options, LLVM merges a product and its narrowing into one
		// instruction that adds +0, and so loses the sign of a zero. The empty asm keeps them apart.
		{"to_f16", `static __device__ inline u32 to_f16(f32 x) {
	asm("" : "+v"(x));
	return __builtin_bit_cast(u16, _Float16(x));
}`},
		{"subgroup_add", `template <typename T> static __device__ inline T subgroup_add(T x, int lanes) {
	for (int mask = lanes / 2; mask > 0; mask /= 2) x += __shfl_xor(x, mask, lanes);
	return x;
}`},
	},
}
