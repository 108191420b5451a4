package plan

import (
	"slices"

	"github.com/ingot/ingot/tensor/driver"
)

// A group is a Map or a Reduce, its root, and the maps that it has taken in. All
// its operands are views of one shape, over which it runs where the root stood.
type group struct {
	root   *Step
	shape  []int
	out    []Access // A Reduce's has strides of 0 where it folds.
	folded []bool   // Nil for a Map.

	top     *instance
	extras  []output // The values of out after the root's own.
	leaves  []*term  // What it reads from memory.
	members []*Step

	cost     int
	repeated int // The part of cost that a broadcast makes it compute more than once.
}

// An instance is a member's formula on terms of the group.
type instance struct {
	step   *Step
	m      *driver.Map
	inputs []*term // Nil where the formula reads none.
}

type output struct {
	of     *instance
	number int
}

// A term is an element of a value: read through the access, or else computed.
type term struct {
	Access
	output
	group *group
}

// newGroup returns nil for a step that can take nothing in.
func newGroup(s *Step) *group {
	g := &group{root: s, members: []*Step{s}, top: &instance{step: s}}
	switch p := s.Primitive.(type) {
	case *driver.Map:
		g.top.m, g.shape, g.out = p, s.Out[0].Shape, slices.Clone(s.Out)
	case *driver.Reduce:
		if g.top.m = p.Before; p.Before == nil {
			g.top.m = driver.Identity(s.In[0].DType)
		}
		if g.shape = s.In[0].Shape; s.In[0].Len() == 0 {
			return nil
		}
		g.out, g.folded = []Access{expanded(s.Out[0], g.shape)}, make([]bool, len(g.shape))
		for d, size := range s.Out[0].Shape {
			g.folded[d] = size == 1
		}
	default:
		return nil
	}
	g.cost = cost(g.top.m.Program)
	return g
}

func (g *group) reduces() bool { return g.folded != nil }

// find returns the leaf that reads the same elements as a, or nil.
func (g *group) find(a Access) *term {
	for _, t := range g.leaves {
		if t.Value == a.Value && t.DType == a.DType && t.SameElements(a.Layout) {
			return t
		}
	}
	return nil
}

// split cuts a dimension of every operand in two.
func (g *group) split(dim, inner int) {
	for i := range g.out {
		g.out[i].Layout = split(g.out[i].Layout, dim, inner)
	}
	for _, t := range g.leaves {
		t.Layout = split(t.Layout, dim, inner)
	}
	if g.shape = g.out[0].Shape; g.reduces() {
		g.folded = slices.Insert(g.folded, dim, g.folded[dim])
	}
}

// step returns the one launch that does all the group's work.
func (g *group) step() *Step {
	if len(g.members) == 1 {
		return g.root
	}
	s := &Step{Task: g.root.Task, Out: g.out}
	for _, member := range slices.Backward(g.members) {
		s.Names = append(s.Names, member.Names...)
	}
	w := writer{leaves: map[*term]driver.Expr{}, outputs: map[*instance][]driver.Expr{}, params: map[*Step][]driver.Expr{}}
	if g.reduces() { // A reduction walks memory in the order of its first input.
		slices.SortStableFunc(g.leaves, func(a, b *term) int { return b.Span() - a.Span() })
	}
	for i, t := range g.leaves {
		w.leaves[t], s.In = driver.Input(i, t.DType), append(s.In, t.Access)
	}
	results := slices.Clone(w.apply(g.top))
	for _, o := range g.extras {
		results = append(results, w.apply(o.of)[o.number])
	}
	m := &driver.Map{Program: compile(results...), Params: w.scalars}
	if s.Primitive = m; g.reduces() {
		s.Primitive = &driver.Reduce{Op: g.root.Primitive.(*driver.Reduce).Op, Before: m}
		s.Out[0].Shape = slices.Clone(g.shape)
		for d, folds := range g.folded {
			if folds {
				s.Out[0].Shape[d] = 1
			}
		}
	}
	return s
}

// A writer joins a group's formulas into one. Scalars stay parameters, so that other values need no other kernel.
type writer struct {
	leaves  map[*term]driver.Expr
	outputs map[*instance][]driver.Expr
	params  map[*Step][]driver.Expr
	scalars []driver.Scalar
}

func (w *writer) apply(in *instance) []driver.Expr {
	if w.outputs[in] != nil {
		return w.outputs[in]
	}
	inputs := make([]driver.Expr, len(in.inputs))
	for i, t := range in.inputs {
		if inputs[i] = w.leaves[t]; t != nil && t.of != nil {
			inputs[i] = w.apply(t.of)[t.number]
		}
	}
	if w.params[in.step] == nil {
		w.params[in.step] = make([]driver.Expr, len(in.m.Program.Params))
		for i, d := range in.m.Program.Params {
			if d != 0 {
				w.params[in.step][i], w.scalars = driver.Param(len(w.scalars), d), append(w.scalars, in.m.Params[i])
			}
		}
	}
	w.outputs[in] = in.m.Program.Apply(inputs, w.params[in.step])
	return w.outputs[in]
}

// compile is for formulas that are put together from programs, and so hold no mistake.
func compile(outputs ...driver.Expr) *driver.Program {
	program, err := driver.Compile(outputs...)
	if err != nil {
		panic("plan: " + err.Error())
	}
	return program
}

// cost is roughly a program's time and length, with an addition as 1. Casts are free, as they are part of a load or a store.
func cost(p *driver.Program) (total int) {
	for _, in := range p.Code {
		switch op := in.Op; {
		case op.Arity() == 0 || op == driver.OpCast:
		case op >= driver.OpSqrt && op <= driver.OpErfc || op >= driver.OpRem && op <= driver.OpAtan2:
			total += 8
		default:
			total++
		}
	}
	return total
}
