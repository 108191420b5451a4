package gemm

import (
	"github.com/ingot/ingot/backend-cpu/internal/isa"
	"github.com/ingot/ingot/backend-cpu/internal/micro"
	"github.com/ingot/ingot/backend-cpu/internal/pool"
)

// widenRows is how many rows of a are widened or transposed at a time.
const widenRows = 96

// compact reports whether m lies within so little memory that packing it gains nothing.
func compact(m micro.Matrix) bool {
	return m.DType.Bytes((m.Rows-1)*m.RowStride+(m.Cols-1)*m.ColStride) < isa.Caches().L1/2
}

// readsInPlace reports whether tiles can walk along a's rows where they lie. Long
// steps would crowd into a few sets of the cache, and defeat its prefetcher.
func readsInPlace[T micro.Float](k micro.Kernels[T], a micro.Matrix) bool {
	return a.DType == k.DType() && (a.ColStride*k.Size() <= 256 || compact(a))
}

func needsNoPacking[T micro.Float](k micro.Kernels[T], b micro.Matrix) bool {
	return b.Rows > 0 && k.Direct(b) && k.Pad(b.Cols) == b.Cols && compact(b)
}

// pitch returns the least odd multiple of 16 that holds a row. Rows that are a power of two
// apart would crowd into a few sets of the cache.
func pitch(cols int) int { return (cols+15)&^15 | 16 }

// A tiler is one thread's kernels and the memory that it packs into.
type tiler[T micro.Float] struct {
	micro.Kernels[T]
	packed  []T
	widened []T // Nil if a is read in place.
}

func newTiler[T micro.Float](k micro.Kernels[T], scratch *pool.Scratch, a micro.Matrix, depth, cols int) tiler[T] {
	w := tiler[T]{Kernels: k, packed: pool.Take[T](scratch, k.PackedLen(depth, cols))}
	if !readsInPlace(k, a) {
		w.widened = pool.Take[T](scratch, widenRows*pitch(depth))
	}
	return w
}

// multiply computes p with one block of b, packing the operands as they need.
func (w *tiler[T]) multiply(p micro.Product[T], b micro.Matrix) {
	if p.B = w.InPlace(b); !needsNoPacking(w.Kernels, b) {
		w.Pack(&p.B, w.packed, &b)
	}
	if w.widened == nil {
		w.Multiply(&p)
		return
	}
	step, piece := evenly(p.Y.Rows, widenRows, 16), p
	part := func(m micro.Matrix, row int) micro.Matrix { return m.Block(row, 0, min(step, p.Y.Rows-row), m.Cols) }
	for row := 0; row < p.Y.Rows; row += step {
		a := part(p.A, row)
		piece.Y, piece.A, piece.C, piece.Next = part(p.Y, row), micro.Dense(w.widened, a.Rows, pitch(a.Cols)).Block(0, 0, a.Rows, a.Cols), part(p.C, row), p.Next
		w.Copy(piece.A, a)
		if row+step < p.Y.Rows {
			piece.Next = part(p.A, row+step)
		}
		w.Multiply(&piece)
	}
}
