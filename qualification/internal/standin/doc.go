// Package standin builds libraries that stand in for GPU vendors' drivers, so
// that the production bindings and the rendered kernels can run without a GPU.
// What runs on one is listed as emulated, and proves nothing about hardware.
//
// The C++ under engine is a GPU without a vendor. It compiles kernel text with
// g++ against a header from prelude, and runs each invocation as a fiber. Every
// other folder puts one vendor's API in front of it. A stand-in is at least as
// strict as a real driver:
//
//   - The host faults if it touches device memory. Work that touches freed
//     memory, another device's, or bytes beside an allocation fails its device.
//   - Fresh device and shared memory is poisoned with NaN.
//   - Nothing runs until something waits for it, and then only what it waits for.
//   - Misaligned vectors, signed overflow and divergent barriers fail the device.
//
// Each such misuse also fails the test, whatever the binding makes of it.
//
// Stand-ins need Linux, an amd64 processor with AVX2, and g++ 12 or later. What
// g++ builds is kept in $INGOT_STANDIN_CACHE, or else in ingot-standin under the
// user's cache folder, and may be deleted between runs.
package standin
