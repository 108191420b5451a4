package cfamily

import (
	"github.com/ingot/ingot/kernel/hal"
	"github.com/ingot/ingot/kernel/ir"
)

// MSL returns the dialect of Metal 3, which has no F64. It must be compiled in
// the safe maths mode. The argument block, or its address, is at buffer index 0.
//
// Metal's compiler cannot be told that types may alias. A kernel that stores a
// scalar and then loads its bytes as another type needs a barrier between the two.
func MSL() *Dialect { return &msl }

var msl = Dialect{
	format: hal.MSL,
	header: "#include <metal_stdlib>\nusing namespace metal;\n#pragma METAL fp contract(off)\n",

	types: map[ir.Type]typeName{
		ir.I8: {"char", "char"}, ir.U8: {"uchar", "uchar"},
		ir.I16: {"short", "short"}, ir.U16: {"ushort", "ushort"},
		ir.I32: {"int", "int"}, ir.U32: {"uint", "uint"},
		ir.I64: {"long", "long"}, ir.U64: {"ulong", "ulong"},
		ir.F32: {"float", "float"},
	},
	vector:      "$0($1)",
	globalSpace: "device ",
	sharedSpace: "threadgroup ",
	sharedArray: "threadgroup $T $0[$1] __attribute__((aligned(16)));",

	entry:    "[[max_total_threads_per_threadgroup($2)]] kernel void $0($1)",
	direct:   passing{parameter: "constant Args& args [[buffer(0)]]"},
	indirect: passing{"constant u64& block [[buffer(0)]]", "const device Args& args = *reinterpret_cast<const device Args*>(block);"},
	builtins: []string{"uint local_id [[thread_index_in_threadgroup]]", "uint3 group_id [[threadgroup_position_in_grid]]"},

	operations: map[ir.Op]spelling{
		ir.OpLocalID: {otherwise: "local_id"},
		ir.OpGroupID: {otherwise: "group_id.$I"},

		ir.OpMulHi:     {ir.U32: "mulhi($0, $1)", ir.U64: "mul_high($0, $1)"},
		ir.OpFMA:       {ir.F32: "fma($0, $1, $2)"},
		ir.OpMin:       {ir.F32: "fmin($0, $1)"},
		ir.OpMax:       {ir.F32: "fmax($0, $1)"},
		ir.OpAbs:       {ir.F32: "fabs($0)"},
		ir.OpFloor:     {ir.F32: "floor($0)"},
		ir.OpTrunc:     {ir.F32: "trunc($0)"},
		ir.OpRoundEven: {ir.F32: "rint($0)"},
		ir.OpSqrt:      {ir.F32: "precise::sqrt($0)"},
		ir.OpExp2:      {ir.F32: "precise::exp2($0)"},
		ir.OpLog2:      {ir.F32: "precise::log2($0)"},

		ir.OpBitcast: {otherwise: "as_type<$T>($0)"},
		ir.OpFromF16: {otherwise: "f32(as_type<half>(u16($0)))"},
		ir.OpToF16:   {otherwise: "u32(as_type<u16>(half($0)))"},

		ir.OpAtomicAdd:             mslAtomic("add"),
		ir.OpAtomicAnd:             mslAtomic("and"),
		ir.OpAtomicOr:              mslAtomic("or"),
		ir.OpAtomicMax:             mslAtomic("max"),
		ir.OpAtomicCompareExchange: {otherwise: "compare_exchange(($Satomic<$T>*)$0, $1, $2)"},

		ir.OpShuffle:     {otherwise: "simd_shuffle($0, u16($1))"},
		ir.OpShuffleXor:  {otherwise: "simd_shuffle_xor($0, u16($I))"},
		ir.OpSubgroupAdd: {otherwise: "simd_sum($0)", ir.I32: "i32(simd_sum(u32($0)))"},
		ir.OpBarrier:     {otherwise: "threadgroup_barrier(mem_flags::mem_device | mem_flags::mem_threadgroup)"},
	},

	matrices: mslMatrices,

	helpers: []helper{
		{"mul_high", `static inline u64 mul_high(u64 x, u64 y) {
	const u64 x0 = u32(x), x1 = x >> 32, y0 = u32(y), y1 = y >> 32;
	const u64 middle = x1 * y0 + (x0 * y0 >> 32);
	return x1 * y1 + (middle >> 32) + ((x0 * y1 + u32(middle)) >> 32);
}`},
		// Metal has only the weak form, which may fail although the values are equal.
		{"compare_exchange", `template <typename P, typename T> static inline T compare_exchange(P cell, T expected, T desired) {
	T seen = expected;
	while (!atomic_compare_exchange_weak_explicit(cell, &seen, desired, memory_order_relaxed, memory_order_relaxed) && seen == expected) {}
	return seen;
}`},
	},
}

func mslAtomic(name string) spelling {
	return spelling{otherwise: "atomic_fetch_" + name + "_explicit(($Satomic<$T>*)$0, $1, memory_order_relaxed)"}
}
