package main

import (
	"fmt"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// lines emits the kernels of vec.Lines, and returns the field of the set that lists them.
func (m *machine) lines() string {
	return fmt.Sprintf("lines: Lines[float32]{\nSum: %s,\nProduct: %s,\nMax: %s,\nMin: %s,\nDot: %s,\nExpSum: %s,\nMoments: %s,\nNormalize: %s,\nColumnMoments: %s,\nNormalizeColumns: %s,\n},\n",
		m.fold("sumLine", 0, m.add), m.fold("productLine", 1, m.mul),
		m.extreme("maxLine", -infinity, m.above, m.max), m.extreme("minLine", infinity, m.below, m.min),
		m.dot(), m.expSum(), m.moments(), m.normalize(), m.columnMoments(), m.normalizeColumns())
}

func slice(name string) stream { return stream{f32, word(build.Param(name).Base())} }

func length(name string) reg.Register { return word(build.Param(name).Len()) }

func (m *machine) argument(name string) vector { return m.broadcast(address(build.Param(name))) }

// shifted is s moved on by so many of its elements.
func shifted(s stream, elements reg.Register) stream {
	base := build.GP64()
	build.LEAQ(operand.Mem{Base: s.base, Index: elements, Scale: uint8(s.size)}, base)
	return stream{s.element, base}
}

// request prefetches from s, so many bytes past a position, once for each cache line.
// Spread through a loop, requests overlap its arithmetic; in a burst they would stall it.
func (m *machine) request(s stream, at position, bytes int) {
	if place := m.place(s, at); place.Disp%64 == 0 {
		build.PREFETCHT0(place.Offset(bytes))
	}
}

// foldLead is how many bytes ahead a fold prefetches: enough to span the gap between two calls.
const foldLead = 2048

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
		m.request(x, at, foldLead)
		build.VMOVAPS(combine(m.padded(at, m.load(x, at), neutral), totals[at.slot]), totals[at.slot])
	})
	m.result(0, totals, combine)
	m.leave()
	return name
}

// extreme is a fold by quick, which drops NaNs. They are gathered aside, off the
// totals' critical path, and exact, which keeps them, joins the totals at the end.
func (m *machine) extreme(name string, neutral value, quick, exact func(x, y value) vector) string {
	name = m.function(name, "(x []float32) float32")
	x, totals, nans := slice("x"), m.totals(short, neutral), m.totals(2, 0)
	m.loop(length("x"), short, func(at position) {
		m.request(x, at, foldLead)
		v, gathered := m.padded(at, m.load(x, at), neutral), nans[at.slot%2]
		m.assign(totals[at.slot], quick(v, totals[at.slot]))
		build.VORPS(m.keep(m.compare(v, unordered, v), v), gathered, gathered)
	})
	all := m.or(nans[0], nans[1])
	totals[0] = m.choose(m.compare(all, unordered, all), all, totals[0])
	m.result(0, totals, exact)
	m.leave()
	return name
}

func (m *machine) dot() string {
	name := m.function("dot", "(x, y []float32) float32")
	x, y, totals := slice("x"), slice("y"), m.totals(short, 0)
	m.loop(length("x"), short, func(at position) {
		m.request(x, at, foldLead)
		build.VFMADD231PS(m.padded(at, m.load(x, at), 0), m.padded(at, m.load(y, at), 0), totals[at.slot])
	})
	m.result(0, totals, m.add)
	m.leave()
	return name
}

func (m *machine) expSum() string {
	name := m.function("expSum", "(dst, x []float32, shift float32) float32")
	dst, x, shift, totals := slice("dst"), slice("x"), m.argument("shift"), m.totals(2, 0)
	n := length("x")
	nextX, nextDst := shifted(x, n), shifted(dst, n)
	m.withConstantsHoisted(func() {
		m.loop(n, len(totals), func(at position) {
			m.request(nextX, at, 0)
			m.request(nextDst, at, 0)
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
	n := length("x")
	next := shifted(x, n)
	m.loop(n, short, func(at position) {
		m.request(next, at, 0)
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
	next := shifted(dst, n)
	m.withAndWithout("weight", func(weighted bool) {
		m.withAndWithout("bias", func(biased bool) {
			m.loop(n, 2, func(at position) {
				m.request(next, at, 0)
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

func (m *machine) columnMoments() string {
	name := m.function("columnMoments", "(sums, squares, x, centres []float32, ahead int)")
	sums, squares, x, centres := slice("sums"), slice("squares"), slice("x"), slice("centres")
	next := shifted(x, word(build.Param("ahead")))
	m.loop(length("x"), short, func(at position) {
		m.request(next, at, 0)
		d := m.sub(m.load(x, at), m.load(centres, at))
		m.store(sums, at, m.add(m.load(sums, at), d))
		m.store(squares, at, m.fma(d, d, m.load(squares, at)))
	})
	m.leave()
	return name
}

func (m *machine) normalizeColumns() string {
	name := m.function("normalizeColumns", "(dst, x, centres, scales, shifts []float32, dstAhead, ahead int)")
	dst, x, centres, scales, shifts := slice("dst"), slice("x"), slice("centres"), slice("scales"), slice("shifts")
	nextDst, nextX := shifted(dst, word(build.Param("dstAhead"))), shifted(x, word(build.Param("ahead")))
	m.loop(length("x"), short, func(at position) {
		m.request(nextX, at, 0)
		m.request(nextDst, at, 0)
		m.store(dst, at, m.fma(m.sub(m.load(x, at), m.load(centres, at)), m.load(scales, at), m.load(shifts, at)))
	})
	m.leave()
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
