package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const (
	tileRows = 6
	unroll   = 4 // Steps of depth between two requests for memory that is needed later.
)

// tile writes y = alpha·a·b + beta·c for up to tileRows rows and any number of
// columns, a panel at a time. A nil c is left out. The sums of one tile stay in
// registers: each step broadcasts a column of a against a row of b. There is a
// loop for each size of tile, so edges cost no wasted arithmetic.
//
// ahead is a micro.Prefetch: a position (row, offset), then step, width and stride.
func tile(u unit) { tiler{unit: u}.write("tile") }

// gather is tile for a b whose rows start anywhere: row i is offsets[i] elements
// into b. It takes the address of the offsets for bRow, and ignores ahead.
func gather(u unit) { tiler{unit: u, gathers: true}.write("gather") }

func (t tiler) write(name string) {
	u := t.unit
	u.begin(name, u.format, `func(rows, cols, depth, run int, a *byte, aRow, aCol int, b *byte, bRow `+choose(t.gathers, "*int", "int")+`, bPanel int,
		y *byte, yRow int, c *byte, cRow int, alpha, beta T, mask *byte, ahead *[5]int)`)
	Attributes(0) // The frame is too large to go without a stack check.
	t.aRow, t.aCol = fetch("aRow"), fetch("aCol")
	t.aRow3, t.aRow5 = times(t.aRow, 3), times(t.aRow, 5)
	if !t.gathers {
		t.ahead = fetch("ahead")
		t.row, t.offset = copyOf(at(t.ahead)), copyOf(at(t.ahead).Offset(8))
	}

	Label("panel")
	y := newLines(tileRows, slot("y"), slot("yRow"))
	for r := range tileRows {
		for line := 0; line < u.panel()*u.bytes; line += cacheLine {
			PREFETCHT0(y.at(r).Offset(line))
		}
	}
	t.a, t.b, t.bRow = fetch("a"), fetch("b"), fetch("bRow")
	t.sumInRuns()
	t.storePlainly()
	for vectors := u.panel(); vectors > 0; vectors-- {
		CMPQ(slot("cols"), U8((vectors-1)*u.lanes()))
		JLE(label("store_narrower", vectors))
		CMPQ(slot("cols"), U8(vectors*u.lanes()))
		JL(label("ragged", vectors))
		t.store(vectors, false)
		mark(label("ragged", vectors))
		u.loadMask(at(fetch("mask")))
		t.store(vectors, true)
		mark(label("store_narrower", vectors))
	}

	Label("stored")
	ADDQ(fetch("bPanel"), slot("b"))
	ADDQ(U32(u.panel()*u.bytes), slot("y"))
	CMPQ(slot("c"), U8(0))
	JE(LabelRef("no_c"))
	ADDQ(U32(u.panel()*u.bytes), slot("c"))
	Label("no_c")
	SUBQ(U32(u.panel()*u.lanes()), slot("cols"))
	JG(LabelRef("panel"))
	if !t.gathers {
		MOVQ(t.row, at(t.ahead))
		MOVQ(t.offset, at(t.ahead).Offset(8))
	}
	end()
}

type tiler struct {
	unit
	gathers                     bool
	a, aCol, aRow, aRow3, aRow5 reg.Register
	b, bRow, depth              reg.Register
	ahead, row, offset          reg.Register
}

func (t tiler) total(row, vector int) reg.Register { return t.vector(row*t.panel() + vector) }
func (t tiler) temporary(i int) reg.Register       { return t.vector(tileRows*t.panel() + i) }

// sumInRuns sums one tile over the whole depth. The rounding error of a running
// sum grows with its length, so each run starts from zero and the total of the
// earlier ones waits on the stack.
func (t tiler) sumInRuns() {
	left, space := AllocLocal(8), AllocLocal(tileRows*t.panel()*t.bytes+cacheLine)
	eachSum := func(body func(sum reg.Register, earlier Mem)) {
		aligned := GP64()
		LEAQ(space.Offset(cacheLine), aligned)
		ANDQ(I8(-cacheLine), aligned)
		for i := range tileRows * t.panel() {
			body(t.vector(i), at(aligned).Offset(i*t.bytes))
		}
	}
	MOVQ(fetch("depth"), left)
	Label("run")
	for i := range tileRows * t.panel() {
		t.zero(t.vector(i))
	}
	t.depth = fetch("run")
	CMPQ(t.depth, left)
	CMOVQGT(left, t.depth)
	SUBQ(t.depth, left)
	for vectors := t.panel(); vectors > 0; vectors-- {
		CMPQ(slot("cols"), U8((vectors-1)*t.lanes()))
		JLE(label("narrower", vectors))
		for rows := tileRows; rows > 0; rows-- {
			CMPQ(slot("rows"), U8(rows))
			JL(label("shorter", rows, vectors))
			t.sum(rows, vectors)
			JMP(LabelRef("summed"))
			mark(label("shorter", rows, vectors))
		}
		mark(label("narrower", vectors))
	}

	Label("summed")
	done := fetch("depth")
	SUBQ(left, done)
	CMPQ(done, slot("run"))
	JLE(LabelRef("added"))
	eachSum(func(sum reg.Register, earlier Mem) { t.add(earlier, sum, sum) })
	Label("added")
	CMPQ(left, U8(0))
	JE(LabelRef("complete"))
	eachSum(func(sum reg.Register, earlier Mem) { VMOVUPS(sum, earlier) })
	JMP(LabelRef("run"))
	Label("complete")
}

