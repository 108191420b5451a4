// NCCL, for ranks that are processes of one machine. Its functions are defined against
// NVIDIA's own declarations, so a wrong signature does not compile.
//
// It reaches device memory only through the stand-in driver that it is linked with, which
// checks the thread's device, the stream and every address. A collective runs its own stream
// to the end, and no other, and passes data through files. It cannot be left on the stream,
// which would not run until this rank waited for it, while other ranks do.

#pragma GCC visibility push(default)
#include <nccl.h>
#pragma GCC visibility pop

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

#include "driver.h"

struct ncclComm {
	std::string folder;
	int rank, size;
	long device, calls;
	int unfinished = 0;  // The polls until a call that did not block is over.
};

namespace {

using Bytes = std::vector<char>;

std::string last_error;
long communicators;
ncclResult_t link_state = ncclSuccess;
std::atomic<bool> unreachable, stuck;

#define REQUIRE(condition) \
	if (!(condition)) return last_error = std::string(__func__) + " needs " #condition, ncclInvalidUsage

// An ID is a folder's path, and after it a pattern by which every byte must arrive.
char filler(size_t at) { return char(at * 7 + 1); }

// circulate returns what each rank gave, or nothing if one never does.
std::vector<Bytes> circulate(ncclComm& comm, const Bytes& mine) {
	auto file = [&, call = comm.calls++](int rank) { return comm.folder + "/" + std::to_string(call) + "." + std::to_string(rank); };
	std::ofstream(file(comm.rank) + ".part", std::ios::binary).write(mine.data(), mine.size());
	std::filesystem::rename(file(comm.rank) + ".part", file(comm.rank));
	std::vector<Bytes> all;
	for (int rank = 0, polls = 0; rank < comm.size; rank++) {
		for (; !std::filesystem::exists(file(rank)); usleep(1000)) {
			if (++polls > 120'000) return {};
		}
		std::ifstream in(file(rank), std::ios::binary);
		all.emplace_back(std::istreambuf_iterator<char>(in), std::istreambuf_iterator<char>());
	}
	return all;
}

// The environment can make any communicator one that does not block. It must then be polled before its next use.
ncclResult_t started(ncclComm& comm) {
	const char* blocking = getenv("NCCL_COMM_BLOCKING");
	return blocking && *blocking == '0' ? comm.unfinished = 2, ncclInProgress : ncclSuccess;
}

// collective sends size bytes, and receives what combine makes of all the ranks'.
template <typename Combine> ncclResult_t collective(ncclComm_t comm, const void* send, void* receive, size_t size, void* stream, Combine combine) {
	REQUIRE(comm && !comm->unfinished && size > 0 && current_device() == comm->device);
	Bytes mine(size);
	REQUIRE(download(mine, send, stream));
	auto all = circulate(*comm, mine);
	REQUIRE(!all.empty() && std::all_of(all.begin(), all.end(), [&](auto& other) { return other.size() == size; }));
	REQUIRE(upload(receive, combine(all), stream));
	return started(*comm);
}

template <typename T> ncclResult_t all_reduce(const void* send, void* receive, size_t count, ncclRedOp_t op, ncclComm_t comm, void* stream) {
	REQUIRE(op == ncclSum || op == ncclMax || op == ncclMin);
	return collective(comm, send, receive, count * sizeof(T), stream, [&](auto& all) {
		auto* total = reinterpret_cast<T*>(all[0].data());
		for (size_t rank = 1; rank < all.size(); rank++) {
			std::transform(total, total + count, reinterpret_cast<T*>(all[rank].data()), total, [&](T a, T b) {
				return op == ncclSum ? a + b : (op == ncclMax ? a < b : b < a) || std::isnan(a) ? b : a;  // A NaN loses, as in fmax.
			});
		}
		return all[0];
	});
}

}  // namespace

ncclResult_t ncclGetVersion(int* version) { return *version = NCCL_VERSION_CODE, ncclSuccess; }

const char* ncclGetErrorString(ncclResult_t result) { return result == ncclRemoteError ? "remote error" : "invalid usage"; }

const char* ncclGetLastError(ncclComm_t) { return last_error.c_str(); }

ncclResult_t ncclGetUniqueId(ncclUniqueId* id) {
	std::string folder = std::filesystem::temp_directory_path() / "XXXXXX";
	REQUIRE(folder.size() < sizeof id->internal && mkdtemp(folder.data()));
	for (size_t at = 0; at < sizeof id->internal; at++) id->internal[at] = at <= folder.size() ? folder[at] : filler(at);
	return ncclSuccess;
}

ncclResult_t ncclCommInitRank(ncclComm_t* result, int size, ncclUniqueId id, int rank) {
	REQUIRE(rank >= 0 && rank < size && current_device() >= 0);
	ncclComm comm = {std::string(id.internal, strnlen(id.internal, sizeof id.internal)), rank, size, current_device(), 0};
	for (size_t at = comm.folder.size() + 1; at < sizeof id.internal; at++) REQUIRE(id.internal[at] == filler(at));
	REQUIRE(std::filesystem::is_directory(comm.folder));
	for (; unreachable; sleep(1)) stuck = true;
	auto devices = circulate(comm, {char(comm.device)});
	std::sort(devices.begin(), devices.end());
	bool a_device_for_each_rank = std::unique(devices.begin(), devices.end()) - devices.begin() == size;
	REQUIRE(a_device_for_each_rank);
	return communicators++, *result = new ncclComm(comm), started(**result);
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t comm, ncclResult_t* result) {
	REQUIRE(comm);
	return *result = comm->unfinished && --comm->unfinished ? ncclInProgress : link_state, ncclSuccess;
}

ncclResult_t ncclCommAbort(ncclComm_t comm) {
	REQUIRE(current_device() == comm->device);  // Otherwise the real one opens the first card.
	return communicators--, delete comm, ncclSuccess;
}

ncclResult_t ncclCommDestroy(ncclComm_t comm) {
	REQUIRE(link_state == ncclSuccess);  // The real one would hang.
	return ncclCommAbort(comm);
}

ncclResult_t ncclAllReduce(const void* send, void* receive, size_t count, ncclDataType_t type, ncclRedOp_t op, ncclComm_t comm, cudaStream_t stream) {
	switch (type) {
	case ncclInt32: return all_reduce<int32_t>(send, receive, count, op, comm, stream);
	case ncclInt64: return all_reduce<int64_t>(send, receive, count, op, comm, stream);
	case ncclFloat32: return all_reduce<float>(send, receive, count, op, comm, stream);
	case ncclFloat64: return all_reduce<double>(send, receive, count, op, comm, stream);
	default: return last_error = "the stand-in does not know the type", ncclInvalidArgument;
	}
}

ncclResult_t ncclBroadcast(const void* send, void* receive, size_t count, ncclDataType_t type, int root, ncclComm_t comm, cudaStream_t stream) {
	REQUIRE(comm && type == ncclUint8 && root >= 0 && root < comm->size);
	return collective(comm, send, receive, count, stream, [&](auto& all) { return all[root]; });
}

ncclResult_t ncclAllGather(const void* send, void* receive, size_t count, ncclDataType_t type, ncclComm_t comm, cudaStream_t stream) {
	REQUIRE(comm && type == ncclUint8);
	uintptr_t offset = uintptr_t(send) - uintptr_t(receive);
	REQUIRE(offset == comm->rank * count || offset >= comm->size * count);  // In place, or apart.
	return collective(comm, send, receive, count, stream, [&](auto& all) {
		Bytes rows;
		for (auto& row : all) rows.insert(rows.end(), row.begin(), row.end());
		return rows;
	});
}

extern "C" __attribute__((visibility("default"))) long standin_communicators() { return communicators; }

extern "C" __attribute__((visibility("default"))) void standin_break_link() { link_state = ncclRemoteError; }

extern "C" __attribute__((visibility("default"))) void standin_cut_off() { unreachable = true; }

extern "C" __attribute__((visibility("default"))) long standin_stuck() { return stuck; }
