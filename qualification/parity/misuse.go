package parity

import (
	"fmt"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/qualification"
	"github.com/ingot/ingot/tensor"
)

// A misuse replaces one input of a valid call with something that must be refused.
type misuse struct {
	name    string
	input   int
	replace func(s *ops.Scope, x *tensor.Tensor) *tensor.Tensor // It returns x if the misuse cannot arise on x's device.
	want    error
}

// misuses returns a case for the mistakes that every operation must refuse,
// made with each input of the row's first sample.
func (o *op) misuses() []qualification.Case {
	d := o.usual()
	valid := check{o, d, o.Samples(d)[0], contiguous}
	if len(valid.sample.Inputs) == 0 {
		return o.wrongResults(valid)
	}
	list := []misuse{{"nil", 0, func(*ops.Scope, *tensor.Tensor) *tensor.Tensor { return nil }, tensor.ErrValue}}
	for i, input := range valid.sample.Inputs {
		if input.Fill == nil {
			continue
		}
		list = append(list, misuse{"released", i, released, tensor.ErrReleased})
		if i > 0 {
			list = append(list, misuse{"on the CPU", i, onCPU, tensor.ErrDevice})
		}
		if i > 0 && !o.Mixes {
			list = append(list, misuse{"i8", i, retyped(tensor.I8), tensor.ErrDType})
		}
	}
	for _, other := range each(unpacked &^ o.DTypes) {
		if !d.IsQuantized() { // Otherwise these are another row's.
			list = append(list, misuse{other.String(), 0, retyped(other), tensor.ErrDType})
		}
	}
	if o.Effect != nil && o.Effect(operands{}) == inPlace {
		list = append(list, misuse{"expanded", 0, repeated, tensor.ErrLayout})
	}
	return []qualification.Case{{Name: o.Name + "/misuse", Run: func(t *qualification.Trial) error {
		for _, m := range list {
			if err := m.try(t, valid); err != nil {
				return fmt.Errorf("with input %d %s: %w", m.input, m.name, err)
			}
		}
		return nil
	}}}
}

// wrongResults is misuses for an operation without inputs, which is asked for dtypes that it does not make.
func (o *op) wrongResults(valid check) []qualification.Case {
	return []qualification.Case{{Name: o.Name + "/misuse", Run: func(t *qualification.Trial) error {
		for _, d := range append(each(unpacked&^o.DTypes), 0, tensor.Q8_0) {
			y, err := valid.call(t, operands{args: valid.sample.Args, device: t.Device, dtype: d})
			y.Release()
			if err := t.Refused(err, tensor.ErrDType); err != nil {
				return fmt.Errorf("asked for %v: %w", d, err)
			}
		}
		return nil
	}}}
}

func (m misuse) try(t *qualification.Trial, c check) error {
	return ops.Run(t.Context, func(s *ops.Scope) error {
		g := c.stage(s, t.Device, c.place())
		x := g.operands
		if x.in[m.input] = m.replace(s, g.in[m.input]); x.in == g.in {
			return nil
		}
		y, err := c.call(t, x)
		y.Release()
		s.Check(t.Refused(err, m.want))
		s.Check(t.Require(g.memory[0].Version() == 0, "a refused call raised the version"))
		return g.intact(false)
	})
}

func released(s *ops.Scope, x *tensor.Tensor) *tensor.Tensor {
	x = s.Own(x.Share())
	x.Release()
	return x
}

func onCPU(s *ops.Scope, x *tensor.Tensor) *tensor.Tensor {
	if x.Device() == tensor.CPU {
		return x
	}
	return s.To(x, tensor.CPU)
}

func retyped(d tensor.DType) func(*ops.Scope, *tensor.Tensor) *tensor.Tensor {
	return func(s *ops.Scope, x *tensor.Tensor) *tensor.Tensor {
		return s.Own(tensor.FromBytes(x.Device(), make([]byte, d.Bytes(x.Len())), d, x.Shape()...))
	}
}

func repeated(s *ops.Scope, x *tensor.Tensor) *tensor.Tensor {
	return s.Expand(s.Narrow(x, 0, 0, 1), x.Shape()...)
}
