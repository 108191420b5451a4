package graph

import (
	"slices"

	"github.com/ingot/ingot/internal/history"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// A run records nothing for a backward pass. This file sees to it that a
// gradient which would have to pass through one is an error, and never just wrong.

// checkGradients refuses an input that needs a gradient if the run has effects. They may
// carry that gradient, or come of a backward pass that should have reached the input.
func (k *Skeleton) checkGradients(s *ops.Scope, in []*tensor.Tensor) error {
	if s.Exec().NoGrad || !k.machine.hasEffects() {
		return nil
	}
	if i := slices.IndexFunc(in, ops.RequiresGrad); i >= 0 {
		return driver.Errorf(tensor.ErrValue, "input %d needs a gradient, which no run can give it, and the function writes in place", i).Because(tensor.ErrTracing).
			Check("Detach the input or run under NoGrad; to train what computes it, move that into the function")
	}
	return nil
}

// fence gives the results that may need a gradient one that fails.
func (k *Skeleton) fence(s *ops.Scope, op string, in, out []*tensor.Tensor) {
	if s.Exec().NoGrad {
		return
	}
	all := slices.ContainsFunc(in, ops.RequiresGrad) // The trace did not note which results come of which input.
	var places []int
	var results []*tensor.Tensor
	for i, t := range out {
		if all || k.outputs[i].recorded {
			places, results = append(places, i), append(results, t)
		}
	}
	if len(results) == 0 {
		return
	}
	anchor := s.Own(tensor.FromSlice([]float32{0}))
	fenced := s.Apply(&ops.Function{
		Name:    op,
		Forward: func(*ops.Scope, []*tensor.Tensor) (_, _ []*tensor.Tensor) { return results, nil },
		Backward: func(s *ops.Scope, _, _ []*tensor.Tensor, _ []bool) []*tensor.Tensor {
			s.Check(driver.Errorf(tensor.ErrCapability, "a skeleton has none").Check("call Backward within the traced function, or Detach its results"))
			return nil
		},
	}, s.Leaf(anchor))
	for i, place := range places {
		out[place].Release()
		out[place] = fenced[i]
	}
}

// A write is one that a trace has recorded to storage which exists.
type write struct {
	to *tensor.Tensor // It may have been released since.
	// followed says that the storage as a whole needed a gradient beforehand.
	followed bool
}

// follows reports whether a gradient would follow a write to t. None does into a leaf, which is written only under NoGrad.
func follows(t *tensor.Tensor) bool {
	if !ops.RequiresGrad(t) {
		return false
	}
	return history.Open(t.History()).Load().Keeper.(interface{ Writable(*tensor.Tensor) error }).Writable(t) == nil
}

// followsStorage is follows for the handles of s, which the caller holds, that have no history of their own.
func followsStorage(s *tensor.Storage) bool {
	if !s.Retain() {
		return false
	}
	whole := s.View(tensor.U8, driver.RowMajor(s.Size()))
	defer whole.Release()
	return follows(whole)
}

// noteWrites takes the outputs of work that a trace is about to record. The caller holds r.mu.
func (r *recorder) noteWrites(out []*tensor.Tensor) error {
	for _, t := range out {
		s := t.Storage()
		if s.Promise() != nil {
			continue
		}
		if first := r.known[s] == nil || r.known[s].Value.Maker == nil; first && follows(t) {
			return followedWriteError(t)
		}
		r.writes = append(r.writes, write{t, followsStorage(s)})
	}
	return nil
}

// dropHistories frees the histories that written storage would have lost with its last handle, had the
// trace not kept it. They hold what they saved, which may be other such storage, or promises: so r.mu is not held.
func (r *recorder) dropHistories() {
	for dropped := true; dropped; {
		dropped = false
		for _, w := range slices.Backward(r.writes) {
			if slot := history.Open(w.to.History()).Storage; slot.Load() != nil && w.to.Storage().Sole() {
				slot.Set(nil)
				dropped = true
			}
		}
	}
}

// checkWrites refuses a trace that has left a captured tensor needing a gradient: its history would tell of one call, however many runs there were.
func (r *recorder) checkWrites() error {
	for _, w := range r.writes {
		if s := w.to.Storage(); !s.Sole() && (w.to.Err() == nil && follows(w.to) || !w.followed && followsStorage(s)) {
			return followedWriteError(w.to)
		}
	}
	return nil
}

func followedWriteError(t *tensor.Tensor) error {
	return driver.Errorf(tensor.ErrValue, "a gradient would have to follow the traced function's write to a captured %v %v tensor", t.DType(), t.Shape()).Because(tensor.ErrTracing).
		Check("Detach the tensor and what is written to it; for inference, trace and run under NoGrad")
}
