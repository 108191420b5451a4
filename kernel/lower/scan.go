package lower

import (
	"slices"

	"github.com/ingot/ingot/kernel/ir"
	"github.com/ingot/ingot/kernel/lower/internal/element"
	"github.com/ingot/ingot/tensor/driver"
)

// scanVariant is the kernel for one pass of
//
//	y[line, i] = x[line, 0] op ... op x[line, i]
//
// A team walks a line a chunk at a time, and carries its total on. Where it is
// lines that are neighbours in memory, a team is one invocation. When lines are
// few or long, the grid's second axis cuts them into parts: one pass finds each
// part's total, those are scanned in turn, and a last pass starts from them.
//
// Direction and exclusion are arguments. A reversed line has a negative stride,
// which wraps as the indices do.
type scanVariant struct {
	op     driver.ReduceOp
	y, x   driver.DType
	rank   int // Of the lines.
	team   team
	access access // Of y and x alike.
	pass   scanPass
}

type scanPass uint8

const (
	scanWhole  scanPass = iota // A line is one part.
	scanTotals                 // It writes each part's total, and no y.
	scanParts                  // It reads what each part starts from.
)

// A scanning is a Scan of lines that may be the totals of another's parts.
type scanning struct {
	op                 driver.ReduceOp
	exclusive, reverse bool
	y, x               *driver.Operand
	lines              space // With the strides of y and x.
	along              dim
}

// scanTotalsAt places the total of each part of each line.
type scanTotalsAt struct {
	operand    driver.Operand
	line, part int // Strides.
}

type scanArgs struct {
	y, x                   line
	totals                 tensor
	lines                  indexer
	count, length, part    ir.Value
	exclusive              ir.Value
	lineStride, partStride ir.Value // Of totals.
}

const (
	scanWidth = 4 // The elements that a lane takes of a chunk.
	// Bounds on the chunks of a part. Fewer would not repay two more passes, and
	// more would let the error of the carried total grow.
	leastChunks, mostChunks = 4, 128
)

func (l *lowering) scan(p *driver.Scan, out, in []driver.Operand) {
	y, x := &out[0], &in[0]
	lines := l.space(len(x.Shape))
	for d, size := range x.Shape {
		if d != p.Axis {
			lines = append(lines, l.dim(size, y.Strides[d], x.Strides[d]))
		}
	}
	along := l.dim(x.Shape[p.Axis], y.Strides[p.Axis], x.Strides[p.Axis])
	l.scanPasses(scanning{p.Op, p.Exclusive, p.Reverse, y, x, l.coalesce(lines.sortedBy(1), 2), along})
}

func (l *lowering) scanPasses(s scanning) {
	v, n, lines := l.scanVariant(s), s.along.size, s.lines.len()
	chunk := v.team.lanes * scanWidth
	chunks := ceilDiv(n, chunk)
	parts := max(ceilDiv(chunks, mostChunks), min(l.occupancy/v.team.groups(lines, l.workgroup), chunks/leastChunks))
	part := ceilDiv(chunks, parts) * chunk
	if parts = ceilDiv(n, part); parts == 1 {
		l.scanPass(v, s, part, nil)
		return
	}

	totals := scanTotalsAt{l.scratch(v.y.Compute(), lines*parts), parts, 1}
	if v.team.lanes == 1 {
		totals.line, totals.part = 1, lines
	}
	starts := totals
	starts.operand = l.scratch(v.y.Compute(), lines*parts)
	v.pass = scanTotals
	l.scanPass(v, s, part, &totals)
	l.scanPasses(scanning{
		op: s.op, exclusive: true, y: &starts.operand, x: &totals.operand,
		lines: append(l.space(1), l.dim(lines, totals.line, totals.line)), along: l.dim(parts, totals.part, totals.part),
	})
	v.pass = scanParts
	l.scanPass(v, s, part, &starts)
}

func (l *lowering) scanVariant(s scanning) scanVariant {
	v := scanVariant{op: s.op, y: s.y.DType, x: s.x.DType, rank: len(s.lines), team: team{l.workgroup, 1}}
	switch n, next := s.along.size, s.lines.inner(); {
	case n <= 4*scanWidth, next.size >= 8 && next.strides[1] < s.along.strides[1]:
		v.team.lanes = 1
	case n <= 4*32*scanWidth:
		v.team.lanes = 32
	}
	isVector := func(o *driver.Operand, i int) bool {
		return accessOf(o, s.along.size, s.along.strides[i], s.lines.steps(i), scanWidth).isVector()
	}
	if !s.reverse && isVector(s.y, 0) && isVector(s.x, 1) {
		v.access = ragged
	}
	return v
}

