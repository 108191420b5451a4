// NVRTC. Its images hold the source, which the engine compiles when one is loaded.

#include <algorithm>
#include <cstring>
#include <utility>

#include "state.h"

struct _nvrtcProgram {
	std::string source, log, ptx, cubin;
};

namespace {

// calls_for_ptx rewrites each asm("a.b %0, %1;" : "=f"(x) : "h"(y)) as ptx_a_b((x), (y)).
std::string calls_for_ptx(const std::string& source) {
	std::string text = source;
	for (size_t at; (at = text.find("asm volatile(")) != std::string::npos;) text.erase(at + strlen("asm"), strlen(" volatile"));
	for (size_t start = 0; (start = text.find("asm(\"", start)) != std::string::npos;) {
		size_t at = start + strlen("asm(\"");
		std::string call = "ptx_" + text.substr(at, text.find_first_of(" ;", at) - at) + "(";
		std::replace(call.begin(), call.end(), '.', '_');
		const char* separator = "";
		int depth = 0;
		for (at = text.find('"', at); at < text.size() && (depth > 0 || text[at] != ')'); at++) {
			if (text[at] == '(' && depth++ == 0) call += std::exchange(separator, ", ");
			if (depth > 0 || text[at] == '\n') call += text[at];
			depth -= text[at] == ')';
		}
		text.replace(start, at - start, call);
	}
	return text;
}

std::vector<int> architectures() {
	std::vector<int> all = {75, 80, 86, 87, 89, 90};
	if (nvrtc_version() < 13000) all.insert(all.begin(), {50, 52, 53, 60, 61, 62, 70, 72});
	if (nvrtc_version() < 12000) all.insert(all.begin(), {35, 37});
	if (nvrtc_version() >= 12080) all.insert(all.end(), {100, 120});
	return all;
}

std::string signatures(const Module& module) {
	std::string ptx;
	for (auto& [name, kernel] : module.kernels) {
		ptx += ".visible .entry " + name + "(";
		for (unsigned i = 0; i < kernel.signature.count; i++) {
			auto& p = kernel.signature.parameters[i];
			ptx += format("%s\n\t.param .align %u .b8 %s_param_%u[%u]", i ? "," : "", p.alignment, name.c_str(), i, p.size);
		}
		ptx += "\n)\n";
	}
	return ptx;
}

// A text's size counts its terminator, but an absent cubin has none.
nvrtcResult measure(nvrtcProgram program, std::string _nvrtcProgram::*text, size_t* size) {
	Lock lock;
	STANDIN_REQUIRE(Handles<_nvrtcProgram>::has(program), NVRTC_ERROR_INVALID_PROGRAM);
	bool absent = text == &_nvrtcProgram::cubin && program->cubin.empty();
	return *size = absent ? 0 : (program->*text).size() + 1, NVRTC_SUCCESS;
}

nvrtcResult fetch(nvrtcProgram program, std::string _nvrtcProgram::*text, char* dst) {
	Lock lock;
	STANDIN_REQUIRE(Handles<_nvrtcProgram>::has(program), NVRTC_ERROR_INVALID_PROGRAM);
	return strcpy(dst, (program->*text).c_str()), NVRTC_SUCCESS;
}

}  // namespace

const Dialect cuda_dialect = {"cuda.h", "__global__", "__launch_bounds__", {"__syncthreads", "__shfl"}, calls_for_ptx};

const char* nvrtcGetErrorString(nvrtcResult result) { return result == NVRTC_ERROR_COMPILATION ? "NVRTC_ERROR_COMPILATION" : "NVRTC_ERROR"; }

nvrtcResult nvrtcVersion(int* major, int* minor) {
	Lock lock;
	return *major = nvrtc_version() / 1000, *minor = nvrtc_version() % 1000 / 10, NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetNumSupportedArchs(int* n) {
	Lock lock;
	return *n = architectures().size(), NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetSupportedArchs(int* list) {
	Lock lock;
	for (int a : architectures()) *list++ = a;
	return NVRTC_SUCCESS;
}

nvrtcResult nvrtcCreateProgram(nvrtcProgram* program, const char* source, const char*, int headers, const char* const*, const char* const*) {
	Lock lock;
	STANDIN_REQUIRE(source && headers == 0, NVRTC_ERROR_INVALID_INPUT);
	return *program = Handles<_nvrtcProgram>::add({source}), NVRTC_SUCCESS;
}

nvrtcResult nvrtcDestroyProgram(nvrtcProgram* program) {
	Lock lock;
	STANDIN_REQUIRE(Handles<_nvrtcProgram>::remove(*program), NVRTC_ERROR_INVALID_PROGRAM);
	return *program = nullptr, NVRTC_SUCCESS;
}

nvrtcResult nvrtcCompileProgram(nvrtcProgram program, int n, const char* const* options) {
	int architecture = 0, version;
	bool cubin = false, contracts = true;
	{
		Lock lock;
		STANDIN_REQUIRE(Handles<_nvrtcProgram>::has(program), NVRTC_ERROR_INVALID_PROGRAM);
		for (std::string option : std::vector(options, options + n)) {
			cubin |= sscanf(option.c_str(), "--gpu-architecture=sm_%d", &architecture) == 1;
			sscanf(option.c_str(), "--gpu-architecture=compute_%d", &architecture);
			contracts &= option != "--fmad=false";
		}
		auto known = architectures();
		STANDIN_REQUIRE(std::count(known.begin(), known.end(), architecture), NVRTC_ERROR_INVALID_OPTION);
		// The engine never contracts, so it would hide the option's absence.
		STANDIN_REQUIRE(!contracts, NVRTC_ERROR_INVALID_OPTION);
		version = nvrtc_version();
		count("compiles", !program->source.empty());
	}
	auto module = Module::compile(cuda_dialect, program->source, program->log);
	if (!module) return NVRTC_ERROR_COMPILATION;
	program->ptx = signatures(*module) + format(IMAGE_LINE, false, architecture, version) + program->source;
	if (cubin) program->cubin = format(IMAGE_LINE, true, architecture, version) + program->source;
	return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram p, size_t* size) { return measure(p, &_nvrtcProgram::log, size); }
nvrtcResult nvrtcGetProgramLog(nvrtcProgram p, char* dst) { return fetch(p, &_nvrtcProgram::log, dst); }
nvrtcResult nvrtcGetPTXSize(nvrtcProgram p, size_t* size) { return measure(p, &_nvrtcProgram::ptx, size); }
nvrtcResult nvrtcGetPTX(nvrtcProgram p, char* dst) { return fetch(p, &_nvrtcProgram::ptx, dst); }
nvrtcResult nvrtcGetCUBINSize(nvrtcProgram p, size_t* size) { return measure(p, &_nvrtcProgram::cubin, size); }
nvrtcResult nvrtcGetCUBIN(nvrtcProgram p, char* dst) { return fetch(p, &_nvrtcProgram::cubin, dst); }
