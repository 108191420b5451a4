package ops

import (
	"cmp"
	"context"
	"slices"

	"github.com/ingot/ingot/internal/history"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// BackwardOptions are the settings of a backward pass.
type BackwardOptions struct {
	// Seed is the gradient of y itself, with y's device, dtype and shape. Nil means 1, for a y of one element.
	Seed *tensor.Tensor
	// RetainGraph keeps the saved tensors, so that another pass can follow.
	RetainGraph bool
	// AllowUnused makes [Scope.GradientsWith] give nil, not an error, for an input that y does not depend on.
	AllowUnused bool
}

// Backward adds the gradient of loss, which has one element, to the [Scope.Grad]
// of each leaf that it depends on. It releases the tensors that each operation
// saved as it passes that operation. If it fails on the way, no leaf has changed.
//
// The pass itself is not recorded: there are no gradients of gradients.
func (s *Scope) Backward(loss *tensor.Tensor) {
	s.backward("ops.Backward", loss, nil, BackwardOptions{})
}

// BackwardWith is [Scope.Backward] for a y of any shape.
func (s *Scope) BackwardWith(y *tensor.Tensor, options BackwardOptions) {
	s.backward("ops.BackwardWith", y, nil, options)
}

// Gradients returns the gradient of loss for each of the inputs, which need not
// be leaves. It changes no [Scope.Grad], and runs only what lies between the two.
// Each result is contiguous, in storage of its own.
func (s *Scope) Gradients(loss *tensor.Tensor, inputs ...*tensor.Tensor) []*tensor.Tensor {
	return s.gradients("ops.Gradients", loss, inputs, BackwardOptions{})
}

// GradientsWith is [Scope.Gradients] for a y of any shape.
func (s *Scope) GradientsWith(y *tensor.Tensor, inputs []*tensor.Tensor, options BackwardOptions) []*tensor.Tensor {
	return s.gradients("ops.GradientsWith", y, inputs, options)
}

func (s *Scope) gradients(op string, y *tensor.Tensor, inputs []*tensor.Tensor, options BackwardOptions) []*tensor.Tensor {
	if s.check(op, y.Err()); len(inputs) == 0 {
		s.check(op, driver.Errorf(tensor.ErrValue, "there are no inputs").Check("name those whose gradients are wanted"))
	}
	for _, x := range inputs {
		s.variableFor(op, x)
	}
	goals := make([]goal, len(inputs))
	for i, x := range inputs {
		goals[i] = goal{sourceOf(x), new(accumulator)}
		defer goals[i].drop()
		defer goals[i].clear(true)
	}
	s.backward(op, y, goals, options)
	gradients := make([]*tensor.Tensor, len(goals))
	for i, g := range goals {
		if g.total != nil {
			gradients[i] = s.Own(g.total.Share())
		}
	}
	return gradients
}

// A goal is a result whose gradient a pass is to deliver, and where to.
type goal struct {
	edge
	*accumulator
}

// A pass is one run backward through a graph. Its state is its own, so that
// several goroutines can pass the same nodes.
type pass struct {
	*Scope
	retain  bool
	visits  map[*node]*visit
	replays map[*segment]*replay
}

// A visit is what a pass knows about a node.
type visit struct {
	gradients []*tensor.Tensor // Of each result, so far. The pass releases them.
	runs      bool             // A goal lies behind it.
	isGoal    bool
}

func (v *visit) wanted() bool { return v.runs || v.isGoal }

// backward delivers y's gradient to the goals or, if they are nil, to every accumulator in the graph.
func (s *Scope) backward(op string, y *tensor.Tensor, goals []goal, options BackwardOptions) {
	s.checkSeed(op, y, options.Seed)
	root := sourceOf(y)
	defer root.drop()
	p := &pass{Scope: s, retain: options.RetainGraph, visits: map[*node]*visit{}, replays: map[*segment]*replay{}}
	defer p.release()
	nodes := p.reach(root.node)
	if goals == nil {
		goals = accumulatorsIn(nodes)
	}
	for i, g := range goals {
		if v := p.visits[g.node]; v != nil {
			v.isGoal = true
		} else if !options.AllowUnused {
			s.check(op, driver.Errorf(tensor.ErrValue, "the result does not depend on input %d", i).
				Check("check for a Detach or a NoGrad on the way, or set AllowUnused"))
		}
	}
	for _, n := range nodes {
		p.visits[n].runs = slices.ContainsFunc(n.inputs, func(in edge) bool { return in.node != nil && p.visits[in.node].wanted() })
	}

	defer s.suspend()()
	s.exec.NoGrad, s.outer = true, op
	s.Block(func() *tensor.Tensor {
		seed := options.Seed
		if seed == nil {
			seed = s.OnesLike(y)
		}
		p.visits[root.node].gradients[root.result] = s.alias(seed)
		return nil
	})
	for _, n := range slices.Backward(nodes) {
		p.step(n)
	}

	s.outer = op
	if s.exec.Context != nil { // Cancelling now would leave some leaves behind.
		s.exec.Context = context.WithoutCancel(s.exec.Context)
	}
	p.deliver(goals)
}

// suspend takes the scope out of whatever it is in the middle of, and returns the way back.
func (s *Scope) suspend() (resume func()) {
	noGrad, ctx, outer, doomed, segment, replay := s.exec.NoGrad, s.exec.Context, s.outer, s.doomed, s.segment, s.replay
	s.outer, s.doomed, s.segment, s.replay = "", nil, nil, nil
	return func() {
		s.exec.NoGrad, s.exec.Context, s.outer, s.doomed, s.segment, s.replay = noGrad, ctx, outer, doomed, segment, replay
	}
}

func (s *Scope) checkSeed(op string, y, seed *tensor.Tensor) {
	s.need(op, Floats, y)
	switch {
	case !RequiresGrad(y):
		s.check(op, driver.Errorf(tensor.ErrValue, "the %v %v result was not recorded as made of any leaf", y.DType(), y.Shape()).
			Check("make its inputs with Leaf, and compute it outside NoGrad"))
	case seed != nil:
		if s.needAlike(op, Floats, y, seed); !slices.Equal(seed.Shape(), y.Shape()) {
			s.check(op, driver.Errorf(tensor.ErrShape, "a seed of %v does not fit a result of %v", seed.Shape(), y.Shape()).Check("give it the result's shape"))
		}
	case y.Len() != 1:
		s.check(op, driver.Errorf(tensor.ErrShape, "the result is %v, and not one number", y.Shape()).Check("reduce it with Sum or Mean, or give a Seed"))
	}
}

// reach returns the nodes that root depends on, each after those that it reads.
// The order of recording is such an order, and reversed it frees memory soonest.
func (p *pass) reach(root *node) []*node {
	var nodes []*node
	meet := func(n *node) {
		if n != nil && p.visits[n] == nil {
			p.visits[n], nodes = &visit{gradients: make([]*tensor.Tensor, len(n.results))}, append(nodes, n)
		}
	}
	meet(root)
	for i := 0; i < len(nodes); i++ {
		for _, in := range nodes[i].inputs {
			meet(in.node)
		}
	}
	slices.SortFunc(nodes, func(a, b *node) int { return cmp.Compare(a.order, b.order) })
	return nodes
}

func accumulatorsIn(nodes []*node) (goals []goal) {
	for _, n := range nodes {
		n.mu.Lock()
		for i, r := range n.results {
			if r.accumulator != nil {
				goals = append(goals, goal{edge{n, i}, r.accumulator})
			}
		}
		n.mu.Unlock()
	}
	return goals
}

// step sends the gradients of n's results on to its inputs.
func (p *pass) step(n *node) {
	v := p.visits[n]
	if !v.runs || !slices.ContainsFunc(v.gradients, func(g *tensor.Tensor) bool { return g != nil }) {
		return
	}
	if p.outer = "the gradient of " + n.op; n.site != "" {
		p.outer += " at " + n.site
	}
	back := &pullback{Scope: p.Scope, pass: p, node: n, gs: v.gradients, g: v.gradients[0], given: make([]*tensor.Tensor, len(n.inputs))}
	defer func() { releaseAll(back.given) }()
	p.Block(back.run)
	if !v.isGoal {
		releaseAll(v.gradients)
	}
	// Only now, with the other handles gone, can a gradient be known to be spare.
	for i, g := range back.given {
		if g != nil {
			back.given[i] = nil
			p.Block(func() *tensor.Tensor { return p.accumulate(n.inputs[i], g) })
		}
	}
}

// accumulate adds g, which it takes over, to the gradient of a result.
func (p *pass) accumulate(to edge, g *tensor.Tensor) *tensor.Tensor {
	total := &p.visits[to.node].gradients[to.result]
	if *total == nil {
		*total = g
		return nil
	}
	if !isSpare(*total) && isSpare(g) {
		*total, g = g, *total
	}
	if p.Own(g, nil); isSpare(*total) {
		p.AddInPlace(*total, g)
	} else {
		p.replace(total, p.Add(*total, g))
	}
	return nil
}

// replace puts a handle to t in place of one that the pass holds.
func (p *pass) replace(held **tensor.Tensor, t *tensor.Tensor) {
	t = p.alias(t)
	(*held).Release()
	*held = t
}

// isSpare reports whether g has all of its storage to itself, and so may be written.
func isSpare(g *tensor.Tensor) bool {
	slots := history.Open(g.History())
	return slots.Sole && g.DType().Bytes(g.Len()) == slots.Bytes && g.Operand().IsDense()
}

func (p *pass) deliver(goals []goal) {
	// Each goal gets a handle of its own, so that a gradient is spare only for the last to take it.
	gradients := make([]*tensor.Tensor, len(goals))
	defer releaseAll(gradients)
	for i, g := range goals {
		if v := p.visits[g.node]; v != nil && v.gradients[g.result] != nil {
			gradients[i] = p.alias(v.gradients[g.result])
		}
	}
	p.release()
	for i, g := range gradients {
		if g != nil {
			p.Block(func() *tensor.Tensor {
				goals[i].add(p.Scope, g)
				return nil
			})
			g.Release()
		}
	}
}

func (p *pass) release() {
	for _, v := range p.visits {
		releaseAll(v.gradients)
	}
	for _, r := range p.replays {
		r.release()
	}
}

func releaseAll(list []*tensor.Tensor) {
	for _, t := range list {
		t.Release()
	}
}
