package graph

import (
	"context"
	"errors"
	"runtime"
	"slices"

	cpu "github.com/ingot/ingot/backend-cpu"
	"github.com/ingot/ingot/graph/internal/plan"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// A run is one pass through a plan's steps.
type run struct {
	*workspace
	x     tensor.Exec
	holds []func()

	// These are of the device of the latest step.
	device tensor.Device
	stream driver.Stream
	ctx    context.Context
}

func (r *run) all(m *machine) error {
	defer r.end()
	steps := m.plan.Steps
	replays := m.reusable && r.x.Profile == nil // A trace times each step by itself.
	if replays && r.recordings == nil {
		if err := r.record(steps); err != nil {
			return err
		}
	}
	cancellable := r.x.Context != nil
	for at := 0; at < len(steps); {
		recording, recorded := r.recordings[at]
		if recorded = recorded && replays; !recorded {
			recording.end = at + 1
		}
		if cancellable {
			if err := r.x.Context.Err(); err != nil {
				return err
			}
			if recording.end > m.firstEffect { // An optimizer's step must not be left half done.
				r.x.Context, r.stream, cancellable = context.WithoutCancel(r.x.Context), nil, false
			}
		}
		var err error
		if recorded {
			err = r.replay(recording, steps[at:recording.end])
		} else {
			err = r.step(steps[at])
		}
		if at = recording.end; err != nil {
			return err
		}
	}
	return nil
}

// on turns to a device's stream, which holds its work back for one submission until the run ends.
func (r *run) on(d tensor.Device) (err error) {
	if r.stream != nil && r.device == d {
		return nil
	}
	r.device = d
	r.stream, r.ctx, err = r.x.Driver(d)
	if replayer, ok := r.stream.(driver.Replayer); ok && r.recordings != nil {
		r.holds = append(r.holds, replayer.Hold())
	}
	return err
}

func (r *run) end() {
	for _, release := range r.holds {
		release()
	}
}

// record has the devices prepare each stretch of steps whose memory is the same in every run.
func (r *run) record(steps []*plan.Step) error {
	fixed := func(s *plan.Step) bool {
		return s.Primitive != nil && !slices.ContainsFunc(slices.Concat(s.Out, s.In), func(a plan.Access) bool { return a.Value != nil && a.Value.Buffer.Varies() })
	}
	recordings := map[int]recording{}
	for first, end := 0, 0; first < len(steps); first = max(end, first+1) {
		device := steps[first].Device()
		stream, ctx, err := r.x.Driver(device)
		replayer, ok := stream.(driver.Replayer)
		var stretch []driver.Step
		for end = first; ok && end < len(steps) && steps[end].Device() == device && fixed(steps[end]); end++ {
			s := steps[end]
			stretch = append(stretch, driver.Step{Primitive: s.Primitive, Out: r.resolve(nil, s.Out), In: r.resolve(nil, s.In)})
		}
		var prepared driver.Recording
		if len(stretch) > 1 {
			prepared, err = replayer.Record(ctx, stretch)
		}
		switch {
		case err != nil && !errors.Is(err, errors.ErrUnsupported):
			(&workspace{recordings: recordings}).free()
			return err
		case err == nil && prepared != nil:
			recordings[first] = recording{prepared, end}
		}
	}
	r.recordings = recordings
	return nil
}

func (r *run) replay(recording recording, steps []*plan.Step) error {
	if err := r.on(steps[0].Device()); err != nil {
		return err
	}
	for _, s := range steps {
		r.count(s, true)
	}
	return r.stream.(driver.Replayer).Replay(r.ctx, recording.Recording)
}

func (r *run) step(s *plan.Step) error {
	err := r.on(s.Device())
	if err != nil {
		return err
	}
	r.operands = r.resolve(r.resolve(r.operands[:0], s.Out), s.In)
	out, in := r.operands[:len(s.Out):len(s.Out)], r.operands[len(s.Out):]
	direct := s.Primitive != nil && r.x.Profile == nil && !r.x.Reference
	if r.count(s, direct); direct {
		err = r.stream.Launch(r.ctx, s.Primitive, out, in)
	}
	if !direct || errors.Is(err, errors.ErrUnsupported) {
		err = r.perform(s, out, in)
	}
	if err != nil && len(s.Names) > 0 {
		return driver.Within("in "+summarise(s.Names), err)
	}
	return err
}

// count adds a step to the counters. Unless it is launched directly, package tensor counts the operation.
func (r *run) count(s *plan.Step, direct bool) {
	if s.LayoutCopy {
		r.x.Counters.AddContiguousCopy(r.device.Backend())
	}
	if direct && r.x.Counters != nil {
		arity := 0
		for _, a := range s.In {
			if a.Value != nil {
				arity++
			}
		}
		r.x.Counters.AddOperation(r.device.Backend(), arity, launch{s}.Name(), 0, 0)
	}
}

// perform runs a step through package tensor, which traces it and applies the policy on fallbacks.
func (r *run) perform(s *plan.Step, out, in []driver.Operand) (err error) {
	w := tensor.Work{Op: s.Op, Updates: s.Updates}
	if s.Primitive != nil {
		w.Op, w.Updates = launch{s}, slices.ContainsFunc(s.Out, func(a plan.Access) bool { return a.Value.Over != nil })
	}
	if w.Out, err = borrow(s.Out, out); err == nil {
		w.In, err = borrow(s.In, in)
	}
	if err != nil {
		return err
	}
	return r.x.Perform(w)
}

// borrow returns tensors over the operands. They are never released, which would free the buffers.
func borrow(accesses []plan.Access, operands []driver.Operand) (tensors []*tensor.Tensor, err error) {
	tensors = make([]*tensor.Tensor, len(operands))
	for i, x := range operands {
		if x.Buffer == nil {
			continue
		}
		if tensors[i], err = tensor.FromBuffer(accesses[i].Value.Device, x.DType.Bytes(x.Offset+x.Span()), x); err != nil {
			return nil, err
		}
	}
	return tensors, nil
}

// A launch is a step's primitive as a [tensor.DeviceOp].
type launch struct{ *plan.Step }

func (l launch) Name() string {
	if len(l.Names) > 1 {
		return "graph.Fused" + l.Kind()
	}
	return l.Names[0]
}

func (launch) Infer(_, _ []tensor.Spec) error { return nil }

func (l launch) Native(x *tensor.Exec, out, in []*tensor.Tensor) error {
	return x.Launch(l.Primitive, out, in)
}

func (l launch) CPU(out, in []*tensor.Tensor) error {
	defer runtime.KeepAlive([][]*tensor.Tensor{out, in})
	return cpu.Reference(l.Primitive, operandsOf(out), operandsOf(in))
}
