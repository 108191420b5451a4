package gemm

import (
	"github.com/ingot/ingot/backend-cpu/internal/epilogue"
	"github.com/ingot/ingot/backend-cpu/internal/isa"
	"github.com/ingot/ingot/backend-cpu/internal/micro"
	"github.com/ingot/ingot/backend-cpu/internal/pool"
	"github.com/ingot/ingot/backend-cpu/internal/vec"
	"github.com/ingot/ingot/tensor/driver"
)

const (
	// pieceBytes is about how much of b one kernel call reads: long enough for
	// its streams to get going, and short enough to stay in L2 for a second pass.
	pieceBytes = 384 << 10
	// maxTerms bounds the terms of one running sum, and so its error.
	maxTerms = 4096
	// enoughTasks is the number of tasks at which a product is not cut any further.
	// Partial sums make it part of the result, so it cannot follow the thread count.
	enoughTasks = 16
	// deepPart is the least depth at which tiles outweigh the adding of their partial sums.
	deepPart = 1024
)

// worthStreaming reports whether so many rows times b should skip packing.
func worthStreaming[T micro.Float](k micro.Kernels[T], rows int, b micro.Matrix) bool {
	// Each dot product ends in a sum across lanes, which only long ones pay off.
	dots := k.Streams(b.T()) && b.Rows >= rows*k.Lanes()
	if rows > micro.StreamRows {
		// Packing such a b takes a transposition. Dots are slower than tiles, though, once a is far beyond L1.
		return dots && b.DType == k.DType() && (rows <= micro.DotRows/2 || rows <= micro.DotRows && rows*b.Rows*k.Size() <= isa.Caches().L1*3/2)
	}
	return b.Rows > 0 && (dots || k.Streams(b) && !compact(b))
}

// isDeep reports whether y is too small to share among threads, but its sums are long enough to.
func isDeep(x *problem) bool {
	return x.a.Cols >= 4*deepPart && max(x.y.Rows, x.y.Cols) <= 192 && x.count < enoughTasks
}

// A method is a way of multiplying one part.
type method uint8

const (
	byDots      method = iota // Streams the columns of b.
	byCombining               // Streams the rows of b.
	byTiles
)

// A parting cuts each b of the batch into bands of columns and parts of its
// depth, such that a task reads long runs of memory. With several parts, their
// sums are kept apart and then added in order.
type parting[T micro.Float] struct {
	problem
	method       method
	cols, depth  int // Of one task.
	pitch        int // From one row of sums to the next.
	bands, parts int
	partials     []T // [batch, bands, parts, rows of y, pitch]
}

func (e engine[T]) part(x *problem, how method) error {
	k := micro.Kernels[T]{Level: x.level}
	m, n, depth, piece := x.y.Rows, x.y.Cols, x.a.Cols, pieceBytes/x.b.DType.Size()
	p := parting[T]{problem: *x, method: how}
	switch how {
	case byDots:
		p.depth = evenly(depth, maxTerms*k.Lanes()/4, k.Lanes())
		p.cols = evenly(n, min(max(piece/p.depth, 16), 4096), 16)
	case byCombining:
		// Whole rows of b make unbroken streams, which gains more than it costs to keep
		// the sums in L2 rather than L1. A part is deep enough to dwarf its sums.
		p.cols = evenly(n, min(pieceBytes/4/k.Size()/m, 4096), 16)
		wanted := ceilDiv(enoughTasks, x.count*ceilDiv(n, p.cols))
		p.depth = evenly(depth, min(max(ceilDiv(depth, wanted), piece/p.cols, 16*m), maxTerms), 8)
	case byTiles:
		p.cols, p.depth = k.Pad(n), evenly(depth, max(ceilDiv(depth*x.count, enoughTasks), deepPart), 16)
	}
	if p.pitch = p.cols; how == byCombining {
		p.pitch = pitch(p.cols)
	}
	p.bands, p.parts = ceilDiv(n, p.cols), ceilDiv(depth, p.depth)
	results := x.count * p.bands
	grain := piece / (p.cols * p.depth)
	if p.parts == 1 {
		return e.parts.Run(x.ctx, results, grain, p)
	}
	scratch := pool.Borrow()
	defer scratch.Return()
	p.partials = pool.Take[T](scratch, results*p.parts*m*p.pitch)
	if err := e.parts.Run(x.ctx, results*p.parts, grain, p); err != nil {
		return err
	}
	return e.totals.Run(x.ctx, results, piece/(p.parts*m*p.pitch), p)
}

