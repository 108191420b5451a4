package graph_test

import (
	"context"
	"fmt"

	"github.com/ingot/ingot/graph"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

func ExampleLazy() {
	err := ops.Run(context.Background(), func(s *ops.Scope) error {
		x := s.Own(tensor.FromSlice([]float32{-1, 0, 1, 2}, 2, 2))
		y := s.Sum(s.Mul(s.Relu(s.AddScalar(s.MulScalar(x, 2), 1)), x), ops.Over(1))
		fmt.Print(graph.Explain(s, y))
		fmt.Println(y)
		return nil
	}, graph.Lazy())
	if err != nil {
		fmt.Println(err)
	}
	// Output:
	// 5 operations in 1 step; peak 8 B in 1 buffer; workspace 0 B
	// step  kind    writes         reads  moves  frees  operations
	// 0     Reduce  out1 f32[2 1]  w0     24 B          MulScalar, AddScalar, Relu, Mul, Sum
	// f32[2] on cpu
	// [ 0 13]
}

func ExampleTrace() {
	err := ops.Run(context.Background(), func(s *ops.Scope) error {
		w := s.Leaf(s.Zeros(tensor.CPU, tensor.F32, 2))
		descend := graph.Trace(s, func(s *ops.Scope, in ...*tensor.Tensor) []*tensor.Tensor {
			miss := s.Sub(w, in[0])
			loss := s.Dot(miss, miss)
			slope := s.Gradients(loss, w)[0]
			s.NoGrad(func() { s.SubInPlace(w, s.MulScalar(slope, 0.25)) })
			return []*tensor.Tensor{loss}
		}, graph.Placeholder(s, tensor.CPU, tensor.F32, 2))
		defer descend.Release()

		target := s.Own(tensor.FromSlice([]float32{4, 8}, 2))
		for range 3 {
			fmt.Println(tensor.Item[float32](descend.Run(s, target)[0]))
		}
		return nil
	})
	if err != nil {
		fmt.Println(err)
	}
	// Output:
	// 80 <nil>
	// 20 <nil>
	// 5 <nil>
}
