package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// A format is one of GGUF's. Package quant's unpack states the layouts.
type format struct {
	name            string
	size, groups    int // The bytes of a block, and its groups of 32 elements.
	bits            int
	halved, minimum bool // Each half of a group has a scale; a group has a minimum.
	// decode sets the kernel's q, scale and other for each group of a block, and calls use.
	decode func(k *kernel, use func())
}

var formats = []format{
	{name: "Q40", size: 18, groups: 1, bits: 4, decode: decodeQ40},
	{name: "Q50", size: 22, groups: 1, bits: 5, decode: decodeQ50},
	{name: "Q80", size: 34, groups: 1, bits: 8, decode: decodeQ80},
	{name: "Q4K", size: 144, groups: 8, bits: 4, minimum: true, decode: decodeWithMinimum},
	{name: "Q5K", size: 176, groups: 8, bits: 5, minimum: true, decode: decodeWithMinimum},
	{name: "Q6K", size: 210, groups: 8, bits: 6, halved: true, decode: decodeQ6K},
}

const (
	nibbles   = 0x0f0f0f0f
	fifthBits = 0x10101010
	topPairs  = 0x30303030 // The fifth and sixth bits.
)

func decodeQ80(k *kernel, use func()) {
	k.half(0, k.scale)
	k.words(2, k.q)
	k.words(18, k.q[4:])
	for i, q := range k.q {
		if k.wide() {
			VPXORD(k.constant(0x80808080), q, q)
		} else {
			VMOVUPS(q, k.saved(i))
			VPABSB(q, q)
		}
	}
	use()
}

func decodeQ40(k *kernel, use func()) {
	k.half(0, k.scale)
	k.splitNibbles(2)
	use()
}

func (k *kernel) splitNibbles(offset int) {
	k.words(offset, k.q)
	for i, q := range k.q[:4] {
		k.field(q, -4, nibbles, k.q[4+i])
		k.field(q, 0, nibbles, q)
	}
}

func decodeQ50(k *kernel, use func()) {
	head := []reg.Register{k.other, k.spare[4], k.q[0], k.q[1]}
	k.words(0, head)
	k.lowHalf(head[0], k.scale)
	k.splitNibbles(6)
	spread, t := k.spare[0], k.spare[1]
	for i, q := range k.q {
		// A byte of fifth bits is repeated over its lane, and each copy is tested for one.
		if from := 2 + i/2; i%2 == 0 {
			first := uint32(from%4) * 0x01010101
			VPSHUFB(table(first, first+0x04040404, first+0x08080808, first+0x0c0c0c0c), head[from/4], spread)
		}
		bits := k.constant(0x08040201 << (i % 2 * 4))
		if k.wide() {
			VPTESTMB(bits, spread, reg.K1)
			VPADDB(k.constant(fifthBits), q, reg.K1, q)
		} else {
			VPAND(bits, spread, t)
			VPCMPEQB(bits, t, t)
			k.merge(t, 0, fifthBits, q, t)
		}
	}
	use()
}

// Places in the working memory that no block's words reach.
const (
	savedScale = 56 + iota
	savedMinimum
	savedFactors // Two vectors of factors and two of minimums, a byte for each group.
)

func decodeWithMinimum(k *kernel, use func()) {
	head, t, spare := k.q[:4], k.q[4], k.q[5]
	k.words(0, head)
	for i := range 2 {
		k.lowHalf(shift(head[0], -16*i, t), t)
		VMOVUPS(t, k.saved(savedScale+i))
		k.field(head[1+i], 0, 0x3f3f3f3f, t)
		VMOVUPS(t, k.saved(savedFactors+2*i))
		k.field(head[3], -4*i, nibbles, t)
		k.merge(head[1+i], -2, topPairs, t, spare)
		VMOVUPS(t, k.saved(savedFactors+2*i+1))
	}
	k.save(16, k.size)
	for group := range 8 {
		for i, to := range []reg.Register{k.scale, k.other} {
			k.field(k.restore(savedFactors+2*i+group/4, to), -group%4*8, 0xff, to)
			VCVTDQ2PS(to, to)
			VMULPS(k.saved(savedScale+i), to, to)
		}
		for i, q := range k.q {
			k.field(k.restore((k.size-128)/4+group/2*8+i, q), -group%2*4, nibbles, q)
			if k.bits == 5 {
				k.merge(k.restore(4+i, k.spare[0]), 4-group, fifthBits, q, k.spare[0])
			}
		}
		use()
	}
}

func decodeQ6K(k *kernel, use func()) {
	k.half(208, k.scale)
	VMOVUPS(k.scale, k.saved(savedScale))
	k.save(0, 208)
	for group := range 8 {
		for i, to := range []reg.Register{k.scale, k.other} {
			factor := 2*group + i
			VPSRAD(U8(24), shift(k.restore(48+factor/4, to), 24-factor%4*8, to), to)
			VCVTDQ2PS(to, to)
			VMULPS(k.saved(savedScale), to, to)
		}
		side, within := group/4, group%4
		for i, q := range k.q {
			k.field(k.restore(16*side+within%2*8+i, q), -within/2*4, nibbles, q)
			k.merge(k.restore(32+8*side+i, k.spare[0]), 4-2*within, topPairs, q, k.spare[0])
		}
		use()
	}
}
