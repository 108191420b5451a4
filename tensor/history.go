package tensor

import (
	"github.com/ingot/ingot/internal/history"
	"github.com/ingot/ingot/tensor/driver"
)

// History returns the opaque slots in which package ops keeps what t's gradient
// needs. Other code cannot open them.
func (t *Tensor) History() history.Sealed {
	if t == nil || t.storage == nil {
		return history.Sealed{}
	}
	s := t.storage
	return history.Seal(history.Slots{Handle: &t.history, Storage: &s.history, Bytes: s.size, Sole: s.pooled && s.refs.Load() == 0})
}

// A keeper is told of each way in which this package derives a tensor from one
// that has a record, so that none of them cuts a gradient.
type keeper interface {
	// Viewed says that view is a view of t. If t were row-major, view would have
	// the layout within. That is nil for a view which depends on t's own strides.
	Viewed(view, t *Tensor, within *driver.Layout)
	// Copied says that to holds t's values, perhaps on another device.
	Copied(op string, to, t *Tensor)
	// Computed says that an operation made out of in.
	Computed(op string, out, in []*Tensor)
	// Writable returns why dst must not be written while gradients are recorded.
	Writable(dst *Tensor) error
	// Overwritten says that an operation wrote dst, having read in.
	Overwritten(op string, dst, in []*Tensor)
}

// record returns t's record, or nil. It is all that a tensor without one pays.
func (t *Tensor) record() *history.Record {
	if r := t.history.Load(); r != nil {
		return r
	}
	return t.storage.history.Load()
}

func keeperOf(r *history.Record) keeper { return r.Keeper.(keeper) }

// noteResults reports a call that has made new tensors.
func (c *call) noteResults() {
	k := keeperOf(c.record)
	if _, ok := asCopy(c.op); ok {
		k.Copied(c.op.Name(), c.out[0], c.in[0])
		return
	}
	k.Computed(c.op.Name(), c.out, c.in)
}

// runRecorded is run for a write that a gradient may have to pass.
func (c *call) runRecorded() error {
	k := keeperOf(c.record)
	for _, t := range c.out {
		if err := k.Writable(t); err != nil {
			return err
		}
	}
	err := c.run(true)
	k.Overwritten(c.op.Name(), c.out, c.in) // A write that fails may have changed some elements.
	return err
}
