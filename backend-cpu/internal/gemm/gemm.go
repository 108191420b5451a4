// Package gemm multiplies matrices.
//
// A product with few rows is bound by reading its weight, so it streams the
// weight from where it lies. A larger one packs blocks of b into the L2 cache and
// runs register tiles over them, and a small one is a single block. Where y is
// too small to share, threads sum parts of the depth instead.
//
// The choice, and the order of every sum, depend
// on shapes, layouts and the processor, never on the number of threads. That
// does not hold for a system's BLAS, which takes the large products if one is in use.
package gemm

import (
	"cmp"
	"context"
	"errors"
	"runtime"

	"github.com/ingot/ingot/backend-cpu/internal/blas"
	"github.com/ingot/ingot/backend-cpu/internal/epilogue"
	"github.com/ingot/ingot/backend-cpu/internal/isa"
	"github.com/ingot/ingot/backend-cpu/internal/micro"
	"github.com/ingot/ingot/backend-cpu/internal/pool"
	"github.com/ingot/ingot/backend-cpu/internal/quant"
	"github.com/ingot/ingot/tensor/driver"
)

// Launch runs p, under the contract of [driver.Matmul].
func Launch(ctx context.Context, p *driver.Matmul, out, in []driver.Operand) error {
	defer runtime.KeepAlive(out)
	defer runtime.KeepAlive(in)
	if p.Norm != nil {
		return errNorm
	}
	if in[1].DType.IsQuantized() {
		return quant.Multiply(ctx, p, out, in)
	}
	c := &absent
	if len(in) > 2 {
		c = &in[2]
	}
	x := problem{ctx: ctx, level: isa.Active(), alpha: p.Alpha, beta: p.Beta}
	x.describe(&out[0], &in[0], &in[1], c)
	x.after = epilogue.After(p, x.level, out, in)
	defer x.after.Close()
	var err error
	if x.y.DType == driver.F64 {
		err = doubles.run(&x)
	} else {
		err = singles.run(&x)
	}
	// A task that sees ctx end stops short without telling its loop.
	return cmp.Or(err, ctx.Err())
}

var absent driver.Operand

var errNorm = driver.Errorf(driver.ErrCapability, "the CPU normalises rows faster on their own than within a product").
	Because(errors.ErrUnsupported).Check("launch the LayerNorm first")

// An engine holds the loops that compute in T.
type engine[T micro.Float] struct {
	small         *pool.Loop[problem]
	widen         *pool.Loop[copying[T]]
	blocks        *pool.Loop[blocking]
	parts, totals *pool.Loop[parting[T]]
}

var singles, doubles = newEngine[float32](), newEngine[float64]()

func newEngine[T micro.Float]() engine[T] {
	return engine[T]{pool.NewLoop(multiplySmall[T]), pool.NewLoop(copySquare[T]), pool.NewLoop(multiplyBlocks[T]), pool.NewLoop(multiplyParts[T]), pool.NewLoop(totalParts[T])}
}

func (e engine[T]) run(x *problem) error {
	library, err := blas.Active()
	if err != nil {
		return err
	}
	if library != nil && suitsSystem(x) {
		return bySystem[T](library, *x)
	}
	k := micro.Kernels[T]{Level: x.level}
	if x.y.Cols < x.y.Rows && worthStreaming(k, x.y.Cols, x.a.T()) {
		x.transpose()
	}
	if worthStreaming(k, x.y.Rows, x.b) {
		if k.Streams(x.b.T()) {
			return e.part(x, byDots)
		}
		return e.part(x, byCombining)
	}
	if x.y.ColStride != 1 && x.y.RowStride == 1 {
		x.transpose()
	}
	switch {
	case isDeep(x):
		return e.part(x, byTiles)
	case isSmall(k, x):
		return e.small.Run(x.ctx, x.count, int(threadWork/cost(k, x)), *x)
	case worthWidening(k, x):
		return e.widenFirst(*x)
	}
	return e.block(x)
}

