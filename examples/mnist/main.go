// Mnist trains a small convolutional network on MNIST or Fashion-MNIST, and prints its accuracy on the test set.
//
//	apt install dataset-fashion-mnist
//	go run ./examples/mnist --data /usr/share/datasets/fashion-mnist
package main

import (
	"flag"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/ingot/ingot/examples/internal/training"
	"github.com/ingot/ingot/nn"
	"github.com/ingot/ingot/nn/checkpoint"
	"github.com/ingot/ingot/nn/data"
	"github.com/ingot/ingot/nn/optim"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

type settings struct {
	data, checkpoint string
	device           tensor.Device
	epochs, batch    int
	rate             float64
	seed             uint64
	eager            bool
}

func main() {
	var o settings
	flag.StringVar(&o.data, "data", "", "the `folder` with the four IDX files, plain or gzipped")
	flag.StringVar(&o.checkpoint, "checkpoint", "", "a `file` to save to after each epoch, and to resume from if it exists")
	flag.TextVar(&o.device, "device", tensor.CPU, "the device to train on")
	flag.IntVar(&o.epochs, "epochs", 3, "passes over the training set")
	flag.IntVar(&o.batch, "batch", 64, "images in a step")
	flag.Float64Var(&o.rate, "rate", 3e-3, "the highest learning rate")
	flag.Uint64Var(&o.seed, "seed", 0, "decides the first weights, the dropout and the order of the images")
	flag.BoolVar(&o.eager, "eager", false, training.EagerUsage)
	training.Main("data", func(s *ops.Scope) error { return o.run(s, os.Stdout) })
}

const classes = 10

func newModel(s *ops.Scope, g *ops.Generator, height, width int) nn.Sequential {
	// Pooling first leaves the norm and the activation a quarter of the work.
	stage := func(in, out int) nn.Layer {
		conv := nn.NewConv(s, g, in, out, []int{3, 3}, ops.ConvOptions{Padding: []int{1}}, nn.NoBias())
		return nn.Sequential{conv, nn.MaxPool{Size: []int{2, 2}}, nn.NewBatchNorm(s, out), nn.Relu}
	}
	return nn.Sequential{
		nn.Func(pixels), stage(1, 16), stage(16, 32), nn.Flatten,
		nn.NewLinear(s, g, 32*(height/4)*(width/4), 128), nn.Relu, nn.NewDropout(g, 0.2),
		nn.NewLinear(s, g, 128, classes),
	}
}

// pixels turns bytes [batch, height, width] into one channel of numbers from 0 to 1.
func pixels(s *ops.Scope, images *tensor.Tensor) *tensor.Tensor {
	return s.Unsqueeze(s.MulScalar(s.Cast(images, tensor.F32), 1.0/255), 1)
}

func (o settings) run(s *ops.Scope, w io.Writer) error {
	if o.epochs < 1 || o.batch < 1 {
		return fmt.Errorf("--epochs is %d and --batch is %d; each must be at least 1", o.epochs, o.batch)
	}
	train, test := load(s, o.data, "train"), load(s, o.data, "t10k")
	if learnt, tested := train[0].Shape()[1:], test[0].Shape()[1:]; !slices.Equal(learnt, tested) {
		return fmt.Errorf("the training images are %v and the test images %v; check that all four files are of one dataset", learnt, tested)
	}
	g := ops.NewGenerator(o.seed)
	defer g.Release()
	model := newModel(s, g, train[0].Dim(1), train[0].Dim(2))
	defer nn.Release(model)
	nn.To(s, model, o.device)

	loader := &data.Loader{Dataset: train, BatchSize: o.batch, Device: o.device, Shuffle: true, Seed: o.seed, DropLast: true}
	steps := o.epochs * max(loader.Len(), 1)
	optimizer := optim.New(s, model, optim.AdamW{Rate: o.rate, WeightDecay: 0.01}, optim.Options{Schedule: optim.WarmupCosine(steps/20, steps, 0)})
	defer optimizer.Release()
	parts := checkpoint.Parts{"model": model, "optimizer": optimizer, "loader": loader}
	if o.checkpoint != "" && checkpoint.Resume(s, o.checkpoint, parts) {
		fmt.Fprintf(w, "resuming after epoch %d\n", loader.Epoch)
	}

	learn, release := training.Compile(func(s *ops.Scope, batch ...*tensor.Tensor) []*tensor.Tensor {
		loss := s.CrossEntropy(model.Forward(s, batch[0]), batch[1], ops.CrossEntropyOptions{})
		s.Backward(loss)
		optimizer.Step(s)
		return []*tensor.Tensor{s.Detach(loss)}
	}, o.eager)
	defer release()

	step := optimizer.Steps(s)
	progress := training.NewProgress(step, steps)
	for loader.Epoch < o.epochs {
		for batch := range loader.Batches(s) {
			step++
			progress.Show(s, step, learn(s, batch...)[0])
		}
		if o.checkpoint != "" {
			checkpoint.Save(s, o.checkpoint, parts)
		}
	}
	progress.Clear()
	_, err := fmt.Fprintf(w, "test accuracy %.4f\n", accuracy(s, model, &data.Loader{Dataset: test, BatchSize: 250, Device: o.device}))
	return err
}

func accuracy(s *ops.Scope, model nn.Layer, loader *data.Loader) float64 {
	nn.Eval(s, model)
	right := s.Zeros(loader.Device, tensor.I64)
	s.NoGrad(func() {
		for batch := range loader.Batches(s) {
			guesses := s.ArgMax(model.Forward(s, batch[0]), ops.Over(1))
			s.AddInPlace(right, s.Sum(s.Eq(guesses, batch[1]), ops.AllDims))
		}
	})
	n, err := tensor.Item[int64](right)
	s.Check(err)
	return float64(n) / float64(loader.Dataset.Len())
}
