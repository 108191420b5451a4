// A workgroup's invocations are fibers on one thread. Each subgroup runs until
// all its lanes reach a barrier, and only then does the next one start: the
// schedule under which a missing barrier does the most harm.

#include <sys/mman.h>

#include <algorithm>
#include <chrono>
#include <cstring>

#include "engine.h"

// standin_switch saves the registers that a call preserves, leaves the stack
// pointer in *from, and returns on the stack to.
extern "C" void standin_switch(void** from, void* to);
asm(R"(
	.pushsection .text
	.p2align 4
standin_switch:
	push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15
	mov %rsp, (%rdi)
	mov %rsi, %rsp
	pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp
	ret
	.popsection
)");

namespace standin {
namespace {

enum class State { at_barrier, gathering, returned };

struct Fiber {
	void* stack_pointer;
	State state;
	int line;

	bool beside(const Fiber& other) const { return state == other.state && line == other.line; }
};

// The state of the running workgroup. It is trivial, since fail does not unwind.
struct {
	const Entry* entry;
	const char* arguments;
	unsigned size;
	bool backwards;
	unsigned local[most_invocations][3];

	Fiber fibers[most_invocations];
	Fiber* current;
	void* scheduler;
	// Lanes that have been resumed fill one table while the rest still read the other.
	unsigned long long gathered[2][64];
	unsigned table;
} group;

template <typename N> N nth(N i, N n) { return group.backwards ? n - 1 - i : i; }

void become(unsigned index) {
	Invocation& self = *group.entry->self;
	memcpy(self.local, group.local[index], sizeof self.local);
	self.index = index;
	self.lane = index & (self.lanes - 1);
}

void suspend(State state, int line) {
	Fiber* fiber = group.current;
	if (!fiber) fail(Failure::illegal_instruction, "it waits by a word that its dialect does not list");
	fiber->state = state;
	fiber->line = line;
	standin_switch(&fiber->stack_pointer, group.scheduler);
}

void barrier(int line) { suspend(State::at_barrier, line); }

const unsigned long long* gather(unsigned long long value, int line) {
	unsigned long long* table = group.gathered[group.table];
	table[group.entry->self->lane] = value;
	suspend(State::gathering, line);
	return table;
}

void invoke() {
	group.entry->call(group.arguments);
	suspend(State::returned, 0);
}

// fresh_stack returns a stack on which standin_switch returns into invoke.
void* fresh_stack(unsigned index) {
	constexpr size_t size = 256 << 10, guard = 64 << 10;
	static char* stacks[most_invocations];
	if (!stacks[index]) {
		void* pages = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
		if (pages == MAP_FAILED) fail(Failure::lost, "the host has no memory for its stacks");
		mprotect(pages, guard, PROT_NONE);
		stacks[index] = static_cast<char*>(pages);
	}
	// Staggered, or the tops of all the stacks would compete for the same few cache sets.
	auto top = reinterpret_cast<void**>(stacks[index] + size - index * 576 % (32 << 10));
	constexpr int saved_registers = 6;
	top[-2] = reinterpret_cast<void*>(invoke);
	return top - 2 - saved_registers;
}

// run_subgroup runs the fibers from first up to end until they return or reach a barrier.
void run_subgroup(unsigned first, unsigned end) {
	Fiber *begin = group.fibers + first, *last = group.fibers + end;
	do {
		for (unsigned i = 0; i < end - first; i++) {
			unsigned index = first + nth(i, end - first);
			become(index);
			group.current = &group.fibers[index];
			standin_switch(&group.scheduler, group.current->stack_pointer);
		}
		group.table ^= 1;
	} while (begin->state == State::gathering && std::all_of(begin, last, [&](Fiber& f) { return f.beside(*begin); }));
	if (std::any_of(begin, last, [](Fiber& f) { return f.state == State::gathering; })) {
		fail(Failure::illegal_instruction, "only some lanes of a subgroup reach a shuffle");
	}
}

void run_fibers(unsigned lanes) {
	for (unsigned i = 0; i < group.size; i++) group.fibers[i].stack_pointer = fresh_stack(i);
	unsigned subgroups = (group.size + lanes - 1) / lanes;
	do {
		for (unsigned i = 0; i < subgroups; i++) {
			unsigned first = nth(i, subgroups) * lanes;
			run_subgroup(first, std::min(first + lanes, group.size));
		}
		if (!std::all_of(group.fibers, group.fibers + group.size, [](Fiber& f) { return f.beside(group.fibers[0]); })) {
			fail(Failure::illegal_instruction, "only some invocations of a workgroup reach a barrier");
		}
	} while (group.fibers[0].state == State::at_barrier);
}

void run_in_turn() {
	group.current = nullptr;
	for (unsigned i = 0; i < group.size; i++) {
		become(nth(i, group.size));
		group.entry->call(group.arguments);
	}
}

void unflatten(uint64_t index, const unsigned extent[3], unsigned position[3]) {
	for (int axis = 0; axis < 3; index /= extent[axis++]) position[axis] = index % extent[axis];
}

}  // namespace

void run(const Launch& l) {
	using clock = std::chrono::steady_clock;
	group.arguments = l.arguments.data();
	group.size = l.workgroup[0] * l.workgroup[1] * l.workgroup[2];
	group.backwards = !group.backwards;
	for (unsigned i = 0; i < group.size; i++) unflatten(i, l.workgroup, group.local[i]);

	Module& module = *l.kernel->module;
	group.entry = &module.entry(*l.kernel, 0);
	uint64_t groups = uint64_t(l.grid[0]) * l.grid[1] * l.grid[2];
	for (uint64_t i = 0; i < groups; i++) {
		auto start = clock::now();
		Invocation& self = *group.entry->self;
		unflatten(nth(i, groups), l.grid, self.group);
		std::copy_n(l.workgroup, 3, self.workgroup);
		std::copy_n(l.grid, 3, self.grid);
		self.lanes = l.lanes;
		self.barrier = barrier;
		self.gather = gather;
		std::fill(group.entry->shared_begin, group.entry->shared_end, char(0xff));
		module.waits ? run_fibers(l.lanes) : run_in_turn();
		group.entry = &module.entry(*l.kernel, std::chrono::duration<double>(clock::now() - start).count());
	}
}

}  // namespace standin
