package lower

import (
	"fmt"
	"slices"

	"github.com/ingot/ingot/tensor/driver"
)

// A job is a call, the least that it needs, and how many times that its kernels may cost.
type job struct {
	call
	bytes, operations float64
	most              ratios
}

// A family is a row of the manual's table.
type family struct {
	name string
	jobs []job
}

var exact = ratios{1, 1, 1}

// once returns the job that must move each of c's operands once.
func once(c call, operations float64, most ratios) job {
	return job{c, bytesOf(slices.Concat(c.out, c.in)...), operations, most}
}

func bytesOf(operands ...driver.Operand) (bytes float64) {
	for _, o := range operands {
		if o.Buffer != nil {
			bytes += float64(o.DType.Bytes(o.Span()))
		}
	}
	return bytes
}

// byColumns returns a matrix that is stored transposed.
func byColumns(d driver.DType, rows, columns int) driver.Operand {
	return view(operand(d, rows, columns), 0, 1, rows)
}

// hotJobs takes the float operations in one exponential.
func hotJobs(exp float64) []family {
	return slices.Concat(streamingJobs(), rowJobs(exp), productJobs(), attentionJobs(exp), convJobs())
}

func streamingJobs() []family {
	const rows, columns, n = 128, 256, 128 * 256
	x := func() driver.Operand { return f32(rows, columns) }
	in := func(i int) driver.Expr { return driver.Input(i, driver.F32) }
	sum := formulaOf(in(0).Add(in(1)))

	// The update of optim.AdamW, in place, with the three numbers that depend on the step as tensors.
	w, g, m, v := in(0), in(1), in(2), in(3)
	m, v = g.Sub(m).Mul(g.Const(0.1)).Add(m), v.Mul(g.Const(0.999)).Add(g.Mul(g.Const(0.001)).Mul(g))
	w = w.Mul(in(6)).Sub(m.Mul(in(4)).Div(v.Sqrt().Mul(in(5)).Add(g.Const(1e-8))))
	state := []driver.Operand{x(), x(), x()}
	adamW := call{"AdamW", formulaOf(w, m, v), state, []driver.Operand{state[0], x(), state[1], state[2], f32(), f32(), f32()}}

	index := view(operand(driver.I64, rows, columns), 0, 1, 0)
	total := &driver.Reduce{Op: driver.Sum}
	return []family{
		{"`Map`: contiguous, transposed, AdamW's step", []job{
			once(newCall("add", sum, x(), x(), x()), n, exact),
			once(newCall("transposed copy", formulaOf(in(0)), x(), byColumns(driver.F32, rows, columns)), 0, exact),
			once(adamW, 14*n, exact),
		}},
		{"`Map`: a broadcast row or column", []job{
			// A workgroup has four rows, and each of them asks for the shared one.
			once(newCall("add a row", sum, x(), x(), f32(columns)), n, ratios{1 + 1./8, 3. / 2, 1}),
			once(newCall("add a column", sum, x(), x(), f32(rows, 1)), n, exact),
		}},
		{"`Reduce`: rows, columns, everything", []job{
			// Each running sum takes 32 or 128 elements, and folding it with the other lanes' takes a few more.
			once(newCall("sum of rows", total, f32(32, 1), f32(32, 1024)), 32*1023, ratios{1, 1, (32 + 3 + 5) / 32.}),
			once(newCall("sum of columns", total, f32(1, 512), f32(256, 512)), 255*512, ratios{1, 1, (32 + 7) / 32.}),
			once(newCall("sum", total, f32(1), f32(4*n)), 4*n-1, ratios{1, 1, (128 + 3 + 12) / 128.}),
		}},
		{"`Gather` and `Scatter` of rows", []job{
			once(newCall("gather", &driver.Gather{}, x(), x(), index), 0, exact),
			once(newCall("scatter", &driver.Scatter{}, x(), x(), index), 0, exact),
			// Each subgroup asks for a sector of the index to 12 of the rest.
			{newCall("scatter and add", &driver.Scatter{Op: driver.Sum}, x(), x(), index), 3 * bytesOf(x()), 0, ratios{1, 1 + 1./12, 1}},
		}},
	}
}

