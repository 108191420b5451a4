// Package metal runs tensors on the GPUs of a Mac. It needs macOS 13 and a GPU
// of the Metal 3 family: any with Apple silicon, AMD's from Vega on, or Intel's
// from UHD 630 on, if it has argument buffers of tier 2.
//
// Building with -tags metal links it, and so does importing it:
//
//	import _ "github.com/ingot/ingot/backend-metal"
//
// It registers the backend "metal", and loads the system's framework only when a
// device is first listed or opened. It needs neither cgo nor Xcode. On other
// systems it lists no devices. GPUs with memory of their own are numbered first.
//
// Metal has no 64-bit floats, so operations on F64 go by way of the host, and are
// counted. Kernels are compiled in the safe maths mode, in which a GPU may still
// flush subnormal floats to zero. macOS keeps what it has compiled. A device
// allocates no more than the working set that Metal recommends for it.
//
// On Apple's GPUs large products use SIMD-group matrices of F32, to which F16 and
// BF16 are widened.
//
// # Beside an application's own Metal code
//
// [AdoptBuffer] and [Handle] share an MTLBuffer in either direction, without a
// copy. The handle that [gpu.Device.AdoptStream] takes is an MTLCommandQueue. The
// one that a kernel.Foreign is given is the stream's open MTLCommandBuffer, to
// which it adds encoders and which it does not commit. Text for kernel.FromCode
// is compiled as MSL 3.2 from macOS 15 on, and as MSL 3.0 before.
//
// # Environment
//
// INGOT_METAL_LIBRARY names one library to load in place of both the Objective-C
// runtime and the framework, on any system. Apple's own MTL_DEBUG_LAYER and
// MTL_SHADER_VALIDATION turn on Metal's checks.
package metal
