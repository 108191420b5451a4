// HIP: modules and launches.

#include <elf.h>

#include <cstring>

#include "state.h"

struct ihipModuleSymbol_t {
	Device* owner;
	const Kernel* kernel;  // Null in an image from the real hiprtc, which loads but cannot run.
};

struct ihipModule_t {
	Device* owner;
	std::shared_ptr<Module> code;
	std::vector<hipFunction_t> functions;
};

namespace {

constexpr size_t most_parameter_bytes = 4096, most_shared_bytes = 64 << 10;

unsigned largest_workgroup(const Kernel* k) { return k && k->bound ? k->bound : most_invocations; }

bool is_own(hipFunction_t f) { return Handles<ihipModuleSymbol_t>::has(f) && f->owner == &current(); }

bool is_own(hipModule_t m) { return Handles<ihipModule_t>::has(m) && m->owner == &current(); }

}  // namespace

hipError_t hipModuleLoadData(hipModule_t* module, const void* image) {
	Elf64_Ehdr header;
	if (strncmp(static_cast<const char*>(image), ELFMAG, SELFMAG) != 0) return noted(hipErrorInvalidImage);
	memcpy(&header, image, sizeof header);
	std::string target, log;
	std::shared_ptr<Module> code;
	if (header.e_ident[EI_OSABI] == standin_abi) {
		const char *text = static_cast<const char*>(image) + header.e_entry, *end = strchr(text, '\n');
		target.assign(text, end);
		if (!(code = Module::compile(hip_dialect, end + 1, log))) return noted(hipErrorInvalidImage);
	}

	NEEDS_DEVICE;
	STANDIN_REQUIRE(!code || target == target_of(processor_of(current().index)), hipErrorNoBinaryForGpu);
	if (injected("out of memory")) return noted(hipErrorOutOfMemory);
	return *module = Handles<ihipModule_t>::add({&current(), code, {}}), hipSuccess;
}

hipError_t hipModuleUnload(hipModule_t module) {
	Lock lock;
	STANDIN_REQUIRE(is_own(module), hipErrorInvalidHandle);
	for (hipFunction_t f : module->functions) Handles<ihipModuleSymbol_t>::remove(f);
	return Handles<ihipModule_t>::remove(module), sticky();
}

hipError_t hipModuleGetFunction(hipFunction_t* f, hipModule_t module, const char* name) {
	NEEDS_DEVICE;
	STANDIN_REQUIRE(is_own(module), hipErrorInvalidHandle);
	if (module->code && !module->code->kernels.count(name)) return noted(hipErrorNotFound);
	*f = Handles<ihipModuleSymbol_t>::add({&current(), module->code ? &module->code->kernels[name] : nullptr});
	return module->functions.push_back(*f), hipSuccess;
}

hipError_t hipFuncGetAttribute(int* value, hipFunction_attribute attribute, hipFunction_t f) {
	NEEDS_DEVICE;
	STANDIN_REQUIRE(is_own(f), hipErrorInvalidHandle);
	STANDIN_REQUIRE(attribute == HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, hipErrorInvalidValue);
	return *value = largest_workgroup(f->kernel), hipSuccess;
}

hipError_t hipModuleLaunchKernel(hipFunction_t f, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by, unsigned bz,
                                 unsigned dynamic_shared, hipStream_t stream, void** parameters, void** extra) {
	NEEDS_DEVICE;
	STANDIN_REQUIRE(is_own(f) && f->kernel && resolve(stream), hipErrorInvalidHandle);
	const Kernel& k = *f->kernel;
	STANDIN_REQUIRE(gx - 1 < INT32_MAX && gy - 1 < 65536 && gz - 1 < 65536, hipErrorInvalidValue);
	STANDIN_REQUIRE(bx - 1 < 1024 && by - 1 < 1024 && bz - 1 < 1024 && bx * by * bz <= largest_workgroup(&k), hipErrorInvalidConfiguration);
	STANDIN_REQUIRE(uint64_t(gx) * bx <= UINT32_MAX, hipErrorInvalidConfiguration);
	STANDIN_REQUIRE(dynamic_shared == 0 && k.shared_bytes <= most_shared_bytes, hipErrorInvalidValue);
	STANDIN_REQUIRE(!parameters && k.signature.bytes <= most_parameter_bytes, hipErrorInvalidValue);

	const char* block = nullptr;
	size_t size = 0;
	if (extra) {
		STANDIN_REQUIRE(extra[0] == HIP_LAUNCH_PARAM_BUFFER_POINTER && extra[2] == HIP_LAUNCH_PARAM_BUFFER_SIZE && extra[4] == HIP_LAUNCH_PARAM_END,
		                hipErrorInvalidValue);
		block = static_cast<const char*>(extra[1]), size = *static_cast<const size_t*>(extra[3]);
	}
	// HIP itself does not look at the size, and reads all the parameters.
	STANDIN_REQUIRE(size >= k.signature.bytes, hipErrorInvalidValue);
	if (injected("launch failure")) return noted(hipErrorLaunchOutOfResources);
	unsigned lanes = wavefront_of(processor_of(current().index));
	if (auto& capture = resolve(stream)->capture) capture->graph.functions.push_back([f] { return Handles<ihipModuleSymbol_t>::has(f); });
	return resolve(stream)->launch({&k, {gx, gy, gz}, {bx, by, bz}, lanes, {block, block + size}}), hipSuccess;
}