func rowJobs(exp float64) []family {
	const rows = 16
	var softmaxes, norms, long []job
	for _, columns := range []int{768, 2048, 4096} {
		x, n := func() driver.Operand { return f32(rows, columns) }, float64(rows*columns)
		name := func(of string) string { return fmt.Sprint(of, " of ", columns) }
		// A lane holds 16 elements. A fold costs it 5 operations within its subgroup, and one for each other subgroup.
		lanes := float64(ceilPow2(columns) / 16)
		fold := 5 + lanes/32 - 1
		// arithmetic allows for lanes past the end of the line, and for what each lane does once.
		arithmetic := func(least, each, once float64) float64 {
			return lanes * (16*each + once) / (least * float64(columns))
		}
		softmaxes = append(softmaxes,
			once(newCall(name("softmax"), &driver.Softmax{Axis: 1}, x(), x()), (exp+4)*n, ratios{1, 1, arithmetic(exp+4, exp+4, 2*fold+1)}),
			once(newCall(name("softmax gradient"), &driver.SoftmaxGradient{Axis: 1}, x(), x(), x()), 4*n, ratios{1, 1, arithmetic(4, 4, fold)}),
		)
		// Each row asks for the weight and the bias, and the rows of a workgroup of 256 lanes move them once.
		norm := func(c call, lines, shared, least, each, perLane float64) job {
			reread := rows * (lines + shared) / (rows*lines + shared)
			return once(c, least*n, ratios{(lines + shared*lanes/256) / (lines + shared/rows), reread, arithmetic(least, each, perLane)})
		}
		gradient := func(form driver.NormForm, of string) call {
			return newCall(name(of), &driver.LayerNormGradient{Form: form}, x(), x(), x(), f32(columns), f32(rows, 1), f32(rows, 1))
		}
		norms = append(norms,
			norm(newCall(name("layer norm"), &driver.LayerNorm{}, x(), x(), f32(columns), f32(columns)), 2, 2, 7, 9, 3*fold+9),
			norm(newCall(name("RMS norm"), &driver.LayerNorm{Form: driver.RootMeanSquare}, x(), x(), f32(columns)), 2, 1, 4, 4, fold+8),
			norm(gradient(driver.Standardized, "layer norm gradient"), 3, 1, 10, 10, 2*fold+6),
			norm(gradient(driver.RootMeanSquare, "RMS norm gradient"), 3, 1, 7, 7, fold+6),
		)
	}

	// Rows of an odd length start anywhere in a sector, so a subgroup's 128 bytes touch five.
	const classes, n, misaligned = 50257, 4 * 50257, 5. / 4
	x, target, perRow := func() driver.Operand { return f32(4, classes) }, operand(driver.I64, 4, 1), func() driver.Operand { return f32(4, 1) }
	// A chunk of 16 raises its lane's maximum, and the last of the 13 is mostly empty.
	online, padding := exp+3+(exp+4)/16, 13*4096./classes
	long = []job{
		once(call{"cross entropy", &driver.CrossEntropy{Axis: 1, Ignored: -1}, []driver.Operand{perRow(), perRow()}, []driver.Operand{x(), target}},
			(exp+3)*n, ratios{1, misaligned, padding * online / (exp + 3)}),
		once(newCall("cross entropy gradient", &driver.CrossEntropyGradient{Axis: 1, Ignored: -1}, x(), x(), target, driver.Operand{}, perRow()),
			(exp+4)*n, ratios{1, 3. / 2 * misaligned, padding * (online + exp + 3) / (exp + 4)}),
		once(newCall("softmax of a vocabulary", &driver.Softmax{Axis: 1}, x(), x()),
			(exp+4)*n, ratios{1, 3. / 2 * misaligned, padding * (online + exp + 2) / (exp + 4)}),
	}
	return []family{
		{"softmax and its gradient, rows of 768 to 4,096", softmaxes},
		{"layer and RMS norms and their gradients, likewise", norms},
		{"cross entropy, rows of 50,257", long[:1]},
		{"its gradient, and softmax, likewise", long[1:]},
	}
}

// tiledProduct returns the job that reads a once for each column of tiles, and b once for each row of them.
func tiledProduct(name string, a, b driver.Operand, height, width int, most ratios) job {
	m, k, n := a.Shape[0], a.Shape[1], b.Shape[1]
	y := operand(a.DType, m, n)
	bytes := bytesOf(y) + bytesOf(a)*float64(n/width) + bytesOf(b)*float64(m/height)
	return job{newCall(name, &driver.Matmul{Alpha: 1}, y, a, b), bytes, float64(2 * m * n * k), most}
}

