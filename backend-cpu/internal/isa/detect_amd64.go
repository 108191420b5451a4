//go:build !noasm

package isa

import "golang.org/x/sys/cpu"

func detect() []Level {
	const f16c = 1 << 29
	_, _, features, _ := cpuid(1, 0)
	x := &cpu.X86
	switch {
	case !x.HasAVX2 || !x.HasFMA || !x.HasBMI2 || features&f16c == 0:
		return []Level{Portable}
	case !x.HasAVX512F || !x.HasAVX512DQ || !x.HasAVX512BW || !x.HasAVX512VL:
		return []Level{Portable, AVX2}
	}
	return []Level{Portable, AVX2, AVX512}
}

// readCaches walks the list of caches, which Intel and AMD give in one format
// under different leaves.
func readCaches(sizes *CacheSizes) {
	const (
		intelLeaf, amdLeaf = 4, 0x8000001d
		none, instructions = 0, 2
	)
	for _, leaf := range []uint32{intelLeaf, amdLeaf} {
		if last, _, _, _ := cpuid(leaf&0x80000000, 0); last < leaf {
			continue
		}
		for i := range uint32(8) {
			a, b, sets, _ := cpuid(leaf, i)
			kind, level := a&31, a>>5&7
			if kind == none {
				break
			}
			ways, partitions, line := int(b>>22)+1, int(b>>12&1023)+1, int(b&4095)+1
			switch size := ways * partitions * line * (int(sets) + 1); {
			case kind == instructions || size < 8<<10: // A hypervisor may leave the fields blank.
			case level == 1:
				sizes.L1 = size
			case level == 2:
				sizes.L2 = size
			case level == 3:
				sizes.L3 = size
			}
		}
	}
}
