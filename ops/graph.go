package ops

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/ingot/ingot/internal/history"
	"github.com/ingot/ingot/profile"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// A node is one recorded operation. It is held by the tensors that it made and by
// the nodes that read them, and releases what it saved with its last hold. So a
// graph's memory is returned with its results, whether or not it was differentiated.
type node struct {
	op      string
	site    string // The caller's line, under [DetectAnomalies].
	order   uint64 // Above that of every node that it reads.
	inputs  []edge
	results []result
	rule    rule // Nil if the operation has no gradient.
	holds   atomic.Int64

	mu    sync.Mutex
	saved *savings
	spent bool // A backward pass has released what was saved.
}

// A rule gives each input of a node that wants one its gradient. The tensors
// that it reads must have been saved, not captured.
type rule func(p *pullback)

// A result is a tensor that a node made.
type result struct {
	tensor.Spec
	device      tensor.Device
	accumulator *accumulator // Guarded by the node's mutex.
}

func resultOf(t *tensor.Tensor) result {
	return result{Spec: tensor.Spec{DType: t.DType(), Shape: t.Shape()}, device: t.Device()}
}

// An edge names one result of a node. The zero edge is a value that needs no gradient.
type edge struct {
	node   *node
	result int
}

func (e edge) target() *result { return &e.node.results[e.result] }

// held adds a hold on e's node, and returns e.
func (e edge) held() edge {
	if e.node != nil {
		e.node.holds.Add(1)
	}
	return e
}

// drop undoes held. A long chain is freed in a loop, not by recursion.
func (e edge) drop() {
	if e.node == nil || e.node.holds.Add(-1) != 0 {
		return
	}
	for freed := []*node{e.node}; len(freed) > 0; {
		n := freed[len(freed)-1]
		freed = freed[:len(freed)-1]
		n.spend()
		for _, in := range n.inputs {
			if in.node != nil && in.node.holds.Add(-1) == 0 {
				freed = append(freed, in.node)
			}
		}
	}
}

var lastNode atomic.Uint64

// newNode returns a node with one hold. It takes over the holds of the inputs.
func newNode(op string, inputs []edge, results ...result) *node {
	n := &node{op: op, order: lastNode.Add(1), inputs: inputs, results: results}
	n.holds.Store(1)
	return n
}

// nodeFor returns a node that is now the source of out, which were made of in.
func nodeFor(op string, out, in []*tensor.Tensor, r rule) *node {
	n := newNode(op, sourcesOf(in), make([]result, len(out))...)
	n.rule = r
	for i, y := range out {
		if n.results[i] = resultOf(y); isReal(y.DType()) {
			attach(y, nil, edge{n, i}.held())
		}
		if !y.DType().IsFloat() && isReal(y.DType()) {
			n.rule = nil // An 8-bit float cannot hold a gradient.
		}
	}
	return n
}

func isReal(d tensor.DType) bool { return d.Compute().IsFloat() }

// records reports whether an operation on these tensors, of which any may be nil, is recorded.
func (s *Scope) records(in ...*tensor.Tensor) bool {
	for _, t := range in {
		if RequiresGrad(t) {
			return !s.exec.NoGrad
		}
	}
	return false
}

// record makes y, a new tensor, the result of one operation on in, whatever it was
// recorded as before. The rule finds saved, in which nil keeps a place, in its pullback.
func (s *Scope) record(op string, y *tensor.Tensor, in []*tensor.Tensor, r rule, saved ...*tensor.Tensor) {
	s.recordAll(op, over(y), in, r, saved)
}

func (s *Scope) recordAll(op string, out, in []*tensor.Tensor, r rule, saved []*tensor.Tensor) {
	n := nodeFor(cmp.Or(s.outer, op), out, in, r)
	defer edge{node: n}.drop()
	if s.anomalies {
		n.site = profile.CallSite()
	}
	if slices.ContainsFunc(saved, func(t *tensor.Tensor) bool { return t != nil }) {
		s.save(n, saved)
	}
}

// forGradientOf returns t, to be saved, if any of in needs a gradient, and otherwise nil.
func forGradientOf(t *tensor.Tensor, in ...*tensor.Tensor) *tensor.Tensor {
	if slices.ContainsFunc(in, RequiresGrad) {
		return t
	}
	return nil
}

// savings are what a node keeps of the forward pass.
type savings struct {
	tensors []savedTensor
	// Under [Scope.Checkpoint] the handles are nil, and come from running the segment again.
	segment  *segment
	position int
}

type savedTensor struct {
	handle  *tensor.Tensor
	version uint64
}

func (s *Scope) save(n *node, list []*tensor.Tensor) {
	kept := &savings{tensors: make([]savedTensor, len(list))}
	switch {
	case s.replay != nil:
		s.replay.ops, s.replay.savings = append(s.replay.ops, n.op), append(s.replay.savings, kept)
	case s.segment != nil:
		s.segment.enrol(kept)
		fallthrough
	default:
		n.saved = kept
	}
	for i, t := range list {
		switch doomed := t.SharesStorage(s.doomed); {
		case t == nil || doomed && s.segment != nil:
		case s.segment != nil:
			kept.tensors[i].version = t.Version()
		case doomed:
			kept.tensors[i].handle = s.alias(s.Copy(t))
		default:
			kept.tensors[i] = savedTensor{s.alias(t), t.Version()}
		}
	}
}

func (kept *savings) release() {
	if kept == nil {
		return
	}
	for _, t := range kept.tensors {
		t.handle.Release()
	}
	if kept.segment != nil {
		kept.segment.drop()
	}
}

// spend releases what n saved. A node that saved nothing can be passed any number of times.
func (n *node) spend() {
	n.mu.Lock()
	kept := n.saved
	n.saved, n.spent = nil, n.spent || kept != nil
	n.mu.Unlock()
	kept.release()
}

// alias returns a handle to t that the caller releases, and that holds no graph.
func (s *Scope) alias(t *tensor.Tensor) *tensor.Tensor {
	handle, err := t.Share()
	s.Check(err)
	history.Open(handle.History()).Handle.Set(nil)
	return handle
}

// restore returns a handle to a saved tensor, which must be as it was.
func (s *Scope) restore(t savedTensor) *tensor.Tensor {
	if t.handle == nil {
		return nil
	}
	s.needVersion(t.handle, t.version)
	return s.Own(t.handle.Share())
}

func (s *Scope) needVersion(t *tensor.Tensor, version uint64) {
	if now := t.Version(); now != version {
		s.Check(driver.Errorf(tensor.ErrValue, "the %v %v tensor that it saved has since been written in place (version %d, now %d)", t.DType(), t.Shape(), version, now).
			Check("write to a Copy or use the form that returns a new tensor, or write after the backward pass"))
	}
}
