package attention

import (
	"cmp"
	"context"
	"math"
	"runtime"

	"github.com/ingot/ingot/backend-cpu/internal/micro"
	"github.com/ingot/ingot/backend-cpu/internal/pool"
	"github.com/ingot/ingot/backend-cpu/internal/reference"
	"github.com/ingot/ingot/backend-cpu/internal/vec"
	"github.com/ingot/ingot/tensor/driver"
)

// mostScratch bounds the elements of a thread's scratch memory, which comes from Go's heap.
const mostScratch = 1 << 30

// LaunchGradient runs p, under the contract of [driver.AttentionGradient]. A task is one
// group of one batch row, and so is alone in adding to the gradients of its keys and values.
func LaunchGradient(ctx context.Context, p *driver.AttentionGradient, out, in []driver.Operand) error {
	defer runtime.KeepAlive(out)
	defer runtime.KeepAlive(in)
	if in[0].Shape[3] == 0 { // No tile has a depth of 0.
		return reference.Run(p, out, in)
	}
	x := gradientProblem{g: stackOf(&in[7]), dq: stackOf(&out[0]), dk: stackOf(&out[1]), dv: stackOf(&out[2])}
	if err := x.describe(ctx, (*driver.Attention)(p), &in[6], in); err != nil {
		return err
	}
	if each := x.q.Cols + x.v.Cols + 2*prefillQueries; x.k.Rows > mostScratch/each {
		return driver.Errorf(driver.ErrMemory, "the gradients of %d keys are over the CPU's limit of %d", x.k.Rows, mostScratch/each).
			Because(driver.ErrOutOfMemory).Check("attend to the keys in parts")
	}
	_, fault := x.longest()
	loop := singleGradients
	if x.y.DType == driver.F64 {
		loop = doubleGradients
	}
	work := x.heads / x.groups * (x.q.Rows + 7) * (x.k.Rows + 16) * (x.q.Cols + x.v.Cols)
	return cmp.Or(loop.Run(ctx, x.batch*x.groups, chunkWork/work, x), ctx.Err(), fault.Err())
}

var singleGradients, doubleGradients = pool.NewLoop(differentiate[float32]), pool.NewLoop(differentiate[float64])

type gradientProblem struct {
	problem
	g, dq, dk, dv stack
}

// A differentiator works on transposes, as a prefiller does. It keeps the
// probabilities of one block of queries for all their keys, and so computes them once.
type differentiator[T micro.Float] struct {
	prefiller[T]
	gradients          *gradientProblem
	lines              *vec.Lines[T]
	multiply           vec.Kernel
	chances, capSlopes []T    // [keys, queries].
	panels             [3][]T // For gᵀ, q and g.
	dk, dv             micro.Matrix
}

func differentiate[T micro.Float](x *gradientProblem, scratch *pool.Scratch, lo, hi int) {
	k, keys, d, dv := micro.Kernels[T]{Level: x.level}, x.k.Rows, x.q.Cols, x.v.Cols
	take := func(rows int) []T { return pool.Take[T](scratch, rows*prefillQueries) }
	sums := pool.Take[T](scratch, keys*(d+dv))
	w := differentiator[T]{
		prefiller: prefiller[T]{
			Kernels: k, problem: &x.problem, packed: take(d), scores: take(prefillKeys), result: take(d), state: take(4), hidden: take(1),
			widened: pool.Take[T](scratch, prefillKeys*max(d, dv, prefillQueries)),
		},
		gradients: x, lines: vec.LinesOf[T](x.level), multiply: vec.Find(x.level, driver.OpMul, k.DType(), k.DType()), chances: take(keys),
		panels: [3][]T{take(dv), pool.Take[T](scratch, k.PackedLen(prefillQueries, d)), pool.Take[T](scratch, k.PackedLen(prefillQueries, dv))},
		dk:     micro.Dense(sums, keys, d), dv: micro.Dense(sums[keys*d:], keys, dv),
	}
	if x.tanh != nil {
		w.capSlopes = take(keys)
	}
	fill(w.hidden, T(math.Inf(-1)))
	for i, sharing := lo, x.heads/x.groups; i < hi; i++ {
		b, group := i/x.groups, i%x.groups
		clear(sums)
		for head := group * sharing; head < (group+1)*sharing; head++ {
			for first := 0; first < x.q.Rows && x.ctx.Err() == nil; first += x.span {
				n := min(x.span, x.q.Rows-first)
				t := x.task(b, head, first, n)
				w.weigh(&t)
				w.pullBack(&t, x.g.rows(b, head, first, n), x.dq.rows(b, head, first, n))
			}
		}
		k.Store(x.dk.rows(b, group, 0, keys), w.dk)
		k.Store(x.dv.rows(b, group, 0, keys), w.dv)
	}
}

