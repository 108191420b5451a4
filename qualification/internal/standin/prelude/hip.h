// What hiprtc knows without a header, as far as kernels here use it.
#pragma once

#include "cudalike.h"

#define warpSize int(standin::self.lanes)

// HIP would wrap a lane at the width. The engine moves whole wavefronts only, so
// text that was rendered for another width fails here.
template <typename T> static inline T __shfl(T x, int lane, int width = warpSize, int line = __builtin_LINE()) {
	if (width != warpSize) __builtin_trap();
	return standin::shuffle(x, lane, line);
}

template <typename T> static inline T __shfl_xor(T x, int flip, int width = warpSize, int line = __builtin_LINE()) {
	return __shfl(x, standin::self.lane ^ flip, width, line);
}
