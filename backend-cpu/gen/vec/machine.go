package main

import (
	"math"
	"slices"
	"strings"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/ir"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// A machine emits operations on vectors of 32-bit lanes. None but assign changes its operands.
type machine struct {
	level        string
	lanes        int
	constants    []uint32
	declarations strings.Builder

	// Of the function being written:

	labels   int
	bounce   *operand.Mem
	hoisting bool
	sharing  bool // The code has no branches, so a constant that was loaded once stays valid.
	hoisted  []hoisted
}

type (
	vector = interface {
		reg.Register
		reg.Vec
	}
	instruction = func(...operand.Op)
	// A value is a vector, the address of one, or a constant in every lane: a Go number as an F32, or bits.
	value any
	bits  uint32
	// A condition holds one truth for each lane: an opmask, or else a vector of all ones or zeros.
	condition = reg.Register
)

// masked reports whether the machine has opmask registers.
func (m *machine) masked() bool { return m.lanes == 16 }

func (m *machine) fresh() vector {
	if m.masked() {
		return build.ZMM()
	}
	return build.YMM()
}

// data returns the address of words in read-only memory.
func (m *machine) data(words ...uint32) operand.Mem {
	at := 0
	for at+len(words) <= len(m.constants) && !slices.Equal(m.constants[at:at+len(words)], words) {
		at++
	}
	if at+len(words) > len(m.constants) {
		for len(m.constants)%len(words) != 0 { // A table must not straddle cache lines.
			m.constants = append(m.constants, 0)
		}
		at, m.constants = len(m.constants), append(m.constants, words...)
	}
	return operand.NewDataAddr(operand.NewStaticSymbol("constants"), 4*at)
}

func (m *machine) emitConstants() {
	build.GLOBL("constants", build.RODATA|build.NOPTR)
	for i, word := range m.constants {
		build.DATA(4*i, operand.U32(word))
	}
}

func (m *machine) broadcast(from operand.Op) vector {
	v := m.fresh()
	build.VBROADCASTSS(from, v)
	return v
}

// A hoisted constant stays in a register throughout a loop.
type hoisted struct {
	words    []uint32
	register vector
}

// withConstantsHoisted emits a loop, which ends by returning, with its constants loaded beforehand.
// They are known only afterwards, so the loads follow the loop and jump back.
// AVX2 has too few registers, and loads each constant where it is used.
func (m *machine) withConstantsHoisted(loop func()) {
	if !m.masked() {
		loop()
		return
	}
	loads, start := m.label("constants"), m.label("start")
	build.JMP(loads)
	build.Label(string(start))
	m.hoisting = true
	loop()
	build.Label(string(loads))
	for _, h := range m.hoisted {
		m.fill(h.register, h.words)
	}
	build.JMP(start)
	m.hoisting, m.hoisted = false, nil
}

// constant returns a register that holds one word in every lane, or a word for each.
func (m *machine) constant(words ...uint32) vector {
	const spareRegisters = 18
	for _, h := range m.hoisted {
		if slices.Equal(h.words, words) {
			return h.register
		}
	}
	v := m.fresh()
	hoist := m.hoisting && len(m.hoisted) < spareRegisters
	if hoist || m.sharing && (len(m.hoisted) == 0 || m.masked() && len(m.hoisted) < spareRegisters-held/2) {
		m.hoisted = append(m.hoisted, hoisted{words, v})
	}
	if !hoist {
		m.fill(v, words)
	}
	return v
}

func (m *machine) fill(v vector, words []uint32) {
	if len(words) == 1 {
		build.VBROADCASTSS(m.data(words...), v)
	} else {
		build.VMOVUPS(m.data(words...), v)
	}
}

// in returns x in a register.
func (m *machine) in(x value) vector {
	switch x := x.(type) {
	case int:
		return m.in(float64(x))
	case float64:
		return m.in(bits(math.Float32bits(float32(x))))
	case bits:
		return m.constant(uint32(x))
	case operand.Mem:
		return m.emit(build.VMOVUPS, x)
	}
	return x.(vector)
}

// source is in for an instruction's first operand, which may stay in memory.
func (m *machine) source(x value) operand.Op {
	if address, ok := x.(operand.Mem); ok {
		return address
	}
	return m.in(x)
}

// own returns x in a register that may be overwritten.
func (m *machine) own(x value) vector { return m.emit(build.VMOVAPS, m.in(x)) }

// emit applies an instruction to operands, in the assembler's order, and returns its result.
func (m *machine) emit(instruction func(...operand.Op), operands ...operand.Op) vector {
	v := m.fresh()
	instruction(append(operands, v)...)
	return v
}

func (m *machine) binary(instruction func(...operand.Op), x, y value) vector {
	return m.emit(instruction, m.source(y), m.in(x))
}

func (m *machine) add(x, y value) vector     { return m.binary(build.VADDPS, x, y) }
func (m *machine) sub(x, y value) vector     { return m.binary(build.VSUBPS, x, y) }
func (m *machine) mul(x, y value) vector     { return m.binary(build.VMULPS, x, y) }
func (m *machine) div(x, y value) vector     { return m.binary(build.VDIVPS, x, y) }
func (m *machine) and(x, y value) vector     { return m.binary(build.VANDPS, x, y) }
func (m *machine) or(x, y value) vector      { return m.binary(build.VORPS, x, y) }
func (m *machine) xor(x, y value) vector     { return m.binary(build.VXORPS, x, y) }
func (m *machine) addBits(x, y value) vector { return m.binary(build.VPADDD, x, y) }
func (m *machine) subBits(x, y value) vector { return m.binary(build.VPSUBD, x, y) }
func (m *machine) sqrt(x vector) vector      { return m.emit(build.VSQRTPS, x) }
func (m *machine) float(i vector) vector     { return m.emit(build.VCVTDQ2PS, i) }

// above and below are the hardware's maximum and minimum, which give y if either operand is NaN.
func (m *machine) above(x, y value) vector { return m.binary(build.VMAXPS, x, y) }
func (m *machine) below(x, y value) vector { return m.binary(build.VMINPS, x, y) }

func (m *machine) shiftLeft(x vector, n uint8) vector  { return m.emit(build.VPSLLD, operand.U8(n), x) }
func (m *machine) shiftRight(x vector, n uint8) vector { return m.emit(build.VPSRLD, operand.U8(n), x) }
func (m *machine) shiftSigned(x vector, n uint8) vector {
	return m.emit(build.VPSRAD, operand.U8(n), x)
}

// fma is x·y + z, rounded once.
func (m *machine) fma(x, y, z value) vector { return m.fused(build.VFMADD231PS, x, y, z) }

// horner is p·x + c. It is fma, but free of a copy if p is not needed again.
func (m *machine) horner(p, x, c value) vector {
	v := m.own(p)
	build.VFMADD213PS(m.in(c), m.in(x), v)
	return v
}

// fms is x·y - z.
func (m *machine) fms(x, y, z value) vector { return m.fused(build.VFMSUB231PS, x, y, z) }

// fnma is z - x·y.
func (m *machine) fnma(x, y, z value) vector { return m.fused(build.VFNMADD231PS, x, y, z) }

func (m *machine) fused(instruction func(...operand.Op), x, y, z value) vector {
	v := m.own(z)
	instruction(m.in(x), m.in(y), v)
	return v
}

// The modes of VROUNDPS, with the bit that keeps it quiet.
const nearest, down, up, towardZero operand.U8 = 8, 9, 10, 11

func (m *machine) round(x vector, mode operand.U8) vector {
	if m.masked() {
		return m.emit(build.VRNDSCALEPS, mode, x)
	}
	v := m.fresh()
	build.VROUNDPS(mode, x, v)
	return v
}

func (m *machine) floor(x vector) vector { return m.round(x, down) }

// mulHigh is the upper half of the product of unsigned lanes.
func (m *machine) mulHigh(x, y vector) vector {
	upper := func(v vector) vector { return m.emit(build.VPSRLQ, operand.U8(32), v) }
	odd := m.emit(build.VPSLLQ, operand.U8(32), upper(m.binary(build.VPMULUDQ, upper(x), upper(y))))
	return m.or(upper(m.binary(build.VPMULUDQ, x, y)), odd)
}

// lookup is table[i], by the low three bits of i.
func (m *machine) lookup(table [8]float32, i vector) vector {
	words := make([]uint32, m.lanes)
	for lane := range words {
		words[lane] = math.Float32bits(table[lane%8])
	}
	return m.emit(build.VPERMPS, m.constant(words...), i)
}

// The predicates of VCMPPS. With a NaN, only unordered and unequal hold.
const (
	equal     operand.U8 = 0
	less      operand.U8 = 1
	atMost    operand.U8 = 2
	unordered operand.U8 = 3
	unequal   operand.U8 = 4
)

func (m *machine) freshCondition() condition {
	if m.masked() {
		return build.K()
	}
	return m.fresh()
}

func (m *machine) compare(x value, predicate operand.U8, y value) condition {
	c := m.freshCondition()
	build.VCMPPS(predicate, m.source(y), m.in(x), c)
	return c
}

func (m *machine) sameBits(x, y value) condition {
	c := m.freshCondition()
	build.VPCMPEQD(m.in(y), m.in(x), c)
	return c
}

// greaterBits compares lanes as signed integers.
func (m *machine) greaterBits(x, y value) condition {
	c := m.freshCondition()
	build.VPCMPGTD(m.in(y), m.in(x), c)
	return c
}

// keep is x where c holds, and 0 elsewhere.
func (m *machine) keep(c condition, x value) vector {
	if m.masked() {
		return m.choose(c, x, 0)
	}
	return m.and(c, x)
}

// spread is all ones where c holds, and 0 elsewhere.
func (m *machine) spread(c condition) vector {
	if !m.masked() {
		return c.(vector)
	}
	v := m.fresh()
	build.VPMOVM2D(c, v)
	return v
}

// gather undoes spread.
func (m *machine) gather(x value) condition {
	if !m.masked() {
		return m.in(x)
	}
	c := m.freshCondition()
	build.VPMOVD2M(m.in(x), c)
	return c
}

// ifAny emits code that runs only if c holds in some lane. That should be rare,
// so its constants are not hoisted. It gives its results through [machine.assign].
func (m *machine) ifAny(c condition, rare func()) {
	if m.masked() {
		build.KORTESTW(c, c)
	} else {
		build.VTESTPS(c, c)
	}
	skip, hoisting := m.label("usual"), m.hoisting
	build.JZ(skip)
	m.hoisting = false
	rare()
	m.hoisting = hoisting
	build.Label(string(skip))
}

func (m *machine) assign(v, x vector) { build.VMOVAPS(x, v) }

// choose is x where c holds, and y elsewhere.
func (m *machine) choose(c condition, x, y value) vector {
	if m.masked() {
		// Avo takes a masked instruction to read its destination, which a blend does not.
		in, v := []operand.Op{m.source(x), m.in(y), c}, m.fresh()
		build.Instruction(&ir.Instruction{Opcode: "VBLENDMPS", Operands: append(in, v), Inputs: in, Outputs: []operand.Op{v}})
		return v
	}
	v := m.fresh()
	build.VBLENDVPS(c, m.source(x), m.in(y), v)
	return v
}

// across combines all the lanes of x, in a tree, and returns the result in a scalar register.
func (m *machine) across(x vector, combine func(x, y value) vector) reg.Register {
	const swapPairs, swapNeighbours = operand.U8(0x4e), operand.U8(0xb1)
	if m.masked() {
		x = combine(x, m.emit(build.VSHUFF32X4, swapPairs, x, x))
		x = combine(x, m.emit(build.VSHUFF32X4, swapNeighbours, x, x))
	} else {
		swapped := m.fresh()
		build.VPERM2F128(operand.U8(1), x, x, swapped)
		x = combine(x, swapped)
	}
	x = combine(x, m.emit(build.VPERMILPS, swapPairs, x))
	return combine(x, m.emit(build.VPERMILPS, swapNeighbours, x)).AsX()
}
