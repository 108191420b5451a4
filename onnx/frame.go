package onnx

import (
	"fmt"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// A frame is one pass through a model's steps, which runs them or, under a trace, records them.
//
// A value that follows from weights and shapes alone is known. It is computed on
// the host at once, so a trace holds only the steps that depend on the inputs' elements.
type frame struct {
	exec   tensor.Exec
	device tensor.Device
	values []value  // By symbol. The frame has a handle to each.
	items  []*value // Of all the sequences there have been, which so can share them.
}

type value struct {
	tensor *tensor.Tensor
	known  bool
	placed *tensor.Tensor // A copy on the device, if the tensor is elsewhere and a kernel has needed it.
	items  []*value       // Not nil for a sequence, which has no tensor. The slice is never written.
}

// under calls f in a scope with the settings x. The caller releases the results.
func under(x tensor.Exec, f func(*ops.Scope) list) (results list, err error) {
	err = ops.Run(x.Context, func(s *ops.Scope) error {
		*s.Exec() = x
		for _, t := range f(s) {
			results = append(results, s.Keep(t))
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return results, nil
}

// evaluate is the model as a [graph.Func].
func (m *Model) evaluate(s *ops.Scope, in ...*tensor.Tensor) (out list) {
	f := &frame{exec: *s.Exec(), device: m.device, values: make([]value, len(m.symbols))}
	defer func() {
		for i := range f.values {
			f.values[i].release()
		}
		for _, item := range f.items {
			item.release()
		}
	}()
	if f.exec.Traces() { // A copy that fusion makes needless is no fault, and a strict run refuses any that remains.
		f.exec.Strict = false
	}
	taken := map[*tensor.Storage]bool{}
	for i, v := range m.main.in {
		s.Check(f.share(v, value{tensor: in[i]}))
		taken[in[i].Storage()] = true
	}
	s.Check(f.block(m.main))
	for _, v := range m.main.out {
		t, err := f.onDevice(v)
		s.Check(err)
		// A result must not be a view of a weight, an input or another result, since the caller may write it.
		if !f.exec.Traces() || t.Storage().Promise() == nil || taken[t.Storage()] || t.Operand().MayRepeat() {
			out = append(out, s.Copy(t))
		} else {
			out, taken[t.Storage()] = append(out, s.Own(t.Share())), true
		}
	}
	return out
}

func (v *value) release() {
	v.tensor.Release()
	v.placed.Release()
	*v = value{}
}

// share returns v with a handle of its own.
func (v value) share() (value, error) {
	if v.items != nil {
		return v, nil
	}
	t, err := v.tensor.Share()
	return value{tensor: t, known: v.known}, err
}

// get returns a symbol's value, which is empty for an input left out.
func (f *frame) get(v *symbol) value {
	switch {
	case v == nil:
		return value{known: true}
	case v.weight != nil:
		return value{tensor: v.weight.tensor, known: v.weight.tensor.Device() == tensor.CPU}
	}
	return f.values[v.id]
}

// set takes over a handle.
func (f *frame) set(v *symbol, t *tensor.Tensor, known bool) {
	f.values[v.id].release()
	f.values[v.id] = value{tensor: t, known: known}
}

// share is set for a value that remains another's.
func (f *frame) share(v *symbol, from value) error {
	own, err := from.share()
	f.values[v.id].release()
	f.values[v.id] = own
	return err
}

// onDevice returns a symbol's value for a kernel to read. The handle is the frame's or the model's.
func (f *frame) onDevice(v *symbol) (*tensor.Tensor, error) {
	switch value := f.get(v); {
	case value.items != nil:
		return nil, errSequence()
	case value.tensor == nil || value.tensor.Device() == f.device:
		return value.tensor, nil
	case v.weight != nil:
		return v.weight.on(f.exec.Context, f.device)
	}
	return f.place(&f.values[v.id])
}

func errSequence() error {
	return malformed("a sequence is given where a tensor belongs").Check("export the model again")
}

// place is onDevice for a tensor that is the frame's.
func (f *frame) place(own *value) (_ *tensor.Tensor, err error) {
	if own.tensor.Device() == f.device {
		return own.tensor, nil
	}
	x := f.exec
	if own.known {
		x.Recorder = nil
	}
	if own.placed == nil {
		own.placed, err = place(x, own.tensor, f.device)
	}
	return own.placed, err
}

func (f *frame) block(b *block) error {
	for _, s := range b.steps {
		var err error
		switch {
		case s.is("If"):
			err = f.branch(s)
		case s.is("Loop"):
			err = f.loop(s)
		case s.call != nil && s.call.operator.run == nil:
			err = f.sequence(s)
		case s.is("Identity") && f.get(s.input(0)).items != nil:
			err = f.share(s.out[0], f.get(s.in[0]))
		default:
			err = f.step(s)
		}
		if err != nil {
			return inNode(s.info, err)
		}
		if !f.exec.Traces() { // A fusion looks back at any earlier value, and in a trace they take no memory.
			for _, v := range s.last {
				f.values[v.id].release()
			}
		}
	}
	return nil
}

// inNode puts a node in front of what err says.
func inNode(n NodeInfo, err error) error {
	if _, ok := err.(*tensor.Error); ok {
		return driver.Within(n.String(), err)
	}
	return fmt.Errorf("%v: %w", n, err)
}

func (f *frame) step(s *step) (err error) {
	in, fixed, known := make(list, len(s.in)), make([]bool, len(s.in)), s.custom == nil
	for i, v := range s.in {
		value := f.get(v)
		if value.items != nil {
			return errSequence()
		}
		in[i], fixed[i] = value.tensor, value.known
		known = known && (value.known || s.roles[i] == measured)
	}
	x := onHost(&f.exec)
	if !known {
		x = f.exec
		for i := 0; i < len(in) && err == nil; i++ {
			if s.roles[i] == computed {
				in[i], err = f.onDevice(s.in[i])
			}
		}
		if err != nil {
			return err
		}
	}
	out, err := under(x, func(scope *ops.Scope) list {
		if s.custom == nil {
			return s.call.apply(scope, in, fixed)
		}
		out := s.custom(scope, s.node, in...)
		if len(out) < len(s.out) {
			scope.Check(malformed("the registered operator returned %d tensors", len(out)).Check("return the node's %d outputs", len(s.out)))
		}
		return out[:len(s.out)]
	})
	for i, t := range out {
		f.set(s.out[i], t, known)
	}
	if err == nil && !known && s.custom == nil && f.exec.Traces() {
		f.fuse(s)
	}
	return err
}
