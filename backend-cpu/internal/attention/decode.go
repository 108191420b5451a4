package attention

import (
	"math"
	"slices"

	"github.com/ingot/ingot/backend-cpu/internal/micro"
	"github.com/ingot/ingot/backend-cpu/internal/pool"
)

// decodeKeys is how many keys are scored before their values are read.
const decodeKeys = 1024

// decode streams each key and value once for all the queries of a task. With
// one query to a head, those are the heads that share a group.
func decode[T micro.Float](x *problem, scratch *pool.Scratch, lo, hi int) {
	k := micro.Kernels[T]{Level: x.level}
	take := func(cols int) []T { return pool.Take[T](scratch, micro.StreamRows*cols) }
	w := decoder[T]{
		Kernels: k, problem: x,
		query: take(x.q.Cols), scores: take(decodeKeys), result: take(x.v.Cols),
		line: pool.Take[T](scratch, decodeKeys), lanes: pool.Take[T](scratch, 2*k.Lanes()),
	}
	for i := lo; i < hi; i++ {
		if x.q.Rows > 1 {
			w.attend(x.task(i/x.heads, i%x.heads, 0, x.q.Rows))
			continue
		}
		group, first, shared := i/x.spans, i%x.spans*x.span, x.heads/x.groups
		t, heads := x.task(group/x.groups, group%x.groups*shared+first, 0, 1), min(x.span, shared-first)
		t.y.Rows, t.y.RowStride = heads, x.y.inner
		t.q.Rows, t.q.RowStride = heads, x.q.inner
		t.mask.Rows, t.mask.RowStride = heads, x.mask.inner
		t.from = -heads // These rows have one position, and the task starts at its window.
		w.attend(t)
	}
}

type decoder[T micro.Float] struct {
	micro.Kernels[T]
	*problem
	query, scores, result, line, lanes []T
}

func (w *decoder[T]) attend(t task) {
	k, queries := w.Kernels, t.q.Rows
	q, sums := k.Widen(w.query, t.q), micro.Dense(w.result, queries, t.v.Cols)
	clear(w.result[:queries*t.v.Cols])
	var tops, totals [micro.StreamRows]T
	fill(tops[:], lowest[T]())

	for first := 0; first < t.k.Rows && w.ctx.Err() == nil; first += decodeKeys {
		block := keys(t.k, first, decodeKeys)
		weights := micro.Dense(w.scores, queries, k.Pad(block.Rows)).Block(0, 0, queries, block.Rows)
		k.Dots(weights, q, block)
		for i := range queries {
			scores, before := w.scores[i*weights.RowStride:][:weights.RowStride], tops[i]
			w.adjust(scores, &t, i, first)
			top, total := w.exponentiate(scores, before)
			if top > before && first > 0 {
				factor, row := T(math.Exp(float64(before-top))), micro.Row[T](sums, i)
				totals[i] *= factor
				for j := range row {
					row[j] *= factor
				}
			}
			tops[i], totals[i] = top, totals[i]+total
		}
		k.Combine(sums, weights, keys(t.v, first, decodeKeys))
	}

	for i, total := range totals[:queries] {
		row, factor := micro.Row[T](sums, i), 1/total
		for j := range row {
			row[j] *= factor
		}
		if total == 0 { // No key had any weight.
			clear(row)
		}
	}
	k.Store(t.y, sums)
}

// adjust scales query i's scores for the keys from first on, applies both masks and hides the padding.
func (w *decoder[T]) adjust(scores []T, t *task, i, first int) {
	seen := max(min(t.seen+i-first, t.k.Rows-first, len(scores)), 0)
	factors := w.lanes[:w.Lanes()]
	fill(factors, T(w.Attention.Scale))
	fill(scores[seen:], 0)
	w.Kernels.Scale(scores, factors)
	softCap(w.problem, scores, factors)
	if t.mask.Data != nil {
		applyMask(scores, micro.Line(w.line[:seen], t.mask, i, first), t.mask.DType)
	}
	fill(scores[:min(max(t.from+i-first, 0), seen)], T(math.Inf(-1)))
	fill(scores[seen:], T(math.Inf(-1)))
}

// exponentiate replaces scores by e^(score - top), where top is the largest of
// them and floor. It treats them as a matrix one vector wide.
func (w *decoder[T]) exponentiate(scores []T, floor T) (top, total T) {
	tops, totals := w.lanes[:w.Lanes()], w.lanes[w.Lanes():]
	fill(tops, floor)
	w.Raise(scores, tops)
	top = slices.Max(tops)
	fill(tops, top)
	clear(totals)
	w.Exponentiate(scores, tops, totals)
	for _, part := range totals {
		total += part
	}
	return top, total
}
