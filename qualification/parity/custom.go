package parity

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/ingot/ingot/kernel/emulator"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/qualification"
	"github.com/ingot/ingot/qualification/receipt"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// An Operation is one from outside ingot, described so that it can have the cases that ingot's own have.
type Operation struct {
	Name   string
	DTypes ops.DTypes // Those that its inputs may have, all alike. It must refuse any other.
	// Call returns a new contiguous tensor.
	Call func(s *ops.Scope, in ...*tensor.Tensor) *tensor.Tensor
	// Reference gives the right answer on the CPU. Nil means Call, with each step
	// run by its plain reference or its CPU method.
	Reference func(s *ops.Scope, in ...*tensor.Tensor) *tensor.Tensor

	// Inputs is how many inputs an elementwise operation takes; 0 means 1. They are
	// tried in shapes either side of each vector width, and with NaN, infinities and extremes.
	Inputs int
	// Shapes, for any other operation, has the inputs' shapes for each sample.
	Shapes [][][]int
	// Low and High bound the floats that are drawn at random. Both 0 means -8 to 8.
	Low, High float64

	// A float is right if |got - want| ≤ ULPs · ε · (|want| + Scale). With 0 ULPs it must be exact.
	ULPs, Scale float64
	// Copies is how many layout copies a call may make.
	Copies uint64
}

// Check tries an operation in each of its dtypes and ten layouts, with guard
// values round its inputs, and with inputs that it must refuse. It does so on
// the CPU, on the IR interpreter with the most and the fewest capabilities, and
// on every device found, and returns their failures.
//
// Each required backend, such as "vulkan", must be linked and have a device, so
// a machine without one fails rather than skips. The interpreter is registered as
// the backend "interpreter", and stays so.
func Check(ctx context.Context, operation Operation, require ...string) error {
	if err := registerInterpreter(); err != nil {
		return err
	}
	found, missing := tensor.Devices()
	var failures []error
	for _, backend := range require {
		if !slices.ContainsFunc(found, func(d tensor.DeviceInfo) bool { return d.Device.Backend() == backend }) {
			unknown := driver.Errorf(tensor.ErrDevice, "there is no such backend").Check("use a name such as cuda, metal, rocm or vulkan")
			failures = append(failures, fmt.Errorf("parity: the required backend %q has no device: %w", backend, cmp.Or[error](missing[backend], unknown)))
		}
	}
	options := qualification.Options{InProcess: true, Untimed: true, Rerun: func(_, name string) string {
		return fmt.Sprintf("to run it alone, give qualification.Run the operation's Workload and Options{Case: %q}", name)
	}}
	for _, d := range found {
		r, err := qualification.Run(ctx, d.Device, []qualification.Workload{operation.Workload()}, options)
		if err != nil {
			return errors.Join(append(failures, err)...)
		}
		failures = append(failures, r.Err())
	}
	return errors.Join(failures...)
}

var registerInterpreter = sync.OnceValue(func() error {
	return driver.Register("interpreter", emulator.New(emulator.Subgroup32(), emulator.Minimal()).Backend())
})

// Workload returns the cases that [Check] runs, for a receipt. It has the operation's name.
func (o Operation) Workload() qualification.Workload {
	return qualification.Workload{
		Name:  o.Name,
		Rules: receipt.Rules{Budget: receipt.Budget{Copies: o.Copies, LeakedBytes: new(int64)}},
		Generate: func(settings qualification.Settings) ([]qualification.Case, error) {
			if err := o.validate(); err != nil {
				return nil, err
			}
			return o.row().cases(settings.Depth), nil
		},
	}
}

func (o Operation) validate() error {
	most := len(operands{}.in)
	switch {
	case o.Call == nil || o.DTypes&unpacked == 0 || strings.Contains(o.Name, "/"):
		return errors.New("the operation needs a Call, DTypes, and a Name without a slash")
	case o.Inputs < 0 || o.Inputs > most:
		return fmt.Errorf("it has %d Inputs; use at most %d", o.Inputs, most)
	case !(o.Low <= o.High && o.ULPs >= 0 && o.Scale >= 0) || math.IsInf(o.High-o.Low+o.ULPs+o.Scale, 0):
		return errors.New("its Low, High, ULPs and Scale must be finite, with Low at most High and the last two not negative")
	}
	for _, shapes := range o.Shapes {
		if len(shapes) == 0 || len(shapes) > most {
			return fmt.Errorf("a sample has %d inputs; give it 1 to %d", len(shapes), most)
		}
		for _, shape := range shapes {
			elements := 1.0
			for _, size := range shape {
				elements *= float64(max(size, 1))
			}
			if elements > 1<<24 || slices.ContainsFunc(shape, func(size int) bool { return size < 0 }) {
				return fmt.Errorf("a sample has the shape %v; use sizes from 0 up, and at most 2²⁴ elements", shape)
			}
		}
	}
	return nil
}

func (o Operation) row() *op {
	return &op{
		Name: o.Name, DTypes: o.DTypes & unpacked, Primitive: true, Samples: o.samples,
		Tolerance: tolerance{ulps: o.ULPs, scale: o.Scale, anyZero: o.Scale > 0},
		Call: func(s *ops.Scope, x operands) *tensor.Tensor {
			n := len(x.in)
			for n > 1 && x.in[n-1] == nil {
				n--
			}
			if s.Exec().Reference && o.Reference != nil {
				return o.Reference(s, x.in[:n]...)
			}
			return o.Call(s, x.in[:n]...)
		},
	}
}

func (o Operation) samples(tensor.DType) (samples []sample) {
	values := wide
	if o.Low != 0 || o.High != 0 {
		values = uniform(o.Low, o.High)
	}
	for _, shapes := range o.Shapes {
		var s sample
		for _, shape := range shapes {
			s.Inputs = append(s.Inputs, in(values, shape...))
		}
		samples = append(samples, s.weighing(essential))
	}
	if len(samples) > 0 {
		return samples
	}
	n := max(o.Inputs, 1)
	// Each special value of the first input meets each of the others'.
	specials := slices.Repeat([]input{in(edges(edgeCount), edgeCount, edgeCount)}, n)
	specials[0].Fill = edges(1)
	samples = shaped(func(shape ...int) sample { return of(slices.Repeat([]input{in(values, shape...)}, n)...) })
	return append(samples, of(specials...).noted("edges").weighing(essential))
}