// blockOf returns the part of a [keys, width] strip that belongs to the block of keys from first on.
func blockOf[T micro.Float](strip []T, t *task, first, width int) []T {
	return strip[first*width : min(first+prefillKeys, t.k.Rows)*width]
}

// weigh computes the task's probabilities.
func (w *differentiator[T]) weigh(t *task) {
	k, width := w.Kernels, w.Pad(t.q.Rows)
	var q micro.Panels
	k.Pack(&q, w.packed, new(t.q.T()))
	q.Cols = width
	tops, totals, factors := w.state[:width], w.state[width:2*width], w.state[2*width:3*width]
	clear(totals)
	fill(tops, lowest[T]())
	for first := 0; first < t.k.Rows; first += prefillKeys {
		block, scores := keys(t.k, first, prefillKeys), blockOf(w.chances, t, first, width)
		k.Multiply(&micro.Product[T]{Y: micro.Dense(scores, block.Rows, width), A: w.widen(block), B: q, Run: scoreRun, Alpha: T(w.Attention.Scale)})
		if softCap(w.problem, scores, factors); w.capSlopes != nil {
			limit, slopes := T(w.SoftCap), blockOf(w.capSlopes, t, first, width)
			for i, score := range scores {
				slopes[i] = limit - score*score/limit // Scale lacks a factor of the limit.
			}
		}
		w.hide(scores, width, t, first)
		k.Raise(scores, tops)
	}
	for first := 0; first < t.k.Rows; first += prefillKeys {
		k.Exponentiate(blockOf(w.chances, t, first, width), tops, totals)
	}
	for i, total := range totals {
		if totals[i] = 1 / total; total == 0 { // No key had any weight.
			totals[i] = 0
		}
	}
	for first := 0; first < t.k.Rows; first += prefillKeys {
		k.Scale(blockOf(w.chances, t, first, width), totals)
	}
}

// pullBack writes the gradient of the task's queries, and adds to those of its keys and values.
func (w *differentiator[T]) pullBack(t *task, g, dq micro.Matrix) {
	k, queries, width, scale := w.Kernels, t.q.Rows, w.Pad(t.q.Rows), T(w.Attention.Scale)
	var gTurned, qs, gs micro.Panels
	k.Pack(&gTurned, w.panels[0], new(g.T()))
	k.Pack(&qs, w.panels[1], &t.q)
	k.Pack(&gs, w.panels[2], &g)
	gTurned.Cols = width

	along, n := w.state[3*width:4*width], g.Cols // Σ g·y, by query.
	clear(along)
	for i := range queries {
		w.lines.Normalize(w.widened[:n], micro.Line(w.widened[n:], g, i, 0), micro.Line(w.widened[2*n:], t.y, i, 0), nil, 0, 1, 0)
		along[i] = w.lines.Sum(w.widened[:n])
	}

	clear(w.result[:t.q.Cols*width])
	sums := micro.Dense(w.result, t.q.Cols, width)
	for first := 0; first < t.k.Rows && w.ctx.Err() == nil; first += prefillKeys {
		block, chances := keys(t.k, first, prefillKeys), blockOf(w.chances, t, first, width)
		slopes, each := micro.Dense(w.scores, block.Rows, width), micro.Dense(along, 1, width)
		each.Rows, each.RowStride = block.Rows, 0
		k.Multiply(&micro.Product[T]{Y: slopes, A: w.widen(keys(t.v, first, prefillKeys)), B: gTurned, C: each, Alpha: 1, Beta: -1})
		w.multiply(slopes.Data, slopes.Data, vec.Pointer(chances), nil, len(chances), 0)
		if w.capSlopes != nil {
			w.multiply(slopes.Data, slopes.Data, vec.Pointer(blockOf(w.capSlopes, t, first, width)), nil, len(chances), 0)
		}
		dk, dv := w.dk.Block(t.skipped+first, 0, block.Rows, w.dk.Cols), w.dv.Block(t.skipped+first, 0, block.Rows, w.dv.Cols)
		k.Multiply(&micro.Product[T]{Y: dv, A: micro.Dense(chances, block.Rows, width).Block(0, 0, block.Rows, queries), B: gs, C: dv, Alpha: 1, Beta: 1})
		k.Multiply(&micro.Product[T]{Y: dk, A: slopes.Block(0, 0, block.Rows, queries), B: qs, C: dk, Alpha: scale, Beta: 1})
		k.Multiply(&micro.Product[T]{Y: sums, A: w.widen(block).T(), B: k.InPlace(slopes), C: sums, Alpha: scale, Beta: 1})
	}
	k.Store(dq, sums.Block(0, 0, t.q.Cols, queries).T())
}
