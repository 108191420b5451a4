// A GPU without a vendor: memory, kernels, streams and failure. A stand-in
// driver puts its vendor's API in front of these.
//
// Everything but Module::compile needs the caller to hold a Lock.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "../prelude/abi.h"

#define STANDIN_EXPORT extern "C" __attribute__((visibility("default")))

namespace standin {

// What tests set and read (control.cpp).

struct Lock {
	Lock();
	~Lock();
	Lock(const Lock&) = delete;
};

std::string format(const char* pattern, ...) __attribute__((format(printf, 1, 2)));
// setting returns what a test has set under the name, or else usual.
long setting(const char* name, long usual);
// injected reports whether a test wants this chance of the named fault taken.
bool injected(const char* fault);
// count adds to a number that tests can read.
void count(const std::string& name, long by = 1);
// violation notes a misuse of the driver. It fails the test even if the caller ignores the error.
void violation(const std::string& what);

// Devices (device.cpp).

// A Failure ends a device's work until the test is over.
enum class Failure { none, illegal_address, illegal_instruction, lost };

struct Allocation;

struct Device {
	int index;
	Failure failure = Failure::none;
	size_t allocated = 0;

	size_t capacity() const { return setting("memory", 8L << 30); }
};

constexpr int most_devices = 2;
inline int device_count() { return setting("devices", most_devices); }
Device& device(int index);

// execute runs work as the device would: it may touch that device's memory, or
// only what is resident if that is not null. Anything else fails the device.
void execute(Device&, const std::string& name, const std::vector<Allocation*>* resident, const std::function<void()>& work);
// fail abandons the work that execute is running, without unwinding it.
[[noreturn]] void fail(Failure, const char* reason);

// Memory (memory.cpp).

enum class Space {
	device,  // The host faults if it touches this.
	host,    // Pinned or unified: the host and every device may touch it.
};

// An Allocation starts poisoned, and lies between guard pages.
struct Allocation {
	char* base;
	size_t size;
	Space space;
	Device* owner;
};

// allocate returns null if the device is full or "out of memory" is injected.
Allocation* allocate(Device&, size_t size, Space, size_t alignment);
// release makes the addresses fault for the rest of the process.
void release(Allocation*);
// find returns the allocation that holds all of the bytes, or null.
Allocation* find(const void* address, size_t size = 1);
// admit lets the work that execute is running touch an allocation of any device.
void admit(Allocation&);

// Kernels (module.cpp, launch.cpp).

struct Dialect {
	const char* prelude;        // A file in prelude/.
	const char* entry_keyword;  // It precedes a kernel's name, as __global__ does.
	const char* bound_keyword;  // Its argument, before the name, is the largest workgroup.
	// A module that has none of these words runs without fibers.
	std::vector<std::string> waiting_words;
	// translate rewrites what no prelude can make g++ accept, and keeps the lines. It may be null.
	std::string (*translate)(const std::string& source);
};

class Module;

struct Kernel {
	Module* module;
	std::string name;
	unsigned bound;  // 0 if the source gives none.
	Signature signature;
	size_t shared_bytes;  // Of the whole module.
	const Entry* code;
};

// A Module is first built with checks for undefined behaviour, and again with
// optimisation once it has run for longer than that takes. Both are kept on disk.
class Module : public std::enable_shared_from_this<Module> {
public:
	// compile returns null if the source has errors, which are then in log.
	static std::shared_ptr<Module> compile(const Dialect&, const std::string& source, std::string& log);
	~Module();

	std::map<std::string, Kernel> kernels;
	bool waits = false;

	// entry returns a kernel's code, given the time that the module has run since the last call.
	const Entry& entry(const Kernel&, double seconds);

private:
	std::string unit_;  // The text that g++ compiles.
	std::vector<void*> libraries_;
	bool optimised_ = false;
	double seconds_ = 0;
};

struct Launch {
	const Kernel* kernel;
	unsigned grid[3], workgroup[3];
	unsigned lanes;  // In a subgroup; at most 64.
	std::vector<char> arguments;
};

constexpr unsigned most_invocations = 1024;

// run does a launch, within execute. Successive ones take workgroups and
// invocations in opposite orders, so that a kernel cannot lean on either.
void run(const Launch&);

// Streams and graphs (stream.cpp, graph.cpp).

class Stream;

// A Mark is a point in a stream, which is what an event records. The empty one has been reached.
struct Mark {
	std::shared_ptr<Stream> stream;
	uint64_t position = 0;

	// reach does the work before the mark, and only what that waits for besides.
	void reach() const;
	bool reached() const;
	// poll reports whether the mark has been reached, which takes several polls.
	bool poll() const;
};

// device_seconds reads the clock of every device, which is far from the host's.
double device_seconds();

// A Graph is a chain of captured work, which holds copies of its arguments.
struct Graph {
	struct Node {
		std::function<void()> work;
		const char* counter;
	};

	Device* device;
	std::vector<Node> nodes;
	std::vector<std::function<bool()>> functions;  // Each reports whether a kernel's module is still loaded.

	bool loaded() const;
};

// An Executable is a graph that can be launched. A launch follows the one before, on any stream.
struct Executable {
	Graph graph;
	Mark last;

	void launch(Stream&);
};

// A CaptureMode says which threads may not allocate or free during a capture: all, its own, or none.
enum class CaptureMode { global, thread, relaxed };

struct Capture {
	Capture(Device&, CaptureMode);
	~Capture();

	Graph graph;
	CaptureMode mode;
	std::thread::id thread = std::this_thread::get_id();
	bool invalidated = false;
};

// may_block reports whether the calling thread may allocate or free. It invalidates the captures that forbid that.
bool may_block();

// A Stream does nothing until something waits for it.
class Stream : public std::enable_shared_from_this<Stream> {
public:
	explicit Stream(Device& d) : device(d) {}
	Device& device;

	std::unique_ptr<Capture> capture;  // While there is one, it takes what is enqueued.

	// outside_capture is for a call that a capture forbids, and invalidates any.
	bool outside_capture();
	bool may_end_capture() const;
	// end_capture returns nothing if it was invalidated, or "capture failure" is injected.
	std::optional<Graph> end_capture();

	// enqueue adds work that is dropped if the device has failed, and adds to any counter. It may inject "lost device".
	void enqueue(std::function<void()> work, const char* counter = nullptr);
	void launch(Launch);
	// copy reads and writes when its turn comes. Either side may be any allocation, or neither.
	void copy(void* dst, const void* src, size_t size);
	void wait(Mark);
	// stamp returns where device_seconds is put when its turn comes.
	std::shared_ptr<double> stamp();
	Mark mark() { return {shared_from_this(), done_ + pending_.size()}; }

private:
	friend Mark;
	std::deque<std::function<void()>> pending_;
	uint64_t done_ = 0;
	unsigned polls_ = 0;
};

// BLAS (gemm.cpp).

enum class Element { f16, bf16, f32, f64 };

// A Matrix is a batch of column-major matrices, as stored.
struct Matrix {
	void* data;
	Element element;
	int64_t leading, stride;  // In elements: between columns, and between matrices.
};

// Gemm is d = alpha·op(a)·op(b) + beta·c, where d is m × n. With beta 0, c is not read.
struct Gemm {
	int64_t m, n, k, batch;
	bool transpose_a, transpose_b;
	double alpha, beta;
	Matrix a, b, c, d;
};

// multiply enqueues a product. "wrong product" may be injected.
void multiply(Stream&, const Gemm&);

}  // namespace standin
