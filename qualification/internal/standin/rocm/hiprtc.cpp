// hiprtc. Its code objects describe their kernels as the real ones do, and hold
// the source, which the engine compiles when one is loaded.

#include <elf.h>

#include <cstring>

#include "state.h"

struct _hiprtcProgram {
	std::string source, log, image;
};

namespace {

// These write MessagePack, in its forms with 16 bits.
std::string packed(int tag, size_t n) { return {char(tag), char(n >> 8), char(n)}; }
std::string packed_number(size_t n) { return packed(0xcd, n); }
std::string packed_text(const std::string& s) { return packed(0xda, s.size()) + s; }

std::string packed_list(const std::vector<std::string>& items) {
	std::string all = packed(0xdc, items.size());
	for (auto& item : items) all += item;
	return all;
}

std::string packed_map(const std::map<std::string, std::string>& fields) {
	std::string all = packed(0xde, fields.size());
	for (auto& [key, value] : fields) all += packed_text(key) + value;
	return all;
}

std::string packed_argument(const char* kind, size_t offset, size_t size) {
	return packed_map({{".value_kind", packed_text(kind)}, {".offset", packed_number(offset)}, {".size", packed_number(size)}});
}

std::string metadata(const Module& module, const std::string& target, int lanes) {
	std::vector<std::string> kernels;
	for (auto& [name, kernel] : module.kernels) {
		std::vector<std::string> arguments;
		for (unsigned i = 0; i < kernel.signature.count; i++) {
			arguments.push_back(packed_argument("by_value", kernel.signature.parameters[i].offset, kernel.signature.parameters[i].size));
		}
		arguments.push_back(packed_argument("hidden_block_count_x", (kernel.signature.bytes + 7) / 8 * 8, 4));
		kernels.push_back(packed_map({{".name", packed_text(name)}, {".wavefront_size", packed_number(lanes)}, {".args", packed_list(arguments)}}));
	}
	return packed_map({{"amdhsa.target", packed_text("amdgcn-amd-amdhsa--" + target)}, {"amdhsa.kernels", packed_list(kernels)}});
}

template <typename T> std::string bytes_of(const T& x) { return {reinterpret_cast<const char*>(&x), sizeof x}; }

std::string code_object(const std::string& description, const std::string& text) {
	constexpr unsigned metadata_note = 32;
	std::string note = bytes_of(Elf64_Nhdr{sizeof "AMDGPU", unsigned(description.size()), metadata_note}) + std::string("AMDGPU\0", 8) + description;
	Elf64_Ehdr header = {{ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT, standin_abi}, ET_DYN, EM_AMDGPU, EV_CURRENT};
	Elf64_Phdr segments[2] = {{PT_NOTE}, {PT_LOAD}};
	header.e_phoff = sizeof header, header.e_phentsize = sizeof segments[0], header.e_phnum = 2;
	segments[0].p_offset = sizeof header + sizeof segments, segments[0].p_filesz = note.size();
	segments[1].p_offset = header.e_entry = segments[0].p_offset + note.size(), segments[1].p_filesz = text.size() + 1;
	return bytes_of(header) + bytes_of(segments) + note + text + '\0';
}

hiprtcResult measure(hiprtcProgram program, std::string _hiprtcProgram::*text, size_t* size) {
	Lock lock;
	STANDIN_REQUIRE(Handles<_hiprtcProgram>::has(program), HIPRTC_ERROR_INVALID_PROGRAM);
	return *size = (program->*text).size(), HIPRTC_SUCCESS;
}

hiprtcResult fetch(hiprtcProgram program, std::string _hiprtcProgram::*text, char* dst) {
	Lock lock;
	STANDIN_REQUIRE(Handles<_hiprtcProgram>::has(program), HIPRTC_ERROR_INVALID_PROGRAM);
	return memcpy(dst, (program->*text).data(), (program->*text).size()), HIPRTC_SUCCESS;
}

}  // namespace

const Dialect hip_dialect = {"hip.h", "__global__", "__launch_bounds__", {"__syncthreads", "__shfl"}, nullptr};

const char* hiprtcGetErrorString(hiprtcResult result) { return result == HIPRTC_ERROR_COMPILATION ? "HIPRTC_ERROR_COMPILATION" : "HIPRTC_ERROR"; }

hiprtcResult hiprtcCreateProgram(hiprtcProgram* program, const char* source, const char*, int headers, const char**, const char**) {
	Lock lock;
	STANDIN_REQUIRE(source && headers == 0, HIPRTC_ERROR_INVALID_INPUT);
	return *program = Handles<_hiprtcProgram>::add({source}), HIPRTC_SUCCESS;
}

hiprtcResult hiprtcDestroyProgram(hiprtcProgram* program) {
	Lock lock;
	STANDIN_REQUIRE(Handles<_hiprtcProgram>::remove(*program), HIPRTC_ERROR_INVALID_PROGRAM);
	return HIPRTC_SUCCESS;
}

hiprtcResult hiprtcCompileProgram(hiprtcProgram program, int n, const char** words) {
	std::set<std::string> options(words, words + n);
	std::string target;
	long processor = 0;
	{
		Lock lock;
		STANDIN_REQUIRE(Handles<_hiprtcProgram>::has(program), HIPRTC_ERROR_INVALID_PROGRAM);
		for (auto& option : options) {
			if (sscanf(option.c_str(), "--offload-arch=gfx%lx", &processor) == 1) target = option.substr(option.find('=') + 1);
		}
		// Without one, hiprtc would take that of the thread's current device.
		STANDIN_REQUIRE(!target.empty(), HIPRTC_ERROR_INVALID_OPTION);
		// The engine compiles with both, so it would hide their absence.
		STANDIN_REQUIRE(options.count("-ffp-contract=off") && options.count("-fno-strict-aliasing"), HIPRTC_ERROR_INVALID_OPTION);
		count("compiles");
	}
	auto module = Module::compile(hip_dialect, program->source, program->log);
	if (!module) return HIPRTC_ERROR_COMPILATION;
	program->image = code_object(metadata(*module, target, wavefront_of(processor)), target + '\n' + program->source);
	return HIPRTC_SUCCESS;
}

hiprtcResult hiprtcGetProgramLogSize(hiprtcProgram p, size_t* size) { return measure(p, &_hiprtcProgram::log, size); }
hiprtcResult hiprtcGetProgramLog(hiprtcProgram p, char* dst) { return fetch(p, &_hiprtcProgram::log, dst); }
hiprtcResult hiprtcGetCodeSize(hiprtcProgram p, size_t* size) { return measure(p, &_hiprtcProgram::image, size); }
hiprtcResult hiprtcGetCode(hiprtcProgram p, char* dst) { return fetch(p, &_hiprtcProgram::image, dst); }
