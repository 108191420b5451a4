// Package cuda holds the evidence for the CUDA backend that needs no GPU. Its
// tests run the unchanged binding on the stand-in driver, and give the kernels
// that it renders to NVIDIA's own compiler.
package cuda
