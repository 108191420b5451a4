package gpu

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"runtime"
	"slices"

	"github.com/ingot/ingot/kernel"
	"github.com/ingot/ingot/kernel/hal"
	"github.com/ingot/ingot/kernel/lower"
	"github.com/ingot/ingot/tensor/driver"
)

var _ driver.Replayer = (*Stream)(nil)

// Record implements [driver.Replayer]. The steps share one buffer of scratch
// memory, which counts as in use until the recording is freed.
func (s *Stream) Record(ctx context.Context, steps []driver.Step) (driver.Recording, error) {
	d := s.device
	d.mu.Lock()
	defer d.mu.Unlock()
	if err := s.usable(ctx); err != nil {
		return nil, err
	}
	r := &recording{device: d}
	h := &recordingHandle{recording: r}
	if err := h.noteOperands(steps); err != nil {
		return nil, err
	}
	d.reapRecordings()
	d.recordings[r] = struct{}{}
	w := recorder{recording: r, stream: s, frame: d.takeFrame()}
	defer d.putFrame(w.frame)
	if err := w.record(ctx, steps); err != nil {
		r.retire()
		return nil, err
	}
	h.cleanup = runtime.AddCleanup(h, (*recording).free, r)
	return h, nil
}

// noteOperands checks that the steps can be recorded, and lists their buffers.
func (h *recordingHandle) noteOperands(steps []driver.Step) error {
	listed := map[*Buffer]bool{}
	for i, step := range steps {
		switch step.Primitive.(type) {
		case nil:
			return errNoPrimitive()
		case *kernel.Foreign:
			return driver.Errorf(driver.ErrCapability, "step %d is foreign work, which cannot be recorded", i).
				Because(errors.ErrUnsupported).Check("launch it between two recordings")
		}
		if err := h.device.ownAll(step.Out, step.In); err != nil {
			return err
		}
		for _, x := range slices.Concat(step.Out, step.In) {
			if b, _ := x.Buffer.(*Buffer); b != nil && !listed[b] {
				listed[b] = true
				h.buffers, h.operands = append(h.buffers, b), append(h.operands, tenancy{b.block, b.block.lives})
			}
		}
	}
	return nil
}

// A recorder makes one recording.
type recorder struct {
	*recording
	stream *Stream
	frame  *frame

	commands []command
	spilling []int // The commands whose arguments are passed by address.
}

// A route is how a built-in primitive is to run: by a planner's kernels, or else by a call.
type route struct {
	planner *lower.Planner
	call    *driver.Step
	addend  []driver.Operand // To be copied to the output before the call.
}

// record takes two passes, since arguments hold the address of the scratch
// memory, whose size is known only once every step has a route.
func (w *recorder) record(ctx context.Context, steps []driver.Step) (err error) {
	routes, scratch := make([]route, len(steps)), 0
	for i, step := range steps {
		w.frame.plan.Reset()
		if routes[i], err = w.route(ctx, step); err != nil {
			return err
		}
		scratch = max(scratch, w.frame.plan.Scratch)
	}
	if scratch > 0 {
		if w.scratch, err = w.device.alloc(ctx, scratch); err != nil {
			return err
		}
	}
	for i, step := range steps {
		if err := w.addStep(ctx, step, routes[i]); err != nil {
			return err
		}
	}
	if err := w.spill(ctx); err != nil {
		return err
	}
	return w.arrange(ctx)
}

// route vets what would run a step, and leaves the plan of any kernels in the frame.
func (w *recorder) route(ctx context.Context, step driver.Step) (r route, err error) {
	s, f := w.stream, w.frame
	if err := s.usable(ctx); err != nil {
		return r, err
	}
	switch p := step.Primitive.(type) {
	case *kernel.Launch:
		return r, nil
	case *driver.Matmul:
		in, addend, trusted, err := s.vetLibrary(ctx, f, p, step.Out, step.In)
		if err != nil {
			return r, err
		}
		if trusted {
			f.plan.Reset()
			operands := detached(slices.Concat(step.Out, in))
			r.call, r.addend = &driver.Step{Primitive: new(*p), Out: operands[:1], In: operands[1:]}, addend
			if addend != nil {
				err = w.device.lowerCopy(f, step.Out, addend)
			}
			return r, err
		}
	}
	r.planner, err = s.lowerBest(ctx, f, step.Primitive, step.Out, step.In)
	return r, err
}

