// libcuda: stream capture and graphs.

#include "state.h"

struct CUgraph_st : Graph {};

struct CUgraphExec_st : Executable {};

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode) {
	NEEDS_CONTEXT;
	STANDIN_REQUIRE(resolve(stream), CUDA_ERROR_INVALID_HANDLE);
	STANDIN_REQUIRE(stream && stream != CU_STREAM_LEGACY, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
	STANDIN_REQUIRE(!resolve(stream)->capture, CUDA_ERROR_ILLEGAL_STATE);
	const std::map<int, CaptureMode> modes = {{CU_STREAM_CAPTURE_MODE_GLOBAL, CaptureMode::global},
	                                          {CU_STREAM_CAPTURE_MODE_THREAD_LOCAL, CaptureMode::thread},
	                                          {CU_STREAM_CAPTURE_MODE_RELAXED, CaptureMode::relaxed}};
	STANDIN_REQUIRE(modes.count(mode), CUDA_ERROR_INVALID_VALUE);
	return resolve(stream)->capture = std::make_unique<Capture>(current_device(), modes.at(mode)), CUDA_SUCCESS;
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph* graph) {
	Lock lock;
	STANDIN_REQUIRE(current(), CUDA_ERROR_INVALID_CONTEXT);
	STANDIN_REQUIRE(resolve(stream), CUDA_ERROR_INVALID_HANDLE);
	STANDIN_REQUIRE(resolve(stream)->capture, CUDA_ERROR_ILLEGAL_STATE);
	STANDIN_REQUIRE(resolve(stream)->may_end_capture(), CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD);
	auto captured = resolve(stream)->end_capture();
	*graph = nullptr;
	if (CUresult error = sticky()) return error;
	if (!captured) return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
	return *graph = Handles<CUgraph_st>::add({*captured}), CUDA_SUCCESS;
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec* executable, CUgraph graph, unsigned long long flags) {
	NEEDS_CONTEXT;
	STANDIN_REQUIRE(Handles<CUgraph_st>::has(graph) && graph->device == &current_device() && graph->loaded() && flags == 0, CUDA_ERROR_INVALID_VALUE);
	if (injected("out of memory")) return CUDA_ERROR_OUT_OF_MEMORY;
	return *executable = Handles<CUgraphExec_st>::add({{*graph, {}}}), CUDA_SUCCESS;
}

CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream) {
	NEEDS_CONTEXT;
	STANDIN_REQUIRE(resolve(stream), CUDA_ERROR_INVALID_HANDLE);
	STANDIN_REQUIRE(resolve(stream)->outside_capture(), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
	STANDIN_REQUIRE(Handles<CUgraphExec_st>::has(executable) && executable->graph.device == &current_device(), CUDA_ERROR_INVALID_VALUE);
	STANDIN_REQUIRE(executable->graph.loaded(), CUDA_ERROR_INVALID_VALUE);
	if (injected("launch failure")) return CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES;
	return executable->launch(*resolve(stream)), CUDA_SUCCESS;
}

CUresult cuGraphExecDestroy(CUgraphExec executable) {
	Lock lock;
	STANDIN_REQUIRE(current() && Handles<CUgraphExec_st>::remove(executable), CUDA_ERROR_INVALID_VALUE);
	return sticky();
}

CUresult cuGraphDestroy(CUgraph graph) {
	Lock lock;
	STANDIN_REQUIRE(current() && Handles<CUgraph_st>::remove(graph), CUDA_ERROR_INVALID_VALUE);
	return sticky();
}
