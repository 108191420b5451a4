// Package optim updates a model's parameters from their gradients, by the
// formulas of PyTorch's optimizers.
//
// A parameter and all its state are updated in one pass over memory. The step
// counts and the learning rate are tensors on the model's device, so a step
// neither waits for the device nor tells it anything that changes.
package optim

import (
	"maps"
	"slices"

	"github.com/ingot/ingot/nn"
	"github.com/ingot/ingot/nn/internal/fail"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// Options are the optional parts of an [Optimizer].
type Options struct {
	// Schedule scales every learning rate; nil leaves them constant.
	Schedule Schedule
	// Groups give some parameters other rules. Each parameter belongs to the first that matches it.
	Groups []Group
}

// A Group is some parameters and their rule.
type Group struct {
	Match func(name string, p *nn.Parameter) bool
	Rule  Rule
}

// Vectors matches biases and the weights of norms, which usually get no weight decay.
func Vectors(_ string, p *nn.Parameter) bool { return len(p.Shape()) < 2 }

// An Optimizer trains one model. It serves one goroutine at a time.
type Optimizer struct {
	rule     Rule
	schedule Schedule
	steps    *tensor.Tensor // I32, 0-d.
	slots    []*slot
	frozen   []*slot // The parameters that were so when it was made. They have no state or update.
}

// A slot is one parameter and what its rule keeps for it.
type slot struct {
	name      string
	parameter *nn.Parameter
	device    tensor.Device
	dtype     tensor.DType

	state   map[string]*tensor.Tensor // Under PyTorch's names.
	scratch []*tensor.Tensor
	// update changes the parameter's value, given its gradient and the schedule's factor.
	update func(s *ops.Scope, value, grad, factor *tensor.Tensor)
}

// New returns an optimizer for the parameters of a model that are not frozen,
// each once however many layers share it. Its state is allocated now, beside
// each parameter, and outlives the scope as a layer does. After [nn.Unfreeze], make another.
func New(s *ops.Scope, model any, rule Rule, options Options) *Optimizer {
	const op = "optim.New"
	o := &Optimizer{rule: rule, schedule: options.Schedule}
	groups := append(slices.Clone(options.Groups), Group{func(string, *nn.Parameter) bool { return true }, rule})
	for _, g := range groups {
		if g.Match == nil || g.Rule == nil {
			fail.Value(s, op, "give a rule such as optim.Adam{Rate: 1e-3}, and each group a Match", "a rule or a Match is nil")
		}
		fail.On(s, op, g.Rule.check())
	}
	s.Block(func() *tensor.Tensor {
		var values []*tensor.Tensor
		used := make([]bool, len(groups))
		for name, p := range nn.Parameters(s, model) {
			group := slices.IndexFunc(groups, func(g Group) bool { return g.Match(name, p) })
			if used[group] = true; p.Frozen() {
				o.frozen = append(o.frozen, &slot{name: name, parameter: p})
				continue
			}
			value := p.Data(s)
			if i := slices.IndexFunc(values, func(t *tensor.Tensor) bool { return overlap(t, value) }); i >= 0 {
				fail.Value(s, op, "to tie them, give both layers one *nn.Parameter", "%s and %s share storage, which would be updated twice", o.slots[i].name, name)
			}
			k := &slot{name: name, parameter: p, device: value.Device(), dtype: value.DType(), state: map[string]*tensor.Tensor{}}
			groups[group].Rule.prepare(s, k)
			o.slots, values = append(o.slots, k), append(values, value)
		}
		if i := slices.Index(used[:len(options.Groups)], false); i >= 0 {
			fail.Value(s, op, "check its Match against the names from nn.Parameters, and the groups before it", "group %d has no parameter", i)
		}
		return nil
	})
	if len(o.slots) == 0 {
		fail.Value(s, op, "check that its layers are in exported fields, or use nn.Unfreeze", "the model has no parameter that is not frozen")
	}
	o.steps = s.Keep(s.Zeros(o.slots[0].device, tensor.I32))
	s.Block(func() *tensor.Tensor { // A wrong schedule should not cost a first batch.
		o.factor(s, op)
		return nil
	})
	return o
}

func overlap(a, b *tensor.Tensor) bool {
	return a.SharesStorage(b) && a.Operand().MayOverlap(b.Operand().Layout)
}

// Step updates each parameter that has a gradient, drops the gradients, and moves
// the schedule on. To accumulate gradients, call Backward several times before it.
// Cancelling the scope never leaves a step half done.
func (o *Optimizer) Step(s *ops.Scope) {
	const op = "optim.Step"
	s.Block(func() *tensor.Tensor {
		slots, grads := o.gradients(s, op)
		factor := o.factor(s, op)
		fail.NotMidway(s, op, func() {
			for i, k := range slots {
				k.update(s, k.parameter.Data(s), grads[i], s.Transfer(factor, k.device))
				k.parameter.ZeroGrad(s)
			}
			s.AddScalarInPlace(o.steps, 1)
		})
		return nil
	})
}

// gradients returns the slots that have one, and those gradients.
func (o *Optimizer) gradients(s *ops.Scope, op string) (slots []*slot, grads []*tensor.Tensor) {
	o.check(s, op)
	for _, k := range o.frozen {
		if k.parameter.Grad(s) != nil {
			fail.Value(s, op, "make a new optimizer after nn.Unfreeze, or make this one of only the layers that it is to train",
				"%s has a gradient, but was frozen when the optimizer was made", k.name)
		}
	}
	for _, k := range o.slots {
		grad := k.parameter.Grad(s)
		if grad == nil {
			continue
		}
		if grad.Device() != k.device || grad.DType() != k.dtype {
			fail.Value(s, op, "move or cast a model before making its optimizer",
				"%s is now %v on %v, and was %v on %v", k.name, grad.DType(), grad.Device(), k.dtype, k.device)
		}
		// A gradient to which a recorded value has been added must not tie the state to a graph.
		slots, grads = append(slots, k), append(grads, s.Detach(grad))
	}
	if len(slots) == 0 {
		fail.Value(s, op, "call Backward first, on a loss that was computed from this model", "no parameter has a gradient")
	}
	return slots, grads
}

// factor returns the schedule's value for the next step.
func (o *Optimizer) factor(s *ops.Scope, op string) *tensor.Tensor {
	if o.schedule == nil {
		return s.Ones(o.steps.Device(), tensor.F32)
	}
	factor := o.schedule(s, s.Cast(o.steps, tensor.F32))
	if fail.On(s, op, factor.Err()); factor.DType() != tensor.F32 || factor.Rank() != 0 {
		fail.Shape(s, op, "it must be a 0-d f32 tensor", "the schedule returned %v %v", factor.DType(), factor.Shape())
	}
	return s.Detach(factor)
}

func (o *Optimizer) check(s *ops.Scope, op string) {
	if o == nil || o.steps == nil {
		fail.Value(s, op, "make one with optim.New", "there is no optimizer")
	}
	fail.On(s, op, o.steps.Err())
}

// ZeroGrad drops the gradients without a step, as after a batch whose loss was not finite.
func (o *Optimizer) ZeroGrad(s *ops.Scope) {
	o.check(s, "optim.ZeroGrad")
	for _, k := range o.slots {
		k.parameter.ZeroGrad(s)
	}
}

// Steps returns how many steps have been taken, those before a checkpoint included. It waits for the device.
func (o *Optimizer) Steps(s *ops.Scope) int {
	const op = "optim.Steps"
	o.check(s, op)
	var n [1]int32
	fail.On(s, op, tensor.Download(s.Exec(), n[:], o.steps))
	return int(n[0])
}

// Rate returns the learning rate of the next step, for parameters in no group. It waits for the device.
func (o *Optimizer) Rate(s *ops.Scope) float64 {
	const op = "optim.Rate"
	o.check(s, op)
	var factor [1]float32
	s.Block(func() *tensor.Tensor {
		fail.On(s, op, tensor.Download(s.Exec(), factor[:], o.factor(s, op)))
		return nil
	})
	return o.rule.rate() * float64(factor[0])
}

// State returns all that o remembers: "step", and entries such as
// "fc1.weight.exp_avg". The tensors belong to s and share o's storage.
func (o *Optimizer) State(s *ops.Scope) map[string]*tensor.Tensor {
	const op = "optim.State"
	o.check(s, op)
	state := map[string]*tensor.Tensor{"step": s.Own(o.steps.Share())}
	for _, k := range o.slots {
		for name, t := range k.state {
			shared, err := t.Share()
			state[k.name+"."+name] = s.Own(shared, driver.InOp(op, err))
		}
	}
	return state
}

// Release frees o's state. The model is not affected.
func (o *Optimizer) Release() {
	if o == nil {
		return
	}
	o.steps.Release()
	for _, k := range o.slots {
		for _, t := range slices.AppendSeq(slices.Clip(k.scratch), maps.Values(k.state)) {
			t.Release()
		}
	}
}
