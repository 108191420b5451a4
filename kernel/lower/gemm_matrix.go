package lower

import (
	"github.com/ingot/ingot/kernel/ir"
	"github.com/ingot/ingot/tensor/driver"
)

// matrixGemmVariant is [gemmVariant] for a device with a matrix unit. The walk
// over k is the same, but it is subgroups that hold the sums, and those pass
// through shared memory on their way to y.
type matrixGemmVariant struct {
	productVariant
	tiling       matrixTiling
	aFeed, bFeed feed
}

// A matrixTiling is how a workgroup multiplies on a matrix unit: as down ×
// across subgroups, each of which keeps rows × columns of the result in
// accumulators of the unit's shape.
type matrixTiling struct {
	shape                       ir.MatrixShape
	lanes                       int
	down, across, rows, columns int
}

func (t matrixTiling) invocations() int { return t.down * t.across * t.lanes }
func (t matrixTiling) height() int      { return t.down * t.rows }
func (t matrixTiling) width() int       { return t.across * t.columns }

// depth is 64 bytes of inputs: two of the 32-byte sectors in which GPUs read memory.
func (t matrixTiling) depth() int { return 64 / t.shape.Input.Size() }

// A band is the sums that leave at once: one row of accumulators from each
// subgroup. Its padding puts the rows that a store touches in different banks.
func (t matrixTiling) bandRows() int  { return t.down * t.shape.M }
func (t matrixTiling) bandPitch() int { return t.width() + 8 }

func (t matrixTiling) groups(x *product) int {
	return ceilDiv(x.m, t.height()) * ceilDiv(x.n, t.width()) * x.batch.len()
}

// fits reports whether t is made of whole matrices, and a device has room for it.
func (t matrixTiling) fits(caps *driver.Capabilities) bool {
	divides := func(part, whole int) bool { return part >= 8 && whole%part == 0 }
	shared := t.slabBytes(t.height()) + t.slabBytes(t.width()) + 4*t.bandRows()*t.bandPitch()
	return divides(t.shape.M, t.rows) && divides(t.shape.N, t.columns) && divides(t.shape.K, t.depth()) && divides(t.lanes, 64) &&
		t.invocations() <= caps.MaxWorkgroupSize && shared <= caps.SharedMemory
}

// matrixTiling returns a tiling for x on the matrix unit, if that can take x and
// x fills it. Inputs may be widened for the unit, but are never narrowed.
func (l *lowering) matrixTiling(x *product) (_ matrixTiling, ok bool) {
	unit := l.caps.Matrix
	shape := ir.MatrixShape{M: unit.M, N: unit.N, K: unit.K, Input: x.a.DType}
	if x.a.DType != x.b.DType || !unit.Takes(shape.Input) {
		shape.Input = x.y.DType.Compute()
	}
	medium := matrixTiling{shape, l.caps.SubgroupSize, 2, 2, 32, 32}
	large := matrixTiling{shape, l.caps.SubgroupSize, 2, 4, 64, 32}
	switch {
	case !unit.Takes(shape.Input) || x.m <= medium.rows || x.n <= medium.columns || x.k < unit.K:
		return matrixTiling{}, false
	// Only 16-bit units are so fast that loading the operands again for each medium tile holds them back.
	case shape.Input != driver.F32 && x.m > medium.height() && x.n > medium.width() && 4*large.groups(x) >= l.occupancy && large.fits(&l.caps):
		return large, true
	}
	return medium, medium.fits(&l.caps)
}

func (l *lowering) matrixGemm(t matrixTiling, x *product) {
	width := vectorWidth(t.shape.Input)
	aFeed, aLines := feedInRuns(x.a.transposed(), x.k, x.m, x.batch.steps(batchA), width)
	bFeed, bLines := feedInRuns(x.b, x.k, x.n, x.batch.steps(batchB), width)
	v := matrixGemmVariant{x.variant(4), t, aFeed, bFeed}
	k := begin(l, "gemm_matrix", t.invocations(), v)
	a, b := k.plane("a", &aLines, aFeed.access, false), k.plane("b", &bLines, bFeed.access, false)
	if p := k.product(v.productVariant, x); k.isNew() {
		v.build(k, p, a, b)
	}
	x.launch(k, ceilDiv(x.m, t.height()), ceilDiv(x.n, t.width()))
}

