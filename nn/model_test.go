package nn

import (
	"slices"
	"sync"
	"testing"

	"github.com/ingot/ingot/nn/internal/nntest"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
	"github.com/ingot/ingot/tensor/tensortest"
)

type base struct{ FC1 *Linear }

type family struct {
	base
	LMHead   Linear
	Renamed  *RMSNorm              `nn:"ln_f"`
	Inline   map[string]*Parameter `nn:",inline"`
	Skipped  *Linear               `nn:"-"`
	Mask     *tensor.Tensor        `nn:",transient"`
	Experts  [2][]any
	Parent   *family
	Absent   *Linear
	Settings []byte
	mu       sync.Mutex
}

func newFamily(s *ops.Scope) *family {
	linear := func() *Linear { return NewLinear(s, new(ops.Generator), 1, 1, NoBias()) }
	f := &family{
		base: base{linear()}, LMHead: *linear(), Renamed: NewRMSNorm(s, 1), Skipped: linear(), Mask: s.Keep(s.Ones(tensor.CPU, tensor.F32, 64)),
		Inline: map[string]*Parameter{"b": linear().Weight, "a": linear().Weight},
	}
	f.Experts[1], f.Parent = []any{"text", linear(), f.FC1}, f
	return f
}

func TestPartsAreNamedByTheirPathsAndATiedOneIsListedOnce(t *testing.T) {
	nntest.Run(t, func(s *ops.Scope) {
		f := newFamily(s)
		f.mu.Lock()
		defer f.mu.Unlock()
		var names []string
		for name := range Parameters(s, f) {
			names = append(names, name)
		}
		if want := []string{"fc1.weight", "lm_head.weight", "ln_f.weight", "a", "b", "experts.1.1.weight"}; !slices.Equal(names, want) {
			t.Errorf("got %q, want %q", names, want)
		}
		if state := StateDict(s, f); len(state) != len(names)+1 || state["experts.1.2.weight"] == nil {
			t.Errorf("the state dict is %v", state)
		}
	})
}

func TestAModelThatWouldBeTrainedOnlyInPartIsRefused(t *testing.T) {
	type hidden struct{ fc []*Linear }
	type boxed struct{ head any }
	type listed struct{ blocks []any }
	type twice struct {
		A *Parameter
		B *Parameter `nn:"a"`
	}
	type misspelt struct {
		A *Parameter `nn:",transent"`
	}
	p := new(Parameter)
	for want, model := range map[string]any{
		"the field fc of nn.hidden holds layers and is not exported": &hidden{[]*Linear{{}}},
		"the field head of nn.boxed holds layers":                    &boxed{&Linear{}},
		"the field blocks of nn.listed holds layers":                 &listed{[]any{"text", nil, &Linear{}}},
		"is a map[int]interface {}":                                  map[int]any{1: &Linear{}},
		`two parts of the model are named "a"`:                       twice{p, p},
		`the option "transent"`:                                      misspelt{},
		"map with string keys":                                       map[int]*Parameter{1: p},
		"the model is nil":                                           (*Linear)(nil),
		`"mode" is in a copy of the model`:                           Dropout{},
	} {
		nntest.Fails(t, tensor.ErrValue, func(s *ops.Scope) { Eval(s, model) }, "nn.Eval", want)
	}
}

var bare = sync.OnceValue(func() tensor.Device {
	driver.Register("bare", tensortest.BareBackend{HostFallback: true})
	device, _ := tensor.ParseDevice("bare")
	return device
})

func TestMovingAndCastingKeepValuesAndTiesAndFreeTheOldTensors(t *testing.T) {
	nntest.Run(t, func(s *ops.Scope) {
		device, onHost := bare(), tensor.CPU.Stats().InUse
		var model []any
		var before nntest.Tensors
		nntest.Run(t, func(s *ops.Scope) {
			model = []any{composite(s, new(ops.Generator)), newFamily(s)}
			To(s, model, device)
			Cast(s, model, tensor.F64)
		})
		if grown := tensor.CPU.Stats().InUse - onHost; grown > 0 {
			t.Errorf("%d bytes stayed on the host", grown)
		}
		nntest.Run(t, func(s *ops.Scope) {
			before = StateDict(s, []any{composite(s, new(ops.Generator)), newFamily(s)})
			after := StateDict(s, model)
			for name, value := range before {
				if value.DType().IsFloat() {
					before[name] = s.Cast(value, tensor.F64)
				}
				if after[name].Device() != device {
					t.Errorf("%s is on %v", name, after[name].Device())
				}
			}
			nntest.Agree(t, after, before, 0)
			if !after["0.3.weight"].SharesStorage(after["0.5.weight"]) || model[1].(*family).Mask.Device() != device {
				t.Error("a tie was cut, or a transient buffer stayed behind")
			}
		})
		if Release(model); device.Stats().InUse != 0 {
			t.Errorf("%d bytes stayed on the device", device.Stats().InUse)
		}
	})
}

func TestAMoveThatRunsOutOfMemoryMovesNothing(t *testing.T) {
	nntest.Run(t, func(s *ops.Scope) {
		model := composite(s, new(ops.Generator))
		s.Check(bare().SetMemoryLimit(200))
		defer bare().SetMemoryLimit(0)
		nntest.Fails(t, tensor.ErrMemory, func(s *ops.Scope) { To(s, model, bare()) })
		for name, value := range StateDict(s, model) {
			if value.Device() != tensor.CPU {
				t.Errorf("%s moved", name)
			}
		}
	})
}

func TestAFrozenParameterGetsNoGradient(t *testing.T) {
	nntest.Run(t, func(s *ops.Scope) {
		l := NewLinear(s, new(ops.Generator), 1, 1)
		for _, dtype := range []tensor.DType{tensor.F32, tensor.BF16} {
			ComputeIn(s, l, dtype)
			backward := func() { s.Backward(l.Forward(s, s.Full(tensor.CPU, dtype, 3, 1))) }
			Freeze(s, l.Weight)
			if backward(); l.Weight.Grad(s) != nil || l.Bias.Grad(s) == nil {
				t.Errorf("in %v the gradients are %v and %v", dtype, l.Weight.Grad(s), l.Bias.Grad(s))
			}
			Unfreeze(s, l)
			if backward(); nntest.Floats(s, l.Weight.Grad(s))[0] != 3 {
				t.Errorf("in %v, after Unfreeze, the gradient is %v", dtype, l.Weight.Grad(s))
			}
		}
	})
}

func TestAGeneratorOutlivesTheModelsThatDrawFromIt(t *testing.T) {
	nntest.Run(t, func(s *ops.Scope) {
		g := ops.NewGenerator(1)
		model := Sequential{NewLinear(s, g, 1, 1), NewDropout(g, 0.5)}
		Release(model)
		if _, err := g.State(); err != nil || model[0].(*Linear).Weight.Value(s).Err() == nil {
			t.Errorf("the generator gives %v, or the weight was not released", err)
		}
	})
}
