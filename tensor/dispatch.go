package tensor

import (
	"errors"
	"slices"
	"sync"

	"github.com/ingot/ingot/internal/direct"
	"github.com/ingot/ingot/internal/history"
	"github.com/ingot/ingot/tensor/driver"
)

// Dispatch runs op on its inputs' device and fills out with its results, as
// many as out is long. A nil input is one left out. On failure out is all nil.
func Dispatch(x *Exec, op DeviceOp, out []*Tensor, in ...*Tensor) error {
	if short, ok := op.(direct.Op); ok && len(out) == 1 {
		if out[0] = x.orEager().directly(short, in); out[0] != nil {
			return nil
		}
	}
	return dispatchOn(x, nil, op, out, in)
}

// DispatchOn is [Dispatch] on a given device, for an operation that may have no
// inputs. Any that it has must be on that device.
func DispatchOn(x *Exec, d Device, op DeviceOp, out []*Tensor, in ...*Tensor) error {
	o, err := d.open()
	if err != nil && op != nil {
		emptied(out)
		return driver.InOp(op.Name(), err)
	}
	return dispatchOn(x, o, op, out, in)
}

// dispatchOn leaves the choice of a nil device to the inputs.
func dispatchOn(x *Exec, device *openDevice, op DeviceOp, out, in []*Tensor) error {
	emptied(out)
	if op == nil {
		return nilOpError()
	}
	c := calls.Get().(*call)
	defer c.finish()
	c.on = device
	if err := c.produce(x.orEager(), op, len(out), in); err != nil {
		return driver.InOp(op.Name(), err)
	}
	if c.record != nil && !c.x.NoGrad {
		c.noteResults()
	}
	for i := range out {
		out[i], c.owned[i] = c.out[i], nil
	}
	return nil
}

// DispatchInto runs op and writes its results into existing tensors, which
// may be strided, and raises their versions. The result is as if every input had
// been read before any output was written: an input that an output overlaps is
// copied first, and that copy is counted, unless op is an [InPlacer].
func DispatchInto(x *Exec, op DeviceOp, dst []*Tensor, in ...*Tensor) error {
	if op == nil {
		return nilOpError()
	}
	c := calls.Get().(*call)
	defer c.finish()
	return driver.InOp(op.Name(), c.overwrite(x.orEager(), op, dst, in))
}

func nilOpError() error {
	return driver.InOp("tensor.Dispatch", driver.Errorf(ErrValue, "the operation is nil").Check("pass a DeviceOp"))
}

// A call is the state of one dispatch. Calls are pooled because their slices
// pass through interfaces, and would otherwise each be an allocation.
type call struct {
	x       *Exec
	op      DeviceOp
	on      *openDevice // If not given, that of the first tensor.
	in, out []*Tensor
	specs   []Spec // Of the inputs, then the outputs.
	pinned  []*Tensor
	owned   []*Tensor       // To release when the call ends.
	record  *history.Record // That of any operand which has one.
	// deferred says that recorded work concerns an operand.
	deferred bool
}

var calls = sync.Pool{New: func() any { return new(call) }}

func (c *call) produce(x *Exec, op DeviceOp, outputs int, in []*Tensor) error {
	specs, err := c.begin(x, op, outputs, in)
	if err == nil && (c.deferred || x.Recorder != nil) {
		c.x, err = x.route(nil, c.in)
	}
	if err != nil {
		return err
	}
	for i := range specs {
		t, err := c.x.alloc(c.on, specs[i].DType, specs[i].Shape)
		if err != nil {
			return err
		}
		c.out, c.owned = append(c.out, t), append(c.owned, t)
	}
	return c.run(false)
}

func (c *call) overwrite(x *Exec, op DeviceOp, dst, in []*Tensor) error {
	for _, t := range dst {
		if err := c.pin(t); err != nil {
			return err
		}
		c.out = append(c.out, t)
	}
	specs, err := c.begin(x, op, len(dst), in)
	if err != nil {
		return err
	}
	for i, t := range dst {
		if err := checkDestination(t, specs[i], dst[:i]); err != nil {
			return err
		}
	}
	if c.deferred || x.Recorder != nil {
		if c.x, err = x.route(c.out, c.in); err != nil {
			return err
		}
	}
	if err := c.copyOverlappedInputs(); err != nil {
		return err
	}
	if c.record != nil && !x.NoGrad {
		return c.runRecorded()
	}
	return c.run(true)
}

