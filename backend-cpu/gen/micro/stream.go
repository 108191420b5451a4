package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// lookahead is how many bytes early a stream is requested, where there are few
// streams or enough arithmetic between loads to hold the next ones back.
const lookahead = 8 * cacheLine

// These kernels read a weight b once, as several streams that lie bGap apart and
// each move on by bRow. One core needs that many to keep its share of memory busy.
//
// A line of b is at least a vector long. If it does not end on a whole vector,
// its last vector is read again from further back, and mask selects the new lanes.
func streams(u unit) {
	for _, f := range u.sources() {
		dots(u, f)
		combine(u, f)
	}
}

// dots writes out[i, s·gap + j] = a[i, :] · b[s·gap + j, :] for j < count. There
// are eight streams s for one row i, and four for more. Those also request four streams for
// later, from the address ahead on, and move those by aheadStep for each 128 bytes of a row of a.
func dots(u unit, f format) {
	u.begin("dots", f, "func(rows, count, depth int, a *byte, aRow int, b *byte, bRow, bGap int, out *byte, outRow, outGap int, mask *byte, ahead, aheadStep int)")
	for rows := 1; rows <= choose(u.wide(), 6, choose(f == e4m3, 2, 3)); rows++ {
		CMPQ(slot("rows"), U8(rows))
		JNE(label("taller", rows))
		countdown(label("line", rows), slot("count"), 1, func() { dotLines(u, f, rows, choose(rows == 1, 8, 4)) })
		end()
		mark(label("taller", rows))
	}
	RET()
}

func dotLines(u unit, f format, rows, streams int) {
	total := func(i, s int) reg.Register { return u.vector(i*streams + s) }
	factor := func(i int) reg.Register { return u.vector(rows*streams + i) }
	weight := factor(rows)
	for i := range rows * streams {
		u.zero(u.vector(i))
	}
	a, b, depth := newLines(rows, slot("a"), slot("aRow")), newLines(streams, slot("b"), slot("bGap")), fetch("depth")
	ahead := lines{[]reg.Register{fetch("ahead")}, b.stride, b.stride3}
	step := func(v int, mask Op) {
		for i := range rows {
			VMOVUPS(a.at(i).Offset(v*u.bytes), factor(i))
			if mask != nil {
				VANDPS(mask, factor(i), factor(i))
			}
		}
		for s := range streams {
			offset := v * u.lanes() * f.size
			if streams < 8 && offset%cacheLine == 0 {
				PREFETCHT0(b.at(s).Offset(offset + lookahead))
			}
			u.load(f, b.at(s).Offset(offset), weight, u.mask())
			if mask != nil {
				VANDPS(mask, weight, weight)
			}
			for i := range rows {
				u.fma(weight, factor(i), total(i, s))
			}
		}
	}
	for _, vectors := range choose(rows == 1, []int{1}, []int{128 / u.bytes, 1}) {
		countdown(label("vectors", vectors, rows), depth, vectors*u.lanes(), func() {
			for v := range vectors {
				for s := range streams {
					if vectors > 1 && s%vectors == v {
						PREFETCHT1(ahead.at(s))
					}
				}
				step(v, nil)
			}
			if vectors > 1 {
				ahead.advance(slot("aheadStep"))
			}
			a.advance(U32(vectors * u.bytes))
			b.advance(U32(vectors * u.lanes() * f.size))
		})
	}
	JZ(label("fold", rows))
	a.advance(u.backUp(depth, u.format))
	b.advance(u.backUp(depth, f))
	step(0, at(fetch("mask")))

	mark(label("fold", rows))
	MOVQ(ahead.bases[0], slot("ahead"))
	row := fetch("out")
	for i := range rows {
		out := newLines(streams, row, slot("outGap"))
		for s := 0; s < streams; s += 4 {
			u.foldFour([4]reg.Register{total(i, s), total(i, s+1), total(i, s+2), total(i, s+3)}, weight, func(j int) Mem { return out.at(s + j) })
		}
		ADDQ(slot("outRow"), row)
	}
	ADDQ(fetch("bRow"), slot("b"))
	ADDQ(U8(u.size), slot("out"))
}

// backUp returns the bytes to add so that a vector ends after the left elements of format f.
func (u unit) backUp(left reg.Register, f format) reg.Register {
	bytes := GP64()
	IMUL3Q(U8(f.size), left, bytes)
	SUBQ(U8(u.lanes()*f.size), bytes)
	return bytes
}

// foldFour stores the sum of each vector's lanes. It adds in the order of [unit.fold], but with AVX2 shares its steps among the four.
func (u unit) foldFour(x [4]reg.Register, spare reg.Register, to func(int) Mem) {
	if u.wide() || u.format != f32 {
		for i := range x {
			u.scalar(u.fold(x[i], spare), to(i))
		}
		return
	}
	for i := range 2 {
		VPERM2F128(U8(0x21), x[i+2], x[i], spare)
		VBLENDPS(U8(0xf0), x[i+2], x[i], x[i])
		VADDPS(spare, x[i], x[i])
	}
	VUNPCKHPD(x[1], x[0], spare)
	VUNPCKLPD(x[1], x[0], x[0])
	VADDPS(spare, x[0], x[0])
	VMOVSHDUP(x[0], spare)
	VADDPS(spare, x[0], x[0])
	VEXTRACTF128(U8(1), x[0], as(x[1], reg.S128))
	for i, pair := range x[:2] {
		VMOVSS(as(pair, reg.S128), to(2*i))
		VEXTRACTPS(U8(2), as(pair, reg.S128), to(2*i+1))
	}
}

