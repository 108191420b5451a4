#pragma once

#include <set>

#include "engine.h"

namespace standin {

// Handles are the objects of one type that a driver has given out and that are not yet destroyed.
template <typename T> class Handles {
public:
	static T* add(T object) {
		count("live handles");
		return *live().insert(new T(std::move(object))).first;
	}

	static bool has(const T* handle) { return live().count(handle); }

	// remove reports whether the handle was live.
	static bool remove(const T* handle) {
		auto found = live().find(handle);
		if (found == live().end()) return false;
		count("live handles", -1);
		live().erase(found);
		delete handle;
		return true;
	}

private:
	static auto& live() {
		static auto& all = *new std::set<T*, std::less<>>;
		return all;
	}
};

}  // namespace standin

// STANDIN_REQUIRE returns the driver's error, and notes a violation, unless the condition holds.
#define STANDIN_REQUIRE(condition, error) \
	if (!(condition)) return standin::violation(standin::format("%s needs %s", __func__, #condition)), error
