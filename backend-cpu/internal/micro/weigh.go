package micro

import "github.com/ingot/ingot/backend-cpu/internal/isa"

// Weigh adds up shifted runs of x: y[i] = initial + Σ weights[t]·x[offsets[t] + i].
// There is at least one weight, and y holds whole vectors. Nothing checks x's bounds.
func (k Kernels[T]) Weigh(y, x []T, offsets []int, weights []T, initial T) {
	if k.Level != isa.Portable {
		k.vectorWeigh(y, x, offsets[:len(weights)], weights, initial)
		return
	}
	for i := 0; i < len(y); i += portableLanes {
		a, b, c, d := initial, initial, initial, initial
		for t, w := range weights {
			run := (*[portableLanes]T)(x[offsets[t]+i:])
			a, b, c, d = a+w*run[0], b+w*run[1], c+w*run[2], d+w*run[3]
		}
		*(*[portableLanes]T)(y[i:]) = [portableLanes]T{a, b, c, d}
	}
}
