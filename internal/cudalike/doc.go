// Package cudalike is what the CUDA and ROCm backends have in common. HIP's
// module API, hiprtc and hipBLAS mirror CUDA's driver API, NVRTC and cuBLAS, so
// memory, kernels, queues, graphs, compiling and the translation of a matrix
// product are written once, over a table of entry points.
//
// A backend keeps what differs: finding its libraries, describing its cards,
// making a device current, the meaning of its errors, and its BLAS calls.
package cudalike
