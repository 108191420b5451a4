package tensormath_test

import (
	"fmt"
	"log"

	tm "github.com/ingot/ingot/ops/tensormath"
	"github.com/ingot/ingot/tensor"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func vector[T tensor.Element](values ...T) *tensor.Tensor {
	t, err := tensor.FromSlice(values, len(values))
	check(err)
	return t
}

func show(t *tensor.Tensor) {
	values, err := tensor.ToSlice[float32](t)
	check(err)
	fmt.Println(values)
}

func Example() {
	x, y := vector[float32](1, 2, 3), vector[float32](10, 20, 30)
	stream, err := tensor.CPU.NewStream()
	check(err)
	defer stream.Close()
	exec := &tensor.Exec{Stream: stream}

	check(tm.Binary(exec, tm.Of(y), tm.Add, tm.Of(x).Times(2), tm.Of(y))) // y = 2x + y
	show(y)
	check(tm.Binary(exec, tm.Of(y), tm.Sub, tm.Const(100), tm.Of(y).At(0, vector[int32](2, 1, 0)))) // y = 100 - y reversed
	show(y)
	// Output:
	// [12 24 36]
	// [64 76 88]
}

func ExampleAccumulate() {
	counts, bins := vector[float32](0, 0, 0, 0), vector[int32](2, 0, 2, 2, 3)
	check(tm.Accumulate(nil, tm.Of(counts).At(0, bins), tm.Add, tm.Const(1)))
	show(counts)
	// Output: [1 0 3 1]
}

func ExampleGemm() {
	// Two rows of two, which start three apart.
	buffer := vector[float32](1, 2, -1, 3, 4)
	m, err := tm.Matrix(buffer, 2, 2, 3)
	check(err)
	transposed, err := m.Transpose(0, 1)
	check(err)
	check(tm.Gemm(nil, m, 1, m, transposed, 10)) // m = m·mᵀ + 10m
	show(buffer)
	// Output: [15 31 -1 41 65]
}
