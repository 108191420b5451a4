// Stream capture, by the rules that CUDA and HIP share.

#include <algorithm>
#include <set>

#include "engine.h"

namespace standin {
namespace {

auto& captures = *new std::set<Capture*>;

}  // namespace

Capture::Capture(Device& d, CaptureMode mode) : graph{&d, {}, {}}, mode(mode) { captures.insert(this); }

Capture::~Capture() { captures.erase(this); }

bool may_block() {
	bool allowed = true;
	for (Capture* c : captures) {
		bool own = c->thread == std::this_thread::get_id();
		if (c->mode == CaptureMode::global || (own && c->mode == CaptureMode::thread)) c->invalidated = true, allowed = false;
	}
	return allowed;
}

bool Stream::outside_capture() {
	if (capture) capture->invalidated = true;
	return !capture;
}

bool Stream::may_end_capture() const {
	return capture && (capture->mode == CaptureMode::relaxed || capture->thread == std::this_thread::get_id());
}

std::optional<Graph> Stream::end_capture() {
	auto ended = std::move(capture);
	if (ended->invalidated || injected("capture failure")) return {};
	return std::move(ended->graph);
}

bool Graph::loaded() const {
	return std::all_of(functions.begin(), functions.end(), [](auto& is_loaded) { return is_loaded(); });
}

void Executable::launch(Stream& stream) {
	count("graph launches");
	stream.wait(last);
	for (auto& node : graph.nodes) stream.enqueue(node.work, node.counter);
	last = stream.mark();
}

}  // namespace standin
