package vec

import (
	"unsafe"

	"github.com/ingot/ingot/backend-cpu/internal/isa"
)

// A Grid places a rectangle in memory: element (i, j) is i·Row + j·Col bytes after First.
type Grid struct {
	First    unsafe.Pointer
	Row, Col int
}

// Packed returns the grid of contiguous rows of cols elements, each of size bytes.
func Packed(first unsafe.Pointer, cols, size int) Grid { return Grid{first, cols * size, size} }

// At returns the address of element (i, j).
func (g Grid) At(i, j int) unsafe.Pointer { return unsafe.Add(g.First, i*g.Row+j*g.Col) }

// From returns the part of g whose first element is (i, j).
func (g Grid) From(i, j int) Grid { return Grid{g.At(i, j), g.Row, g.Col} }

// Transposed returns g with its rows as columns.
func (g Grid) Transposed() Grid { return Grid{g.First, g.Col, g.Row} }

// IsPacked reports whether g's first rows×cols elements, of size bytes, lie in order with no gaps.
func (g Grid) IsPacked(rows, cols, size int) bool {
	return (cols == 1 || g.Col == size) && (rows == 1 || g.Row == cols*size)
}

// shortRun is the length below which a loop costs less than calling a kernel.
const shortRun = 8

const longRun, cacheLine = 2 << 10, 64 // In bytes.

// Copy copies rows×cols elements of 1, 2, 4 or 8 bytes. The grids are apart or the same.
func Copy(dst, src Grid, rows, cols, size int) {
	if size == 4 && dst.Col == 4 && src.Col == 8 && cols >= shortRun/2 && rows > 0 && rows*cols <= 8*MaxLen {
		if thin := sets[isa.Active()].thin; thin != nil {
			thin(dst.First, src.First, dst.Row, src.Row, rows, cols)
			return
		}
	}
	if cols < shortRun && rows > cols || rows >= shortRun && dst.Row < dst.Col {
		dst, src, rows, cols = dst.Transposed(), src.Transposed(), cols, rows
	}
	if dst.Row == cols*dst.Col && src.Row == cols*src.Col {
		rows, cols = 1, rows*cols
	}
	switch {
	case dst.Col != size || cols < shortRun:
		copyEach(dst, src, rows, cols, size)
	case src.Col == size:
		if kernel, n := sets[isa.Active()].moveRows, cols*size; kernel != nil && rows > 1 && n < longRun && n%cacheLine == 0 && rows*n <= 8*MaxLen {
			kernel(dst.First, src.First, dst.Row, src.Row, rows, n/4)
			return
		}
		for i := range rows {
			moveBytes(dst.At(i, 0), src.At(i, 0), cols*size)
		}
	case src.Col == 0:
		fill(dst, src, rows, cols, size)
	case src.Col == -size && size == 4:
		reverse(dst, src, rows, cols)
	case src.Row == size && size == 4:
		transpose(dst, src, rows, cols)
	default:
		copyEach(dst, src, rows, cols, size)
	}
}

// moveBytes avoids copy for long runs, where it uses a string instruction that
// some processors run at a fraction of a vector loop's speed.
func moveBytes(dst, src pointer, n int) {
	if n >= longRun && n%4 == 0 && n <= 8*MaxLen {
		if move := sets[isa.Active()].move; move != nil {
			move(dst, src, n/4)
			return
		}
	}
	copy(Slice[byte](dst, n), Slice[byte](src, n))
}

// patternOf returns the element of size bytes at p, repeated to fill 64 bits.
func patternOf(p pointer, size int) uint64 {
	switch size {
	case 1:
		return uint64(*(*uint8)(p)) * 0x0101010101010101
	case 2:
		return uint64(*(*uint16)(p)) * 0x0001000100010001
	case 4:
		return uint64(*(*uint32)(p)) * 0x0000000100000001
	}
	return *(*uint64)(p)
}

// fill repeats an element along each row. Without a kernel it starts the row by hand
// and then copies what it has, doubling it while that stays small enough to be
// read back from the first-level cache.
func fill(dst, src Grid, rows, cols, size int) {
	if kernel := sets[isa.Active()].fill; kernel != nil && cols*size%4 == 0 && cols <= MaxLen {
		for i := range rows {
			kernel(dst.At(i, 0), patternOf(src.At(i, 0), size), cols*size/4)
		}
		return
	}
	const start, longest = 32, 8 << 10
	copyEach(dst, src, rows, min(cols, start), size)
	for i := range rows {
		row := Slice[byte](dst.At(i, 0), cols*size)
		for done := start * size; done < len(row); {
			done += copy(row[done:], row[:min(done, longest)])
		}
	}
}

func reverse(dst, src Grid, rows, cols int) {
	s, done := sets[isa.Active()], 0
	if s.reverse != nil && cols >= s.lanes && cols <= MaxLen {
		done = cols &^ (s.lanes - 1)
		for i := range rows {
			s.reverse(dst.At(i, 0), src.At(i, 0), done/s.lanes)
		}
	}
	if done < cols {
		copyAs[uint32](dst.From(0, done), src.From(0, done), rows, cols-done)
	}
}

func transpose(dst, src Grid, rows, cols int) {
	s := sets[isa.Active()]
	if s.transpose == nil || min(rows, cols) < s.lanes {
		copyAs[uint32](dst, src, rows, cols)
		return
	}
	// The last square of a row or column backs up over the one before it.
	for i := 0; i < rows; i += s.lanes {
		for j := 0; j < cols; j += s.lanes {
			i, j := min(i, rows-s.lanes), min(j, cols-s.lanes)
			s.transpose(dst.At(i, j), src.At(i, j), dst.Row, src.Col)
		}
	}
}

func copyEach(dst, src Grid, rows, cols, size int) {
	switch size {
	case 1:
		copyAs[uint8](dst, src, rows, cols)
	case 2:
		copyAs[uint16](dst, src, rows, cols)
	case 4:
		copyAs[uint32](dst, src, rows, cols)
	default:
		copyAs[uint64](dst, src, rows, cols)
	}
}

func copyAs[T any](dst, src Grid, rows, cols int) {
	for i := range rows {
		to, from := dst.At(i, 0), src.At(i, 0)
		for j := range cols {
			*(*T)(unsafe.Add(to, j*dst.Col)) = *(*T)(unsafe.Add(from, j*src.Col))
		}
	}
}

// Prefetch starts to bring the bytes at offsets from to to - 1 into the cache,
// and returns without waiting. They need not exist.
func Prefetch(first unsafe.Pointer, from, to int) {
	if s := sets[isa.Active()]; s.prefetch != nil {
		s.prefetch(first, from, to)
	}
}
