package graph

import (
	"cmp"
	"errors"
	"runtime"
	"slices"
	"sync"

	"github.com/ingot/ingot/graph/internal/dag"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// A recorder is the graph of a lazy scope or of a trace. It implements [tensor.Recorder] and [tensor.Watcher].
type recorder struct {
	traces bool

	mu    sync.Mutex
	graph dag.Graph
	// known has each existing storage that recorded work touches. They are retained. A lazy
	// graph watches them all, and forgets each with its last reader; a trace watches those that it writes.
	known map[*tensor.Storage]*dag.Cell
	// evicted are homes to give up. That can free promises, so it waits for the lock's release.
	evicted  []*dag.Home
	promises map[*promise]struct{} // Those of a trace that have a handle.
	writes   []write
	ended    bool
}

func newRecorder(traces bool) *recorder {
	r := &recorder{traces: traces, known: map[*tensor.Storage]*dag.Cell{}}
	if traces {
		r.promises = map[*promise]struct{}{}
	} else {
		r.graph.Evicted = r.evict
	}
	return r
}

func (r *recorder) evict(v *dag.Value) {
	if s := v.Home.Storage; s != nil {
		delete(r.known, s)
		s.Unwatch(r)
	}
	r.evicted = append(r.evicted, v.Home)
}

func (r *recorder) unlock() {
	evicted := r.evicted
	r.evicted = nil
	r.mu.Unlock()
	for _, home := range evicted {
		if home.Storage != nil {
			home.Storage.Release()
		} else {
			home.Buffer.Free()
		}
	}
}

func (r *recorder) Traces() bool { return r.traces }

// A promise implements [tensor.Promise]. It does not point to its storage, so that one which is forgotten can be collected.
type promise struct {
	dag.Cell // Its value is nil once the promise is freed or fulfilled.
	recorder *recorder
	cleanup  runtime.Cleanup
}

func (r *recorder) Promise(s *tensor.Storage) tensor.Promise {
	r.mu.Lock()
	defer r.unlock()
	p := &promise{Cell: dag.Cell{Value: r.graph.NewValue(s.Device(), s.Size(), nil)}, recorder: r}
	if r.graph.Hold(p.Value); r.traces {
		r.promises[p] = struct{}{}
	} else {
		p.cleanup = runtime.AddCleanup(s, (*promise).drop, p)
	}
	return p
}

func (p *promise) Recorder() tensor.Recorder { return p.recorder }

func (p *promise) Free() {
	p.cleanup.Stop()
	p.drop()
}

func (p *promise) drop() {
	r := p.recorder
	r.mu.Lock()
	defer r.unlock()
	if delete(r.promises, p); p.Value != nil {
		r.graph.Drop(p.Value)
		p.Value = nil
	}
}

func (r *recorder) Record(x *tensor.Exec, w tensor.Work) error {
	if w.Primitive != nil && (w.Out[0].Device() != tensor.CPU || !dag.Builtin(w.Primitive)) { // The CPU has a reference for each.
		if err := check(x, w.Out[0].Device(), driver.Step{Primitive: w.Primitive, Out: operandsOf(w.Out), In: operandsOf(w.In)}); err != nil {
			return err
		}
	}
	r.mu.Lock()
	defer r.unlock()
	if r.ended {
		return escaped()
	}
	if r.traces {
		if err := r.noteWrites(w.Out); err != nil {
			return err
		}
	}
	n := &dag.Node{
		Name: w.Name, Task: dag.Task{Primitive: w.Primitive, Op: w.Op, Updates: w.Updates, LayoutCopy: w.LayoutCopy},
		Out: make([]dag.Access, len(w.Out)), In: make([]dag.Access, len(w.In)),
	}
	cells := make([]*dag.Cell, len(w.Out))
	for i, t := range w.Out {
		if cells[i] = r.cellOf(t.Storage()); r.traces && t.Storage().Promise() == nil && cells[i].Value.Maker == nil {
			t.Storage().Watch(r)
		}
		n.Out[i] = viewOf(t, nil)
	}
	for i, t := range w.In {
		if t != nil {
			v := r.cellOf(t.Storage()).Value
			n.In[i] = viewOf(t, v)
			r.graph.Hold(v) // If the node ignores it, it is evicted again.
			defer r.graph.Drop(v)
		}
	}
	r.graph.Add(n, cells, r.traces)
	return nil
}

// viewOf copies t's layout, whose slices would keep the handle, and so its storage, from being collected.
func viewOf(t *tensor.Tensor, v *dag.Value) dag.Access {
	layout := t.Operand().Layout
	dims, rank := slices.Concat(layout.Shape, layout.Strides), len(layout.Shape)
	layout.Shape, layout.Strides = dims[:rank:rank], dims[rank:]
	return dag.Access{Value: v, DType: t.DType(), Layout: layout}
}

// cellOf takes a promise of r or storage that exists, which the caller has pinned.
func (r *recorder) cellOf(s *tensor.Storage) *dag.Cell {
	if p := s.Promise(); p != nil {
		return &p.(*promise).Cell
	}
	if r.known[s] == nil {
		r.know(s, r.graph.NewValue(s.Device(), s.Size(), nil))
	}
	return r.known[s]
}

// know makes s the home of v.
func (r *recorder) know(s *tensor.Storage, v *dag.Value) {
	s.Retain()
	if v.Home, r.known[s] = (&dag.Home{Storage: s}), (&dag.Cell{Value: v}); r.traces {
		r.graph.Hold(v)
	} else {
		s.Watch(r)
	}
}

func operandsOf(tensors []*tensor.Tensor) []driver.Operand {
	operands := make([]driver.Operand, len(tensors))
	for i, t := range tensors {
		operands[i] = t.Operand()
	}
	return operands
}

// check returns the error with which a device would decline a step.
func check(x *tensor.Exec, d tensor.Device, step driver.Step) error {
	stream, _, err := x.Driver(d)
	if inspector, ok := stream.(driver.Inspector); ok {
		return inspector.Check(step)
	}
	return cmp.Or(err, errors.ErrUnsupported) // Nothing tells, so the operation is called in each run.
}
