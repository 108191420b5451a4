package graph

import (
	"slices"

	"github.com/ingot/ingot/graph/internal/plan"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// A Plan describes a schedule. Changing it has no effect on what runs.
type Plan struct {
	Steps   []Step
	Buffers []Buffer
	// Operations is how many launches were recorded and are needed, before fusion.
	Operations int
	// PeakBuffers and PeakBytes are the most temporaries and outputs that are alive at once.
	PeakBuffers, PeakBytes int
	// WorkspaceBytes is the memory in which the temporaries lie.
	WorkspaceBytes int

	steps []*plan.Step
}

// A Step is one launch of a primitive, a call of a user's operation, or a move between devices.
type Step struct {
	Kind          string   // The primitive's, or "Call" or "Move".
	Operations    []string // Those that were fused into it.
	Reads, Writes []Access
	Bytes         int // That it reads and writes, counting each element once.
	LayoutCopy    bool
}

// An Access is a step's view of a buffer.
type Access struct {
	Buffer int // In Plan.Buffers.
	// Value numbers the buffer's contents, which each write renews. Over is, for a
	// write, the value that must be there beforehand; and otherwise -1.
	Value, Over    int
	DType          tensor.DType
	Shape, Strides []int
	Offset         int // In elements.
}

// A Buffer is memory that a plan uses.
type Buffer struct {
	Role   Role
	Device tensor.Device
	Bytes  int
	// Born and Dies are the first and the last step in which a temporary or an output is
	// alive. An output dies after the last step.
	Born, Dies int
	// A temporary lies at an offset in bytes within one of the workspace's allocations.
	Arena, Offset int
}

// A Role says whose memory a buffer is.
type Role string

// The roles.
const (
	Input     Role = "input"
	Captured  Role = "captured" // A tensor that existed before the work was recorded.
	Constant  Role = "constant" // Computed once, when the function was traced.
	Temporary Role = "temporary"
	Output    Role = "output"
)

func roleOf(b *plan.Buffer) Role {
	switch {
	case b.Role == plan.Temporary:
		return Temporary
	case b.Role == plan.Output:
		return Output
	case b.Role == plan.Constant || b.Home.Constant:
		return Constant
	case b.Home.Input > 0:
		return Input
	}
	return Captured
}

func describe(from *plan.Plan) *Plan {
	p := &Plan{Operations: from.Nodes, steps: from.Steps, Steps: make([]Step, 0, len(from.Steps)), Buffers: make([]Buffer, 0, len(from.Buffers))}
	changes := make([]struct{ buffers, bytes int }, len(from.Steps)+2)
	for _, b := range from.Buffers {
		d := Buffer{Role: roleOf(b), Device: b.Device, Bytes: b.Size, Arena: b.Arena, Offset: b.Offset}
		if d.Role == Temporary || d.Role == Output {
			d.Born, d.Dies = b.Born, b.Dies
			born, dead := &changes[b.Born], &changes[b.Dies+1]
			born.buffers, born.bytes = born.buffers+1, born.bytes+b.Size
			dead.buffers, dead.bytes = dead.buffers-1, dead.bytes-b.Size
		}
		p.Buffers = append(p.Buffers, d)
	}
	buffers, bytes := 0, 0
	for _, c := range changes {
		buffers, bytes = buffers+c.buffers, bytes+c.bytes
		p.PeakBuffers, p.PeakBytes = max(p.PeakBuffers, buffers), max(p.PeakBytes, bytes)
	}
	for _, a := range from.Arenas {
		p.WorkspaceBytes += a.Size
	}
	for _, s := range from.Steps {
		step := sketch(s)
		traffic, _ := driver.Cost(nil, step.Out, step.In)
		p.Steps = append(p.Steps, Step{
			Kind: s.Kind(), Operations: append([]string(nil), s.Names...), Reads: describeAll(s.In, false), Writes: describeAll(s.Out, true),
			Bytes: int(traffic), LayoutCopy: s.LayoutCopy,
		})
	}
	return p
}

func describeAll(accesses []plan.Access, writes bool) []Access {
	list := make([]Access, 0, len(accesses))
	for _, a := range accesses {
		if v := a.Value; v != nil {
			dims, rank := slices.Concat(a.Shape, a.Strides), len(a.Shape)
			d := Access{v.Buffer.ID, v.ID, -1, a.DType, dims[:rank:rank], dims[rank:], a.Offset}
			if writes && v.Over != nil {
				d.Over = v.Over.ID
			}
			list = append(list, d)
		}
	}
	return list
}
