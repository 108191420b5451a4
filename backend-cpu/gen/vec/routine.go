package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/ir"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// The layouts of vec.Instruction and vec.Place, in bytes.
const (
	instructionOperands, instructionSize = 8, 24
	placeStep, placeLead, placeSize      = 8, 16, 24
)

// held is the vectors in the accumulator, which are the first registers.
const held = 8

// The rest of a routine's state.
var (
	current, start     = reg.RSI, reg.R9 // Instructions.
	places, streamsEnd = reg.RDI, reg.R11
	stash, turns       = reg.R8, reg.R10
)

func (m *machine) accumulator(i int) vector {
	spec := reg.S256
	if m.masked() {
		spec = reg.S512
	}
	return reg.Vector.Lookup(reg.Index(i), spec).(vector)
}

// A rule is what the handlers of one operation compute, from their operands in registers or in memory.
type rule struct {
	inner, op string // As in package driver.
	from, to  element
	arity     int
	long      bool // It is worth a loop, in which it has all the registers.
	body      func(x []value) vector
}

func (m *machine) rules() (list []rule) {
	unary := func(op string, from, to element, f func(x vector) vector) {
		list = append(list, rule{op: op, from: from, to: to, arity: 1, body: func(x []value) vector { return f(m.in(x[0])) }})
	}
	binary := func(op string, e element, f func(x, y value) vector) {
		list = append(list, rule{op: op, from: e, to: e, arity: 2, body: func(x []value) vector { return f(x[0], x[1]) }})
	}
	unary("Neg", f32, f32, func(x vector) vector { return m.xor(x, signBit) })
	unary("Abs", f32, f32, func(x vector) vector { return m.abs(x) })
	unary("Sqrt", f32, f32, m.sqrt)
	for i, op := range []string{"Round", "Floor", "Ceil", "Trunc"} {
		unary(op, f32, f32, func(x vector) vector { return m.round(x, nearest+operand.U8(i)) })
	}
	unary("Cast", boolean, f32, func(x vector) vector { return m.and(x, 1) })
	unary("Cast", f32, boolean, func(x vector) vector { return m.spread(m.compare(x, unequal, 0)) })
	unary("Not", boolean, boolean, func(x vector) vector { return m.xor(x, ^bits(0)) })
	binary("And", boolean, m.and)
	binary("Or", boolean, m.or)
	binary("Xor", boolean, m.xor)
	binary("Eq", boolean, func(x, y value) vector { return m.xor(m.xor(x, y), ^bits(0)) })
	binary("CopySign", f32, func(x, y value) vector { return m.withSign(m.abs(x), y) })
	arithmetic := map[string]func(x, y value) vector{"Add": m.add, "Sub": m.sub, "Mul": m.mul, "Div": m.div, "Max": m.max, "Min": m.min}
	for _, op := range slices.Sorted(maps.Keys(arithmetic)) {
		binary(op, f32, arithmetic[op])
	}
	for _, pair := range [][2]string{{"Mul", "Add"}, {"Mul", "Mul"}, {"Add", "Mul"}, {"Sub", "Mul"}, {"Div", "Add"}} {
		list = append(list, rule{pair[0], pair[1], f32, f32, 3, false, func(x []value) vector {
			return arithmetic[pair[1]](arithmetic[pair[0]](x[0], x[1]), x[2])
		}})
	}
	for i, op := range []string{equal: "Eq", less: "Lt", atMost: "Le"} {
		test := func(x []value) condition { return m.compare(x[0], operand.U8(i), x[1]) }
		list = append(list,
			rule{"", op, f32, boolean, 2, false, func(x []value) vector { return m.spread(test(x)) }},
			rule{op, "Where", f32, f32, 4, false, func(x []value) vector { return m.choose(test(x), x[2], x[3]) }})
	}
	for _, e := range []element{f32, boolean} {
		list = append(list, rule{"", "Where", e, e, 3, false, func(x []value) vector { return m.choose(m.gather(x[0]), x[1], x[2]) }})
	}

	functions := m.functions()
	delete(functions, "Sqrt")
	for _, op := range slices.Sorted(maps.Keys(functions)) {
		unary(op, f32, f32, functions[op])
		list[len(list)-1].long = !slices.Contains([]string{"Exp", "Expm1", "Tanh", "Erf", "Log"}, op) // Activations are made of these.
	}
	for i, f := range []func(x, y vector) vector{m.pow, m.rem, m.atan2} {
		binary([]string{"Pow", "Rem", "Atan2"}[i], f32, func(x, y value) vector { return f(m.in(x), m.in(y)) })
		list[len(list)-1].long = true
	}
	return list
}

