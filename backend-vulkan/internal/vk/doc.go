// Package vk declares the part of the Vulkan API that the backend uses, for
// 64-bit platforms. Names are those of the specification without their Vk, VK_
// or vk; blank fields stand for members that are never read or set. A test
// holds every declaration against the Khronos headers.
//
// Structs refer to one another by typed pointers and never by uintptr, so that
// passing the outermost to a call keeps them all alive and off the stack, which
// may move. Vulkan keeps no pointer that it is given beyond the call.
package vk
