// Chargpt trains a small GPT on the characters of a text file. It prints a sample
// of what the model then writes, and its loss on the last tenth of the file.
//
//	go run ./examples/chargpt --data book.txt
//
// Under mpirun, the ranks share each batch, and learn what one process would:
//
//	mpirun -n 4 --bind-to none ./chargpt --data book.txt
package main

import (
	"flag"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"

	cpu "github.com/ingot/ingot/backend-cpu"
	"github.com/ingot/ingot/examples/internal/training"
	"github.com/ingot/ingot/nn"
	"github.com/ingot/ingot/nn/checkpoint"
	"github.com/ingot/ingot/nn/data"
	"github.com/ingot/ingot/nn/dist"
	"github.com/ingot/ingot/nn/optim"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

type settings struct {
	data, checkpoint              string
	device                        tensor.Device
	layers, heads, width, context int
	steps, batch, sample          int
	rate                          float64
	seed                          uint64
	bf16, eager                   bool
}

func main() {
	var o settings
	flag.StringVar(&o.data, "data", "", "the text `file` to learn from")
	flag.StringVar(&o.checkpoint, "checkpoint", "", "a `file` to save to every 100 steps, and to resume from if it exists")
	flag.TextVar(&o.device, "device", tensor.CPU, "the device to train on; a machine's further ranks take the next ones")
	flag.IntVar(&o.layers, "layers", 3, "transformer blocks")
	flag.IntVar(&o.heads, "heads", 4, "attention heads in each")
	flag.IntVar(&o.width, "width", 128, "the size of a hidden state")
	flag.IntVar(&o.context, "context", 64, "how many characters the model sees")
	flag.IntVar(&o.steps, "steps", 1000, "training steps")
	flag.IntVar(&o.batch, "batch", 16, "windows of text in a step, of all ranks together")
	flag.IntVar(&o.sample, "sample", 300, "characters to write after training")
	flag.Float64Var(&o.rate, "rate", 4e-3, "the highest learning rate")
	flag.Uint64Var(&o.seed, "seed", 0, "decides the first weights, the order of the windows and the sample")
	flag.BoolVar(&o.bf16, "bf16", false, "compute in BF16, with F32 master weights")
	flag.BoolVar(&o.eager, "eager", false, training.EagerUsage)
	training.Main("data", func(s *ops.Scope) error { return o.run(s, os.Stdout) })
}

func (o settings) run(s *ops.Scope, w io.Writer) error {
	return dist.Run(s.Exec().Context, dist.Options{Device: o.device}, func(group *dist.Group) error {
		if group.LocalSize() > 1 {
			cpu.SetThreads(max(runtime.GOMAXPROCS(0)/group.LocalSize(), 1))
		}
		return o.train(s, group, w)
	})
}

// train is the work of one rank. Only the first prints.
func (o settings) train(s *ops.Scope, group *dist.Group, w io.Writer) error {
	device, first := group.Device(), group.Rank() == 0
	text, err := training.ReadText(o.data)
	s.Check(err)
	alphabet, ids := encode([]rune(text))
	train, validation := training.Split(s, ids, o.context)
	train.Stride = min(o.context, 7) // Windows overlap, so that a character is seen at many positions.

	g := ops.NewGenerator(o.seed)
	defer g.Release()
	model := o.newModel(s, g, len(alphabet))
	defer nn.Release(model)
	if nn.To(s, model, device); o.bf16 {
		nn.ComputeIn(s, model, tensor.BF16)
	}
	group.Replicate(s, model)
	loss := func(s *ops.Scope, batch data.Batch) *tensor.Tensor {
		return s.CrossEntropy(s.Flatten(model.Forward(s, batch[0]), 0, 1), s.Flatten(batch[1], 0, 1), ops.CrossEntropyOptions{})
	}

	loader := &data.Loader{
		Dataset: train, BatchSize: o.batch, Device: device, Shuffle: true, Seed: o.seed, DropLast: true,
		Shard: group.Rank(), Shards: group.Size(),
	}
	rule := optim.Adam{Rate: o.rate, Betas: [2]float64{0.9, 0.99}}
	decaying := optim.AdamW(rule)
	decaying.WeightDecay = 0.1
	optimizer := optim.New(s, model, decaying, optim.Options{
		Schedule: optim.WarmupCosine(o.steps/20, o.steps, 0.05),
		Groups:   []optim.Group{{Match: optim.Vectors, Rule: rule}},
	})
	defer optimizer.Release()
	parts := checkpoint.Parts{"model": model, "optimizer": optimizer, "loader": loader}
	if o.checkpoint != "" && group.Resume(s, o.checkpoint, parts) && first {
		fmt.Fprintf(w, "resuming after step %d\n", optimizer.Steps(s))
	}

	learn, release := training.Compile(func(s *ops.Scope, batch ...*tensor.Tensor) []*tensor.Tensor {
		l := loss(s, batch)
		s.Backward(l)
		group.AverageGradients(s, model)
		optimizer.ClipNorm(s, 1)
		optimizer.Step(s)
		l = s.Detach(l)
		group.AllReduce(s, l, dist.Mean)
		return []*tensor.Tensor{l}
	}, o.eager)
	defer release()

	step := optimizer.Steps(s)
	resumed, sent := step, group.Traffic().Bytes
	progress := training.NewProgress(step, o.steps)
	for step < o.steps {
		for batch := range loader.Batches(s) {
			l := learn(s, batch...)[0]
			if step++; first {
				progress.Show(s, step, l)
			}
			if o.checkpoint != "" && (step%100 == 0 || step == o.steps) {
				group.Save(s, o.checkpoint, parts)
			}
			if step == o.steps {
				break
			}
		}
	}
	if !first {
		return nil
	}
	if progress.Clear(); group.Size() > 1 && step > resumed {
		fmt.Fprintf(os.Stderr, "%v: %d bytes to collectives in each step\n", group, (group.Traffic().Bytes-sent)/uint64(step-resumed))
	}

	var sample []rune
	for _, id := range model.continuation(s, g, ids[:1], max(o.sample, 0)) {
		sample = append(sample, alphabet[id])
	}
	mean := training.MeanLoss(s, &data.Loader{Dataset: validation, BatchSize: o.batch, Device: device}, loss)
	_, err = fmt.Fprintf(w, "%s\n\nvalidation loss %.4f\n", string(sample), mean)
	return err
}

// encode returns the distinct characters of a text, sorted, and the text as positions among them.
func encode(text []rune) (alphabet []rune, ids []int) {
	alphabet = slices.Compact(slices.Sorted(slices.Values(text)))
	for _, c := range text {
		id, _ := slices.BinarySearch(alphabet, c)
		ids = append(ids, id)
	}
	return alphabet, ids
}
