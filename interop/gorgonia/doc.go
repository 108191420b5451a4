// Package gorgonia shares device memory and streams between ingot and a program
// that uses gorgonia.org/cu, without a copy.
//
// Like Gorgonia's own CUDA support it is built with -tags cuda, and is empty
// otherwise. It needs what gorgonia.org/cu does: cgo, the headers of CUDA 12 (not
// 13), and NVIDIA's driver, without which the program does not start. That is why
// it is a module of its own, which no other part of ingot imports.
//
// Ingot works in each device's primary context. Memory and streams must come from
// that one, as they do after cu.Device.RetainPrimaryCtx, and not from a context
// made by cu.Device.MakeContext or cu.NewContext.
//
// Adopt and AdoptStream bring the program's memory and streams to ingot. Pointer
// and Enqueue give it ingot's.
package gorgonia
