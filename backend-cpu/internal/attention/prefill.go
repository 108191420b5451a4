package attention

import (
	"math"

	"github.com/ingot/ingot/backend-cpu/internal/micro"
	"github.com/ingot/ingot/backend-cpu/internal/pool"
)

// A block of scores is prefillKeys × prefillQueries, which fits in L1.
const prefillQueries, prefillKeys = 64, 96

// scoreRun is short because a score's absolute error becomes its weight's
// relative error, and trained models have scores in the hundreds.
const scoreRun = 16

// prefill works on transposes, with one query in each lane of a vector:
//
//	sᵀ = k·qᵀ    yᵀ += vᵀ·softmax(sᵀ)
//
// So only q is packed, k and v are read where they lie, and the softmax needs
// no sums across lanes.
func prefill[T micro.Float](x *problem, scratch *pool.Scratch, lo, hi int) {
	take := func(rows int) []T { return pool.Take[T](scratch, rows*prefillQueries) }
	w := prefiller[T]{
		Kernels: micro.Kernels[T]{Level: x.level}, problem: x,
		packed: take(x.q.Cols), scores: take(prefillKeys), result: take(x.v.Cols), state: take(3), hidden: take(1),
		widened: pool.Take[T](scratch, prefillKeys*max(x.q.Cols, x.v.Cols, prefillQueries)),
	}
	fill(w.hidden, T(math.Inf(-1)))
	for i := lo; i < hi; i++ {
		// Later queries see more keys, so they go first and the short tasks even out the end.
		head, first := i/x.spans, (x.spans-1-i%x.spans)*x.span
		w.attend(x.task(head/x.heads, head%x.heads, first, min(x.span, x.q.Rows-first)))
	}
}

type prefiller[T micro.Float] struct {
	micro.Kernels[T]
	*problem
	packed, scores, result, state, widened []T
	hidden                                 []T // A row of -∞.
}

func (w *prefiller[T]) attend(t task) {
	k, queries := w.Kernels, t.q.Rows
	width := k.Pad(queries)
	var q micro.Panels
	k.Pack(&q, w.packed, new(t.q.T()))
	q.Cols = width
	result := w.result[:t.v.Cols*width]
	sums := micro.Dense(result, t.v.Cols, width)
	tops, totals, factors := w.state[:width], w.state[width:2*width], w.state[2*width:3*width]
	clear(result)
	clear(totals)
	fill(tops, lowest[T]())

	for first := 0; first < t.k.Rows && w.ctx.Err() == nil; first += prefillKeys {
		block, values := keys(t.k, first, prefillKeys), keys(t.v, first, prefillKeys)
		var upcoming micro.Matrix
		if first+prefillKeys < t.k.Rows {
			upcoming = keys(t.k, first+prefillKeys, prefillKeys)
		}
		scores := w.scores[:block.Rows*width]
		weights := micro.Dense(scores, block.Rows, width)
		k.Multiply(&micro.Product[T]{Y: weights, A: w.widen(block), B: q, Run: scoreRun, Alpha: T(w.Attention.Scale), Next: values})
		softCap(w.problem, scores, factors)
		w.hide(scores, width, &t, first)

		copy(factors, tops)
		k.Raise(scores, tops)
		k.Exponentiate(factors, tops, w.widened[:width]) // e^(old maximum - new); the sums are not needed.
		k.Scale(totals, factors)
		k.Scale(result, factors)
		k.Exponentiate(scores, tops, totals)
		k.Multiply(&micro.Product[T]{Y: sums, A: w.widen(values).T(), B: k.InPlace(weights), C: sums, Alpha: 1, Beta: 1, Next: upcoming})
	}

	for i, total := range totals {
		if factors[i] = 1 / total; total == 0 { // No key had any weight.
			factors[i] = 0
			for j := i; j < len(result); j += width {
				result[j] = 0
			}
		}
	}
	k.Scale(result, factors)
	k.Store(t.y, sums.Block(0, 0, t.v.Cols, queries).T())
}

// widen returns a block of keys or values as T.
func (w *prefiller[T]) widen(m micro.Matrix) micro.Matrix {
	if m.DType == w.DType() {
		return m
	}
	return w.Widen(w.widened, m)
}

// hide applies both masks to the scores of the keys from first on.
func (w *prefiller[T]) hide(scores []T, width int, t *task, first int) {
	count, queries := len(scores)/width, t.q.Rows
	if t.mask.Data != nil {
		mask := w.Widen(w.widened, t.mask.Block(0, first, queries, count).T())
		for j := range count {
			applyMask(scores[j*width:], micro.Row[T](mask, j), t.mask.DType)
		}
	}
	for j := max(t.seen-first, 0); j < count; j++ {
		copy(scores[j*width:], w.hidden[:first+j+1-t.seen])
	}
	for j := range min(t.from+queries-1-first, count) { // The window has left these keys behind for the later queries.
		copy(scores[j*width+first+j+1-t.from:(j+1)*width], w.hidden)
	}
}
