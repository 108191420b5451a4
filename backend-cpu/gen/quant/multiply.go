package main

import (
	"math/bits"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const cacheLine = 64

// The weight is requested in windows of so many pages. Package quant's leastLead spans one.
const streams, page = 4, 4096

// A kernel multiplies by a panel: as many of the weight's rows as a vector has
// lanes. It turns each group of 32 columns so that a lane holds four bytes of one
// row, and keeps that in registers for all rows of a. No sum crosses lanes.
type kernel struct {
	unit
	format
	q     []reg.Register // The group: eight vectors of unsigned bytes.
	scale reg.Register   // Of the group, or its first half.
	other reg.Register   // The second half's scale, or the minimum.
	spare []reg.Register

	quarters        []reg.Register // The current block in every fourth row.
	stride, stride3 reg.Register
	a, sums, work   reg.Register
}

// multiply writes sums[i, j] += a[i, :] · w[j, :] for whole panels. Strides are in
// bytes. The first head bytes of w are requested at once, and the rest lead bytes early:
// for L2, which can await twice as many lines as L1.
func multiply(bytes int, f format) {
	u := unit(bytes)
	TEXT("multiply"+f.name+choose(u.wide(), "VNNI", "AVX2"), NOSPLIT,
		"func(rows, blocks, panels int, a, w *byte, wRow, head, lead int, sums *float32, sumsRow int, work *byte)")
	Pragma("noescape")
	first := copyOf(slot("w"))
	countdown(copyOf(slot("head")), cacheLine, func() {
		TESTQ(U32((streams-1)*cacheLine), first)
		JNZ(LabelRef("requested"))
		request(first, streams*cacheLine)
		Label("requested")
		ADDQ(U8(cacheLine), first)
	})
	u.loadConstants()
	k := kernel{unit: u, format: f, q: u.vectors(0, 8), scale: u.vector(8), other: u.vector(9), spare: u.vectors(10, choose(u.wide(), 12, 6))}
	k.stride, k.stride3, k.sums, k.work = copyOf(slot("wRow")), GP64(), copyOf(slot("sums")), copyOf(slot("work"))
	LEAQ(at(k.stride, 0).Idx(k.stride, 2), k.stride3)
	countdown(slot("panels"), 1, func() {
		k.a, k.quarters = copyOf(slot("a")), []reg.Register{copyOf(slot("w"))}
		for i := range u.lanes() / 4 {
			next := GP64()
			LEAQ(at(k.quarters[i], 0).Idx(k.stride, 4), next)
			k.quarters = append(k.quarters, next)
		}
		MOVQ(k.quarters[u.lanes()/4], slot("w"))
		k.quarters = k.quarters[:u.lanes()/4]
		// The rows are read side by side, but requested window by window.
		ahead := copyOf(k.quarters[0])
		ADDQ(slot("lead"), ahead)
		countdown(copyOf(slot("blocks")), 1, func() {
			f.decode(&k, func() {
				share := u.lanes() * f.size / f.groups
				request(ahead, share)
				ADDQ(U32(share), ahead)
				k.eachRow()
			})
			for _, quarter := range k.quarters {
				ADDQ(U32(f.size), quarter)
			}
		})
		ADDQ(U8(bytes), k.sums)
	})
	VZEROUPPER()
	RET()
}

// request asks for so many bytes of the window that holds a position, as far into each of its pages as the
// position is into the window. The processor's prefetcher joins in on each page, which a core needs to reach
// its share of the bandwidth: requests in the order of the addresses get two thirds of it.
func request(position reg.Register, bytes int) {
	window, within := copyOf(position), copyOf(position)
	ANDQ(I32(-streams*page), window)
	ANDQ(I32(streams*page-1), within)
	SHRQ(U8(bits.TrailingZeros(streams)), within)
	const slack = 8 // A line that is missed now and then comes with its neighbours.
	for s := range streams {
		for line := 0; line < max(bytes/streams-slack, 1); line += cacheLine {
			PREFETCHT1(at(window, s*page+line).Idx(within, 1))
		}
	}
}

// eachRow adds the group's product to each row of sums.
func (k *kernel) eachRow() {
	left, sums := copyOf(slot("rows")), copyOf(k.sums)
	// Several rows at a time hide the latency of VPDPBUSD.
	for _, rows := range choose(k.wide(), []int{4, 1}, []int{1}) {
		countdown(left, rows, func() {
			choose(k.wide(), k.dotsVNNI, k.dotsAVX2)(rows)
			for i := range rows {
				k.weigh(i)
				VADDPS(at(sums, 0), k.dot(i, 0), k.dot(i, 0))
				VMOVUPS(k.dot(i, 0), at(sums, 0))
				ADDQ(slot("sumsRow"), sums)
			}
			ADDQ(U32(rows*runSize), k.a)
		})
	}
}

// dot is the integer product of a row, for the whole group or a half of it.
func (k *kernel) dot(row, half int) reg.Register { return k.spare[2+2*row+half] }

func (k *kernel) run(row, field int) Mem { return at(k.a, row*runSize+field) }

// begin starts a row's products from what undoes the offset of the weight's bytes.
func (k *kernel) begin(row int, halved bool) {
	if VPBROADCASTD(k.run(row, choose(halved, runLow, runWhole)), k.dot(row, 0)); halved {
		VPBROADCASTD(k.run(row, runHigh), k.dot(row, 1))
	}
}

func (k *kernel) dotsVNNI(rows int) {
	halved := k.halved || rows == 1 // Two chains are half as long.
	for i := range rows {
		k.begin(i, halved)
	}
	for _, word := range []int{0, 4, 1, 5, 2, 6, 3, 7} {
		for i := range rows {
			VPDPBUSD_BCST(k.run(i, 4*word), k.q[word], k.dot(i, choose(halved, word/4, 0)))
		}
	}
	if halved && !k.halved {
		VPADDD(k.dot(0, 1), k.dot(0, 0), k.dot(0, 0))
	}
}

// dotsAVX2 sums pairs of products in 16 bits for as long as they cannot overflow.
// Whole bytes would at once, so for those q has magnitudes, and work their signs.
func (k *kernel) dotsAVX2(int) {
	signed, pairs, t := k.bits == 8, k.spare[0], k.spare[1]
	terms := max(1<<7>>k.bits, 1)
	if signed {
		VPXOR(k.dot(0, 0), k.dot(0, 0), k.dot(0, 0))
	} else {
		k.begin(0, k.halved)
	}
	for word, q := range k.q {
		if VPBROADCASTD(k.run(0, 4*word), t); signed {
			VPSIGNB(k.saved(word), t, t)
		}
		if VPMADDUBSW(t, q, choose(word%terms == 0, pairs, t)); word%terms != 0 {
			VPADDW(t, pairs, pairs)
		}
		if dot := k.dot(0, choose(k.halved, word/4, 0)); (word+1)%terms == 0 {
			VPMADDWD(k.constant(0x00010001), pairs, pairs)
			VPADDD(pairs, dot, dot)
		}
	}
}

// weigh turns a row's integer products into one float, as package quant's group.dot does.
func (k *kernel) weigh(row int) {
	t, result := k.spare[0], k.dot(row, 0)
	times := func(field int, x reg.Register) {
		if k.wide() {
			VMULPS_BCST(k.run(row, field), x, t)
			return
		}
		VBROADCASTSS(k.run(row, field), t)
		VMULPS(t, x, t)
	}
	scaled := func(dot, scale reg.Register) {
		times(runScale, scale)
		VCVTDQ2PS(dot, dot)
		VMULPS(t, dot, dot)
	}
	switch scaled(result, k.scale); {
	case k.halved:
		scaled(k.dot(row, 1), k.other)
		VADDPS(k.dot(row, 1), result, result)
	case k.minimum:
		times(runTotal, k.other)
		VSUBPS(t, result, result)
	}
}
