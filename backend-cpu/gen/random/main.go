// Random writes the assembly of package random. It is AVX2 only: that already
// draws faster than memory takes the result.
package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func main() {
	ConstraintExpr("!noasm")
	philox()
	uniform()
	Generate()
}

// vector applies an instruction to operands, in the assembler's order, and returns its result.
func vector(instruction func(...operand.Op), operands ...operand.Op) reg.VecVirtual {
	v := YMM()
	instruction(append(operands, v)...)
	return v
}

func pointer(name string) operand.Mem { return operand.Mem{Base: Load(Param(name), GP64())} }

func argument(name string) operand.Mem {
	place, err := Param(name).Resolve()
	if err != nil {
		panic(err)
	}
	return place.Addr
}

// philox keeps each word of a block in the low half of a 64-bit lane. VPMULUDQ
// reads only that half, so the other may hold anything and is never cleared.
func philox() {
	const rounds, lanes, groups = 10, 4, 2 // Two groups of blocks hide a multiplication's latency.
	half := operand.U8(32)
	constants := GLOBL("constants", RODATA|NOPTR)
	// The blocks lie in the lanes in the order that lets one interleaving store them in sequence.
	for i, x := range []uint64{0, 2, 1, 3, lanes, 0xD2511F53, 0xCD9E8D57} {
		DATA(8*i, operand.U64(x))
	}

	TEXT("philoxAVX2", NOSPLIT, "func(words *uint32, eights int, block uint64, schedule *[22]uint32)")
	Doc("philoxAVX2 writes 8·eights blocks, at least 8, from the given one on.")
	Pragma("noescape")
	words, schedule, left := pointer("words"), pointer("schedule"), Load(Param("eights"), GP64())
	next := vector(VPADDQ, constants, vector(VPBROADCASTQ, argument("block")))
	mul0, mul1 := vector(VPBROADCASTQ, constants.Offset(40)), vector(VPBROADCASTQ, constants.Offset(48))
	word := func(i int) reg.VecVirtual { return vector(VPBROADCASTD, schedule.Offset(4*i)) }

	Label("loop")
	var blocks [groups][4]reg.VecVirtual
	for g := range blocks {
		blocks[g] = [4]reg.VecVirtual{vector(VMOVUPS, next), vector(VPSRLQ, half, next), word(2 * rounds), word(2*rounds + 1)}
		VPADDQ(vector(VPBROADCASTQ, constants.Offset(32)), next, next)
	}
	for round := range rounds {
		for g, c := range blocks {
			a, b := vector(VPMULUDQ, mul0, c[0]), vector(VPMULUDQ, mul1, c[2])
			mix := func(product, other reg.VecVirtual, key int) reg.VecVirtual {
				return xor(xor(other, word(2*round+key)), vector(VPSRLQ, half, product))
			}
			blocks[g] = [4]reg.VecVirtual{mix(b, c[1], 0), b, mix(a, c[3], 1), a}
		}
	}
	for g, c := range blocks {
		join := func(low, high reg.VecVirtual) reg.VecVirtual {
			v := YMM()
			VPBLENDD(operand.U8(0xaa), vector(VPSLLQ, half, high), low, v)
			return v
		}
		first, second := join(c[0], c[1]), join(c[2], c[3])
		VMOVDQU(vector(VPUNPCKLQDQ, second, first), words.Offset(64*g))
		VMOVDQU(vector(VPUNPCKHQDQ, second, first), words.Offset(64*g+32))
	}
	ADDQ(operand.U32(64*groups), words.Base)
	repeat(left)
}

func xor(x, y reg.VecVirtual) reg.VecVirtual {
	v := YMM()
	VPXOR(x, y, v)
	return v
}

func uniform() {
	unit := ConstData("unit", operand.U32(math.Float32bits(0x1p-24)))
	TEXT("uniformAVX2", NOSPLIT, "func(y *float32, words *uint32, eights int, shift, scale, most float32)")
	Doc("uniformAVX2 makes 8·eights elements, at least 8, of as many words.")
	Pragma("noescape")
	y, words, left := pointer("y"), pointer("words"), Load(Param("eights"), GP64())
	shift, scale, most := vector(VBROADCASTSS, argument("shift")), vector(VBROADCASTSS, argument("scale")), vector(VBROADCASTSS, argument("most"))
	last := vector(VBROADCASTSS, unit)

	Label("loop")
	u := vector(VMULPS, last, vector(VCVTDQ2PS, vector(VPSRLD, operand.U8(8), vector(VMOVUPS, words))))
	VMOVUPS(vector(VMINPS, vector(VADDPS, shift, vector(VMULPS, scale, u)), most), y)
	ADDQ(operand.U8(32), words.Base)
	ADDQ(operand.U8(32), y.Base)
	repeat(left)
}

// repeat closes the loop and the function.
func repeat(left reg.Register) {
	DECQ(left)
	JNZ(operand.LabelRef("loop"))
	VZEROUPPER()
	RET()
}
