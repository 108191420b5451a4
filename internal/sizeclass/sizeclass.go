// Package sizeclass rounds allocation sizes, so that a caching allocator can
// reuse a freed block for a request that is not exactly its size.
package sizeclass

import (
	"math"
	"math/bits"
)

const (
	// Max is the largest size that has a class.
	Max = math.MaxInt >> 2
	// Count is more than every class.
	Count = bits.UintSize << stepBits

	minBits  = 6 // Sizes are multiples of 64 bytes.
	stepBits = 3 // Each doubling has 8 classes, so at most an eighth is wasted.
)

// Of returns the class of a request for 0 ≤ n ≤ Max bytes, and that class's size.
func Of(n int) (class, size int) {
	last := max(n, 1) - 1
	shift := max(bits.Len(uint(last))-stepBits-1, minBits)
	steps := last >> shift
	return (shift-minBits)<<stepBits + steps, (steps + 1) << shift
}
