package cfamily

import (
	"maps"

	"github.com/ingot/ingot/kernel/hal"
	"github.com/ingot/ingot/kernel/ir"
)

// CUDA returns the dialect of NVRTC, for subgroups of 32. It must be compiled
// with --fmad=false.
func CUDA() *Dialect { return &cuda }

var cuda = Dialect{
	format: hal.CUDA,

	types:       cudaTypes,
	vector:      "make_$0($1)",
	sharedArray: "__shared__ __align__(16) $T $0[$1];",

	entry:    `extern "C" __global__ void __launch_bounds__($2) $0($1)`,
	direct:   passing{parameter: "const Args args"},
	indirect: passing{"const Args* block", "const Args args = *block;"},

	operations: cudaOperations(map[ir.Op]spelling{
		ir.OpLog2: {ir.F32: "__log2f($0)"}, // One instruction, and within the IR's bounds.

		ir.OpBitcast: {
			ir.F32: "$T(__float_as_uint($0))", ir.I32: "__int_as_float($0)", ir.U32: "__uint_as_float($0)",
			ir.F64: "$T(__double_as_longlong($0))", ir.I64: "__longlong_as_double($0)", ir.U64: "__longlong_as_double(i64($0))",
		},
		ir.OpFromF16: {otherwise: "from_f16($0)"},

		ir.OpShuffle:     {otherwise: "__shfl_sync(0xffffffffu, $0, i32($1))"},
		ir.OpShuffleXor:  {otherwise: "__shfl_xor_sync(0xffffffffu, $0, $I)"},
		ir.OpSubgroupAdd: {otherwise: "subgroup_add($0)", ir.I32: "i32(subgroup_add(u32($0)))"},
	}),

	matrices: cudaMatrices,

	helpers: []helper{
		{"from_f16", `static __device__ __forceinline__ f32 from_f16(u32 bits) {
	f32 x;
	asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(u16(bits)));
	return x;
}`},
		{"to_f16", `static __device__ __forceinline__ u32 to_f16(f32 x) {
	u16 bits;
	asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(x));
	return bits;
}`},
		{"subgroup_add", `template <typename T> static __device__ __forceinline__ T subgroup_add(T x) {
	for (int mask = 16; mask > 0; mask /= 2) x += __shfl_xor_sync(0xffffffffu, x, mask);
	return x;
}`},
	},
}

// cudaTypes are HIP's too. A long has 32 bits on Windows, and a plain char no sign on Arm.
var cudaTypes = map[ir.Type]typeName{
	ir.I8: {"signed char", "char"}, ir.U8: {"unsigned char", "uchar"},
	ir.I16: {"short", "short"}, ir.U16: {"unsigned short", "ushort"},
	ir.I32: {"int", "int"}, ir.U32: {"unsigned int", "uint"},
	ir.I64: {"long long", "longlong"}, ir.U64: {"unsigned long long", "ulonglong"},
	ir.F32: {"float", "float"}, ir.F64: {"double", "double"},
}

// cudaOperations returns the spellings that CUDA and HIP share, with those of one of them.
func cudaOperations(own map[ir.Op]spelling) map[ir.Op]spelling {
	all := map[ir.Op]spelling{
		ir.OpLocalID: {otherwise: "threadIdx.x"},
		ir.OpGroupID: {otherwise: "blockIdx.$I"},

		ir.OpMulHi:     {ir.U32: "__umulhi($0, $1)", ir.U64: "__umul64hi($0, $1)"},
		ir.OpFMA:       libm("fma", "$0, $1, $2"),
		ir.OpMin:       libm("fmin", "$0, $1"),
		ir.OpMax:       libm("fmax", "$0, $1"),
		ir.OpAbs:       libm("fabs", "$0"),
		ir.OpFloor:     libm("floor", "$0"),
		ir.OpTrunc:     libm("trunc", "$0"),
		ir.OpRoundEven: libm("rint", "$0"),
		ir.OpSqrt:      libm("sqrt", "$0"),
		ir.OpExp2:      {ir.F32: "exp2f($0)"},

		ir.OpToF16: {otherwise: "to_f16($0)"},

		ir.OpAtomicAdd:             {otherwise: "atomicAdd($0, $1)"},
		ir.OpAtomicAnd:             {otherwise: "atomicAnd($0, $1)"},
		ir.OpAtomicOr:              {otherwise: "atomicOr($0, $1)"},
		ir.OpAtomicMax:             {otherwise: "atomicMax($0, $1)"},
		ir.OpAtomicCompareExchange: {otherwise: "atomicCAS($0, $1, $2)"},

		ir.OpBarrier: {otherwise: "__syncthreads()"},
	}
	maps.Copy(all, own)
	return all
}
