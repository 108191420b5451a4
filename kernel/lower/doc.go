// Package lower turns a primitive and its operands into launches of IR kernels,
// for any GPU, from the device's capabilities alone.
//
// A kernel is specialised on what a model keeps fixed: dtypes, the rank left
// after coalescing, which operands can be read as vectors, a class of row
// length or tile, and attention's head size. Sizes, strides, offsets and
// scalars are arguments, so a growing cache of keys compiles nothing, and any
// other size that grows meets only a handful of classes.
//
// Every kernel has a form that fits 128 invocations and 16 KiB of shared memory
// and needs no subgroups, narrow storage or float atomics. Results depend only
// on the operands and the capabilities, never on the order in which workgroups
// run. [Check] says what a device must decline. Where a device has a matrix unit,
// large products use it, if it takes their inputs without narrowing them.
// Quantized weights are decoded in registers, exactly, and the activations that
// they multiply are not rounded. A product of few rows applies a block's scale to
// a short sum, and not to each weight.
//
// # Reading a lowering
//
// Each has three parts. A variant is a small comparable struct that holds all
// that the generated code depends on. A method of lowering chooses the variant
// and binds the arguments; the same calls declare the kernel's parameters the
// first time, so the two cannot disagree. The variant's build method writes the
// body, and sees no operand.
//
// They share a few pieces: a space is a set of dimensions with each operand's
// strides, a run is the few neighbouring elements that an invocation moves at
// once, a tensor loads and stores runs of any dtype, and a team is the
// invocations that fold values together.
package lower
