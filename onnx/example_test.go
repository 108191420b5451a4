package onnx_test

import (
	"context"
	"fmt"
	"log"

	"github.com/ingot/ingot/onnx"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

func Example() {
	ctx := context.Background()
	m, err := onnx.Load(ctx, "testdata/linear.onnx", onnx.Options{Device: tensor.CPU})
	if err != nil {
		log.Fatal(err)
	}
	defer m.Release()
	fmt.Println(m.Info().Inputs)

	err = ops.Run(ctx, func(s *ops.Scope) error {
		x := s.Own(tensor.FromSlice([]float32{1, 1, -2, 1}, 2, 2))
		y, err := tensor.ToSlice[float32](m.Run(s, map[string]*tensor.Tensor{"x": x})["y"])
		fmt.Println(y)
		return err
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// [x f32[batch 2]]
	// [4 6 1 0]
}

func ExampleNode_Run() {
	smallest := onnx.Node{Op: "TopK", Opset: 24, Attributes: onnx.Attributes{"largest": 0}, Outputs: 2}
	err := ops.Run(context.Background(), func(s *ops.Scope) error {
		x, k := s.Own(tensor.FromSlice([]float32{3, 1, 4, 1, 5}, 5)), s.Own(tensor.FromSlice([]int64{3}, 1))
		outputs := smallest.Run(s, x, k)
		fmt.Println(tensor.ToSlice[float32](outputs[0]))
		fmt.Println(tensor.ToSlice[int64](outputs[1]))
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// [1 1 3] <nil>
	// [1 3 0] <nil>
}
