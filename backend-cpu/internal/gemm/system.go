package gemm

import (
	"math"

	"github.com/ingot/ingot/backend-cpu/internal/blas"
	"github.com/ingot/ingot/backend-cpu/internal/micro"
	"github.com/ingot/ingot/backend-cpu/internal/pool"
	"github.com/ingot/ingot/backend-cpu/internal/strided"
	"github.com/ingot/ingot/tensor/driver"
)

// columnMajor returns m as a BLAS takes it, if it can.
func columnMajor(m micro.Matrix) (stored blas.Matrix, ok bool) {
	if stored.Transposed = m.RowStride != 1 || m.ColStride < m.Rows; stored.Transposed {
		m = m.T()
	}
	stored.Data, stored.Leading = m.Data, int64(m.ColStride)
	return stored, m.RowStride == 1 && m.ColStride >= m.Rows && max(m.ColStride, m.Cols) <= math.MaxInt32
}

// suitsSystem reports whether a BLAS can compute x, and is worth the call. Few
// rows or columns are bound by memory, and small matrices are best shared out whole.
func suitsSystem(x *problem) bool {
	m, n, k, d := x.y.Rows, x.y.Cols, x.a.Cols, x.y.DType
	if d != driver.F32 && d != driver.F64 || x.b.DType != d || min(m, n) <= micro.StreamRows || float64(m)*float64(n)*float64(k) < threadWork {
		return false
	}
	// A BLAS does not read what it would multiply by 0, and so would lose its NaN.
	if float32(x.alpha) == 0 || x.c.Data != nil && float32(x.beta) == 0 {
		return false
	}
	_, y := columnMajor(x.y)
	_, a := columnMajor(x.a)
	_, b := columnMajor(x.b)
	return y && a && b
}

// bySystem computes a problem that suits a BLAS.
func bySystem[T micro.Float](library *blas.Library, x problem) error {
	// The rows of y become its runs. The library then computes yᵀ = bᵀ·aᵀ.
	if y, _ := columnMajor(x.y); !y.Transposed {
		x.transpose()
	}
	k, rows, cols := micro.Kernels[T]{Level: x.level}, x.y.Rows, x.y.Cols
	grain := max(strided.ChunkLen/cols, 1)
	for index := range x.count {
		m := x.at(index)
		p := blas.Product{Double: k.Size() == 8, M: int64(cols), N: int64(rows), K: int64(x.a.Cols), Alpha: x.alpha}
		p.Y, _ = columnMajor(m.y.T())
		p.A, _ = columnMajor(m.b.T())
		p.B, _ = columnMajor(m.a.T())
		if m.c.Data != nil {
			p.Beta = x.beta
		}
		var err error
		if m.c.Data != nil && m.c != m.y {
			err = pool.For(x.ctx, rows, grain, func(_ *pool.Scratch, lo, hi int) {
				k.Copy(m.y.Block(lo, 0, hi-lo, cols), m.c.Block(lo, 0, hi-lo, cols))
			})
		}
		if err == nil {
			err = library.Multiply(x.ctx, p, pool.Threads())
		}
		if err == nil && x.after != nil {
			err = finishRows(x, index, grain)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// finishRows applies the epilogue to one y of the batch.
func finishRows(x problem, index, grain int) error {
	return pool.For(x.ctx, x.y.Rows, grain, func(scratch *pool.Scratch, lo, hi int) {
		after := x.after.Worker(scratch, (hi-lo)*x.y.Cols)
		defer after.Close()
		x.finish(after, place{index, lo, 0}, hi-lo, x.y.Cols)
	})
}
