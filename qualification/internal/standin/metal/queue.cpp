// Queues, command buffers and events. A committed command buffer runs only when
// something waits for it, polls it again and again, or lets go of it.

#include <algorithm>

#include "metal.h"

namespace mtl {

struct Event : Child {
	using Child::Child;
	uint64_t value() { return now; }
	void set_value(uint64_t v) {
		STANDIN_REQUIRE(v >= now, void());
		now = v;
	}

	// reach runs the first committed command buffer that would signal at least v.
	bool reach(uint64_t v) {
		for (auto s = signals.lower_bound(v); now < v && s != signals.end(); ++s) {
			auto* commands = static_cast<Commands*>(live(s->second));
			if (commands && commands->state == Commands::scheduled) {
				commands->queue->advance(commands);
				break;
			}
		}
		return now >= v;
	}

	ReturnedBool wait(uint64_t v, uint64_t) { return answer(reach(v)); }

	uint64_t now = 0;
	std::map<uint64_t, Commands*> signals;  // Weak references.
};

Queue* Device::new_queue(NSUInteger most) {
	STANDIN_REQUIRE(most > 0, nullptr);
	return new Queue(this, most);
}

Event* Device::new_event() { return standin::injected("no event") ? nullptr : new Event(this); }

Commands* Queue::command_buffer() {
	// Metal blocks until there is room.
	if (uncommitted + committed.size() >= most && !committed.empty()) standin::count("stalls"), advance(committed.front());
	STANDIN_REQUIRE(uncommitted + committed.size() < most, nullptr);
	return autorelease(new Commands(this));
}

void Queue::advance(Commands* last) {
	Ref<Queue> self = this;
	Ref<Commands> goal = last;
	while (goal->state == Commands::scheduled && committed.front()->run()) committed.pop_front();
}

Commands::~Commands() {
	if (state == not_enqueued) queue->uncommitted--;
}

// The one that is left is the queue's.
void Commands::left_to_one() {
	static bool advancing;
	if (state != scheduled || advancing) return;
	advancing = true;
	queue->advance(this);
	advancing = false;
}

// A command buffer that fails does none of its remaining steps, so it signals nothing.
bool Commands::run() {
	constexpr NSInteger page_fault = 3, device_removed = 11;
	auto fail = [&](NSInteger code, const char* text) {
		problem = new Error(code, text);
		release(problem);
	};
	standin::Failure& failure = owner->engine.failure;
	if (standin::injected("lost device")) failure = standin::Failure::lost;
	if (started == 0) started = standin::device_seconds();
	if (doom) fail(doom, "The stand-in was told to fail");
	for (; !steps.empty() && !problem && failure == standin::Failure::none; steps.pop_front()) {
		if (!steps.front()()) return false;
	}
	if (failure == standin::Failure::lost) {
		fail(device_removed, "The device was removed");
	} else if (failure != standin::Failure::none) {
		fail(page_fault, "Caused GPU Address Fault Error");
		failure = standin::Failure::none;
	}
	steps.clear();
	ended = standin::device_seconds();
	state = problem ? failed : completed;
	polls = 0;
	return true;
}

void Commands::wait_for(Event* event, uint64_t value) {
	STANDIN_REQUIRE(recording(), void());
	steps.push_back([event = Ref(event), value] { return event->reach(value); });
}

void Commands::signal(Event* event, uint64_t value) {
	STANDIN_REQUIRE(recording(), void());
	event->signals[value] = this;
	steps.push_back([event = Ref(event), value] { return event->set_value(value), event->signals.erase(value), true; });
}

void Commands::commit() {
	STANDIN_REQUIRE(recording(), void());
	state = scheduled;
	if (standin::injected("failed commands")) doom = standin::setting("command buffer error", 1);
	queue->uncommitted--;
	queue->committed.emplace_back(this);
}

// The status lags behind the events that the command buffer signals.
NSUInteger Commands::status() {
	constexpr unsigned patience = 256;
	if (state == scheduled && ++polls % patience == 0) queue->advance(this);
	return state >= completed && polls++ == 0 ? scheduled : state;
}

static Methods queue_methods = {
    method<&Device::new_queue>("newCommandQueueWithMaxCommandBufferCount:"),
    method<&Device::new_event>("newSharedEvent"),
    method<&Event::value>("signaledValue"),
    method<&Event::set_value>("setSignaledValue:"),
    method<&Event::wait>("waitUntilSignaledValue:timeoutMS:"),
    method<&Queue::command_buffer>("commandBuffer"),
    method<&Commands::wait_for>("encodeWaitForEvent:value:"),
    method<&Commands::signal>("encodeSignalEvent:value:"),
    method<&Commands::commit>("commit"),
    method<&Commands::status>("status"),
    method<&Commands::error>("error"),
    method<&Commands::start_time>("GPUStartTime"),
    method<&Commands::end_time>("GPUEndTime"),
};

}  // namespace mtl
