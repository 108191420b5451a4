// HIP: devices and errors.

#include <cstdio>
#include <utility>

#include "state.h"

namespace {

thread_local int current_ordinal = 0;
thread_local hipError_t last_error = hipSuccess;

bool is_device(int ordinal) { return 0 <= ordinal && ordinal < device_count(); }

}  // namespace

Device& current() { return device(current_ordinal); }

hipError_t noted(hipError_t error) { return error ? last_error = error : error; }

hipError_t sticky() {
	switch (current().failure) {
	case Failure::none: return hipSuccess;
	case Failure::illegal_address: return noted(hipErrorIllegalAddress);
	default: return noted(hipErrorLaunchFailure);
	}
}

hipError_t hipGetLastError() { return std::exchange(last_error, hipSuccess); }

const char* hipGetErrorName(hipError_t error) {
#define NAME(code) \
	case code: return #code;
	switch (error) {
		NAME(hipErrorInvalidValue) NAME(hipErrorOutOfMemory) NAME(hipErrorInvalidConfiguration) NAME(hipErrorInsufficientDriver)
		NAME(hipErrorNoDevice) NAME(hipErrorInvalidDevice) NAME(hipErrorInvalidImage) NAME(hipErrorNoBinaryForGpu)
		NAME(hipErrorInvalidHandle) NAME(hipErrorNotFound) NAME(hipErrorNotReady) NAME(hipErrorIllegalAddress)
		NAME(hipErrorLaunchOutOfResources) NAME(hipErrorLaunchFailure) NAME(hipErrorStreamCaptureInvalidated)
	default: return "hipErrorUnknown";
	}
#undef NAME
}

hipError_t hipRuntimeGetVersion(int* version) {
	Lock lock;
	return *version = hip_version(), hipSuccess;
}

hipError_t hipInit(unsigned flags) {
	Lock lock;
	STANDIN_REQUIRE(flags == 0, hipErrorInvalidValue);
	return noted(hipError_t(setting("hipInit", device_count() > 0 ? hipSuccess : hipErrorNoDevice)));
}

hipError_t hipGetDeviceCount(int* n) {
	Lock lock;
	return *n = device_count(), hipSuccess;
}

// The grid is as large as HIP has been known to claim, which is more than it launches.
hipError_t hipGetDeviceProperties(hipDeviceProp_t* p, int ordinal) {
	Lock lock;
	STANDIN_REQUIRE(is_device(ordinal), hipErrorInvalidDevice);
	*p = {};
	snprintf(p->name, sizeof p->name, "ROCm stand-in %d", ordinal);
	snprintf(p->gcnArchName, sizeof p->gcnArchName, "%s", target_of(processor_of(ordinal)).c_str());
	snprintf(p->uuid.bytes, sizeof p->uuid.bytes, "stand-in card %c", '0' + ordinal);
	p->pciDomainID = 1, p->pciBusID = 0x40 + ordinal, p->pciDeviceID = 3;
	p->totalGlobalMem = device(ordinal).capacity();
	p->sharedMemPerBlock = 64 << 10;
	p->warpSize = setting("wavefront", wavefront_of(processor_of(ordinal)));
	p->maxThreadsPerBlock = most_invocations;
	p->multiProcessorCount = 8;
	for (int axis = 0; axis < 3; axis++) p->maxThreadsDim[axis] = most_invocations, p->maxGridSize[axis] = INT32_MAX;
	return hipSuccess;
}

hipError_t hipGetDevice(int* ordinal) { return *ordinal = current_ordinal, hipSuccess; }

hipError_t hipSetDevice(int ordinal) {
	Lock lock;
	STANDIN_REQUIRE(is_device(ordinal), hipErrorInvalidDevice);
	return current_ordinal = ordinal, hipSuccess;
}

hipError_t hipDeviceCanAccessPeer(int* possible, int ordinal, int peer) {
	Lock lock;
	STANDIN_REQUIRE(is_device(ordinal) && is_device(peer), hipErrorInvalidDevice);
	return *possible = ordinal != peer && setting("peer access", true), hipSuccess;
}

hipError_t hipDeviceEnablePeerAccess(int peer, unsigned flags) {
	static bool enabled[most_devices];
	NEEDS_DEVICE;
	STANDIN_REQUIRE(is_device(peer) && peer != current_ordinal && setting("peer access", true), hipErrorInvalidDevice);
	STANDIN_REQUIRE(flags == 0, hipErrorInvalidValue);
	return std::exchange(enabled[current_ordinal], true) ? noted(hipErrorPeerAccessAlreadyEnabled) : hipSuccess;
}
