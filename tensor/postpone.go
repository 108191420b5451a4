package tensor

import (
	"cmp"
	"errors"
	"slices"

	"github.com/ingot/ingot/profile"
	"github.com/ingot/ingot/tensor/driver"
)

// under returns x with another recorder, or none.
func (x *Exec) under(r Recorder) *Exec {
	if x.Recorder == r {
		return x
	}
	other := *x
	other.Recorder = r
	return &other
}

// Traces reports whether x's operations are being traced, to be replayed later.
func (x *Exec) Traces() bool { return x != nil && x.Recorder != nil && x.Recorder.Traces() }

// route returns the Exec for work that writes dst and reads in: one with the
// recorder that takes it, or one without, for which the operands are then ready.
func (x *Exec) route(dst, in []*Tensor) (*Exec, error) {
	all, r := slices.Concat(dst, in), x.Recorder
	owner := func(t *Tensor) Recorder {
		if t == nil {
			return nil
		}
		if p := t.storage.promise(); p != nil {
			return p.Recorder()
		}
		return nil
	}
	for _, t := range all {
		if other := owner(t); r == nil || other != nil && other.Traces() && !r.Traces() {
			r = other
		}
	}
	if r != nil && !r.Traces() && slices.ContainsFunc(dst, func(t *Tensor) bool { return owner(t) != r }) {
		r = nil
	}
	// The writes come last, because computing an input can give a destination new readers.
	for i, t := range slices.Backward(all) {
		if other := owner(t); t != nil && (r == nil || other != nil && other != r) {
			if err := t.storage.touch(x, r == nil && i < len(dst)); err != nil {
				return nil, err
			}
		}
	}
	return x.under(r), nil
}

// reading returns the Exec under which the host reads t, which is then ready.
func (x *Exec) reading(t *Tensor) (*Exec, error) {
	if x.Traces() {
		return nil, ErrorWhileTracing()
	}
	return x.under(nil), t.storage.touch(x, false)
}

// ErrorWhileTracing returns the error for reading a value that only a replay will have.
func ErrorWhileTracing() *Error {
	return driver.Errorf(ErrValue, "a value is read while a function is traced, at %s", profile.CallSite()).Because(ErrTracing).
		Check("return the tensor from the function and read it afterwards; to choose by it, use Where")
}

// Empty is [Empty] under x: a promise, if x records.
func (x *Exec) Empty(d Device, dtype DType, shape ...int) (t *Tensor, err error) {
	o, err := d.open()
	if err == nil {
		t, err = x.orEager().alloc(o, dtype, shape)
	}
	return t, driver.InOp("tensor.Empty", err)
}

func (x *Exec) alloc(o *openDevice, dtype DType, shape []int) (*Tensor, error) {
	if x.Recorder == nil {
		return o.alloc(dtype, shape)
	}
	size, err := sizeOf(dtype, shape)
	if err != nil {
		return nil, err
	}
	s := &storage{device: o, size: size, pooled: true}
	s.deferral.Store(&deferral{promise: x.Recorder.Promise((*Storage)(s))})
	return (*Storage)(s).View(dtype, driver.RowMajor(shape...)), nil
}

// postpone is compute for a call that is recorded.
func (c *call) postpone(existing bool) error {
	x := *c.x
	x.recording, x.copying, x.Reference = c.op.Name(), isLayoutCopy(c.op), false
	if traceable(c.op) {
		err := c.op.Native(&x, c.out, c.in)
		if !errors.Is(err, errors.ErrUnsupported) {
			return err
		}
		if c.on != host {
			if err := c.mayFallBack(err); err != nil {
				return err
			}
		}
	}
	return x.Recorder.Record(&x, Work{Name: x.recording, Op: c.op, Out: c.out, In: c.in, Updates: existing, LayoutCopy: x.copying})
}

func traceable(op any) bool {
	t, ok := op.(Traceable)
	return ok && t.Traceable()
}

func (op op1) Traceable() bool { return traceable(op.DeviceOp1) }
func (op op2) Traceable() bool { return traceable(op.DeviceOp2) }
func (op op3) Traceable() bool { return traceable(op.DeviceOp3) }

// launchDeferred is [Exec.Launch] where x records, or recorded work concerns an operand.
// It reports whether that settled the launch.
func (x *Exec) launchDeferred(p driver.Primitive, out, in []*Tensor) (settled bool, err error) {
	for _, t := range slices.Concat(out, in) {
		if t != nil {
			if err := checkBeside(t, out[0]); err != nil {
				return true, err
			}
		}
	}
	if x, err = x.route(out, in); err != nil || x.Recorder == nil {
		return err != nil, err
	}
	return true, x.Recorder.Record(x, Work{Name: cmp.Or(x.recording, p.Kind()), Primitive: p, Out: slices.Clone(out), In: slices.Clone(in), LayoutCopy: x.copying})
}

func anyDeferred(tensors []*Tensor) bool {
	for _, t := range tensors {
		if t != nil && t.storage != nil && t.storage.deferral.Load() != nil {
			return true
		}
	}
	return false
}
