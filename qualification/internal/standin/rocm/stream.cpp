// HIP: streams and events. Events within a capture, which would fork it, are refused.

#include "state.h"

struct ihipEvent_t {
	Device* owner;
	Mark mark;
	bool timed;
	std::shared_ptr<double> time;
};

namespace {

bool is_own(hipEvent_t event) { return Handles<ihipEvent_t>::has(event) && event->owner == &current(); }

hipError_t query(const Mark& mark) { return mark.poll() ? sticky() : hipErrorNotReady; }

}  // namespace

Stream* resolve(hipStream_t handle) {
	static auto* null_streams = new std::shared_ptr<Stream>[most_devices]{std::make_shared<Stream>(device(0)), std::make_shared<Stream>(device(1))};
	if (!handle) return null_streams[current().index].get();
	return Handles<ihipStream_t>::has(handle) && &handle->stream->device == &current() ? handle->stream.get() : nullptr;
}

hipError_t hipStreamCreateWithFlags(hipStream_t* stream, unsigned flags) {
	NEEDS_DEVICE;
	// The other kind waits for the null stream, which the stand-in would not do.
	STANDIN_REQUIRE(flags == hipStreamNonBlocking, hipErrorInvalidValue);
	return *stream = Handles<ihipStream_t>::add({std::make_shared<Stream>(current())}), hipSuccess;
}

hipError_t hipStreamDestroy(hipStream_t stream) {
	Lock lock;
	STANDIN_REQUIRE(stream && resolve(stream), hipErrorInvalidHandle);
	STANDIN_REQUIRE(resolve(stream)->outside_capture(), hipErrorStreamCaptureUnsupported);
	stream->stream->mark().reach();
	return Handles<ihipStream_t>::remove(stream), sticky();
}

hipError_t hipStreamGetDevice(hipStream_t stream, hipDevice_t* owner) {
	NEEDS_DEVICE;
	STANDIN_REQUIRE(!stream || Handles<ihipStream_t>::has(stream), hipErrorInvalidHandle);
	return *owner = (stream ? stream->stream->device : current()).index, hipSuccess;
}

hipError_t hipStreamQuery(hipStream_t stream) {
	NEEDS_DEVICE;
	STANDIN_REQUIRE(resolve(stream), hipErrorInvalidHandle);
	STANDIN_REQUIRE(resolve(stream)->outside_capture(), hipErrorStreamCaptureUnsupported);
	return query(resolve(stream)->mark());
}

hipError_t hipStreamSynchronize(hipStream_t stream) {
	NEEDS_DEVICE;
	STANDIN_REQUIRE(resolve(stream), hipErrorInvalidHandle);
	STANDIN_REQUIRE(resolve(stream)->outside_capture(), hipErrorStreamCaptureUnsupported);
	return resolve(stream)->mark().reach(), sticky();
}

hipError_t hipStreamWaitEvent(hipStream_t stream, hipEvent_t event, unsigned flags) {
	NEEDS_DEVICE;
	STANDIN_REQUIRE(resolve(stream) && Handles<ihipEvent_t>::has(event), hipErrorInvalidHandle);
	STANDIN_REQUIRE(resolve(stream)->outside_capture(), hipErrorStreamCaptureUnsupported);
	STANDIN_REQUIRE(flags == 0, hipErrorInvalidValue);
	return resolve(stream)->wait(event->mark), hipSuccess;
}

hipError_t hipEventCreateWithFlags(hipEvent_t* event, unsigned flags) {
	NEEDS_DEVICE;
	// With the other flags, the host need not see what the stream wrote before the event.
	STANDIN_REQUIRE((flags & ~(hipEventBlockingSync | hipEventDisableTiming)) == 0, hipErrorInvalidValue);
	return *event = Handles<ihipEvent_t>::add({&current(), {}, !(flags & hipEventDisableTiming), {}}), hipSuccess;
}

hipError_t hipEventDestroy(hipEvent_t event) {
	Lock lock;
	STANDIN_REQUIRE(is_own(event), hipErrorInvalidHandle);
	return Handles<ihipEvent_t>::remove(event), sticky();
}

hipError_t hipEventRecord(hipEvent_t event, hipStream_t stream) {
	NEEDS_DEVICE;
	STANDIN_REQUIRE(is_own(event) && resolve(stream), hipErrorInvalidHandle);
	STANDIN_REQUIRE(resolve(stream)->outside_capture(), hipErrorStreamCaptureUnsupported);
	if (event->timed) event->time = resolve(stream)->stamp();
	return event->mark = resolve(stream)->mark(), hipSuccess;
}

hipError_t hipEventQuery(hipEvent_t event) {
	NEEDS_DEVICE;
	STANDIN_REQUIRE(is_own(event), hipErrorInvalidHandle);
	return query(event->mark);
}

hipError_t hipEventElapsedTime(float* milliseconds, hipEvent_t start, hipEvent_t end) {
	NEEDS_DEVICE;
	STANDIN_REQUIRE(is_own(start) && is_own(end) && start->time && end->time, hipErrorInvalidHandle);
	STANDIN_REQUIRE(*start->time != 0 && *end->time != 0, hipErrorNotReady);
	return *milliseconds = float((*end->time - *start->time) * 1e3), hipSuccess;
}
