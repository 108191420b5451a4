package optim

import (
	"context"
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/ingot/ingot/nn"
	"github.com/ingot/ingot/nn/internal/nntest"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/profile"
	"github.com/ingot/ingot/tensor"
)

const golden = "testdata/steps.safetensors" // From ../testdata/goldens.py.

func TestEveryRuleTakesPyTorchsSteps(t *testing.T) {
	for name, c := range map[string]struct {
		rule    Rule
		options Options
	}{
		"sgd":          {rule: SGD{Rate: 0.1}},
		"momentum":     {rule: SGD{Rate: 0.1, Momentum: 0.9, WeightDecay: 0.05}},
		"nesterov":     {rule: SGD{Rate: 0.1, Momentum: 0.8, Nesterov: true}},
		"adam":         {rule: Adam{Rate: 0.1}},
		"adam-penalty": {rule: Adam{Rate: 0.1, Betas: [2]float64{0, 0.9}, Epsilon: 0.01, WeightDecay: 0.2}},
		"adamw":        {rule: AdamW{Rate: 0.1, WeightDecay: 0.3}},
		"groups":       {AdamW{Rate: 0.1, WeightDecay: 0.01}, Options{Groups: []Group{{Vectors, Adam{Rate: 0.3}}}}},
		"scheduled":    {AdamW{Rate: 0.1, WeightDecay: 0.3}, Options{Schedule: WarmupCosine(3, 8, 0.1)}},
		"clip-norm":    {rule: SGD{Rate: 0.1}},
		"clip-value":   {rule: SGD{Rate: 0.1}},
	} {
		for _, dtype := range []tensor.DType{tensor.F32, tensor.F64} {
			t.Run(name+"/"+dtype.String(), func(t *testing.T) {
				nntest.Run(t, func(s *ops.Scope) {
					s.Exec().Reference = dtype == tensor.F64
					all, model := nntest.Read(s, golden), nn.NewLinear(s, new(ops.Generator), 2, 3)
					nn.LoadStateDict(s, model, nntest.Under(all, "start/"))
					nn.Cast(s, model, dtype)
					optimizer := New(s, model, c.rule, c.options)
					var norms []*tensor.Tensor
					for step := range 8 {
						for name, p := range nn.Parameters(s, model) {
							if name != "bias" || step != 2 {
								s.BackwardWith(s.MulScalar(p.Value(s), 1), ops.BackwardOptions{Seed: s.Cast(s.Select(all["grads/"+name], 0, step), dtype)})
							}
						}
						switch name {
						case "clip-norm":
							norms = append(norms, s.Cast(optimizer.ClipNorm(s, 3), tensor.F32))
						case "clip-value":
							optimizer.ClipValue(s, 0.5)
						}
						optimizer.Step(s)
					}
					nn.Cast(s, model, tensor.F32)
					nntest.Agree(t, nn.StateDict(s, model), nntest.Under(all, name+"/"), 2e-6)
					if norms != nil {
						nntest.Agree(t, nntest.Tensors{"": s.Stack(norms, 0)}, nntest.Under(all, "norms"), 2e-6)
					}
				})
			})
		}
	}
}

func TestEveryScheduleGivesPyTorchsRates(t *testing.T) {
	nntest.Run(t, func(s *ops.Scope) {
		got := nntest.Tensors{}
		for name, schedule := range map[string]Schedule{"step": StepDecay(3, 0.5), "cosine": Cosine(20, 0.1), "warmup": Warmup(5), "warmup-cosine": WarmupCosine(4, 20, 0)} {
			got[name] = schedule(s, s.Arange(tensor.CPU, tensor.F32, 0, 21, 1))
		}
		nntest.Agree(t, got, nntest.Under(nntest.Read(s, golden), "schedule/"), 2e-7)
		if late := nntest.Floats(s, Cosine(20, 0.25)(s, s.Full(tensor.CPU, tensor.F32, 35)))[0]; late != 0.25 {
			t.Errorf("after its end a cosine is at %v", late)
		}
	})
}

