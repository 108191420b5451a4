package main

import (
	"strconv"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
)

// packedFormulas are the steps that one instruction does on elements as they
// lie in memory. One that ignores signs is listed for the unsigned dtype only.
func (m *machine) packedFormulas() (list []formula) {
	type bySize [4]instruction // For 1, 2, 4 and 8 bytes; nil where AVX2 has none.
	all := func(i instruction) bySize { return bySize{i, i, i, i} }
	add := func(op, kind string, arity int, instructions bySize, body func(instruction, []vector) vector) {
		for k, i := range instructions {
			e := element{dtype: kind, size: 4, packed: 1 << k}
			if kind != "Bool" {
				e.dtype += strconv.Itoa(8 << k)
			}
			if i != nil {
				list = append(list, formula{op, []element{e, e}[:arity], e, 2, func(x []vector) vector { return body(i, x) }})
			}
		}
	}
	unary := func(op, kind string, instructions bySize) {
		add(op, kind, 1, instructions, func(i instruction, x []vector) vector { return m.emit(i, x[0]) })
	}
	binary := func(op, kind string, instructions bySize) {
		add(op, kind, 2, instructions, func(i instruction, x []vector) vector { return m.binary(i, x[0], x[1]) })
	}
	after := func(op, kind string, first bits, instructions bySize) {
		add(op, kind, 1, instructions, func(i instruction, x []vector) vector { return m.binary(i, first, x[0]) })
	}

	const allTrue = bits(0x01010101)
	subtract := bySize{build.VPSUBB, build.VPSUBW, build.VPSUBD, build.VPSUBQ}
	after("Not", "Bool", allTrue, bySize{build.VXORPS})
	add("Eq", "Bool", 2, bySize{build.VXORPS}, func(_ instruction, x []vector) vector { return m.xor(m.xor(x[0], x[1]), allTrue) })
	after("Not", "U", ^bits(0), all(build.VXORPS))
	after("Neg", "U", 0, subtract)
	unary("Abs", "I", bySize{build.VPABSB, build.VPABSW, build.VPABSD})
	binary("And", "U", all(build.VANDPS))
	binary("Or", "U", all(build.VORPS))
	binary("Xor", "U", all(build.VXORPS))
	binary("Add", "U", bySize{build.VPADDB, build.VPADDW, build.VPADDD, build.VPADDQ})
	binary("Sub", "U", subtract)
	binary("Mul", "U", bySize{1: build.VPMULLW, 2: build.VPMULLD})
	binary("Max", "I", bySize{build.VPMAXSB, build.VPMAXSW, build.VPMAXSD})
	binary("Max", "U", bySize{build.VPMAXUB, build.VPMAXUW, build.VPMAXUD})
	binary("Min", "I", bySize{build.VPMINSB, build.VPMINSW, build.VPMINSD})
	binary("Min", "U", bySize{build.VPMINUB, build.VPMINUW, build.VPMINUD})
	binary("Shl", "U", bySize{2: build.VPSLLVD, 3: build.VPSLLVQ})
	binary("Shr", "U", bySize{2: build.VPSRLVD, 3: build.VPSRLVQ})
	binary("Shr", "I", bySize{2: build.VPSRAVD})
	unary("Sqrt", "F", bySize{3: build.VSQRTPD})
	binary("Add", "F", bySize{3: build.VADDPD})
	binary("Sub", "F", bySize{3: build.VSUBPD})
	binary("Mul", "F", bySize{3: build.VMULPD})
	binary("Div", "F", bySize{3: build.VDIVPD})
	return list
}

// moves emits the kernels that copy, fill and reverse 32-bit words, and returns their fields of the set.
func (m *machine) moves() string {
	move := m.function("move", "(dst, src pointer, n int)")
	dst, src := stream{i32, word(build.Param("dst"))}, stream{i32, word(build.Param("src"))}
	m.loop(word(build.Param("n")), short, func(at position) { m.store(dst, at, m.load(src, at)) })
	m.leave()

	fill := m.function("fill", "(dst pointer, pattern uint64, n int)")
	dst = stream{i32, word(build.Param("dst"))}
	v := m.emit(build.VPBROADCASTQ, address(build.Param("pattern")))
	m.loop(word(build.Param("n")), short, func(at position) { m.store(dst, at, v) })
	m.leave()
	return "move: " + move + ",\nfill: " + fill + ",\nreverse: " + m.reverse() + ",\n"
}

// reverse emits the kernel that copies whole vectors of 32-bit words, from src backwards.
func (m *machine) reverse() string {
	name := m.function("reverse", "(dst, src pointer, vectors int)")
	dst, src, vectors := word(build.Param("dst")), word(build.Param("src")), word(build.Param("vectors"))
	order := make([]uint32, m.lanes)
	for lane := range order {
		order[lane] = uint32(m.lanes - 1 - lane)
	}
	backwards, again := m.constant(order...), m.label("loop")
	build.Label(string(again))
	build.VMOVUPS(m.emit(build.VPERMPS, operand.Mem{Base: src, Disp: 4 - 4*m.lanes}, backwards), operand.Mem{Base: dst})
	build.SUBQ(operand.U8(4*m.lanes), src)
	build.ADDQ(operand.U8(4*m.lanes), dst)
	build.DECQ(vectors)
	build.JNZ(again)
	m.leave()
	return name
}
