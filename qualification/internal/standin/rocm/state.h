// What the stand-ins for HIP, hiprtc and hipBLAS share. Their functions are
// defined against AMD's own declarations, so a wrong signature does not compile.
#pragma once

#pragma GCC visibility push(default)
#include <hip/hip_runtime_api.h>
#include <hip/hiprtc.h>
#include <hipblas/hipblas.h>
#pragma GCC visibility pop

#include "../engine/handles.h"

using namespace standin;

struct ihipStream_t {
	std::shared_ptr<Stream> stream;
};

// current returns the calling thread's device, which is the first until it sets another.
Device& current();
// sticky returns what every call gives once the current device has failed.
hipError_t sticky();
// noted keeps an error for hipGetLastError, and returns it.
hipError_t noted(hipError_t);
// resolve returns the stream behind a handle if it is one of the current device's, or else null.
Stream* resolve(hipStream_t);

// NEEDS_DEVICE opens a call that works on the current device.
#define NEEDS_DEVICE \
	Lock lock;       \
	if (hipError_t error = sticky()) return error

inline long hip_version() { return setting("HIP version", 70100000); }
inline bool is_rocm6() { return hip_version() < 70000000; }

// A processor is the number in its name, read as hexadecimal. RDNA starts at gfx1010.
inline long processor_of(int ordinal) { return ordinal == 0 ? setting("processor", 0x90a) : 0x1100; }
inline int wavefront_of(long processor) { return processor < 0x1000 ? 64 : 32; }
inline std::string target_of(long processor) { return format("gfx%lx%s", processor, processor < 0x1000 ? ":sramecc+:xnack-" : ""); }

// An image from the stand-in hiprtc is a code object without code. Its OS ABI is
// this, and its entry address is the offset of the target's name, a newline and the source.
constexpr unsigned char standin_abi = 255;
extern const Dialect hip_dialect;
