package micro

import (
	"testing"
	"unsafe"

	"github.com/ingot/ingot/backend-cpu/internal/fixture"
	"github.com/ingot/ingot/backend-cpu/internal/isa"
	"github.com/ingot/ingot/tensor/driver"
)

// A bounded runs one level's kernels on operands that lie against a fence.
type bounded[T Float] struct {
	Kernels[T]
	*fixture.Fence
	sources []driver.DType // Those that widen to T.
}

func TestKernelsTouchNothingOutsideTheirOperands(t *testing.T) {
	fixture.EachFence(t, func(f *fixture.Fence) {
		level := isa.Active()
		bounded[float32]{Kernels[float32]{level}, f, []driver.DType{driver.F32, driver.F16, driver.BF16, driver.F8E4M3, driver.F8E5M2}}.all()
		bounded[float64]{Kernels[float64]{level}, f, []driver.DType{driver.F64}}.all()
	})
}

// all takes every width up to two panels and a ragged vector, and enough vectors for the longest loop.
func (k bounded[T]) all() {
	for cols := 1; cols <= 2*k.Panel()+k.Lanes()+1; cols++ {
		k.tiles(cols)
		for _, d := range k.sources {
			k.copies(d, cols)
			k.streams(d, cols)
		}
	}
	for vectors := 1; vectors <= 20; vectors++ {
		k.wholeVectors(vectors * k.Lanes())
	}
}

func (k bounded[T]) take(n int) []T { return fixture.Take[T](k.Fence, n) }

func (k bounded[T]) matrix(d driver.DType, rows, cols int) Matrix {
	return Matrix{unsafe.Pointer(&fixture.Take[byte](k.Fence, d.Bytes(rows*cols))[0]), d, rows, cols, cols, 1}
}

func (k bounded[T]) dense(rows, cols int) Matrix { return k.matrix(k.DType(), rows, cols) }

func (k bounded[T]) tiles(cols int) {
	for rows := 1; rows <= tileRows+1; rows++ {
		for _, depth := range []int{1, tileUnroll, 2*tileUnroll + 3} {
			k.Check(func() {
				b := k.dense(depth, k.Pad(cols)).Block(0, 0, depth, cols)
				p := Product[T]{Y: k.dense(rows, cols), A: k.dense(rows, depth), B: k.InPlace(b), Run: tileUnroll + 1}
				k.Multiply(&p)
				p.A, p.C = k.dense(depth, rows).T(), k.dense(rows, cols)
				k.Multiply(&p)
				p.B.RowStride, p.B.Offsets = 0, fixture.Take[int](k.Fence, depth)
				for i := range depth {
					p.B.Offsets[i] = (depth - 1 - i) * b.RowStride
				}
				k.Multiply(&p)
			}, k.DType(), "product", rows, depth, cols)
		}
	}
}

func (k bounded[T]) copies(d driver.DType, cols int) {
	for _, rows := range []int{1, 2, k.Lanes(), 2*k.Lanes() + 1} {
		k.Check(func() {
			for _, src := range []Matrix{k.matrix(d, rows, cols), k.matrix(d, cols, rows).T()} {
				k.Copy(k.dense(rows, cols), src)
				k.Pack(new(Panels), k.take(k.PackedLen(rows, cols)), &src)
			}
		}, d, "copy", rows, cols)
	}
}

func (k bounded[T]) streams(d driver.DType, cols int) {
	for rows := 1; rows <= DotRows; rows += 1 + rows/StreamRows*3 {
		for _, lines := range []int{1, 3, 8, 13} {
			k.Check(func() {
				long, short, b := k.dense(rows, cols), k.dense(rows, lines), k.matrix(d, lines, cols)
				if k.Dots(short, long, b); rows <= StreamRows {
					k.Combine(long, short, b)
				}
			}, d, "streams", rows, lines, cols)
		}
	}
}

func (k bounded[T]) wholeVectors(n int) {
	for rows := 1; rows <= 5; rows++ {
		k.Check(func() {
			x, first, second, offsets := k.take(rows*n), k.take(n), k.take(n), fixture.Take[int](k.Fence, rows)
			k.Raise(x, first)
			k.Scale(x, first)
			k.Exponentiate(x, first, second)
			for i := range offsets {
				offsets[i] = 3 * i
			}
			k.Weigh(first, k.take(offsets[rows-1]+n), offsets, k.take(rows), 0)
		}, k.DType(), "columns or weights", rows, n)
	}
}
