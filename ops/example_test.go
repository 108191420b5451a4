package ops_test

import (
	"context"
	"fmt"
	"log"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

func ExampleRun() {
	var y *tensor.Tensor
	err := ops.Run(context.Background(), func(s *ops.Scope) error {
		x := s.Own(tensor.FromSlice([]float32{1, -2, 3, 4}, 2, 2))
		y = s.Keep(s.Sum(s.Relu(s.Matmul(x, x)), ops.Over(-1).KeepDims()))
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
	defer y.Release()
	fmt.Println(y)
	// Output:
	// f32[2 1] on cpu
	// [[ 0]
	//  [25]]
}

func ExampleMatmul_error() {
	a, _ := tensor.Zeros(tensor.CPU, tensor.F32, 2, 3)
	b, _ := tensor.Zeros(tensor.CPU, tensor.F32, 4, 5)
	_, err := ops.Matmul(a, b)
	fmt.Println(err)
	// Output: ops.Matmul: shape: [2 3] × [4 5]: inner sizes 3 and 4 differ; transpose an operand, or check the weight's layout
}

func ExampleUnary() {
	softplus := &ops.Unary{
		Name:   "Softplus",
		DTypes: ops.Floats,
		Value:  func(x ops.Expr) ops.Expr { return x.Relu().Add(x.Abs().Neg().Exp().Log1p()) },
	}
	x, _ := tensor.FromSlice([]float32{-1, 0, 1000}, 3)
	fmt.Println(softplus.Apply(x))
	// Output:
	// f32[3] on cpu
	// [0.313262 0.693147     1000] <nil>
}

func ExampleScope_Backward() {
	err := ops.Run(context.Background(), func(s *ops.Scope) error {
		x := s.Own(tensor.FromSlice([]float32{1, 2, 3}, 3))
		target := s.MulScalar(x, 2)
		w := s.Leaf(s.Zeros(tensor.CPU, tensor.F32))
		for range 20 {
			s.Backward(s.MSELoss(s.Mul(w, x), target, ops.LossMean))
			s.NoGrad(func() { s.SubInPlace(w, s.MulScalar(s.Grad(w), 0.1)) })
			s.ZeroGrad(w)
		}
		slope, err := tensor.Item[float32](w)
		fmt.Printf("%.3f\n", slope)
		return err
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output: 2.000
}
