// What the engine and a compiled kernel know of each other. Like every prelude
// it includes no system header, which would cost more than the kernel does.
#pragma once

namespace standin {

// Invocation describes the invocation that is running.
struct Invocation {
	unsigned local[3], group[3], workgroup[3], grid[3];
	unsigned index;  // In the workgroup, with the first axis fastest.
	unsigned lane, lanes;

	// Both take the line of the call: invocations that meet must be on the same one.
	void (*barrier)(int line);
	// Waits for the subgroup and returns each lane's value, valid until the next wait.
	const unsigned long long* (*gather)(unsigned long long value, int line);
};

// Signature is the layout of a kernel's parameters, each at its natural alignment.
struct Signature {
	static constexpr unsigned most = 512;
	struct Parameter {
		unsigned offset, size, alignment;
	} parameters[most];
	unsigned count, bytes;
};

// Entry is what a module exports for each kernel, as standin_entry_<name>.
struct Entry {
	void (*call)(const char* arguments);
	void (*describe)(Signature*);
	Invocation* self;
	char *shared_begin, *shared_end;
};

}  // namespace standin
