package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
)

// round writes the twin of package quant's roundPortable.
func round() {
	TEXT("roundAVX2", NOSPLIT, "func(count int, x *float32, dst *byte, dstStep int, factor int32)")
	Pragma("noescape")
	u := unit(32)
	q, top, inverse, scale, t, limit, order := u.vectors(0, 4), u.vector(4), u.vector(5), u.vector(6), u.vector(7), u.vector(8), u.vector(9)
	VMOVUPS(table(math.Float32bits(127)), limit)
	VMOVDQU(table(0, 4, 1, 5, 2, 6, 3, 7), order)
	factor := xmm(u.vector(10))
	VMOVD(Load(Param("factor"), GP32()), factor)
	VPBROADCASTD(factor, factor)
	x, dst := copyOf(slot("x")), copyOf(slot("dst"))
	countdown(copyOf(slot("count")), 1, func() {
		// Magnitudes are compared as integers, among which NaN is the largest.
		for i := range q {
			VMOVUPS(at(x, 32*i), q[i])
			if VPAND(table(0x7fffffff), q[i], choose(i == 0, top, t)); i > 0 {
				VPMAXSD(t, top, top)
			}
		}
		VPERM2I128(U8(1), top, top, t)
		VPMAXSD(t, top, top)
		for _, exchange := range []U8{0x4e, 0xb1} {
			VPSHUFD(exchange, top, t)
			VPMAXSD(t, top, top)
		}
		VPMAXSD(table(math.Float32bits(0x1p-120)), top, inverse)
		VDIVPS(inverse, limit, inverse)
		VDIVSS(xmm(limit), xmm(top), xmm(scale))
		VSUBSS(xmm(top), xmm(top), xmm(t))
		VADDSS(xmm(t), xmm(scale), xmm(scale))
		VMOVSS(xmm(scale), at(dst, runScale))
		for i := range q {
			VMULPS(inverse, q[i], q[i])
			VCVTPS2DQ(q[i], q[i])
		}

		VPADDD(q[1], q[0], top)
		VPADDD(q[3], q[2], t)
		VPHADDD(t, top, top)
		VEXTRACTI128(U8(1), top, xmm(t))
		VPADDD(xmm(t), xmm(top), xmm(top))
		VPHADDD(xmm(top), xmm(top), xmm(top))
		VPHADDD(xmm(top), xmm(top), xmm(t))
		VPMULLD(factor, xmm(top), xmm(top))
		VMOVQ(xmm(top), at(dst, runLow))
		VPMULLD(factor, xmm(t), xmm(top))
		VMOVD(xmm(top), at(dst, runWhole))
		VCVTDQ2PS(xmm(t), xmm(t))
		VMULSS(xmm(scale), xmm(t), xmm(t))
		VMOVSS(xmm(t), at(dst, runTotal))

		VPACKSSDW(q[1], q[0], q[0])
		VPACKSSDW(q[3], q[2], q[2])
		VPACKSSWB(q[2], q[0], q[0])
		VPERMD(q[0], order, q[0])
		VMOVDQU(q[0], at(dst, 0))
		ADDQ(U32(128), x)
		ADDQ(slot("dstStep"), dst)
	})
	VZEROUPPER()
	RET()
}
