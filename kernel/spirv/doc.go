// Package spirv writes kernels as SPIR-V 1.5 for Vulkan 1.2, and checks modules
// from elsewhere before a driver sees them.
//
// A module has one compute entry point and no descriptors. Its argument block is
// its push constants, and a pointer is a buffer device address, so a tensor of
// any size at any offset needs no binding.
package spirv
