#include <chrono>
#include <cstring>

#include "engine.h"

namespace standin {

void Mark::reach() const {
	while (stream && stream->done_ < position) {
		auto work = std::move(stream->pending_.front());
		stream->pending_.pop_front();
		stream->done_++;
		if (stream->device.failure == Failure::none) work();
	}
}

bool Mark::reached() const { return !stream || stream->done_ >= position; }

bool Mark::poll() const {
	constexpr unsigned patience = 4;
	if (reached()) return true;
	if (++stream->polls_ % patience != 0) return false;
	reach();
	return true;
}

void Stream::enqueue(std::function<void()> work, const char* counter) {
	if (capture) return capture->graph.nodes.push_back({std::move(work), counter});
	if (counter) count(counter);
	if (injected("lost device")) work = [&d = device] { d.failure = Failure::lost; };
	pending_.push_back(std::move(work));
}

void Stream::launch(Launch launch) {
	auto name = "kernel " + launch.kernel->name;
	auto kept = launch.kernel->module->shared_from_this();
	enqueue([&d = device, name, kept, launch = std::move(launch)] { execute(d, name, nullptr, [&] { run(launch); }); }, "launches");
}

void Stream::copy(void* dst, const void* src, size_t size) {
	enqueue([=, &d = device] {
		execute(d, "a copy", nullptr, [&] {
			for (const void* side : {static_cast<const void*>(dst), src}) {
				if (Allocation* a = find(side, size)) admit(*a);
			}
			memcpy(dst, src, size);
		});
	});
}

double device_seconds() { return 1e6 + std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count(); }

std::shared_ptr<double> Stream::stamp() {
	auto time = std::make_shared<double>();
	pending_.push_back([time] { *time = device_seconds(); });
	return time;
}

void Stream::wait(Mark mark) {
	pending_.push_back([mark] { mark.reach(); });
}

}  // namespace standin
