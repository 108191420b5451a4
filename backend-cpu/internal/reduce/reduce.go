// Package reduce runs [driver.Reduce].
//
// The elements that fold into one output are cut into blocks, whose results
// combine in a binary tree. The tree depends on the layouts alone, so the
// result is the same at any thread count, and its error grows only with the
// logarithm of the length.
package reduce

import (
	"cmp"
	"context"

	"github.com/ingot/ingot/backend-cpu/internal/isa"
	"github.com/ingot/ingot/backend-cpu/internal/pool"
	"github.com/ingot/ingot/backend-cpu/internal/strided"
	"github.com/ingot/ingot/backend-cpu/internal/vec"
	"github.com/ingot/ingot/tensor/driver"
)

// Launch computes r. The caller keeps the operands' buffers reachable.
func Launch(ctx context.Context, r *driver.Reduce, out, in []driver.Operand) error {
	d := in[0].DType
	if r.Before != nil {
		program := r.Before.Program
		d = program.Code[program.Outputs[0]].DType
	}
	switch d.Compute() {
	case driver.F32:
		return float32s.launch(ctx, r, d, &out[0], in)
	case driver.F64:
		return float64s.launch(ctx, r, d, &out[0], in)
	case driver.U64:
		return uint64s.launch(ctx, r, d, &out[0], in)
	default:
		return int64s.launch(ctx, r, d, &out[0], in)
	}
}

// A reducer computes in T, whose dtype it holds.
type reducer[T vec.Number] struct {
	dtype driver.DType
	loop  *pool.Loop[job[T]]
}

var (
	float32s = reducer[float32]{driver.F32, pool.NewLoop((*job[float32]).run)}
	float64s = reducer[float64]{driver.F64, pool.NewLoop((*job[float64]).run)}
	int64s   = reducer[int64]{driver.I64, pool.NewLoop((*job[int64]).run)}
	uint64s  = reducer[uint64]{driver.U64, pool.NewLoop((*job[uint64]).run)}
)

// A job is one launch. Task t folds segment t % segments of kept tile t / segments.
type job[T vec.Number] struct {
	schedule
	ctx           context.Context
	op            driver.ReduceOp
	before        formula
	plain         bool // The first input is folded as it is stored, and no position is wanted.
	reads, writes strided.Format
	line          func([]T) T // Folds one output's block.
	combine       vec.Kernel  // Folds two blocks of outputs.
	divide        vec.Kernel
	dot           func(x, y []T) T // Set for a sum of the products of two inputs, which are the factors.
	factors       [2]int

	// With several segments, each task leaves its result here, and a second
	// pass, with one task for each kept tile, merges them.
	partials partial[T]
	merging  bool
}

// launch folds elements of dtype d.
func (r *reducer[T]) launch(ctx context.Context, p *driver.Reduce, d driver.DType, y *driver.Operand, in []driver.Operand) error {
	op, level := p.Op, isa.Active()
	lines := vec.LinesOf[T](level)
	j := job[T]{ctx: ctx, op: op, before: newFormula(p.Before, level), reads: strided.Reading(d, r.dtype)}
	var combine driver.Op
	switch op {
	case driver.Sum, driver.Mean:
		j.line, combine = lines.Sum, driver.OpAdd
		if factors, ok := j.before.factors(r.dtype); ok {
			j.dot, j.factors = lines.Dot, factors
		}
	case driver.Prod:
		j.line, combine = lines.Product, driver.OpMul
	case driver.Max, driver.ArgMax:
		j.line, combine = lines.Max, driver.OpMax
	default:
		j.line, combine = lines.Min, driver.OpMin
	}
	j.plain = !findsPosition(op) && d == r.dtype && p.Before == nil
	j.schedule = arrange(y, in, findsPosition(op), j.plain || j.dot != nil)
	j.combine = vec.Find(level, combine, r.dtype, r.dtype)
	if op == driver.Mean {
		j.divide = vec.Find(level, driver.OpDiv, r.dtype, r.dtype)
	}
	if !findsPosition(op) {
		j.writes = strided.Writing(y.DType, r.dtype)
	}

	tiles := j.kept.Len()
	if j.segments > 1 {
		shared := pool.Borrow()
		defer shared.Return()
		j.partials = j.newPartial(shared, tiles*j.segments*j.kept.Cols)
		if err := r.loop.Run(ctx, tiles*j.segments, j.grain(tiles*j.segments, j.count/j.segments), j); err != nil {
			return err
		}
		j.merging = true
		return cmp.Or(r.loop.Run(ctx, tiles, j.grain(tiles, j.segments), j), ctx.Err())
	}
	return cmp.Or(r.loop.Run(ctx, tiles, j.grain(tiles, j.count), j), ctx.Err())
}

func findsPosition(op driver.ReduceOp) bool { return op == driver.ArgMax || op == driver.ArgMin }
