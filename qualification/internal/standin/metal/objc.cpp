#include "objc.h"

#include <cxxabi.h>

#include <string_view>
#include <unordered_set>

// As in the real runtime, sending is a jump to the method with every argument
// where the caller put it. The stret form has the result's address first.
asm(R"(
	.macro STANDIN_SEND name, self, selector, stret
	.globl \name
	.type \name, @function
\name:
	push %rdi; push %rsi; push %rdx; push %rcx; push %r8; push %r9; push %rax
	mov \self, %rdi
	mov \selector, %rsi
	mov $\stret, %edx
	call standin_find_method
	mov %rax, %r11
	pop %rax; pop %r9; pop %r8; pop %rcx; pop %rdx; pop %rsi; pop %rdi
	jmp *%r11
	.endm
	.pushsection .text
	STANDIN_SEND objc_msgSend, %rdi, %rsi, 0
	STANDIN_SEND objc_msgSend_stret, %rsi, %rdx, 1
	.popsection
)");

namespace objc {
namespace {

using standin::violation;

struct World {
	std::unordered_set<const void*> objects, selectors;
	std::set<std::string> names;
	std::map<std::string, Class*> classes;
	std::multimap<std::string_view, Method> methods;
};

// It is made on first use, since static variables of other files add to it.
World& world() {
	static World& w = *new World;
	return w;
}

thread_local std::vector<std::vector<Object*>> pools;

std::string class_of(Object* object) {
	char* text = abi::__cxa_demangle(typeid(*object).name(), nullptr, nullptr, nullptr);
	std::string name = text;
	free(text);
	return name;
}

const Method* lookup(Object* object, const char* selector) {
	auto [first, last] = world().methods.equal_range(selector);
	for (; first != last; ++first) {
		if (first->second.is_of(object) && first->second.since <= macos()) return &first->second;
	}
	return nullptr;
}

uintptr_t nothing() { return 0; }

const Method* resolve(const void* receiver, const char* selector, bool stret) {
	STANDIN_REQUIRE(world().selectors.count(selector), nullptr);
	if (pools.empty()) violation(standin::format("%s is sent on a thread without an autorelease pool", selector));
	if (!receiver) return nullptr;
	Object* object = live(receiver);
	if (!object) return violation(standin::format("%s is sent to something that is not a live object", selector)), nullptr;
	const Method* found = lookup(object, selector);
	if (!found) return violation(standin::format("%s does not know %s on macOS %ld", class_of(object).c_str(), selector, macos())), nullptr;
	STANDIN_REQUIRE(found->returns_struct == stret, nullptr);
	return found;
}

Methods object_methods = {method<&Object::responds_to>("respondsToSelector:")};

}  // namespace

Object::Object() {
	world().objects.insert(this);
	standin::count("live handles");
}

ReturnedBool Object::responds_to(const char* selector) {
	STANDIN_REQUIRE(world().selectors.count(selector), answer(false));
	return answer(lookup(this, selector));
}

Class::Class(const char* name) {
	world().classes[name] = this;
	standin::count("live handles", -1);
}

Methods::Methods(std::initializer_list<Method> list) {
	for (const Method& m : list) world().methods.emplace(m.selector, m);
}

Object* live(const void* pointer) { return world().objects.count(pointer) ? static_cast<Object*>(const_cast<void*>(pointer)) : nullptr; }

void release(Object* object) {
	if (!live(object) || dynamic_cast<Class*>(object)) return violation("an object is released more often than it was retained");
	if (--object->references == 1) return object->left_to_one();
	if (object->references > 0) return;
	world().objects.erase(object);
	standin::count("live handles", -1);
	object->~Object();
}

void add_to_pool(Object* object) {
	if (!pools.empty()) pools.back().push_back(object);
}

extern "C" __attribute__((used)) void* standin_find_method(const void* receiver, const char* selector, int stret) {
	standin::Lock lock;
	const Method* found = resolve(receiver, selector, stret);
	return found ? found->code : reinterpret_cast<void*>(nothing);
}

STANDIN_EXPORT Class* objc_getClass(const char* name) {
	standin::Lock lock;
	auto found = world().classes.find(name);
	return found == world().classes.end() ? nullptr : found->second;
}

STANDIN_EXPORT const char* sel_registerName(const char* name) {
	standin::Lock lock;
	const char* selector = world().names.insert(name).first->c_str();
	world().selectors.insert(selector);
	return selector;
}

STANDIN_EXPORT Object* objc_retain(Object* object) {
	standin::Lock lock;
	if (!object) return nullptr;
	STANDIN_REQUIRE(live(object), nullptr);
	return retain(object);
}

STANDIN_EXPORT void objc_release(Object* object) {
	standin::Lock lock;
	if (pools.empty()) violation("an object is released on a thread without an autorelease pool");
	if (object) release(object);
}

// A pool's token tells both its thread and its depth.
STANDIN_EXPORT uintptr_t objc_autoreleasePoolPush() {
	standin::Lock lock;
	standin::count("live handles");
	pools.emplace_back();
	return uintptr_t(&pools) + pools.size();
}

STANDIN_EXPORT void objc_autoreleasePoolPop(uintptr_t token) {
	standin::Lock lock;
	STANDIN_REQUIRE(!pools.empty() && token == uintptr_t(&pools) + pools.size(), void());
	for (auto& pool = pools.back(); !pool.empty();) {
		Object* object = pool.back();
		pool.pop_back();
		release(object);
	}
	pools.pop_back();
	standin::count("live handles", -1);
}

}  // namespace objc
