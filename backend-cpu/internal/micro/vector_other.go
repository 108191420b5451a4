//go:build !(amd64 || arm64) || noasm

package micro

import (
	"unsafe"

	"github.com/ingot/ingot/backend-cpu/internal/isa"
)

// Without assembly the level is always portable, so none of these is called.

const noAssembly = "micro: this build has no vector kernels"

func (Kernels[T]) vectorTile(*Product[T], int, int, *prefetch) { panic(noAssembly) }
func (Kernels[T]) vectorCopy(unsafe.Pointer, *Panels, *Matrix) { panic(noAssembly) }
func (Kernels[T]) vectorDots(_, _, _ *Matrix, _ int)           { panic(noAssembly) }
func (Kernels[T]) vectorCombine(_, _, _ Matrix)                { panic(noAssembly) }
func (Kernels[T]) vectorRaise(_, _ []T)                        { panic(noAssembly) }
func (Kernels[T]) vectorScale(_, _ []T)                        { panic(noAssembly) }
func (Kernels[T]) vectorExponentiate(_, _, _ []T)              { panic(noAssembly) }
func (Kernels[T]) vectorWeigh(_, _ []T, _ []int, _ []T, _ T)   { panic(noAssembly) }
func vectorPeak(isa.Level, int)                                { panic(noAssembly) }