func (l *lowering) scanPass(v scanVariant, s scanning, part int, totals *scanTotalsAt) {
	k, n := begin(l, "scan", l.workgroup, v), s.along.size
	walk := func(t tensor, stride int) line {
		first := 0
		if s.reverse {
			first, stride = (n-1)*stride, -stride
		}
		return line{tensor: t, axis: k.axis(v.access, stride), origin: k.size("first", first)}
	}
	a := scanArgs{x: walk(k.input("x", s.x), s.along.strides[1])}
	if v.pass != scanTotals {
		a.y, a.exclusive = walk(k.output("y", s.y), s.along.strides[0]), k.scalar("exclusive", ir.U32, uint64(onesIf(s.exclusive)))
	}
	if v.pass != scanWhole {
		a.totals = k.tensor("totals", &totals.operand, v.pass == scanTotals)
		a.lineStride, a.partStride = k.size("line_stride", totals.line), k.size("part_stride", totals.part)
	}
	a.lines, a.count, a.length, a.part = k.indexer(s.lines), k.size("lines", s.lines.len()), k.size("length", n), k.size("part", part)
	if k.isNew() {
		v.build(k, a)
	}
	elements := s.lines.len() * n
	k.launch([3]int{v.team.groups(s.lines.len(), l.workgroup), ceilDiv(n, part), 1}, 8*elements, v.x.Bytes(elements)+v.y.Bytes(elements))
}

func onesIf(b bool) uint32 {
	if b {
		return ^uint32(0)
	}
	return 0
}

func (v scanVariant) build(k *kernel, a scanArgs) {
	m, number, lane := k.scanMonoid(v.op, v.y), v.team.global(k), v.team.lane(k)
	origins, exists := a.lines.offsets(number), number.Lt(a.count)
	totalAt := func() ir.Value { return number.FMA(a.lineStride, k.group(1).Mul(a.partStride)) }

	// The start stays apart from the carry, to which it would lend its coarser rounding.
	start, carry := m.identity, each(m.identity, k.Var)
	if v.pass == scanParts {
		start = k.either(exists,
			func() []ir.Value { return v.state(a.totals.dtype, a.totals.loadOne(totalAt())) },
			func() []ir.Value { return m.identity })
	}
	first := k.group(1).Mul(a.part)
	k.For(first, first.Add(a.part).Min(a.length), v.team.lanes*scanWidth, func(chunk ir.Value) {
		position := lane.FMA(scanWidth, chunk)
		count := exists.Select(remaining(position, a.length), 0)
		running := [][]ir.Value{m.identity} // Of the lane's first 0, 1, 2 ... elements.
		for i, b := range a.x.loadBits(a.x.axis.run(origins[1].Add(a.x.origin), position, scanWidth, count)) {
			running = append(running, m.combine(running[i], m.orIdentity(count.Gt(i), v.state(v.x, b))))
		}
		if v.pass == scanTotals {
			set(carry, m.combine(get(carry), running[scanWidth]))
			return
		}
		before, total := v.team.scan(k, m, running[scanWidth])
		before = m.combine(get(carry), before)
		set(carry, m.combine(get(carry), total))
		results := make([]element.Bits, scanWidth)
		for i := range results {
			result := m.combine(before, chosen(a.exclusive.Ne(0), running[i], running[i+1]))
			if v.pass == scanParts {
				result = m.combine(start, result)
			}
			results[i] = stateBits(v.y, result)
		}
		a.y.storeBits(a.y.axis.run(origins[0].Add(a.y.origin), position, scanWidth, count), results)
	})
	if v.pass == scanTotals {
		total := v.team.fold(k, get(carry), m.combine)
		k.If(exists.And(lane.Eq(0)), func() { a.totals.storeOne(totalAt(), stateBits(a.totals.dtype, total)) })
	}
}

// state returns an element of dtype d as a float, or as the words of y's integer.
func (v scanVariant) state(d driver.DType, b element.Bits) []ir.Value {
	if d.IsFloat() {
		return []ir.Value{b.Decode(d)}
	}
	if len(b) == 1 && d.IsSigned() {
		x := b.Decode(d)
		b = element.Bits{x.Bitcast(ir.U32), x.Shr(31).Bitcast(ir.U32)}
	}
	return slices.Concat(b, element.Bits{b[0].Builder().U32(0)})[:v.y.Size()/4]
}

func stateBits(d driver.DType, state []ir.Value) element.Bits {
	if d.IsFloat() {
		return element.Encode(d, state[0])
	}
	return state
}

// scanMonoid returns Sum or Prod on the states of dtype d. A 64-bit integer is
// two words, as it is inside most GPUs, so that any device can compute with it.
func (k *kernel) scanMonoid(op driver.ReduceOp, d driver.DType) monoid {
	if d.IsFloat() {
		return k.monoid(op, d.Compute())
	}
	m := k.monoid(op, driver.U32)
	if d.Size() == 4 {
		return m
	}
	return monoid{identity: append(m.identity, k.U32(0)), combine: func(a, b []ir.Value) []ir.Value {
		if op == driver.Prod {
			return []ir.Value{a[0].Mul(b[0]), a[0].FMA(b[1], a[1].FMA(b[0], a[0].MulHi(b[0])))}
		}
		low := a[0].Add(b[0])
		return []ir.Value{low, a[1].Add(b[1]).Add(low.Lt(a[0]).Convert(ir.U32))}
	}}
}
