// Package quant computes with GGUF's block formats where they lie.
//
// A product rounds each run of 32 activations to 8 bits and one scale, multiplies
// those by the weight's integers exactly, and adds the scaled results in order of
// depth. One kernel serves any number of rows, and its twins do the same arithmetic.
// So a result's bits depend neither on the other rows, nor on the threads.
package quant

//go:generate env GOWORK=off go run -C ../../gen ./quant -out ../internal/quant/kernels_amd64.s -stubs ../internal/quant/kernels_amd64.go -pkg quant
//go:generate env GOWORK=off go run -C ../../gen ./neon ../internal/quant
