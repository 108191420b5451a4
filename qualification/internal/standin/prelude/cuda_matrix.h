// The PTX instructions of the tensor cores, by the layouts in the PTX ISA's
// sections on ldmatrix and on the fragments of mma.m16n8k16.
#pragma once

#include "kernel.h"

static inline unsigned long __cvta_generic_to_shared(const void* p) { return static_cast<const char*>(p) - __start_standin_shared; }

namespace standin {

// load_blocks reads 8×8 blocks of 16-bit elements, one for each register. Lanes
// 8i to 8i+7 give the addresses of block i's rows, and four lanes share a row.
template <typename... R> static inline void load_blocks(bool transposed, unsigned address, R&... registers) {
	const unsigned long long* rows = self.gather(address, __LINE__);
	auto element = [&](unsigned row, unsigned column) -> unsigned {
		unsigned long long at = rows[transposed ? column : row];
		if (at % 16 != 0 || __start_standin_shared + at + 16 > __stop_standin_shared) __builtin_trap();
		return reinterpret_cast<const unsigned short*>(__start_standin_shared + at)[transposed ? row : column];
	};
	unsigned row = self.lane / 4, column = self.lane % 4 * 2;
	((registers = element(row, column) | element(row, column + 1) << 16, rows += 8), ...);
}

// Two registers travel between lanes together, as four elements from low to high.
static inline unsigned short nth(unsigned long long registers, unsigned i) { return registers >> 16 * i; }
static inline unsigned long long both(unsigned low, unsigned high) { return low | static_cast<unsigned long long>(high) << 32; }

// mma adds to the lane's sums. With group = lane / 4 and thread = lane % 4, a lane holds
//
//	aᵢ at row group + 8·(i/2 % 2),            column 2·thread + i%2 + 8·(i/4)
//	bᵢ at row 2·thread + i%2 + 8·(i/2),       column group
//	cᵢ at row group + 8·(i/2),                column 2·thread + i%2
template <typename Widen>
static inline void mma(Widen widen, float& c0, float& c1, float& c2, float& c3, unsigned a0, unsigned a1, unsigned a2, unsigned a3, unsigned b0, unsigned b1) {
	unsigned group = self.lane / 4, first_column = self.lane % 4 * 2;
	float rows[2][16], columns[2][16];
	for (unsigned half = 0; half < 2; half++) {
		const unsigned long long* a = self.gather(half ? both(a2, a3) : both(a0, a1), __LINE__);
		for (unsigned thread = 0; thread < 4; thread++) {
			for (unsigned i = 0; i < 4; i++) rows[i / 2][2 * thread + i % 2 + 8 * half] = widen(nth(a[4 * group + thread], i));
		}
	}
	const unsigned long long* b = self.gather(both(b0, b1), __LINE__);
	for (unsigned j = 0; j < 2; j++) {
		for (unsigned thread = 0; thread < 4; thread++) {
			for (unsigned i = 0; i < 4; i++) columns[j][2 * thread + i % 2 + 8 * (i / 2)] = widen(nth(b[4 * (first_column + j) + thread], i));
		}
	}
	float* c[] = {&c0, &c1, &c2, &c3};
	for (unsigned i = 0; i < 4; i++) {
		for (unsigned k = 0; k < 16; k++) *c[i] += rows[i / 2][k] * columns[i % 2][k];
	}
}

static inline float widen_f16(unsigned short bits) { return __builtin_bit_cast(_Float16, bits); }
static inline float widen_bf16(unsigned short bits) { return __builtin_bit_cast(float, unsigned(bits) << 16); }

}  // namespace standin

#define ptx_ldmatrix_sync_aligned_m8n8_x2_shared_b16(r0, r1, at) standin::load_blocks(false, at, r0, r1)
#define ptx_ldmatrix_sync_aligned_m8n8_x2_trans_shared_b16(r0, r1, at) standin::load_blocks(true, at, r0, r1)
#define ptx_ldmatrix_sync_aligned_m8n8_x4_shared_b16(r0, r1, r2, r3, at) standin::load_blocks(false, at, r0, r1, r2, r3)
#define ptx_ldmatrix_sync_aligned_m8n8_x4_trans_shared_b16(r0, r1, r2, r3, at) standin::load_blocks(true, at, r0, r1, r2, r3)
#define ptx_mma_sync_aligned_m16n8k16_row_col_f32_f16_f16_f32(...) standin::mma(standin::widen_f16, __VA_ARGS__)
#define ptx_mma_sync_aligned_m16n8k16_row_col_f32_bf16_bf16_f32(...) standin::mma(standin::widen_bf16, __VA_ARGS__)
