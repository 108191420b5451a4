// Package metal holds the tests of the Metal backend. They run it, unchanged,
// against the stand-in for the Objective-C runtime and Metal, and have clang
// check the kernels' address spaces. None of that is Apple's compiler or a GPU.
// The workloads run on the stand-in in their own packages.
package metal
