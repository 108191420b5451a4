package main

// These kernels read several distant rows of b side by side, which keeps memory busy.
// A ragged end is covered by one more vector that overlaps the one before, and whose new lanes mask has set.

// backUp runs body if count is not 0, with a register that holds the elements by which the last vector overlaps.
func (f *file) backUp(e element, count register, body func(overlap register)) {
	f.unlessZero(count, func() {
		f.line("SUB $%d, %v", e.lanes(), count)
		f.line("NEG %v, %[1]v", count)
		body(count)
	})
}

// retreat moves pointers back by so many elements of n bytes.
func (f *file) retreat(elements register, n size, pointers ...register) {
	for _, p := range pointers {
		f.line("SUB %v<<%d, %v", elements, log2(n), p)
	}
}

// dots writes the dot products of up to four rows of a with count rows in each stream of b.
// One row takes eight streams, and more take four.
func dots(f *file, e element) {
	const signature = "(rows, count, depth int, a *byte, aRow int, b *byte, bRow, bGap int, out *byte, outRow, outGap int, mask *byte, ahead, aheadStep int)"
	f.function("dots"+e.name+"NEON", signature, 0, func() {
		const firstOfA, firstOfB, mask vector = 16, 20, 24
		n, count, b, out := e.wide(), f.argument("count"), f.argument("b"), f.argument("out")
		f.prepare(e)
		f.load(16, mask, at(f.argument("mask"), 0))
		f.cases(f.argument("rows"), []int{1, 2, 3, 4}, func(rows int) {
			streams := 4
			if rows == 1 {
				streams = 8
			}
			sum := func(row, stream int) vector { return vector(row*streams + stream) }
			f.loop(count, 1, func() {
				for v := range sum(rows, 0) {
					f.fill(v, 0)
				}
				f.scoped(func() {
					as, bs := f.spaced(f.argument("a"), f.argument("aRow"), rows), f.spaced(f.set(b), f.argument("bGap"), streams)
					step := func(masked bool) {
						// Both sides are masked, since 0·∞ is NaN.
						fetch := func(e element, v vector, from register) {
							if f.fetch(e, v, next(from, e.stored())); masked {
								f.op("and", 1, v, v, mask)
							}
						}
						for row, from := range as {
							fetch(element{size: n}, firstOfA+vector(row), from)
						}
						for stream, from := range bs {
							v := firstOfB + vector(stream%4)
							fetch(e, v, from)
							for row := range rows {
								f.op("fmla", n, sum(row, stream), firstOfA+vector(row), v)
							}
						}
					}
					depth := f.argument("depth")
					f.loop(depth, e.lanes(), func() { step(false) })
					f.backUp(e, depth, func(overlap register) {
						f.retreat(overlap, n, as...)
						f.retreat(overlap, e.size, bs...)
						step(true)
					})
				})
				gap := f.argument("outGap")
				for row, to := range f.spaced(f.set(out), f.argument("outRow"), rows) {
					for stream := range streams {
						f.fold("faddp", n, sum(row, stream))
						f.store(n, sum(row, stream), at(to, 0))
						f.line("ADD %v, %v", gap, to)
					}
				}
				f.line("ADD $%d, %v", n, out)
				f.line("ADD %v, %v", f.argument("bRow"), b)
			})
		})
	})
}

// combine adds to up to eight rows of out the multiples that a gives of count rows in each stream of b.
// There are eight streams, or one if bGap is negative.
func combine(f *file, e element) {
	const signature = "(rows, count, cols int, a *byte, aRow, aGap int, b *byte, bRow, bGap int, out *byte, outRow int, mask *byte)"
	const factorsRow, factorsSize = 64, 8 * 64
	f.function("combine"+e.name+"NEON", signature, factorsSize, func() {
		const sum, before, mask, firstFactor vector = 8, 9, 10, 12
		n, count, a, b, gap, outRow := e.wide(), f.argument("count"), f.argument("a"), f.argument("b"), f.argument("bGap"), f.argument("outRow")
		f.prepare(e)
		f.load(16, mask, at(f.argument("mask"), 0))
		single := f.take()
		f.line("LSR $63, %v, %v", gap, single)
		f.cases(single, []int{0, 1}, func(single int) {
			streams := 8 - 7*single
			f.loop(count, 1, func() {
				f.scoped(func() { // Each row's factors are put side by side.
					line, to, aRow, aGap := f.set(a), f.local(factorsSize), f.argument("aRow"), f.argument("aGap")
					f.loop(f.argument("rows"), 1, func() {
						for stream, from := range f.spaced(line, aGap, streams) {
							f.load(n, vector(stream), at(from, 0))
							f.store(n, vector(stream), at(to, stream*n))
						}
						f.line("ADD %v, %v", aRow, line)
						f.line("ADD $%d, %v", factorsRow, to)
					})
				})
				bs, out, cols, rows := f.spaced(f.set(b), gap, streams), f.argument("out"), f.argument("cols"), f.argument("rows")
				step := func(masked bool) {
					for stream, from := range bs {
						f.fetch(e, vector(stream), next(from, e.stored()))
					}
					to, factors := f.set(out), f.local(factorsSize)
					f.loop(f.set(rows), 1, func() {
						if f.load(16, sum, at(to, 0)); masked {
							f.move(before, sum)
						}
						for stream := range streams {
							factor := firstFactor + vector(stream/e.lanes())
							if stream%e.lanes() == 0 {
								f.load(min(16, streams*n), factor, at(factors, stream*n))
							}
							f.byLane("fmla", n, sum, vector(stream), factor, stream%e.lanes())
						}
						if masked {
							f.op("bit", 1, before, sum, mask)
							f.move(sum, before)
						}
						f.store(16, sum, at(to, 0))
						f.line("ADD %v, %v", outRow, to)
						f.line("ADD $%d, %v", factorsRow, factors)
					})
					f.line("ADD $16, %v", out)
				}
				f.loop(cols, e.lanes(), func() { step(false) })
				f.backUp(e, cols, func(overlap register) {
					f.retreat(overlap, n, out)
					f.retreat(overlap, e.size, bs...)
					step(true)
				})
				f.line("ADD $%d, %v", n, a)
				f.line("ADD %v, %v", f.argument("bRow"), b)
			})
		})
	})
}
