package ops

import (
	"slices"
	"sync/atomic"

	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// Checkpoint returns f of the inputs, like [Scope.Block], but saves nothing that f
// computes. The backward pass calls f again for that, which trades time for memory.
//
// F must do the same both times, with the scope that it is given. It may use
// parameters that it captures, but a tensor that could be released by then must be
// one of the inputs. Generators repeat their draws, and [Scope.BatchNormTraining]
// updates its statistics once; any other effect of f happens twice.
// A Checkpoint within another is a plain call.
func (s *Scope) Checkpoint(f func(s *Scope, in ...*tensor.Tensor) *tensor.Tensor, inputs ...*tensor.Tensor) *tensor.Tensor {
	const op = "ops.Checkpoint"
	if f == nil {
		s.check(op, driver.Errorf(tensor.ErrValue, "the function is nil").Check("pass one"))
	}
	if !s.exec.NoGrad && s.segment == nil && s.replay == nil {
		g := &segment{f: f}
		g.holds.Store(1)
		defer g.drop()
		for _, x := range inputs {
			in := segmentInput{recorded: RequiresGrad(x), first: slices.Index(inputs, x)}
			if x != nil {
				s.check(op, x.Err())
				in.savedTensor = savedTensor{s.alias(x), x.Version()}
			}
			g.inputs = append(g.inputs, in)
		}
		s.segment = g
		defer func() { s.segment = nil }()
	}
	return s.Block(func() *tensor.Tensor { return f(s, inputs...) })
}

// A segment is what it takes to run a checkpointed function again. The nodes that need that hold it.
type segment struct {
	f      func(*Scope, ...*tensor.Tensor) *tensor.Tensor
	inputs []segmentInput
	draws  []*tensor.Tensor // The generator's state at each.
	savers int              // How many nodes would have saved something.
	holds  atomic.Int64
}

type segmentInput struct {
	savedTensor
	recorded bool
	first    int // The first input that is the same handle, which the function can tell.
}

func (g *segment) enrol(kept *savings) {
	kept.segment, kept.position = g, g.savers
	g.savers++
	g.holds.Add(1)
}

func (g *segment) noteDraw(s *Scope, state *tensor.Tensor) {
	g.draws = append(g.draws, s.alias(s.Copy(state)))
}

func (g *segment) drop() {
	if g.holds.Add(-1) == 0 {
		for _, in := range g.inputs {
			in.handle.Release()
		}
		releaseAll(g.draws)
	}
}

// A replay is a segment's second run, with what each of its nodes saved.
type replay struct {
	*segment
	drawn   int
	ops     []string
	savings []*savings
}

func (r *replay) nextDraw(s *Scope) *tensor.Tensor {
	if r.drawn++; r.drawn > len(r.draws) {
		s.Check(diverged())
	}
	return r.draws[r.drawn-1]
}

func (r *replay) release() {
	for _, kept := range r.savings {
		kept.release()
	}
}

func diverged() error {
	return driver.Errorf(tensor.ErrValue, "a function given to Checkpoint ran other operations the second time").
		Check("it must depend only on its inputs and on what does not change before the backward pass")
}

// recompute returns the tensors that n would have saved in place of stubs.
func (p *pass) recompute(n *node, stubs *savings) (saved []*tensor.Tensor) {
	r := p.replays[stubs.segment]
	if r == nil {
		r = &replay{segment: stubs.segment}
		p.replays[stubs.segment] = r
		p.Block(func() *tensor.Tensor { return r.run(p.Scope) })
	}
	if len(r.savings) != r.savers || r.ops[stubs.position] != n.op || len(r.savings[stubs.position].tensors) != len(stubs.tensors) {
		p.Check(diverged())
	}
	kept := r.savings[stubs.position]
	defer kept.release()
	for i, t := range kept.tensors {
		t.version = stubs.tensors[i].version
		saved = append(saved, p.restore(t))
	}
	return saved
}

func (r *replay) run(s *Scope) *tensor.Tensor {
	in := make([]*tensor.Tensor, len(r.inputs))
	for i, x := range r.inputs {
		// The same inputs must need gradients, for the same tensors to be saved.
		switch {
		case x.first < i:
			in[i] = in[x.first]
		case x.recorded:
			in[i] = s.Leaf(s.restore(x.savedTensor))
		case x.handle != nil:
			in[i] = s.Detach(s.restore(x.savedTensor))
		}
	}
	defer s.suspend()()
	s.exec.NoGrad, s.replay = false, r
	r.f(s, in...)
	return nil
}
