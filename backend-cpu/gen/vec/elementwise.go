package main

import (
	"fmt"
	"maps"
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
			return m.keep(m.compare(x[0], predicate, x[1]), bits(1))
		}}
	}
	ordering := func(op string, f func(x, y vector) vector) formula {
		return formula{op, []element{i32, i32}, boolean, long, func(x []vector) vector { return f(x[0], x[1]) }}
	}
	function2 := func(op string, f func(x, y vector) vector) formula {
		return formula{op, []element{f32, f32}, f32, long, func(x []vector) vector { return f(x[0], x[1]) }}
	}
	rounding := func(op string, mode operand.U8) formula {
		return unary(op, f32, f32, short, func(x vector) vector { return m.round(x, mode) })
	}
	where := func(e element) formula {
		return formula{"Where", []element{boolean, e, e}, e, long, func(x []vector) vector { return m.choose(m.sameBits(x[0], 0), x[2], x[1]) }}
	}
	same := func(x vector) vector { return x }
	list := []formula{
		unary("Cast", f16, f32, short, same),
		unary("Cast", f32, f16, short, same),
		unary("Cast", bf16, f32, short, func(x vector) vector { return m.shiftLeft(x, 16) }),
		unary("Cast", f32, bf16, long, m.toBF16),
		unary("Cast", boolean, f32, short, m.float),
		unary("Cast", boolean, i32, short, same),
		unary("Cast", i32, boolean, long, func(x vector) vector { return m.choose(m.sameBits(x, 0), 0, bits(1)) }),
		unary("Cast", f32, boolean, long, func(x vector) vector { return m.keep(m.compare(x, unequal, 0), bits(1)) }),
		unary("Neg", f32, f32, short, func(x vector) vector { return m.xor(x, signBit) }),
		unary("Abs", f32, f32, short, func(x vector) vector { return m.abs(x) }),
		rounding("Floor", down), rounding("Ceil", up), rounding("Trunc", towardZero), rounding("Round", nearest),
		binary("Add", f32, m.add),
		binary("Sub", f32, m.sub),
		binary("Mul", f32, m.mul),
		binary("Div", f32, m.div),
		binary("Max", f32, m.max),
		binary("Min", f32, m.min),
		binary("CopySign", f32, func(x, y value) vector { return m.withSign(m.abs(x), y) }),
		comparison("Eq", equal),
		comparison("Lt", less),
		comparison("Le", atMost),
		ordering("Eq", func(x, y vector) vector { return m.keep(m.sameBits(x, y), bits(1)) }),
		ordering("Lt", func(x, y vector) vector { return m.keep(m.greaterBits(y, x), bits(1)) }),
		ordering("Le", func(x, y vector) vector { return m.choose(m.greaterBits(x, y), 0, bits(1)) }),
		function2("Pow", m.pow), function2("Rem", m.rem), function2("Atan2", m.atan2),
		where(element{dtype: "U32", size: 4}), where(u16), where(u8),
	}
	functions := m.functions()
	for _, op := range slices.Sorted(maps.Keys(functions)) {
		list = append(list, unary(op, f32, f32, long, functions[op]))
	}
	for _, e := range []element{i8, u8, i16, u16, i32} {
		list = append(list,
			unary("Cast", f32, e, long, func(x vector) vector { return m.toInteger(x, e) }),
			unary("Cast", e, f32, short, func(x vector) vector {
				if spare := uint8(32 - 8*e.size); spare > 0 && e.signed() {
					x = m.shiftSigned(m.shiftLeft(x, spare), spare)
				}
				return m.float(x)
			}))
	}
	return append(list, m.packedFormulas()...)
}

// functions are the steps that take hints, as vec.TakesHints says.
func (m *machine) functions() map[string]func(vector) vector {
	return map[string]func(vector) vector{
		"Exp": m.exp, "Exp2": m.exp2, "Expm1": m.expm1, "Log": m.log, "Log2": m.log2, "Log10": m.log10, "Log1p": m.log1p,
		"Sin": m.sin, "Cos": m.cos, "Tan": m.tan, "Tanh": m.tanh, "Erf": m.erf, "Erfc": m.erfc, "Sqrt": m.sqrt,
	}
}

// elementwise emits every formula, and returns the fields of the set that list them.
func (m *machine) elementwise() string {
	tables := map[bool]string{}
	for _, f := range m.formulas() {
		from := f.in[len(f.in)-1].dtype
		name := strings.ToLower(f.op) + from
		if f.op == "Cast" {
			name += "To" + f.out.dtype
		}
		name = m.function(name, "(dst, x, y, z pointer, n int, scalars Scalars)")
		m.kernel(f)
		tables[f.out.packed != 0] += fmt.Sprintf("{driver.Op%s, driver.%s, driver.%s}: %s,\n", f.op, from, f.out.dtype, name)
	}
	return fmt.Sprintf("kernels: map[signature]Kernel{\n%s},\npacked: map[signature]Kernel{\n%s},\n", tables[false], tables[true])
}

// kernel emits one loop for each choice of scalar operands, other than all of them.
func (m *machine) kernel(f formula) {
	dst, n := stream{f.out, word(build.Param("dst"))}, word(build.Param("n"))
	in := make([]stream, len(f.in))
	for i, e := range f.in {
		in[i] = stream{e, word(build.ParamIndex(1 + i))}
	}
	var hints []stream
	if m.functions()[f.op] != nil {
		hints = []stream{{f32, word(build.Param("y"))}, {f32, word(build.Param("z"))}}
	}
	m.eachChoice(address(build.Param("scalars")), in, func(operands func(position) []vector) {
		loop := func() {
			m.loop(n, f.unroll, func(at position) {
				x := operands(at)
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
	})
}

// eachChoice emits a loop for each value that a vec.Scalars may have. The loop must not fall through.
func (m *machine) eachChoice(choice operand.Mem, in []stream, loop func(operands func(position) []vector)) {
	last := 1<<len(in) - 2
	for scalars := range last + 1 {
		next := m.label("next")
		if scalars < last {
			build.CMPQ(choice, operand.U8(scalars))
			build.JNE(next)
		}
		x := make([]vector, len(in))
		for i, s := range in {
			if scalars>>i&1 != 0 {
				x[i] = m.repeat(s)
			}
		}
		loop(func(at position) []vector {
			for i, s := range in {
				if scalars>>i&1 == 0 {
					x[i] = m.load(s, at)
				}
			}
			return x
		})
		if scalars < last {
			build.Label(string(next))
		}
	}
}
