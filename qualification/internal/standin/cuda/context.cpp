// libcuda: devices and contexts.

#include <cstdio>

#include "state.h"

namespace {

bool initialised = false;
CUctx_st* const primary = new CUctx_st[most_devices]{{0}, {1}};
thread_local std::vector<CUcontext> context_stack;

// Handles differ from ordinals, to catch a binding that takes one for the other.
constexpr CUdevice first_device = 100;
bool is_device(CUdevice d) { return initialised && first_device <= d && d < first_device + device_count(); }
bool is_context(CUcontext c) { return primary <= c && c < primary + most_devices && c->retained > 0; }

}  // namespace

CUcontext primary_context(const Device& d) { return &primary[d.index]; }

CUcontext current() { return context_stack.empty() || !is_context(context_stack.back()) ? nullptr : context_stack.back(); }

CUresult sticky() {
	switch (current_device().failure) {
	case Failure::illegal_address: return CUDA_ERROR_ILLEGAL_ADDRESS;
	case Failure::illegal_instruction: return CUDA_ERROR_ILLEGAL_INSTRUCTION;
	case Failure::lost: return CUDA_ERROR_LAUNCH_FAILED;
	default: return CUDA_SUCCESS;
	}
}

CUresult cuGetErrorName(CUresult error, const char** name) {
#define NAME(code) \
	case code: return *name = #code, CUDA_SUCCESS;
	switch (error) {
		NAME(CUDA_ERROR_INVALID_VALUE) NAME(CUDA_ERROR_OUT_OF_MEMORY) NAME(CUDA_ERROR_STUB_LIBRARY) NAME(CUDA_ERROR_NO_DEVICE)
		NAME(CUDA_ERROR_INVALID_DEVICE) NAME(CUDA_ERROR_INVALID_IMAGE) NAME(CUDA_ERROR_INVALID_CONTEXT) NAME(CUDA_ERROR_NO_BINARY_FOR_GPU)
		NAME(CUDA_ERROR_UNSUPPORTED_PTX_VERSION) NAME(CUDA_ERROR_INVALID_HANDLE) NAME(CUDA_ERROR_NOT_FOUND) NAME(CUDA_ERROR_ILLEGAL_ADDRESS)
		NAME(CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES) NAME(CUDA_ERROR_ILLEGAL_INSTRUCTION) NAME(CUDA_ERROR_LAUNCH_FAILED)
		NAME(CUDA_ERROR_SYSTEM_DRIVER_MISMATCH) NAME(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED)
	default: return *name = nullptr, CUDA_ERROR_INVALID_VALUE;
	}
#undef NAME
}

CUresult cuDriverGetVersion(int* version) {
	Lock lock;
	return *version = driver_version(), CUDA_SUCCESS;
}

CUresult cuInit(unsigned flags) {
	Lock lock;
	STANDIN_REQUIRE(flags == 0, CUDA_ERROR_INVALID_VALUE);
	if (long error = setting("cuInit", device_count() > 0 ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE)) return CUresult(error);
	return initialised = true, CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int* n) {
	Lock lock;
	STANDIN_REQUIRE(initialised, CUDA_ERROR_NOT_INITIALIZED);
	return *n = device_count(), CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice* d, int ordinal) {
	Lock lock;
	STANDIN_REQUIRE(is_device(first_device + ordinal), CUDA_ERROR_INVALID_DEVICE);
	return *d = first_device + ordinal, CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char* name, int size, CUdevice d) {
	Lock lock;
	STANDIN_REQUIRE(is_device(d), CUDA_ERROR_INVALID_DEVICE);
	return snprintf(name, size, "CUDA stand-in %d", d - first_device), CUDA_SUCCESS;
}

CUresult cuDeviceGetUuid_v2(CUuuid* uuid, CUdevice d) {
	Lock lock;
	STANDIN_REQUIRE(is_device(d), CUDA_ERROR_INVALID_DEVICE);
	return snprintf(uuid->bytes, sizeof uuid->bytes, "stand-in card %c", '0' + d - first_device), CUDA_SUCCESS;
}

CUresult cuDeviceTotalMem(size_t* bytes, CUdevice d) {
	Lock lock;
	STANDIN_REQUIRE(is_device(d), CUDA_ERROR_INVALID_DEVICE);
	return *bytes = device(d - first_device).capacity(), CUDA_SUCCESS;
}

// The limits are those of every card since compute capability 5.0.
CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice d) {
	Lock lock;
	const std::map<CUdevice_attribute, long> known = {
	    {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, most_invocations},
	    {CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X, 1024},
	    {CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y, 1024},
	    {CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z, 64},
	    {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X, INT32_MAX},
	    {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y, 65535},
	    {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z, 65535},
	    {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK, 48 << 10},
	    {CU_DEVICE_ATTRIBUTE_WARP_SIZE, 32},
	    {CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID, 1},
	    {CU_DEVICE_ATTRIBUTE_PCI_BUS_ID, 0x40 + d - first_device},
	    {CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID, 3},
	    {CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING, 1},
	    {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, setting("multiprocessors", 8)},
	    {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, compute_capability() / 10},
	    {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, compute_capability() % 10},
	};
	STANDIN_REQUIRE(is_device(d), CUDA_ERROR_INVALID_DEVICE);
	STANDIN_REQUIRE(known.count(attribute), CUDA_ERROR_INVALID_VALUE);
	return *value = known.at(attribute), CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice d) {
	Lock lock;
	STANDIN_REQUIRE(is_device(d), CUDA_ERROR_INVALID_DEVICE);
	CUcontext c = *context = &primary[d - first_device];
	if (c->retained++ == 0) c->null_stream = std::make_shared<Stream>(device(c->ordinal));
	return count("live handles"), CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice d) {
	Lock lock;
	STANDIN_REQUIRE(is_device(d), CUDA_ERROR_INVALID_DEVICE);
	CUcontext c = &primary[d - first_device];
	STANDIN_REQUIRE(c->retained > 0, CUDA_ERROR_INVALID_CONTEXT);
	if (--c->retained == 0) c->reaches_peer = false;
	return count("live handles", -1), CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext context) {
	Lock lock;
	STANDIN_REQUIRE(is_context(context), CUDA_ERROR_INVALID_CONTEXT);
	return context_stack.push_back(context), CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext* context) {
	Lock lock;
	STANDIN_REQUIRE(!context_stack.empty(), CUDA_ERROR_INVALID_CONTEXT);
	if (context) *context = context_stack.back();
	return context_stack.pop_back(), CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext* context) {
	Lock lock;
	return *context = current(), CUDA_SUCCESS;
}

CUresult cuCtxEnablePeerAccess(CUcontext peer, unsigned flags) {
	NEEDS_CONTEXT;
	STANDIN_REQUIRE(is_context(peer) && peer != current(), CUDA_ERROR_INVALID_CONTEXT);
	STANDIN_REQUIRE(flags == 0, CUDA_ERROR_INVALID_VALUE);
	if (!setting("peer access", true)) return CUDA_ERROR_PEER_ACCESS_UNSUPPORTED;
	if (current()->reaches_peer) return CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED;
	return current()->reaches_peer = true, CUDA_SUCCESS;
}
