package rows

import "math"

// blockLen bounds a kernel's running totals; those of blocks are added in float64.
const blockLen = 4096

// blocks yields the bounds of a line's blocks, until the launch is cancelled.
func (j *job[T]) blocks(yield func(lo, hi int) bool) {
	for lo := 0; lo < j.n && (lo == 0 || j.ctx.Err() == nil); lo += blockLen {
		if !yield(lo, min(lo+blockLen, j.n)) {
			return
		}
	}
}

// softmax computes y = e^(x - max) / Σ e^(x - max).
func (j *job[T]) softmax(y, x []T) {
	largest, total := x[0], 0.0
	for lo, hi := range j.blocks {
		largest = max(largest, j.Max(x[lo:hi]))
	}
	for lo, hi := range j.blocks {
		total += float64(j.ExpSum(y[lo:hi], x[lo:hi], largest))
	}
	for lo, hi := range j.blocks {
		j.Normalize(y[lo:hi], y[lo:hi], nil, nil, 0, T(1/total), 0)
	}
}

// layerNorm computes y = (x - mean) / √(variance + epsilon) · weight + bias.
//
// The mean is held as centre + drift, where centre is a first estimate in T. It
// is close enough for x - centre to be nearly exact when the mean dwarfs the
// spread, and drift, the mean of those differences, supplies the lost digits.
func (j *job[T]) layerNorm(y, x []T) {
	var total, drift, squares float64
	for lo, hi := range j.blocks {
		total += float64(j.Sum(x[lo:hi]))
	}
	share := 1 / float64(j.n)
	centre := T(total * share)
	for lo, hi := range j.blocks {
		first, second := j.Moments(x[lo:hi], centre)
		drift, squares = drift+float64(first)*share, squares+float64(second)*share
	}
	scale := 1 / math.Sqrt(max(squares-drift*drift, 0)+j.epsilon)
	for lo, hi := range j.blocks {
		j.Normalize(y[lo:hi], x[lo:hi], part(j.weight, lo, hi), part(j.bias, lo, hi), centre, T(scale), T(-drift*scale))
	}
}

func part[T any](s []T, lo, hi int) []T {
	if s == nil {
		return nil
	}
	return s[lo:hi]
}
