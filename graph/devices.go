package graph

import (
	"math"

	"github.com/ingot/ingot/graph/internal/plan"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// devices implements [plan.Machine] by asking an Exec's streams.
type devices struct{ x *tensor.Exec }

func (m devices) Accepts(d tensor.Device, s *plan.Step) bool {
	if d == tensor.CPU { // A launch costs it nothing, so it gains only where memory is crossed less often.
		p, ok := s.Primitive.(*driver.Matmul)
		return ok && p.Norm == nil
	}
	return check(m.x, d, sketch(s)) == nil
}

func (m devices) Records(d tensor.Device) bool {
	stream, _, _ := m.x.Driver(d)
	_, ok := stream.(driver.Replayer)
	return ok
}

func (devices) MaxAllocation(d tensor.Device) int {
	if d == tensor.CPU {
		return 0
	}
	info, _ := d.Info()
	return int(min(info.Capabilities.MaxAllocation, math.MaxInt))
}

// unallocated stands for a value's buffer.
type unallocated struct{ *plan.Value }

func (unallocated) Free() {}

// sketch returns a step as a [driver.Inspector] takes it.
func sketch(s *plan.Step) driver.Step {
	operands := func(accesses []plan.Access) []driver.Operand {
		list := make([]driver.Operand, len(accesses))
		for i, a := range accesses {
			if a.Value != nil {
				list[i] = driver.Operand{Buffer: unallocated{a.Value}, DType: a.DType, Layout: a.Layout}
			}
		}
		return list
	}
	return driver.Step{Primitive: s.Primitive, Out: operands(s.Out), In: operands(s.In)}
}