func (v matrixGemmVariant) build(k *kernel, p productArgs, a, b plane) {
	t := v.tiling
	k.SetSubgroupSize(t.lanes)
	k.SetMatrixShape(t.shape)
	first, end := p.start(k, &a, &b)
	rows, columns := span{k.group(1).Mul(t.height()), p.m}, span{k.group(0).Mul(t.width()), p.n}
	aSlab, bSlab := t.slab(k, ir.MatrixA, t.height(), v.aFeed), t.slab(k, ir.MatrixB, t.width(), v.bFeed)

	sums := make([][]ir.Matrix, t.rows/t.shape.M)
	for i := range sums {
		for range t.columns / t.shape.N {
			sums[i] = append(sums[i], k.Accumulator())
		}
	}
	k.For(first, end.Add(t.depth()), t.depth(), func(depth ir.Value) {
		nextA, nextB := aSlab.fetch(k, a, span{depth, end}, rows), bSlab.fetch(k, b, span{depth, end}, columns)
		k.If(depth.Gt(first), func() { t.multiply(k, sums, aSlab, bSlab) })
		k.Barrier()
		aSlab.put(k, nextA)
		bSlab.put(k, nextB)
		k.Barrier()
	})
	t.drain(k, sums, func(row, column ir.Value, run []ir.Value) {
		p.write(rows.first.Add(k.index(row)), columns.first.Add(k.index(column)), run)
	})
}

// subgroup returns how far down and across the workgroup the invocation's subgroup is.
func (t matrixTiling) subgroup(k *kernel) (down, across ir.Value) {
	return k.SubgroupID().Div(t.across), k.SubgroupID().Rem(t.across)
}

// multiply adds the subgroup's part of a·b to sums, loading each matrix once.
func (t matrixTiling) multiply(k *kernel, sums [][]ir.Matrix, a, b slab) {
	down, across := t.subgroup(k)
	for depth := 0; depth < t.depth(); depth += t.shape.K {
		right := make([]ir.Matrix, len(sums[0]))
		for j := range right {
			right[j] = b.matrix(k.U32(depth), across.FMA(t.columns, j*t.shape.N))
		}
		for i, row := range sums {
			left := a.matrix(k.U32(depth), down.FMA(t.rows, i*t.shape.M))
			for j, sum := range row {
				sum.AddProduct(left, right[j])
			}
		}
	}
}

// drain hands every run of four sums to write, with its place in the tile.
// Neighbouring invocations get neighbouring runs.
func (t matrixTiling) drain(k *kernel, sums [][]ir.Matrix, write func(row, column ir.Value, run []ir.Value)) {
	down, across := t.subgroup(k)
	m, pitch, runsInRow := t.shape.M, t.bandPitch(), t.width()/4
	band := k.Shared(ir.F32, t.bandRows()*pitch)
	k.For(0, len(sums), 1, func(i ir.Value) {
		// Accumulators cannot be indexed, and unrolling the whole loop would repeat write.
		for n, row := range sums {
			k.If(i.Eq(n), func() {
				for j, sum := range row {
					band.StoreMatrix(down.Mul(m*pitch).Add(across.FMA(t.columns, j*t.shape.N)), pitch, sum)
				}
			})
		}
		k.Barrier()
		k.For(k.LocalID(), t.bandRows()*runsInRow, t.invocations(), func(run ir.Value) {
			line, column := run.Div(runsInRow), run.Rem(runsInRow).Mul(4)
			write(line.Div(m).FMA(t.rows, i.FMA(m, line.Rem(m))), column, band.LoadVec(line.FMA(pitch, column), 4))
		})
		k.Barrier()
	})
}
