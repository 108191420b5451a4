// An allocation ends as close to a guard page as its alignment allows, and the
// rest of its pages hold a canary. Device memory is mapped without access, and
// is opened only while work that has touched it is running.

#include <sys/mman.h>

#include <algorithm>
#include <cstring>

#include "protection.h"

namespace standin {
namespace {

constexpr size_t page = 4096, guard = 16 * page;
constexpr char canary = 0x5a;
// All ones is NaN in every float type. Poisoning more than this would only make large tests slow.
constexpr char poison = char(0xff);
constexpr size_t most_poisoned = 4 << 20;

struct Mapping : Allocation {
	char *first, *last;  // The pages between the guards.
	bool admitted;

	void protect(int access) const { mprotect(first, last - first, access); }

	bool intact() const {
		auto is_canary = [](char c) { return c == canary; };
		return std::all_of(first, base, is_canary) && std::all_of(base + size, last, is_canary);
	}

	void set_canaries() const {
		std::fill(first, base, canary);
		std::fill(base + size, last, canary);
	}
};

auto& mappings = *new std::map<const char*, Mapping>;  // By base.
auto& admitted = *new std::vector<Mapping*>;

size_t round_up(size_t n, size_t multiple) { return (n + multiple - 1) / multiple * multiple; }

char* reserve(char* at, size_t size) {
	void* p = mmap(at, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (at ? MAP_FIXED : 0), -1, 0);
	return p == MAP_FAILED ? nullptr : static_cast<char*>(p);
}

}  // namespace

Allocation* allocate(Device& owner, size_t size, Space space, size_t alignment) {
	if (injected("out of memory") || size > owner.capacity() || owner.allocated > owner.capacity() - size) return nullptr;
	size_t padded = round_up(size, alignment), pages = round_up(padded, page);
	char* region = reserve(nullptr, guard + pages + guard);
	if (!region) return nullptr;

	char *first = region + guard, *last = first + pages, *base = last - padded;
	Mapping& m = mappings[base] = {{base, size, space, &owner}, first, last, false};
	m.protect(PROT_READ | PROT_WRITE);
	m.set_canaries();
	memset(base, poison, std::min(size, most_poisoned));
	if (space == Space::device) m.protect(PROT_NONE);
	owner.allocated += size;
	count("live allocations");
	return &m;
}

void release(Allocation* allocation) {
	auto& m = static_cast<Mapping&>(*allocation);
	if (m.space == Space::host && !m.intact()) violation(format("something was written beside %zu bytes of host memory", m.size));
	reserve(m.first, m.last - m.first);
	m.owner->allocated -= m.size;
	count("live allocations", -1);
	mappings.erase(m.base);
}

Allocation* find(const void* address, size_t size) {
	auto after = mappings.upper_bound(static_cast<const char*>(address));
	if (after == mappings.begin()) return nullptr;
	Mapping* m = &std::prev(after)->second;
	size_t offset = static_cast<const char*>(address) - m->base;
	return offset < m->size && size <= m->size - offset ? m : nullptr;
}

bool is_admitted(const Allocation& a) { return a.space == Space::host || static_cast<const Mapping&>(a).admitted; }

void admit(Allocation& allocation) {
	if (is_admitted(allocation)) return;
	auto& m = static_cast<Mapping&>(allocation);
	m.protect(PROT_READ | PROT_WRITE);
	m.admitted = true;
	admitted.push_back(&m);
}

const Allocation* shut_admitted() {
	const Allocation* overrun = nullptr;
	for (Mapping* m : admitted) {
		if (!m->intact()) {
			overrun = m;
			m->set_canaries();
		}
		m->protect(PROT_NONE);
		m->admitted = false;
	}
	admitted.clear();
	return overrun;
}

std::string locate(const void* address) {
	for (auto& [base, m] : mappings) {
		if (m.first - guard <= address && address < m.last + guard) {
			return format("byte %td of an allocation of %zu on device %d", static_cast<const char*>(address) - base, m.size, m.owner->index);
		}
	}
	return format("%p, which is in no allocation", address);
}

}  // namespace standin
