package ir

import (
	"fmt"

	"github.com/ingot/ingot/tensor/driver"
)

// A MatrixShape is the product that a subgroup hands to the device's matrix unit:
//
//	sums[M, N] += a[M, K] · b[K, N]
//
// The sums are F32, and a and b are of Input: F16, BF16 or F32.
type MatrixShape struct {
	M, N, K int
	Input   driver.DType
}

func (s MatrixShape) String() string { return fmt.Sprintf("%d×%d×%d %v", s.M, s.N, s.K, s.Input) }

// IsZero reports whether s is the shape of a kernel without matrix operations.
func (s MatrixShape) IsZero() bool { return s == MatrixShape{} }

// RunsOn reports whether a device with the given unit can run a kernel of shape s.
func (s MatrixShape) RunsOn(u driver.MatrixUnit) bool {
	return s.IsZero() || s.M == u.M && s.N == u.N && s.K == u.K && u.Takes(s.Input)
}

// Size returns the rows and columns of a MatrixA, a MatrixB or an Accumulator.
func (s MatrixShape) Size(t Type) (rows, columns int) {
	switch t {
	case MatrixA:
		return s.M, s.K
	case MatrixB:
		return s.K, s.N
	}
	return s.M, s.N
}

// Word returns the element type of the shared arrays that hold a and b. A U32
// holds two 16-bit inputs, the first in its low half.
func (s MatrixShape) Word() Type {
	if s.Input == driver.F32 {
		return F32
	}
	return U32
}

func (s MatrixShape) check() error {
	isSide := func(n int) bool { return 8 <= n && n <= 64 && n%8 == 0 }
	if isSide(s.M) && isSide(s.N) && isSide(s.K) && (s.Input == driver.F16 || s.Input == driver.BF16 || s.Input == driver.F32) {
		return nil
	}
	return fmt.Errorf("the matrix shape %v needs multiples of 8 up to 64, and f16, bf16 or f32; take it from the device's capabilities", s)
}

// SetMatrixShape fixes the shape of the kernel's matrices. It comes after
// SetSubgroupSize and before any matrix method.
func (b *Builder) SetMatrixShape(s MatrixShape) {
	b.lanes()
	if err := s.check(); err != nil {
		b.Fail(err)
	} else if !b.matrix.IsZero() && b.matrix != s {
		b.fail("the matrix shape is already %v; a kernel has only one", b.matrix)
	} else {
		b.matrix = s
	}
}

// A Matrix is a tile that the lanes of a subgroup hold between them. Which lane
// has which element is the device's affair, so a Matrix comes from shared memory
// and goes back there whole. Like a loaded Value, it ends with its If or loop.
type Matrix struct{ tile Value }

// An Order says whether the lines of a matrix in memory are its rows or its columns.
type Order uint8

// The orders.
const (
	ByRows Order = iota
	ByColumns
)

// Accumulator returns M×N sums that are zero at this point of the program.
func (b *Builder) Accumulator() Matrix {
	b.needMatrixShape()
	return Matrix{b.result(OpMatrixZero, 0, Accumulator)}
}

// LoadMatrix reads a MatrixA or a MatrixB from a shared array. Its first line
// starts at p[i], and each is pitch elements of p after the one before. Both
// numbers are multiples of 4, and the same throughout the subgroup.
func (p Ptr) LoadMatrix(t Type, i, pitch Operand, order Order) Matrix {
	b := p.base.builder()
	if b.needMatrixShape() && p.Elem() != b.matrix.Word() {
		return Matrix{b.fail("a matrix of %v is loaded from a shared array of %v, not %v", b.matrix.Input, b.matrix.Word(), p.base.Type())}
	}
	return Matrix{b.result(OpMatrixLoad, uint64(order), t, p.base, p.index(i), b.count(pitch))}
}

// AddProduct adds x·y, a MatrixA by a MatrixB, to the accumulator sums.
func (sums Matrix) AddProduct(x, y Matrix) {
	builderOf(sums.tile, x.tile, y.tile).effect(OpMatrixMulAdd, 0, nil, sums.tile, x.tile, y.tile)
}

// StoreMatrix writes an accumulator by rows to a shared array of F32, placed as for LoadMatrix.
func (p Ptr) StoreMatrix(i, pitch Operand, sums Matrix) {
	b := builderOf(p.base, sums.tile)
	b.effect(OpMatrixStore, 0, nil, p.base, p.index(i), b.count(pitch), sums.tile)
}

func (b *Builder) needMatrixShape() bool {
	if b == nil || b.matrix.IsZero() {
		b.fail("the matrix shape is unknown; call SetMatrixShape first")
		return false
	}
	return true
}

// matrix checks what the types of a matrix operation leave open.
func (v *verifier) matrix(op Op, args []Type) error {
	if err := v.k.Matrix.check(); err != nil {
		return err
	}
	if word := v.k.Matrix.Word(); op == OpMatrixLoad && args[0].Elem() != word {
		return fmt.Errorf("a matrix of %v must be in an array of %v", v.k.Matrix.Input, word)
	}
	return nil
}
