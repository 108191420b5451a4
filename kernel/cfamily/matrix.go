package cfamily

import (
	"fmt"

	"github.com/ingot/ingot/kernel/ir"
	"github.com/ingot/ingot/tensor/driver"
)

// matrixLanes is the subgroup size for which every dialect's matrices are written.
const matrixLanes = 32

// matrixDefinitions returns the types and functions that the kernel's matrix operations name.
func (r *renderer) matrixDefinitions() string {
	if r.k.Matrix.IsZero() {
		return ""
	}
	text, ok := r.matrices[r.k.Matrix]
	if !ok || r.k.SubgroupSize != matrixLanes {
		r.lacks(fmt.Sprintf("matrices of %v in subgroups of %d", r.k.Matrix, r.k.SubgroupSize))
	}
	return text + "\n\n"
}

func (r *renderer) matrix(s *ir.Stmt, operands []string) {
	switch s.Op {
	case ir.OpMatrixZero:
		r.line("accumulator %v = matrix_zero();", s.Results[0])
	case ir.OpMatrixLoad:
		r.line("%v %v;", r.k.Types[s.Results[0]], s.Results[0])
		r.line("load_%v(%v, &%s, %s, %t);",
			r.k.Types[s.Results[0]], s.Results[0], r.access(s, operands).element(), operands[2], ir.Order(s.Imm) == ir.ByColumns)
	case ir.OpMatrixMulAdd:
		r.line("add_product(%s, %s, %s);", operands[0], operands[1], operands[2])
	case ir.OpMatrixStore:
		r.line("store_matrix(%s, &%s, %s);", operands[3], r.access(s, operands).element(), operands[2])
	}
}

// cudaMatrices need compute capability 8.0.
var cudaMatrices = map[ir.MatrixShape]string{
	{M: 16, N: 8, K: 16, Input: driver.F16}:  fill(tensorCores, letters{'T': "f16"}),
	{M: 16, N: 8, K: 16, Input: driver.BF16}: fill(tensorCores, letters{'T': "bf16"}),
}

// tensorCores follows the PTX ISA's "Matrix Fragments for mma.m16n8k16 with
// floating point type". There a register of each lane together make an 8×8 block,
// of which lane l has the pair 2·(l%4) of line l/4:
//
//	a, by rows     b, by columns   sums, by rows, a pair in two registers
//	[r0 r2]        [r0]            [r0 r1]
//	[r1 r3]        [r1]            [r2 r3]
//
// ldmatrix fills register i with the block whose lines lanes 8i to 8i+7 point
// at, or with .trans its transpose. Eight inputs are four words.
const tensorCores = `struct matrix_a { u32 r0, r1, r2, r3; };
struct matrix_b { u32 r0, r1; };
struct accumulator { f32 r0, r1, r2, r3; };

static __device__ __forceinline__ accumulator matrix_zero() { return {0, 0, 0, 0}; }

static __device__ __forceinline__ void load_matrix_a(matrix_a& a, const u32* p, u32 pitch, bool by_columns) {
	const u32 line = threadIdx.x % 8, down = threadIdx.x / 8 % 2, across = threadIdx.x / 16 % 2;
	if (by_columns) {
		const u32 at = u32(__cvta_generic_to_shared(p + (8 * across + line) * pitch + 4 * down));
		asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
			: "=r"(a.r0), "=r"(a.r1), "=r"(a.r2), "=r"(a.r3) : "r"(at) : "memory");
	} else {
		const u32 at = u32(__cvta_generic_to_shared(p + (8 * down + line) * pitch + 4 * across));
		asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
			: "=r"(a.r0), "=r"(a.r1), "=r"(a.r2), "=r"(a.r3) : "r"(at) : "memory");
	}
}

static __device__ __forceinline__ void load_matrix_b(matrix_b& b, const u32* p, u32 pitch, bool by_columns) {
	const u32 line = threadIdx.x % 8, down = threadIdx.x / 8 % 2;
	if (by_columns) {
		const u32 at = u32(__cvta_generic_to_shared(p + line * pitch + 4 * down));
		asm volatile("ldmatrix.sync.aligned.m8n8.x2.shared.b16 {%0, %1}, [%2];" : "=r"(b.r0), "=r"(b.r1) : "r"(at) : "memory");
	} else {
		const u32 at = u32(__cvta_generic_to_shared(p + (8 * down + line) * pitch));
		asm volatile("ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16 {%0, %1}, [%2];" : "=r"(b.r0), "=r"(b.r1) : "r"(at) : "memory");
	}
}

static __device__ __forceinline__ void add_product(accumulator& c, const matrix_a& a, const matrix_b& b) {
	asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.$T.$T.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
		: "+f"(c.r0), "+f"(c.r1), "+f"(c.r2), "+f"(c.r3) : "r"(a.r0), "r"(a.r1), "r"(a.r2), "r"(a.r3), "r"(b.r0), "r"(b.r1));
}

static __device__ __forceinline__ void store_matrix(const accumulator& c, f32* p, u32 pitch) {
	p += threadIdx.x / 4 % 8 * pitch + threadIdx.x % 4 * 2;
	*(float2*)p = make_float2(c.r0, c.r1);
	*(float2*)(p + 8 * pitch) = make_float2(c.r2, c.r3);
}`

// mslMatrices need the GPU family Apple7. The specification gives a product's
// sums the type of its inputs, so only F32 will do.
var mslMatrices = map[ir.MatrixShape]string{{M: 8, N: 8, K: 8, Input: driver.F32}: `typedef simdgroup_float8x8 matrix_a, matrix_b, accumulator;

#define matrix_zero() make_filled_simdgroup_matrix<f32, 8, 8>(0.0f)
#define load_matrix_a(a, p, pitch, by_columns) simdgroup_load(a, p, pitch, ulong2(0, 0), by_columns)
#define load_matrix_b load_matrix_a
#define add_product(c, a, b) simdgroup_multiply_accumulate(c, a, b, c)
#define store_matrix(c, p, pitch) simdgroup_store(c, p, pitch)`}
