// libcuda: allocations and copies.

#include "state.h"

namespace {

void* pointer(CUdeviceptr address) { return reinterpret_cast<void*>(address); }

bool is_on(const Allocation* a, CUcontext context) { return a && a->space == Space::device && a->owner->index == context->ordinal; }

// A copy from or to memory that is not pinned would not be asynchronous.
bool is_reachable(const Allocation* a) { return a && (a->space == Space::host || is_on(a, current())); }

// free_allocation works on a failed device too, so that what a binding leaks can still be counted.
CUresult free_allocation(void* base, Space space) {
	Lock lock;
	STANDIN_REQUIRE(current(), CUDA_ERROR_INVALID_CONTEXT);
	STANDIN_REQUIRE(may_block(), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
	Allocation* a = find(base);
	STANDIN_REQUIRE(a && a->base == base && a->space == space && a->owner == &current_device(), CUDA_ERROR_INVALID_VALUE);
	return release(a), sticky();
}

}  // namespace

CUresult cuMemAlloc(CUdeviceptr* address, size_t size) {
	NEEDS_CONTEXT;
	STANDIN_REQUIRE(may_block(), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
	STANDIN_REQUIRE(size > 0, CUDA_ERROR_INVALID_VALUE);
	Allocation* a = allocate(current_device(), size, Space::device, 256);
	return a ? *address = CUdeviceptr(a->base), CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuMemHostAlloc(void** address, size_t size, unsigned flags) {
	NEEDS_CONTEXT;
	STANDIN_REQUIRE(may_block(), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
	// Write-combined memory has an address of its own on the device.
	STANDIN_REQUIRE(size > 0 && (flags & ~(CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP)) == 0, CUDA_ERROR_INVALID_VALUE);
	Allocation* a = allocate(current_device(), size, Space::host, 256);
	return a ? *address = a->base, CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuMemFree(CUdeviceptr address) { return free_allocation(pointer(address), Space::device); }

CUresult cuMemFreeHost(void* address) { return free_allocation(address, Space::host); }

CUresult cuPointerGetAttributes(unsigned n, CUpointer_attribute* attributes, void** data, CUdeviceptr address) {
	NEEDS_CONTEXT;
	Allocation* a = find(pointer(address));
	auto put = [&](auto value) { *static_cast<decltype(value)*>(*data++) = value; };
	for (unsigned i = 0; i < n; i++) {
		switch (attributes[i]) {
		case CU_POINTER_ATTRIBUTE_CONTEXT: put(a ? primary_context(*a->owner) : nullptr); break;
		case CU_POINTER_ATTRIBUTE_MEMORY_TYPE: put(unsigned(!a ? 0 : a->space == Space::host ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE)); break;
		case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL: put(a ? a->owner->index : CU_DEVICE_INVALID); break;
		case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR: put(CUdeviceptr(a ? a->base : nullptr)); break;
		case CU_POINTER_ATTRIBUTE_RANGE_SIZE: put(a ? a->size : 0); break;
		default: STANDIN_REQUIRE(!"an attribute that the stand-in knows", CUDA_ERROR_INVALID_VALUE);
		}
	}
	return CUDA_SUCCESS;
}

CUresult cuMemcpyAsync(CUdeviceptr dst, CUdeviceptr src, size_t size, CUstream stream) {
	NEEDS_CONTEXT;
	STANDIN_REQUIRE(resolve(stream), CUDA_ERROR_INVALID_HANDLE);
	STANDIN_REQUIRE(is_reachable(find(pointer(dst), size)) && is_reachable(find(pointer(src), size)), CUDA_ERROR_INVALID_VALUE);
	STANDIN_REQUIRE(dst + size <= src || src + size <= dst, CUDA_ERROR_INVALID_VALUE);
	return resolve(stream)->copy(pointer(dst), pointer(src), size), CUDA_SUCCESS;
}

CUresult cuMemcpyPeerAsync(CUdeviceptr dst, CUcontext to, CUdeviceptr src, CUcontext from, size_t size, CUstream stream) {
	NEEDS_CONTEXT;
	STANDIN_REQUIRE(resolve(stream), CUDA_ERROR_INVALID_HANDLE);
	STANDIN_REQUIRE(is_on(find(pointer(dst), size), to) && is_on(find(pointer(src), size), from), CUDA_ERROR_INVALID_VALUE);
	count("peer copies");
	return resolve(stream)->copy(pointer(dst), pointer(src), size), CUDA_SUCCESS;
}
