// Metal's objects. The machine is a Mac with Apple silicon or, by a setting, an
// Intel Mac with an integrated and a discrete GPU.
#pragma once

#include "objc.h"

namespace mtl {

using namespace objc;

struct Size {
	NSUInteger width, height, depth;
};

enum class Vendor { apple, intel, amd };

struct Buffer;
struct Queue;
struct Event;
struct Options;
struct Library;
struct Function;
struct Pipeline;

// device.cpp

struct Device : Object {
	Device(Vendor vendor, standin::Device& engine) : vendor(vendor), engine(engine) {}

	String* name();
	uint64_t registry_id() { return 0x100000000 + int(vendor); }
	ReturnedBool supports_family(NSInteger);
	NSUInteger argument_buffers() { return standin::setting("argument buffers tier", 2) - 1; }
	ReturnedBool has_unified_memory() { return answer(vendor != Vendor::amd); }
	Size max_threads();
	NSUInteger max_threadgroup_memory() { return vendor == Vendor::amd ? 65536 : 32768; }
	NSUInteger max_buffer_length() { return engine.capacity() / 2; }
	uint64_t working_set() { return engine.capacity() / 4 * 3; }
	NSUInteger allocated() { return engine.allocated; }

	Buffer* new_buffer(NSUInteger length, NSUInteger options);
	Queue* new_queue(NSUInteger most);
	Event* new_event();
	Library* new_library(String* source, Options*, Error**);
	Pipeline* new_pipeline(Function*, Error**);

	Vendor vendor;
	standin::Device& engine;
};

// A Child is an object that a device has made.
struct Child : Object {
	explicit Child(Device* d) : owner(d) {}
	Device* device() { return owner; }
	bool beside(const Child* other) const { return &owner->engine == &other->owner->engine; }

	Ref<Device> owner;
};

struct Buffer : Child {
	enum Storage { shared, managed, private_ };
	enum Tracking { untracked = 1, tracked };

	Buffer(Device* d, standin::Allocation* memory, NSUInteger options) : Child(d), memory(memory), options(options) {}
	~Buffer() { standin::release(memory); }
	NSUInteger length() { return memory->size; }
	void* contents();
	uint64_t address() { return uint64_t(memory->base); }
	NSUInteger storage() { return options >> 4 & 15; }
	NSUInteger tracking() { return options >> 8 == untracked ? untracked : tracked; }

	standin::Allocation* memory;
	NSUInteger options;
};

// library.cpp

struct Pipeline : Child {
	using Child::Child;
	NSUInteger max_threads() { return threads; }
	NSUInteger width() { return lanes; }
	NSUInteger threadgroup_memory() { return kernel->shared_bytes; }

	std::shared_ptr<standin::Module> module;
	const standin::Kernel* kernel;
	unsigned threads, lanes;
};

// queue.cpp

struct Commands;
struct Encoder;

struct Queue : Child {
	Queue(Device* d, NSUInteger most) : Child(d), most(most) {}
	Commands* command_buffer();
	// advance runs the committed command buffers up to one, unless an event holds them back.
	void advance(Commands* last);

	NSUInteger most, uncommitted = 0;
	std::deque<Ref<Commands>> committed;
};

// A step is part of a command buffer. It returns false, having done nothing, if it must wait.
using Step = std::function<bool()>;

struct Commands : Child {
	enum Status { not_enqueued = 0, scheduled = 3, completed, failed };

	explicit Commands(Queue* q) : Child(q->owner), queue(q) { q->uncommitted++; }
	~Commands();
	void left_to_one() override;
	// recording reports whether something can be added that is not part of an encoder.
	bool recording() const { return state == not_enqueued && !encoder; }
	// run reports whether the command buffer has ended.
	bool run();

	Encoder* compute_encoder(NSUInteger dispatch_type);
	Encoder* blit_encoder();
	void wait_for(Event*, uint64_t value);
	void signal(Event*, uint64_t value);
	void commit();
	NSUInteger status();
	Error* error() { return problem; }
	double start_time() { return started; }
	double end_time() { return ended; }

	Ref<Queue> queue;
	Encoder* encoder = nullptr;
	std::deque<Step> steps;
	Status state = not_enqueued;
	double started = 0, ended = 0;
	Ref<Error> problem;
	NSInteger doom = 0;  // The error that was injected.
	unsigned polls = 0;
};

}  // namespace mtl
