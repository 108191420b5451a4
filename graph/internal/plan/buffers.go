package plan

import (
	"github.com/ingot/ingot/graph/internal/dag"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// A Role says whose memory a buffer is.
type Role uint8

// The roles.
const (
	Temporary Role = iota // Part of an arena.
	Output                // Allocated for each run, and handed to the caller.
	Constant              // Written by the setup.
	Foreign               // A home.
)

// A Buffer is the memory of one value, and of those that take its place.
type Buffer struct {
	ID     int
	Role   Role
	Device tensor.Device
	Size   int
	Home   *dag.Home
	// Born and Dies are the first and the last step that touch it. They mean nothing for a Constant or a Foreign one.
	Born, Dies    int
	Arena, Offset int // Of a Temporary.
	Written       bool
}

// Varies reports whether b is other memory in each run.
func (b *Buffer) Varies() bool { return b.Role == Output || b.Home != nil && b.Home.Input > 0 }

func (p *planner) newBuffer(v *Value, role Role) {
	v.Buffer = &Buffer{ID: len(p.Buffers), Role: role, Device: v.Device, Size: v.Size, Home: v.home}
	p.Buffers = append(p.Buffers, v.Buffer)
}

const (
	// A step that reads an input cannot be part of a device's recording. So one that
	// more steps than stagedReaders read is first copied, if it is within maxStaged bytes.
	stagedReaders = 2
	maxStaged     = 1 << 20
)

func (p *planner) stageInputs() {
	var copies []*Step
	staged := map[*Value]*Value{}
	for _, s := range p.Steps {
		for i, a := range s.In {
			v := a.Value
			if v == nil || v.home == nil || v.home.Input == 0 || v.maker != nil || v.heir != nil ||
				v.uses <= stagedReaders || v.Size == 0 || v.Size > maxStaged || !p.Records(v.Device) {
				continue
			}
			if staged[v] == nil {
				staged[v] = p.newValue(v.Device, v.Size)
				copies = append(copies, copyStep("graph.StageInput", staged[v], v, a.DType))
			}
			s.In[i].Value = staged[v]
		}
	}
	p.Steps = append(copies, p.Steps...)
	p.count()
}

// preserveOverwritten copies a value before a step writes over it, if it is needed as it was.
// That takes a shared subexpression, or a value that was asked for by itself.
func (p *planner) preserveOverwritten() {
	steps := make([]*Step, 0, len(p.Steps))
	for _, s := range p.Steps {
		copied := map[*Value]bool{}
		for _, a := range s.Out {
			v, old := a.Value, a.Value.Over
			if old != nil && v.home == nil && !copied[v] && !old.endsAt(s) {
				v.Over, copied[v] = p.newValue(v.Device, v.Size), true
				steps = append(steps, copyStep("graph.Preserve", v.Over, old, a.DType))
			}
		}
		steps = append(steps, s)
	}
	p.Steps = steps
	p.count()
}

// endsAt reports whether v's buffer is free for another value once a step has read it.
func (v *Value) endsAt(s *Step) bool {
	return v.home == nil && !v.wanted && v.lastUse == s.at && (v.Buffer == nil || v.Buffer.Role != Constant)
}

// worksInPlace reports whether an output of s may have exactly the elements of an input.
func (s *Step) worksInPlace(input int) bool {
	switch s.Primitive.(type) {
	case *driver.Map:
		return true
	case *driver.Matmul:
		return input == 2
	}
	return false
}

// assignBuffers gives each value a buffer: its home, that of the value which it is
// written over, that of an input which dies with the step, or else a new one.
func (p *planner) assignBuffers() {
	homes := map[*dag.Home]*Buffer{}
	place := func(v *Value, at int) {
		switch {
		case v.Buffer != nil:
		case v.home != nil && homes[v.home] != nil:
			v.Buffer = homes[v.home]
		case v.home != nil:
			p.newBuffer(v, Foreign)
			homes[v.home] = v.Buffer
		default:
			p.newBuffer(v, Temporary)
			v.Buffer.Born = at
		}
		v.Buffer.Dies = max(v.Buffer.Dies, at)
	}
	for _, s := range p.Setup {
		for v := range s.touched {
			place(v, 0)
		}
	}
	for at, s := range p.Steps {
		for _, a := range s.In {
			if a.Value != nil {
				place(a.Value, at)
			}
		}
		for _, a := range s.Out {
			if old := s.predecessor(a); old != nil {
				place(old, at)
				a.Value.Buffer, old.heir = old.Buffer, s
			}
			place(a.Value, at)
			a.Value.Buffer.Written = true
		}
	}
	for _, v := range p.Results {
		place(v, len(p.Steps))
		v.Buffer.Role = Output
	}
}

// predecessor returns the value whose buffer an output takes over, or nil.
func (s *Step) predecessor(y Access) *Value {
	if !y.fresh() {
		return y.Value.Over
	}
	for _, x := range s.In {
		if old := x.Value; old != nil && old.heir == nil && old.Size == y.Value.Size && old.endsAt(s) && s.readsInStep(old, y) {
			return old
		}
	}
	return nil
}

// readsInStep reports whether s reads each element of v only as it writes that of y.
func (s *Step) readsInStep(v *Value, y Access) bool {
	for i, x := range s.In {
		if x.Value == v && !(s.worksInPlace(i) && x.DType == y.DType && expanded(x, y.Shape).SameElements(y.Layout)) {
			return false
		}
	}
	return true
}
