package main

import (
	"fmt"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// lines emits the kernels of vec.Lines, and returns the field of the set that lists them.
func (m *machine) lines() string {
	return fmt.Sprintf("lines: Lines[float32]{\nSum: %s,\nProduct: %s,\nMax: %s,\nMin: %s,\nExpSum: %s,\nMoments: %s,\nNormalize: %s,\n},\n",
		m.fold("sumLine", 0, m.add), m.fold("productLine", 1, m.mul),
		m.fold("maxLine", -infinity, m.max), m.fold("minLine", infinity, m.min),
		m.expSum(), m.moments(), m.normalize())
}

func slice(name string) stream { return stream{f32, word(build.Param(name).Base())} }

func length(name string) reg.Register { return word(build.Param(name).Len()) }

func (m *machine) argument(name string) vector { return m.broadcast(address(build.Param(name))) }

// totals returns n running totals, so that as many additions can be in flight.
func (m *machine) totals(n int, neutral value) []vector {
	list := make([]vector, n)
	for i := range list {
		list[i] = m.in(neutral)
	}
	return list
}

// padded is v with neutral in the lanes past the end.
func (m *machine) padded(at position, v vector, neutral value) vector {
	if at.live == nil {
		return v
	}
	return m.choose(at.live, v, neutral)
}

// result combines totals, a power of two of them, into the function's i-th result.
func (m *machine) result(i int, totals []vector, combine func(x, y value) vector) {
	for len(totals) > 1 {
		totals = append(totals[2:], combine(totals[0], totals[1]))
	}
	build.VMOVSS(m.across(totals[0], combine), address(build.ReturnIndex(i)))
}

func (m *machine) fold(name string, neutral value, combine func(x, y value) vector) string {
	name = m.function(name, "(x []float32) float32")
	x, totals := slice("x"), m.totals(short, neutral)
	m.loop(length("x"), short, func(at position) {
		build.VMOVAPS(combine(m.padded(at, m.load(x, at), neutral), totals[at.slot]), totals[at.slot])
	})
	m.result(0, totals, combine)
	m.leave()
	return name
}

func (m *machine) expSum() string {
	name := m.function("expSum", "(dst, x []float32, shift float32) float32")
	dst, x, shift, totals := slice("dst"), slice("x"), m.argument("shift"), m.totals(2, 0)
	m.withConstantsHoisted(func() {
		m.loop(length("x"), len(totals), func(at position) {
			e := m.exp(m.sub(m.load(x, at), shift))
			m.store(dst, at, e)
			build.VADDPS(m.padded(at, e, 0), totals[at.slot], totals[at.slot])
		})
		m.result(0, totals, m.add)
		m.leave()
	})
	return name
}

func (m *machine) moments() string {
	name := m.function("moments", "(x []float32, centre float32) (sum, squares float32)")
	x, centre, sums, squares := slice("x"), m.argument("centre"), m.totals(short, 0), m.totals(short, 0)
	m.loop(length("x"), short, func(at position) {
		d := m.padded(at, m.sub(m.load(x, at), centre), 0)
		build.VADDPS(d, sums[at.slot], sums[at.slot])
		build.VFMADD231PS(d, d, squares[at.slot])
	})
	m.result(0, sums, m.add)
	m.result(1, squares, m.add)
	m.leave()
	return name
}

func (m *machine) normalize() string {
	name := m.function("normalize", "(dst, x, weight, bias []float32, centre, scale, shift float32)")
	dst, x, weight, bias, n := slice("dst"), slice("x"), slice("weight"), slice("bias"), length("x")
	centre, scale, shift := m.argument("centre"), m.argument("scale"), m.argument("shift")
	m.withAndWithout("weight", func(weighted bool) {
		m.withAndWithout("bias", func(biased bool) {
			m.loop(n, 2, func(at position) {
				y := m.fma(m.sub(m.load(x, at), centre), scale, shift)
				switch {
				case weighted && biased:
					y = m.fma(y, m.load(weight, at), m.load(bias, at))
				case weighted:
					y = m.mul(y, m.load(weight, at))
				case biased:
					y = m.add(y, m.load(bias, at))
				}
				m.store(dst, at, y)
			})
			m.leave()
		})
	})
	return name
}

// withAndWithout emits the rest of a function twice: for the named slice having elements, and having none.
func (m *machine) withAndWithout(name string, rest func(present bool)) {
	absent := m.label("absent")
	build.CMPQ(address(build.Param(name).Len()), operand.U8(0))
	build.JEQ(absent)
	rest(true)
	build.Label(string(absent))
	rest(false)
}
