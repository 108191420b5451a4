// The switches and gauges of a stand-in, which package standin calls.

#include <cstdarg>
#include <cstdio>
#include <cstring>

#include "engine.h"

namespace standin {
namespace {

struct Injection {
	long spared, times;
};

// These outlive the library's destructors, because other threads may still be calling when the process exits.
auto& mutex = *new std::recursive_mutex;
auto& settings = *new std::map<std::string, long>;
auto& counts = *new std::map<std::string, long>;
auto& injections = *new std::map<std::string, Injection>;
auto& violations = *new std::deque<std::string>;

}  // namespace

Lock::Lock() { mutex.lock(); }
Lock::~Lock() { mutex.unlock(); }

std::string format(const char* pattern, ...) {
	char text[1024];
	va_list arguments;
	va_start(arguments, pattern);
	vsnprintf(text, sizeof text, pattern, arguments);
	va_end(arguments);
	return text;
}

long setting(const char* name, long usual) {
	auto found = settings.find(name);
	return found == settings.end() ? usual : found->second;
}

bool injected(const char* fault) {
	auto found = injections.find(fault);
	return found != injections.end() && found->second.spared-- <= 0 && found->second.times-- > 0;
}

void count(const std::string& name, long by) { counts[name] += by; }

void violation(const std::string& what) {
	constexpr size_t most = 20;
	if (violations.size() < most) violations.push_back(what);
}

// A binding that finds this symbol lists its devices as emulated.
STANDIN_EXPORT void ingot_standin() {}

STANDIN_EXPORT void standin_set(const char* name, long value) {
	Lock lock;
	settings[name] = value;
}

STANDIN_EXPORT void standin_inject(const char* fault, long spared, long times) {
	Lock lock;
	injections[fault] = {spared, times};
}

STANDIN_EXPORT long standin_count(const char* name) {
	Lock lock;
	return counts[name];
}

// standin_violation moves the oldest violation into text, and reports whether there was one.
STANDIN_EXPORT long standin_violation(char* text, size_t size) {
	Lock lock;
	if (violations.empty()) return false;
	snprintf(text, size, "%s", violations.front().c_str());
	violations.pop_front();
	return true;
}

STANDIN_EXPORT void standin_reset() {
	Lock lock;
	settings.clear();
	injections.clear();
	for (int i = 0; i < most_devices; i++) device(i).failure = Failure::none;
}

}  // namespace standin