// begin holds and checks the inputs, and returns the outputs' specs.
func (c *call) begin(x *Exec, op DeviceOp, outputs int, in []*Tensor) ([]Spec, error) {
	c.x, c.op = x, op
	c.specs = slices.Grow(c.specs, len(in)+outputs)[:len(in)+outputs]
	for i, t := range in {
		if t != nil {
			if err := c.pin(t); err != nil {
				return nil, err
			}
			c.specs[i].DType, c.specs[i].Shape = t.dtype, t.layout.Shape
		}
		c.in = append(c.in, t)
	}
	if c.on == nil || outputs == 0 {
		return nil, driver.Errorf(ErrValue, "a dispatch needs an output, and a tensor that says which device to run on").
			Check("for an operation without inputs, use DispatchOn")
	}
	if x.Context != nil {
		if err := x.Context.Err(); err != nil {
			return nil, err
		}
	}
	specs := c.specs[len(in):]
	return specs, op.Infer(specs, c.specs[:len(in):len(in)])
}

func (c *call) pin(t *Tensor) error {
	if err := t.pin(); err != nil {
		return err
	}
	c.pinned = append(c.pinned, t)
	if r := t.record(); r != nil {
		c.record = r
	}
	c.deferred = c.deferred || t.storage.deferral.Load() != nil
	switch {
	case c.on == nil:
		c.on = t.storage.device
	case t.storage.device == c.on:
	case len(c.pinned) > 1:
		return checkBeside(t, c.pinned[0])
	default:
		return driver.Errorf(ErrDevice, "an operand is on %v and the operation is to run on %v", t.Device(), c.on.name).
			Check("nothing moves implicitly; move it with To")
	}
	return nil
}

func checkDestination(t *Tensor, spec Spec, earlier []*Tensor) error {
	switch {
	case t.dtype != spec.DType:
		return driver.Errorf(ErrDType, "a %v result cannot be written into a %v tensor", spec.DType, t.dtype).Check("cast one of them first")
	case !slices.Equal(t.layout.Shape, spec.Shape):
		return driver.Errorf(ErrShape, "a %v result cannot be written into a %v tensor", spec.Shape, t.layout.Shape).
			Check("a destination never grows; use the form that returns a new tensor")
	case t.layout.MayRepeat():
		return driver.Errorf(ErrLayout, "the destination, %v with strides %v, holds one element several times", t.layout.Shape, t.layout.Strides).
			Check("an expanded view cannot be written; copy it first")
	case slices.ContainsFunc(earlier, t.mayOverlap):
		return driver.Errorf(ErrLayout, "two destinations overlap").Check("give each result its own elements")
	}
	return nil
}

func (t *Tensor) mayOverlap(other *Tensor) bool {
	return t.SharesStorage(other) && t.layout.MayOverlap(other.layout)
}

func (c *call) copyOverlappedInputs() error {
	placer, _ := c.op.(InPlacer)
	for i, t := range c.in {
		clobbers := func(dst *Tensor) bool {
			return dst.mayOverlap(t) && (placer == nil || !placer.InPlace(i) || !dst.layout.SameElements(t.layout))
		}
		if slices.ContainsFunc(c.out, clobbers) {
			snapshot, err := c.x.copyOf(t)
			if err != nil {
				return err
			}
			c.in[i], c.owned = snapshot, append(c.owned, snapshot)
		}
	}
	return nil
}

// run computes c.out. Existing says that they are the caller's tensors.
func (c *call) run(existing bool) error {
	work := false
	for _, t := range c.out {
		work = work || !slices.Contains(t.layout.Shape, 0)
		if existing {
			// Before the write, because one that fails may have changed some elements.
			t.storage.version.Add(1)
		}
	}
	switch {
	case !work:
		return nil
	case c.x.Recorder != nil:
		return c.postpone(existing)
	case c.x.observed():
		return c.observe(existing)
	}
	return c.compute(existing)
}

// compute takes the native path, or else the reference.
func (c *call) compute(existing bool) error {
	if c.x.Reference && c.on == host {
		return c.op.CPU(c.out, c.in)
	}
	err := c.op.Native(c.x, c.out, c.in)
	switch {
	case err == nil || !errors.Is(err, errors.ErrUnsupported):
		return err
	case c.on == host:
		return c.op.CPU(c.out, c.in)
	}
	return c.fallBack(err, existing)
}

func (c *call) finish() {
	for _, t := range c.owned {
		t.Release()
	}
	for _, t := range c.pinned {
		t.unpin()
	}
	c.x, c.op, c.on, c.record, c.deferred = nil, nil, nil, nil, false
	c.in = emptied(c.in)
	c.out = emptied(c.out)
	c.specs = emptied(c.specs)
	c.pinned = emptied(c.pinned)
	c.owned = emptied(c.owned)
	calls.Put(c)
}

// emptied returns s with no elements and no hold on what it pointed to.
func emptied[T any](s []T) []T {
	var zero T
	for len(s) > 0 { // For so few elements, this is faster than a call to clear.
		s[len(s)-1], s = zero, s[:len(s)-1]
	}
	return s
}
