// HIP: allocations and copies.

#include "state.h"

namespace {

bool is_on(const Allocation* a, int ordinal) { return a && a->space == Space::device && a->owner->index == ordinal; }

// A copy from or to memory that is not pinned would not be asynchronous.
bool is_reachable(const Allocation* a) { return a && (a->space == Space::host || is_on(a, current().index)); }

hipError_t allocate_in(Space space, void** address, size_t size) {
	NEEDS_DEVICE;
	STANDIN_REQUIRE(may_block(), hipErrorStreamCaptureUnsupported);
	STANDIN_REQUIRE(size > 0, hipErrorInvalidValue);
	Allocation* a = allocate(current(), size, space, 256);
	return a ? *address = a->base, hipSuccess : noted(hipErrorOutOfMemory);
}

// free_in works on a failed device too, so that what a binding leaks can still be counted.
hipError_t free_in(Space space, void* base) {
	Lock lock;
	STANDIN_REQUIRE(may_block(), hipErrorStreamCaptureUnsupported);
	Allocation* a = find(base);
	STANDIN_REQUIRE(a && a->base == base && a->space == space && a->owner == &current(), hipErrorInvalidValue);
	return release(a), sticky();
}

}  // namespace

hipError_t hipMalloc(void** address, size_t size) { return allocate_in(Space::device, address, size); }

hipError_t hipHostMalloc(void** address, size_t size, unsigned flags) {
	Lock lock;
	// The engine's memory is always coherent, so it would hide the flag's absence.
	STANDIN_REQUIRE((flags & ~(hipHostMallocPortable | hipHostMallocMapped)) == hipHostMallocCoherent, hipErrorInvalidValue);
	return allocate_in(Space::host, address, size);
}

hipError_t hipFree(void* address) { return free_in(Space::device, address); }

hipError_t hipHostFree(void* address) { return free_in(Space::host, address); }

hipError_t hipPointerGetAttributes(hipPointerAttribute_t* attributes, const void* address) {
	NEEDS_DEVICE;
	Allocation* a = find(address);
	if (!a && is_rocm6()) return noted(hipErrorInvalidValue);
	*attributes = {};
	attributes->type = !a ? hipMemoryTypeUnregistered : a->space == Space::host ? hipMemoryTypeHost : hipMemoryTypeDevice;
	attributes->device = a ? a->owner->index : hipInvalidDeviceId;
	return hipSuccess;
}

hipError_t hipMemGetAddressRange(hipDeviceptr_t* base, size_t* size, hipDeviceptr_t address) {
	NEEDS_DEVICE;
	Allocation* a = find(address);
	STANDIN_REQUIRE(a, hipErrorNotFound);
	return *base = a->base, *size = a->size, hipSuccess;
}

hipError_t hipMemcpyAsync(void* dst, const void* src, size_t size, hipMemcpyKind kind, hipStream_t stream) {
	NEEDS_DEVICE;
	STANDIN_REQUIRE(resolve(stream), hipErrorInvalidHandle);
	STANDIN_REQUIRE(kind == hipMemcpyDefault && is_reachable(find(dst, size)) && is_reachable(find(src, size)), hipErrorInvalidValue);
	STANDIN_REQUIRE(uintptr_t(dst) + size <= uintptr_t(src) || uintptr_t(src) + size <= uintptr_t(dst), hipErrorInvalidValue);
	return resolve(stream)->copy(dst, src, size), hipSuccess;
}

hipError_t hipMemcpyPeerAsync(void* dst, int to, const void* src, int from, size_t size, hipStream_t stream) {
	NEEDS_DEVICE;
	STANDIN_REQUIRE(resolve(stream), hipErrorInvalidHandle);
	STANDIN_REQUIRE(is_on(find(dst, size), to) && is_on(find(src, size), from), hipErrorInvalidValue);
	count("peer copies");
	return resolve(stream)->copy(dst, src, size), hipSuccess;
}
