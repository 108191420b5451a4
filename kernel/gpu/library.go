package gpu

import (
	"context"
	"errors"

	"github.com/ingot/ingot/kernel/hal"
	"github.com/ingot/ingot/tensor/driver"
)

// tryLibrary runs p by the driver's own routine, if it has one that can be
// trusted, and reports whether that settled the launch.
func (s *Stream) tryLibrary(ctx context.Context, f *frame, p driver.Primitive, out, in []driver.Operand) (settled bool, err error) {
	d := s.device
	routine := s.library.Routine(f.describe(p, out, in))
	if routine == "" {
		return false, nil
	}
	trusted, known := d.routines[routine]
	if !known {
		err := s.checkRoutine(ctx, f, p, out, in)
		if err != nil && (d.lost != nil || ctx.Err() != nil) {
			return true, err
		}
		if trusted = err == nil; !trusted {
			d.log.Warn("a library routine failed its check, and portable kernels take its place", "routine", routine, "error", err)
		}
		d.routines[routine] = trusted
	}
	if !trusted {
		return false, nil
	}
	err = s.callLibrary(ctx, f, p, out, in)
	return !errors.Is(err, errors.ErrUnsupported), err
}

func (s *Stream) callLibrary(ctx context.Context, f *frame, p driver.Primitive, out, in []driver.Operand) (err error) {
	q, call := s.queue, f.describe(p, out, in)
	touches, work := f.touchAll(out, in), traffic(out, in)
	if err := q.reserve(ctx, work); err != nil {
		return err
	}
	if call.Barrier, err = q.order(touches); err != nil {
		return err
	}
	if err := s.library.Call(call); err != nil {
		return s.device.failure("calling a library for "+p.Kind(), err)
	}
	q.note(touches, call.Barrier, work)
	s.device.stats.Launches++
	return q.pace()
}

// describe returns a launch as a driver's library takes it.
func (f *frame) describe(p driver.Primitive, out, in []driver.Operand) *hal.Call {
	f.call = hal.Call{Primitive: p, Out: appendOperands(f.call.Out[:0], out), In: appendOperands(f.call.In[:0], in)}
	return &f.call
}

func appendOperands(list []hal.Operand, operands []driver.Operand) []hal.Operand {
	for _, x := range operands {
		operand := hal.Operand{DType: x.DType, Layout: x.Layout}
		if x.Buffer != nil {
			operand.Memory = x.Buffer.(*Buffer).block.memory
		}
		list = append(list, operand)
	}
	return list
}
