package gpu

import (
	"context"
	"errors"
	"fmt"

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

// A matrixCandidate is the verdict on a kernel that uses the matrix unit.
type matrixCandidate struct {
	candidate
	name string
}

func (d *Device) candidateOf(k *ir.Kernel) *candidate {
	c := d.matrixLowered[k]
	if c == nil {
		hash := k.Hash()
		if c = d.matrixKernels[hash]; c == nil {
			c = &matrixCandidate{candidate{log: d.log.With("kernel", k.Name, "shape", k.Matrix)}, fmt.Sprint(k.Name, " ", k.Matrix)}
		}
		d.matrixKernels[hash], d.matrixLowered[k] = c, c
	}
	return &c.candidate
}

// lowerBest makes f's plan of the kernels that suit the device, and returns their
// planner. One that uses the matrix unit must first have agreed with the portable kernels.
func (s *Stream) lowerBest(ctx context.Context, f *frame, p driver.Primitive, out, in []driver.Operand) (*lower.Planner, error) {
	d, planner := s.device, s.device.planner
	if err := d.lower(planner, f, p, out, in); err != nil {
		return nil, err
	}
	k := matrixKernel(&f.plan)
	if k == nil {
		return planner, nil
	}
	c := d.candidateOf(k)
	if c.trusted() {
		return planner, nil
	}
	var err error
	if product, ok := p.(*driver.Matmul); ok && product.After != nil {
		err = s.vetByProduct(ctx, f, c, k, *product, out, in)
	} else {
		err = s.vet(ctx, f, c, p, out, in, func(out, in []driver.Operand) error { return s.launchLowered(ctx, f, d.planner, p, out, in) })
	}
	if err != nil {
		return nil, err
	}
	if !c.trusted() {
		planner = d.portable
	}
	return planner, d.lower(planner, f, p, out, in)
}

// vetByProduct is vet for the kernel k of a product with After. That may magnify
// rounding, as a comparison does, or hide any error, as a mask does, so k is
// trusted if it can be built and the product without After is trusted.
func (s *Stream) vetByProduct(ctx context.Context, f *frame, c *candidate, k *ir.Kernel, p driver.Matmul, out, in []driver.Operand) error {
	if c.failed {
		return nil
	}
	p.After = nil
	in = in[:min(len(in), driver.MatmulAfterInputs)]
	if err := s.device.lower(s.device.planner, f, &p, out, in); err != nil {
		return err
	}
	plain := matrixKernel(&f.plan)
	if plain == nil {
		return s.judge(ctx, c, errors.New("the product without After has no such kernel to check"))
	}
	if _, err := s.lowerBest(ctx, f, &p, out, in); err != nil {
		return err
	}
	if checked := s.device.candidateOf(plain); !checked.trusted() {
		c.failed, c.refusal = checked.failed, checked.refusal
		return nil
	}
	if err := s.device.prebuild(ctx, k); !errors.Is(err, driver.ErrOutOfMemory) {
		return s.judge(ctx, c, err)
	}
	return nil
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