// routines emits the handlers of vec.Instruction and the code that runs them, and returns their fields of the set.
func (m *machine) routines() string {
	var names []string
	var forms strings.Builder
	handler := func(name, form string, body func()) {
		name = "handle" + name + m.level
		build.TEXT(name, build.NOSPLIT|build.NOFRAME, "func()")
		names, m.labels = append(names, name), 0
		fmt.Fprintf(&forms, "{%s},\n", form)
		body()
	}
	handler("End", "", m.endTurn)
	for _, e := range []element{f32, f16, bf16, boolean} {
		handler("Load"+e.dtype, "Op: driver.OpInput, From: driver."+e.dtype, func() { m.loadAccumulator(e) })
		handler("Store"+e.dtype, "To: driver."+e.dtype, func() { m.storeAccumulator(e) })
	}
	handler("LoadScalar", "Op: driver.OpInput, From: driver.F32, Scalars: 1", func() {
		x := m.repeat(operandOf(0, f32))
		m.eachHeld(func(_ position, v vector) { m.assign(v, x) })
		m.proceed()
	})
	for _, r := range m.rules() {
		form := fmt.Sprintf("Op: driver.Op%s, From: driver.%s, To: driver.%s", r.op, r.from.dtype, r.to.dtype)
		if r.inner != "" {
			form += ", Inner: driver.Op" + r.inner
		}
		for k := range r.arity {
			for scalars := range 1 << r.arity {
				if scalars>>k&1 == 0 {
					handler(fmt.Sprint(r.inner, r.op, r.from.dtype, "Held", k, "Scalars", scalars),
						fmt.Sprintf("%s, Held: %d, Scalars: %d", form, k, scalars), func() { m.apply(r, k, scalars) })
				}
			}
		}
	}

	locate := m.function("locateHandlers", "(table *Handler)")
	table := word(build.Param("table"))
	for i, name := range names {
		at := build.GP64()
		build.LEAQ(operand.NewDataAddr(operand.NewStaticSymbol(name), 0), at)
		build.MOVQ(at, operand.Mem{Base: table, Disp: 8 * i})
	}
	build.RET()

	run := m.function("run", "(code *Instruction, places *Place, streams, turns int, stash pointer)")
	for i, r := range []reg.Register{start, places, streamsEnd, turns, stash} {
		build.MOVQ(address(build.ParamIndex(i)), r)
	}
	build.IMUL3Q(operand.U8(placeSize), streamsEnd, streamsEnd)
	build.ADDQ(places, streamsEnd)
	build.MOVQ(start, current)
	m.dispatch()
	return fmt.Sprintf("forms: []Form{\n%s},\nlocateHandlers: %s,\nrun: %s,\n", &forms, locate, run)
}

// dispatch jumps to the current instruction's handler. Naming the state as its
// inputs keeps the allocator away from those registers.
func (m *machine) dispatch() {
	target := operand.Mem{Base: current}
	live := []operand.Op{current, start, places, streamsEnd, stash, turns}
	for i := range held {
		live = append(live, m.accumulator(i))
	}
	handler := build.GP64()
	build.MOVQ(target, handler)
	build.Instruction(&ir.Instruction{Opcode: "JMP", Operands: []operand.Op{handler}, Inputs: append(live, handler), IsTerminal: true})
}

func (m *machine) proceed() {
	build.ADDQ(operand.U8(instructionSize), current)
	m.dispatch()
}

