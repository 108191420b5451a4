package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// Both kernels widen a block of whole vectors into panels of dst, dstPanel
// apart. srcLine separates src's rows, or for transpose its columns.
const copySignature = "func(rows, cols int, dst *byte, dstRow, dstPanel int, src *byte, srcLine int, mask *byte)"

func copies(u unit) {
	for _, f := range u.sources() {
		straight(u, f)
		transpose(u, f)
	}
}

// straight reads a row-major source in the order of its addresses. If it has
// nothing to widen, it also takes a last part of a vector, whose lanes mask gives.
func straight(u unit, f format) {
	u.begin("straight", f, copySignature)
	u.loadMask(at(fetch("mask")))
	dstRow, srcRow, srcLine := fetch("dst"), fetch("src"), fetch("srcLine")
	countdown("row", fetch("rows"), 1, func() {
		dst, src, cols := copyOf(dstRow), copyOf(srcRow), fetch("cols")
		move := func(vectors int) {
			for v := range vectors {
				offset := v * u.lanes() * f.size
				if offset%cacheLine == 0 {
					PREFETCHT0(at(src).Idx(srcLine, 4).Offset(offset))
				}
				u.load(f, at(src).Offset(offset), u.vector(v), u.spare())
				VMOVUPS(u.vector(v), at(dst).Offset(v*u.bytes))
			}
			ADDQ(U32(vectors*u.lanes()*f.size), src)
		}
		countdown("panel", cols, u.panel()*u.lanes(), func() {
			move(u.panel())
			ADDQ(slot("dstPanel"), dst)
		})
		countdown("vector", cols, u.lanes(), func() {
			move(1)
			ADDQ(U32(u.bytes), dst)
		})
		if f == u.format {
			JZ(LabelRef("copied"))
			u.move(true, at(src), u.vector(0))
			u.move(true, u.vector(0), at(dst))
			Label("copied")
		}
		ADDQ(slot("dstRow"), dstRow)
		ADDQ(srcLine, srcRow)
	})
	end()
}

// transpose reads a column-major source in squares, down one vector's width of columns at a time.
func transpose(u unit, f format) {
	u.begin("transpose", f, copySignature)
	dstPanel, dstRow, srcTop, srcLine, within := fetch("dst"), fetch("dstRow"), fetch("src"), fetch("srcLine"), GP64()
	XORQ(within, within)
	countdown("band", fetch("cols"), u.lanes(), func() {
		dst, src := copyOf(dstPanel), copyOf(srcTop)
		ADDQ(within, dst)
		countdown("square", fetch("rows"), u.lanes(), func() {
			column := copyOf(src)
			for i := range u.lanes() {
				PREFETCHT0(at(column).Offset(2 * cacheLine))
				u.load(f, at(column), u.vector(i), u.spare())
				ADDQ(srcLine, column)
			}
			for _, row := range u.transposeSquare() {
				VMOVUPS(row, at(dst))
				ADDQ(dstRow, dst)
			}
			ADDQ(U32(u.lanes()*f.size), src)
		})
		band := GP64()
		IMUL3Q(U8(u.lanes()), srcLine, band)
		ADDQ(band, srcTop)
		ADDQ(U32(u.bytes), within)
		ANDQ(U32(u.panel()*u.bytes-1), within)
		JNZ(LabelRef("same_panel"))
		ADDQ(slot("dstPanel"), dstPanel)
		Label("same_panel")
	})
	end()
}

// transposeSquare transposes the first u.lanes() registers and returns the rows
// of the result. Round d exchanges pieces of d elements between registers d apart.
func (u unit) transposeSquare() []reg.Register {
	rows, free := make([]reg.Register, u.lanes()), u.spare()
	for i := range rows {
		rows[i] = u.vector(i)
	}
	for d := 1; d < u.lanes(); d *= 2 {
		for i := range rows {
			if i&d != 0 {
				continue
			}
			x, y := rows[i], rows[i+d]
			switch piece := d * u.size; {
			case piece == 4:
				VUNPCKLPS(y, x, free)
				VUNPCKHPS(y, x, y)
			case piece == 8:
				VUNPCKLPD(y, x, free)
				VUNPCKHPD(y, x, y)
			case u.wide():
				VSHUFF32X4(U8(0x88), y, x, free)
				VSHUFF32X4(U8(0xdd), y, x, y)
			default:
				VPERM2F128(U8(0x20), y, x, free)
				VPERM2F128(U8(0x31), y, x, y)
			}
			rows[i], free = free, x
		}
	}
	// Interleaving single floats leaves the middle two of every four rows exchanged.
	for i := 0; u.format == f32 && i < len(rows); i += 4 {
		rows[i+1], rows[i+2] = rows[i+2], rows[i+1]
	}
	return rows
}
