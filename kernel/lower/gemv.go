package lower

import "github.com/ingot/ingot/kernel/ir"

// mostGemvRows is the most rows for which a product is bound by reading b.
const mostGemvRows = 8

// gemvVariant is the kernel for a product with few rows, as in decoding:
//
//	y[m, n] = alpha · a[m, k] · b[k, n] + beta · c[m, n], m ≤ 8
//
// It reads each element of b once, straight into registers. A team owns a few
// columns, its lanes take blocks of k in turn, and they add up at the end. A
// quantized b is decoded there too, neighbouring lanes sharing each of its blocks.
type gemvVariant struct {
	productVariant
	gemvShape
	aAccess, bAccess access
	norm             prologueVariant
}

// A gemvShape is the block of b that a lane loads, as four vectors, and how lanes are arranged.
type gemvShape struct {
	rows, depth, columns int
	alongDepth           bool // The vectors go along k, so a team's lanes are neighbours.
	team                 team
	invocations          int
}

func (l *lowering) gemvShape(x *product) gemvShape {
	s := gemvShape{rows: ceilPow2(x.m), depth: 4, columns: 4, invocations: l.workgroup}
	width := vectorWidth(x.b.DType)
	if s.rows >= 4 {
		width = min(width, 8) // Sixteen of b's, for so many rows, would take the registers of a second workgroup.
	}
	switch {
	case !liesAlongDepth(&x.b) && x.n > 1:
		// Eight neighbouring vectors are a cache line, and two are the least that memory delivers.
		s.columns, s.team = width, team{l.workgroup / 8, 8}
		for x.isBrief() && s.team.step > 2 && 4*s.groups(x) < l.occupancy {
			s.team = team{2 * s.team.lanes, s.team.step / 2}
		}
	case x.k <= 32*width:
		s.alongDepth, s.depth, s.team, s.invocations = true, width, team{8, 1}, leastWorkgroup
	default:
		s.alongDepth, s.depth, s.team, s.invocations = true, width, team{32, 1}, leastWorkgroup
	}
	return s
}

// isBrief reports whether x has work for many lanes, yet takes only as long as a few launches. Narrower
// workgroups then serve better than a split of k, which needs a second kernel.
func (x *product) isBrief() bool {
	return x.k >= 512 && x.k <= 8192 && x.n <= 16<<20/x.b.DType.Bytes(x.k)
}

// splitGemv is [lowering.splitDepth], unless x is brief and has a workgroup for every other compute unit.
func (l *lowering) splitGemv(s gemvShape, x product) product {
	if x.isBrief() && 8*s.groups(&x) >= l.occupancy {
		return x
	}
	return l.splitDepth(x, s.groups(&x), 512)
}

func (s gemvShape) columnGroups(x *product) int {
	return s.team.groups(ceilDiv(x.n, s.columns), s.invocations)
}

func (s gemvShape) groups(x *product) int { return s.columnGroups(x) * x.batch.len() }

func (l *lowering) gemv(s gemvShape, x *product) {
	bLines, length, width := x.b, x.n, s.columns
	if s.alongDepth {
		bLines, length, width = x.b.transposed(), x.k, s.depth
	}
	v := gemvVariant{
		productVariant: x.variant(s.columns), gemvShape: s,
		aAccess: x.a.accessAlongRows(x.k, x.batch.steps(batchA), s.depth),
		bAccess: bLines.accessAlongRows(length, x.batch.steps(batchB), width),
		norm:    x.norm.variant(s.depth),
	}
	k := begin(l, "gemv", s.invocations, v)
	a, b := k.plane("a", &x.a, v.aAccess, false), k.plane("b", &bLines, v.bAccess, false)
	if p, norm := k.product(v.productVariant, x), k.normaliser(v.norm, x); k.isNew() {
		v.build(k, p, norm, a, b)
	}
	x.launch(k, 1, s.columnGroups(x))
}

func (v gemvVariant) build(k *kernel, p productArgs, norm normaliser, a, b plane) {
	first, end := p.start(k, &a, &b)
	runOfA := func(row int, depths span) run { return a.within(span{k.index(row), p.m}, depths, v.depth) }
	if v.norm.present {
		norm.measure(k, a, p.k, v.rows, v.depth, runOfA)
	}
	columns := span{v.team.global(k).Mul(v.columns), p.n}
	sums := k.varRows(v.rows, v.columns, k.number(v.y, 0))

	k.For(v.team.lane(k).FMA(v.depth, first), end, v.team.lanes*v.depth, func(depth ir.Value) {
		depths := span{depth, end}
		block, scales := v.read(b, depths, columns)
		normalise := norm.at(k, depths, v.depth)
		for i, row := range sums {
			r := runOfA(i, depths)
			left := normalise(i, r, a.load(r))
			for j, sum := range row {
				if scales == nil {
					sum.Set(dot(left, block[j], sum.Get()))
				} else {
					sum.Set(dot(left[1:], block[j][1:], left[0].Mul(block[j][0])).FMA(scales[j], sum))
				}
			}
		}
	})

	k.For(0, p.m, 1, func(row ir.Value) {
		totals := v.team.sum(k, get(sums[0])...)
		k.If(v.team.lane(k).Eq(0), func() { p.write(row, columns.first, totals) })
		moveUp(sums)
	})
}

// read returns a block of b by columns, and if it is quantized what each is still to be multiplied by.
func (v gemvVariant) read(b plane, depths, columns span) (block [][]ir.Value, scales []ir.Value) {
	if v.alongDepth && v.b.IsQuantized() {
		for i := range v.columns {
			// Behind a branch, each column's loads would wait for the decoding of the one before.
			// Blocks are whole, and a column past the edge can repeat the last, since it is not stored.
			r := b.run(columns.first.Add(i).Min(columns.end.Sub(1)), depths.first, v.depth, b.k.index(v.depth))
			multiples, scale := b.blocks().Factor(r.at, r.width)
			block, scales = append(block, multiples), append(scales, scale)
		}
		return block, scales
	}
	lines, along, width := depths, columns, v.columns
	if v.alongDepth {
		lines, along, width = columns, depths, v.depth
	}
	vectors := make([][]ir.Value, 4)
	for i := range vectors {
		vectors[i] = b.load(b.within(lines.from(i), along, width))
	}
	if v.alongDepth {
		return vectors, nil
	}
	block = make([][]ir.Value, v.columns)
	for j := range block {
		block[j] = column(vectors, j)
	}
	return block, nil
}
