package gpu

import (
	"context"

	"github.com/ingot/ingot/kernel/ir"
	"github.com/ingot/ingot/kernel/lower"
	"github.com/ingot/ingot/tensor/driver"
)

// portablePlanner returns a planner that leaves the device's matrix unit alone: all itself if there is none.
func portablePlanner(all *lower.Planner, caps driver.Capabilities) *lower.Planner {
	if caps.Matrix == (driver.MatrixUnit{}) {
		return all
	}
	caps.Matrix = driver.MatrixUnit{}
	return lower.NewPlanner(caps)
}

// launchBest runs p by the kernels that suit the device. One that uses the
// matrix unit must first have agreed with the portable kernels.
func (s *Stream) launchBest(ctx context.Context, f *frame, p driver.Primitive, out, in []driver.Operand) error {
	d := s.device
	if err := d.lower(d.planner, f, p, out, in); err != nil {
		return err
	}
	k := matrixKernel(&f.plan)
	c := d.matrixKernels[k]
	if k == nil || c != nil && c.trusted() {
		return s.launchPlan(ctx, f)
	}
	if c == nil {
		c = &candidate{log: d.log.With("kernel", k.Name, "shape", k.Matrix)}
		d.matrixKernels[k] = c
	}
	run := func(out, in []driver.Operand) error { return s.launchLowered(ctx, f, d.planner, p, out, in) }
	if err := s.vet(ctx, f, c, p, out, in, run); err != nil {
		return err
	}
	if c.trusted() {
		return run(out, in)
	}
	return s.launchLowered(ctx, f, d.portable, p, out, in)
}

// matrixKernel returns the plan's kernel that uses the matrix unit, or nil. There is at most one.
func matrixKernel(plan *lower.Plan) *ir.Kernel {
	for i := range plan.Launches {
		if k := plan.Launches[i].Kernel; !k.Matrix.IsZero() {
			return k
		}
	}
	return nil
}
