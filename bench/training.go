package main

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"time"

	"github.com/ingot/ingot/graph"
	"github.com/ingot/ingot/nn"
	"github.com/ingot/ingot/nn/optim"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/safetensors"
)

//go:embed peers/training.py
var trainingScript string

// A trainee is one of the networks, with its batch and its optimizer.
type trainee struct {
	model     nn.Layer
	x, y      *tensor.Tensor
	optimizer *optim.Optimizer
	skeleton  *graph.DynamicSkeleton // Nil for eager steps.
}

func newTrainee(ctx context.Context, n network, device tensor.Device, compiled bool) (*trainee, error) {
	t := new(trainee)
	if compiled {
		t.skeleton = graph.NewDynamicSkeleton(t.step, 1)
	}
	return t, ops.Run(ctx, func(s *ops.Scope) error {
		model, x, y := networks[n.Name](s, ops.NewGenerator(1), n.Times)
		nn.To(s, model, device)
		t.model, t.x, t.y = model, s.Keep(s.To(x, device)), s.Keep(s.To(y, device))
		// At so low a rate the one batch is never learnt, which would end in subnormal gradients.
		t.optimizer = optim.New(s, model, optim.AdamW{Rate: 1e-5, WeightDecay: 0.1}, optim.Options{})
		return nil
	})
}

func (t *trainee) release() {
	t.skeleton.Release()
	nn.Release([]any{t.model, t.x, t.y})
	t.optimizer.Release()
}

// step is forward, backward and update. It returns the loss.
func (t *trainee) step(s *ops.Scope, batch ...*tensor.Tensor) []*tensor.Tensor {
	loss := s.Block(func() *tensor.Tensor {
		return s.CrossEntropy(s.Flatten(t.model.Forward(s, batch[0]), 0, -2), batch[1], ops.CrossEntropyOptions{})
	})
	s.Backward(loss)
	t.optimizer.Step(s)
	return []*tensor.Tensor{s.Detach(loss)}
}

// train takes n steps, and returns their losses.
func (t *trainee) train(ctx context.Context, n int) (losses []float32, err error) {
	step := t.step
	if t.skeleton != nil {
		step = t.skeleton.Run
	}
	losses = make([]float32, n)
	for i := 0; i < n && err == nil; i++ {
		err = ops.Run(ctx, func(s *ops.Scope) error { return tensor.Download(s.Exec(), losses[i:i+1], step(s, t.x, t.y)[0]) })
	}
	return losses, err
}

// firstLosses takes the steps that are compared.
func (t *trainee) firstLosses(ctx context.Context) (*tensor.Tensor, error) {
	losses, err := t.train(ctx, comparedSteps)
	if err != nil {
		return nil, err
	}
	return tensor.FromSlice(losses, len(losses))
}

func (t *trainee) contender(ctx context.Context, s *session) contender {
	return s.ingot(func(n int) (time.Duration, error) {
		if _, err := t.train(ctx, 1); err != nil { // wakes the threads and fills the caches
			return 0, err
		}
		start := time.Now()
		_, err := t.train(ctx, n)
		return time.Since(start), err
	})
}

// save writes the weights, and the batch as x and y.
func (t *trainee) save(ctx context.Context, path string) error {
	return ops.Run(ctx, func(s *ops.Scope) error {
		state := nn.StateDict(s, t.model)
		state["x"], state["y"] = t.x, t.y
		return safetensors.Save(path, state, nil)
	})
}

// comparedSteps is how many losses must agree before any step is timed.
const comparedSteps = 4

// trainingStep is a step of AdamW on one batch. PyTorch starts from the same weights.
func trainingStep(n network) work {
	prepare := func(ctx context.Context, s *session) ([]contender, error) {
		t, err := newTrainee(ctx, n, s.device, false)
		if s.afterRow(t.release); err != nil {
			return nil, err
		}
		if err := t.save(ctx, s.file("operands")); err != nil {
			return nil, err
		}
		got, err := t.firstLosses(ctx)
		if err != nil {
			return nil, err
		}
		defer got.Release()
		contenders := []contender{t.contender(ctx, s)}
		for _, p := range s.peers {
			if p.name != torch {
				continue
			}
			_, err := p.ask(request{
				"do": "script", "source": trainingScript, "network": n.Name, "device": cmp.Or(s.torchDevice, "cpu"),
				"operands": s.file("operands"), "steps": comparedSteps, "result": s.file("result"),
			})
			if err == nil {
				err = agree(got, s.file("result"))
			}
			if err != nil {
				return nil, fmt.Errorf("%s: %w", p.name, err)
			}
			contenders = append(contenders, p.contender(s.turn))
		}
		return contenders, nil
	}
	u, amount := n.batch()
	return work{unit: u, amount: amount, peers: []string{torch}, anywhere: true, prepare: prepare}
}

// memorySteps is enough for an allocator to settle.
const memorySteps = 10

// trainingMemory is how far making a network and training it raises the peak
// resident memory of a new process. What a library takes by being loaded does not count.
func trainingMemory(n network) work {
	return work{unit: mebibytes, once: true, peers: []string{torch}, prepare: func(ctx context.Context, s *session) ([]contender, error) {
		contenders := []contender{{name: "ingot", turn: func() (float64, error) { return childJob{Threads: s.threads, Network: n}.spawn(ctx) }}}
		if !slices.ContainsFunc(s.peers, func(p *peer) bool { return p.name == torch }) {
			return contenders, nil
		}
		return append(contenders, contender{name: torch, turn: func() (float64, error) {
			// Not peerEnvironment, which stops the allocator from giving memory back.
			child := exec.CommandContext(ctx, s.python, "-P", "-c", trainingScript, n.Name, strconv.Itoa(memorySteps))
			child.Env = append(os.Environ(), "OMP_NUM_THREADS="+strconv.Itoa(s.threads))
			return printedBy(child)
		}}), nil
	}}
}

// growthInTraining is ingot's side of trainingMemory.
func growthInTraining(ctx context.Context, n network, compiled bool) (int64, error) {
	before, err := peakResident()
	if err != nil {
		return 0, err
	}
	t, err := newTrainee(ctx, n, tensor.CPU, compiled)
	if err != nil {
		return 0, err
	}
	defer t.release()
	if _, err := t.train(ctx, memorySteps); err != nil {
		return 0, err
	}
	after, err := peakResident()
	return after - before, err
}
