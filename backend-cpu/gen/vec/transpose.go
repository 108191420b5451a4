package main

import (
	"fmt"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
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
