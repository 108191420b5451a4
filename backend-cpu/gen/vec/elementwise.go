package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
)

// A formula is an elementwise kernel.
type formula struct {
	op     string // As in package driver.
	in     []element
	out    element
	unroll int
	body   func(x []vector) vector
}

// How many vectors a turn of a loop takes. A long formula hides the loop's own cost by itself.
const short, long = 4, 1

// hintDistance is the bytes in one block of a map.
const hintDistance = 4096

func (m *machine) formulas() []formula {
	unary := func(op string, in, out element, unroll int, f func(vector) vector) formula {
		return formula{op, []element{in}, out, unroll, func(x []vector) vector { return f(x[0]) }}
	}
	binary := func(op string, e element, f func(x, y value) vector) formula {
		return formula{op, []element{e, e}, e, short, func(x []vector) vector { return f(x[0], x[1]) }}
	}
	comparison := func(op string, predicate operand.U8) formula {
		return formula{op, []element{f32, f32}, boolean, long, func(x []vector) vector {
			return m.choose(m.compare(x[0], predicate, x[1]), bits(1), 0)
		}}
	}
	same := func(x vector) vector { return x }
	return []formula{
		unary("Cast", f16, f32, short, same),
		unary("Cast", f32, f16, short, same),
		unary("Cast", bf16, f32, short, func(x vector) vector { return m.shiftLeft(x, 16) }),
		unary("Cast", f32, bf16, long, m.toBF16),
		unary("Cast", boolean, f32, short, m.float),
		unary("Cast", i32, f32, short, m.float),
		unary("Cast", f32, boolean, long, func(x vector) vector { return m.choose(m.compare(x, unequal, 0), bits(1), 0) }),
		unary("Neg", f32, f32, short, func(x vector) vector { return m.xor(x, signBit) }),
		unary("Abs", f32, f32, short, func(x vector) vector { return m.abs(x) }),
		unary("Floor", f32, f32, short, m.floor),
		unary("Sqrt", f32, f32, long, m.sqrt),
		unary("Exp", f32, f32, long, m.exp),
		unary("Log", f32, f32, long, m.log),
		unary("Log1p", f32, f32, long, m.log1p),
		unary("Tanh", f32, f32, long, m.tanh),
		unary("Erf", f32, f32, long, m.erf),
		unary("Not", boolean, boolean, long, func(x vector) vector { return m.xor(x, bits(1)) }),
		binary("Add", f32, m.add),
		binary("Sub", f32, m.sub),
		binary("Mul", f32, m.mul),
		binary("Div", f32, m.div),
		binary("Max", f32, m.max),
		binary("Min", f32, m.min),
		binary("And", boolean, m.and),
		binary("Or", boolean, m.or),
		comparison("Eq", equal),
		comparison("Lt", less),
		comparison("Le", atMost),
		{"Pow", []element{f32, f32}, f32, long, func(x []vector) vector { return m.pow(x[0], x[1]) }},
		{"Where", []element{boolean, f32, f32}, f32, long, func(x []vector) vector {
			return m.choose(m.sameBits(x[0], 0), x[2], x[1])
		}},
	}
}

// elementwise emits every formula, and returns the field of the set that lists them.
func (m *machine) elementwise() string {
	table := "kernels: map[signature]Kernel{\n"
	for _, f := range m.formulas() {
		from, name := f.in[len(f.in)-1].dtype, strings.ToLower(f.op)
		if f.op == "Cast" {
			name += from + "To" + f.out.dtype
		}
		name = m.function(name, "(dst, x, y, z pointer, n int, scalars Scalars)")
		m.kernel(f)
		table += fmt.Sprintf("{driver.Op%s, driver.%s, driver.%s}: %s,\n", f.op, from, f.out.dtype, name)
	}
	return table + "},\n"
}

// kernel emits one loop for each choice of scalar operands, other than all of them.
func (m *machine) kernel(f formula) {
	dst, n := stream{f.out, word(build.Param("dst"))}, word(build.Param("n"))
	in := make([]stream, len(f.in))
	for i, e := range f.in {
		in[i] = stream{e, word(build.ParamIndex(1 + i))}
	}
	var hints []stream
	if slices.Contains([]string{"Exp", "Log", "Log1p", "Tanh", "Erf"}, f.op) { // As vec.TakesHints says.
		hints = []stream{{f32, word(build.Param("y"))}, {f32, word(build.Param("z"))}}
	}
	last := 1<<len(in) - 2
	for scalars := range last + 1 {
		next := m.label("next")
		if scalars < last {
			build.CMPQ(address(build.Param("scalars")), operand.U8(scalars))
			build.JNE(next)
		}
		x := make([]vector, len(in))
		for i, s := range in {
			if scalars>>i&1 != 0 {
				x[i] = m.repeat(s)
			}
		}
		loop := func() {
			m.loop(n, f.unroll, func(at position) {
				for i, s := range in {
					if scalars>>i&1 == 0 {
						x[i] = m.load(s, at)
					}
				}
				for _, s := range hints {
					build.PREFETCHT0(m.place(s, at).Offset(hintDistance))
				}
				m.store(dst, at, f.body(x))
			})
			m.leave()
		}
		if f.unroll == long {
			m.withConstantsHoisted(loop)
		} else {
			loop()
		}
		if scalars < last {
			build.Label(string(next))
		}
	}
}
