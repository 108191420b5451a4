// Package plan turns recorded nodes into a schedule: which launches to make, in
// which order, and where each value lies. Each pass takes time in proportion to the
// graph. Launches keep the order of their recording, so every pass need only ask
// whether something is overwritten between two places.
package plan

import (
	"math"
	"slices"

	"github.com/ingot/ingot/graph/internal/dag"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// A Plan is immutable once it is made.
type Plan struct {
	Setup   []*Step // They compute the constants, once.
	Steps   []*Step
	Buffers []*Buffer // By ID.
	Arenas  []Arena
	Results []*Value // One for each value that was wanted.
	Nodes   int      // How many it was made of.
}

// A Step is one launch.
type Step struct {
	dag.Task
	Names   []string // Of the operations that went into it, in order.
	Out, In []Access

	at int // Its place in the order.
}

// An Access is a step's view of a value, which is nil for an input left out.
type Access struct {
	Value *Value
	DType driver.DType
	driver.Layout
}

// A Value is the contents of a buffer between two writes.
type Value struct {
	ID     int
	Device tensor.Device
	Size   int
	Over   *Value // What the buffer holds beforehand, if that matters.
	Buffer *Buffer

	home   *dag.Home
	wanted bool
	// These are as of the last count.
	maker, heir *Step // The steps that write it, and write over it.
	uses        int   // Reads, and the heir.
	lastUse     int
}

// A Machine answers a planner's questions about devices.
type Machine interface {
	// Accepts reports whether a device would run a fused step well.
	Accepts(d tensor.Device, s *Step) bool
	// Records reports whether d replays steps faster if their buffers never change.
	Records(d tensor.Device) bool
	// MaxAllocation returns the most bytes in one buffer of d, or 0 for no limit.
	MaxAllocation(d tensor.Device) int
}

type planner struct {
	Plan
	Machine
	values int
}

// New plans the computing of the wanted values, each into a buffer of its own, and
// the writing of effects, which have homes. A plan that is reusable runs many times.
func New(m Machine, wanted, effects []*dag.Value, reusable bool) *Plan {
	p := &planner{Machine: m}
	p.adopt(wanted, effects)
	p.foldScalars()
	p.fuse()
	p.fuseProducts()
	p.pairScatters()
	p.fuseCacheWrites()
	if reusable {
		p.hoistConstants()
		p.stageInputs()
	}
	p.preserveOverwritten()
	p.assignBuffers()
	p.layOut()
	return &p.Plan
}

// adopt makes a step of each node. The graph is left as it is, since it may be planned again.
func (p *planner) adopt(wanted, effects []*dag.Value) {
	nodes := dag.Ancestry(slices.Concat(wanted, effects))
	known := make(map[*dag.Value]*Value, len(nodes))
	valueOf := func(v *dag.Value) *Value {
		if v == nil {
			return nil
		}
		value := known[v]
		if value == nil {
			value = p.newValue(v.Device, v.Size)
			known[v], value.home = value, v.Home
		}
		return value
	}
	p.Steps = make([]*Step, 0, len(nodes))
	for _, n := range nodes {
		s := &Step{Task: n.Task, Names: []string{n.Name}, Out: make([]Access, len(n.Out)), In: make([]Access, len(n.In))}
		for i, a := range n.In {
			s.In[i] = Access{valueOf(a.Value), a.DType, a.Layout}
		}
		for i, a := range n.Out {
			var v *Value
			if a.Value.Maker == n {
				v = valueOf(a.Value)
			} else { // It was settled earlier, and goes to waste.
				v = p.newValue(a.Value.Device, a.Value.Size)
			}
			v.Over, s.Out[i] = valueOf(a.Over), Access{v, a.DType, a.Layout}
		}
		p.Steps = append(p.Steps, s)
	}
	for _, v := range wanted {
		valueOf(v).wanted = true
		p.Results = append(p.Results, known[v])
	}
	p.Nodes = len(nodes)
	p.count()
}

func (p *planner) newValue(device tensor.Device, size int) *Value {
	p.values++
	return &Value{ID: p.values - 1, Device: device, Size: size}
}

// count drops the steps that a pass has made nil, numbers the rest, and tells each value how it is used.
func (p *planner) count() {
	p.Steps = slices.DeleteFunc(p.Steps, func(s *Step) bool { return s == nil })
	for _, s := range p.Steps {
		for v := range s.touched {
			v.maker, v.heir, v.uses = nil, nil, 0
		}
	}
	for at, s := range p.Steps {
		s.at = at
		for _, a := range s.In {
			if v := a.Value; v != nil {
				v.uses, v.lastUse = v.uses+1, at
			}
		}
		for _, a := range s.Out {
			a.Value.maker, a.Value.lastUse = s, at
			if old := a.Value.Over; old != nil && old.heir != s {
				old.heir, old.uses, old.lastUse = s, old.uses+1, at
			}
		}
	}
}

// touched yields the values that s reads, writes or writes over, some perhaps twice.
func (s *Step) touched(yield func(*Value) bool) {
	for _, a := range s.In {
		if a.Value != nil && !yield(a.Value) {
			return
		}
	}
	for _, a := range s.Out {
		if !yield(a.Value) || a.Value.Over != nil && !yield(a.Value.Over) {
			return
		}
	}
}

// Device returns where s runs.
func (s *Step) Device() tensor.Device { return s.Out[0].Value.Device }

// Kind names what s launches.
func (s *Step) Kind() string {
	switch {
	case s.Primitive != nil:
		return s.Primitive.Kind()
	case s.Op != nil:
		return "Call"
	}
	return "Move"
}

// overwrittenAt returns the place of the step that writes over v.
func (v *Value) overwrittenAt() int {
	if v == nil || v.heir == nil {
		return math.MaxInt
	}
	return v.heir.at
}

// readableAt reports whether all that s reads is still there once the step at a later place has run.
func (s *Step) readableAt(at int) bool {
	return !slices.ContainsFunc(s.In, func(a Access) bool { return a.Value.overwrittenAt() <= at })
}

// fresh reports whether a writes all of a value that can be anywhere, or nowhere.
func (a Access) fresh() bool {
	return a.Value.home == nil && a.Value.Over == nil && dag.Fills(a.DType, a.Layout, a.Value.Size)
}

// clashes reports whether a step that writes one view of a buffer may not read another, even if it works in place.
func clashes(written, read Access) bool {
	return written.MayOverlap(read.Layout) && !written.SameElements(read.Layout)
}

// copyStep returns the step that gives to the contents of from, a value of the same size.
func copyStep(name string, to, from *Value, d driver.DType) *Step {
	if d.IsQuantized() {
		d = driver.U8
	}
	whole := driver.RowMajor(to.Size / d.Size())
	return &Step{Task: dag.Task{Primitive: driver.Identity(d)}, Names: []string{name}, Out: []Access{{to, d, whole}}, In: []Access{{from, d, whole}}}
}