func productJobs() []family {
	const side, depth, f, h = 256, 64, driver.F32, driver.F16
	const n, k = 128, 2048
	// streamed allows for reading a again in each workgroup of 16 columns, and in each team of 4. A sector
	// of a is touched by aLoads loads, and one of b by bLoads. Decoding is a share of the arithmetic.
	streamed := func(m int, d driver.DType, aLoads, bLoads, decoding float64) job {
		a, b := f32(m, k), byColumns(d, k, n)
		j := once(newCall(fmt.Sprint("a·bᵀ, m = ", m, ", b of ", d), &driver.Matmul{Alpha: 1}, f32(m, n), a, b), float64(2*m*n*k), exact)
		folding := 6 * 32. / (2 * k)
		j.most = ratios{(n/16*bytesOf(a) + bytesOf(b)) / j.bytes, (aLoads*n/4*bytesOf(a) + bLoads*bytesOf(b)) / j.bytes, 1 + folding + decoding}
		return j
	}
	return []family{
		{"`Matmul` in tiles: each transpose, a matrix unit, 16 rows", []job{
			tiledProduct("a·b", f32(side, depth), f32(depth, side), 128, 128, exact),
			tiledProduct("a·bᵀ", f32(side, depth), byColumns(f, depth, side), 128, 128, exact),
			tiledProduct("aᵀ·b", byColumns(f, side, depth), f32(depth, side), 128, 128, exact),
			tiledProduct("aᵀ·bᵀ", byColumns(f, side, depth), byColumns(f, depth, side), 128, 128, exact),
			tiledProduct("a·bᵀ on the matrix unit", operand(driver.BF16, side, depth), byColumns(driver.BF16, depth, side), 128, 128, exact),
			tiledProduct("16 rows", f32(16, 256), byColumns(f, 256, side), 16, 64, exact),
		}},
		{"`Matmul` in tiles: F16, Q8_0, Q4_0", []job{
			// Panels are 8 deep, which is half a sector of F16. A run of codes and its scale take three loads, each of which touches a sector.
			tiledProduct("a·bᵀ in f16", operand(h, side, depth), byColumns(h, depth, side), 128, 128, ratios{1, 3. / 2, 1}),
			tiledProduct("tiles of q8_0", f32(side, 128), byColumns(driver.Q8_0, 128, side), 128, 128, ratios{1, (2 + 3*9./8) / (2 + 34./128), 1}),
			tiledProduct("tiles of q4_0", f32(side, 128), byColumns(driver.Q4_0, 128, side), 128, 128, ratios{1, (2 + 3*9./8) / (2 + 18./128), 1}),
		}},
		{"`Matmul` of one row, F32 and F16", []job{
			streamed(1, f, 1, 1, 0),
			streamed(1, h, 2, 1, 0),
			once(newCall("a·b, m = 1, b of f32", &driver.Matmul{Alpha: 1}, f32(1, n), f32(1, k), f32(k, n)), 2*n*k, ratios{1, 1, 1 + (2+7+1)*32./(2*k)}),
		}},
		// A lane reads its 16 codes and their scale with six loads, and pays an operation for each code and one for the scale.
		{"`Matmul` of one row, Q8_0 and Q4_0", []job{streamed(1, driver.Q8_0, 2, 6, 17./32), streamed(1, driver.Q4_0, 2, 6, 17./32)}},
		{"`Matmul` of 4 and 8 rows, F32", []job{streamed(4, f, 1, 1, 0), streamed(8, f, 1, 1, 0)}},
	}
}

