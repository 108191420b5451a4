// What device.cpp needs of memory.cpp.
#pragma once

#include "engine.h"

namespace standin {

bool is_admitted(const Allocation&);
// shut_admitted protects again all that admit opened, and returns an allocation
// beside which something was written, or null.
const Allocation* shut_admitted();
// locate says where an address lies with respect to the allocations.
std::string locate(const void* address);

}  // namespace standin
