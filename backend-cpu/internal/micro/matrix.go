package micro

import (
	"unsafe"

	"github.com/ingot/ingot/backend-cpu/internal/vec"
	"github.com/ingot/ingot/internal/narrow"
	"github.com/ingot/ingot/tensor/driver"
)

// A Matrix is a strided view of memory, which its user keeps alive. Nothing
// checks its bounds. The zero Matrix stands for one that was left out.
type Matrix struct {
	Data                 unsafe.Pointer
	DType                driver.DType
	Rows, Cols           int
	RowStride, ColStride int // In elements.
}

// Of returns the first matrix of x, which is its last two dimensions.
func Of(x *driver.Operand) Matrix {
	if x.Buffer == nil {
		return Matrix{}
	}
	r := len(x.Shape) - 2
	m := Matrix{nil, x.DType, x.Shape[r], x.Shape[r+1], x.Strides[r], x.Strides[r+1]}
	if x.Len() > 0 {
		// The slicing checks, once and for all, that x lies within its buffer.
		bytes := x.Buffer.(driver.HostBuffer).Bytes()
		m.Data = unsafe.Pointer(&bytes[x.DType.Bytes(x.Offset):x.DType.Bytes(x.Offset+x.Span()):len(bytes)][0])
	}
	// A stride that is never taken may as well be the convenient one.
	if m.Cols == 1 {
		m.ColStride = 1
	}
	if m.Rows == 1 {
		m.RowStride = 1
	}
	return m
}

// Dense returns the start of data as a row-major matrix.
func Dense[T Float](data []T, rows, cols int) Matrix {
	return Matrix{unsafe.Pointer(unsafe.SliceData(data[:rows*cols])), Kernels[T]{}.DType(), rows, cols, cols, 1}
}

// Shift returns m moved on by so many elements.
func (m Matrix) Shift(elements int) Matrix {
	m.Data = m.Shifted(elements)
	return m
}

// Shifted returns the Data of [Matrix.Shift].
func (m *Matrix) Shifted(elements int) unsafe.Pointer {
	if m.Data == nil {
		return nil
	}
	return unsafe.Add(m.Data, elements*m.size())
}

// Block returns the part of m that starts at (row, col). It must start inside m
// even when it is empty, unless m is.
func (m Matrix) Block(row, col, rows, cols int) Matrix {
	m.Rows, m.Cols = rows, cols
	return m.Shift(row*m.RowStride + col*m.ColStride)
}

// T returns the transpose.
func (m Matrix) T() Matrix { return Matrix{m.Data, m.DType, m.Cols, m.Rows, m.ColStride, m.RowStride} }

var sizes = [16]uint8{driver.Bool: 1, driver.F16: 2, driver.BF16: 2, driver.F32: 4, driver.F64: 8, driver.F8E4M3: 1, driver.F8E5M2: 1}

func (m *Matrix) size() int { return int(sizes[m.DType&15]) }

func (m *Matrix) address(row, col int) unsafe.Pointer {
	return unsafe.Add(m.Data, (row*m.RowStride+col*m.ColStride)*m.size())
}

func (m *Matrix) grid() vec.Grid {
	return vec.Grid{First: m.Data, Row: m.RowStride * m.size(), Col: m.ColStride * m.size()}
}

// Row returns a row of a matrix that holds T at a column stride of 1.
func Row[T any](m Matrix, row int) []T { return unsafe.Slice((*T)(m.address(row, 0)), m.Cols) }

// Line returns the elements of m from (row, col) on, as many as fit in space.
// They are m's own if its rows are runs of T, and otherwise widened into space.
func Line[T Float](space []T, m Matrix, row, col int) []T {
	space = space[:min(len(space), m.Cols-col)]
	from, stride := m.address(row, col), m.ColStride*m.size()
	switch {
	case Kernels[T]{}.Direct(m):
		return unsafe.Slice((*T)(from), len(space))
	case m.DType == driver.Bool:
		for i := range space {
			space[i] = T(*(*uint8)(unsafe.Add(from, i*stride)))
		}
	case m.DType == driver.F16:
		for i := range space {
			space[i] = T(narrow.FromF16(*(*uint16)(unsafe.Add(from, i*stride))))
		}
	case m.DType == driver.BF16:
		for i := range space {
			space[i] = T(narrow.FromBF16(*(*uint16)(unsafe.Add(from, i*stride))))
		}
	case m.DType == driver.F8E4M3:
		for i := range space {
			space[i] = T(narrow.FromE4M3(*(*uint8)(unsafe.Add(from, i*stride))))
		}
	case m.DType == driver.F8E5M2:
		for i := range space {
			space[i] = T(narrow.FromE5M2(*(*uint8)(unsafe.Add(from, i*stride))))
		}
	default:
		for i := range space {
			space[i] = *(*T)(unsafe.Add(from, i*stride))
		}
	}
	return space
}
