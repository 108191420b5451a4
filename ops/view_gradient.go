package ops

import (
	"cmp"
	"slices"
	"sync"

	"github.com/ingot/ingot/internal/history"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// viewGradient is the rule of every view, given its layout within a row-major input.
func viewGradient(within driver.Layout) rule {
	return func(p *pullback) {
		l, shape := within, p.shape(0)
		l.Shape = slices.Clone(l.Shape)
		for d, stride := range l.Strides {
			if stride == 0 {
				l.Shape[d] = 1
			}
		}
		g := p.sumTo(p.g, l.Shape)
		if l.MayRepeat() { // Windows overlap.
			positions := p.window(p.countUp(viewOp, g.Device(), lenOf(shape)), l)
			p.IndexAddInPlace(p.View(p.total(0), -1), 0, p.reshaped(positions, -1), p.reshaped(g, -1))
			return
		}
		if l.Len() == lenOf(shape) { // The same elements in another order and shape.
			order := dimsInOrder(len(l.Shape))
			slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(l.Strides[b], l.Strides[a]) })
			if whole, err := p.Permute(g, order...).View(shape...); err == nil {
				p.give(0, p.Own(whole, nil))
				return
			}
		}
		// The parts of a Split fill one buffer between them.
		p.AddInPlace(p.window(p.total(0), l), g)
	}
}

// window returns the view that has layout l within the contiguous x.
func (s *Scope) window(x *tensor.Tensor, l driver.Layout) *tensor.Tensor {
	return s.Own(s.Narrow(s.View(x, -1), 0, l.Offset, l.Span()).AsStrided(l.Shape, l.Strides))
}

// memoryGradient is the rule of the vector that is all the memory which an input of layout l spans.
func memoryGradient(l driver.Layout) rule {
	return func(p *pullback) {
		if l.MayRepeat() {
			p.Check(driver.Errorf(tensor.ErrLayout, "it was taken by strides from %v with strides %v, which holds one element several times", l.Shape, l.Strides).
				Check("make the leaf of a Copy"))
		}
		p.give(0, p.window(p.packed(p.g), driver.Layout{Shape: l.Shape, Strides: l.Strides}))
	}
}

func copyGradient(p *pullback) {
	g, device := p.g, p.node.inputs[0].target().device
	if g.Device() != device && !g.Operand().IsDense() {
		g = p.Copy(g)
	}
	p.give(0, p.Transfer(g, device))
}

// rewrite is a recorded write in place. It computes the new values out of place,
// which records their gradient, and then copies them to dst.
func (s *Scope) rewrite(op string, dst *tensor.Tensor, compute func() *tensor.Tensor) {
	s.check(op, dst.Err())
	s.check(op, writable(dst))
	s.compose(op, func() *tensor.Tensor {
		s.doomed = dst
		defer func() { s.doomed = nil }()
		y := compute()
		s.NoGrad(func() { s.write(s.identity(op, y.DType()), dst, y) })
		if isReal(dst.DType()) {
			overwritten(op, dst, sourceOf(y))
		}
		return nil
	})
}

func writable(dst *tensor.Tensor) error {
	switch v := variableOf(dst); {
	case v == nil:
	case v.family().leaf:
		return driver.Errorf(tensor.ErrValue, "the destination is a leaf, or a view of one").
			Check("update a leaf under NoGrad; otherwise use the form that returns a new tensor")
	case v.family().layout.MayRepeat():
		return driver.Errorf(tensor.ErrLayout, "the destination is a view of a tensor that holds one element several times").Check("copy that first")
	}
	return nil
}

// founding guards the making of a storage's variable.
var founding sync.Mutex

// baseOf returns the base of dst's family. For a tensor without one, that is its whole storage.
func baseOf(dst *tensor.Tensor) *variable {
	founding.Lock()
	defer founding.Unlock()
	if v := variableOf(dst); v != nil {
		return v.family()
	}
	slots, layout := history.Open(dst.History()), layoutOf(dst)
	if n := slots.Bytes / dst.DType().Size(); layout.Len() != n {
		layout = driver.RowMajor(n)
	}
	v := newVariable(layout, nil, edge{})
	slots.Storage.Set(&v.Record)
	return v
}

// overwritten records that dst now has the values which came from source, whose hold it takes over.
func overwritten(op string, dst *tensor.Tensor, source edge) {
	base := baseOf(dst)
	base.mu.Lock()
	defer base.mu.Unlock()
	if !base.describes(dst) && (source.node != nil || base.source.node != nil) {
		whole := result{Spec: tensor.Spec{DType: dst.DType(), Shape: base.layout.Shape}, device: dst.Device()}
		n := newNode(op, []edge{base.source.held(), source}, whole)
		n.rule, source = patchGradient(base.layout, layoutOf(dst)), edge{node: n}
	}
	base.writes++
	base.resource(source)
}

// patchGradient is the rule of a base, input 0, with input 1 written over a part of it.
func patchGradient(whole, part driver.Layout) rule {
	part.Offset, whole.Offset = part.Offset-whole.Offset, 0
	return func(p *pullback) {
		memory := p.Zeros(p.g.Device(), p.g.DType(), whole.Span())
		all, patch := p.window(memory, whole), p.window(memory, part)
		p.CopyInto(all, p.g)
		if p.wants(1) {
			p.give(1, p.Copy(patch))
		}
		if p.wants(0) {
			p.FillInPlace(patch, 0)
			p.give(0, all)
		}
	}
}
