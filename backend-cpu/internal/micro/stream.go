package micro

import (
	"github.com/ingot/ingot/backend-cpu/internal/isa"
	"github.com/ingot/ingot/tensor/driver"
)

// The most rows of a that [Kernels.Combine] and [Kernels.Dots] take.
const StreamRows, DotRows = 8, 32

// The most rows whose sums fit in registers.
var dotRows = [isa.Count]int{isa.NEON: 4, isa.AVX2: 3, isa.AVX512: 6}

// Streams reports whether b's rows can be read a vector at a time.
func (k Kernels[T]) Streams(b Matrix) bool { return b.ColStride == 1 && b.Cols >= k.Lanes() }

// Dots computes y = a·bᵀ for a [Kernels.Direct] y and a, reading b where it lies.
func (k Kernels[T]) Dots(y, a, b Matrix) {
	if k.Level != isa.Portable && k.Streams(b) {
		limit := dotRows[k.Level]
		if k.Level == isa.AVX2 && b.DType == driver.F8E4M3 {
			limit-- // Widening it takes a register.
		}
		if limit == 2 && a.Rows > 1 && a.Rows%2 == 1 { // A lone row has a kernel of another shape.
			a.Rows--
			k.vectorDots(new(y.Block(a.Rows, 0, 1, y.Cols)), new(a.Block(a.Rows, 0, 1, a.Cols)), &b, 1)
		}
		k.vectorDots(&y, &a, &b, (a.Rows+limit-1)/limit)
		return
	}
	var space [256]T
	for j := range b.Rows {
		var sums [DotRows]T
		for col := 0; col < b.Cols; col += len(space) {
			line := Line(space[:], b, j, col)
			for i := range a.Rows {
				sums[i] += dot(Row[T](a, i)[col:], line)
			}
		}
		for i := range a.Rows {
			Row[T](y, i)[j] = sums[i]
		}
	}
}

func dot[T Float](x, y []T) T {
	var s0, s1, s2, s3 T
	i := 0
	for ; i+4 <= len(y); i += 4 {
		p, q := (*[4]T)(x[i:]), (*[4]T)(y[i:])
		s0, s1, s2, s3 = s0+p[0]*q[0], s1+p[1]*q[1], s2+p[2]*q[2], s3+p[3]*q[3]
	}
	for ; i < len(y); i++ {
		s0 += x[i] * y[i]
	}
	return (s0 + s1) + (s2 + s3)
}

// Combine adds a·b to y, for a [Kernels.Direct] y and a, reading b where it lies.
// The order of each sum depends on the number of rows in b.
func (k Kernels[T]) Combine(y, a, b Matrix) {
	if k.Level != isa.Portable && k.Streams(b) {
		k.vectorCombine(y, a, b)
		return
	}
	var space [256]T
	for j := range b.Rows {
		for col := 0; col < b.Cols; col += len(space) {
			line := Line(space[:], b, j, col)
			for i := range a.Rows {
				factor, sums := Row[T](a, i)[j], Row[T](y, i)[col:][:len(line)]
				for n, x := range line {
					sums[n] += factor * x
				}
			}
		}
	}
}
