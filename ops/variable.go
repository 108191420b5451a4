package ops

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/ingot/ingot/internal/history"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// A variable is what a tensor's history slot holds: the node that its present value came from.
//
// A base and its views are a family. A write in place through any of them gives the
// base a new source, and each view then becomes a window on that when it is next used.
// A view made while its family needed no gradient has no variable of its own.
// It finds the base's, and is a window too.
type variable struct {
	history.Record
	base   *variable     // Held; nil for a base.
	layout driver.Layout // In storage.
	leaf   bool
	live   atomic.Bool // Whether a base has a source.

	mu          sync.Mutex
	source      edge   // Held.
	writes      uint64 // Recorded in a base; or how many its base had when a view's source was made.
	accumulator *accumulator
}

func variableOf(t *tensor.Tensor) *variable {
	if r := history.Open(t.History()).Load(); r != nil {
		return r.Keeper.(*variable)
	}
	return nil
}

func layoutOf(t *tensor.Tensor) driver.Layout {
	return driver.Layout{Shape: t.Shape(), Strides: t.Strides(), Offset: t.Offset()}
}

// newVariable takes over the hold of source.
func newVariable(layout driver.Layout, base *variable, source edge) *variable {
	v := &variable{base: base, layout: layout, source: source}
	v.Keeper = v
	v.live.Store(source.node != nil)
	if base != nil {
		base.Hold()
	}
	return v
}

// attach gives t a new variable.
func attach(t *tensor.Tensor, base *variable, source edge) *variable {
	v := newVariable(layoutOf(t), base, source)
	history.Open(t.History()).Handle.Set(&v.Record)
	return v
}

// detach makes t the base of a new family that needs no gradient.
func detach(t *tensor.Tensor) { attach(t, nil, edge{}) }

// Free implements [history.Record].
func (v *variable) Free() {
	v.mu.Lock()
	source, a := v.source, v.accumulator
	v.source, v.accumulator = edge{}, nil
	v.mu.Unlock()
	a.clear(true)
	source.drop()
	if v.base != nil {
		v.base.Drop()
	}
}

func (v *variable) family() *variable {
	if v.base != nil {
		return v.base
	}
	return v
}

func (v *variable) needsGradient() bool { return v.family().live.Load() }

// describes reports whether v is t's own variable, and not just its base's.
func (v *variable) describes(t *tensor.Tensor) bool { return v.layout.SameElements(t.Operand().Layout) }

// variableFor returns the variable of a tensor whose gradient is asked for.
func (s *Scope) variableFor(op string, x *tensor.Tensor) *variable {
	s.check(op, x.Err())
	v := variableOf(x)
	switch {
	case !RequiresGrad(x):
		s.check(op, driver.Errorf(tensor.ErrValue, "the %v %v tensor needs no gradient", x.DType(), x.Shape()).
			Check("make it with Leaf, or of a leaf, and not under NoGrad"))
	case !v.describes(x):
		s.check(op, driver.Errorf(tensor.ErrValue, "the %v %v tensor came to need a gradient by a write to its storage, and has none of its own", x.DType(), x.Shape()).
			Check("take a view of it after that write, and compute with the view"))
	}
	return v
}

// sourceOf returns the edge that t's gradient is sent along, held.
func sourceOf(t *tensor.Tensor) edge {
	v := variableOf(t)
	if v == nil {
		return edge{}
	}
	if !v.describes(t) {
		e, _ := v.family().window(t)
		return e
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.base != nil && v.writes != v.base.written() {
		var e edge
		e, v.writes = v.base.window(t)
		v.resource(e)
	}
	return v.source.held()
}

func sourcesOf(list []*tensor.Tensor) []edge {
	edges := make([]edge, len(list))
	for i, t := range list {
		edges[i] = sourceOf(t)
	}
	return edges
}

func (v *variable) written() uint64 {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.writes
}

// resource replaces v's source, and takes its accumulator along. The caller holds v.mu.
func (v *variable) resource(e edge) {
	old := v.source
	v.source = e
	v.live.Store(e.node != nil)
	if v.accumulator != nil {
		old.accumulateIn(nil)
		e.accumulateIn(v.accumulator)
	}
	old.drop()
}

func (e edge) accumulateIn(a *accumulator) {
	if e.node != nil {
		e.node.mu.Lock()
		defer e.node.mu.Unlock()
		e.target().accumulator = a
	}
}

// retain gives v an accumulator.
func (v *variable) retain() {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.accumulator == nil {
		v.accumulator = new(accumulator)
		v.source.accumulateIn(v.accumulator)
	}
}

// window returns the source, held, of a view t of the base v, going by where the two lie in storage.
func (v *variable) window(t *tensor.Tensor) (_ edge, writes uint64) {
	v.mu.Lock()
	source, writes := v.source.held(), v.writes
	v.mu.Unlock()
	if source.node == nil {
		return source, writes
	}
	within := layoutOf(t)
	within.Offset -= v.layout.Offset
	if !v.layout.IsContiguous() {
		memory := result{Spec: tensor.Spec{DType: t.DType(), Shape: []int{v.layout.Span()}}, device: t.Device()}
		n := newNode(viewOp, []edge{source}, memory)
		n.rule, source = memoryGradient(v.layout), edge{node: n}
	}
	return viewNode(t, source, within), writes
}

const viewOp = "a view"

func viewNode(view *tensor.Tensor, source edge, within driver.Layout) edge {
	n := newNode(viewOp, []edge{source}, resultOf(view))
	n.rule = viewGradient(within)
	return edge{node: n}
}

// The methods below are how package tensor reports what it derives. But for
// Viewed, it calls them on the variable of any one operand.

// Viewed makes view one of t's family.
func (v *variable) Viewed(view, t *tensor.Tensor, within *driver.Layout) {
	if !v.needsGradient() {
		return
	}
	base := v.family()
	if within == nil {
		e, writes := base.window(view)
		attach(view, base, e).writes = writes
		return
	}
	writes := base.written()
	attach(view, base, viewNode(view, sourceOf(t), *within)).writes = writes
}

// Copied sends the gradient of to back to t's device.
func (*variable) Copied(op string, to, t *tensor.Tensor) {
	if RequiresGrad(t) {
		edge{node: nodeFor(op, over(to), over(t), copyGradient)}.drop()
	}
}

// Computed records an operation with no gradient. One that has a gradient then records itself again.
func (*variable) Computed(op string, out, in []*tensor.Tensor) {
	if slices.ContainsFunc(in, RequiresGrad) {
		edge{node: nodeFor(op, out, in, nil)}.drop()
	}
}

// Writable refuses to lose the value that a leaf's gradient belongs to.
func (*variable) Writable(dst *tensor.Tensor) error {
	if !RequiresGrad(dst) {
		return nil
	}
	return writable(dst)
}

// Overwritten records a write with no gradient.
func (*variable) Overwritten(op string, dst, in []*tensor.Tensor) {
	all := slices.Concat(dst, in)
	if !slices.ContainsFunc(all, RequiresGrad) {
		return
	}
	for _, t := range dst {
		if isReal(t.DType()) {
			overwritten(op, t, edge{node: newNode(op, sourcesOf(all), resultOf(t))})
		}
	}
}
