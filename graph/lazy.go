package graph

import (
	"slices"

	"github.com/ingot/ingot/graph/internal/dag"
	"github.com/ingot/ingot/graph/internal/plan"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// Lazy makes a scope's operations return promises: tensors that have a shape, a dtype and
// views, but no memory. So does any operation on such a promise, in any scope or none.
//
// A promise is computed when it is read or given to [Materialize], and is then an ordinary
// tensor. It keeps the values that its operands had: a write to one first computes
// what reads it. Each scope has a graph of its own, and computes another's promises to use them.
func Lazy() ops.Option { return func(s *ops.Scope) { s.Exec().Recorder = newRecorder(false) } }

// IsPromise reports whether t is yet to be computed.
func IsPromise(t *tensor.Tensor) bool { return t.Storage() != nil && t.Storage().Promise() != nil }

// Materialize computes those of the tensors that are promises, by one plan. The
// promises in between stay so, and are computed again if they are needed later, so
// name together all that is wanted. Nothing is computed more than twice.
func Materialize(s *ops.Scope, tensors ...*tensor.Tensor) {
	const op = "graph.Materialize"
	for r, promised := range promisesOf(s, op, tensors) {
		failOn(s, op, r.settle(s.Exec(), promised...))
	}
}

// Explain returns the plan by which [Materialize] would compute promises of one scope.
func Explain(s *ops.Scope, tensors ...*tensor.Tensor) *Plan {
	const op = "graph.Explain"
	graphs := promisesOf(s, op, tensors)
	if len(graphs) != 1 {
		failOn(s, op, driver.Errorf(tensor.ErrValue, "the tensors are promises of %d graphs", len(graphs)).
			Check("pass results of one scope that has the option Lazy, before they are read"))
	}
	var p *plan.Plan
	for r, promised := range graphs {
		r.mu.Lock()
		wanted, _ := withKept(valuesOf(promised))
		p = plan.New(devices{s.Exec()}, wanted, nil, false)
		r.unlock()
	}
	return describe(p)
}

func promisesOf(s *ops.Scope, op string, tensors []*tensor.Tensor) map[*recorder][]*tensor.Storage {
	graphs := map[*recorder][]*tensor.Storage{}
	for _, t := range tensors {
		failOn(s, op, t.Err())
		if p, ok := t.Storage().Promise().(*promise); ok {
			failOn(s, op, p.recorder.readable())
			graphs[p.recorder] = append(graphs[p.recorder], t.Storage())
		}
	}
	return graphs
}

func failOn(s *ops.Scope, op string, err error) { s.Check(driver.InOp(op, err)) }

func (p *promise) Settle(x *tensor.Exec, s *tensor.Storage) error {
	if err := p.recorder.readable(); err != nil {
		return err
	}
	return p.recorder.settle(x, s)
}

// valuesOf returns the values of those storages that are still promises.
func valuesOf(promised []*tensor.Storage) (values []*dag.Value) {
	for _, s := range promised {
		if p, ok := s.Promise().(*promise); ok && p.Value != nil && p.Value.Home == nil {
			values = append(values, p.Value)
		}
	}
	return values
}

// settle fulfils promises. Another goroutine may have done so already.
func (r *recorder) settle(x *tensor.Exec, promised ...*tensor.Storage) error {
	r.mu.Lock()
	defer r.unlock()
	if err := r.compute(x, valuesOf(promised)); err != nil {
		return err
	}
	for _, s := range promised {
		if p, ok := s.Promise().(*promise); ok && p.Value != nil && s.Retain() {
			v, buffer := p.Value, p.Value.Home.Buffer
			r.know(s, v) // Watched before it exists, so that no write slips in between.
			s.Fulfill(buffer)
			p.cleanup.Stop()
			p.Value, r.evicted = nil, append(r.evicted, &dag.Home{Storage: s})
			r.graph.Drop(v)
		}
	}
	return nil
}

// Touching computes what reads s before s is written. While a function is
// traced, what it has written holds no value that could be used outside it.
func (r *recorder) Touching(x *tensor.Exec, s *tensor.Storage, writes bool) error {
	if r.traces {
		return driver.Errorf(tensor.ErrValue, "a tensor is used outside the scope of a traced function that writes it").Because(tensor.ErrTracing).
			Check("within the function, use only its scope's operations, and read the tensor afterwards")
	}
	if !writes {
		return nil
	}
	r.mu.Lock()
	defer r.unlock()
	var values []*dag.Value
	if cell := r.known[s]; cell != nil {
		for _, n := range cell.Value.Readers() {
			values = slices.AppendSeq(values, n.Results)
		}
	}
	return r.compute(x, values)
}

// compute gives each value a buffer of its own as its home.
func (r *recorder) compute(x *tensor.Exec, values []*dag.Value) error {
	if len(values) == 0 {
		return nil
	}
	wanted, nodes := withKept(values)
	m := newMachine(plan.New(devices{x}, wanted, nil, false), false)
	defer m.release()
	buffers, err := m.run(x, nil)
	if err != nil {
		return err
	}
	for _, n := range nodes {
		n.Computed = true
	}
	for _, v := range wanted { // Settling one can drop the last hold on another.
		r.graph.Hold(v)
	}
	for i, v := range wanted {
		r.graph.Settle(v, &dag.Home{Buffer: buffers[i]})
	}
	for _, v := range wanted {
		r.graph.Drop(v)
	}
	return nil
}

// withKept returns the values without repeats, and those on the way that are worth
// keeping: one that is computed for the second time and has other readers than before,
// and the result of a user's operation, which is called only once. It also returns the nodes.
func withKept(values []*dag.Value) (wanted []*dag.Value, nodes []*dag.Node) {
	seen := map[*dag.Value]bool{}
	want := func(v *dag.Value) {
		if !seen[v] {
			seen[v], wanted = true, append(wanted, v)
		}
	}
	for _, v := range values {
		want(v)
	}
	nodes = dag.Ancestry(values)
	repeated := map[*dag.Node]bool{}
	for _, n := range nodes {
		if n.Computed {
			repeated[n] = true
		}
	}
	for _, n := range nodes {
		if n.Op == nil && !n.Computed {
			continue
		}
		for v := range n.Results {
			if n.Op != nil || slices.ContainsFunc(v.Readers(), func(reader *dag.Node) bool { return !repeated[reader] }) {
				want(v)
			}
		}
	}
	return wanted, nodes
}
