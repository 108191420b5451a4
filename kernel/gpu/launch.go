package gpu

import (
	"context"
	"runtime"

	"github.com/ingot/ingot/kernel"
	"github.com/ingot/ingot/kernel/hal"
	"github.com/ingot/ingot/kernel/lower"
	"github.com/ingot/ingot/tensor/driver"
)

// A frame is the working memory of one Launch, kept for the next.
type frame struct {
	plan lower.Plan
	job  job
	call hal.Call

	operands [3]driver.Operand // The inputs of a product, as a library takes them.
}

func (d *Device) takeFrame() *frame {
	last := len(d.frames) - 1
	if last < 0 {
		return new(frame)
	}
	f := d.frames[last]
	d.frames = d.frames[:last]
	return f
}

func (d *Device) putFrame(f *frame) {
	f.plan.Reset() // Or it would keep forgotten buffers from being reclaimed.
	f.call.Primitive = nil
	clear(f.operands[:])
	d.frames = append(d.frames, f)
}

// Launch implements [driver.Stream]. Besides the built-in primitives it takes a
// [*kernel.Launch] and a [*kernel.Foreign].
func (s *Stream) Launch(ctx context.Context, p driver.Primitive, out, in []driver.Operand) error {
	d := s.device
	d.mu.Lock()
	defer d.mu.Unlock()
	if err := s.usable(ctx); err != nil {
		return err
	}
	if p == nil {
		return errNoPrimitive()
	}
	if err := d.ownAll(out, in); err != nil {
		return err
	}
	f := d.takeFrame()
	defer d.putFrame(f)
	err := s.launch(ctx, f, p, out, in)
	if err == nil && d.switches.Sync {
		err = s.queue.sync(ctx)
	}
	runtime.KeepAlive(out)
	runtime.KeepAlive(in)
	return err
}

func errNoPrimitive() error {
	return driver.Errorf(driver.ErrValue, "the primitive is nil").Check("pass a pointer to one, such as a *kernel.Launch")
}

func (s *Stream) launch(ctx context.Context, f *frame, p driver.Primitive, out, in []driver.Operand) error {
	switch p := p.(type) {
	case *kernel.Launch:
		return s.launchCustom(ctx, f, p, out, in)
	case *kernel.Foreign:
		return s.launchForeign(ctx, f, p, out, in)
	}
	if settled, err := s.tryLibrary(ctx, f, p, out, in); settled {
		return err
	}
	if _, err := s.lowerBest(ctx, f, p, out, in); err != nil {
		return err
	}
	return s.launchPlan(ctx, f)
}

// ownAll checks that the operands' buffers are d's and in use. Inputs may be left out.
func (d *Device) ownAll(out, in []driver.Operand) error {
	for i := range out {
		if _, err := d.own(out[i].Buffer); err != nil {
			return err
		}
	}
	for i := range in {
		if in[i].Buffer == nil {
			continue
		}
		if _, err := d.own(in[i].Buffer); err != nil {
			return err
		}
	}
	return nil
}

// launchLowered runs p by a planner's kernels.
func (s *Stream) launchLowered(ctx context.Context, f *frame, planner *lower.Planner, p driver.Primitive, out, in []driver.Operand) error {
	if err := s.device.lower(planner, f, p, out, in); err != nil {
		return err
	}
	return s.launchPlan(ctx, f)
}

// lower makes f's plan. The first of its kind builds IR, which should not hold up other goroutines.
func (d *Device) lower(planner *lower.Planner, f *frame, p driver.Primitive, out, in []driver.Operand) (err error) {
	d.unlocked(func() { err = planner.Lower(&f.plan, p, out, in) })
	return err
}

func (s *Stream) launchPlan(ctx context.Context, f *frame) (err error) {
	d, plan := s.device, &f.plan
	// If a later kernel cannot be built, the earlier ones must not have run.
	for i := 1; i < len(plan.Launches); i++ {
		if err := d.prebuild(ctx, plan.Launches[i].Kernel); err != nil {
			return err
		}
	}
	var scratch *Buffer
	if plan.Scratch > 0 {
		if scratch, err = d.alloc(ctx, plan.Scratch); err != nil {
			return err
		}
		defer d.release(scratch)
	}

	for i := range plan.Launches {
		if err := d.loweredJob(ctx, &f.job, &plan.Launches[i], scratch); err != nil {
			return err
		}
		err := s.queue.dispatch(ctx, &f.job)
		if f.job.program.unpin(); err != nil {
			return err
		}
	}
	return nil
}

// loweredJob makes j one of a plan's launches. The caller unpins its program.
func (d *Device) loweredJob(ctx context.Context, j *job, l *lower.Launch, scratch *Buffer) error {
	program, err := d.loweredProgram(ctx, l.Kernel)
	if err != nil {
		return err
	}
	j.reset(program, l.Grid, l.Work)
	for at, arg := range l.Args {
		switch arg.Source {
		case lower.FromBits:
			j.addNumber(arg.Bits)
		case lower.FromBuffer:
			j.addPointer(arg.Buffer.(*Buffer).block, arg.Bits, !l.Kernel.Params[at].Type.IsReadOnly())
		case lower.FromScratch:
			j.addPointer(scratch.block, arg.Bits, !l.Kernel.Params[at].Type.IsReadOnly())
		case lower.FromFault:
			j.addFlag()
		}
	}
	return nil
}

// touchAll returns the touches of a command that writes out and reads in.
func (f *frame) touchAll(out, in []driver.Operand) []touch {
	touches := f.job.touches[:0]
	for _, y := range out {
		touches = append(touches, touch{y.Buffer.(*Buffer).block, true})
	}
	for _, x := range in {
		if x.Buffer != nil {
			touches = append(touches, touch{x.Buffer.(*Buffer).block, false})
		}
	}
	f.job.touches = touches
	return touches
}
