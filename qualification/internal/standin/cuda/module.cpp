// libcuda: modules and launches.

#include <cstring>

#include "state.h"

struct CUfunc_st {
	CUcontext context;
	const Kernel* kernel;  // Null in an image from the real NVRTC, which loads but cannot run.
};

struct CUmod_st {
	CUcontext context;
	std::shared_ptr<Module> code;
	std::vector<CUfunction> functions;
};

namespace {

constexpr size_t most_parameter_bytes = 4096, most_shared_bytes = 48 << 10;

// compatibility holds NVIDIA's rules for which images a driver and a card accept.
CUresult compatibility(bool cubin, int architecture, int version) {
	if (architecture > compute_capability() || (cubin && architecture / 10 != compute_capability() / 10)) return CUDA_ERROR_NO_BINARY_FOR_GPU;
	if (cubin) return version / 1000 > driver_version() / 1000 ? CUDA_ERROR_INVALID_IMAGE : CUDA_SUCCESS;
	return version > driver_version() ? CUDA_ERROR_UNSUPPORTED_PTX_VERSION : CUDA_SUCCESS;
}

unsigned largest_workgroup(const Kernel* k) { return k && k->bound ? k->bound : most_invocations; }

bool is_own(CUfunction f) { return Handles<CUfunc_st>::has(f) && f->context == current(); }

bool is_own(CUmodule m) { return Handles<CUmod_st>::has(m) && m->context == current(); }

}  // namespace

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
	auto text = static_cast<const char*>(image);
	const char* line = strstr(text, "// stand-in image");
	std::string log;
	auto code = line ? Module::compile(cuda_dialect, strchr(line, '\n') + 1, log) : nullptr;

	NEEDS_CONTEXT;
	if (int cubin, architecture, version; code && sscanf(line, IMAGE_LINE, &cubin, &architecture, &version) == 3) {
		if (CUresult error = compatibility(cubin, architecture, version)) return error;
		count(cubin ? "cubin loads" : "PTX loads");
	} else if (strncmp(text, "\177ELF", 4) != 0 && !strstr(text, "NVIDIA NVVM Compiler")) {
		return CUDA_ERROR_INVALID_IMAGE;
	}
	if (injected("out of memory")) return CUDA_ERROR_OUT_OF_MEMORY;
	return *module = Handles<CUmod_st>::add({current(), code, {}}), CUDA_SUCCESS;
}

CUresult cuModuleUnload(CUmodule module) {
	Lock lock;
	STANDIN_REQUIRE(is_own(module), CUDA_ERROR_INVALID_HANDLE);
	for (CUfunction f : module->functions) Handles<CUfunc_st>::remove(f);
	return Handles<CUmod_st>::remove(module), sticky();
}

CUresult cuModuleGetFunction(CUfunction* f, CUmodule module, const char* name) {
	NEEDS_CONTEXT;
	STANDIN_REQUIRE(is_own(module), CUDA_ERROR_INVALID_HANDLE);
	if (module->code && !module->code->kernels.count(name)) return CUDA_ERROR_NOT_FOUND;
	*f = Handles<CUfunc_st>::add({current(), module->code ? &module->code->kernels[name] : nullptr});
	return module->functions.push_back(*f), CUDA_SUCCESS;
}

CUresult cuFuncGetAttribute(int* value, CUfunction_attribute attribute, CUfunction f) {
	NEEDS_CONTEXT;
	STANDIN_REQUIRE(is_own(f), CUDA_ERROR_INVALID_HANDLE);
	STANDIN_REQUIRE(attribute == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, CUDA_ERROR_INVALID_VALUE);
	return *value = largest_workgroup(f->kernel), CUDA_SUCCESS;
}

CUresult cuLaunchKernel(CUfunction f, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by, unsigned bz,
                        unsigned dynamic_shared, CUstream stream, void** parameters, void** extra) {
	NEEDS_CONTEXT;
	STANDIN_REQUIRE(is_own(f) && f->kernel && resolve(stream), CUDA_ERROR_INVALID_HANDLE);
	const Kernel& k = *f->kernel;
	STANDIN_REQUIRE(gx - 1 < INT32_MAX && gy - 1 < 65535 && gz - 1 < 65535, CUDA_ERROR_INVALID_VALUE);
	STANDIN_REQUIRE(bx - 1 < 1024 && by - 1 < 1024 && bz - 1 < 64 && bx * by * bz <= largest_workgroup(&k), CUDA_ERROR_INVALID_VALUE);
	STANDIN_REQUIRE(dynamic_shared == 0 && k.shared_bytes <= most_shared_bytes, CUDA_ERROR_INVALID_VALUE);
	STANDIN_REQUIRE(!parameters && k.signature.bytes <= most_parameter_bytes, CUDA_ERROR_INVALID_VALUE);

	const char* block = nullptr;
	size_t size = 0;
	for (; extra && extra[0] != CU_LAUNCH_PARAM_END; extra += 2) {
		STANDIN_REQUIRE(extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER || extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE, CUDA_ERROR_INVALID_VALUE);
		if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER) block = static_cast<const char*>(extra[1]);
		if (extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE) size = *static_cast<const size_t*>(extra[1]);
	}
	// Not even padding may follow the last parameter.
	STANDIN_REQUIRE(size == k.signature.bytes && (block || size == 0), CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES);
	if (injected("launch failure")) return CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES;
	if (auto& capture = resolve(stream)->capture) capture->graph.functions.push_back([f] { return Handles<CUfunc_st>::has(f); });
	return resolve(stream)->launch({&k, {gx, gy, gz}, {bx, by, bz}, 32, {block, block + size}}), CUDA_SUCCESS;
}
