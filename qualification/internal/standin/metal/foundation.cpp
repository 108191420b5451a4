#include "objc.h"

namespace objc {

Object* Array::at(NSUInteger index) {
	STANDIN_REQUIRE(index < elements.size(), nullptr);
	return elements[index];
}

namespace {

struct StringClass : Class {
	using Class::Class;
	String* from_utf8(const char* text) {
		STANDIN_REQUIRE(text, nullptr);
		return temporary(text);
	}
};

struct ProcessInfo : Object {
	String* system_version() { return temporary(standin::format("Version %ld.0 (Build stand-in)", macos())); }
};

struct ProcessInfoClass : Class {
	using Class::Class;
	ProcessInfo* current() { return autorelease(new ProcessInfo); }
};

auto& string_class = *new StringClass("NSString");
auto& process_info_class = *new ProcessInfoClass("NSProcessInfo");

Methods foundation_methods = {
    method<&StringClass::from_utf8>("stringWithUTF8String:"),
    method<&String::utf8>("UTF8String"),
    method<&Array::count>("count"),
    method<&Array::at>("objectAtIndex:"),
    method<&Error::code>("code"),
    method<&Error::description>("localizedDescription"),
    method<&ProcessInfoClass::current>("processInfo"),
    method<&ProcessInfo::system_version>("operatingSystemVersionString"),
};

}  // namespace
}  // namespace objc
