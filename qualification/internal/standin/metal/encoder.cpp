// Encoders. Commands that may overlap run in reverse order. A kernel may reach
// only the buffers that its encoder was told of beforehand, and in private
// storage may write only those that it was told would be written.

#include <sys/mman.h>
#include <xmmintrin.h>

#include <algorithm>
#include <cstring>

#include "metal.h"

namespace mtl {

struct Encoder : Child {
	explicit Encoder(Commands* c) : Child(c->owner), commands(c) { c->encoder = this, standin::count("encoders"); }
	~Encoder() {
		if (open()) standin::violation("an encoder is deallocated without endEncoding"), commands->encoder = nullptr;
	}
	bool open() const { return commands->encoder == this; }

	void flush() {
		for (; !overlapping.empty(); overlapping.pop_back()) commands->steps.push_back(std::move(overlapping.back()));
	}

	void end() {
		STANDIN_REQUIRE(open(), void());
		flush();
		commands->encoder = nullptr;
	}

	Ref<Commands> commands;
	std::vector<Step> overlapping;
};

namespace {

struct BlitEncoder : Encoder {
	using Encoder::Encoder;

	void copy(Buffer* src, NSUInteger src_offset, Buffer* dst, NSUInteger dst_offset, NSUInteger size) {
		STANDIN_REQUIRE(open() && beside(src) && beside(dst), void());
		STANDIN_REQUIRE(size > 0 && (src_offset | dst_offset | size) % 4 == 0, void());
		STANDIN_REQUIRE(size <= src->length() && src_offset <= src->length() - size, void());
		STANDIN_REQUIRE(size <= dst->length() && dst_offset <= dst->length() - size, void());
		standin::count("blits");
		overlapping.push_back([=, src = Ref(src), dst = Ref(dst)] {
			standin::execute(src->owner->engine, "a blit", nullptr, [&] { memcpy(dst->memory->base + dst_offset, src->memory->base + src_offset, size); });
			return true;
		});
	}
};

struct Use {
	Ref<Buffer> buffer;
	bool writes;
};

struct Dispatch {
	Ref<Pipeline> pipeline;
	standin::Launch launch;
	std::shared_ptr<std::vector<Use>> uses;  // The encoder's, of which so many came before:
	size_t declared;

	// The host can always reach shared storage, so no fault would tell that such a
	// buffer is not resident. The arguments are searched for addresses instead.
	void check_addresses() const {
		for (size_t i = 0; i + sizeof(char*) <= launch.arguments.size(); i += sizeof(char*)) {
			char* address;
			memcpy(&address, &launch.arguments[i], sizeof address);
			standin::Allocation* a = standin::find(address);
			if (!a) continue;
			bool resident = false, writes = false;
			for (size_t u = 0; u < declared; u++) {
				if ((*uses)[u].buffer->memory == a) resident = true, writes |= (*uses)[u].writes;
			}
			if (!resident) standin::fail(standin::Failure::illegal_address, "it is given a buffer that useResource: has not made resident");
			if (!writes && a->space == standin::Space::device) {
				standin::admit(*a);
				size_t before = uintptr_t(a->base) % 4096;
				mprotect(a->base - before, before + a->size, PROT_READ);
			}
		}
	}

	bool operator()() const {
		std::vector<standin::Allocation*> resident;
		for (size_t u = 0; u < declared; u++) resident.push_back((*uses)[u].buffer->memory);
		// Apple's GPUs flush subnormal floats, as operands and as results.
		constexpr unsigned flush_subnormals = 0x8040;
		unsigned usual = _mm_getcsr();
		if (pipeline->owner->vendor == Vendor::apple) _mm_setcsr(usual | flush_subnormals);
		standin::execute(pipeline->owner->engine, "kernel " + launch.kernel->name, &resident, [&] { check_addresses(), standin::run(launch); });
		_mm_setcsr(usual);
		return true;
	}
};

struct ComputeEncoder : Encoder {
	ComputeEncoder(Commands* c, bool concurrent) : Encoder(c), concurrent(concurrent) {}

	void set_pipeline(Pipeline* p) {
		STANDIN_REQUIRE(open() && beside(p), void());
		pipeline = p;
	}

	void set_bytes(const char* data, NSUInteger length, NSUInteger index) {
		STANDIN_REQUIRE(open() && data && 0 < length && length <= 4096 && index == 0, void());
		bytes.assign(data, data + length);
	}

	void use_resource(Buffer* buffer, NSUInteger usage) {
		constexpr NSUInteger read = 1, write = 2;
		STANDIN_REQUIRE(open() && beside(buffer) && usage & read && usage <= (read | write), void());
		// Nothing else would order this encoder with others.
		STANDIN_REQUIRE(buffer->tracking() == Buffer::tracked, void());
		uses->push_back({buffer, bool(usage & write)});
	}

	void barrier(NSUInteger scope) {
		constexpr NSUInteger buffers = 1;
		STANDIN_REQUIRE(open() && scope == buffers, void());
		standin::count("barriers");
		flush();
	}

	void dispatch(Size grid, Size group) {
		Size most = owner->max_threads();
		STANDIN_REQUIRE(open() && pipeline && bytes.size() >= pipeline->kernel->signature.bytes, void());
		STANDIN_REQUIRE(group.width <= most.width && group.height <= most.height && group.depth <= most.depth, void());
		STANDIN_REQUIRE(group.width * group.height * group.depth - 1 < pipeline->threads, void());
		STANDIN_REQUIRE(grid.width && grid.height && grid.depth, void());
		STANDIN_REQUIRE((grid.width * group.width | grid.height * group.height | grid.depth * group.depth) <= UINT32_MAX, void());
		standin::count("launches");
		standin::Launch launch = {pipeline->kernel, {unsigned(grid.width), unsigned(grid.height), unsigned(grid.depth)},
		                          {unsigned(group.width), unsigned(group.height), unsigned(group.depth)}, pipeline->lanes, bytes};
		overlapping.push_back(Dispatch{pipeline, std::move(launch), uses, uses->size()});
		if (!concurrent) flush();
	}

	bool concurrent;
	Ref<Pipeline> pipeline;
	std::vector<char> bytes;
	std::shared_ptr<std::vector<Use>> uses = std::make_shared<std::vector<Use>>();
};

}  // namespace

Encoder* Commands::compute_encoder(NSUInteger dispatch_type) {
	constexpr NSUInteger concurrent = 1;
	STANDIN_REQUIRE(recording() && dispatch_type <= concurrent, nullptr);
	return standin::injected("launch failure") ? nullptr : autorelease(new ComputeEncoder(this, dispatch_type == concurrent));
}

Encoder* Commands::blit_encoder() {
	STANDIN_REQUIRE(recording(), nullptr);
	return autorelease(new BlitEncoder(this));
}

static Methods encoder_methods = {
    method<&Commands::compute_encoder>("computeCommandEncoderWithDispatchType:"),
    method<&Commands::blit_encoder>("blitCommandEncoder"),
    method<&Encoder::end>("endEncoding"),
    method<&BlitEncoder::copy>("copyFromBuffer:sourceOffset:toBuffer:destinationOffset:size:"),
    method<&ComputeEncoder::set_pipeline>("setComputePipelineState:"),
    method<&ComputeEncoder::set_bytes>("setBytes:length:atIndex:"),
    method<&ComputeEncoder::use_resource>("useResource:usage:"),
    method<&ComputeEncoder::barrier>("memoryBarrierWithScope:"),
    method<&ComputeEncoder::dispatch>("dispatchThreadgroups:threadsPerThreadgroup:"),
};

}  // namespace mtl
