package gemm

import (
	"github.com/ingot/ingot/backend-cpu/internal/micro"
	"github.com/ingot/ingot/backend-cpu/internal/pool"
)

const (
	// manyPasses is the width of y from which a is widened once, and not by each block that passes over it.
	manyPasses = 512
	// mostWidened bounds the elements of that copy.
	mostWidened = 4 << 20
	// widenedSide is the side of the squares in which threads share it.
	widenedSide = 128
)

func worthWidening[T micro.Float](k micro.Kernels[T], x *problem) bool {
	return !readsInPlace(k, x.a) && x.count == 1 && x.y.Cols >= manyPasses && x.a.Rows*pitch(x.a.Cols) <= mostWidened
}

// widenFirst is [engine.block] on a copy of a that tiles can read in place.
func (e engine[T]) widenFirst(x problem) error {
	scratch := pool.Borrow()
	defer scratch.Return()
	m, depth := x.a.Rows, x.a.Cols
	wide := micro.Dense(pool.Take[T](scratch, m*pitch(depth)), m, pitch(depth)).Block(0, 0, m, depth)
	squares := ceilDiv(m, widenedSide) * ceilDiv(depth, widenedSide)
	if err := e.widen.Run(x.ctx, squares, 1, copying[T]{micro.Kernels[T]{Level: x.level}, wide, x.a}); err != nil {
		return err
	}
	x.a = wide
	return e.block(&x)
}

type copying[T micro.Float] struct {
	micro.Kernels[T]
	to, from micro.Matrix
}

func copySquare[T micro.Float](c *copying[T], _ *pool.Scratch, square, _ int) {
	down := ceilDiv(c.from.Rows, widenedSide)
	row, col := square%down*widenedSide, square/down*widenedSide
	rows, cols := min(widenedSide, c.from.Rows-row), min(widenedSide, c.from.Cols-col)
	c.Copy(c.to.Block(row, col, rows, cols), c.from.Block(row, col, rows, cols))
}