// detached changes operands to share nothing with the caller's but their blocks.
func detached(operands []driver.Operand) []driver.Operand {
	names := map[*block]*Buffer{}
	for i := range operands {
		x := &operands[i]
		x.Shape, x.Strides = slices.Clone(x.Shape), slices.Clone(x.Strides)
		if b, _ := x.Buffer.(*Buffer); b != nil {
			names[b.block] = cmp.Or(names[b.block], &Buffer{device: b.device, block: b.block, size: b.size})
			x.Buffer = names[b.block]
		}
	}
	return operands
}

func (w *recorder) addStep(ctx context.Context, step driver.Step, r route) (err error) {
	d, f := w.device, w.frame
	if l, ok := step.Primitive.(*kernel.Launch); ok {
		if err := d.customJob(ctx, &f.job, l, step.Out, step.In); err != nil {
			return err
		}
		return w.addJob(ctx, &f.job)
	}
	switch {
	case r.planner != nil:
		err = d.lower(r.planner, f, step.Primitive, step.Out, step.In)
	case r.addend != nil:
		err = d.lowerCopy(f, step.Out, r.addend)
	default:
		f.plan.Reset()
	}
	for i := 0; err == nil && i < len(f.plan.Launches); i++ {
		if err = d.loweredJob(ctx, &f.job, &f.plan.Launches[i], w.scratch); err == nil {
			err = w.addJob(ctx, &f.job)
		}
	}
	if c := r.call; err == nil && c != nil {
		w.commands = append(w.commands, command{product: c, touches: slices.Clone(f.touchAll(c.Out, c.In)), work: traffic(c.Out, c.In)})
	}
	return err
}

// addJob takes over the pin on j's program.
func (w *recorder) addJob(ctx context.Context, j *job) error {
	d := w.device
	w.programs = append(w.programs, j.program)
	c := command{name: j.program.signature.Name, touches: slices.Clone(j.touches), flagged: len(j.flags) > 0}
	c.launch = hal.Launch{Kernel: j.program.kernel, Uses: appendUses(nil, j.touches)}
	if c.flagged {
		if w.flag == nil {
			word, err := d.allocInternal(ctx, flagBytes, hal.Local)
			if err != nil {
				return err
			}
			w.flag = &block{memory: word, address: word.Address()}
		}
		j.setFlag(w.flag.address)
		c.launch.Uses = append(c.launch.Uses, hal.Use{Memory: w.flag.memory, Access: hal.Atomic})
	}
	return d.eachPart(ctx, j, func(base, size [3]int, work int64) (err error) {
		c.launch.Grid, c.work = size, work
		if c.launch.Arguments, err = j.appendArguments(nil, base); err != nil {
			return d.failure("recording kernel "+c.name, err)
		}
		if j.program.indirect {
			w.spilling = append(w.spilling, len(w.commands))
		}
		w.commands = append(w.commands, c)
		return nil
	})
}

// spill moves the argument blocks that are too large to pass into one memory.
func (w *recorder) spill(ctx context.Context) (err error) {
	size := 0
	for _, i := range w.spilling {
		size += align(len(w.commands[i].launch.Arguments))
	}
	if size == 0 {
		return nil
	}
	if w.arguments, err = w.device.allocInternal(ctx, size, hal.Arguments); err != nil {
		return err
	}
	offset := 0
	for _, i := range w.spilling {
		l := &w.commands[i].launch
		size := copy(w.arguments.Bytes()[offset:], l.Arguments)
		l.Arguments = binary.LittleEndian.AppendUint64(nil, w.arguments.Address()+uint64(offset))
		l.Uses = append(slices.Clip(l.Uses), hal.Use{Memory: w.arguments, Access: hal.Read})
		offset += align(size)
	}
	return nil
}
