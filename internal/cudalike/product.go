package cudalike

import (
	"fmt"
	"math"

	"github.com/ingot/ingot/kernel/hal"
	"github.com/ingot/ingot/tensor/driver"
)

// The matrices of D = alpha·op(A)·op(B) + beta·C + bias, all stored by columns.
// A row-major matrix is its own transpose stored by columns, so the primitive's
// y = a·b is computed as yᵀ = bᵀ·aᵀ: A is its b, and B its a.
const (
	A = iota
	B
	C
	D
)

const (
	// thinnest is the least size at which BLAS is used. Below it a product
	// is bound by memory, and the portable kernels start sooner.
	thinnest = 8
	// mostMatrices is the limit of the grid axis along which BLAS lays a batch.
	mostMatrices = 65535
)

// Alignments, in bytes.
const (
	FullAlignment = 256 // BLAS gains nothing from more.
	BiasAlignment = 16  // A row that is less aligned is an addend.
)

// A Problem is all about a product that bears on the choice of algorithm. It is comparable.
type Problem struct {
	DType        driver.DType
	Matrices     [4]Matrix
	Batch        int
	Bias, Addend bool
}

// A Matrix is an operand as it is stored.
type Matrix struct {
	Rows, Columns   int
	Leading, Stride int // In elements: from a column to the next, and from a matrix to the next.
	Transposed      bool
	Alignment       int // In bytes, of every matrix in the batch.
}

// A Product is a problem with its data.
type Product struct {
	Problem
	Alpha, Beta float64
	Addresses   [4]uint64
	BiasAddress uint64
}

// String names the kind of problem, leaving out its sizes.
func (x Problem) String() string {
	letter := map[bool]string{false: "N", true: "T"}
	name := fmt.Sprintf("%v %s%s", x.DType, letter[x.Matrices[A].Transposed], letter[x.Matrices[B].Transposed])
	if x.Batch > 1 {
		name += " batched"
	}
	switch {
	case x.Bias:
		name += " with bias"
	case x.Addend:
		name += " with addend"
	}
	return name
}

// Translate returns a call as BLAS takes it, or false if it is not a
// product that BLAS computes as the primitive defines it.
func Translate(call *hal.Call) (x Product, ok bool) {
	p, ok := call.Primitive.(*driver.Matmul)
	if !ok {
		return x, false
	}
	// Without an addend, C is D and is not read.
	operands := [4]hal.Operand{A: call.In[1], B: call.In[0], C: call.Out[0], D: call.Out[0]}
	x.DType, x.Alpha = operands[D].DType, p.Alpha
	if len(call.In) > 2 && call.In[2].Memory != nil {
		if addend := call.In[2]; p.Beta == 1 && isBias(addend) {
			x.Bias, x.BiasAddress = true, address(addend)
		} else {
			x.Addend, x.Beta, operands[C] = true, p.Beta, addend
		}
	}
	// BLAS does not read what it scales by zero, which would lose a NaN.
	if float32(x.Alpha) == 0 || x.Addend && float32(x.Beta) == 0 {
		return x, false
	}
	for i, operand := range operands {
		if operand.DType != x.DType || operand.Memory == nil {
			return x, false
		}
		if x.Matrices[i], x.Batch, ok = stored(operand); !ok || i >= C && x.Matrices[i].Transposed {
			return x, false
		}
		x.Addresses[i] = address(operand)
	}
	x.foldBatch()
	for i := range x.Matrices {
		m := &x.Matrices[i]
		if min(m.Rows, m.Columns) < thinnest || max(m.Columns, m.Leading) > math.MaxInt32 {
			return x, false
		}
		bits := x.Addresses[i] | uint64(x.DType.Bytes(m.Stride)) | FullAlignment
		m.Alignment = int(bits & -bits)
	}
	return x, 0 < x.Batch && x.Batch <= mostMatrices
}

func address(x hal.Operand) uint64 { return x.Memory.Address() + uint64(x.DType.Bytes(x.Offset)) }

// isBias reports whether x repeats one contiguous, aligned row.
func isBias(x hal.Operand) bool {
	last := len(x.Shape) - 1
	for i, stride := range x.Strides[:last] {
		if stride != 0 && x.Shape[i] != 1 {
			return false
		}
	}
	return x.Strides[last] == 1 && address(x)%BiasAlignment == 0
}

// stored describes the transpose of each matrix in x, if BLAS can step through them.
func stored(x hal.Operand) (m Matrix, batch int, ok bool) {
	down, across := len(x.Shape)-2, len(x.Shape)-1
	if x.Strides[across] != 1 {
		m.Transposed, down, across = true, across, down
	}
	m.Rows, m.Columns, m.Leading = x.Shape[across], x.Shape[down], x.Strides[down]
	if m.Columns == 1 {
		m.Leading = m.Rows
	}
	batch = 1
	for i := len(x.Shape) - 3; i >= 0; i-- {
		switch {
		case x.Shape[i] == 1:
		case batch == 1:
			m.Stride = x.Strides[i]
		case x.Strides[i] != batch*m.Stride:
			return m, 0, false
		}
		batch *= x.Shape[i]
	}
	return m, batch, x.Strides[across] == 1 && m.Leading >= m.Rows
}

// foldBatch makes one wide product of a batch that shares its weight, if the columns of the rest run on.
func (x *Product) foldBatch() {
	for _, m := range x.Matrices[B:] {
		if m.Transposed || m.Stride != m.Columns*m.Leading {
			return
		}
	}
	if x.Matrices[A].Stride != 0 {
		return
	}
	for i := B; i <= D; i++ {
		x.Matrices[i].Columns *= x.Batch
		x.Matrices[i].Stride = 0
	}
	x.Batch = 1
}
