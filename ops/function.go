package ops

import (
	"slices"

	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// A Function is an operation with a gradient of its own. It is for a kernel that
// is dispatched directly, or a composition whose gradient has a better form.
// Neither of its functions is recorded.
type Function struct {
	Name string
	// Forward returns the results, and the tensors that Backward needs, of which any may be nil.
	// It must not write its inputs.
	Forward func(s *Scope, in []*tensor.Tensor) (out, saved []*tensor.Tensor)
	// Backward is given the gradient of each result: zeros if none arrived, and nil for one that is no float.
	// It returns one for each input, of that input's device, dtype and shape, or nil where none is wanted.
	// It must not write its arguments.
	Backward func(s *Scope, saved, grads []*tensor.Tensor, wanted []bool) []*tensor.Tensor
}

// Apply returns f's results for the inputs, of which any may be nil. A result that
// shares an input's storage is copied if it is recorded.
func (s *Scope) Apply(f *Function, in ...*tensor.Tensor) []*tensor.Tensor {
	if f == nil || f.Forward == nil || f.Backward == nil {
		s.check("ops.Apply", driver.Errorf(tensor.ErrValue, "the function lacks a Forward or a Backward").Check("give it both"))
	}
	var out, saved []*tensor.Tensor
	recorded, mark := s.records(in...), len(s.owned)
	s.NoGrad(func() {
		out, saved = f.Forward(s, slices.Clone(in))
		for _, t := range append(provided(slices.Clone(saved)...), out...) {
			s.check(f.Name, t.Err())
		}
		out = slices.Clone(out)
		for i, y := range out {
			// A write in place through one name would otherwise go unrecorded under the other.
			if recorded && (slices.ContainsFunc(in, y.SharesStorage) || slices.ContainsFunc(out[:i], y.SharesStorage)) {
				out[i] = s.Copy(y)
			} else {
				out[i] = s.viewOfAll(f.Name, y)
			}
		}
	})
	if recorded {
		count := len(saved)
		s.recordAll(f.Name, out, in, func(p *pullback) { f.pullBack(p, count) }, saved)
	}
	for _, y := range out { // As in a Block, all else is released.
		s.disown(y, mark)
	}
	s.releaseFrom(mark)
	s.owned = append(s.owned, out...)
	return out
}

func (f *Function) pullBack(p *pullback, saved int) {
	grads, wanted := slices.Clone(p.gs), make([]bool, len(p.node.inputs))
	for i := range grads {
		switch r := &p.node.results[i]; {
		case grads[i] != nil:
			grads[i] = p.Own(grads[i].Share())
		case r.DType.IsFloat():
			grads[i] = p.Zeros(r.device, r.DType, r.Shape...)
		}
	}
	for i := range wanted {
		wanted[i] = p.wants(i)
	}
	given := f.Backward(p.Scope, append(p.saved, make([]*tensor.Tensor, saved-len(p.saved))...), grads, slices.Clone(wanted))
	if len(given) != len(wanted) {
		p.Check(driver.Errorf(tensor.ErrValue, "Backward returned %d gradients for %d inputs", len(given), len(wanted)).Check("return one for each, with nil where none is wanted"))
	}
	for i, g := range given {
		if !wanted[i] || g == nil {
			continue
		}
		p.Check(g.Err())
		if to := p.node.inputs[i].target(); g.Device() != to.device || g.DType() != to.DType || !slices.Equal(g.Shape(), to.Shape) {
			p.Check(driver.Errorf(tensor.ErrShape, "Backward returned %v %v on %v for input %d, which is %v %v on %v", g.DType(), g.Shape(), g.Device(), i, to.DType, to.Shape, to.device).
				Check("sum over the dimensions that were broadcast, and undo any cast or move"))
		}
		p.give(i, g)
	}
}
