// Package runstate presents the parts of a training run as tensors, to be saved, loaded or sent.
package runstate

import (
	"maps"
	"slices"
	"strings"

	"github.com/ingot/ingot/nn"
	"github.com/ingot/ingot/nn/data"
	"github.com/ingot/ingot/nn/internal/fail"
	"github.com/ingot/ingot/nn/optim"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// A Run is the state of all the parts, as tensors. Those of models and
// optimizers are the live ones. The others are copies of values in Go.
type Run struct {
	Tensors    map[string]*tensor.Tensor
	Generators []string // The names of those that are a generator's seed and draws.

	s       *ops.Scope
	op      string
	checks  []func(saved map[string]*tensor.Tensor) // Before anything is loaded.
	applies []func()                                // After it, to carry the copies back.
}

// Gather takes what package checkpoint calls Parts.
func Gather(s *ops.Scope, op string, parts map[string]any) *Run {
	if len(parts) == 0 {
		fail.Value(s, op, `pass checkpoint.Parts{"model": model, …}`, "there are no parts")
	}
	r := &Run{s: s, op: op, Tensors: map[string]*tensor.Tensor{}}
	for _, name := range slices.Sorted(maps.Keys(parts)) {
		if name == "" || strings.Contains(name, ".") {
			fail.Value(s, op, "use a name without dots", "a part is named %q", name)
		}
		before := len(r.Tensors)
		if r.add(name, parts[name]); len(r.Tensors) == before {
			fail.Value(s, op, "pass a model, an *optim.Optimizer, a *data.Loader, an *ops.Generator, an *int or a *float64, and not nil",
				"part %q, a %T, has nothing to save", name, parts[name])
		}
	}
	return r
}

// Check ends the scope if saved is of a run that this one cannot continue.
func (r *Run) Check(saved map[string]*tensor.Tensor) {
	for _, check := range r.checks {
		check(saved)
	}
}

// Apply carries what has been written to the copies back to their values.
func (r *Run) Apply() {
	for _, apply := range r.applies {
		apply()
	}
}

func (r *Run) add(name string, part any) {
	switch part := part.(type) {
	case nil, data.Loader: // A copy of a loader would pass for a model, with the dataset as its buffers.
	case *optim.Optimizer:
		r.addAll(name, part.State(r.s))
	case *data.Loader:
		r.addLoader(name, part)
	case *int:
		if part != nil {
			addValues(r, name, []int64{int64(*part)}, nil, func(v []int64) { *part = int(v[0]) })
		}
	case *float64:
		if part != nil {
			addValues(r, name, []float64{*part}, nil, func(v []float64) { *part = v[0] })
		}
	default: // A generator alone is a model with one part, which has no name.
		r.addAll(name, nn.StateDict(r.s, part))
		for inner, g := range nn.Generators(r.s, part) {
			state, err := g.State()
			fail.On(r.s, r.op, err)
			r.Generators = append(r.Generators, join(name, inner))
			addValues(r, join(name, inner), []uint64{state.Seed, state.Draws}, []int{2}, func(v []uint64) {
				fail.On(r.s, r.op, g.SetState(ops.GeneratorState{Seed: v[0], Draws: v[1]}))
			})
		}
	}
}

func (r *Run) addAll(name string, state map[string]*tensor.Tensor) {
	for inner, t := range state {
		r.Tensors[join(name, inner)] = t
	}
}

func join(part, inner string) string {
	if inner == "" {
		return part
	}
	return part + "." + inner
}

// PartOf returns the part to which a tensor belongs.
func PartOf(name string) string {
	part, _, _ := strings.Cut(name, ".")
	return part
}

func (r *Run) addLoader(name string, l *data.Loader) {
	if l == nil || l.Dataset == nil {
		return
	}
	examples := uint64(l.Dataset.Len())
	addValues(r, name, []uint64{l.Seed, uint64(l.Epoch), uint64(l.Offset), examples}, []int{4}, func(v []uint64) {
		l.Seed, l.Epoch, l.Offset = v[0], int(v[1]), int(v[2])
	})
	r.checks = append(r.checks, func(saved map[string]*tensor.Tensor) {
		if v, _ := tensor.ToSlice[uint64](saved[name]); len(v) == 4 && v[3] != examples { // Any other fault is listed with the rest.
			fail.On(r.s, r.op, driver.Errorf(tensor.ErrFormat, "%s was saved with %d examples and now has %d, and nothing was loaded", name, v[3], examples).
				Check("use the same data, or leave this part out to start on the new data"))
		}
	})
}

// addValues adds a copy of values, and has apply called with what is loaded over it.
func addValues[T tensor.Element](r *Run, name string, values []T, shape []int, apply func([]T)) {
	t := r.s.Own(tensor.FromSlice(values, shape...))
	r.Tensors[name] = t
	r.applies = append(r.applies, func() {
		fail.On(r.s, r.op, tensor.Download(nil, values, t))
		apply(values)
	})
}
