// The Metal Shading Language and its library, as far as kernels here use them.
// g++ has no address spaces, so it is clang that checks those, in another test.
#pragma once

#include "kernel.h"

typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;
typedef _Float16 half;

namespace standin {

// A vector is aligned to its size, and the compiler's check of that is what catches a misaligned access.
template <typename T> struct alignas(2 * sizeof(T)) Vector2 {
	T x, y;
	Vector2() = default;
	Vector2(T x, T y) : x(x), y(y) {}
};

template <typename T> struct alignas(4 * sizeof(T)) Vector4 {
	T x, y, z, w;
	Vector4() = default;
	Vector4(T x, T y, T z, T w) : x(x), y(y), z(z), w(w) {}
};

}  // namespace standin

#define STANDIN_VECTORS(T) typedef standin::Vector2<T> T##2; typedef standin::Vector4<T> T##4;
STANDIN_VECTORS(char) STANDIN_VECTORS(uchar) STANDIN_VECTORS(short) STANDIN_VECTORS(ushort) STANDIN_VECTORS(int)
STANDIN_VECTORS(uint) STANDIN_VECTORS(long) STANDIN_VECTORS(ulong) STANDIN_VECTORS(float)
struct uint3 { uint x, y, z; };

namespace metal {

template <typename To, typename From> static inline To as_type(From x) { return __builtin_bit_cast(To, x); }

static inline uint mulhi(uint x, uint y) { return ulong(x) * y >> 32; }
static inline float fma(float x, float y, float z) { return __builtin_fmaf(x, y, z); }
static inline float fmin(float x, float y) { return standin::lesser(x, y); }
static inline float fmax(float x, float y) { return standin::greater(x, y); }
#define STANDIN_LIBM(name) static inline float name(float x) { return __builtin_##name##f(x); }
STANDIN_LIBM(fabs) STANDIN_LIBM(floor) STANDIN_LIBM(trunc) STANDIN_LIBM(rint)
namespace precise {
STANDIN_LIBM(sqrt) STANDIN_LIBM(exp2) STANDIN_LIBM(log2)
}

enum memory_order { memory_order_relaxed };
template <typename T> struct atomic {
	typedef T Value;
	T value;
};

#define STANDIN_ATOMIC(name, update)                                                                                             \
	template <typename T> static inline T atomic_fetch_##name##_explicit(atomic<T>* a, typename atomic<T>::Value x, memory_order) { \
		return standin::exchange(&a->value, T(update));                                                                          \
	}
STANDIN_ATOMIC(add, standin::wrapping_add(a->value, x))
STANDIN_ATOMIC(and, a->value & x)
STANDIN_ATOMIC(or, a->value | x)
STANDIN_ATOMIC(max, standin::greater(a->value, x))

// Every other call fails for no reason, as the weak form may.
template <typename T> static inline bool atomic_compare_exchange_weak_explicit(atomic<T>* a, T* expected, T desired, memory_order, memory_order) {
	static bool spurious;
	if ((spurious = !spurious) || a->value != *expected) return *expected = a->value, false;
	return a->value = desired, true;
}

namespace mem_flags {
enum { mem_none = 0, mem_device = 1, mem_threadgroup = 2 };
}
static inline void threadgroup_barrier(int, int line = __builtin_LINE()) { standin::self.barrier(line); }

template <typename T> static inline T simd_shuffle(T x, ushort lane, int line = __builtin_LINE()) { return standin::shuffle(x, lane, line); }

template <typename T> static inline T simd_shuffle_xor(T x, ushort flip, int line = __builtin_LINE()) {
	return standin::shuffle(x, standin::self.lane ^ flip, line);
}

template <typename T> static inline T simd_sum(T x, int line = __builtin_LINE()) {
	const unsigned long long* lanes = standin::self.gather(standin::low_bits<unsigned long long>(x), line);
	T sum = standin::low_bits<T>(lanes[0]);
	for (unsigned i = 1; i < standin::self.lanes; i++) sum += standin::low_bits<T>(lanes[i]);
	return sum;
}

}  // namespace metal

#include "msl_matrix.h"

// A parameter's [[attribute]] has been rewritten as its default argument, = standin::attribute,
// so a kernel is called with none.
namespace standin {

static const char* bytes;

struct Binding {
	const char* at;
	template <typename T> operator const T&() const { return *reinterpret_cast<const T*>(at); }
};
static inline Binding buffer(int index) { return {index == 0 ? bytes : nullptr}; }

struct Position {
	uint3 at;
	operator uint() const { return at.x; }
	operator uint3() const { return at; }
};
static inline Position position(const unsigned* p) { return {{p[0], p[1], p[2]}}; }
static inline uint in_grid(int axis) { return self.group[axis] * self.workgroup[axis] + self.local[axis]; }

template <typename T> constexpr unsigned bound_size = 0;
template <typename T> constexpr unsigned bound_size<const T&> = sizeof(T);

}  // namespace standin

#define thread_index_in_threadgroup self.index
#define thread_position_in_threadgroup position(standin::self.local)
#define threadgroup_position_in_grid position(standin::self.group)
#define thread_position_in_grid Position{{standin::in_grid(0), standin::in_grid(1), standin::in_grid(2)}}

#define standin_call(name, block) (standin::bytes = block, name())
template <typename... A> static inline void standin_describe(void (*)(A...), standin::Signature* s) { s->bytes = (0 + ... + standin::bound_size<A>); }

#define kernel
#define device
#define thread
#define threadgroup
#define constant const
#pragma GCC poison double
