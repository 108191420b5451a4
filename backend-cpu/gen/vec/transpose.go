package main

import (
	"fmt"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// transpose emits the kernel that transposes a square of 32-bit elements, one
// vector on a side, and returns the fields of the set that describe it.
func (m *machine) transpose() string {
	name := m.function("transpose", "(dst, src pointer, dstStride, srcStride int)")
	dst, src := word(build.Param("dst")), word(build.Param("src"))
	dstStride, srcStride := word(build.Param("dstStride")), word(build.Param("srcStride"))
	rows := make([]vector, m.lanes)
	for i := range rows {
		rows[i] = m.emit(build.VMOVUPS, operand.Mem{Base: src})
		build.ADDQ(srcStride, src)
	}

	// Each round mixes pairs of rows that lie a distance apart.
	round := func(distance int, first, second func(...operand.Op)) {
		for i := range rows {
			if i&distance == 0 {
				x, y := rows[i], rows[i+distance]
				rows[i], rows[i+distance] = m.binary(first, x, y), m.binary(second, x, y)
			}
		}
	}
	// Two rounds transpose the 4×4 squares that lie within 128 bits; the rest move those squares.
	for distance := 2; distance > 0; distance-- {
		round(distance, build.VUNPCKLPS, build.VUNPCKHPS)
	}
	for distance := 4; distance < m.lanes; distance *= 2 {
		round(distance, m.alternateQuads(0), m.alternateQuads(1))
	}

	for _, row := range rows {
		build.VMOVUPS(row, operand.Mem{Base: dst})
		build.ADDQ(dstStride, dst)
	}
	m.leave()
	return fmt.Sprintf("transpose: %s,\nlanes: %d,\n", name, m.lanes)
}

// alternateQuads returns the instruction that joins the even, or the odd, 128-bit parts of two vectors.
func (m *machine) alternateQuads(parity uint8) func(...operand.Op) {
	return func(operands ...operand.Op) {
		y, x, result := operands[0], operands[1], operands[2]
		if m.masked() {
			build.VSHUFF32X4(operand.U8(0x88+0x55*parity), y, x, result)
		} else {
			build.VPERM2F128(operand.U8(0x20+0x11*parity), y, x, result)
		}
	}
}

// thin emits the kernel that copies every other 32-bit element of each row, and returns its field of the set.
func (m *machine) thin() string {
	name := m.function("thin", "(dst, src pointer, dstStride, srcStride, rows, cols int)")
	dst, src, rows, cols := stream{i32, word(build.Param("dst"))}, word(build.Param("src")), word(build.Param("rows")), word(build.Param("cols"))
	// The second vector starts on the last element of the first, so that it ends on the last that is wanted.
	var join func(first, second vector) vector
	if m.masked() {
		lanes := m.constant(0, 2, 4, 6, 8, 10, 12, 14, 17, 19, 21, 23, 25, 27, 29, 31)
		join = func(first, second vector) vector {
			build.VPERMT2PS(second, lanes, first)
			return first
		}
	} else {
		join = func(first, second vector) vector {
			const order = operand.U8(0xd8) // 0, 2, 1, 3.
			return m.emit(build.VPERMPD, order, m.emit(build.VSHUFPS, order, second, first))
		}
	}
	again := m.label("row")
	build.Label(string(again))
	m.loop(cols, 1, func(at position) {
		half := func(skip int) vector {
			from, part := build.GP64(), position{}
			build.LEAQ(operand.Mem{Base: src, Index: at.index, Scale: 8, Disp: 4 * skip}, from)
			if at.live != nil {
				count, none := build.GP64(), build.GP64()
				build.XORL(none.As32(), none.As32())
				build.LEAQ(operand.Mem{Base: at.count, Index: at.count, Scale: 1}, count)
				build.SUBQ(operand.U8(1+skip), count)
				build.CMOVQLT(none, count)
				part.live = m.firstLanes(count)
			}
			return m.load(stream{i32, from}, part)
		}
		m.store(dst, at, join(half(0), half(m.lanes-1)))
	})
	build.ADDQ(address(build.Param("dstStride")), dst.base)
	build.ADDQ(address(build.Param("srcStride")), src)
	build.DECQ(rows)
	build.JNZ(again)
	m.leave()
	return "thin: " + name + ",\n"
}

// moveRows emits the kernel that copies short rows of words, and returns its field of the set.
// Such rows end before the processor's prefetcher has seen a stream, so it requests later ones.
func (m *machine) moveRows() string {
	const rowsAhead = 8
	name := m.function("moveRows", "(dst, src pointer, dstStride, srcStride, rows, cols int)")
	dst, src, rows, cols := stream{i32, word(build.Param("dst"))}, stream{i32, word(build.Param("src"))}, word(build.Param("rows")), word(build.Param("cols"))
	dstStride, srcStride := word(build.Param("dstStride")), word(build.Param("srcStride"))
	again := m.label("row")
	build.Label(string(again))
	later := func(s stream, stride reg.Register) stream {
		base := build.GP64()
		build.LEAQ(operand.Mem{Base: s.base, Index: stride, Scale: rowsAhead}, base)
		return stream{i32, base}
	}
	laterDst, laterSrc := later(dst, dstStride), later(src, srcStride)
	m.loop(cols, 64/4/m.lanes, func(at position) {
		m.request(laterSrc, at, 0)
		m.request(laterDst, at, 0)
		m.store(dst, at, m.load(src, at))
	})
	build.ADDQ(dstStride, dst.base)
	build.ADDQ(srcStride, src.base)
	build.DECQ(rows)
	build.JNZ(again)
	m.leave()
	return "moveRows: " + name + ",\n"
}
