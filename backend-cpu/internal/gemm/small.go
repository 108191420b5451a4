package gemm

import (
	"github.com/ingot/ingot/backend-cpu/internal/micro"
	"github.com/ingot/ingot/backend-cpu/internal/pool"
)

// isSmall reports whether each product of the batch is one call of a kernel on
// one thread. Cutting blocks would then take longer than the arithmetic.
func isSmall[T micro.Float](k micro.Kernels[T], x *problem) bool {
	return cost(k, x) < threadWork && x.a.Cols <= blockDepth && x.b.Rows*x.b.Cols <= 1<<14 &&
		k.Direct(x.y) && (x.c.Data == nil || k.Direct(x.c)) && readsInPlace(k, x.a)
}

// multiplySmall computes products lo to hi of the batch. Only addresses change from one to the next.
func multiplySmall[T micro.Float](x *problem, scratch *pool.Scratch, lo, hi int) {
	k, b := micro.Kernels[T]{Level: x.level}, x.b
	p := micro.Product[T]{Y: x.y, A: x.a, B: k.InPlace(b), C: x.c, Alpha: T(x.alpha), Beta: T(x.beta)}
	packed, packs := pool.Take[T](scratch, k.PackedLen(b.Rows, b.Cols)), !needsNoPacking(k, b)
	after := x.after.Worker(scratch, x.y.Rows*x.y.Cols)
	for i := lo; i < hi; i++ {
		offsets := x.offsets(i)
		p.Y.Data, p.A.Data, p.C.Data = x.y.Shifted(offsets[0]), x.a.Shifted(offsets[1]), x.c.Shifted(offsets[3])
		if b.Data = x.b.Shifted(offsets[2]); packs {
			k.Pack(&p.B, packed, &b)
		} else {
			p.B.Data = b.Data
		}
		k.Multiply(&p)
		x.finish(after, place{index: i}, x.y.Rows, x.y.Cols)
	}
	after.Close()
}
