// The little that the NCCL stand-in asks of CUDA or, as RCCL, of HIP. Each call gives 0 for success.
#pragma once

#include <cstring>
#include <vector>

#ifdef STANDIN_RCCL

// HIP's headers cannot stand beside CUDA's, which nccl.h includes.
#pragma GCC visibility push(default)
extern "C" {
int hipGetDevice(int*);
int hipHostMalloc(void**, size_t, unsigned);
int hipHostFree(void*);
int hipMemcpyAsync(void*, const void*, size_t, int, void*);
int hipStreamSynchronize(void*);
}
#pragma GCC visibility pop

inline long current_device() {
	int device;
	return hipGetDevice(&device) ? -1 : device;
}

inline int allocate_pinned(void** memory, size_t size) { return hipHostMalloc(memory, size, 0x40000000 /* coherent */); }
inline int free_pinned(void* memory) { return hipHostFree(memory); }
inline int copy(void* to, const void* from, size_t size, void* stream) {
	return hipMemcpyAsync(to, from, size, 4 /* either way */, stream) || hipStreamSynchronize(stream);
}

#else

#pragma GCC visibility push(default)
#include <cuda.h>
#pragma GCC visibility pop

inline int allocate_pinned(void** memory, size_t size) { return cuMemHostAlloc(memory, size, 0); }
inline int free_pinned(void* memory) { return cuMemFreeHost(memory); }
inline int copy(void* to, const void* from, size_t size, void* stream) {
	return cuMemcpyAsync(CUdeviceptr(to), CUdeviceptr(from), size, CUstream(stream)) || cuStreamSynchronize(CUstream(stream));
}

// The driver's stand-in has no call for this, but tells where an allocation went.
inline long current_device() {
	void* memory;
	int device, *answer = &device;
	auto question = CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL;
	if (allocate_pinned(&memory, 1) || cuPointerGetAttributes(1, &question, reinterpret_cast<void**>(&answer), CUdeviceptr(memory))) return -1;
	return free_pinned(memory) ? -1 : device;
}

#endif

// These report whether they succeeded.

inline bool download(std::vector<char>& to, const void* from, void* stream) {
	void* pinned;
	if (allocate_pinned(&pinned, to.size()) || copy(pinned, from, to.size(), stream)) return false;
	memcpy(to.data(), pinned, to.size());
	return !free_pinned(pinned);
}

inline bool upload(void* to, const std::vector<char>& from, void* stream) {
	void* pinned;
	if (allocate_pinned(&pinned, from.size())) return false;
	memcpy(pinned, from.data(), from.size());
	return !copy(to, pinned, from.size(), stream) && !free_pinned(pinned);
}
