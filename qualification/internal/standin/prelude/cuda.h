// What NVRTC knows without a header, as far as kernels here use it.
#pragma once

#include "cuda_matrix.h"
#include "cudalike.h"

#define warpSize 32
#define __log2f log2f

// The engine moves whole subgroups only, so the mask must name every lane.
template <typename T> static inline T __shfl_sync(unsigned mask, T x, int lane, int line = __builtin_LINE()) {
	if (mask != ~0u) __builtin_trap();
	return standin::shuffle(x, lane, line);
}

template <typename T> static inline T __shfl_xor_sync(unsigned mask, T x, int flip, int line = __builtin_LINE()) {
	return __shfl_sync(mask, x, standin::self.lane ^ flip, line);
}

// Inline PTX becomes a call: asm("a.b %0, %1;" : "=f"(x) : "h"(y)) is ptx_a_b(x, y).
static inline void ptx_cvt_f32_f16(float& x, unsigned short bits) { x = __builtin_bit_cast(_Float16, bits); }
static inline void ptx_cvt_rn_f16_f32(unsigned short& bits, float x) { bits = __builtin_bit_cast(unsigned short, _Float16(x)); }