// operandOf returns the current instruction's k-th operand.
func operandOf(k int, e element) stream {
	at := build.GP64()
	build.MOVL(operand.Mem{Base: current, Disp: instructionOperands + 4*k}, at.As32())
	build.MOVQ(operand.Mem{Base: places, Index: at, Scale: 1}, at)
	return stream{e, at}
}

// eachHeld emits body for each vector of the accumulator, with its constants shared.
func (m *machine) eachHeld(body func(at position, v vector)) {
	m.sharing = true
	for i := range held {
		body(position{slot: i}, m.accumulator(i))
	}
	m.sharing, m.hoisted = false, nil
}

func (m *machine) loadAccumulator(e element) {
	from := operandOf(0, e)
	m.eachHeld(func(at position, v vector) {
		x := m.load(from, at)
		switch e {
		case bf16:
			x = m.shiftLeft(x, 16)
		case boolean:
			x = m.subBits(0, x)
		}
		m.assign(v, x)
	})
	m.proceed()
}

func (m *machine) storeAccumulator(e element) {
	to := operandOf(0, e)
	m.eachHeld(func(at position, v vector) {
		switch e {
		case bf16:
			v = m.toBF16(v)
		case boolean:
			v = m.shiftRight(v, 31)
		}
		m.store(to, at, v)
	})
	m.proceed()
}

// apply emits the handler of r that has the k-th operand in the accumulator, for a vec.Scalars.
func (m *machine) apply(r rule, k, scalars int) {
	in, x := make([]stream, r.arity), make([]value, r.arity)
	for i := range in {
		if in[i] = (stream{f32, stash}); i != k {
			in[i] = operandOf(i, f32)
		}
		if scalars>>i&1 != 0 {
			x[i] = m.repeat(in[i])
		}
	}
	operands := func(at position) []value {
		for i, s := range in {
			if scalars>>i&1 == 0 {
				x[i] = m.place(s, at)
			}
		}
		return x
	}
	if !r.long {
		m.eachHeld(func(at position, v vector) {
			x := operands(at)
			x[k] = v
			m.assign(v, r.body(x))
		})
		m.proceed()
		return
	}
	m.eachHeld(func(at position, v vector) { m.store(in[k], at, v) })
	m.withConstantsHoisted(func() {
		index, again := build.GP64(), m.label("loop")
		build.XORL(index.As32(), index.As32())
		build.Label(string(again))
		m.store(in[k], position{index: index}, r.body(operands(position{index: index})))
		build.ADDQ(operand.U8(m.lanes), index)
		build.CMPQ(index, operand.U32(held*m.lanes))
		build.JL(again)
		for i := range held {
			build.VMOVUPS(m.place(in[k], position{slot: i}), m.accumulator(i))
		}
		m.proceed()
	})
}

// endTurn moves the streams on and prefetches from them, and then starts the next turn or returns.
func (m *machine) endTurn() {
	place, at, lead := build.GP64(), build.GP64(), build.GP64()
	again, moved, done := m.label("stream"), m.label("moved"), m.label("done")
	build.MOVQ(places, place)
	build.Label(string(again))
	build.MOVQ(operand.Mem{Base: place}, at)
	build.ADDQ(operand.Mem{Base: place, Disp: placeStep}, at)
	build.MOVQ(at, operand.Mem{Base: place})
	build.MOVQ(operand.Mem{Base: place, Disp: placeLead}, lead)
	build.TESTQ(lead, lead)
	build.JZ(moved)
	for line := 0; line < 4*held*m.lanes; line += 64 {
		build.PREFETCHT0(operand.Mem{Base: at, Index: lead, Scale: 1, Disp: line})
	}
	build.Label(string(moved))
	build.ADDQ(operand.U8(placeSize), place)
	build.CMPQ(place, streamsEnd)
	build.JCS(again)
	build.DECQ(turns)
	build.JZ(done)
	build.MOVQ(start, current)
	m.dispatch()
	build.Label(string(done))
	m.leave()
}
