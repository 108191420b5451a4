package cublaslt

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
	a = iota
	b
	c
	d
)

const (
	// thinnest is the least size at which the library is used. Below it a product
	// is bound by memory, and the portable kernels start sooner.
	thinnest = 8
	// mostMatrices is the limit of the grid axis along which the library lays a batch.
	mostMatrices = 65535

	fullAlignment = 256 // Bytes; the library gains nothing from more.
	biasAlignment = 16
)

// A Problem is all about a product that bears on the choice of algorithm. It is comparable.
type Problem struct {
	dtype        driver.DType
	matrices     [4]matrix
	batch        int
	bias, addend bool
}

// A matrix is an operand as it is stored.
type matrix struct {
	rows, columns   int
	leading, stride int // In elements: from a column to the next, and from a matrix to the next.
	transposed      bool
	alignment       int // In bytes, of every matrix in the batch.
}

// A Product is a problem with its data.
type Product struct {
	Problem
	alpha, beta float64
	addresses   [4]uint64
	biasAddress uint64
}

// String names the kind of problem, leaving out its sizes.
func (x Problem) String() string {
	letter := map[bool]string{false: "N", true: "T"}
	name := fmt.Sprintf("cuBLASLt %v %s%s", x.dtype, letter[x.matrices[a].transposed], letter[x.matrices[b].transposed])
	if x.batch > 1 {
		name += " batched"
	}
	switch {
	case x.bias:
		name += " with bias"
	case x.addend:
		name += " with addend"
	}
	return name
}

// Translate returns a call as the library takes it, or false if it is not a
// product that the library computes as the primitive defines it.
func Translate(call *hal.Call) (x Product, ok bool) {
	p, ok := call.Primitive.(*driver.Matmul)
	if !ok {
		return x, false
	}
	// Without an addend, C is D and is not read.
	operands := [4]hal.Operand{a: call.In[1], b: call.In[0], c: call.Out[0], d: call.Out[0]}
	x.dtype, x.alpha = operands[d].DType, p.Alpha
	if len(call.In) > 2 && call.In[2].Memory != nil {
		if addend := call.In[2]; p.Beta == 1 && isBias(addend) {
			x.bias, x.biasAddress = true, address(addend)
		} else {
			x.addend, x.beta, operands[c] = true, p.Beta, addend
		}
	}
	// BLAS does not read what it scales by zero, which would lose a NaN.
	if float32(x.alpha) == 0 || x.addend && float32(x.beta) == 0 {
		return x, false
	}
	for i, operand := range operands {
		if operand.DType != x.dtype || operand.Memory == nil {
			return x, false
		}
		if x.matrices[i], x.batch, ok = stored(operand); !ok || i >= c && x.matrices[i].transposed {
			return x, false
		}
		x.addresses[i] = address(operand)
	}
	x.foldBatch()
	for i := range x.matrices {
		m := &x.matrices[i]
		if min(m.rows, m.columns) < thinnest || max(m.columns, m.leading) > math.MaxInt32 {
			return x, false
		}
		bits := x.addresses[i] | uint64(x.dtype.Bytes(m.stride)) | fullAlignment
		m.alignment = int(bits & -bits)
	}
	return x, 0 < x.batch && x.batch <= mostMatrices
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
	return x.Strides[last] == 1 && address(x)%biasAlignment == 0
}

// stored describes the transpose of each matrix in x, if BLAS can step through them.
func stored(x hal.Operand) (m matrix, batch int, ok bool) {
	down, across := len(x.Shape)-2, len(x.Shape)-1
	if x.Strides[across] != 1 {
		m.transposed, down, across = true, across, down
	}
	m.rows, m.columns, m.leading = x.Shape[across], x.Shape[down], x.Strides[down]
	if m.columns == 1 {
		m.leading = m.rows
	}
	batch = 1
	for i := len(x.Shape) - 3; i >= 0; i-- {
		switch {
		case x.Shape[i] == 1:
		case batch == 1:
			m.stride = x.Strides[i]
		case x.Strides[i] != batch*m.stride:
			return m, 0, false
		}
		batch *= x.Shape[i]
	}
	return m, batch, x.Strides[across] == 1 && m.leading >= m.rows
}

// foldBatch makes one wide product of a batch that shares its weight, if the columns of the rest run on.
func (x *Product) foldBatch() {
	for _, m := range x.matrices[b:] {
		if m.transposed || m.stride != m.columns*m.leading {
			return
		}
	}
	if x.matrices[a].stride != 0 {
		return
	}
	for i := b; i <= d; i++ {
		x.matrices[i].columns *= x.batch
		x.matrices[i].stride = 0
	}
	x.batch = 1
}
