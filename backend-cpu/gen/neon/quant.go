package main

// The layout of a run of activations, which package quant shares.
const runScale, runTotal, runSize = 32, 36, 52

func quantKernels(f *file) {
	for _, format := range blockFormats {
		multiply(f, format, "NEON")
		multiply(f, format, "SDOT")
	}
	round(f)
}

// A multiplier reads four rows of a weight side by side. Its vectors of scales have a lane for each.
type multiplier struct {
	*file
	sdot   bool
	blocks []register // Each row's current one.
	step   register   // The bytes between them.
}

// The vectors of a multiplier. Row j of the weight has its group, as signed bytes, in 2j and 2j + 1.
const (
	firstDot vector = 8 // There are eight.
	lowRun   vector = 15 + iota
	highRun
	scale     // Of the group, or of its first half.
	secondary // The scale of the second half, or the minimum.
	spare
	other
	nibble // 0x0f in every byte.
	held   // From here on they are the format's own.
)

// multiply writes sums[i, j] += a[i, :]·w[j, :] for four j. It rounds as the portable kernel does.
func multiply(f *file, format blockFormat, variant string) {
	f.function("multiply"+format.name+variant, "(rows, blocks int, a, w *byte, wRow int, sums *float32, sumsRow int)", 0, func() {
		m := multiplier{file: f, sdot: variant == "SDOT", step: f.argument("wRow")}
		m.blocks = f.spaced(f.argument("w"), m.step, 4)
		a, rows, sums, sumsRow := f.argument("a"), f.argument("rows"), f.argument("sums"), f.argument("sumsRow")
		f.fill(nibble, 0x0f)
		format.prepare(m)
		f.loop(f.argument("blocks"), 1, func() {
			for group := range format.groups {
				f.scoped(func() {
					format.scales(m, group)
					for j, block := range m.blocks {
						format.unpack(m, vector(2*j), vector(2*j+1), block, group)
					}
					to := f.set(sums)
					f.loop(f.set(rows), 1, func() {
						m.accumulate(format.kind, a, to)
						f.line("ADD $%d, %v", runSize, a)
						f.line("ADD %v, %v", sumsRow, to)
					})
				})
			}
			for _, block := range m.blocks {
				f.line("ADD $%d, %v", format.size, block)
			}
		})
	})
}

// dot sets d, or adds to it, such that its lanes total the products of two vectors' bytes.
func (m multiplier) dot(d, x, y vector, adds bool) {
	if m.sdot {
		if !adds {
			m.fill(d, 0)
		}
		m.emit(dotBytes, d, x, y)
		return
	}
	// No activation is -128, so two products fit 16 bits.
	m.emit(multiplyLow, spare, x, y)
	m.emit(multiplyAddTop, spare, x, y)
	if adds {
		m.emit(addWidePairs, d, spare)
	} else {
		m.emit(widePairs, d, spare)
	}
}

// accumulate adds one run's products to four sums.
func (m multiplier) accumulate(kind kind, run, sums register) {
	m.load(16, lowRun, at(run, 0))
	m.load(16, highRun, at(run, 16))
	for j := range vector(4) {
		m.dot(firstDot+j, 2*j, lowRun, false)
		if kind == halved {
			m.dot(firstDot+4+j, 2*j+1, highRun, false)
		} else {
			m.dot(firstDot+j, 2*j+1, highRun, true)
		}
	}
	const factors = lowRun // The run's scale and total.
	m.load(8, factors, at(run, runScale))
	scaled := func(first, by vector) {
		m.op("addp", 4, first, first, first+1)
		m.op("addp", 4, first+2, first+2, first+3)
		m.op("addp", 4, first, first, first+2)
		m.op("scvtf", 4, first, first)
		m.byLane("fmul", 4, spare, by, factors, 0)
		m.op("fmul", 4, first, first, spare)
	}
	switch scaled(firstDot, scale); kind {
	case halved:
		scaled(firstDot+4, secondary)
		m.op("fadd", 4, firstDot, firstDot, firstDot+4)
	case withMinimum:
		m.byLane("fmul", 4, spare, secondary, factors, 1)
		m.op("fsub", 4, firstDot, firstDot, spare)
	}
	m.load(16, spare, at(sums, 0))
	m.op("fadd", 4, spare, spare, firstDot)
	m.store(16, spare, at(sums, 0))
}

// round writes each run's bytes, scale and total. These kernels take signed weights, and so need none of its corrections.
func round(f *file) {
	f.function("roundNEON", "(runs int, x *float32, dst *byte, step int)", 0, func() {
		const top, inverse, t, limit, least vector = 16, 17, 18, 19, 20
		x, dst, step := f.argument("x"), f.argument("dst"), f.argument("step")
		f.load(16, limit, f.constant(singles(127)))
		f.load(16, least, f.constant(singles(0x1p-120)))
		// tree joins eight vectors in the first.
		tree := func(name string, first vector) {
			for apart := vector(1); apart < 8; apart *= 2 {
				for v := first; v < first+8; v += 2 * apart {
					f.op(name, 4, v, v, v+apart)
				}
			}
		}
		f.loop(f.argument("runs"), 1, func() {
			for v := range vector(8) {
				f.load(16, v, next(x, 16))
				f.op("fabs", 4, 8+v, v)
			}
			tree("umax", 8)
			f.emit(greatestWord, top, 8)
			f.emit(repeatFirst, top, top)
			f.op("fmax", 4, inverse, top, least)
			f.op("fdiv", 4, inverse, limit, inverse)
			for v := range vector(8) {
				f.op("fmul", 4, v, v, inverse)
				f.op("fcvtns", 4, v, v)
			}
			for half := range vector(2) {
				f.op("uzp1", 2, 8, 4*half, 4*half+1)
				f.op("uzp1", 2, 9, 4*half+2, 4*half+3)
				f.op("uzp1", 1, 8, 8, 9)
				f.store(16, 8, at(dst, 16*int(half)))
			}
			f.op("fsub", 4, t, top, top) // NaN for an infinity.
			f.op("fdiv", 4, top, top, limit)
			f.op("fadd", 4, top, top, t)
			f.store(4, top, at(dst, runScale))
			tree("add", 0)
			f.emit(totalOfWords, t, 0)
			f.op("scvtf", 4, t, t)
			f.op("fmul", 4, t, t, top)
			f.store(4, t, at(dst, runTotal))
			f.line("ADD %v, %v", step, dst)
		})
	})
}
