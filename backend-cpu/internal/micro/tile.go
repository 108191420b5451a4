package micro

import (
	"unsafe"

	"github.com/ingot/ingot/backend-cpu/internal/isa"
)

// lateRows is how many rows at the end of a product fetch the next block. Any
// earlier, and the rows of a would push that block out of the cache again.
const lateRows = 192

// Multiply computes y = alpha·a·b + beta·c. Both y and c, which may be y or left
// out, are [Kernels.Direct]; a holds T, at any strides. b should fit in L2.
//
// Meanwhile it brings next, which may be left out, towards the L2 cache.
func (k Kernels[T]) Multiply(y, a Matrix, b Panels, c Matrix, alpha, beta T, next Matrix) {
	if k.Level == isa.Portable {
		k.multiplyPortable(y, a, b, c, alpha, beta)
		return
	}
	// Strips are as even as can be, because one of one or two rows is slow.
	strips := (y.Rows + tileRows - 1) / tileRows
	height, taller := y.Rows/strips, y.Rows%strips
	requests := (b.Cols + k.Panel() - 1) / k.Panel() * (b.Rows / tileUnroll) // In each strip.
	late := max(strips-lateRows/tileRows, 0)
	var ahead prefetch
	for strip, row := 0, 0; strip < strips; strip++ {
		rows := height
		if strip < taller {
			rows++
		}
		if strip < late {
			ahead = newPrefetch(a.Block(row+rows, 0, tileRows, a.Cols), requests, b.Data)
		} else if strip == late {
			ahead = newPrefetch(next, requests*(strips-late), b.Data)
		}
		k.vectorTile(&y, &a, &b, &c, row, rows, alpha, beta, &ahead)
		row += rows
	}
}

// A prefetch walks a block of memory two rows at a time, in step with a tile's
// arithmetic. It holds the address of a row and an offset in it, then the step,
// the width of a row and the distance between rows, all in bytes.
type prefetch [5]int

// newPrefetch spreads m over so many requests. Without m, they all go to idle.
func newPrefetch(m Matrix, requests int, idle unsafe.Pointer) prefetch {
	if m.ColStride != 1 {
		m = m.T()
	}
	if m.Data == nil || m.ColStride != 1 || requests == 0 {
		return prefetch{int(uintptr(idle)), 0, 0, 1, 0}
	}
	start, stride := int(uintptr(m.Data)), m.RowStride*m.size()
	width := m.Cols * m.size()
	if (start|stride)%cacheLine != 0 {
		width += cacheLine
	}
	step := ((m.Rows+1)/2*width + requests - 1) / requests
	return prefetch{start &^ (cacheLine - 1), 0, min(step, cacheLine, width), width, stride}
}

// multiplyPortable keeps two rows of four sums in registers.
func (k Kernels[T]) multiplyPortable(y, a Matrix, b Panels, c Matrix, alpha, beta T) {
	aStep, bStep := a.ColStride*k.Size(), b.RowStride*k.Size()
	for top := 0; top < y.Rows; top += 2 {
		bottom := min(top+1, y.Rows-1)
		upper, lower := a.Shift(top*a.RowStride).Data, a.Shift(bottom*a.RowStride).Data
		for col := 0; col < y.Cols; col += portableLanes {
			panel := unsafe.Add(b.Data, col/portableLanes*b.PanelStride*k.Size())
			sums := portableTile[T](b.Rows, upper, lower, aStep, panel, bStep)
			for row := top; row <= bottom; row++ {
				for j, sum := range sums[row-top][:min(portableLanes, y.Cols-col)] {
					sum = T(alpha * sum)
					if c.Data != nil {
						sum += beta * *(*T)(c.address(row, col+j))
					}
					*(*T)(y.address(row, col+j)) = sum
				}
			}
		}
	}
}

func portableTile[T Float](depth int, upper, lower unsafe.Pointer, aStep int, b unsafe.Pointer, bStep int) [2][portableLanes]T {
	var s0, s1, s2, s3, t0, t1, t2, t3 T
	for i, j := 0, 0; depth > 0; i, j, depth = i+aStep, j+bStep, depth-1 {
		p, q, w := *(*T)(unsafe.Add(upper, i)), *(*T)(unsafe.Add(lower, i)), (*[portableLanes]T)(unsafe.Add(b, j))
		s0, t0 = s0+p*w[0], t0+q*w[0]
		s1, t1 = s1+p*w[1], t1+q*w[1]
		s2, t2 = s2+p*w[2], t2+q*w[2]
		s3, t3 = s3+p*w[3], t3+q*w[3]
	}
	return [2][portableLanes]T{{s0, s1, s2, s3}, {t0, t1, t2, t3}}
}
