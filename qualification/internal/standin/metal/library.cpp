// From MSL text to a pipeline.

#include <cstring>

#include "metal.h"

namespace mtl {

// Options start as Metal's do in a Go program: fast, and older than Metal 3.
struct Options : Object {
	enum { safe_mode = 0, fast_mode = 2, fast_functions = 0, precise_functions = 1 };

	void set_language(NSUInteger version) { language = version; }
	void set_fast_math(signed char fast) { mode = fast ? fast_mode : safe_mode, functions = fast ? fast_functions : precise_functions; }
	void set_mode(NSInteger m) { mode = m; }
	void set_functions(NSInteger f) { functions = f; }

	NSUInteger language = 2 << 16 | 4;
	NSInteger mode = fast_mode, functions = fast_functions;
};

struct Function : Child {
	using Child::Child;

	std::shared_ptr<standin::Module> module;
	const standin::Kernel* kernel;
};

struct Library : Child {
	using Child::Child;

	Function* new_function(String* name) {
		auto found = module->kernels.find(name->text);
		if (found == module->kernels.end()) return nullptr;
		auto* f = new Function(owner);
		f->module = module, f->kernel = &found->second;
		return f;
	}

	std::shared_ptr<standin::Module> module;
};

namespace {

// translate does for g++ what prelude/msl.h cannot.
std::string translate(const std::string& source) {
	std::string out;
	for (size_t start = 0, end; start < source.size(); start = end) {
		end = std::min(source.find('\n', start), source.size() - 1) + 1;
		std::string line = source.substr(start, end - start);
		size_t first = std::min(line.find_first_not_of(" \t"), line.size());
		auto begins = [&](const char* text) { return line.compare(first, strlen(text), text) == 0; };
		if (begins("#include <metal_stdlib>")) line = "\n";
		else if (begins("threadgroup ") && line.find_first_of("*&") == std::string::npos) line.insert(first, "STANDIN_SHARED ");
		for (const char* attribute : {"[[buffer(", "[[thread"}) {
			for (size_t open, close; (close = line.find("]]", open = line.find(attribute))) != std::string::npos;) {
				line.erase(close, 2).replace(open, 2, "= standin::");
			}
		}
		out += line;
	}
	return out;
}

const standin::Dialect& dialect = *new standin::Dialect{"msl.h", "kernel", "max_total_threads_per_threadgroup", {"threadgroup_barrier", "simd"}, translate};

struct OptionsClass : Class {
	using Class::Class;
	Options* make() { return new Options; }
};

auto& options_class = *new OptionsClass("MTLCompileOptions");

bool usable(const Options& o) {
	NSUInteger major = o.language >> 16, minor = o.language & 0xffff;
	STANDIN_REQUIRE(major == 3 && long(minor) <= std::min(macos() - 13, 2L), false);
	STANDIN_REQUIRE(o.mode == Options::safe_mode && o.functions == Options::precise_functions, false);
	return true;
}

}  // namespace

Library* Device::new_library(String* source, Options* options, Error** error) {
	constexpr NSInteger compile_failure = 3, compile_warning = 4;
	std::string log;
	auto module = standin::Module::compile(dialect, source->text, log);
	standin::Lock lock;
	if (!usable(*options)) return nullptr;
	if (standin::injected("compiler failure")) module = nullptr, log = "Compilation failed due to an interrupted connection";
	// A library may come with an error, which then holds only warnings.
	if (error) *error = autorelease(module ? new Error(compile_warning, "Compilation succeeded with warnings") : new Error(compile_failure, log));
	if (!module) return nullptr;
	auto* library = new Library(this);
	library->module = module;
	return library;
}

Pipeline* Device::new_pipeline(Function* function, Error** error) {
	STANDIN_REQUIRE(&function->owner->engine == &engine, nullptr);
	const standin::Kernel& kernel = *function->kernel;
	if (kernel.shared_bytes > max_threadgroup_memory()) {
		if (error) *error = autorelease(new Error(3, standin::format("Threadgroup memory size (%zu) exceeds the maximum", kernel.shared_bytes)));
		return nullptr;
	}
	auto* p = new Pipeline(this);
	p->module = function->module, p->kernel = &kernel;
	// A kernel that states its threads is compiled to fit them. Another gets what its registers leave.
	p->threads = kernel.bound ? kernel.bound : standin::setting("pipeline threads", max_threads().width);
	// Only Apple's GPUs keep to one width.
	p->lanes = vendor == Vendor::apple ? standin::setting("SIMD width", 32) : (vendor == Vendor::amd ? 32 : 8) << kernel.name.size() % 2;
	return p;
}

static Methods library_methods = {
    method<&OptionsClass::make>("new"),
    method<&Options::set_language>("setLanguageVersion:"),
    method<&Options::set_fast_math>("setFastMathEnabled:"),
    method<&Options::set_mode>("setMathMode:", 15),
    method<&Options::set_functions>("setMathFloatingPointFunctions:", 15),
    method<&Device::new_library, false>("newLibraryWithSource:options:error:"),
    method<&Library::new_function>("newFunctionWithName:"),
    method<&Device::new_pipeline>("newComputePipelineStateWithFunction:error:"),
    method<&Pipeline::max_threads>("maxTotalThreadsPerThreadgroup"),
    method<&Pipeline::width>("threadExecutionWidth"),
    method<&Pipeline::threadgroup_memory>("staticThreadgroupMemoryLength"),
};

}  // namespace mtl
