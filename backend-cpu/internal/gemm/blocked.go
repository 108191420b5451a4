package gemm

import (
	"math"
	"sync/atomic"

	"github.com/ingot/ingot/backend-cpu/internal/isa"
	"github.com/ingot/ingot/backend-cpu/internal/micro"
	"github.com/ingot/ingot/backend-cpu/internal/pool"
)

const (
	// blockDepth is how many terms a tile sums before it adds them to y. It is
	// the one block size that affects the result.
	blockDepth = 512
	// A block of y has from minRows to maxRows, over which packing b is paid off.
	minRows, maxRows = 24, 1536
	// threadWork is the fewest multiply-adds that are worth another thread.
	threadWork = 1 << 20
	// briefWork is done before a worker that is standing aside could come back to much of it.
	briefWork = 1 << 30
)

// A blocking cuts the batch of y into units, each some panels of one band of rows.
// Threads claim runs of units, long at first and shorter towards the end, and
// pack their own blocks of b, so they never wait for each other.
type blocking struct {
	problem
	rows, cols, depth int // The largest block.
	grid
	panels         int // In each band.
	units, threads int
	claimed        int64 // Atomic.
}

// A grid is how many units each matrix has, down and across.
type grid struct{ bands, pieces int }

// What it costs to prepare an element, in multiply-adds.
const (
	packing   = 4
	widening  = 8
	rereading = 1.0 // Of one that is used where it lies.
	sharing   = 12  // Of one of a, if threads write side by side in its row of y.
)

// unevenness is about how much the threads' speeds differ.
const unevenness = 0.05

func (e engine[T]) block(x *problem) error {
	k := micro.Kernels[T]{Level: x.level}
	m, n := x.y.Rows, x.y.Cols
	// Every block of columns is a pass over a. Where each pass must widen a, blocks are shallower and wider.
	deepest, pass := blockDepth, rereading
	if !readsInPlace(k, x.a) {
		deepest, pass = deepest/4, widening
	}
	p := blocking{problem: *x, depth: evenly(x.a.Cols, deepest, 16), panels: ceilDiv(n, k.Panel()), threads: 1}
	// L2 holds a packed block, the source of the next one, and rows of a and y.
	p.cols = min(max(isa.Caches().L2*3/8/k.Size()/max(p.depth, 128)/k.Panel(), 1), p.panels) * k.Panel()
	p.rows = maxRows
	if !k.Direct(x.y) || x.after != nil {
		p.rows /= 4 // It is passed over again, from L2.
	}
	p.grid = grid{ceilDiv(m, p.rows), 1}
	if work := float64(x.count) * cost(k, x); work >= 2*threadWork {
		if p.threads = pool.Threads(); work < briefWork {
			p.threads = pool.Available()
		}
		p.threads = int(min(float64(p.threads), work/threadWork))
	}
	if p.threads > 1 {
		p.refine(pass)
	}
	p.rows = ceilDiv(m, p.bands)
	p.bands = ceilDiv(m, p.rows)
	p.units = x.count * p.bands * p.pieces
	return e.blocks.Run(x.ctx, p.threads, 1, p)
}

// refine chooses the grid for several threads. Each band packs b again and each piece passes over
// a again, but the last unit keeps the other threads waiting.
func (p *blocking) refine(pass float64) {
	m, n := float64(p.y.Rows), float64(p.y.Cols)
	blocks, mostBands, least := ceilDiv(p.y.Cols, p.cols), max(p.y.Rows/minRows, p.bands), math.Inf(1)
	for bands, coarsest := p.bands, p.bands; bands <= min(mostBands, coarsest*4*p.threads); bands += max(bands/4, 1) {
		for each := 1; each <= 16; each *= 2 {
			pieces := min(ceilDiv(each*p.threads, p.count*bands), p.panels)
			units := p.count * bands * pieces
			// The largest unit, as a part of one thread's work.
			unit := float64(ceilDiv(p.panels, pieces)*p.threads) / float64(p.panels*p.count*bands)
			waiting := float64(ceilDiv(units, p.threads)*p.threads)/float64(units) - 1
			waste := packing*float64(bands)/m + pass*float64(max(pieces, blocks))/n + min(waiting, unit) + unevenness*unit
			if p.count*bands < p.threads {
				waste += sharing / n
			}
			if waste < least {
				least, p.grid = waste, grid{bands, pieces}
			}
		}
	}
}

// cost is the time that one product of the batch takes, in multiply-adds. Storing
// a result counts as eight, and the calls as a few thousand.
func cost[T micro.Float](k micro.Kernels[T], x *problem) float64 {
	return float64(x.y.Rows)*float64(k.Pad(x.y.Cols))*float64(x.a.Cols+8) + 1<<12
}

// A claim is the run of panels that one thread has taken and not yet started.
type claim struct{ lo, hi int }

// start returns the number of a unit's first panel, counting through all the bands.
func (p *blocking) start(unit int) int {
	return unit/p.pieces*p.panels + unit%p.pieces*p.panels/p.pieces
}

func (p *blocking) claim() claim {
	for {
		lo := int(atomic.LoadInt64(&p.claimed))
		n := p.units - lo
		if p.threads > 1 {
			n = min(n, max(2*n/(3*p.threads), 1))
		}
		if n == 0 || atomic.CompareAndSwapInt64(&p.claimed, int64(lo), int64(lo+n)) {
			return claim{p.start(lo), p.start(lo + n)}
		}
	}
}

// plenty reports whether claiming early leaves the other threads enough to do.
func (p *blocking) plenty() bool {
	return p.units-int(atomic.LoadInt64(&p.claimed)) >= p.threads
}

// A block is a part of y with the operands that make it. Its a and b have their whole depth.
type block struct {
	matrices
	place
}

// next cuts a block from s, claiming more if s is empty. It returns false when no work is left.
func (p *blocking) next(s *claim, panel int, cut *block) bool {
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
	cut.place = place{band / p.bands, row, col}
	cut.matrices = matrices{x.y.Block(row, col, rows, cols), x.a.Block(row, 0, rows, depth), x.b.Block(0, col, depth, cols), x.c.Block(row, col, rows, cols)}
	return true
}

// multiplyBlocks is one thread's work.
func multiplyBlocks[T micro.Float](p *blocking, scratch *pool.Scratch, _, _ int) {
	k := micro.Kernels[T]{Level: p.level}
	w := newTiler(k, scratch, p.a, p.depth, p.cols)
	var staged []T
	if !k.Direct(p.y) {
		staged = pool.Take[T](scratch, p.rows*p.cols)
	}
	after := p.after.Worker(scratch, p.rows*p.cols)
	defer after.Close()

	var (
		mine         claim
		x, following block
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
			a := x.a.Block(0, from, x.a.Rows, b.Rows)
			w.multiply(micro.Product[T]{Y: sums, A: a, C: addend, Alpha: T(p.alpha), Beta: beta, Next: upcoming}, b)
			addend, beta = sums, 1
		}
		if staged != nil {
			k.Store(x.y, sums)
		}
		p.finish(after, x.place, x.y.Rows, x.y.Cols)
		more = more || p.next(&mine, k.Panel(), &following)
	}
}
