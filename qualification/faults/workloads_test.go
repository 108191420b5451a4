package faults

import (
	"context"
	"iter"
	"maps"
	"slices"
	"testing"

	"github.com/ingot/ingot/graph"
	"github.com/ingot/ingot/models"
	"github.com/ingot/ingot/nn"
	"github.com/ingot/ingot/nn/optim"
	"github.com/ingot/ingot/onnx"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

// A workload loads something and returns its use, which gives the same numbers each time, even after one that failed.
type workload struct {
	name   string
	load   func(s *ops.Scope, j *job) use
	shared bool // Many goroutines may be in its use at once.
}

type use func(s *ops.Scope) []float32

func workloads(t *testing.T) []workload {
	return []workload{
		{name: "eager", load: eager, shared: true},
		{name: "lazy", load: lazy, shared: true},
		{name: "skeleton", load: skeleton, shared: true},
		{name: "training", load: training(false)},
		{name: "traced-training", load: training(true)},
		{name: "generation", load: generation(writeGPT2(t)), shared: true},
		{name: "engine", load: engine(writeLlama(t)), shared: true},
		{name: "onnx", load: imported(writeONNX(t)), shared: true},
	}
}

// A job is a workload on a device.
type job struct {
	workload
	device   tensor.Device
	use      use // Nil until it has loaded.
	releases []func()
}

// run loads j unless it has been, and uses it.
func (j *job) run(ctx context.Context, options ...ops.Option) (result []float32, err error) {
	if j.use == nil {
		if err := ops.Run(ctx, func(s *ops.Scope) error { j.use = j.load(s, j); return nil }); err != nil {
			j.release()
			return nil, err
		}
	}
	err = ops.Run(ctx, func(s *ops.Scope) error { result = j.use(s); return nil }, options...)
	return result, err
}

func (j *job) later(release func()) { j.releases = append(j.releases, release) }

func (j *job) release() {
	for _, release := range slices.Backward(j.releases) {
		release()
	}
	j.use, j.releases = nil, nil
}

func (j *job) keep(s *ops.Scope, t *tensor.Tensor) *tensor.Tensor {
	t = s.Keep(t)
	j.later(t.Release)
	return t
}

func input(s *ops.Scope, device tensor.Device, name string, shape ...int) *tensor.Tensor {
	return s.Own(tensor.Upload(s.Exec(), device, seeded(name, shape...), shape...))
}

func read(s *ops.Scope, tensors ...*tensor.Tensor) (all []float32) {
	for _, t := range tensors {
		values := make([]float32, t.Len())
		s.Check(tensor.Download(s.Exec(), values, t))
		all = append(all, values...)
	}
	return all
}

// eager has a parameter's variant, layout copies, an overlapping write, scratch memory and two results of one launch.
func eager(s *ops.Scope, j *job) use {
	x := j.keep(s, input(s, j.device, "x", 4, 4))
	p, err := tensor.NewParameter(s.Cast(input(s, tensor.CPU, "w", 4, 6), tensor.F16))
	s.Check(err)
	j.later(p.Release)
	return func(s *ops.Scope) []float32 {
		y := s.Copy(x)
		s.AddInPlace(y, s.Transpose(y, 0, 1))
		y = s.Concat([]*tensor.Tensor{s.Matmul(y, s.Param(p, j.device, tensor.F32)), x}, 1)
		sorted, _ := s.Sort(s.Reshape(s.Transpose(y, 0, 1), 40), 0, ops.SortOptions{})
		return read(s, s.CumSum(sorted, 0), s.Transpose(s.Softmax(y, 1), 0, 1), s.To(y, tensor.CPU))
	}
}

func layer(s *ops.Scope, x, w *tensor.Tensor) *tensor.Tensor {
	scale := s.Exp(s.Ones(x.Device(), tensor.F32, 3, 4)) // A skeleton folds it.
	return s.Softmax(s.Mul(s.Tanh(s.Matmul(s.Tanh(s.Matmul(x, w)), w)), scale), 1)
}

func lazy(s *ops.Scope, j *job) use {
	w := j.keep(s, input(s, j.device, "w", 4, 4))
	return func(s *ops.Scope) []float32 {
		graph.Lazy()(s)
		x := input(s, j.device, "x", 3, 4)
		y := layer(s, x, w)
		z := s.Add(y, y)
		s.AddInPlace(x, x) // It computes what reads x.
		return read(s, z, y, s.Sub(z, x))
	}
}

func skeleton(s *ops.Scope, j *job) use {
	w := j.keep(s, input(s, j.device, "w", 4, 4))
	k := graph.NewDynamicSkeleton(func(s *ops.Scope, in ...*tensor.Tensor) []*tensor.Tensor {
		y := layer(s, in[0], w)
		return []*tensor.Tensor{y, s.Add(y, input(s, j.device, "constant", 3, 4))}
	}, 1)
	j.later(k.Release)
	return func(s *ops.Scope) []float32 {
		// The second layout evicts the first, and the last run replays.
		y := k.Run(s, s.Transpose(input(s, j.device, "x", 4, 3), 0, 1))
		return read(s, k.Run(s, k.Run(s, y[0])[1])...)
	}
}

// training takes one step from a saved state.
func training(traced bool) func(*ops.Scope, *job) use {
	return func(s *ops.Scope, j *job) use {
		g := ops.NewGenerator(1)
		j.later(g.Release)
		var model nn.Sequential
		j.later(func() { nn.Release(model) })
		model = append(model, nn.NewLinear(s, g, 4, 9))
		model = append(model, nn.NewLayerNorm(s, 9), nn.NewDropout(g, 0.25))
		nn.To(s, model, j.device)
		optimizer := optim.New(s, model, optim.Adam{Rate: 0.1}, optim.Options{})
		j.later(optimizer.Release)

		state := func(s *ops.Scope) (list []*tensor.Tensor) {
			named := optimizer.State(s)
			for name, p := range nn.Parameters(s, model) {
				named["model "+name] = p.Value(s)
			}
			for _, name := range slices.Sorted(maps.Keys(named)) {
				list = append(list, named[name])
			}
			return list
		}
		var saved []*tensor.Tensor
		s.NoGrad(func() {
			for _, t := range state(s) {
				saved = append(saved, j.keep(s, s.Copy(t)))
			}
		})
		var step graph.Func = func(s *ops.Scope, in ...*tensor.Tensor) []*tensor.Tensor {
			loss := s.CrossEntropy(s.Checkpoint(func(s *ops.Scope, in ...*tensor.Tensor) *tensor.Tensor { return model.Forward(s, in[0]) }, in[0]), in[1], ops.CrossEntropyOptions{})
			s.Backward(loss)
			optimizer.ClipNorm(s, 1)
			optimizer.Step(s)
			return []*tensor.Tensor{s.Detach(loss)}
		}
		if traced {
			k := graph.NewDynamicSkeleton(step, 1)
			j.later(k.Release)
			step = k.Run
		}
		return func(s *ops.Scope) []float32 {
			optimizer.ZeroGrad(s)
			s.Check(g.SetState(ops.GeneratorState{Seed: 2}))
			s.NoGrad(func() {
				for i, t := range state(s) {
					s.CopyInto(t, saved[i])
				}
			})
			loss := step(s, input(s, j.device, "x", 3, 4), s.Own(tensor.Upload(s.Exec(), j.device, []int32{0, 8, 3}, 3)))[0]
			return read(s, loss, model[0].(*nn.Linear).Weight.Value(s))
		}
	}
}

type generateFrom func(context.Context, models.Prompt, models.GenerateOptions) iter.Seq2[models.Token, error]

func (generate generateFrom) tokens(s *ops.Scope) (ids []float32) {
	for token, err := range generate(s.Exec().Context, models.Prompt{Tokens: []int{1, 2}}, models.GenerateOptions{MaxTokens: 3, IgnoreEOS: true}) {
		s.Check(err)
		ids = append(ids, float32(token.ID))
	}
	return ids
}

func loadModel(s *ops.Scope, j *job, folder string, quantize tensor.DType) *models.Model {
	m, err := models.Load(s.Exec().Context, folder, models.LoadOptions{Device: j.device, Quantize: quantize})
	s.Check(err)
	j.later(m.Release)
	return m
}

func generation(folder string) func(*ops.Scope, *job) use {
	return func(s *ops.Scope, j *job) use { return generateFrom(loadModel(s, j, folder, 0).GenerateFrom).tokens }
}

func engine(folder string) func(*ops.Scope, *job) use {
	return func(s *ops.Scope, j *job) use {
		e, err := loadModel(s, j, folder, tensor.Q8_0).NewEngine(models.EngineOptions{Slots: 2})
		s.Check(err)
		j.later(e.Close)
		return generateFrom(e.GenerateFrom).tokens
	}
}

func imported(path string) func(*ops.Scope, *job) use {
	return func(s *ops.Scope, j *job) use {
		m, err := onnx.Load(s.Exec().Context, path, onnx.Options{Device: j.device})
		s.Check(err)
		j.later(m.Release)
		return func(s *ops.Scope) []float32 {
			return read(s, m.Run(s, map[string]*tensor.Tensor{"x": input(s, tensor.CPU, "x", 1, 1, 4, 4)})["y"])
		}
	}
}