// unit returns a linear layer whose one weight is 1.
func unit(s *ops.Scope) *nn.Linear {
	return &nn.Linear{Weight: nn.NewParameter(s, s.Ones(tensor.CPU, tensor.F32, 1, 1))}
}

func apply(s *ops.Scope, l *nn.Linear, x float64) *tensor.Tensor {
	return l.Forward(s, s.Full(tensor.CPU, l.Weight.Value(s).DType(), x, 1))
}

func TestATiedWeightIsListedOnceAndSteppedOnce(t *testing.T) {
	nntest.Run(t, func(s *ops.Scope) {
		first := unit(s)
		model, listed := []*nn.Linear{first, {Weight: first.Weight}}, 0
		for range nn.Parameters(s, model) {
			listed++
		}
		optimizer := New(s, model, SGD{Rate: 0.1}, Options{})
		s.Backward(s.Add(apply(s, model[0], 2), apply(s, model[1], 3)))
		grad := nntest.Floats(s, first.Weight.Grad(s))[0]
		optimizer.Step(s)
		if w := nntest.Floats(s, first.Weight.Data(s))[0]; listed != 1 || grad != 5 || w != 0.5 {
			t.Errorf("got %d parameters, a gradient of %v and a weight of %v; want 1, 5 and 0.5", listed, grad, w)
		}
	})
}

func TestUpdatesTooSmallForBF16AddUpInTheMaster(t *testing.T) {
	nntest.Run(t, func(s *ops.Scope) {
		l := unit(s)
		nn.ComputeIn(s, l, tensor.BF16)
		optimizer := New(s, l, SGD{Rate: 0x1p-12}, Options{})
		var seen []float32
		for range 17 {
			y := apply(s, l, 1)
			seen = append(seen, nntest.Floats(s, y)[0])
			s.Backward(y)
			optimizer.Step(s)
		}
		if master := nntest.Floats(s, l.Weight.Data(s))[0]; master != 1-17*0x1p-12 || seen[1] != 1 || seen[16] != 1-0x1p-8 {
			t.Errorf("the master is %v, and the layer saw %v", master, seen)
		}
	})
}

func TestAStepIsTwoOperationsAParameterAndReportsItsPlace(t *testing.T) {
	nntest.Run(t, func(s *ops.Scope) {
		var counts []uint64
		for _, n := range []int{1, 5} {
			var model []*nn.Linear
			for range n {
				model = append(model, unit(s))
				s.Backward(apply(s, model[len(model)-1], 1))
			}
			optimizer, counters := New(s, model, AdamW{Rate: 0.5, WeightDecay: 0.1}, Options{Schedule: Warmup(4)}), new(profile.Counters)
			s.Exec().Counters = counters
			optimizer.Step(s)
			s.Exec().Counters = nil
			counts = append(counts, counters.Read().Operations)
			if optimizer.Steps(s) != 1 || optimizer.Rate(s) != 0.25 || model[0].Weight.Grad(s) != nil {
				t.Errorf("after a step: %d steps, a rate of %v, the gradient %v", optimizer.Steps(s), optimizer.Rate(s), model[0].Weight.Grad(s))
			}
		}
		if counts[1]-counts[0] != 2*4 {
			t.Errorf("one and five parameters took %v operations", counts)
		}
	})
}

func TestAPenaltyAddedToAGradientLeavesNoGraphInTheState(t *testing.T) {
	nntest.Run(t, func(s *ops.Scope) {
		l := unit(s)
		optimizer := New(s, l, SGD{Rate: 0.25, Momentum: 0.5}, Options{})
		s.Backward(apply(s, l, 2))
		s.AddInPlace(l.Weight.Grad(s), l.Weight.Value(s))
		optimizer.Step(s)
		buffer := optimizer.State(s)["weight.momentum_buffer"]
		if w := nntest.Floats(s, l.Weight.Data(s))[0]; w != 0.25 || ops.RequiresGrad(buffer) {
			t.Errorf("the weight is %v, and the momentum needs a gradient: %v", w, ops.RequiresGrad(buffer))
		}
	})
}

