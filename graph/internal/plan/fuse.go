package plan

import (
	"math"
	"slices"

	"github.com/ingot/ingot/tensor/driver"
)

// The bounds of a fused kernel.
const (
	// MaxOperands leaves room, within the 31 buffers that Metal binds, for a fault flag, scratch memory and arguments.
	MaxOperands = 24
	// A GPU unrolls a formula several times, so a longer one takes long to compile and runs out of registers.
	maxCost, maxMembers = 256, 128
	// A formula this cheap hides behind the memory traffic, so it may be computed more than once.
	maxRepeated = 4
)

// A demand is who needs a value, among the steps that fusion has passed.
type demand struct {
	terms []*term // Of groups, which could compute it themselves.
	first int     // The earliest place that needs it in memory, or 0.
}

type fuser struct {
	*planner
	demands []demand // By value.
}

// fuse goes from the last step to the first. It drops a step that nothing needs, and
// moves a map into the groups that read it. Any other map or reduction starts a group.
func (p *planner) fuse() {
	f := fuser{p, make([]demand, p.values)}
	var groups []*group
	for at, s := range slices.Backward(p.Steps) {
		if !f.prune(s) || f.dissolve(s) {
			p.Steps[at] = nil
			continue
		}
		for _, a := range s.Out {
			f.needStored(a.Value.Over, at)
		}
		g := newGroup(s)
		if g == nil {
			for _, a := range s.In {
				f.needStored(a.Value, at)
			}
			continue
		}
		groups, g.top.inputs = append(groups, g), make([]*term, len(s.In))
		for i, a := range s.In {
			if a.Value != nil {
				g.top.inputs[i] = f.leaf(g, expanded(a, g.shape))
			}
		}
	}
	for _, g := range groups {
		p.Steps[g.root.at] = g.step()
	}
	p.count()
}

func (f fuser) needStored(v *Value, at int) {
	if v != nil {
		f.demands[v.ID].first = at + 1
	}
}

// leaf returns g's term that reads a.
func (f fuser) leaf(g *group, a Access) *term {
	t := g.find(a)
	if t == nil {
		t = &term{Access: a, group: g}
		g.leaves, f.demands[a.Value.ID].terms = append(g.leaves, t), append(f.demands[a.Value.ID].terms, t)
	}
	return t
}

func (f fuser) unneeded(a Access) bool {
	d := f.demands[a.Value.ID]
	return !a.Value.wanted && a.Value.home == nil && d.first == 0 && len(d.terms) == 0
}

// prune takes from a map the outputs that nothing needs, and reports whether s is needed at all.
func (f fuser) prune(s *Step) bool {
	if !slices.ContainsFunc(s.Out, f.unneeded) {
		return true
	}
	needed := slices.DeleteFunc(slices.Clone(s.Out), f.unneeded)
	if m, ok := s.Primitive.(*driver.Map); ok && len(needed) > 0 {
		var results []driver.Expr
		for i, result := range m.Program.Apply(nil, nil) {
			if !f.unneeded(s.Out[i]) {
				results = append(results, result)
			}
		}
		program := compile(results...)
		s.Primitive, s.Out, s.In = &driver.Map{Program: program, Params: m.Params}, needed, s.In[:len(program.Inputs)]
		for i, d := range program.Inputs {
			if d == 0 {
				s.In[i] = Access{}
			}
		}
	}
	return len(needed) > 0
}

// dissolve moves a map into the groups that read it, and reports whether it then need not run by itself.
func (f fuser) dissolve(s *Step) bool {
	m, ok := s.Primitive.(*driver.Map)
	if !ok || s.LayoutCopy || slices.ContainsFunc(s.Out, func(a Access) bool { return !a.fresh() }) {
		return false
	}
	var terms []*term
	stored, wanted := math.MaxInt, false
	for _, a := range s.Out {
		d := f.demands[a.Value.ID]
		if terms, wanted = append(terms, d.terms...), wanted || a.Value.wanted; d.first > 0 {
			stored = min(stored, d.first-1)
		}
	}
	if len(terms) == 0 {
		return false
	}
	c := candidate{s, m, slices.DeleteFunc(slices.Clone(s.In), func(a Access) bool { return a.Value == nil })}
	inMemory := wanted || stored < math.MaxInt

	// A fill is cheaper to repeat than to read, and so is a step as light as a cast, unless it is stored anyway.
	if len(s.Out) == 1 && cost(m.Program) <= 1 && (len(c.reads) == 0 || len(c.reads) == 1 && !inMemory) {
		all := !inMemory
		for _, t := range terms {
			all = f.join(c, []*term{t}, false) && all
		}
		return all
	}

	// Otherwise it goes to the first group that reads it, which stores it for any others.
	g := slices.MinFunc(terms, func(a, b *term) int { return a.group.root.at - b.group.root.at }).group
	own := slices.DeleteFunc(slices.Clone(terms), func(t *term) bool { return t.group != g })
	return stored > g.root.at && f.join(c, own, inMemory || len(own) < len(terms))
}

