// HIP: stream capture and graphs.

#include "state.h"

struct ihipGraph : Graph {};

struct hipGraphExec : Executable {};

hipError_t hipStreamBeginCapture(hipStream_t stream, hipStreamCaptureMode mode) {
	NEEDS_DEVICE;
	STANDIN_REQUIRE(resolve(stream), hipErrorInvalidHandle);
	STANDIN_REQUIRE(stream, hipErrorStreamCaptureUnsupported);
	STANDIN_REQUIRE(!resolve(stream)->capture, hipErrorIllegalState);
	const std::map<int, CaptureMode> modes = {{hipStreamCaptureModeGlobal, CaptureMode::global},
	                                          {hipStreamCaptureModeThreadLocal, CaptureMode::thread},
	                                          {hipStreamCaptureModeRelaxed, CaptureMode::relaxed}};
	STANDIN_REQUIRE(modes.count(mode), hipErrorInvalidValue);
	return resolve(stream)->capture = std::make_unique<Capture>(current(), modes.at(mode)), hipSuccess;
}

hipError_t hipStreamEndCapture(hipStream_t stream, hipGraph_t* graph) {
	Lock lock;
	STANDIN_REQUIRE(resolve(stream), hipErrorInvalidHandle);
	STANDIN_REQUIRE(resolve(stream)->capture, hipErrorIllegalState);
	STANDIN_REQUIRE(resolve(stream)->may_end_capture(), hipErrorStreamCaptureWrongThread);
	auto captured = resolve(stream)->end_capture();
	*graph = nullptr;
	if (hipError_t error = sticky()) return error;
	if (!captured) return noted(hipErrorStreamCaptureInvalidated);
	return *graph = Handles<ihipGraph>::add({*captured}), hipSuccess;
}

hipError_t hipGraphInstantiateWithFlags(hipGraphExec_t* executable, hipGraph_t graph, unsigned long long flags) {
	NEEDS_DEVICE;
	STANDIN_REQUIRE(Handles<ihipGraph>::has(graph) && graph->device == &current() && graph->loaded() && flags == 0, hipErrorInvalidValue);
	if (injected("out of memory")) return noted(hipErrorOutOfMemory);
	return *executable = Handles<hipGraphExec>::add({{*graph, {}}}), hipSuccess;
}

hipError_t hipGraphLaunch(hipGraphExec_t executable, hipStream_t stream) {
	NEEDS_DEVICE;
	STANDIN_REQUIRE(resolve(stream), hipErrorInvalidHandle);
	STANDIN_REQUIRE(resolve(stream)->outside_capture(), hipErrorStreamCaptureUnsupported);
	STANDIN_REQUIRE(Handles<hipGraphExec>::has(executable) && executable->graph.device == &current(), hipErrorInvalidValue);
	STANDIN_REQUIRE(executable->graph.loaded(), hipErrorInvalidValue);
	if (injected("launch failure")) return noted(hipErrorLaunchOutOfResources);
	return executable->launch(*resolve(stream)), hipSuccess;
}

hipError_t hipGraphExecDestroy(hipGraphExec_t executable) {
	Lock lock;
	STANDIN_REQUIRE(Handles<hipGraphExec>::has(executable), hipErrorInvalidValue);
	// Unlike CUDA, HIP does not promise to let a launch finish first.
	STANDIN_REQUIRE(executable->last.reached() || sticky(), hipErrorInvalidValue);
	return Handles<hipGraphExec>::remove(executable), sticky();
}

hipError_t hipGraphDestroy(hipGraph_t graph) {
	Lock lock;
	STANDIN_REQUIRE(Handles<ihipGraph>::remove(graph), hipErrorInvalidValue);
	return sticky();
}
