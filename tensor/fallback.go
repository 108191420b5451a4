package tensor

import (
	"errors"

	"github.com/ingot/ingot/profile"
	"github.com/ingot/ingot/tensor/driver"
)

// mayFallBack returns why the device's policy or the Exec keeps an operation that was declined from the host.
func (c *call) mayFallBack(declined error) error {
	switch o := c.on; {
	case !o.capabilities.HostFallback:
		return driver.Errorf(ErrCapability, "%v has no kernel for this operation%s, and never falls back to the host", o.name, reason(declined)).
			Because(ErrMissingKernel).Check("give the operation a native path, or move its inputs to the CPU with To")
	case c.x.Strict:
		return driver.Errorf(ErrCapability, "%v has no kernel for this operation%s and would fall back to the host, in a strict scope at %s", o.name, reason(declined), profile.CallSite()).
			Because(ErrStrict).Check("give the operation a native path, or use a dtype that the device supports")
	}
	return nil
}

// fallBack runs the reference for a device that declined the operation. Existing outputs
// go to the host too, since the operation may leave parts of them, and the gaps in them, unchanged.
func (c *call) fallBack(declined error, existing bool) error {
	if err := c.mayFallBack(declined); err != nil {
		return err
	}
	o := c.on
	c.x = c.x.within(profile.HostFallback, "fallback of "+c.op.Name(), o)
	defer c.x.span.End()

	// stage returns the host's copies of tensors.
	stage := func(tensors []*Tensor, contents bool) (staged []*Tensor, err error) {
		staged = make([]*Tensor, len(tensors))
		for i, t := range tensors {
			switch {
			case t == nil:
				continue
			case contents:
				staged[i], err = c.x.move(t, host)
			default:
				staged[i], err = host.alloc(t.dtype, t.layout.Shape)
			}
			if err != nil {
				return nil, err
			}
			c.owned = append(c.owned, staged[i])
		}
		return staged, nil
	}
	in, err := stage(c.in, true)
	if err != nil {
		return err
	}
	out, err := stage(c.out, existing)
	if err != nil {
		return err
	}
	c.x.Counters.AddHostFallback(profile.Operation{Route: profile.Route{Backend: o.name.backend, Arity: c.arity()}, Op: c.op.Name()})
	if err := c.op.CPU(out, in); err != nil {
		return err
	}
	for i, t := range c.out {
		if err := c.x.writeBack(t, out[i]); err != nil {
			return err
		}
	}
	return nil
}

// writeBack copies staged, on the host with dst's strides, to dst. It writes
// only dst's own elements, since its gaps may belong to another writer.
func (x *Exec) writeBack(dst, staged *Tensor) error {
	if dst.layout.IsDense() || dst.dtype.IsQuantized() {
		return x.copySpan(dst, staged)
	}
	runs, length := driver.Coalesce(dst.layout.Shape, dst.layout)[0], 1
	if last := len(runs.Shape) - 1; runs.Strides[last] == 1 {
		runs, length = runs.Without(last), runs.Shape[last]
	}
	stream, data, size := x.stream(dst.storage.device), staged.hostSpan(), dst.dtype.Size()
	for at := range runs.Offsets() {
		if err := stream.Upload(x.context(), dst.storage.buffer, at*size, data[(at-runs.Offset)*size:][:length*size]); err != nil {
			return err
		}
	}
	return nil
}

// reason returns what a backend said when it declined, as a parenthesis.
func reason(declined error) string {
	if e, ok := errors.AsType[*Error](declined); ok {
		return " (" + e.Detail + ")"
	}
	if declined == errors.ErrUnsupported {
		return ""
	}
	return " (" + declined.Error() + ")"
}
