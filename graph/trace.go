package graph

import (
	"slices"

	"github.com/ingot/ingot/graph/internal/dag"
	"github.com/ingot/ingot/graph/internal/plan"
	"github.com/ingot/ingot/internal/tracing"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// A Func is code that can be traced. It may use and write in place the tensors that it
// captures, such as weights, an optimizer's state, a cache or a generator: each run
// sees their present values. All else that it does in Go happens once, while it is traced,
// and so does what it computes of captured tensors alone without going through s.
type Func func(s *ops.Scope, in ...*tensor.Tensor) []*tensor.Tensor

// Placeholder returns a contiguous tensor that has no elements, and serves only as an example for [Trace].
func Placeholder(s *ops.Scope, device tensor.Device, dtype tensor.DType, shape ...int) *tensor.Tensor {
	r := newRecorder(true)
	r.ended = true
	t, err := (&tensor.Exec{Recorder: r}).Empty(device, dtype, shape...)
	return s.Own(t, driver.InOp("graph.Placeholder", err))
}

// Trace calls f once, on stand-ins with the devices, dtypes, shapes and strides of the
// examples, and returns its plan. None of f's work is done until the skeleton is run.
// The skeleton outlives the scope, and the caller releases it.
func Trace(s *ops.Scope, f Func, examples ...*tensor.Tensor) *Skeleton {
	const op = "graph.Trace"
	if f == nil {
		failOn(s, op, driver.Errorf(tensor.ErrValue, "the function is nil").Check("pass one"))
	}
	tracing.Active.Add(1)
	defer tracing.Active.Add(-1)
	r := newRecorder(true)
	defer r.end()

	k := &Skeleton{f: f, inputs: signatureOf(s, op, examples), effects: new(exclusion)}
	var start tensor.ID
	var results, inputs []*dag.Value
	s.Block(func() *tensor.Tensor {
		defer func(outer tensor.Recorder) { s.Exec().Recorder = outer }(s.Exec().Recorder)
		s.Exec().Recorder = r
		start = s.Own(s.Exec().Empty(tensor.CPU, tensor.U8)).ID()
		in, memory := make([]*tensor.Tensor, len(examples)), make([]*tensor.Tensor, len(examples))
		for i, example := range k.inputs {
			in[i], memory[i] = standIn(s, i, example)
		}
		out := f(s, in...)
		for i, t := range out {
			if t.Err() != nil {
				failOn(s, op, driver.Errorf(tensor.ErrValue, "result %d: %v", i, t.Err()).Because(t.Err()))
			}
			if p := t.Storage().Promise(); p != nil && p.Recorder() != r {
				failOn(s, op, t.Storage().Prepare(s.Exec(), false))
			}
			k.outputs = append(k.outputs, output{dtype: t.DType(), layout: t.Operand().Layout, recorded: ops.RequiresGrad(t)})
		}
		results, inputs = r.hold(out), r.hold(memory)
		return nil
	})
	r.dropHistories()
	captured, err := r.finish(start)
	failOn(s, op, err)

	var wanted []*dag.Value
	for i, v := range results {
		o := &k.outputs[i]
		if o.home, o.result = v.Home, slices.Index(wanted, v); v.Home == nil && o.result < 0 {
			o.result, wanted = len(wanted), append(wanted, v)
		}
	}
	effects := slices.DeleteFunc(slices.Concat(inputs, captured), func(v *dag.Value) bool { return v.Maker == nil })
	k.machine = newMachine(plan.New(devices{s.Exec()}, wanted, effects, true), true)
	for i := range k.outputs { // A constant that is returned as it is must outlive the trace too.
		if o := &k.outputs[i]; o.home != nil && o.home.Constant {
			k.machine.keep(o.home.Storage)
		}
	}
	if err := k.machine.setUp(s.Exec()); err != nil {
		k.Release()
		failOn(s, op, err)
	}
	return k
}

// standIn returns the tensor that stands for an input, and a handle to its storage that the function cannot release.
func standIn(s *ops.Scope, number int, in input) (view, memory *tensor.Tensor) {
	layout := driver.Layout{Shape: in.shape, Strides: in.strides}
	memory = s.Own(s.Exec().Empty(in.device, in.dtype, layout.Span()))
	storage := memory.Storage()
	storage.Promise().(*promise).Value.Home = &dag.Home{Input: number + 1}
	storage.Retain()
	return s.Own(storage.View(in.dtype, layout), nil), memory
}

// hold returns the present values of the tensors, which outlast them.
func (r *recorder) hold(tensors []*tensor.Tensor) (values []*dag.Value) {
	r.mu.Lock()
	defer r.unlock()
	for _, t := range tensors {
		v := r.cellOf(t.Storage()).Value
		r.graph.Hold(v)
		values = append(values, v)
	}
	return values
}

// finish checks what the function left behind, and returns the last values of the tensors that it
// captured. Those that it made and released itself, as by an upload, are the same at the start of each run.
func (r *recorder) finish(start tensor.ID) (captured []*dag.Value, err error) {
	r.mu.Lock()
	defer r.unlock()
	if err := r.checkWrites(); err != nil {
		return nil, err
	}
	for p := range r.promises {
		what := "an input"
		if n := p.Value.Maker; n != nil {
			what = "a result of " + n.Name
		}
		return nil, driver.Errorf(tensor.ErrValue, "%s is still held after the traced function has returned", what).Because(tensor.ErrTracing).
			Check("return it rather than keep it; after Backward, call the optimizer's Step or ZeroGrad in the same function, or use Gradients")
	}
	for s, cell := range r.known {
		switch {
		case !s.Sole():
			captured = append(captured, cell.Value)
		case s.Newer(start):
			cell.Value.Home.Constant = true
			cell.Value.LeaveHome()
		default:
			return nil, driver.Errorf(tensor.ErrValue, "the traced function uses and releases a tensor from before, which a second run would lack").Because(tensor.ErrTracing).
				Check("release it after the last run, or pass it as an input")
		}
	}
	return captured, nil
}

// end lets go of all that the trace has seen.
func (r *recorder) end() {
	r.mu.Lock()
	defer r.unlock()
	r.ended = true
	for s := range r.known {
		s.Unwatch(r)
		r.evicted = append(r.evicted, &dag.Home{Storage: s})
	}
	r.known, r.writes = nil, nil
}

// readable returns why r's promises cannot be computed.
func (r *recorder) readable() error {
	if !r.traces {
		return nil
	}
	r.mu.Lock()
	defer r.unlock()
	if r.ended {
		return escaped()
	}
	return tensor.ErrorWhileTracing()
}

func escaped() error {
	return driver.Errorf(tensor.ErrValue, "the tensor is a placeholder, or was made while a function was traced, and has no elements").Because(tensor.ErrTracing).
		Check("use what the skeleton's Run returns; if it is a gradient, call ZeroGrad")
}