// band returns one band of one y.
func (p *parting[T]) band(result int) block {
	x, col := p.at(result/p.bands), result%p.bands*p.cols
	cols := min(p.cols, x.y.Cols-col)
	return block{
		matrices{x.y.Block(0, col, x.y.Rows, cols), x.a, x.b.Block(0, col, x.b.Rows, cols), x.c.Block(0, col, x.y.Rows, cols)},
		place{result / p.bands, 0, col},
	}
}

func multiplyParts[T micro.Float](p *parting[T], scratch *pool.Scratch, lo, hi int) {
	k := micro.Kernels[T]{Level: p.level}
	m, size := p.y.Rows, p.y.Rows*p.pitch
	sums, staged := pool.Take[T](scratch, size), pool.Take[T](scratch, size)
	var (
		w       tiler[T]
		widened []T
		after   *epilogue.Worker
	)
	if p.parts == 1 {
		after = p.after.Worker(scratch, size)
		defer after.Close()
	}
	if p.method == byTiles {
		w = newTiler(k, scratch, p.a, blockDepth/2, p.cols)
	} else {
		widened = pool.Take[T](scratch, m*p.depth)
	}
	for task := lo; task < hi; task++ {
		x, from := p.band(task/p.parts), task%p.parts*p.depth
		depth := min(p.depth, x.a.Cols-from)
		a, b := x.a.Block(0, from, m, depth), x.b.Block(from, 0, depth, x.b.Cols)
		if p.method != byTiles && !k.Direct(a) {
			a = k.Widen(widened, a)
		}
		if p.method != byDots || p.parts > 1 {
			clear(sums)
		}
		y := micro.Dense(sums, m, p.pitch).Block(0, 0, m, b.Cols)
		switch p.method {
		case byDots:
			k.Dots(y, a, b.T())
		case byCombining:
			step := evenly(depth, max(2*pieceBytes/b.DType.Bytes(p.cols), 8), 8)
			for row := 0; row < depth; row += step {
				rows := min(step, depth-row)
				k.Combine(y, a.Block(0, row, m, rows), b.Block(row, 0, rows, b.Cols))
			}
		case byTiles:
			const step = blockDepth / 2
			for row := 0; row < depth && p.ctx.Err() == nil; row += step {
				rows := min(step, depth-row)
				w.multiply(micro.Product[T]{Y: y, A: a.Block(0, row, m, rows), C: y, Alpha: 1, Beta: 1}, b.Block(row, 0, rows, b.Cols))
			}
		}
		if p.parts == 1 {
			p.total(x, sums, staged, after)
		} else {
			// Summing in place would wait for lines that another core last read.
			copy(p.partials[task*size:], sums)
		}
	}
}

func totalParts[T micro.Float](p *parting[T], scratch *pool.Scratch, lo, hi int) {
	staged, size := pool.Take[T](scratch, p.y.Rows*p.pitch), p.parts*p.y.Rows*p.pitch
	after := p.after.Worker(scratch, len(staged))
	defer after.Close()
	for result := lo; result < hi; result++ {
		p.total(p.band(result), p.partials[result*size:][:size], staged, after)
	}
}

var (
	singleOne = []float32{1}
	doubleOne = []float64{1}
)

// total writes y = alpha·Σ sums + beta·c. For each row that is a product too:
// a row of ones times the parts.
func (p *parting[T]) total(x block, sums, staged []T, after *epilogue.Worker) {
	k := micro.Kernels[T]{Level: p.level}
	ones := micro.Dense(singleOne, 1, 1)
	if k.Size() == 8 {
		ones = micro.Dense(doubleOne, 1, 1)
	}
	ones.Cols, ones.ColStride = p.parts, 0
	parts, cols := micro.Dense(sums, p.parts, x.y.Rows*p.pitch), x.y.Cols
	result, addend := stage(k, staged, x.y, x.c)
	switch whole := p.parts == 1 && p.alpha == 1; {
	case whole && addend.Data == nil:
		k.Copy(result, micro.Dense(sums, x.y.Rows, p.pitch).Block(0, 0, x.y.Rows, cols))
	case whole && p.beta == 1:
		add := vec.Find(p.level, driver.OpAdd, k.DType(), k.DType())
		for row := range x.y.Rows {
			add(result.Shifted(row*result.RowStride), vec.Pointer(sums[row*p.pitch:]), addend.Shifted(row*addend.RowStride), nil, cols, 0)
		}
	default:
		for row := range x.y.Rows {
			k.Multiply(&micro.Product[T]{
				Y: result.Block(row, 0, 1, cols), Alpha: T(p.alpha), A: ones, B: k.InPlace(parts.Block(0, row*p.pitch, p.parts, cols)),
				Beta: T(p.beta), C: addend.Block(row, 0, 1, cols),
			})
		}
	}
	if !k.Direct(x.y) {
		k.Store(x.y, result)
	}
	p.finish(after, x.place, x.y.Rows, cols)
}
