package onnx

import (
	"errors"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/ingot/ingot/graph"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// A Model is an ONNX file that is ready to run on one device. It is safe for concurrent use.
type Model struct {
	info       Info
	device     tensor.Device
	main       *block
	symbols    []*symbol
	attributes list // The tensors among its nodes'.

	skeleton *graph.DynamicSkeleton
	eager    atomic.Bool // It was asked for, or the elements of an input decide a shape or a branch.
	released atomic.Bool
}

// Info describes m. Its maps and slices must not be changed.
func (m *Model) Info() Info {
	if m == nil {
		return Info{}
	}
	return m.info
}

// Run returns the outputs for the inputs, both by name. An input is on the model's device, or on
// the CPU, from where it is uploaded. The outputs are on the model's device, and belong to the scope.
//
// The first run with each shape of the inputs builds a skeleton, and later ones replay it. If the
// elements of an input decide a shape or a branch, there can be none, and each node runs by itself.
func (m *Model) Run(s *ops.Scope, inputs map[string]*tensor.Tensor) map[string]*tensor.Tensor {
	results, err := m.run(s.Exec(), inputs)
	s.Check(driver.InOp("onnx.Model.Run", err))
	outputs := make(map[string]*tensor.Tensor, len(results))
	for i, t := range results {
		outputs[m.info.Outputs[i].Name] = s.Own(t, nil)
	}
	return outputs
}

func (m *Model) run(x *tensor.Exec, inputs map[string]*tensor.Tensor) (out list, err error) {
	switch {
	case m == nil || m.skeleton == nil:
		return nil, malformed("there is no model").Check("get one from onnx.Load")
	case m.released.Load():
		return nil, driver.Errorf(tensor.ErrMemory, "the model is used after release").Because(tensor.ErrReleased).Check("release it after its last run")
	}
	in, err := m.bind(inputs)
	if err != nil {
		return nil, err
	}
	by := func(f graph.Func) (list, error) { return under(*x, func(s *ops.Scope) list { return f(s, in...) }) }
	if !m.eager.Load() {
		if out, err = by(m.skeleton.Run); errors.Is(err, tensor.ErrTracing) && !x.Traces() {
			m.eager.Store(true)
		}
	}
	if out == nil && m.eager.Load() {
		out, err = by(m.evaluate)
	}
	if errors.Is(err, tensor.ErrShape) {
		if cause := m.disagreement(in); cause != nil {
			return nil, cause.Because(err)
		}
	}
	return out, err
}

// bind returns the inputs in the model's order, having checked them against what it declares.
func (m *Model) bind(inputs map[string]*tensor.Tensor) (in list, _ error) {
	for _, name := range slices.Sorted(maps.Keys(inputs)) {
		if !slices.ContainsFunc(m.info.Inputs, func(p Port) bool { return p.Name == name }) {
			return nil, malformed("the model has no input named %q", name).Check("it takes %s", listPorts(m.info.Inputs))
		}
	}
	for _, p := range m.info.Inputs {
		t := inputs[p.Name]
		switch {
		case t == nil:
			return nil, malformed("the input %q is missing", p.Name).Check("the model takes %s", listPorts(m.info.Inputs))
		case t.Err() != nil:
			return nil, malformed("the input %q: %s", p.Name, detail(t.Err())).Because(t.Err()).Check("keep it until the run has ended")
		case t.Device() != m.device && t.Device() != tensor.CPU:
			return nil, driver.Errorf(tensor.ErrDevice, "the input %q is on %v, and the model on %v", p.Name, t.Device(), m.device).Check("move it, or load the model there")
		case p.DType.Valid() && t.DType() != p.DType:
			return nil, driver.Errorf(tensor.ErrDType, "the input %q is %v, and the model takes %v", p.Name, t.DType(), p).Check("nothing is cast implicitly; cast it to %v", p.DType)
		case p.Shape != nil && !slices.EqualFunc(p.Shape, t.Shape(), func(d Dim, size int) bool { return d.Size < 0 || d.Size == size }):
			return nil, driver.Errorf(tensor.ErrShape, "the input %q is %v, and the model takes %v", p.Name, t.Shape(), p).Check("give it that shape, or export the model with dynamic dimensions")
		}
		in = append(in, t)
	}
	return in, nil
}

// disagreement finds a dimension's name that has two sizes. That explains a failure
// but is not one by itself, since exporters give one name to sizes that may differ.
func (m *Model) disagreement(in list) *tensor.Error {
	type place struct{ input, size int }
	first := map[string]place{}
	for i, p := range m.info.Inputs {
		for d, dim := range p.Shape {
			size := in[i].Dim(d)
			if earlier, seen := first[dim.Name]; !seen {
				first[dim.Name] = place{i, size}
			} else if dim.Name != "" && earlier.size != size {
				return driver.Errorf(tensor.ErrShape, "%q is %d in the input %q and %d in %q", dim.Name, earlier.size, m.info.Inputs[earlier.input].Name, size, p.Name).
					Check("the model takes %s", listPorts(m.info.Inputs))
			}
		}
	}
	return nil
}

// Plans shows what runs, for each shape of the inputs that has a skeleton, starting with the one used last.
func (m *Model) Plans() []*graph.Plan {
	if m == nil {
		return nil
	}
	return m.skeleton.Plans()
}

// Release frees the weights and the skeletons. It may be repeated; running m is then an error.
func (m *Model) Release() {
	if m == nil {
		return
	}
	m.released.Store(true)
	m.skeleton.Release()
	for _, v := range m.symbols {
		if v.weight != nil {
			v.weight.release()
		}
	}
	releaseAll(m.attributes)
}
