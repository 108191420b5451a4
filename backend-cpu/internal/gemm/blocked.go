package gemm

import (
	"sync/atomic"

	"github.com/ingot/ingot/backend-cpu/internal/isa"
	"github.com/ingot/ingot/backend-cpu/internal/micro"
	"github.com/ingot/ingot/backend-cpu/internal/pool"
)

const (
	// blockDepth is how many terms a tile sums before it adds them to y. It is
	// the one block size that affects the result.
	blockDepth = 384
	// A block of y has from minRows to maxRows, over which packing b is paid off.
	minRows, maxRows = 24, 1536
	// widenRows is how many rows of a are widened or transposed at a time.
	widenRows = 96
	// threadWork is the fewest multiply-adds that are worth another thread.
	threadWork = 1 << 20
)

// A blocking cuts the batch of y into units, each one panel of one band of rows.
// Threads claim runs of units, long at first and shorter towards the end, and
// pack their own blocks of b, so they never wait for each other.
type blocking struct {
	problem
	rows, cols, depth int // The largest block.
	bands, panels     int // In each matrix.
	units, threads    int
	shortest          int   // The fewest units in a claim.
	claimed           int64 // Atomic.
}

func (e engine[T]) block(x *problem) error {
	k := micro.Kernels[T]{Level: x.level}
	m, n, depth := x.y.Rows, x.y.Cols, x.a.Cols
	p := blocking{problem: *x, depth: evenly(depth, blockDepth, 16), panels: ceilDiv(n, k.Panel()), threads: 1}
	// L2 holds a packed block, the source of the next one, and rows of a and y.
	p.cols = min(max(isa.Caches().L2*3/8/k.Size()/max(p.depth, 128)/k.Panel(), 1), p.panels) * k.Panel()

	// A small matrix costs about as much as a 16×32×32 product, whatever its size.
	work := float64(x.count) * (float64(m)*float64(k.Pad(n))*float64(depth+8) + 1<<14)
	if work >= 2*threadWork {
		p.threads = int(min(float64(pool.Threads()), work/threadWork))
	}
	p.rows = maxRows
	if !k.Direct(x.y) {
		p.rows /= 4 // It is staged in scratch memory.
	}
	// A claim spans 256 bytes of a row at least, to be worth its pass over a.
	shortest := min(256/k.Size()/k.Panel(), p.panels)
	if p.threads > 1 {
		bands := ceilDiv(4*p.threads, x.count*(p.panels/shortest))
		p.rows = min(p.rows, max(ceilDiv(m, bands), minRows))
	}
	p.rows = evenly(m, p.rows, 1)
	p.bands = ceilDiv(m, p.rows)
	p.units, p.shortest = x.count*p.bands*p.panels, shortest
	if err := e.blocks.Run(x.ctx, p.threads, 1, p); err != nil {
		return err
	}
	return x.ctx.Err()
}

// A share is the run of units that one thread has claimed and not yet started.
type share struct{ lo, hi int }

func (p *blocking) claim() share {
	for {
		lo := int(atomic.LoadInt64(&p.claimed))
		n := p.units - lo
		if p.threads > 1 {
			n = min(n, max(n/(2*p.threads)/p.shortest, 1)*p.shortest)
		}
		if n == 0 || atomic.CompareAndSwapInt64(&p.claimed, int64(lo), int64(lo+n)) {
			return share{lo, lo + n}
		}
	}
}

// plenty reports whether claiming early leaves the other threads enough to do.
func (p *blocking) plenty() bool {
	return p.units-int(atomic.LoadInt64(&p.claimed)) >= p.threads*p.shortest
}

