package main

// The shape of a tile, which package micro shares.
const tileRows, panelVectors = 6, 4

// tile writes y = alpha·a·b + beta·c for up to six rows of a panel, or of one vector. Each run
// of terms is summed on its own. The rows of b are evenly spaced, or gathered from offsets.
func tile(f *file, e element, gathers bool) {
	name, rowsOfB := "tile", "bRow int"
	if gathers {
		name, rowsOfB = "gather", "offsets *int"
	}
	const totalsSize = 16 * tileRows * panelVectors
	signature := "(rows, vectors, depth, run int, a *byte, aRow, aCol int, b *byte, " + rowsOfB + ", y *byte, yRow int, c *byte, cRow int, factors *byte)"
	f.function(name+e.name+"NEON", signature, totalsSize, func() {
		t := tiler{file: f, n: e.size, depth: f.argument("depth"), b: f.argument("b"), aCol: f.argument("aCol"), totals: f.local(totalsSize), gathers: gathers}
		if gathers {
			t.bRows = f.argument("offsets")
		} else {
			t.bRows = f.argument("bRow")
		}
		rows := f.argument("rows")
		f.cases(f.argument("vectors"), []int{panelVectors, 1}, func(vectors int) {
			f.cases(rows, []int{6, 5, 4, 3, 2, 1}, func(rows int) {
				t.rows, t.vectors = rows, vectors
				f.scoped(t.sum)
				t.finish()
			})
		})
	})
}

// A tiler keeps its sums in the first 24 vectors, a row of b in the next four, and elements of a in the last.
type tiler struct {
	*file
	n                             size
	rows, vectors                 int
	gathers                       bool
	depth, b, bRows, aCol, totals register
}

const firstOfB, firstOfA vector = 24, 28

func (t *tiler) each(body func(sum vector, row, col int)) {
	for i := range t.rows * t.vectors {
		body(vector(i), i/t.vectors, i%t.vectors)
	}
}

func (t *tiler) sum() {
	a, column, later := t.spaced(t.argument("a"), t.argument("aRow"), t.rows), t.set("ZR"), t.set("ZR")
	again, done := t.label(), t.label()
	t.mark(again)
	terms := t.argument("run")
	t.line("CMP %v, %v", t.depth, terms)
	t.line("CSEL LT, %v, %v, %[1]v", terms, t.depth)
	t.line("SUB %v, %v", terms, t.depth)
	t.each(func(sum vector, _, _ int) { t.fill(sum, 0) })
	t.loop(terms, 1, func() {
		from := t.b
		if t.gathers {
			from = t.take()
			t.line("MOVD.P 8(%v), %v", t.bRows, from)
			t.line("ADD %v<<%d, %v, %[1]v", from, log2(t.n), t.b)
		}
		for col := range t.vectors {
			t.load(16, firstOfB+vector(col), at(from, 16*col))
		}
		if !t.gathers {
			t.line("ADD %v, %v", t.bRows, t.b)
		}
		t.each(func(sum vector, row, col int) {
			x := firstOfA + vector(row%4)
			if col == 0 {
				t.loadIndexed(t.n, x, a[row], column)
			}
			t.byLane("fmla", t.n, sum, firstOfB+vector(col), x, 0)
		})
		t.line("ADD %v, %v", t.aCol, column)
	})
	t.unlessZero(later, func() {
		t.each(func(sum vector, _, col int) {
			t.load(16, firstOfB+vector(col), at(t.totals, 16*int(sum)))
			t.op("fadd", t.n, sum, sum, firstOfB+vector(col))
		})
	})
	t.line("CBZ %v, %s", t.depth, done)
	t.each(func(sum vector, _, _ int) { t.store(16, sum, at(t.totals, 16*int(sum))) })
	t.line("MOVD $1, %v", later)
	t.line("B %s", again)
	t.mark(done)
}

func (t *tiler) finish() {
	const alpha, beta = firstOfA, firstOfA + 1
	factors, c := t.argument("factors"), t.argument("c")
	t.load(t.n, alpha, at(factors, 0))
	t.load(t.n, beta, at(factors, t.n))
	t.each(func(sum vector, _, _ int) { t.byLane("fmul", t.n, sum, sum, alpha, 0) })
	walk := func(first, step register, body func(sum, spare vector, a address)) {
		t.each(func(sum vector, row, col int) {
			if row > 0 && col == 0 {
				t.line("ADD %v, %v", step, first)
			}
			body(sum, firstOfB+vector(col), at(first, 16*col))
		})
	}
	t.unlessZero(c, func() {
		walk(c, t.argument("cRow"), func(sum, addend vector, a address) {
			t.load(16, addend, a)
			t.byLane("fmla", t.n, sum, addend, beta, 0)
		})
	})
	walk(t.argument("y"), t.argument("yRow"), func(sum, _ vector, a address) { t.store(16, sum, a) })
}

// weigh writes y[i] = initial + Σ weights[t]·x[offsets[t] + i] for whole vectors.
func weigh(f *file, e element) {
	f.function("weigh"+e.name+"NEON", "(n, taps int, y, x *byte, offsets *int, weights, initial *byte)", 0, func() {
		const initial, weight, run vector = 16, 17, 18
		n, y, x := f.argument("n"), f.argument("y"), f.argument("x")
		f.broadcast(e.size, initial, f.argument("initial"))
		for _, sums := range []vector{8, 1} {
			f.loop(n, int(sums)*e.lanes(), func() {
				for sum := range sums {
					f.move(sum, initial)
				}
				offsets, weights, from := f.argument("offsets"), f.argument("weights"), f.take()
				f.loop(f.argument("taps"), 1, func() {
					f.line("MOVD.P 8(%v), %v", offsets, from)
					f.line("ADD %v<<%d, %v, %[1]v", from, log2(e.size), x)
					f.load(e.size, weight, next(weights, e.size))
					for sum := range sums {
						f.load(16, run+sum, at(from, 16*int(sum)))
						f.byLane("fmla", e.size, sum, run+sum, weight, 0)
					}
				})
				for sum := range sums {
					f.store(16, sum, next(y, 16))
				}
				f.line("ADD $%d, %v", 16*sums, x)
			})
		}
	})
}

// peak writes twelve multiply-adds a step, in enough chains to fill four pipelines. The steps are even.
func peak(f *file) {
	f.function("peakF32NEON", "(steps int)", 0, func() {
		const chains vector = 24
		for v := range chains + 1 {
			f.fill(v, 0)
		}
		f.loop(f.argument("steps"), 2, func() {
			for v := range chains {
				f.op("fmla", 4, v, chains, chains)
			}
		})
	})
}
