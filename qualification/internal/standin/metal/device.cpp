#include "metal.h"

namespace mtl {

String* Device::name() {
	const char* names[] = {"Apple", "Intel", "AMD"};
	return temporary(standin::format("Stand-in for an %s GPU", names[int(vendor)]));
}

ReturnedBool Device::supports_family(NSInteger family) {
	constexpr NSInteger apple1 = 1001, apple7 = 1007, mac2 = 2002, metal3 = 5001;
	return answer(family == mac2 || (family == metal3 && macos() >= 13) || (vendor == Vendor::apple && apple1 <= family && family <= apple7));
}

// The three differ, so that a caller who mixes them up is found out.
Size Device::max_threads() {
	NSUInteger most = vendor == Vendor::intel ? 256 : 1024;
	return {most, most / 2, 64};
}

Buffer* Device::new_buffer(NSUInteger length, NSUInteger options) {
	NSUInteger cache_mode = options & 15, storage = options >> 4 & 15, tracking = options >> 8;
	STANDIN_REQUIRE(cache_mode <= 1 && storage <= Buffer::private_ && tracking <= Buffer::tracked, nullptr);
	STANDIN_REQUIRE(0 < length && length <= max_buffer_length(), nullptr);
	auto* memory = standin::allocate(engine, length, storage == Buffer::private_ ? standin::Space::device : standin::Space::host, 64);
	return memory ? new Buffer(this, memory, options) : nullptr;
}

void* Buffer::contents() {
	STANDIN_REQUIRE(storage() != private_, nullptr);
	return memory->base;
}

STANDIN_EXPORT Array* MTLCopyAllDevices() {
	standin::Lock lock;
	std::vector<Vendor> vendors = {Vendor::apple};
	if (standin::setting("Intel Mac", 0)) vendors = {Vendor::intel, Vendor::amd};
	auto* all = new Array;
	for (int i = 0; i < std::min<int>(vendors.size(), standin::device_count()); i++) {
		auto* device = new Device(vendors[i], standin::device(i));
		all->elements.emplace_back(device);
		release(device);
	}
	return all;
}

static Methods device_methods = {
    method<&Device::name>("name"),
    method<&Device::registry_id>("registryID"),
    method<&Device::supports_family>("supportsFamily:"),
    method<&Device::argument_buffers>("argumentBuffersSupport"),
    method<&Device::has_unified_memory>("hasUnifiedMemory"),
    method<&Device::max_threads>("maxThreadsPerThreadgroup"),
    method<&Device::max_threadgroup_memory>("maxThreadgroupMemoryLength"),
    method<&Device::max_buffer_length>("maxBufferLength"),
    method<&Device::working_set>("recommendedMaxWorkingSetSize"),
    method<&Device::allocated>("currentAllocatedSize"),
    method<&Device::new_buffer>("newBufferWithLength:options:"),
    method<&Child::device>("device"),
    method<&Buffer::length>("length"),
    method<&Buffer::contents>("contents"),
    method<&Buffer::address>("gpuAddress", 13),
    method<&Buffer::storage>("storageMode"),
    method<&Buffer::tracking>("hazardTrackingMode"),
};

}  // namespace mtl
