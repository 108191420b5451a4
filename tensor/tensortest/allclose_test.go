package tensortest_test

import (
	"errors"
	"fmt"
	"math"
	"testing"

	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/tensortest"
)

func of[T tensor.Element](values ...T) *tensor.Tensor {
	t, _ := tensor.FromSlice(values, len(values))
	return t
}

func TestWhatCountsAsClose(t *testing.T) {
	inf, nan := math.Inf(1), math.NaN()
	loose := tensortest.Tolerance{Abs: 1, Rel: 0.1}
	for _, c := range []struct {
		got, want *tensor.Tensor
		tolerance tensortest.Tolerance
		near      bool
	}{
		{of(111.0), of(100.0), loose, true},
		{of(111.5), of(100.0), loose, false},
		{of(0.0), of(math.Copysign(0, -1)), tensortest.Tolerance{}, true},
		{of(inf), of(inf), loose, true},
		{of(-inf), of(inf), loose, false},
		{of(math.MaxFloat64), of(inf), loose, false},
		{of(nan), of(nan), loose, false},
		{of(nan), of(nan), tensortest.Tolerance{EqualNaN: true}, true},
		{of(nan), of(1.0), tensortest.Tolerance{EqualNaN: true}, false},
		{of[int64](1 << 60), of[int64](1<<60 + 1), loose, false},
		{of(tensor.NewFloat16(1.5)), of(tensor.NewFloat16(1)), loose, true},
		{of[float32](), of[float32](), loose, true},
	} {
		if err := tensortest.AllClose(c.got, c.want, c.tolerance); (err == nil) != c.near {
			t.Errorf("%v against %v within %+v: error = %v", c.got, c.want, c.tolerance, err)
		}
	}
}

func TestShapeAndDTypeMustBeEqual(t *testing.T) {
	scalar, _ := tensor.FromSlice([]float64{1})
	for got, want := range map[*tensor.Tensor]error{scalar: tensor.ErrShape, of[float32](1): tensor.ErrDType, nil: tensor.ErrValue} {
		if err := tensortest.AllClose(got, of(1.0), tensortest.Tolerance{}); !errors.Is(err, want) {
			t.Errorf("error = %v, want %v", err, want)
		}
	}
}

func ExampleAllClose() {
	got, _ := tensor.FromSlice([]float32{1, 2, 3.5, 4}, 2, 2)
	want, _ := tensor.FromSlice([]float32{1, 2, 3, 4}, 2, 2)
	fmt.Println(tensortest.AllClose(got, want, tensortest.Tolerance{Abs: 1e-6, Rel: 1e-5}))
	// Output: 1 of 4 elements differ, by up to 0.5; the first is [1 0]: got 3.5, want 3
}
