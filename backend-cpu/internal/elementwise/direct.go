package elementwise

import (
	"unsafe"

	"github.com/ingot/ingot/backend-cpu/internal/isa"
	"github.com/ingot/ingot/backend-cpu/internal/vec"
	"github.com/ingot/ingot/internal/direct"
	"github.com/ingot/ingot/tensor/driver"
)

// FindDirect is [direct.Find].
func FindDirect(m any) direct.Kernel {
	if p := planFor(m.(*driver.Map).Program, isa.Active()); p.direct {
		return p
	}
	return nil
}

// Run is [direct.Kernel].
func (p *plan) Run(m any, out, x, y unsafe.Pointer, n int) {
	s, in := p.only, [2]unsafe.Pointer{x, y}
	var args [3]unsafe.Pointer
	var scalars vec.Scalars
	for k, at := range s.args[:s.arity] {
		if leaf := &p.steps[at]; leaf.Op == driver.OpInput {
			args[k] = in[leaf.Value]
		} else {
			args[k], scalars = leaf.scalar(m.(*driver.Map).Params), scalars|1<<k
		}
	}
	if s.takesHints {
		args[1], args[2] = out, args[0]
	}
	s.kernel(out, args[0], args[1], args[2], n, scalars)
}
