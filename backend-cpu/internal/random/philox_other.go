//go:build !amd64 || noasm

package random

// Without assembly for amd64 the level is below AVX2, so neither of these is called.

const noAssembly = "random: this build has no vector kernels"

func philoxAVX2(*uint32, int, uint64, *[22]uint32)              { panic(noAssembly) }
func uniformAVX2(_ *float32, _ *uint32, _ int, _, _, _ float32) { panic(noAssembly) }
