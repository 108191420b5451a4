package rows

import (
	"math"

	"github.com/ingot/ingot/backend-cpu/internal/strided"
	"github.com/ingot/ingot/tensor/driver"
)

// softmax computes y = e^(x - max) / Σ e^(x - max), or its logarithm.
func (w *worker[T]) softmax(p *driver.Softmax, tile *strided.Tile) {
	w.transform(tile, func(_ int, y, x []T) {
		largest, total := w.largest(x), 0.0
		for lo, hi := range w.blocks {
			total += float64(w.ExpSum(y[lo:hi], x[lo:hi], largest))
		}
		from, centre, scale, shift := y, T(0), T(1/total), T(0)
		if p.Log {
			from, centre, scale, shift = x, largest, 1, T(-math.Log(total))
		}
		for lo, hi := range w.blocks {
			w.Normalize(y[lo:hi], from[lo:hi], nil, nil, centre, scale, shift)
		}
	})
}

func (j *job[T]) largest(x []T) T {
	largest := x[0]
	for lo, hi := range j.blocks {
		largest = max(largest, j.Max(x[lo:hi]))
	}
	return largest
}
