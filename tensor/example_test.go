package tensor_test

import (
	"errors"
	"fmt"
	"log"

	"github.com/ingot/ingot/tensor"
)

func Example() {
	a, err := tensor.FromSlice([]float32{1, 2.5, 3, -10, 5, 6}, 2, 3)
	if err != nil {
		log.Fatal(err)
	}
	defer a.Release()
	column, err := a.Select(1, -1)
	if err != nil {
		log.Fatal(err)
	}
	defer column.Release()

	fmt.Println(a)
	fmt.Println(column, "with strides", column.Strides())
	// Output:
	// f32[2 3] on cpu
	// [[  1 2.5   3]
	//  [-10   5   6]]
	// f32[2] on cpu
	// [3 6] with strides [3]
}

func ExampleError() {
	_, err := tensor.FromSlice([]float32{1, 2, 3}, 2, 2)
	fmt.Println(errors.Is(err, tensor.ErrShape))
	fmt.Println(err)
	// Output:
	// true
	// tensor.FromSlice: shape: [2 2] has 4 elements but the slice has 3; give sizes that multiply to 3
}
