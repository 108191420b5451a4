package main

import (
	"fmt"
	"log"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/gotypes"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// An element is a dtype in memory. In a register it fills a lane: F16 as an F32,
// and the others as their bits, extended with zeros.
type element struct {
	dtype string
	size  int
	// packed, if not 0, is the true size of elements that stay side by side in a
	// register. They move as 32-bit words, and a kernel's n counts those.
	packed int
}

func (e element) signed() bool { return e.dtype[0] == 'I' }

var (
	boolean = element{dtype: "Bool", size: 1}
	i8      = element{dtype: "I8", size: 1}
	u8      = element{dtype: "U8", size: 1}
	i16     = element{dtype: "I16", size: 2}
	u16     = element{dtype: "U16", size: 2}
	i32     = element{dtype: "I32", size: 4}
	f16     = element{dtype: "F16", size: 2}
	bf16    = element{dtype: "BF16", size: 2}
	f32     = element{dtype: "F32", size: 4}
)

// A stream is contiguous elements.
type stream struct {
	element
	base reg.Register
}

// A position is the place of one vector in every stream of a loop.
type position struct {
	index reg.Register // Of the first element of this turn of the loop.
	slot  int          // Which of the turn's vectors this is.

	// Set only for the last vector, which has fewer elements than lanes.

	count reg.Register
	live  condition
}

func (m *machine) label(name string) operand.LabelRef {
	m.labels++
	return operand.LabelRef(fmt.Sprint(name, m.labels))
}

func address(c gotypes.Component) operand.Mem {
	basic, err := c.Resolve()
	if err != nil {
		log.Fatal(err)
	}
	return basic.Addr
}

// word loads an argument that is a pointer or an int.
func word(c gotypes.Component) reg.GPVirtual {
	r := build.GP64()
	build.MOVQ(address(c), r)
	return r
}

// loop covers n elements, with unroll vectors a turn while they last. The same
// body serves the last, partial vector, so a result never depends on its place.
func (m *machine) loop(n reg.Register, unroll int, body func(position)) {
	index, left := build.GP64(), build.GP64()
	build.XORL(index.As32(), index.As32())
	build.MOVQ(n, left)
	for vectors := unroll; ; vectors = 1 {
		step := operand.U8(vectors * m.lanes)
		again, after := m.label("loop"), m.label("after")
		build.SUBQ(step, left)
		build.JL(after)
		build.Label(string(again))
		for slot := range vectors {
			body(position{index: index, slot: slot})
		}
		build.ADDQ(step, index)
		build.SUBQ(step, left)
		build.JGE(again)
		build.Label(string(after))
		build.ADDQ(step, left)
		if vectors == 1 {
			break
		}
	}
	done := m.label("done")
	build.JZ(done)
	body(position{index: index, count: left, live: m.firstLanes(left)})
	build.Label(string(done))
}

func (m *machine) firstLanes(count reg.GPVirtual) condition {
	c := m.freshCondition()
	if m.masked() {
		ones := build.GP32()
		build.MOVL(operand.U32(0xffff), ones)
		build.BZHIL(count.As32(), ones, ones)
		build.KMOVW(ones, c)
		return c
	}
	limit := m.fresh()
	build.VMOVD(count.As32(), limit.AsX())
	build.VPBROADCASTD(limit.AsX(), limit)
	build.VPCMPGTD(m.data(0, 1, 2, 3, 4, 5, 6, 7), limit, c)
	return c
}

func (m *machine) place(s stream, at position) operand.Mem {
	return operand.Mem{Base: s.base, Index: at.index, Scale: uint8(s.size), Disp: at.slot * m.lanes * s.size}
}

// narrow returns the part of v that holds a vector's worth of 8 or 16-bit elements.
func (m *machine) narrow(v vector, e element) reg.Register {
	if e.size*m.lanes == 32 {
		return v.AsY()
	}
	return v.AsX()
}

func maskedMove(e element) func(...operand.Op) {
	if e.size == 1 {
		return build.VMOVDQU8
	}
	return build.VMOVDQU16
}

// load reads a vector. Lanes past the end of the stream hold anything.
func (m *machine) load(s stream, at position) vector {
	var from operand.Op = m.place(s, at)
	v := m.fresh()
	switch {
	case s.size == 4 && at.live == nil:
		build.VMOVUPS(from, v)
	case s.size == 4 && m.masked():
		build.VMOVUPS_Z(from, at.live, v)
	case s.size == 4:
		build.VMASKMOVPS(from, at.live, v)
	case at.live == nil:
		return m.widen(from, s.element)
	case m.masked():
		part := m.narrow(m.own(0), s.element)
		maskedMove(s.element)(from, at.live, part)
		return m.widen(part, s.element)
	default:
		m.copyElements(m.bounceBuffer(), m.place(s, at), at.count, s.size)
		return m.widen(m.bounceBuffer(), s.element)
	}
	return v
}

func (m *machine) widen(from operand.Op, e element) vector {
	switch e {
	case f16:
		return m.emit(build.VCVTPH2PS, from)
	case bf16, i16, u16:
		return m.emit(build.VPMOVZXWD, from)
	}
	return m.emit(build.VPMOVZXBD, from)
}

// repeat reads the first element of a stream, not of F16, into every lane.
func (m *machine) repeat(s stream) vector {
	from := operand.Mem{Base: s.base}
	broadcasts := [...]instruction{1: build.VPBROADCASTB, 2: build.VPBROADCASTW, 4: build.VBROADCASTSS, 8: build.VPBROADCASTQ}
	switch {
	case s.packed != 0:
		return m.emit(broadcasts[s.packed], from)
	case s.size < 4:
		return m.shiftRight(m.emit(broadcasts[s.size], from), uint8(32-8*s.size))
	}
	return m.broadcast(from)
}

func (m *machine) store(s stream, at position, v vector) {
	to := m.place(s, at)
	switch {
	case s.size == 4 && at.live == nil:
		build.VMOVUPS(v, to)
	case s.size == 4 && m.masked():
		build.VMOVUPS(v, at.live, to)
	case s.size == 4:
		build.VMASKMOVPS(v, at.live, to)
	case at.live == nil && s.size*m.lanes == 8:
		build.VMOVQ(m.pack(v, s.element), to)
	case at.live == nil:
		build.VMOVUPS(m.pack(v, s.element), to)
	case m.masked():
		maskedMove(s.element)(m.pack(v, s.element), at.live, to)
	default:
		build.VMOVUPS(m.pack(v, s.element), m.bounceBuffer())
		m.copyElements(to, m.bounceBuffer(), at.count, s.size)
	}
}

func (m *machine) pack(v vector, e element) reg.Register {
	packed := m.narrow(m.fresh(), e)
	switch {
	case e == f16:
		const nearestEven = operand.U8(0)
		build.VCVTPS2PH(nearestEven, v, packed)
	case m.masked() && e.size == 2:
		build.VPMOVDW(v, packed)
	case m.masked():
		build.VPMOVDB(v, packed)
	default:
		build.VEXTRACTI128(operand.U8(1), v, packed)
		build.VPACKUSDW(packed, v.AsX(), packed)
		if e.size == 1 {
			build.VPACKUSWB(packed, packed, packed)
		}
	}
	return packed
}

// bounceBuffer is stack through which AVX2, which masks only 32-bit lanes, moves narrower tails.
func (m *machine) bounceBuffer() operand.Mem {
	if m.bounce == nil {
		m.bounce = new(build.AllocLocal(16))
	}
	return *m.bounce
}

// copyElements copies count elements, at least one, byte by byte.
func (m *machine) copyElements(to, from operand.Mem, count reg.Register, size int) {
	dst, src, i, b := build.GP64(), build.GP64(), build.GP64(), build.GP32()
	build.LEAQ(to, dst)
	build.LEAQ(from, src)
	build.IMUL3Q(operand.U8(size), count, i)
	again := m.label("copy")
	build.Label(string(again))
	build.MOVBLZX(operand.Mem{Base: src, Index: i, Scale: 1, Disp: -1}, b)
	build.MOVB(b.As8(), operand.Mem{Base: dst, Index: i, Scale: 1, Disp: -1})
	build.DECQ(i)
	build.JNZ(again)
}

// prefetch emits the kernel of vec.Prefetch, and returns its field of the set.
func (m *machine) prefetch() string {
	const cacheLine = operand.U8(64)
	name := m.function("prefetch", "(first pointer, from, to int)")
	first, at, to := word(build.Param("first")), word(build.Param("from")), word(build.Param("to"))
	again := m.label("loop")
	build.Label(string(again))
	build.PREFETCHT0(operand.Mem{Base: first, Index: at, Scale: 1})
	build.ADDQ(cacheLine, at)
	build.CMPQ(at, to)
	build.JL(again)
	build.RET()
	return fmt.Sprintf("prefetch: %s,\n", name)
}
