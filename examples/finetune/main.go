// Finetune goes on training a published GPT-2 on a text file, with the model code
// that generates. It saves a folder that ingot and transformers both load, and
// then continues a prompt from that folder.
//
//	go run ./examples/finetune --data book.txt --out tuned
//	go run ./cmd/ingot generate --model tuned --prompt "Once"
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/ingot/ingot/examples/internal/training"
	"github.com/ingot/ingot/models"
	"github.com/ingot/ingot/models/gpt2"
	"github.com/ingot/ingot/models/hub"
	"github.com/ingot/ingot/models/tokenizer"
	"github.com/ingot/ingot/nn"
	"github.com/ingot/ingot/nn/data"
	"github.com/ingot/ingot/nn/optim"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/safetensors"
)

type settings struct {
	data, model, out, prompt string
	device                   tensor.Device
	steps, batch, context    int
	rate                     float64
	seed                     uint64
	eager                    bool
}

func main() {
	var o settings
	flag.StringVar(&o.data, "data", "", "the text `file` to learn from")
	flag.StringVar(&o.model, "model", "distilbert/distilgpt2", "a Hugging Face name, or a folder")
	flag.StringVar(&o.out, "out", "finetuned", "the `folder` to save to, which must be new or empty")
	flag.StringVar(&o.prompt, "prompt", "", "the text to continue afterwards")
	flag.TextVar(&o.device, "device", tensor.CPU, "the device to train on")
	flag.IntVar(&o.steps, "steps", 30, "training steps")
	flag.IntVar(&o.batch, "batch", 4, "windows of text in a step")
	flag.IntVar(&o.context, "context", 64, "tokens in a window")
	flag.Float64Var(&o.rate, "rate", 1e-4, "the highest learning rate")
	flag.Uint64Var(&o.seed, "seed", 0, "decides the order of the windows and the continuation")
	flag.BoolVar(&o.eager, "eager", false, training.EagerUsage)
	training.Main("data", func(s *ops.Scope) error { return o.run(s, os.Stdout) })
}

func (o settings) run(s *ops.Scope, w io.Writer) error {
	ctx := s.Exec().Context
	text, err := training.ReadText(o.data)
	s.Check(err)
	s.Check(os.MkdirAll(o.out, 0o777))
	if there, _ := os.ReadDir(o.out); len(there) > 0 {
		return fmt.Errorf("%s is not empty; give --out another folder", o.out)
	}
	fmt.Fprintln(os.Stderr, "loading", o.model)
	repo, err := hub.Open(ctx, o.model, hub.Options{})
	s.Check(err)
	files := repo.FS(ctx)
	words, err := tokenizer.Load(files)
	s.Check(err)
	ids, err := words.Encode(text)
	s.Check(err)
	o.tune(s, w, files, ids)

	tuned, err := models.Load(ctx, o.out, models.LoadOptions{Device: o.device})
	s.Check(err)
	defer tuned.Release()
	fmt.Fprint(w, o.prompt)
	for token, err := range tuned.Generate(ctx, o.prompt, models.GenerateOptions{MaxTokens: 60, Temperature: 0.8, TopK: 40, Seed: o.seed, IgnoreEOS: true}) {
		s.Check(err)
		fmt.Fprint(w, token.Text)
	}
	_, err = fmt.Fprintln(w)
	return err
}

// tune trains the model in files on a text, and saves the result.
func (o settings) tune(s *ops.Scope, w io.Writer, files fs.FS, ids []int) {
	train, validation := training.Split(s, ids, o.context)
	// Some windows are enough to compare before and after.
	validation.Tokens = s.Narrow(validation.Tokens, 0, 0, min(validation.Len(), 16)*o.context+1)

	model := o.load(s, files)
	defer model.Release()
	nn.Cast(s, model, tensor.F32)
	nn.Unfreeze(s, model)
	loss := func(s *ops.Scope, batch data.Batch) *tensor.Tensor {
		logits := model.Logits(s, model.ForwardTokens(s, batch[0]))
		return s.CrossEntropy(s.Flatten(logits, 0, 1), s.Flatten(batch[1], 0, 1), ops.CrossEntropyOptions{})
	}
	optimizer := optim.New(s, model, optim.Adam{Rate: o.rate}, optim.Options{Schedule: optim.WarmupCosine(o.steps/10, o.steps, 0.1)})
	defer optimizer.Release()

	learn, release := training.Compile(func(s *ops.Scope, batch ...*tensor.Tensor) []*tensor.Tensor {
		l := loss(s, batch)
		s.Backward(l)
		optimizer.ClipNorm(s, 1)
		optimizer.Step(s)
		return []*tensor.Tensor{s.Detach(l)}
	}, o.eager)
	defer release()

	held := &data.Loader{Dataset: validation, BatchSize: o.batch, Device: o.device}
	fmt.Fprintf(w, "validation loss before %.4f\n", training.MeanLoss(s, held, loss))
	loader := &data.Loader{Dataset: train, BatchSize: o.batch, Device: o.device, Shuffle: true, Seed: o.seed}
	progress := training.NewProgress(0, o.steps)
	for step := 0; step < o.steps; {
		for batch := range loader.Batches(s) {
			l := learn(s, batch...)[0]
			step++
			if progress.Show(s, step, l); step == o.steps {
				break
			}
		}
	}
	progress.Clear()
	fmt.Fprintf(w, "validation loss after %.4f\n", training.MeanLoss(s, held, loss))

	nn.Save(s, filepath.Join(o.out, "model.safetensors"), model)
	for _, name := range []string{"config.json", "generation_config.json", "tokenizer.json", "tokenizer_config.json", "vocab.json", "merges.txt"} {
		if content, err := fs.ReadFile(files, name); !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, hub.ErrNotCached) {
			s.Check(err)
			s.Check(os.WriteFile(filepath.Join(o.out, name), content, 0o666))
		}
	}
}

func (o settings) load(s *ops.Scope, files fs.FS) *gpt2.Model {
	text, err := fs.ReadFile(files, "config.json")
	s.Check(err)
	config, err := gpt2.ParseConfig(text)
	s.Check(err)
	weights, err := safetensors.OpenFS(files, "model.safetensors")
	s.Check(err)
	defer weights.Close()
	model, err := gpt2.Load(s.Exec().Context, config, weights, gpt2.Options{Device: o.device})
	s.Check(err)
	return model
}
