package micro

import (
	"math"

	"github.com/ingot/ingot/backend-cpu/internal/isa"
)

// These are the steps of a softmax down the columns of x. It is row-major and as
// wide as the other slices, which hold whole vectors.

func (k Kernels[T]) hasColumnKernels() bool { return k.Level != isa.Portable && k.Size() == 4 }

// Raise lifts each of tops to the maximum of its column, ignoring NaN.
func (k Kernels[T]) Raise(x, tops []T) {
	if k.hasColumnKernels() {
		k.vectorRaise(x, tops)
		return
	}
	for ; len(x) > 0; x = x[len(tops):] {
		for i, top := range tops {
			if x[i] > top {
				tops[i] = x[i]
			}
		}
	}
}

// Scale multiplies each column by its factor.
func (k Kernels[T]) Scale(x, factors []T) {
	if k.hasColumnKernels() {
		k.vectorScale(x, factors)
		return
	}
	for ; len(x) > 0; x = x[len(factors):] {
		for i, factor := range factors {
			x[i] *= factor
		}
	}
}

// Exponentiate replaces x by e^(x - shift) and adds each column to its sum. No
// element exceeds its shift. A result below the normal range may become zero.
func (k Kernels[T]) Exponentiate(x, shifts, sums []T) {
	if k.hasColumnKernels() {
		k.vectorExponentiate(x, shifts, sums)
		return
	}
	for ; len(x) > 0; x = x[len(shifts):] {
		for i, shift := range shifts {
			x[i] = T(math.Exp(float64(x[i] - shift)))
			sums[i] += x[i]
		}
	}
}
