package rows

import (
	"math"

	"github.com/ingot/ingot/backend-cpu/internal/pool"
	"github.com/ingot/ingot/backend-cpu/internal/strided"
	"github.com/ingot/ingot/backend-cpu/internal/vec"
	"github.com/ingot/ingot/tensor/driver"
)

// crossEntropy computes the loss of each of the tile's lines.
func (w *worker[T]) crossEntropy(p *driver.CrossEntropy, tile *strided.Tile) {
	targets, scores, weights := tile.In(w.target.Array), w.x.rows(tile), w.weight.rows(tile)
	if p.Normalized && w.score.stored {
		if w.target.Size == 8 {
			pick[T, int64](w, p.Ignored, targets, scores, weights, tile.Cols)
		} else {
			pick[T, int32](w, p.Ignored, targets, scores, weights, tile.Cols)
		}
		return
	}
	var lines []T // Staged once a target asks for one.
	for line := range tile.Cols {
		t := int64(*(*int32)(targets.At(0, line)))
		if w.target.Size == 8 {
			t = *(*int64)(targets.At(0, line))
		}
		if t == p.Ignored || t < 0 || t >= int64(w.n) {
			if t != p.Ignored {
				w.faulted.Store(true)
			}
			w.report(line, 0, 0, 0)
			continue
		}
		share := w.share.first(weights.From(line, int(t)), 1)
		if p.Normalized {
			w.report(line, share*-w.score.first(scores.From(line, int(t)), 0), share, 0)
			continue
		}
		if lines == nil {
			lines = w.reader.Load(scores, tile.Cols, w.n)
		}
		x := lines[line*w.n:][:w.n]
		largest := w.largest(x)
		logarithm := w.logSumExp(x, largest)
		loss := (1 - p.Smoothing) * share * (float64(largest) - float64(x[t]) + logarithm)
		if p.Smoothing != 0 {
			loss += p.Smoothing / float64(w.n) * w.surprise(x, weights.From(line, 0), largest, T(logarithm))
		}
		w.report(line, loss, share, float64(largest)+logarithm)
	}
}

// pick gives the losses of n lines of log-probabilities that are stored as T. Its
// loop is short, so that many lines' reads can wait for memory at once.
func pick[T vec.Float, I int32 | int64](w *worker[T], ignored int64, targets, scores, weights vec.Grid, n int) {
	losses, shares, classes, faulted := w.places[0], w.places[1], uint64(w.n), false
	for line := range n {
		var loss, share T
		switch t := int64(*(*I)(targets.At(0, line))); {
		case t == ignored:
		case uint64(t) >= classes:
			faulted = true
		default:
			if share = 1; weights.First != nil {
				share = *(*T)(weights.At(line, int(t)))
			}
			loss = share * -*(*T)(scores.At(line, int(t)))
		}
		*(*T)(losses.At(0, line)), *(*T)(shares.At(0, line)) = loss, share
	}
	if faulted {
		w.faulted.Store(true)
	}
	for line := 0; line < n && w.places[2].First != nil; line++ {
		*(*T)(w.places[2].At(0, line)) = 0
	}
}

// logSumExp returns log Σ e^(x - largest).
func (w *worker[T]) logSumExp(x []T, largest T) float64 {
	if w.spare == nil {
		w.spare = pool.Take[T](w.reader.Scratch, min(w.n, blockLen))
	}
	total := 0.0
	for lo, hi := range w.blocks {
		total += float64(w.ExpSum(w.spare[:hi-lo], x[lo:hi], largest))
	}
	return math.Log(total)
}

// surprise returns Σ weight · (largest - x + logarithm).
func (w *worker[T]) surprise(x []T, weights vec.Grid, largest, logarithm T) (total float64) {
	for lo, hi := range w.blocks {
		terms := w.spare[:hi-lo]
		w.Normalize(terms, x[lo:hi], w.weights.block(weights.From(0, lo), 1, hi-lo), nil, largest, -1, logarithm)
		total += float64(w.Sum(terms))
	}
	return total
}
