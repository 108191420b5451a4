// libcuda: streams and events. Events within a capture, which would fork it, are refused.

#include "state.h"

struct CUevent_st {
	CUcontext context;
	Mark mark;
	bool timed;
	std::shared_ptr<double> time;
};

namespace {

bool is_own(CUevent event) { return Handles<CUevent_st>::has(event) && event->context == current(); }

bool is_special(CUstream stream) { return stream == nullptr || stream == CU_STREAM_LEGACY || stream == CU_STREAM_PER_THREAD; }

}  // namespace

Stream* resolve(CUstream handle) {
	if (is_special(handle)) return current()->null_stream.get();
	return Handles<CUstream_st>::has(handle) && &handle->stream->device == &current_device() ? handle->stream.get() : nullptr;
}

CUresult cuStreamCreate(CUstream* stream, unsigned flags) {
	NEEDS_CONTEXT;
	// The other kind waits for the null stream, which the stand-in would not do.
	STANDIN_REQUIRE(flags == CU_STREAM_NON_BLOCKING, CUDA_ERROR_INVALID_VALUE);
	return *stream = Handles<CUstream_st>::add({std::make_shared<Stream>(current_device())}), CUDA_SUCCESS;
}

CUresult cuStreamDestroy(CUstream stream) {
	Lock lock;
	STANDIN_REQUIRE(current() && !is_special(stream) && resolve(stream), CUDA_ERROR_INVALID_HANDLE);
	STANDIN_REQUIRE(resolve(stream)->outside_capture(), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
	stream->stream->mark().reach();
	return Handles<CUstream_st>::remove(stream), sticky();
}

CUresult cuStreamGetCtx(CUstream stream, CUcontext* context) {
	NEEDS_CONTEXT;
	STANDIN_REQUIRE(is_special(stream) || Handles<CUstream_st>::has(stream), CUDA_ERROR_INVALID_HANDLE);
	return *context = is_special(stream) ? current() : primary_context(stream->stream->device), CUDA_SUCCESS;
}

CUresult cuStreamQuery(CUstream stream) {
	NEEDS_CONTEXT;
	STANDIN_REQUIRE(resolve(stream), CUDA_ERROR_INVALID_HANDLE);
	STANDIN_REQUIRE(resolve(stream)->outside_capture(), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
	return resolve(stream)->mark().poll() ? sticky() : CUDA_ERROR_NOT_READY;
}

CUresult cuStreamSynchronize(CUstream stream) {
	NEEDS_CONTEXT;
	STANDIN_REQUIRE(resolve(stream), CUDA_ERROR_INVALID_HANDLE);
	STANDIN_REQUIRE(resolve(stream)->outside_capture(), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
	return resolve(stream)->mark().reach(), sticky();
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags) {
	NEEDS_CONTEXT;
	STANDIN_REQUIRE(resolve(stream) && Handles<CUevent_st>::has(event), CUDA_ERROR_INVALID_HANDLE);
	STANDIN_REQUIRE(resolve(stream)->outside_capture(), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
	STANDIN_REQUIRE(flags == CU_EVENT_WAIT_DEFAULT, CUDA_ERROR_INVALID_VALUE);
	return resolve(stream)->wait(event->mark), CUDA_SUCCESS;
}

CUresult cuEventCreate(CUevent* event, unsigned flags) {
	NEEDS_CONTEXT;
	STANDIN_REQUIRE((flags & ~(CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING)) == 0, CUDA_ERROR_INVALID_VALUE);
	return *event = Handles<CUevent_st>::add({current(), {}, !(flags & CU_EVENT_DISABLE_TIMING), {}}), CUDA_SUCCESS;
}

CUresult cuEventDestroy(CUevent event) {
	Lock lock;
	STANDIN_REQUIRE(is_own(event), CUDA_ERROR_INVALID_HANDLE);
	return Handles<CUevent_st>::remove(event), sticky();
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
	NEEDS_CONTEXT;
	STANDIN_REQUIRE(is_own(event) && resolve(stream), CUDA_ERROR_INVALID_HANDLE);
	STANDIN_REQUIRE(resolve(stream)->outside_capture(), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
	if (event->timed) event->time = resolve(stream)->stamp();
	return event->mark = resolve(stream)->mark(), CUDA_SUCCESS;
}

CUresult cuEventQuery(CUevent event) {
	NEEDS_CONTEXT;
	STANDIN_REQUIRE(is_own(event), CUDA_ERROR_INVALID_HANDLE);
	return event->mark.poll() ? sticky() : CUDA_ERROR_NOT_READY;
}

CUresult cuEventSynchronize(CUevent event) {
	NEEDS_CONTEXT;
	STANDIN_REQUIRE(is_own(event), CUDA_ERROR_INVALID_HANDLE);
	return event->mark.reach(), sticky();
}

CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent end) {
	NEEDS_CONTEXT;
	STANDIN_REQUIRE(is_own(start) && is_own(end) && start->time && end->time, CUDA_ERROR_INVALID_HANDLE);
	STANDIN_REQUIRE(*start->time != 0 && *end->time != 0, CUDA_ERROR_NOT_READY);
	return *milliseconds = float((*end->time - *start->time) * 1e3), CUDA_SUCCESS;
}
