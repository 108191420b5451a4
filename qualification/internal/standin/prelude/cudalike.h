// The language that CUDA and HIP have in common.
#pragma once

#include "kernel.h"

#define __global__
#define __device__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __shared__ STANDIN_SHARED
#define __align__(n) __attribute__((aligned(n)))

// A vector is aligned to its size, and the compiler's check of that is what catches a misaligned access.
#define STANDIN_VECTOR2(name, T)                          \
	struct alignas(2 * sizeof(T)) name##2 { T x, y; };    \
	static inline name##2 make_##name##2(T x, T y) { return {x, y}; }
#define STANDIN_VECTORS(name, T)                             \
	STANDIN_VECTOR2(name, T)                                 \
	struct alignas(4 * sizeof(T)) name##4 { T x, y, z, w; }; \
	static inline name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
STANDIN_VECTORS(char, signed char)
STANDIN_VECTORS(uchar, unsigned char)
STANDIN_VECTORS(short, short)
STANDIN_VECTORS(ushort, unsigned short)
STANDIN_VECTORS(int, int)
STANDIN_VECTORS(uint, unsigned)
STANDIN_VECTORS(float, float)
STANDIN_VECTOR2(longlong, long long)
STANDIN_VECTOR2(ulonglong, unsigned long long)
STANDIN_VECTOR2(double, double)

struct uint3 { unsigned x, y, z; };
#define threadIdx (*(const uint3*)standin::self.local)
#define blockIdx (*(const uint3*)standin::self.group)
#define blockDim (*(const uint3*)standin::self.workgroup)
#define gridDim (*(const uint3*)standin::self.grid)
#define __syncthreads() standin::self.barrier(__LINE__)

#define STANDIN_LIBM(name) float name##f(float) noexcept; double name(double) noexcept;
extern "C" {
STANDIN_LIBM(fabs) STANDIN_LIBM(floor) STANDIN_LIBM(trunc) STANDIN_LIBM(rint) STANDIN_LIBM(sqrt)
STANDIN_LIBM(exp) STANDIN_LIBM(exp2) STANDIN_LIBM(log) STANDIN_LIBM(log2) STANDIN_LIBM(tanh)
}
#define fmaf __builtin_fmaf
#define fma __builtin_fma
#define fminf standin::lesser<float>
#define fmaxf standin::greater<float>
#define fmin standin::lesser<double>
#define fmax standin::greater<double>

static inline unsigned __umulhi(unsigned x, unsigned y) { return (unsigned long long)x * y >> 32; }
static inline unsigned long long __umul64hi(unsigned long long x, unsigned long long y) { return (unsigned __int128)x * y >> 64; }

#define __float_as_uint(x) __builtin_bit_cast(unsigned, float(x))
#define __float_as_int(x) __builtin_bit_cast(int, float(x))
#define __uint_as_float(x) __builtin_bit_cast(float, unsigned(x))
#define __int_as_float(x) __builtin_bit_cast(float, int(x))
#define __double_as_longlong(x) __builtin_bit_cast(long long, double(x))
#define __longlong_as_double(x) __builtin_bit_cast(double, (long long)(x))

template <typename T, typename U> static inline T atomicAdd(T* cell, U x) { return standin::exchange(cell, standin::wrapping_add(*cell, T(x))); }
template <typename T, typename U> static inline T atomicAnd(T* cell, U x) { return standin::exchange(cell, T(*cell & x)); }
template <typename T, typename U> static inline T atomicOr(T* cell, U x) { return standin::exchange(cell, T(*cell | x)); }
template <typename T, typename U> static inline T atomicMax(T* cell, U x) { return standin::exchange(cell, standin::greater(*cell, T(x))); }
template <typename T, typename U> static inline T atomicCAS(T* cell, U expected, U x) { return standin::exchange(cell, *cell == T(expected) ? T(x) : *cell); }

namespace standin {

template <typename T> static inline unsigned place(unsigned& end) {
	unsigned offset = (end + alignof(T) - 1) / alignof(T) * alignof(T);
	end = offset + sizeof(T);
	return offset;
}

// InOrder exists because only braces evaluate arguments from left to right.
struct InOrder {
	template <typename... A> InOrder(void (*kernel)(A...), const A&... arguments) { kernel(arguments...); }
};

}  // namespace standin

template <typename... A> static inline void standin_call(void (*kernel)(A...), const char* block) {
	unsigned end = 0;
	standin::InOrder{kernel, *(const A*)(block + standin::place<A>(end))...};
}

template <typename... A> static inline void standin_describe(void (*)(A...), standin::Signature* s) {
	static_assert(sizeof...(A) <= standin::Signature::most);
	((s->parameters[s->count++] = {standin::place<A>(s->bytes), sizeof(A), alignof(A)}), ...);
}
