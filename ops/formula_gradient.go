package ops

import (
	"slices"

	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// A mapGradient is the one kernel that gives the gradients of some inputs of a
// definition. It takes the definition's inputs, then its result, and then that result's gradient.
type mapGradient struct {
	program *driver.Program // Nil if there is nothing to compute.
	// outputs has, by input, the program's output that is its gradient, or -1 if the result's passes unchanged.
	outputs []int
	err     error
}

func (m *mapGradient) reads(operand int) bool {
	return m.program != nil && operand < len(m.program.Inputs) && m.program.Inputs[operand] != 0
}

// gradient returns the kernel for the inputs whose dtype is not 0.
func (d *definition) gradient(dtypes []tensor.DType) *mapGradient {
	key := make([]byte, len(dtypes))
	for i, dtype := range dtypes {
		key[i] = byte(dtype)
	}
	known, ok := d.gradients.Load(string(key))
	if !ok {
		// Where the result is enough, as for Relu or Tanh, the input need not be kept: the next operation keeps the result anyway.
		m := d.derive(dtypes, driver.Input(len(dtypes), d.value.DType()))
		for i := range dtypes {
			if m.reads(i) {
				m = d.derive(dtypes, Expr{})
				break
			}
		}
		known, _ = d.gradients.LoadOrStore(string(key), m)
	}
	return known.(*mapGradient)
}

func (d *definition) derive(dtypes []tensor.DType, y Expr) *mapGradient {
	n, result := len(dtypes), d.value.DType()
	m, g := &mapGradient{outputs: slices.Repeat([]int{-1}, n)}, input(n+1, result)
	var values []Expr
	for i, value := range d.value.Gradients(y, g, n) {
		if dtypes[i] != 0 && (value != g || dtypes[i] != result) {
			m.outputs[i], values = len(values), append(values, value.Cast(dtypes[i]))
		}
	}
	if len(values) > 0 {
		m.program, m.err = driver.Compile(values...)
	}
	return m
}

// recordMap records y = m(in), and saves only the operands that the derivatives read.
func (s *Scope) recordMap(m *mapOp, y *tensor.Tensor, in []*tensor.Tensor) {
	n, dtypes := len(in), make([]tensor.DType, len(in))
	for i, t := range in {
		if RequiresGrad(t) && t.DType().IsFloat() {
			dtypes[i] = t.DType()
		}
	}
	gradient, params := m.gradient(dtypes), m.bound.Params
	saved := append(append(make([]*tensor.Tensor, 0, n+1), in...), y)
	for i := range saved {
		if !gradient.reads(i) {
			saved[i] = nil
		}
	}
	s.record(m.name, y, in, func(p *pullback) {
		p.Check(gradient.err)
		var out []*tensor.Tensor
		if program := gradient.program; program != nil {
			operands := slices.Repeat(over(p.g), n+2) // It stands in for those that are not read.
			for i, t := range p.saved {
				if t != nil {
					operands[i] = t
				}
			}
			out = make([]*tensor.Tensor, len(program.Outputs))
			p.dispatchAll(&wideMap{launcher{p.outer, &driver.Map{Program: program, Params: params}}}, out, operands...)
		}
		for i, at := range gradient.outputs {
			switch {
			case !p.wants(i) || dtypes[i] == 0:
			case at < 0:
				p.give(i, p.g)
			default:
				p.give(i, out[at])
			}
		}
	}, saved...)
}

// A wideMap is a Map with any number of results, which have the shape of its last input.
type wideMap struct{ launcher }

func (m *wideMap) Infer(out, in []tensor.Spec) error {
	program := m.primitive.(*driver.Map).Program
	for i, at := range program.Outputs {
		out[i] = tensor.Spec{DType: program.Code[at].DType, Shape: in[len(in)-1].Shape}
	}
	for i, d := range program.Inputs {
		if d != 0 && (i >= len(in) || d != in[i].DType) {
			return driver.Errorf(tensor.ErrValue, "the formula reads an input that it was not given").Check("build it from its arguments alone")
		}
	}
	if len(program.Params) > len(m.primitive.(*driver.Map).Params) {
		return driver.Errorf(tensor.ErrValue, "the formula reads a parameter that it was not given").Check("build it from its arguments alone")
	}
	return nil
}