// fold sums the lanes of x into its first.
func (u unit) fold(x, spare reg.Register) reg.Register {
	if u.wide() {
		VEXTRACTF64X4(U8(1), x, as(spare, reg.S256))
		x, spare = as(x, reg.S256), as(spare, reg.S256)
		u.add(spare, x, x)
		VEXTRACTF32X4(U8(1), x, as(spare, reg.S128))
	} else {
		VEXTRACTF128(U8(1), x, as(spare, reg.S128))
	}
	x, spare = as(x, reg.S128), as(spare, reg.S128)
	u.add(spare, x, x)
	VUNPCKHPD(x, x, spare)
	u.add(spare, x, x)
	if u.format == f32 {
		VMOVSHDUP(x, spare)
		u.add(spare, x, x)
	}
	return x
}

// combine adds Σ a[i, s·gap + j] · b[s·gap + j, :] to out[i, :], over j < count
// and eight streams s, or one stream if bGap is negative. It takes up to eight rows i.
func combine(u unit, f format) {
	u.begin("combine", f, "func(rows, count, cols int, a *byte, aRow, aGap int, b *byte, bRow, bGap int, out *byte, outRow int, mask *byte)")
	factors := AllocLocal(8 * 8 * u.size)
	u.loadMask(at(fetch("mask")))
	CMPQ(slot("bGap"), U8(0))
	JL(LabelRef("one_stream"))
	countdown(label("line", 8), slot("count"), 1, func() { combineLines(u, f, 8, factors) })
	end()
	Label("one_stream")
	countdown(label("line", 1), slot("count"), 1, func() { combineLines(u, f, 1, factors) })
	end()
}

func combineLines(u unit, f format, streams int, factors Mem) {
	factor := u.spare()
	// eachRow walks the rows of a matrix beside those of the table of factors.
	eachRow := func(name string, first, stride Op, body func(row, table reg.Register)) {
		row, table, rows := copyOf(first), GP64(), fetch("rows")
		LEAQ(factors, table)
		mark(label(name, streams))
		body(row, table)
		ADDQ(stride, row)
		ADDQ(U8(streams*u.size), table)
		DECQ(rows)
		JNZ(label(name, streams))
	}
	eachRow("gather", slot("a"), slot("aRow"), func(row, table reg.Register) {
		a := copyOf(row)
		for s := range streams {
			u.scalar(at(a), reg.X0)
			u.scalar(reg.X0, at(table).Offset(s*u.size))
			ADDQ(slot("aGap"), a)
		}
	})

	b, out, cols := newLines(streams, slot("b"), slot("bGap")), fetch("out"), fetch("cols")
	// A factor is loaded for each row and stream, so it serves two vectors where there are two. The
	// streams then take turns in the registers, in their order, which leaves each sum as it would be.
	step := func(name string, vectors int, masked bool) {
		held := min(streams, choose(u.wide(), 16, 8)/vectors)
		weight := func(s, v int) reg.Register { return u.vector(s%held*vectors + v) }
		sum := func(v int) reg.Register { return u.vector(held*vectors + v) }
		for first := 0; first < streams; first += held {
			for s := first; s < first+held; s++ {
				for v := range vectors {
					offset := v * u.lanes() * f.size
					if offset%cacheLine == 0 {
						PREFETCHT0(b.at(s).Offset(offset + lookahead))
					}
					u.load(f, b.at(s).Offset(offset), weight(s, v), u.spare())
				}
			}
			eachRow(fmt.Sprint(name, first), out, slot("outRow"), func(row, table reg.Register) {
				for v := range vectors {
					VMOVUPS(at(row).Offset(v*u.bytes), sum(v))
				}
				for s := first; s < first+held; s++ {
					u.splat(at(table).Offset(s*u.size), factor)
					for v := range vectors {
						u.fma(weight(s, v), factor, sum(v))
					}
				}
				for v := range vectors {
					u.move(masked, sum(v), at(row).Offset(v*u.bytes))
				}
			})
		}
	}
	for vectors := 2; vectors > 0; vectors-- {
		countdown(label("vectors", vectors, streams), cols, vectors*u.lanes(), func() {
			step(choose(vectors == 2, "pair", "whole"), vectors, false)
			b.advance(U32(vectors * u.lanes() * f.size))
			ADDQ(U32(vectors*u.bytes), out)
		})
	}
	JZ(label("next", streams))
	b.advance(u.backUp(cols, f))
	ADDQ(u.backUp(cols, u.format), out)
	step("ragged", 1, true)
	mark(label("next", streams))
	ADDQ(fetch("bRow"), slot("b"))
	ADDQ(U8(u.size), slot("a"))
}