// next cuts a block of y from s, claiming more if s is empty. Its a and b have
// their whole depth. It returns false when no work is left.
func (p *blocking) next(s *share, panel int, block *matrices) bool {
	if s.lo == s.hi {
		if *s = p.claim(); s.lo == s.hi {
			return false
		}
	}
	band, first := s.lo/p.panels, s.lo%p.panels
	panels := evenly(min(s.hi-s.lo, p.panels-first), p.cols/panel, 1)
	s.lo += panels
	x := p.at(band / p.bands)
	row, col, depth := band%p.bands*p.rows, first*panel, x.a.Cols
	rows, cols := min(p.rows, x.y.Rows-row), min(panels*panel, x.y.Cols-col)
	*block = matrices{x.y.Block(row, col, rows, cols), x.a.Block(row, 0, rows, depth), x.b.Block(0, col, depth, cols), x.c.Block(row, col, rows, cols)}
	return true
}

// multiplyBlocks is one thread's work.
func multiplyBlocks[T micro.Float](p *blocking, scratch *pool.Scratch, _, _ int) {
	k := micro.Kernels[T]{Level: p.level}
	w := tiler[T]{Kernels: k, packed: pool.Take[T](scratch, p.depth*p.cols)}
	if !readsInPlace(k, p.a) {
		w.widened = pool.Take[T](scratch, widenRows*p.depth)
	}
	var staged []T
	if !k.Direct(p.y) {
		staged = pool.Take[T](scratch, p.rows*p.cols)
	}

	var (
		mine         share
		x, following matrices
	)
	for more := p.next(&mine, k.Panel(), &x); more; x = following {
		sums, addend := stage(k, staged, x.y, x.c)
		depth, beta := x.a.Cols, T(p.beta)
		slab := func(b micro.Matrix, from int) micro.Matrix { return b.Block(from, 0, min(p.depth, depth-from), b.Cols) }
		more = false
		for from := 0; from == 0 || from < depth; from += p.depth {
			if p.ctx.Err() != nil {
				return
			}
			var upcoming micro.Matrix
			if from+p.depth < depth {
				upcoming = slab(x.b, from+p.depth)
			} else if more = (mine.lo < mine.hi || p.plenty()) && p.next(&mine, k.Panel(), &following); more {
				upcoming = slab(following.b, 0)
			}
			b := slab(x.b, from)
			w.multiply(sums, x.a.Block(0, from, x.a.Rows, b.Rows), b, addend, T(p.alpha), beta, upcoming)
			addend, beta = sums, 1
		}
		if staged != nil {
			k.Store(x.y, sums)
		}
		more = more || p.next(&mine, k.Panel(), &following)
	}
}

// compact reports whether m lies within so little memory that packing it gains nothing.
func compact(m micro.Matrix) bool {
	return m.DType.Bytes((m.Rows-1)*m.RowStride+(m.Cols-1)*m.ColStride) < isa.Caches().L1/2
}

func readsInPlace[T micro.Float](k micro.Kernels[T], a micro.Matrix) bool {
	return k.Direct(a) || a.DType == k.DType() && compact(a)
}

// A tiler is one thread's kernels and the memory that it packs into.
type tiler[T micro.Float] struct {
	micro.Kernels[T]
	packed  []T
	widened []T // Nil if a is read in place.
}

// multiply computes y = alpha·a·b + beta·c for one block of b, and fetches the upcoming one.
func (w *tiler[T]) multiply(y, a, b, c micro.Matrix, alpha, beta T, upcoming micro.Matrix) {
	panels := w.InPlace(b)
	if b.Rows == 0 || !w.Direct(b) || w.Pad(b.Cols) != b.Cols || !compact(b) {
		panels = w.Pack(w.packed, b)
	}
	if w.widened == nil {
		w.Multiply(y, a, panels, c, alpha, beta, upcoming)
		return
	}
	step := evenly(y.Rows, widenRows, 16)
	part := func(m micro.Matrix, row int) micro.Matrix { return m.Block(row, 0, min(step, y.Rows-row), m.Cols) }
	for row := 0; row < y.Rows; row += step {
		next := upcoming
		if row+step < y.Rows {
			next = part(a, row+step)
		}
		w.Multiply(part(y, row), w.Widen(w.widened, part(a, row)), panels, part(c, row), alpha, beta, next)
	}
}
