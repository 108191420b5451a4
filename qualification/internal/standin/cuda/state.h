// What the stand-ins for libcuda, NVRTC and cuBLASLt share. Their functions are
// defined against NVIDIA's own declarations, so a wrong signature does not compile.
#pragma once

#pragma GCC visibility push(default)
#include <cublasLt.h>
#include <cuda.h>
#include <nvrtc.h>
#pragma GCC visibility pop

#include "../engine/handles.h"

using namespace standin;

// Only primary contexts exist.
struct CUctx_st {
	int ordinal;
	int retained = 0;
	bool reaches_peer = false;
	std::shared_ptr<Stream> null_stream;
};

struct CUstream_st {
	std::shared_ptr<Stream> stream;
};

CUcontext primary_context(const Device&);
// current returns the calling thread's context, or null.
CUcontext current();
inline Device& current_device() { return device(current()->ordinal); }
// sticky returns what every call gives once the current device has failed.
CUresult sticky();
// resolve returns the stream behind a handle if it is one of the current context's, or else null.
Stream* resolve(CUstream);

// NEEDS_CONTEXT opens a call that works in the current context.
#define NEEDS_CONTEXT                                        \
	Lock lock;                                               \
	STANDIN_REQUIRE(current(), CUDA_ERROR_INVALID_CONTEXT); \
	if (CUresult error = sticky()) return error

inline long driver_version() { return setting("driver version", 12090); }
inline long nvrtc_version() { return setting("NVRTC version", 12090); }
inline long compute_capability() { return setting("compute capability", 80); }

// An image from the stand-in NVRTC is this line, and then the source. In PTX the entries' signatures stand before it.
#define IMAGE_LINE "// stand-in image: cubin %d, architecture %d, version %d\n"
extern const Dialect cuda_dialect;
