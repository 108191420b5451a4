package vec

import (
	"math"
	"slices"

	"github.com/ingot/ingot/backend-cpu/internal/isa"
)

// Lines are the kernels that work on a line as a whole. Each takes its length
// from x, which is not empty, and dst may be x. Totals are kept in T, so a
// caller cuts a long line into blocks and adds their results more precisely.
//
// Lines mostly follow one another in memory, so the assembly prefetches what
// comes after x or dst. Memory then stays busy while a line is read again.
type Lines[T Number] struct {
	Sum, Product func(x []T) T
	Max, Min     func(x []T) T // NaN if any element is.

	// The rest are for floats only.

	// Dot returns Σ x·y.
	Dot func(x, y []T) T
	// ExpSum sets dst = e^(x - shift) and returns its sum.
	ExpSum func(dst, x []T, shift T) T
	// Moments returns Σd and Σd², where d = x - centre.
	Moments func(x []T, centre T) (sum, squares T)
	// Normalize sets dst = ((x - centre)·scale + shift)·weight + bias. Weight and bias may be nil.
	Normalize func(dst, x, weight, bias []T, centre, scale, shift T)

	// These take x as a row of a matrix whose columns are the lines. They prefetch
	// the row that is so many elements ahead, which need not exist.

	// ColumnMoments adds d to sums and d² to squares, where d = x - centres.
	ColumnMoments func(sums, squares, x, centres []T, ahead int)
	// NormalizeColumns sets dst = (x - centres)·scales + shifts.
	NormalizeColumns func(dst, x, centres, scales, shifts []T, dstAhead, ahead int)
}

// LinesOf returns a level's kernels for float32, float64, int64 or uint64.
func LinesOf[T Number](level isa.Level) *Lines[T] {
	for _, lines := range [...]any{&sets[level].lines, &float64Lines, &int64Lines, &uint64Lines} {
		if lines, ok := lines.(*Lines[T]); ok {
			return lines
		}
	}
	return nil
}

var (
	float64Lines = floatLines[float64]()
	int64Lines   = numberLines[int64]()
	uint64Lines  = numberLines[uint64]()
)

func numberLines[T Number]() Lines[T] {
	return Lines[T]{Sum: sumLine[T], Product: productLine[T], Max: slices.Max[[]T], Min: slices.Min[[]T]}
}

func floatLines[T Float]() Lines[T] {
	l := numberLines[T]()
	l.Dot, l.ExpSum, l.Moments, l.Normalize = dot[T], expSum[T], moments[T], normalize[T]
	l.ColumnMoments, l.NormalizeColumns = columnMoments[T], normalizeColumns[T]
	return l
}

// A line is halved until no total takes more than longestRun additions, as in a vector's lane.
const longestRun = 64

// sumLine keeps four totals, so that four additions can be in flight.
func sumLine[T Number](x []T) T {
	if len(x) > 4*longestRun {
		return sumLine(x[:len(x)/2]) + sumLine(x[len(x)/2:])
	}
	var a, b, c, d T
	for ; len(x) >= 4; x = x[4:] {
		a, b, c, d = a+x[0], b+x[1], c+x[2], d+x[3]
	}
	for _, v := range x {
		a += v
	}
	return (a + b) + (c + d)
}

func productLine[T Number](x []T) T {
	total := T(1)
	for _, v := range x {
		total *= v
	}
	return total
}

func dot[T Float](x, y []T) (total T) {
	if half := len(x) / 2; len(x) > longestRun {
		return dot(x[:half], y) + dot(x[half:], y[half:])
	}
	for i, v := range x {
		total += v * y[i]
	}
	return total
}

func expSum[T Float](dst, x []T, shift T) T {
	for i, v := range x {
		dst[i] = T(math.Exp(float64(v - shift)))
	}
	return sumLine(dst[:len(x)])
}

func moments[T Float](x []T, centre T) (sum, squares T) {
	if len(x) > longestRun {
		sum, squares = moments(x[:len(x)/2], centre)
		moreSum, moreSquares := moments(x[len(x)/2:], centre)
		return sum + moreSum, squares + moreSquares
	}
	for _, v := range x {
		d := v - centre
		sum, squares = sum+d, squares+d*d
	}
	return sum, squares
}

func normalize[T Float](dst, x, weight, bias []T, centre, scale, shift T) {
	for i, v := range x {
		v = (v-centre)*scale + shift
		if len(weight) > 0 {
			v *= weight[i]
		}
		if len(bias) > 0 {
			v += bias[i]
		}
		dst[i] = v
	}
}

func columnMoments[T Float](sums, squares, x, centres []T, _ int) {
	for i, v := range x {
		d := v - centres[i]
		sums[i], squares[i] = sums[i]+d, squares[i]+d*d
	}
}

func normalizeColumns[T Float](dst, x, centres, scales, shifts []T, _, _ int) {
	for i, v := range x {
		dst[i] = (v-centres[i])*scales[i] + shifts[i]
	}
}