func (t tiler) sum(rows, vectors int) {
	countdown(label("unrolled", rows, vectors), t.depth, unroll, func() {
		if !t.gathers {
			t.requestAhead()
		}
		for range unroll {
			t.step(rows, vectors)
		}
	})
	countdown(label("single", rows, vectors), t.depth, 1, func() { t.step(rows, vectors) })
}

func (t tiler) step(rows, vectors int) {
	// b comes from L2: ask for it eight steps early, or if it is gathered, a panel early.
	b, later := at(t.b), at(t.b).Idx(t.bRow, 8)
	if t.gathers {
		b = b.Idx(copyOf(at(t.bRow)), uint8(t.size))
		later = b.Offset((t.panel() + 1) * t.bytes)
	}
	for v := range vectors {
		VMOVUPS(b.Offset(v*t.bytes), t.temporary(v))
	}
	a := at(t.a)
	column := [tileRows]Mem{a, a.Idx(t.aRow, 1), a.Idx(t.aRow, 2), a.Idx(t.aRow3, 1), a.Idx(t.aRow, 4), a.Idx(t.aRow5, 1)}
	for r := range rows {
		factor := t.temporary(t.panel() + r%2)
		t.splat(column[r], factor)
		for v := range vectors {
			t.fma(t.temporary(v), factor, t.total(r, v))
		}
		if r*cacheLine < vectors*t.bytes {
			PREFETCHT0(later.Offset(r * cacheLine))
		}
	}
	ADDQ(t.aCol, t.a)
	if t.gathers {
		ADDQ(U8(8), t.bRow)
	} else {
		ADDQ(t.bRow, t.b)
	}
}

// requestAhead asks for one line in each of two rows, and moves on without a branch.
func (t tiler) requestAhead() {
	step, width, stride := at(t.ahead).Offset(16), at(t.ahead).Offset(24), at(t.ahead).Offset(32)
	next := copyOf(t.row)
	PREFETCHT1(at(next).Idx(t.offset, 1))
	ADDQ(stride, next)
	PREFETCHT1(at(next).Idx(t.offset, 1))
	ADDQ(stride, next)
	ADDQ(step, t.offset)
	wrapped := copyOf(t.offset)
	SUBQ(width, wrapped)
	CMOVQGE(next, t.row)
	CMOVQGE(wrapped, t.offset)
}

// storePlainly is [tiler.store] for a whole tile whose factors are 1, and falls through for any other.
func (t tiler) storePlainly() {
	other := LabelRef("not_plain")
	unlessOne := func(factor string) {
		if t.format == f32 {
			CMPL(slot(factor), U32(math.Float32bits(1)))
		} else {
			one := GP64()
			MOVQ(U64(math.Float64bits(1)), one)
			CMPQ(slot(factor), one)
		}
		JNE(other)
	}
	eachSum := func(name string, body func(sum reg.Register, place Mem)) {
		m := newLines(tileRows, slot(name), slot(name+"Row"))
		for r := range tileRows {
			for v := range t.panel() {
				body(t.total(r, v), m.at(r).Offset(v*t.bytes))
			}
		}
	}
	CMPQ(slot("rows"), U8(tileRows))
	JL(other)
	CMPQ(slot("cols"), U8(t.panel()*t.lanes()))
	JL(other)
	unlessOne("alpha")
	CMPQ(slot("c"), U8(0))
	JE(LabelRef("plain"))
	unlessOne("beta")
	eachSum("c", func(sum reg.Register, place Mem) { t.add(place, sum, sum) })
	Label("plain")
	eachSum("y", func(sum reg.Register, place Mem) { VMOVUPS(sum, place) })
	JMP(LabelRef("stored"))
	mark(other)
}

// store scales the sums, adds c and writes the rows of y. If ragged, the last vector is masked.
func (t tiler) store(vectors int, ragged bool) {
	alpha, beta, addend := t.temporary(0), t.temporary(1), t.temporary(2)
	t.splat(slot("alpha"), alpha)
	t.splat(slot("beta"), beta)
	y, c, rows := fetch("y"), fetch("c"), fetch("rows")
	for r := range tileRows {
		for v := range vectors {
			t.mul(alpha, t.total(r, v), t.total(r, v))
		}
		TESTQ(c, c)
		JZ(label("write", r, vectors, ragged))
		for v := range vectors {
			t.move(ragged && v == vectors-1, at(c).Offset(v*t.bytes), addend)
			t.fma(addend, beta, t.total(r, v))
		}
		ADDQ(slot("cRow"), c)
		mark(label("write", r, vectors, ragged))
		for v := range vectors {
			t.move(ragged && v == vectors-1, t.total(r, v), at(y).Offset(v*t.bytes))
		}
		ADDQ(slot("yRow"), y)
		DECQ(rows)
		JZ(LabelRef("stored"))
	}
	JMP(LabelRef("stored"))
}

// peak writes a loop of nothing but independent multiply-adds, twelve to a step.
func peak(u unit) {
	if u.format != f32 {
		return
	}
	const chains = 12
	u.begin("peak", f32, "func(steps int)")
	for i := range chains + 1 {
		u.zero(u.vector(i))
	}
	countdown("step", fetch("steps"), 1, func() {
		for i := range chains {
			u.fma(u.vector(chains), u.vector(chains), u.vector(i))
		}
	})
	end()
}
