// Package training trains a small GPT and a small CNN in a strict scope, with
// AdamW, parameter groups, a schedule and clipping.
//
// From the same weights and batches, ten steps must give PyTorch's losses and
// then its logits, also when a checkpoint comes between them. Over many more,
// memory must stay flat, nothing may be compiled, and the host may not wait for the device.
package training

import (
	"embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/ingot/ingot/nn"
	"github.com/ingot/ingot/nn/checkpoint"
	"github.com/ingot/ingot/nn/optim"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/qualification"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
	"github.com/ingot/ingot/tensor/safetensors"
	"github.com/ingot/ingot/tensor/tensortest"
)

// Workload returns the cases, under the name "training".
func Workload() qualification.Workload {
	return qualification.MustParse(declaration, qualification.Workload{Name: "training", Generate: generate})
}

var (
	//go:embed workload.toml
	declaration string
	//go:embed testdata/*.safetensors
	goldens embed.FS
)

const goldenSteps = 10

func generate(settings qualification.Settings) ([]qualification.Case, error) {
	var declared struct{ Steps int }
	if err := settings.Parameters(&declared); err != nil {
		return nil, err
	}
	if declared.Steps < 200 {
		return nil, errors.New("parameters: steps must be at least 200")
	}
	gpt, cnn := recipe{"gpt", newGPT}, recipe{"cnn", newCNN}
	return []qualification.Case{
		gpt.asCase("f32", (*run).inF32),
		gpt.asCase("bf16", (*run).inBF16),
		cnn.asCase("f32", (*run).inF32),
		cnn.asCase("resumed", (*run).resumed),
		cnn.asCase("steady", func(r *run) error { return r.steady(declared.Steps) }),
	}, nil
}

// A recipe is a model, and the name of the file with its weights, batches and results.
type recipe struct {
	name  string
	build func(*ops.Scope, *ops.Generator) nn.Layer
}

// A run is a recipe being followed on a device.
type run struct {
	recipe
	t               *qualification.Trial
	s               *ops.Scope
	golden          map[string]*tensor.Tensor // On the CPU.
	inputs, targets *tensor.Tensor            // A batch for each step, on the device.
	model           nn.Layer
	optimizer       *optim.Optimizer
}

func (c recipe) asCase(name string, check func(*run) error) qualification.Case {
	return qualification.Case{Name: c.name + "/" + name, Run: func(t *qualification.Trial) error {
		file, err := safetensors.OpenFS(goldens, "testdata/"+c.name+".safetensors")
		if err != nil {
			return err
		}
		defer file.Close()
		return t.Run(func(s *ops.Scope) error {
			r := &run{recipe: c, t: t, s: s, golden: map[string]*tensor.Tensor{}}
			for _, name := range file.Names() {
				r.golden[name] = s.Own(file.Load(name))
			}
			r.inputs, r.targets = s.To(r.golden["inputs"], t.Device), s.To(r.golden["targets"], t.Device)
			defer r.release()
			r.start()
			return check(r)
		}, ops.Strict())
	}}
}

// start makes a model with the first weights, and its optimizer.
func (r *run) start() {
	s, g := r.s, new(ops.Generator)
	defer g.Release()
	r.model = r.build(s, g)
	nn.To(s, r.model, r.t.Device)
	state := map[string]*tensor.Tensor{}
	for name, t := range r.golden {
		if name, ok := strings.CutPrefix(name, "state."); ok {
			state[name] = t
		}
	}
	nn.LoadStateDict(s, r.model, state)
	r.optimizer = optim.New(s, r.model, optim.AdamW{Rate: 0.01, WeightDecay: 0.1}, optim.Options{
		Schedule: optim.Cosine(goldenSteps, 0.1),
		Groups:   []optim.Group{{Match: optim.Vectors, Rule: optim.Adam{Rate: 0.01}}},
	})
}

func (r *run) release() {
	nn.Release(r.model)
	r.optimizer.Release()
}

// step trains on batch i, and returns its loss.
func (r *run) step(i int) *tensor.Tensor {
	s := r.s
	return s.Block(func() *tensor.Tensor {
		logits := r.model.Forward(s, s.Select(r.inputs, 0, i))
		loss := s.CrossEntropy(s.Cast(logits, tensor.F32), s.Select(r.targets, 0, i), ops.CrossEntropyOptions{})
		s.Backward(loss)
		r.optimizer.ClipNorm(s, 1)
		r.optimizer.Step(s)
		return s.Detach(loss)
	})
}

// follow takes some of the golden steps, and compares each loss.
func (r *run) follow(first, end int, losses string, tolerance tensortest.Tolerance) {
	for i := first; i < end; i++ {
		if err := r.t.Compare(r.step(i), r.s.Select(r.golden[losses], 0, i), tolerance); err != nil {
			r.s.Check(fmt.Errorf("the loss of step %d: %w", i+1, err))
		}
	}
}

// finish takes the golden steps from first on, and compares the trained model's logits.
func (r *run) finish(first int) error {
	r.follow(first, goldenSteps, "losses.f32", r.t.Tolerance)
	nn.Eval(r.s, r.model)
	if err := r.t.Compare(r.model.Forward(r.s, r.s.Select(r.inputs, 0, 0)), r.golden["logits"], r.t.Tolerance); err != nil {
		return fmt.Errorf("the logits after training: %w", err)
	}
	return nil
}

func (r *run) inF32() error { return r.finish(0) }

func (r *run) inBF16() error {
	nn.ComputeIn(r.s, r.model, tensor.BF16)
	// PyTorch rounds to BF16 at other points. This is one unit in the last place of a loss from 2 to 4.
	r.follow(0, goldenSteps, "losses.bf16", tensortest.Tolerance{Abs: 0x1p-6})
	return nil
}

func (r *run) resumed() error {
	folder, err := os.MkdirTemp("", "ingot-training-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	path := filepath.Join(folder, "run.safetensors")
	r.follow(0, goldenSteps/2, "losses.f32", r.t.Tolerance)
	checkpoint.Save(r.s, path, checkpoint.Parts{"model": r.model, "optimizer": r.optimizer})
	r.release()
	r.start()
	checkpoint.Load(r.s, path, checkpoint.Parts{"model": r.model, "optimizer": r.optimizer})
	return r.finish(goldenSteps / 2)
}

func (r *run) steady(steps int) error {
	const warmUp = 2
	if r.t.Kind != driver.Hardware {
		steps /= 50
	}
	var warm driver.Stats
	for i := range steps {
		before := r.t.Device.Stats()
		r.step(i % goldenSteps).Release()
		now := r.t.Device.Stats()
		if i <= warmUp {
			warm = now
		} else if err := r.t.Require(flat(warm, before, now), "after step %d the device reads %+v, and after step %d it read %+v", i+1, now, warmUp+1, warm); err != nil {
			return err
		}
		r.s.Check(r.t.Device.Sync(r.t.Context)) // Otherwise a full queue would make the host wait.
	}
	return nil
}

// flat reports whether a step, between the last two readings, cost nothing that the first had not.
func flat(warm, before, now driver.Stats) bool {
	return now.InUse <= warm.InUse && now.InUse+now.Cached <= warm.InUse+warm.Cached && now.Compiles == warm.Compiles && now.HostWaits == before.HostWaits
}