func attentionJobs(exp float64) []family {
	const tile = 64
	var forward, backward, decoding []job
	for _, d := range []int{64, 128} {
		const n = 256
		x := func() driver.Operand { return f32(1, 1, n, d) }
		// Only the tiles on and below the diagonal count, and only the scores there.
		tiles, scores, panel := float64(n/tile*(n/tile+1)/2), float64(n*(n+1)/2), float64(4*tile*d)
		diagonal, causal := tiles*tile*tile/scores, driver.Attention{Scale: 1, Causal: driver.CausalTopLeft}
		product := float64(2 * d)

		j := job{call: newCall(fmt.Sprint("causal attention, heads of ", d), &causal, x(), x(), x(), x())}
		j.bytes, j.operations = 2*bytesOf(x())+2*tiles*panel, scores*(2*product+exp+4)
		// The queries do not stay in shared memory. For four scores, a lane also raises a maximum and rescales its sums.
		j.most = ratios{1, (bytesOf(x()) + 3*tiles*panel) / j.bytes, diagonal * (1 + (exp+8+float64(d/16))/4/(2*product+exp+4))}
		forward = append(forward, j)

		// The least is one kernel that holds a tile of k and v, streams q and g past it, and could keep all of dq.
		j = job{call: call{fmt.Sprint("its gradient, heads of ", d), (*driver.AttentionGradient)(&causal),
			[]driver.Operand{x(), x(), x()}, []driver.Operand{x(), x(), x(), {}, {}, {}, x(), x()}}}
		j.bytes, j.operations = 6*bytesOf(x())+2*tiles*panel, scores*(5*product+exp+5)
		// There are two kernels, which stage 5 and 6 panels for each tile.
		j.most = ratios{(8*bytesOf(x()) + 4*tiles*panel) / j.bytes, (5*bytesOf(x()) + (5+6)*tiles*panel) / j.bytes, diagonal * (7*product + 2.5*(exp+5)) / (5*product + exp + 5)}
		backward = append(backward, j)
	}
	for _, sharing := range []int{1, 3, 4, 7, 8} {
		const groups, keys, d = 4, 512, 64
		q, cache := func() driver.Operand { return f32(1, groups*sharing, 1, d) }, func() driver.Operand { return f32(1, groups, keys, d) }
		c := newCall(fmt.Sprint("decoding, ", sharing, " heads to a group"), &driver.Attention{Scale: 1}, q(), q(), cache(), cache())
		// For four keys, each of 16 lanes takes two exponentials and 20 more operations. Its 16 rounds end in a merge of about 70.
		decoding = append(decoding, once(c, float64(groups*sharing*keys)*(4*d+exp+4), ratios{1, 1, (4*d + 4*(2*exp+20+70./16)) / (4*d + exp + 4)}))
	}
	return []family{
		{"`Attention`, causal, 256 queries", forward},
		{"its gradient", backward},
		{"`Attention` of one query, 1 to 8 heads to a group", decoding},
	}
}

func convJobs() []family {
	const side, positions, taps = 32, 32 * 32, 9
	one, padded := driver.Window{Stride: 1, Dilation: 1}, driver.Window{Stride: 1, Dilation: 1, Padding: 1}
	same := &driver.Conv{Windows: [3]driver.Window{one, padded, padded}}
	image := func(groups, channels int) driver.Operand { return f32(1, groups, channels, 1, side, side) }

	// A tile of 64 filters by 64 positions needs the filters, and its two rows of the image with the one on either side.
	y, x, w := image(1, 64), image(1, 16), f32(1, 64, 16, 1, 3, 3)
	filters := positions / 64 * bytesOf(w)
	dense := job{call: newCall("3×3 convolution", same, y, x, w), operations: 2 * 64 * 16 * taps * positions}
	dense.bytes = bytesOf(y) + filters + (2*side-2.)/side*bytesOf(x)
	// Each tap is a load.
	dense.most = ratios{1, (bytesOf(y) + filters + taps*bytesOf(x)) / dense.bytes, 1}

	// Here the result is 64 filters by 144 positions, which take three tiles, and the terms are the image's.
	gradient := job{call: newCall("its gradient for the filters", same, f32(16, 1, 64, 1, 3, 3), f32(16, 1, 1, 1, side, side), f32(1, 64, 1, 1, side, side)), operations: dense.operations}
	gradient.bytes = bytesOf(w, x) + 3*bytesOf(y)
	// Neighbouring positions are three taps of a row, which straddle two sectors a quarter of the time.
	gradient.most = ratios{1, (bytesOf(w) + 3*bytesOf(y) + positions*144/3*32*5/4) / gradient.bytes, 3 * 64 / 144.}

	depthwise := once(newCall("depthwise convolution", same, image(8, 1), image(8, 1), f32(8, 1, 1, 1, 3, 3)), 2*8*taps*positions, exact)
	// A workgroup moves ten rows for its eight, and each tap is a load that may straddle a fifth sector.
	depthwise.most = ratios{(1 + 10./8) / 2, (1 + taps*5./4) / 2, 1}
	return []family{{"`Conv`, 3×3", []job{dense}}, {"its gradient for the filters", []job{gradient}}, {"`Conv`, depthwise", []job{depthwise}}}
}
