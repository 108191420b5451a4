package lower

import (
	"github.com/ingot/ingot/kernel/ir"
	"github.com/ingot/ingot/tensor/driver"
)

// gemmVariant is the kernel for a product with many rows and many columns:
//
//	y[m, n] = alpha · a[m, k] · b[k, n] + beta · c[m, n]
//
// A workgroup computes one tile of y. It walks k a pair of panels at a time,
// fetching each pair into registers while it multiplies the one before.
type gemmVariant struct {
	productVariant
	tiling       tiling
	aFeed, bFeed feed
}

// gemmTiling returns the largest tiling that x fills and that leaves no
// compute unit idle. A larger one does more arithmetic for each load.
func (l *lowering) gemmTiling(x *product) tiling {
	large := tiling{down: 16, across: l.workgroup / 16, rows: 8, columns: 8, depth: 8}
	medium := tiling{down: 8, across: 16, rows: 8, columns: 4, depth: 16}
	small := tiling{down: 8, across: 8, rows: 4, columns: 4, depth: 16}
	flat := tiling{down: 4, across: 16, rows: 4, columns: 4, depth: 16}
	switch {
	case x.m <= flat.height() && x.n > small.width():
		return flat
	case x.m <= small.height() || x.n <= small.width():
		return small
	case x.y.DType == driver.F64:
		medium.depth /= 2 // The same shared memory.
	case x.m > medium.height() && x.n > medium.width() && 4*large.groups(x) >= l.occupancy:
		return large
	}
	return medium
}

func (t tiling) groups(x *product) int {
	return ceilDiv(x.m, t.height()) * ceilDiv(x.n, t.width()) * x.batch.len()
}

func (l *lowering) gemm(t tiling, x *product) {
	aFeed, aLines := feedOf(x.a.transposed(), x.k, x.m, x.batch.steps(batchA))
	bFeed, bLines := feedOf(x.b, x.k, x.n, x.batch.steps(batchB))
	v := gemmVariant{x.variant(4), t, aFeed, bFeed}
	k := begin(l, "gemm", t.invocations(), v)
	a, b := k.plane("a", &aLines, aFeed.access, false), k.plane("b", &bLines, bFeed.access, false)
	if p := k.product(v.productVariant, x); k.isNew() {
		v.build(k, p, a, b)
	}
	x.launch(k, ceilDiv(x.m, t.height()), ceilDiv(x.n, t.width()))
}

func (v gemmVariant) build(k *kernel, p productArgs, a, b plane) {
	t := v.tiling
	first, end := p.start(k, &a, &b)
	rows, columns := span{k.group(1).Mul(t.height()), p.m}, span{k.group(0).Mul(t.width()), p.n}
	aPanel, bPanel := k.panel(v.y, t.depth, t.height()), k.panel(v.y, t.depth, t.width())

	sums := t.accumulators(k, v.y)
	k.For(first, end.Add(t.depth), t.depth, func(depth ir.Value) {
		nextA, nextB := v.aFeed.fetch(k, aPanel, a, span{depth, end}, rows), v.bFeed.fetch(k, bPanel, b, span{depth, end}, columns)
		k.If(depth.Gt(first), func() { t.multiply(k, sums, aPanel, bPanel) })
		k.Barrier()
		v.aFeed.put(k, aPanel, nextA)
		v.bFeed.put(k, bPanel, nextB)
		k.Barrier()
	})

	write := func(place ir.Value, row []ir.Var) {
		for j := 0; j < t.columns; j += 4 {
			p.write(rows.first.Add(k.index(place)), columns.first.Add(k.index(t.column(k, j))), get(row[j:j+4]))
		}
	}
	if v.after == nil {
		for i, row := range sums {
			write(t.row(k, i), row)
		}
		return
	}
	// Unrolled, an epilogue would be most of the kernel.
	k.For(0, t.rows, 1, func(i ir.Value) {
		write(i.Div(4).FMA(4*t.down, i.Rem(4)).Add(t.row(k, 0)), sums[0])
		moveUp(sums)
	})
}
