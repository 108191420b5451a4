package nn_test

import (
	"context"
	"fmt"
	"log"

	"github.com/ingot/ingot/nn"
	"github.com/ingot/ingot/nn/data"
	"github.com/ingot/ingot/nn/optim"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

type MLP struct{ Hidden, Out *nn.Linear }

func (m *MLP) Forward(s *ops.Scope, x *tensor.Tensor) *tensor.Tensor {
	return m.Out.Forward(s, s.Tanh(m.Hidden.Forward(s, x)))
}

// A model learns exclusive or.
func Example() {
	err := ops.Run(context.Background(), func(s *ops.Scope) error {
		x := s.Own(tensor.FromSlice([]float32{0, 0, 0, 1, 1, 0, 1, 1}, 4, 2))
		y := s.Own(tensor.FromSlice([]int64{0, 1, 1, 0}, 4))

		g := ops.NewGenerator(1)
		model := &MLP{Hidden: nn.NewLinear(s, g, 2, 8), Out: nn.NewLinear(s, g, 8, 2)}
		defer nn.Release(model)
		optimizer := optim.New(s, model, optim.Adam{Rate: 0.05}, optim.Options{})
		defer optimizer.Release()

		loader := &data.Loader{Dataset: data.Tensors{x, y}, BatchSize: 2, Shuffle: true}
		for loader.Epoch < 100 {
			for batch := range loader.Batches(s) {
				s.Backward(s.CrossEntropy(model.Forward(s, batch[0]), batch[1], ops.CrossEntropyOptions{}))
				optimizer.Step(s)
			}
		}

		for name, p := range nn.Parameters(s, model) {
			fmt.Println(name, p.Shape())
		}
		guesses, err := tensor.ToSlice[int64](s.ArgMax(model.Forward(s, x), ops.Over(1)))
		fmt.Println(guesses)
		return err
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// hidden.weight [8 2]
	// hidden.bias [8]
	// out.weight [2 8]
	// out.bias [2]
	// [0 1 1 0]
}
