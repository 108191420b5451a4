package micro

import (
	"unsafe"

	"github.com/ingot/ingot/backend-cpu/internal/isa"
)

// lateRows is how many rows at the end of a product fetch the next block. Any
// earlier, and the rows of a would push that block out of the cache again.
const lateRows = 192

// A Product is Y = Alpha·A·B + Beta·C.
type Product[T Float] struct {
	Y, C        Matrix // Both are [Kernels.Direct]. C may be Y, or left out.
	A           Matrix // Holds T, at any strides.
	B           Panels // Should fit in L2.
	Alpha, Beta T
	Run         int    // How many terms are summed on their own before they join the rest; 0 for the usual.
	Next        Matrix // Is brought towards L2 meanwhile, unless it is left out.
}

// usualRun weighs the rounding error of a long running sum against the cost of starting another.
const usualRun = 128

func (p *Product[T]) run() int {
	if p.Run == 0 {
		return usualRun
	}
	return p.Run
}

// Multiply computes p.
func (k Kernels[T]) Multiply(p *Product[T]) {
	if k.Level == isa.Portable {
		k.multiplyPortable(p)
		return
	}
	// Strips are as even as can be, because one of one or two rows is slow.
	strips := (p.Y.Rows + tileRows - 1) / tileRows
	height, taller := p.Y.Rows/strips, p.Y.Rows%strips
	late := max(strips-lateRows/tileRows, 0)
	var ahead, strip prefetch
	if late > 0 {
		k.aim(&strip, new(p.A.Block(0, 0, tileRows, p.A.Cols)), &p.B, 1)
	}
	for i, row := 0, 0; i < strips; i++ {
		rows := height
		if i < taller {
			rows++
		}
		if i < late { // Each fetches the one after it.
			ahead = strip
			ahead[0] = (int(uintptr(p.A.Data)) + (row+rows)*p.A.RowStride*k.Size()) &^ (cacheLine - 1)
		} else if i == late {
			k.aim(&ahead, &p.Next, &p.B, strips-late)
		}
		k.vectorTile(p, row, rows, &ahead)
		row += rows
	}
}

// A prefetch walks a block of memory two rows at a time, in step with a tile's
// arithmetic. It holds the address of a row and an offset in it, then the step,
// the width of a row and the distance between rows, all in bytes.
type prefetch [5]int

// aim spreads m over the requests that so many strips make as they multiply by
// b. With nothing to fetch, they all go to b itself.
func (k Kernels[T]) aim(ahead *prefetch, m *Matrix, b *Panels, strips int) {
	if m.Data == nil || m.ColStride != 1 && m.RowStride != 1 || b.Rows < tileUnroll {
		*ahead = prefetch{int(uintptr(b.Data)), 0, 0, 1, 0}
		return
	}
	rows, width, stride := m.Rows, m.Cols*m.size(), m.RowStride*m.size()
	if m.ColStride != 1 {
		rows, width, stride = m.Cols, m.Rows*m.size(), m.ColStride*m.size()
	}
	start := int(uintptr(m.Data))
	if (start|stride)%cacheLine != 0 {
		width += cacheLine
	}
	requests := strips * ((b.Cols + k.Panel() - 1) / k.Panel()) * (b.Rows / tileUnroll)
	step := ((rows+1)/2*width + requests - 1) / requests
	*ahead = prefetch{start &^ (cacheLine - 1), 0, min(step, cacheLine, width), width, stride}
}

// multiplyPortable keeps two rows of four sums in registers.
func (k Kernels[T]) multiplyPortable(p *Product[T]) {
	y, a, b, c := &p.Y, &p.A, &p.B, &p.C
	aStep, bStep := a.ColStride*k.Size(), b.RowStride*k.Size()
	for top := 0; top < y.Rows; top += 2 {
		bottom := min(top+1, y.Rows-1)
		for col := 0; col < y.Cols; col += portableLanes {
			var sums [2][portableLanes]T
			for from := 0; from < b.Rows; from += p.run() {
				panel := unsafe.Add(b.Data, col/portableLanes*b.PanelStride*k.Size()+from*bStep)
				if depth := min(p.run(), b.Rows-from); b.Offsets == nil {
					portableTile(&sums, depth, a.address(top, from), a.address(bottom, from), aStep, panel, bStep)
				} else {
					portableGather(&sums, a.address(top, from), a.address(bottom, from), aStep, panel, b.Offsets[from:][:depth])
				}
			}
			for row := top; row <= bottom; row++ {
				for j, sum := range sums[row-top][:min(portableLanes, y.Cols-col)] {
					sum = T(p.Alpha * sum)
					if c.Data != nil {
						sum += p.Beta * *(*T)(c.address(row, col+j))
					}
					*(*T)(y.address(row, col+j)) = sum
				}
			}
		}
	}
}

// portableTile adds one run to sums.
func portableTile[T Float](sums *[2][portableLanes]T, depth int, upper, lower unsafe.Pointer, aStep int, b unsafe.Pointer, bStep int) {
	var s0, s1, s2, s3, t0, t1, t2, t3 T
	for i, j := 0, 0; depth > 0; i, j, depth = i+aStep, j+bStep, depth-1 {
		p, q, w := *(*T)(unsafe.Add(upper, i)), *(*T)(unsafe.Add(lower, i)), (*[portableLanes]T)(unsafe.Add(b, j))
		s0, t0 = s0+p*w[0], t0+q*w[0]
		s1, t1 = s1+p*w[1], t1+q*w[1]
		s2, t2 = s2+p*w[2], t2+q*w[2]
		s3, t3 = s3+p*w[3], t3+q*w[3]
	}
	s, t := &sums[0], &sums[1]
	*s, *t = [portableLanes]T{s[0] + s0, s[1] + s1, s[2] + s2, s[3] + s3}, [portableLanes]T{t[0] + t0, t[1] + t1, t[2] + t2, t[3] + t3}
}

// portableGather is [portableTile] for rows of b that start at offsets.
func portableGather[T Float](sums *[2][portableLanes]T, upper, lower unsafe.Pointer, aStep int, b unsafe.Pointer, offsets []int) {
	var s0, s1, s2, s3, t0, t1, t2, t3 T
	for i, offset := range offsets {
		p, q, w := *(*T)(unsafe.Add(upper, i*aStep)), *(*T)(unsafe.Add(lower, i*aStep)), (*[portableLanes]T)(unsafe.Add(b, offset*int(unsafe.Sizeof(s0))))
		s0, t0 = s0+p*w[0], t0+q*w[0]
		s1, t1 = s1+p*w[1], t1+q*w[1]
		s2, t2 = s2+p*w[2], t2+q*w[2]
		s3, t3 = s3+p*w[3], t3+q*w[3]
	}
	s, t := &sums[0], &sums[1]
	*s, *t = [portableLanes]T{s[0] + s0, s[1] + s1, s[2] + s2, s[3] + s3}, [portableLanes]T{t[0] + t0, t[1] + t1, t[2] + t2, t[3] + t3}
}
