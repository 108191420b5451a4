// The part of a prelude that all dialects share. A dialect adds its language's
// words, and two function templates that take a pointer to a kernel:
//
//	standin_call(kernel, arguments)      runs one invocation
//	standin_describe(kernel, signature)  lists the parameters
#pragma once

#include "abi.h"

namespace standin {

static Invocation self;

template <typename To, typename From> static inline To low_bits(From x) {
	To y{};
	__builtin_memcpy(&y, &x, sizeof y < sizeof x ? sizeof y : sizeof x);
	return y;
}

// shuffle returns x as another lane of the subgroup holds it.
template <typename T> static inline T shuffle(T x, unsigned lane, int line) {
	const unsigned long long* lanes = self.gather(low_bits<unsigned long long>(x), line);
	if (lane >= self.lanes) __builtin_trap();
	return low_bits<T>(lanes[lane]);
}

// Invocations take turns, so an atomic is a plain update.
template <typename T> static inline T exchange(T* cell, T x) {
	T old = *cell;
	*cell = x;
	return old;
}

template <typename T> static inline T wrapping_add(T x, T y) { return x + y; }
static inline int wrapping_add(int x, int y) { return int(unsigned(x) + unsigned(y)); }

// Unlike the C library's, a GPU's minimum and maximum pass over a signalling NaN too.
template <typename T> static inline T lesser(T x, T y) { return y != y || x < y ? x : y; }
template <typename T> static inline T greater(T x, T y) { return y != y || x > y ? x : y; }

}  // namespace standin

// Shared arrays are gathered in one section, which is poisoned before each workgroup.
#define STANDIN_SHARED static __attribute__((section("standin_shared")))
extern "C" __attribute__((weak, visibility("hidden"))) char __start_standin_shared[], __stop_standin_shared[];

// The engine appends this for each kernel in the source.
#define STANDIN_ENTRY(name)                                                                  \
	static void standin_call_##name(const char* block) { standin_call(name, block); }        \
	static void standin_describe_##name(standin::Signature* s) { standin_describe(name, s); } \
	extern "C" {                                                                             \
	__attribute__((visibility("default"))) standin::Entry standin_entry_##name = {           \
	    standin_call_##name, standin_describe_##name, &standin::self,                        \
	    __start_standin_shared, __stop_standin_shared};                                      \
	}