// A candidate is a map that might join a group.
type candidate struct {
	*Step
	m     *driver.Map
	reads []Access // Its inputs that are not left out.
}

// join makes a group compute the terms, which are its views of c's outputs, and with
// store also write those outputs. If that would be wrong or slow it reports false.
func (f fuser) join(c candidate, terms []*term, store bool) bool {
	g, program := terms[0].group, c.m.Program
	if len(g.members) == maxMembers || g.reduces() && (store || program.Indexed || program.CanFault()) || store && g.root.LayoutCopy {
		return false
	}
	views, ok := c.seenBy(terms)
	if !ok {
		return false
	}
	total, repeated, whole := 0, 0, -1
	var added []Access
	for i, v := range views {
		// A position must be the group's own, and a fault must not go unseen.
		if program.Indexed && (!v.index.IsContiguous() || v.index.Offset != 0) || program.CanFault() && v.index.Len() < c.Out[0].Len() {
			return false
		}
		if total += cost(program); v.index.MayRepeat() {
			repeated += cost(program)
		} else if v.index.Len() == c.Out[0].Len() {
			whole = i
		}
		for _, a := range v.in {
			if !g.canRead(a) {
				return false
			}
			if g.find(a) == nil {
				added = append(added, a)
			}
		}
	}
	if len(views) > 1 && cost(program) > maxRepeated || store && whole < 0 {
		return false
	}
	leaves, outputs := len(g.leaves)-len(terms)+len(added), len(g.out)
	if store {
		outputs += len(c.Out)
	}
	if g.cost+total > maxCost || g.repeated+repeated > maxRepeated || leaves+outputs > MaxOperands || leaves == 0 && g.reduces() {
		return false
	}

	g.cost, g.repeated = g.cost+total, g.repeated+repeated
	if g.members[len(g.members)-1] != c.Step {
		g.members = append(g.members, c.Step)
	}
	g.leaves = slices.DeleteFunc(g.leaves, func(t *term) bool { return slices.Contains(terms, t) })
	for i, v := range views {
		in, next := &instance{c.Step, c.m, make([]*term, len(c.In))}, 0
		for k, a := range c.In {
			if a.Value != nil {
				in.inputs[k], next = f.leaf(g, v.in[next]), next+1
			}
		}
		for _, t := range v.terms {
			t.output = output{in, c.outputOf(t.Value)}
		}
		for number := 0; store && i == whole && number < len(c.Out); number++ {
			g.out, g.extras = append(g.out, v.out[number]), append(g.extras, output{in, number})
		}
	}
	return true
}

func (c candidate) outputOf(v *Value) int {
	return slices.IndexFunc(c.Out, func(a Access) bool { return a.Value == v })
}

// A view is a candidate's operands over a group's shape, as some of the group's terms see them.
type view struct {
	terms   []*term
	index   driver.Layout // Of the candidate's elements in row-major order.
	out, in []Access
}

// seenBy returns the distinct views that terms of one group take of c. It may split the group's dimensions.
func (c candidate) seenBy(terms []*term) (views []view, ok bool) {
	g, operands := terms[0].group, slices.Concat(c.Out, c.reads)
	others := append(layoutsOf(operands), driver.RowMajor(c.Out[0].Shape...))
	lenses := make([]lens, len(terms))
	for i, t := range terms {
		written := c.Out[c.outputOf(t.Value)]
		if t.DType != written.DType {
			return nil, false
		}
		lenses[i] = newLens(written.Layout, others...)
		for dim, inner, ok := lenses[i].cut(t.Layout); ok && len(g.shape) < driver.MaxRank; dim, inner, ok = lenses[i].cut(t.Layout) {
			g.split(dim, inner)
		}
	}
	for i, t := range terms {
		layouts, ok := lenses[i].through(t.Layout)
		if !ok {
			return nil, false
		}
		index := layouts[len(operands)]
		if same := slices.IndexFunc(views, func(v view) bool { return v.index.SameElements(index) }); same >= 0 {
			views[same].terms = append(views[same].terms, t)
			continue
		}
		seen := slices.Clone(operands)
		for k := range seen {
			seen[k].Layout = layouts[k]
		}
		views = append(views, view{[]*term{t}, index, seen[:len(c.Out)], seen[len(c.Out):]})
	}
	return views, true
}

// canRead reports whether a still has its value where g runs.
func (g *group) canRead(a Access) bool {
	if at := a.Value.overwrittenAt(); at != g.root.at {
		return at > g.root.at
	}
	return !slices.ContainsFunc(g.out, func(y Access) bool {
		return y.Value.Over == a.Value && (clashes(y, a) || g.reduces() && y.MayOverlap(a.Layout))
	})
}
