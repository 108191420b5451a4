// An Objective-C world in miniature: objects with counted references, pools, and
// methods found by selector. What would crash a real program is a violation.
//
// A method is a C++ member function with the parameter types that Apple declares,
// so it is the C++ compiler that says where its arguments are expected.
#pragma once

#include <type_traits>
#include <typeinfo>
#include <utility>

#include "../engine/handles.h"

namespace objc {

using NSUInteger = unsigned long;
using NSInteger = long;

// A BOOL comes back in a register's lowest byte, and the rest is left dirty.
using ReturnedBool = uint64_t;
inline ReturnedBool answer(bool b) { return 0x5a5a5a5a5a5a5a00 | b; }

inline long macos() { return standin::setting("macOS", 15); }

// An Object starts with one reference. Its address is never used again.
struct Object {
	Object();
	Object(const Object&) = delete;
	virtual ~Object() = default;
	// left_to_one is called when a release leaves a single reference.
	virtual void left_to_one() {}
	ReturnedBool responds_to(const char* selector);

	long references = 1;
};

// A Class is an object that lasts, and is not counted.
struct Class : Object {
	explicit Class(const char* name);
};

// live returns null unless the pointer is to an object that has not been deallocated.
Object* live(const void*);
void release(Object*);
void add_to_pool(Object*);

template <typename T> T* autorelease(T* object) { return add_to_pool(object), object; }
template <typename T> T* retain(T* object) { return object->references++, object; }

// A Ref is a strong reference.
template <typename T> class Ref {
public:
	Ref(T* object = nullptr) : object_(object ? retain(object) : nullptr) {}
	Ref(const Ref& other) : Ref(other.object_) {}
	~Ref() { if (object_) release(object_); }
	Ref& operator=(Ref other) { return std::swap(object_, other.object_), *this; }
	T* operator->() const { return object_; }
	operator T*() const { return object_; }

private:
	T* object_;
};

struct Method {
	const char* selector;
	void* code;
	bool (*is_of)(Object*);
	bool returns_struct;
	long since;  // The first macOS that has it.
};

// Methods, as a static variable, adds to the table.
struct Methods {
	Methods(std::initializer_list<Method>);
};

// accepts reports whether an argument that should be an object is a live one of the right class.
template <typename T> bool accepts(T argument) {
	if constexpr (std::is_convertible_v<T, const Object*>) return dynamic_cast<T>(live(argument));
	return true;
}

template <auto member, bool locks> struct Implementation;
template <typename R, typename C, typename... A, R (C::*member)(A...), bool locks> struct Implementation<member, locks> {
	static R call(C* self, const char* selector, A... arguments) {
		{
			standin::Lock lock;
			if (!(accepts(arguments) && ...)) return standin::violation(std::string(selector) + " is given nil, a dead object or one of another class"), R();
			if (locks) return (self->*member)(arguments...);
		}
		return (self->*member)(arguments...);
	}
	static bool is_of(Object* object) { return dynamic_cast<C*>(object); }
	static constexpr bool returns_struct = std::is_class_v<R>;
};

// method describes a member function. One that is slow takes the lock for itself.
template <auto member, bool locks = true> Method method(const char* selector, long since = 0) {
	using I = Implementation<member, locks>;
	return {selector, reinterpret_cast<void*>(I::call), I::is_of, I::returns_struct, since};
}

// Foundation (foundation.cpp).

struct String : Object {
	explicit String(std::string text) : text(std::move(text)) {}
	~String() { text.assign(text.size(), '?'); }
	const char* utf8() { return text.c_str(); }

	std::string text;
};

inline String* temporary(std::string text) { return autorelease(new String(std::move(text))); }

struct Array : Object {
	NSUInteger count() { return elements.size(); }
	Object* at(NSUInteger index);

	std::vector<Ref<Object>> elements;
};

struct Error : Object {
	Error(NSInteger number, std::string text) : number(number), text(std::move(text)) {}
	NSInteger code() { return number; }
	String* description() { return temporary(text); }

	NSInteger number;
	std::string text;
};

}  // namespace objc
