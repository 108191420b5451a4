package graph

import (
	"sync"

	"github.com/ingot/ingot/graph/internal/dag"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// A Skeleton is a function with its plan frozen, made by [Trace]. It is safe for
// concurrent use: runs that write captured tensors take turns, and others overlap.
//
// It keeps the memory for its intermediates from one run to the next. It does not keep
// what the function captured: once such a tensor is released, a run fails as the function would,
// except that the few bytes of a tiny tensor on the CPU stay in use.
type Skeleton struct {
	f       Func
	inputs  []input
	outputs []output
	machine *machine
	effects *exclusion
}

// An exclusion makes the runs that write captured tensors take turns.
type exclusion struct{ sync.Mutex }

// An output is a view of a home or, without one, of a result of the plan.
type output struct {
	home     *dag.Home
	result   int
	dtype    tensor.DType
	layout   driver.Layout
	recorded bool // It was made of a leaf.
}

// Run does what the function would do with these inputs, which are laid out like the
// examples, and returns its results. They belong to the scope, and no later run touches
// them, unless they are views of an input or a captured tensor, as they would be in eager code.
//
// No gradient passes through a run: trace the backward pass along with the forward one.
// Within another traced function, Run calls the function, which so becomes part of that.
func (k *Skeleton) Run(s *ops.Scope, in ...*tensor.Tensor) []*tensor.Tensor {
	const op = "graph.Skeleton.Run"
	failOn(s, op, k.check())
	if s.Exec().Traces() {
		return k.f(s, in...)
	}
	failOn(s, op, checkInputs(k.inputs, in))
	failOn(s, op, k.checkGradients(s, in))
	out := k.run(s, op, in)
	k.fence(s, op, in, out)
	return out
}

func (k *Skeleton) check() error {
	if k == nil || k.machine == nil {
		return driver.Errorf(tensor.ErrValue, "there is no skeleton").Check("make one with graph.Trace")
	}
	return nil
}

func (k *Skeleton) run(s *ops.Scope, op string, in []*tensor.Tensor) []*tensor.Tensor {
	if k.machine.writesCaptured {
		k.effects.Lock()
		defer k.effects.Unlock()
	}
	buffers, err := k.machine.run(s.Exec(), in)
	failOn(s, op, err)

	results := make([]*tensor.Tensor, len(buffers))
	for i, buffer := range buffers {
		v := k.machine.plan.Results[i]
		results[i], err = tensor.FromBuffer(v.Device, v.Size, driver.Operand{Buffer: buffer, DType: tensor.U8, Layout: driver.RowMajor(v.Size)})
		failOn(s, op, err)
		defer results[i].Release()
	}
	out := make([]*tensor.Tensor, len(k.outputs))
	for i, o := range k.outputs {
		var storage *tensor.Storage
		switch {
		case o.home == nil:
			storage = results[o.result].Storage()
		case o.home.Input > 0:
			t := in[o.home.Input-1]
			failOn(s, op, t.Storage().Prepare(s.Exec(), false))
			storage, o.layout.Offset = t.Storage(), o.layout.Offset+t.Offset()
		default:
			storage = o.home.Storage
		}
		if !storage.Retain() {
			failOn(s, op, goneError())
		}
		if out[i] = s.Own(storage.View(o.dtype, o.layout), nil); o.home != nil && o.home.Constant {
			out[i] = s.Copy(out[i]) // The caller may write it.
		}
	}
	return out
}

// Plan returns what a run does, or nil if there is no skeleton.
func (k *Skeleton) Plan() *Plan {
	if k.check() != nil {
		return nil
	}
	return describe(k.machine.plan)
}

// Release frees k's memory, once the runs under way have ended. It may be repeated; running k is then an error.
func (k *Skeleton) Release() {
	if k.check() == nil {
		k.machine.release()
	}
}
