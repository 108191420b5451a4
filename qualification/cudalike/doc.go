// Package cudalike holds the evidence for the CUDA and ROCm backends that needs
// no GPU. Its tests run each unchanged binding on its stand-in driver, and give
// the kernels that it renders to the vendor's own compiler. The two backends
// promise the same, so a test runs on both unless its file is named for one.
package cudalike
