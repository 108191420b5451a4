package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// These methods read the current block of each of a panel's rows into a lane.

func (k *kernel) row(i, offset int) Mem {
	switch m := at(k.quarters[i/4], offset); i % 4 {
	case 0:
		return m
	case 3:
		return m.Idx(k.stride3, 1)
	default:
		return m.Idx(k.stride, uint8(i%4))
	}
}

// words reads the four words at an offset, each into a vector.
func (k *kernel) words(offset int, to []reg.Register) {
	t := k.spare
	for i := range 4 {
		for side, r := range []reg.Register{to[i], t[i]}[:k.lanes()/8] {
			VMOVUPS(k.row(8*side+i, offset), xmm(r))
			VINSERTI128(U8(1), k.row(8*side+4+i, offset), ymm(r), ymm(r))
		}
		if k.wide() {
			VINSERTI64X4(U8(1), ymm(t[i]), to[i], to[i])
		}
	}
	for i := 0; i < 4; i += 2 {
		VPUNPCKLDQ(to[i+1], to[i], t[i])
		VPUNPCKHDQ(to[i+1], to[i], t[i+1])
	}
	for i := range 2 {
		VPUNPCKLQDQ(t[i+2], t[i], to[2*i])
		VPUNPCKHQDQ(t[i+2], t[i], to[2*i+1])
	}
}

// half reads the F16 at an offset, and widens it.
func (k *kernel) half(offset int, to reg.Register) {
	t := k.spare[:k.lanes()/8]
	for quarter := range k.quarters { // The scalar units have nothing else to do.
		four := GP64()
		MOVWQZX(k.row(4*quarter+3, offset), four)
		for i := 2; i >= 0; i-- {
			SHLQ(U8(16), four)
			MOVW(k.row(4*quarter+i, offset), four.As16())
		}
		if x := xmm(t[quarter/2]); quarter%2 == 0 {
			VMOVQ(four, x)
		} else {
			VPINSRQ(U8(1), four, x, x)
		}
	}
	if k.wide() {
		VINSERTI128(U8(1), xmm(t[1]), ymm(t[0]), ymm(t[0]))
	}
	VCVTPH2PS(choose(k.wide(), ymm, xmm)(t[0]), to)
}

// lowHalf widens the F16 in the low bits of each lane.
func (k *kernel) lowHalf(x, to reg.Register) {
	if k.wide() {
		VPMOVDW(x, ymm(to))
		VCVTPH2PS(ymm(to), to)
		return
	}
	VPAND(k.constant(0xffff), x, to)
	VPACKUSDW(to, to, to)
	VPERMQ(U8(0x08), to, to)
	VCVTPH2PS(xmm(to), to)
}

// saved returns the place of a vector in the working memory, which holds 64.
func (k *kernel) saved(i int) Mem { return at(k.work, i*int(k.unit)) }

// save puts the words of a range of bytes in the working memory, each under its number.
func (k *kernel) save(from, to int) {
	for offset := from; offset < to; offset += 16 {
		k.words(offset, k.q)
		for i, word := range k.q[:4] {
			VMOVUPS(word, k.saved(offset/4+i))
		}
	}
}

func (k *kernel) restore(i int, to reg.Register) reg.Register {
	VMOVUPS(k.saved(i), to)
	return to
}
