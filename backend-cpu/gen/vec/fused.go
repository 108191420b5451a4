package main

import (
	"fmt"
	"strings"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// The layout of vec.Call, in words, and vec.Turn.
const (
	callDst, callArgs, callN, callScalars, callAhead, callPace = 0, 1, 5, 6, 7, 11

	callStreams, turn = 4, 32
)

// fusions emits the kernels of type vec.Fused, and returns their field of the set.
func (m *machine) fusions() string {
	var table strings.Builder
	add := func(inner, outer string, arity int, body func(x []vector) vector) {
		key := "outer: driver.Op" + outer
		if inner != "" {
			key = "inner: driver.Op" + inner + ", " + key
		}
		fmt.Fprintf(&table, "{%s}: %s,\n", key, m.function("fused"+inner+outer, "(c *Call)"))
		m.fusedKernel(arity, body)
	}
	add("", "Neg", 1, func(x []vector) vector { return m.xor(x[0], signBit) })
	add("", "Abs", 1, func(x []vector) vector { return m.abs(x[0]) })
	add("", "Sqrt", 1, func(x []vector) vector { return m.sqrt(x[0]) })
	add("", "Floor", 1, func(x []vector) vector { return m.round(x[0], down) })
	add("", "Trunc", 1, func(x []vector) vector { return m.round(x[0], towardZero) })
	binary := map[string]func(x, y value) vector{"Add": m.add, "Sub": m.sub, "Mul": m.mul, "Div": m.div, "Max": m.max, "Min": m.min}
	for _, op := range []string{"Add", "Sub", "Mul", "Div", "Max", "Min"} {
		add("", op, 2, func(x []vector) vector { return binary[op](x[0], x[1]) })
	}
	for _, pair := range [][2]string{{"Mul", "Add"}, {"Mul", "Mul"}, {"Mul", "Div"}, {"Add", "Mul"}, {"Sub", "Mul"}, {"Max", "Min"}} {
		add(pair[0], pair[1], 3, func(x []vector) vector { return binary[pair[1]](binary[pair[0]](x[0], x[1]), x[2]) })
	}
	for predicate, op := range []string{equal: "Eq", less: "Lt", atMost: "Le"} {
		add(op, "Where", 4, func(x []vector) vector { return m.choose(m.compare(x[0], operand.U8(predicate), x[1]), x[2], x[3]) })
	}
	return fmt.Sprintf("fused: map[pair]Fused{\n%s},\n", &table)
}

// fusedKernel emits one loop for each choice of scalar operands, other than all of them.
func (m *machine) fusedKernel(arity int, body func([]vector) vector) {
	call := word(build.Param("c"))
	field := func(i int) operand.Mem { return operand.Mem{Base: call, Disp: 8 * i} }
	read := func(i int) reg.Register {
		r := build.GP64()
		build.MOVQ(field(i), r)
		return r
	}
	dst, in, ahead := stream{f32, read(callDst)}, make([]stream, arity), make([]reg.Register, callStreams)
	for i := range in {
		in[i] = stream{f32, read(callArgs + i)}
	}
	for k := range ahead {
		ahead[k] = read(callAhead + k)
	}
	done, unroll := m.label("finish"), turn/m.lanes
	m.eachChoice(field(callScalars), in, func(operands func(position) []vector) {
		m.loop(read(callN), unroll, func(at position) {
			if at.slot == unroll-1 {
				for k, next := range ahead {
					build.PREFETCHT0(operand.Mem{Base: next})
					build.ADDQ(field(callPace+k), next)
				}
			}
			m.store(dst, at, body(operands(at)))
		})
		build.JMP(done)
	})
	build.Label(string(done))
	for k, next := range ahead {
		build.MOVQ(next, field(callAhead+k))
	}
	m.leave()
}