// expiring is cancelled once it has been asked a number of times.
type expiring struct {
	context.Context
	asks int
}

func (c *expiring) Err() error {
	if c.asks--; c.asks < 0 {
		return context.Canceled
	}
	return nil
}

func TestACancelledStepChangesAllOrNothing(t *testing.T) {
	nntest.Run(t, func(s *ops.Scope) {
		for asks, done := 0, false; !done; asks++ {
			model := []*nn.Linear{unit(s), unit(s)}
			optimizer := New(s, model, SGD{Rate: 1}, Options{})
			s.Backward(s.Add(apply(s, model[0], 1), apply(s, model[1], 1)))
			err := ops.Run(&expiring{t.Context(), asks}, func(s *ops.Scope) error {
				optimizer.Step(s)
				return nil
			})
			want := []float32{1, 1}
			if done = !errors.Is(err, context.Canceled); done {
				want = []float32{0, 0}
			}
			if got := append(nntest.Floats(s, model[0].Weight.Data(s)), nntest.Floats(s, model[1].Weight.Data(s))...); !slices.Equal(got, want) {
				t.Errorf("with the error %v, the weights are %v", err, got)
			}
		}
	})
}

func TestMistakesAreNamed(t *testing.T) {
	with := func(rule Rule, options Options) func(*ops.Scope) {
		return func(s *ops.Scope) { New(s, unit(s), rule, options) }
	}
	sgd := SGD{Rate: 1}
	for want, f := range map[string]func(*ops.Scope){
		"Rate is 0":                    with(AdamW{}, Options{}),
		"AdamW has no WeightDecay":     with(AdamW{Rate: 1}, Options{}),
		"Betas[1] is 1":                with(Adam{Rate: 1, Betas: [2]float64{0.9, 1}}, Options{}),
		"WeightDecay is NaN":           with(SGD{Rate: 1, WeightDecay: math.NaN()}, Options{}),
		"Nesterov is set":              with(SGD{Rate: 1, Nesterov: true}, Options{}),
		"a rule or a Match is nil":     with(nil, Options{}),
		"group 0 has no parameter":     with(sgd, Options{Groups: []Group{{Vectors, sgd}}}),
		"5 steps, with a warm-up of 5": with(sgd, Options{Schedule: WarmupCosine(5, 5, 0)}),
		"no parameter that is not":     func(s *ops.Scope) { New(s, nn.Relu, sgd, Options{}) },
		"no parameter has a gradient":  func(s *ops.Scope) { New(s, unit(s), sgd, Options{}).Step(s) },
		"the limit is 0":               func(s *ops.Scope) { New(s, unit(s), sgd, Options{}).ClipNorm(s, 0) },
		"there is no optimizer":        func(s *ops.Scope) { (*Optimizer)(nil).Step(s) },
		"0 and 1 share storage": func(s *ops.Scope) {
			p := unit(s).Weight
			New(s, []*nn.Parameter{p, nn.NewParameter(s, p.Data(s))}, sgd, Options{})
		},
		"1.weight has a gradient, but was frozen": func(s *ops.Scope) {
			model := nn.Sequential{unit(s), unit(s)}
			nn.Freeze(s, model[1])
			optimizer := New(s, model, sgd, Options{})
			nn.Unfreeze(s, model)
			s.Backward(model.Forward(s, s.Ones(tensor.CPU, tensor.F32, 1)))
			optimizer.Step(s)
		},
		"weight is now f64 on cpu, and was f32": func(s *ops.Scope) {
			l := unit(s)
			optimizer := New(s, l, sgd, Options{})
			nn.Cast(s, l, tensor.F64)
			s.Backward(apply(s, l, 1))
			optimizer.Step(s)
		},
	} {
		nntest.Fails(t, tensor.ErrValue, f, want)
	}
}
