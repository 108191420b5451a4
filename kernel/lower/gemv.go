package lower

import "github.com/ingot/ingot/kernel/ir"

// mostGemvRows is the most rows for which a product is bound by reading b.
const mostGemvRows = 8

// gemvVariant is the kernel for a product with few rows, as in decoding:
//
//	y[m, n] = alpha · a[m, k] · b[k, n] + beta · c[m, n], m ≤ 8
//
// It reads each element of b once, straight into registers. A team owns a few
// columns, its lanes take blocks of k in turn, and they add up at the end.
type gemvVariant struct {
	productVariant
	gemvShape
	aAccess, bAccess access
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
	f, _ := feedOf(x.b, 0)
	switch width := vectorWidth(x.b.DType); {
	case !f.alongDepth && x.n > 1:
		// Eight neighbouring vectors are a cache line.
		s.columns, s.team = width, team{l.workgroup / 8, 8}
	case x.k <= 32*width:
		s.alongDepth, s.depth, s.team, s.invocations = true, width, team{8, 1}, leastWorkgroup
	default:
		s.alongDepth, s.depth, s.team, s.invocations = true, width, team{32, 1}, leastWorkgroup
	}
	return s
}

func (s gemvShape) columnGroups(x *product) int {
	return s.team.groups(ceilDiv(x.n, s.columns), s.invocations)
}

func (s gemvShape) groups(x *product) int { return s.columnGroups(x) * x.batch.len() }

func (l *lowering) gemv(s gemvShape, x *product) {
	bLines, width := x.b, s.columns
	if s.alongDepth {
		bLines, width = x.b.transposed(), s.depth
	}
	v := gemvVariant{
		productVariant: x.variant(s.columns), gemvShape: s,
		aAccess: x.a.accessAlongRows(x.batch.steps(batchA), s.depth),
		bAccess: bLines.accessAlongRows(x.batch.steps(batchB), width),
	}
	k := begin(l, "gemv", s.invocations, v)
	a, b := k.plane("a", &x.a, v.aAccess, false), k.plane("b", &bLines, v.bAccess, false)
	if p := k.product(v.productVariant, x); k.isNew() {
		v.build(k, p, a, b)
	}
	x.launch(k, 1, s.columnGroups(x))
}

func (v gemvVariant) build(k *kernel, p productArgs, a, b plane) {
	first, end := p.start(k, &a, &b)
	columns := span{v.team.global(k).Mul(v.columns), p.n}
	sums := k.vars(v.rows*v.columns, k.number(v.y, 0))

	k.For(v.team.lane(k).FMA(v.depth, first), end, v.team.lanes*v.depth, func(depth ir.Value) {
		read := func(checked bool) func() []ir.Value {
			return func() []ir.Value { return v.read(k, a, b, p.m, span{depth, end}, columns, checked) }
		}
		values := k.either(depth.Add(v.depth).Le(end).And(columns.first.Add(v.columns).Le(p.n)), read(false), read(true))
		left, right := values[:v.rows*v.depth], values[v.rows*v.depth:]
		for n, variable := range sums {
			i, j, sum := n/v.columns, n%v.columns, variable.Get()
			for d := range v.depth {
				at := d*v.columns + j
				if v.alongDepth {
					at = j*v.depth + d
				}
				sum = left[i*v.depth+d].FMA(right[at], sum)
			}
			variable.Set(sum)
		}
	})

	totals := v.team.sum(k, get(sums)...)
	k.If(v.team.lane(k).Eq(0), func() {
		for i := range v.rows {
			p.write(k.index(i), columns.first, totals[i*v.columns:][:v.columns])
		}
	})
}

// read returns a's rows over a block's depths, and then the block of b, vector by vector.
func (v gemvVariant) read(k *kernel, a, b plane, m ir.Value, depths, columns span, checked bool) (values []ir.Value) {
	count := func(s span, width int) ir.Value {
		if checked {
			return remaining(s.first, s.end)
		}
		return k.index(width)
	}
	for i := range v.rows {
		// A row past the last repeats it, which is cheaper than a branch.
		values = append(values, a.load(a.run(k.index(i).Min(m.Sub(1)), depths.first, v.depth, count(depths, v.depth)))...)
	}
	lines, along, width := depths, columns, v.columns
	if v.alongDepth {
		lines, along, width = columns, depths, v.depth
	}
	for i := range 4 {
		exists := count(lines, 4).Gt(i)
		values = append(values, b.load(b.run(lines.first.Add(i), along.first, width, exists.Select(count(along, width), 0)))...)
	}
	return values
}
