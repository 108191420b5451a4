package micro

import (
	"unsafe"

	"github.com/ingot/ingot/backend-cpu/internal/isa"
	"github.com/ingot/ingot/backend-cpu/internal/pool"
	"github.com/ingot/ingot/backend-cpu/internal/vec"
	"github.com/ingot/ingot/tensor/driver"
)

// Panels is a matrix of T cut into bands [Kernels.Panel] columns wide. Within a
// band the column stride is 1, and rows can be read to the end of a vector.
type Panels struct {
	Data                   unsafe.Pointer
	Rows, Cols             int
	RowStride, PanelStride int // In elements.
	// Offsets, unless nil, has the start of each row and RowStride is 0. Rows may
	// then overlap. Such panels can only be multiplied by.
	Offsets []int
}

// InPlace returns a [Kernels.Direct] matrix as panels. To be multiplied by,
// its rows must be padded to whole vectors.
func (k Kernels[T]) InPlace(m Matrix) Panels {
	return Panels{m.Data, m.Rows, m.Cols, m.RowStride, k.Panel(), nil}
}

// PackedLen returns the space that [Kernels.Pack] needs.
func (k Kernels[T]) PackedLen(rows, cols int) int {
	return rows * ((cols + k.Panel() - 1) &^ (k.Panel() - 1))
}

// Pack widens src into space, with each panel in one piece, and describes that in dst.
func (k Kernels[T]) Pack(dst *Panels, space []T, src *Matrix) {
	space = space[:k.PackedLen(src.Rows, src.Cols)]
	dst.Data, dst.Rows, dst.Cols = unsafe.Pointer(unsafe.SliceData(space)), src.Rows, src.Cols
	dst.RowStride, dst.PanelStride = k.Panel(), src.Rows*k.Panel()
	if k.Pad(src.Cols) != src.Cols {
		// The padding's products are dropped, but stale subnormals in it would be slow.
		clear(space[len(space)-dst.PanelStride:])
	}
	k.fill(dst, src)
}

// Widen copies src into space, in row-major order.
func (k Kernels[T]) Widen(space []T, src Matrix) Matrix {
	dst := Dense(space, src.Rows, src.Cols)
	k.Copy(dst, src)
	return dst
}

// Copy widens src into the top left corner of a [Kernels.Direct] matrix.
func (k Kernels[T]) Copy(dst, src Matrix) { k.fill(new(k.InPlace(dst)), &src) }

func (k Kernels[T]) fill(dst *Panels, src *Matrix) {
	if src.Rows == 0 || src.Cols == 0 {
		return
	}
	if k.Level != isa.Portable && src.DType == k.DType() && src.ColStride == 1 {
		k.vectorCopy(dst.Data, dst, src)
		return
	}
	lanes, panel := k.Lanes(), k.Panel()
	at := func(row, col int) unsafe.Pointer {
		return unsafe.Add(dst.Data, (row*dst.RowStride+col/panel*dst.PanelStride+col%panel)*k.Size())
	}
	done := 0 // Columns.
	if across := src.ColStride == 1; k.Level != isa.Portable && src.DType != driver.Bool && src.Cols >= lanes && (across || src.RowStride == 1 && src.Rows >= lanes) {
		// A ragged edge is covered by one more vector, which overlaps the one before.
		band := func(col, cols int) {
			rows := src.Rows
			if !across && rows%lanes != 0 {
				k.vectorCopy(at(rows-lanes, col), dst, new(src.Block(rows-lanes, col, lanes, cols)))
				rows &^= lanes - 1
			}
			k.vectorCopy(at(0, col), dst, new(src.Block(0, col, rows, cols)))
		}
		done = src.Cols &^ (lanes - 1)
		band(0, done)
		if done < src.Cols && (done%panel != 0 || dst.PanelStride == panel) {
			band(src.Cols-lanes, lanes)
			return
		}
	}
	if dst.PanelStride == panel {
		panel = src.Cols // The panels adjoin, so each row is one run.
	}
	for col := done; col < src.Cols; col += panel {
		first := unsafe.Add(dst.Data, (col/panel*dst.PanelStride+col%panel)*k.Size())
		if src.DType == k.DType() {
			vec.Copy(vec.Packed(first, dst.RowStride, k.Size()), src.grid().From(0, col), src.Rows, min(panel, src.Cols-col), k.Size())
			continue
		}
		for row := range src.Rows {
			space := unsafe.Slice((*T)(unsafe.Add(first, row*dst.RowStride*k.Size())), min(panel, src.Cols-col))
			copy(space, Line(space, *src, row, col))
		}
	}
}

// Store copies src, which holds T, to any dst of its shape, rounding to dst's dtype.
func (k Kernels[T]) Store(dst, src Matrix) {
	if k.Direct(dst) {
		k.Copy(dst, src)
		return
	}
	if dst.DType == k.DType() {
		vec.Copy(dst.grid(), src.grid(), dst.Rows, dst.Cols, k.Size())
		return
	}
	scratch := pool.Borrow()
	defer scratch.Return()
	space, halves := pool.Take[T](scratch, 512), pool.Take[uint16](scratch, 512)
	for row := range dst.Rows {
		for col := 0; col < dst.Cols; col += len(space) {
			line := Line(space, src, row, col)
			singles := unsafe.Slice((*float32)(unsafe.Pointer(&line[0])), len(line))
			if dst.DType == driver.F16 {
				vec.NarrowF16(halves[:len(line)], singles)
			} else {
				vec.NarrowBF16(halves[:len(line)], singles)
			}
			scatter(dst, row, col, halves[:len(line)])
		}
	}
}

func scatter(dst Matrix, row, col int, line []uint16) {
	to := dst.address(row, col)
	if dst.ColStride == 1 {
		copy(unsafe.Slice((*uint16)(to), len(line)), line)
		return
	}
	for i, x := range line {
		*(*uint16)(unsafe.Add(to, i*dst.ColStride*dst.size())) = x
	}
}
