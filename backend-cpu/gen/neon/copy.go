package main

// Only the kernels for amd64 need the mask.
const copySignature = "(rows, cols int, dst *byte, dstRow, dstPanel int, src *byte, srcLine int, mask *byte)"

// straight widens rows into panels. Unless they are wide already, they are whole vectors.
func straight(f *file, e element) {
	f.function("straight"+e.name+"NEON", copySignature, 0, func() {
		dst, dstRow, dstPanel, src, line := f.argument("dst"), f.argument("dstRow"), f.argument("dstPanel"), f.argument("src"), f.argument("srcLine")
		f.prepare(e)
		f.loop(f.argument("rows"), 1, func() {
			to, from, cols := f.set(dst), f.set(src), f.argument("cols")
			f.loop(cols, panelVectors*e.lanes(), func() {
				for i := range panelVectors {
					f.fetch(e, vector(i), at(from, i*e.stored()))
				}
				for i := range panelVectors {
					f.store(16, vector(i), at(to, 16*i))
				}
				f.line("ADD $%d, %v", panelVectors*e.stored(), from)
				f.line("ADD %v, %v", dstPanel, to)
			})
			f.loop(cols, e.lanes(), func() {
				f.fetch(e, 0, next(from, e.stored()))
				f.store(16, 0, next(to, 16))
			})
			if e.size == e.wide() {
				f.loop(cols, 1, func() {
					f.load(e.size, 0, next(from, e.size))
					f.store(e.size, 0, next(to, e.size))
				})
			}
			f.line("ADD %v, %v", dstRow, dst)
			f.line("ADD %v, %v", line, src)
		})
	})
}

// transpose widens columns into panels, a square of lanes at a time. Both sizes are whole vectors.
func transpose(f *file, e element) {
	f.function("transpose"+e.name+"NEON", copySignature, 0, func() {
		dst, dstRow, dstPanel, src, line := f.argument("dst"), f.argument("dstRow"), f.argument("dstPanel"), f.argument("src"), f.argument("srcLine")
		within := f.set("ZR") // The bytes from the start of the panel.
		f.prepare(e)
		f.loop(f.argument("cols"), e.lanes(), func() {
			lines, to := f.spaced(f.set(src), line, e.lanes()), f.take()
			f.line("ADD %v, %v, %v", within, dst, to)
			f.loop(f.argument("rows"), e.lanes(), func() {
				for i, from := range lines {
					f.fetch(e, vector(i), next(from, e.stored()))
				}
				// Lanes change places between vectors one apart, and then pairs of them between those two apart.
				first, count := vector(0), vector(e.lanes())
				for n, apart := e.wide(), vector(1); n < 16; n, apart, first = 2*n, 2*apart, first+count {
					for i := range count {
						if i&apart == 0 {
							f.op("trn1", n, first+count+i, first+i, first+i+apart)
							f.op("trn2", n, first+count+i+apart, first+i, first+i+apart)
						}
					}
				}
				for i := range count {
					f.store(16, first+i, at(to, 0))
					f.line("ADD %v, %v", dstRow, to)
				}
			})
			f.line("ADD %v<<%d, %v", line, log2(e.lanes()), src)
			f.line("ADD $16, %v", within)
			f.cases(within, []int{16 * panelVectors}, func(int) {
				f.line("MOVD ZR, %v", within)
				f.line("ADD %v, %v", dstPanel, dst)
			})
		})
	})
}
