package graph

import (
	"slices"
	"sync"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// A DynamicSkeleton is a function that is traced for each layout of inputs, and each
// gradient mode, that it is run with. It is safe for concurrent use, as a [Skeleton] is.
//
// What varies from run to run, such as a position or a length, should be the value of a tensor, not its shape.
type DynamicSkeleton struct {
	f        Func
	capacity int
	effects  exclusion // Also held while tracing.

	mu      sync.Mutex
	entries []*entry // The one used last comes first.
	traces  int
}

type entry struct {
	*Skeleton
	noGrad bool
	holds  int // By the cache and by runs.
}

// defaultCapacity is enough for the batches of a training set, and small because each skeleton keeps its memory.
const defaultCapacity = 8

// NewDynamicSkeleton returns one that keeps the skeletons for as many layouts
// as capacity says, or 8 if that is not positive, and drops the least recently used.
func NewDynamicSkeleton(f Func, capacity int) *DynamicSkeleton {
	if capacity < 1 {
		capacity = defaultCapacity
	}
	return &DynamicSkeleton{f: f, capacity: capacity}
}

// Run is [Skeleton.Run] for inputs of any layout. It is a [Func], and so can take the function's place.
func (d *DynamicSkeleton) Run(s *ops.Scope, in ...*tensor.Tensor) []*tensor.Tensor {
	const op = "graph.DynamicSkeleton.Run"
	if d == nil || d.f == nil {
		failOn(s, op, driver.Errorf(tensor.ErrValue, "there is no function").Check("give one to graph.NewDynamicSkeleton"))
	}
	if s.Exec().Traces() {
		return d.f(s, in...)
	}
	for _, t := range in {
		failOn(s, op, t.Err())
	}
	e := d.find(s, in)
	if e == nil {
		e = d.trace(s, in)
	}
	defer d.drop(e)
	return e.Run(s, in...)
}

// find returns the entry for the inputs, held, or nil.
func (d *DynamicSkeleton) find(s *ops.Scope, in []*tensor.Tensor) *entry {
	d.mu.Lock()
	defer d.mu.Unlock()
	i := slices.IndexFunc(d.entries, func(e *entry) bool { return e.noGrad == s.Exec().NoGrad && fits(e.inputs, in) })
	if i < 0 {
		return nil
	}
	e := d.entries[i]
	copy(d.entries[1:], d.entries[:i])
	d.entries[0] = e
	e.holds++
	return e
}

func (d *DynamicSkeleton) trace(s *ops.Scope, in []*tensor.Tensor) *entry {
	d.effects.Lock()
	defer d.effects.Unlock()
	if e := d.find(s, in); e != nil {
		return e
	}
	e := &entry{Trace(s, d.f, in...), s.Exec().NoGrad, 2}
	e.effects = &d.effects

	d.mu.Lock()
	d.entries, d.traces = slices.Insert(d.entries, 0, e), d.traces+1
	d.mu.Unlock()
	d.shrink(d.capacity)
	return e
}

func (d *DynamicSkeleton) shrink(keep int) {
	d.mu.Lock()
	keep = min(keep, len(d.entries))
	evicted := slices.Clone(d.entries[keep:])
	d.entries = slices.Delete(d.entries, keep, len(d.entries))
	d.mu.Unlock()
	for _, e := range evicted {
		d.drop(e)
	}
}

func (d *DynamicSkeleton) drop(e *entry) {
	d.mu.Lock()
	e.holds--
	last := e.holds == 0
	d.mu.Unlock()
	if last {
		e.Release()
	}
}

// TraceCount returns how many times the function has been traced. If that keeps growing,
// the shapes of the inputs vary more than the capacity allows for.
func (d *DynamicSkeleton) TraceCount() int {
	if d == nil {
		return 0
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.traces
}

// Plans returns those of the skeletons that d has now, starting with the one used last.
func (d *DynamicSkeleton) Plans() (plans []*Plan) {
	if d == nil {
		return nil
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, e := range d.entries {
		plans = append(plans, e.Plan())
	}
	return plans
}

// Release frees the skeletons. A later run traces again, so call it too after changing
// what the function does in Go, as by nn.Eval, nn.Freeze or nn.To.
func (d *DynamicSkeleton) Release() {
	if d != nil {
		d.shrink(0)
	}
}
