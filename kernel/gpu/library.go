package gpu

import (
	"context"
	"errors"
	"sync"

	"github.com/ingot/ingot/kernel/hal"
	"github.com/ingot/ingot/tensor/driver"
)

// tryLibrary runs p by the driver's own routine, if it has one that can be
// trusted, and reports whether that settled the launch.
func (s *Stream) tryLibrary(ctx context.Context, f *frame, p driver.Primitive, out, in []driver.Operand) (settled bool, err error) {
	in, addend, trusted, err := s.vetLibrary(ctx, f, p, out, in)
	if err != nil || !trusted {
		return err != nil, err
	}
	if addend != nil {
		if err = s.device.lowerCopy(f, out, addend); err == nil {
			err = s.launchPlan(ctx, f)
		}
	}
	if err == nil {
		err = s.callLibrary(ctx, f, p, out, in)
	}
	return !errors.Is(err, errors.ErrUnsupported), err
}

// vetLibrary reports whether the driver has a routine for p that can be trusted.
// It returns the inputs as that takes them, and any addend that must first be copied to out.
func (s *Stream) vetLibrary(ctx context.Context, f *frame, p driver.Primitive, out, given []driver.Operand) (in, addend []driver.Operand, trusted bool, err error) {
	d := s.device
	if s.library == nil || isFused(p) {
		return nil, nil, false, nil
	}
	if in = given; s.mustCopyAddend(p, out, in) {
		f.operands = [...]driver.Operand{in[0], in[1], out[0]}
		addend, in = in[2:3], f.operands[:]
	}
	routine := s.library.Routine(f.describe(p, out, in))
	if routine == "" {
		return nil, nil, false, nil
	}
	c := d.routines[routine]
	if c == nil {
		c = &candidate{log: d.log.With("routine", routine)}
		d.routines[routine] = c
	}
	err = s.vet(ctx, f, c, p, out, in, func(out, in []driver.Operand) error { return s.callLibrary(ctx, f, p, out, in) })
	return in, addend, c.trusted(), err
}

// isFused reports whether p is a product with work on either side, which no library does.
func isFused(p driver.Primitive) bool {
	product, ok := p.(*driver.Matmul)
	return ok && (product.Norm != nil || product.After != nil)
}

// mustCopyAddend reports whether p is a product whose c the library takes only in y's place.
func (s *Stream) mustCopyAddend(p driver.Primitive, out, in []driver.Operand) bool {
	_, isProduct := p.(*driver.Matmul)
	_, accumulates := s.library.(hal.Accumulator)
	if !isProduct || !accumulates || len(in) < 3 || in[2].Buffer == nil {
		return false
	}
	return !sameElements(in[2], out[0])
}

func sameElements(x, y driver.Operand) bool {
	return x.Buffer == y.Buffer && x.DType == y.DType && x.SameElements(y.Layout)
}

// copies holds the *driver.Map that copies each dtype.
var copies sync.Map

// lowerCopy makes f's plan a copy.
func (d *Device) lowerCopy(f *frame, out, in []driver.Operand) error {
	dtype := out[0].DType
	p, known := copies.Load(dtype)
	if !known {
		program, err := driver.Compile(driver.Input(0, dtype))
		if err != nil {
			return err
		}
		p, _ = copies.LoadOrStore(dtype, &driver.Map{Program: program})
	}
	return d.lower(d.portable, f, p.(*driver.Map), out, in)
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
	if err := q.time(ctx, "the vendor's library"); err != nil {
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