// A problem is y = alpha·a·b + beta·c for each index of a batch.
type problem struct {
	ctx         context.Context
	level       isa.Level
	alpha, beta float64
	matrices             // The first of the batch.
	batch       []int    // Its sizes.
	strides     [4][]int // Those of y, a, b and c.
	count       int      // The product of the sizes.
	transposed  bool
	after       *epilogue.Epilogue // May be nil.
}

type matrices struct{ y, a, b, c micro.Matrix }

func (x *problem) describe(y, a, b, c *driver.Operand) {
	x.matrices = matrices{micro.Of(y), micro.Of(a), micro.Of(b), micro.Of(c)}
	x.batch = y.Shape[:len(y.Shape)-2]
	x.strides = [4][]int{y.Strides, a.Strides, b.Strides, c.Strides}
	if c.Buffer == nil {
		x.strides[3] = noStrides[:]
	}
	for len(x.batch) > 0 && x.foldIntoRows(len(x.batch)-1) {
		x.batch = x.batch[:len(x.batch)-1]
	}
	x.count = driver.Layout{Shape: x.batch}.Len()
}

var noStrides [driver.MaxRank]int

// foldIntoRows makes the matrices along batch dimension d one taller matrix, if
// they share b and their rows are evenly spaced. Then b is read once for all.
func (x *problem) foldIntoRows(d int) bool {
	if x.batch[d] == 1 {
		return true
	}
	m, stacked := x.y.Rows, [4]*micro.Matrix{0: &x.y, 1: &x.a, 3: &x.c}
	for i, matrix := range stacked {
		if step := x.strides[i][d]; matrix == nil && step != 0 || matrix != nil && m > 1 && step != m*matrix.RowStride {
			return false
		}
	}
	for i, matrix := range stacked {
		if matrix != nil {
			matrix.Rows, matrix.RowStride = m*x.batch[d], x.strides[i][d]/m
		}
	}
	return true
}

// transpose restates x as yᵀ = alpha·bᵀ·aᵀ + beta·cᵀ.
func (x *problem) transpose() {
	x.matrices = matrices{x.y.T(), x.b.T(), x.a.T(), x.c.T()}
	x.strides[1], x.strides[2] = x.strides[2], x.strides[1]
	x.transposed = !x.transposed
}

// A place is where a block of y starts.
type place struct{ index, row, col int }

// finish applies the epilogue, if there is one, to a block of y that holds its product.
func (x *problem) finish(w *epilogue.Worker, at place, rows, cols int) {
	switch {
	case w == nil:
	case x.transposed:
		w.Apply(epilogue.Block{Row: at.index*x.y.Cols + at.col, Col: at.row, Rows: cols, Cols: rows})
	default:
		w.Apply(epilogue.Block{Row: at.index*x.y.Rows + at.row, Col: at.col, Rows: rows, Cols: cols})
	}
}

// at returns the matrices at a row-major index of the batch.
func (x *problem) at(index int) matrices {
	offsets := x.offsets(index)
	return matrices{x.y.Shift(offsets[0]), x.a.Shift(offsets[1]), x.b.Shift(offsets[2]), x.c.Shift(offsets[3])}
}

func (x *problem) offsets(index int) (offsets [4]int) {
	for d := len(x.batch) - 1; index > 0; d-- {
		position := index % x.batch[d]
		index /= x.batch[d]
		for i := range offsets {
			offsets[i] += position * x.strides[i][d]
		}
	}
	return offsets
}

// stage returns what the kernels write and add in place of y and c, which they
// take only as runs of T. If y was replaced by space, the caller stores it.
func stage[T micro.Float](k micro.Kernels[T], space []T, y, c micro.Matrix) (sums, addend micro.Matrix) {
	if !k.Direct(y) {
		y = micro.Dense(space, y.Rows, y.Cols)
	}
	if c.Data != nil && !k.Direct(c) {
		k.Copy(y, c)
		c = y
	}
	return y, c
}

func ceilDiv(n, d int) int { return (n + d - 1) / d }

// evenly returns the size of the fewest equal pieces of n that do not exceed
// limit, rounded up to a multiple of unit.
func evenly(n, limit, unit int) int {
	n = max(n, 1)
	return ceilDiv(ceilDiv(n, ceilDiv(n, limit)), unit) * unit
}
