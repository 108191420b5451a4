// Source text becomes a shared object in STANDIN_KERNELS, the folder that also
// holds the preludes and is named after their content.

#include <dlfcn.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/file.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>

#include "engine.h"

namespace standin {
namespace {

using Flags = std::vector<std::string>;

// The usual flags drop whatever costs compile time. Symbols are left for the loader to find.
const Flags usual = {"-std=c++17", "-w", "-pipe", "-shared", "-fPIC", "-nostdinc", "-nostdlib", "-fvisibility=hidden",
                     "-fno-exceptions", "-fno-rtti", "-fno-asynchronous-unwind-tables", "-fno-stack-protector", "-fno-use-linker-plugin",
                     "-march=x86-64-v3", "-ffp-contract=off", "-fno-math-errno", "-fno-strict-aliasing", "-fmax-errors=10"};
const Flags checked = {"-O0", "-fsanitize=alignment,bounds,signed-integer-overflow,shift-exponent", "-fsanitize-undefined-trap-on-error"};
const Flags optimised = {"-O2"};
constexpr double seconds_before_optimising = 0.3;

// fingerprint is 128-bit FNV-1a.
std::string fingerprint(const std::string& text) {
	using u128 = unsigned __int128;
	u128 hash = u128(0x6c62272e07bb0142) << 64 | 0x62b821756295c58d;
	for (unsigned char c : text) hash = (hash ^ c) * ((u128(1) << 88) + 0x13b);
	return format("%016lx%016lx", uint64_t(hash >> 64), uint64_t(hash));
}

// spawn runs a program, appends all that it prints to log, and reports whether it succeeded.
bool spawn(Flags words, std::string& log) {
	std::vector<char*> argv;
	for (auto& word : words) argv.push_back(word.data());
	argv.push_back(nullptr);
	int ends[2];
	if (pipe2(ends, O_CLOEXEC) != 0) return log += strerror(errno), false;

	posix_spawn_file_actions_t actions;
	posix_spawn_file_actions_init(&actions);
	for (int output : {STDOUT_FILENO, STDERR_FILENO}) posix_spawn_file_actions_adddup2(&actions, ends[1], output);
	pid_t child;
	int error = posix_spawnp(&child, argv[0], &actions, nullptr, argv.data(), environ), status = -1;
	posix_spawn_file_actions_destroy(&actions);
	close(ends[1]);
	char text[4096];
	for (ssize_t n; (n = TEMP_FAILURE_RETRY(read(ends[0], text, sizeof text))) > 0;) log.append(text, n);
	close(ends[0]);
	if (error) return log += words[0] + ": " + strerror(error), false;
	TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
	return status == 0;
}

bool write_file(const std::string& path, const std::string& text) {
	FILE* file = fopen(path.c_str(), "we");
	if (!file) return false;
	bool whole = fwrite(text.data(), 1, text.size(), file) == text.size();
	return fclose(file) == 0 && whole;
}

// A Turn lets one thread, of any process, build a file while the others wait:
// tests that run side by side ask for the same kernels in the same order.
struct Turn {
	explicit Turn(const std::string& target) : path(target + ".lock") {
		if (access(target.c_str(), R_OK) != 0 && (file = open(path.c_str(), O_CREAT | O_RDWR | O_CLOEXEC, 0644)) >= 0) {
			TEMP_FAILURE_RETRY(flock(file, LOCK_EX));
		}
	}
	~Turn() {
		if (file >= 0) unlink(path.c_str()), flock(file, LOCK_UN), close(file);
	}
	std::string path;
	int file = -1;
};

// load returns the library for a translation unit, which it builds unless some process has.
void* load(const std::string& unit, const Flags& level, std::string& log) {
	[[maybe_unused]] static void* libm = dlopen("libm.so.6", RTLD_NOW | RTLD_GLOBAL);
	// With these linker options a library takes two mappings, and not four.
	Flags command = {"g++", "-I" STANDIN_KERNELS, "-Wl,-z,noseparate-code,-z,norelro"};
	std::string key = unit;
	for (const Flags* flags : {&usual, &level}) {
		for (auto& flag : *flags) command.push_back(flag), key += flag;
	}
	std::string path = STANDIN_KERNELS "/" + fingerprint(key) + ".so";
	if (Turn turn(path); access(path.c_str(), R_OK) != 0) {
		std::string draft = path + format(".%d", gettid()), source = draft + ".cpp";
		if (!write_file(source, unit)) return log += source + ": " + strerror(errno), nullptr;
		command.insert(command.end(), {source, "-o", draft});
		bool built = spawn(command, log) && rename(draft.c_str(), path.c_str()) == 0;
		unlink(source.c_str());
		if (!built) return nullptr;
	}
	void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
	if (!library) log += dlerror();
	return library;
}

bool is_word(char c) { return isalnum(static_cast<unsigned char>(c)) || c == '_'; }

// declared returns the name and the bound of each kernel in a source. The name
// is the first word after the keyword that has a parameter list and is not reserved.
std::map<std::string, unsigned> declared(const Dialect& dialect, const std::string& source) {
	std::map<std::string, unsigned> found;
	bool in_declaration = false;
	unsigned bound = 0;
	for (const char* p = source.c_str(); *p;) {
		if (strncmp(p, "//", 2) == 0) p += strcspn(p, "\n");
		if (!is_word(*p)) {
			p += *p != 0;
			continue;
		}
		const char* start = p;
		while (is_word(*p)) p++;
		std::string word(start, p);
		const char* next = p + strspn(p, " \t\n");
		if (word == dialect.entry_keyword) {
			in_declaration = true;
		} else if (*next == '(' && word == dialect.bound_keyword) {
			bound = atoi(next + 1);
		} else if (*next == '(' && in_declaration && word.rfind("__", 0) != 0) {
			found[word] = bound;
			in_declaration = false;
			bound = 0;
		}
	}
	return found;
}

const Entry* lookup(void* library, const std::string& kernel) {
	return static_cast<const Entry*>(dlsym(library, ("standin_entry_" + kernel).c_str()));
}

}  // namespace

std::shared_ptr<Module> Module::compile(const Dialect& dialect, const std::string& source, std::string& log) {
	auto m = std::make_shared<Module>();
	auto bounds = declared(dialect, source);
	m->unit_ = format("#include \"%s\"\n#line 1 \"source\"\n", dialect.prelude) + (dialect.translate ? dialect.translate(source) : source);
	for (auto& [name, bound] : bounds) m->unit_ += "\nSTANDIN_ENTRY(" + name + ")";
	void* library = load(m->unit_, checked, log);
	if (!library) return nullptr;
	m->libraries_.push_back(library);

	for (auto& word : dialect.waiting_words) m->waits |= source.find(word) != std::string::npos;
	for (auto& [name, bound] : bounds) {
		const Entry* code = lookup(library, name);
		Kernel& kernel = m->kernels[name] = {m.get(), name, bound, {}, size_t(code->shared_end - code->shared_begin), code};
		code->describe(&kernel.signature);
	}
	return m;
}

// A process may have only some 65,000 mappings, and a full test run loads more kernels than fit in those.
Module::~Module() {
	for (void* library : libraries_) dlclose(library);
}

const Entry& Module::entry(const Kernel& kernel, double seconds) {
	if ((seconds_ += seconds) > seconds_before_optimising && !optimised_) {
		optimised_ = true;
		std::string log;
		if (void* library = load(unit_, optimised, log)) {
			libraries_.push_back(library);
			for (auto& [name, k] : kernels) k.code = lookup(library, name);
		} else {
			violation("kernel " + kernel.name + " does not compile with optimisation: " + log);
		}
	}
	return *kernel.code;
}

}  // namespace standin
