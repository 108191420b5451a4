// Package indexlimit holds the size above which GPU kernels use 64-bit indices,
// so that tests can reach those kernels with small tensors.
package indexlimit

import (
	"math"
	"sync/atomic"
)

var lowered atomic.Int64

// Elements returns the most elements that 32-bit indices serve. It leaves their
// top bit free, so that one can overshoot by a tile, be doubled to count words,
// and be divided by multiplication.
func Elements() int {
	if n := lowered.Load(); n > 0 && n < math.MaxInt32 {
		return int(n)
	}
	return math.MaxInt32
}

// Lower makes the limit n for the whole process, until restore is called.
func Lower(n int) (restore func()) {
	previous := lowered.Swap(int64(max(n, 1)))
	return func() { lowered.Store(previous) }
}
