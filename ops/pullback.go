package ops

import (
	"slices"

	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// A pullback is one run of a node's rule. Its scope records nothing, and releases
// what the rule makes. The rule must not write the tensors that it is handed.
type pullback struct {
	*Scope
	g     *tensor.Tensor   // The gradient of the first result, with any strides.
	gs    []*tensor.Tensor // Those of all the results; nil where none arrived.
	saved []*tensor.Tensor

	pass  *pass
	node  *node
	given []*tensor.Tensor // By input; the pass releases them.
	added bool             // The rule added to [pullback.total] instead.
}

func (p *pullback) run() *tensor.Tensor {
	p.load()
	// Nothing flows from an empty result or to an empty input, so no rule has to think of either.
	flows := slices.ContainsFunc(p.gs, func(g *tensor.Tensor) bool { return g.Len() > 0 })
	busy := false
	for i, in := range p.node.inputs {
		switch {
		case flows && p.wants(i):
			busy = true
		case in.node != nil && p.pass.visits[in.node].wanted():
			p.give(i, p.Zeros(in.target().device, in.target().DType, p.shape(i)...))
		}
	}
	if !busy {
		return nil
	}
	if p.node.rule == nil {
		p.Check(driver.Errorf(tensor.ErrCapability, "the operation has none").Check("give it one with an ops.Function, or Detach its inputs"))
	}
	p.node.rule(p)
	for i, g := range p.given {
		if g == nil && p.wants(i) && !p.added {
			p.Check(driver.Errorf(tensor.ErrCapability, "the operation has none for its operand %d, of %v", i, p.shape(i)).Check("Detach that operand"))
		}
		if g != nil && p.anomalies {
			p.needFinite(i, g)
		}
	}
	return nil
}

// load takes handles to what the node saved, which is then freed along with the rule's temporaries.
func (p *pullback) load() {
	n := p.node
	kept := func() *savings {
		n.mu.Lock()
		defer n.mu.Unlock()
		if n.spent {
			p.Check(driver.Errorf(tensor.ErrValue, "an earlier backward pass has released what it saved").Because(tensor.ErrReleased).
				Check("set RetainGraph in that pass, or compute the result again"))
		}
		switch {
		case n.saved == nil:
		case n.saved.segment != nil:
			n.saved.segment.holds.Add(1)
			return n.saved
		default:
			for _, t := range n.saved.tensors {
				p.saved = append(p.saved, p.restore(t))
			}
		}
		return nil
	}()
	if kept != nil {
		defer kept.segment.drop()
		p.saved = p.pass.recompute(n, kept)
	}
	if !p.pass.retain {
		n.spend()
	}
}

func (p *pullback) needFinite(i int, g *tensor.Tensor) {
	var finite [1]bool
	p.Check(tensor.Download(&p.exec, finite[:], p.All(p.IsFinite(g), AllDims)))
	if !finite[0] {
		p.Check(driver.Errorf(tensor.ErrValue, "it is NaN or infinite for operand %d, of %v", i, g.Shape()).
			Check("check that operand for values outside the operation's domain, even those that a Where drops later"))
	}
}

// wants reports whether the rule is to give input i a gradient.
func (p *pullback) wants(i int) bool {
	in := p.node.inputs[i]
	return in.node != nil && p.pass.visits[in.node].wanted() && lenOf(in.target().Shape) > 0
}

// shape returns the shape of an input that needs a gradient. It must not be written.
func (p *pullback) shape(i int) []int { return p.node.inputs[i].target().Shape }

// give hands input i its gradient, summed over any dimensions along which that input was broadcast, and in its dtype.
func (p *pullback) give(i int, g *tensor.Tensor) {
	to := p.node.inputs[i].target()
	if g = p.sumTo(g, to.Shape); g.DType() != to.DType {
		g = p.Cast(g, to.DType)
	}
	p.given[i] = p.alias(g)
}

// total returns the contiguous sum of what the only input has been given by other nodes, for the rule to add to.
func (p *pullback) total(i int) *tensor.Tensor {
	in := p.node.inputs[i]
	total := &p.pass.visits[in.node].gradients[in.result]
	switch to := in.target(); {
	case *total == nil:
		p.pass.replace(total, p.Zeros(to.device, to.DType, to.Shape...))
	case !isSpare(*total) || !(*total).IsContiguous():
		p.pass.replace(total, p.Copy(*total))
	}
	p.added = true
	return *total
}

// sumTo undoes the broadcasting of a shape to g's.
func (s *Scope) sumTo(g *tensor.Tensor, shape []int) *tensor.Tensor {
	var dims []int
	own := g.Operand().Shape
	for d, size := range own {
		if from := d - len(own) + len(shape); size != 1 && (from < 0 || shape[from] == 1) {
			dims = append(dims, d)
		}
	}
	if dims != nil {
		g = s.Sum(g, Over(dims...))
	}
	return s.viewAs(g, shape)
}

// reshaped is Reshape for a gradient, whose strides the user did not choose and
// cannot mend. Where they allow no view, packing it is part of the rule's work.
func (s *Scope) reshaped(g *tensor.Tensor, shape ...int) *tensor.Tensor {
	if view, err := g.View(shape...); err == nil {
		return s.ownView(view, nil)
	}
	return s.View(s.Copy(g), shape...)
}

// packed is Contiguous in the same sense.
func (s *Scope) packed(g *tensor.Tensor) *tensor.Tensor {
	if g.IsContiguous() {
		return g
	}
	return s.Copy(g)
}

// compute is evaluate for a rule, whose name the errors carry.
func (p *pullback) compute(f *formula, result tensor.DType, in []*tensor.Tensor, numbers ...float64) *tensor.Tensor {
	scalars := make([]driver.Scalar, len(numbers))
	for i, number := range numbers {
		scalars[i] = p.scalar(p.outer, p.g.DType(), number)
	}
	return p.evaluate(p.outer, f, result, in, scalars...)
}

// fused runs a primitive whose result is like its first input.
func (p *pullback) fused(primitive driver.Primitive, in ...*tensor.Tensor) *tensor.Tensor {
	return p.dispatch(newCall(p.outer, primitive, in[0].DType(), in[0].Shape()), in...)
}

// fold reduces f of the inputs, as values that are never stored, to a shape that
// broadcasts to the first's. The result has the dtype that gradients are computed in.
func (p *pullback) fold(how driver.ReduceOp, f *formula, shape []int, in []*tensor.Tensor) *tensor.Tensor {
	rank, d := in[0].Rank(), p.g.DType().Compute()
	for i, t := range in {
		in[i] = p.viewAs(t, append(ones(rank-t.Rank()), t.Shape()...))
	}
	before := &p.bind(p.outer, f, d, in, nil).bound
	return p.dispatch(newCall(p.outer, &driver.Reduce{Op: how, Before: before}, d, append(ones(rank-len(shape)), shape...)), in...)
}
