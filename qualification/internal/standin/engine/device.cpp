// Work runs on the calling thread, under a signal handler that opens the memory
// it may touch and turns any other fault into the failure of its device. Signals
// from anywhere else go to the handler that was there before, which is Go's.

#include <pthread.h>
#include <setjmp.h>
#include <signal.h>

#include <algorithm>
#include <atomic>

#include "protection.h"

namespace standin {
namespace {

struct {
	std::atomic<pthread_t> thread{};  // Zero between executions.
	Device* device;
	const std::vector<Allocation*>* resident;
	sigjmp_buf escape;
	const char* reason;  // Null for a bad address.
	const void* address;
} running;

struct sigaction previous[NSIG];

bool may_touch(Allocation* a) {
	auto* resident = running.resident;
	return a->owner == running.device && (!resident || std::count(resident->begin(), resident->end(), a));
}

void handle(int signal, siginfo_t* info, void* context) {
	if (running.thread != pthread_self()) return previous[signal].sa_sigaction(signal, info, context);
	if (signal == SIGFPE) fail(Failure::illegal_instruction, "an integer division is undefined");
	if (signal == SIGILL) {
		fail(Failure::illegal_instruction, "undefined behaviour: a misaligned access, an index outside a shared array, "
		                                   "a lane outside the subgroup, signed overflow or too wide a shift");
	}
	Allocation* a = find(info->si_addr);
	if (a && !is_admitted(*a) && may_touch(a)) return admit(*a);
	running.address = info->si_addr;
	fail(Failure::illegal_address, nullptr);
}

// This runs at load, which package dynlib keeps apart from the calls after which it
// puts handlers back. At any later moment such a call might be under way.
__attribute__((constructor)) void install_handler() {
	struct sigaction action = {};
	action.sa_sigaction = handle;
	action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART;  // As Go requires of foreign handlers.
	sigfillset(&action.sa_mask);
	for (int signal : {SIGSEGV, SIGBUS, SIGILL, SIGFPE}) {
		sigaction(signal, nullptr, &previous[signal]);
		sigaction(signal, &action, nullptr);
	}
}

}  // namespace

Device& device(int index) {
	static Device devices[most_devices] = {{0}, {1}};
	return devices[index];
}

void fail(Failure failure, const char* reason) {
	running.device->failure = failure;
	running.reason = reason;
	siglongjmp(running.escape, 1);
}

void execute(Device& d, const std::string& name, const std::vector<Allocation*>* resident, const std::function<void()>& work) {
	running.device = &d;
	running.resident = resident;
	running.thread = pthread_self();
	if (sigsetjmp(running.escape, true) == 0) {
		work();
	} else {
		violation(name + ": " + (running.reason ? running.reason : "it touches " + locate(running.address)));
	}
	running.thread = {};
	if (const Allocation* a = shut_admitted()) {
		d.failure = Failure::illegal_address;
		violation(format("%s: it writes just outside an allocation of %zu bytes", name.c_str(), a->size));
	}
}

}  // namespace standin
