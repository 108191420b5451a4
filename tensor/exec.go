package tensor

import (
	"context"
	"slices"
	"sync"

	"github.com/ingot/ingot/profile"
	"github.com/ingot/ingot/tensor/driver"
)

// An Exec says how operations run. It is passed explicitly, never found through
// the goroutine. A nil *Exec is the same as the zero value.
type Exec struct {
	// Context cancels work that has not started, long CPU kernels, and waits.
	Context context.Context
	// Stream takes the work for its device. Other devices use their default stream.
	Stream *Stream
	// Strict turns a host fallback or a layout copy into an error that matches
	// [ErrStrict] and names the call site.
	Strict bool
	// Reference makes the CPU run each operation's plain reference in place of
	// its tuned kernel. Other devices are not affected.
	Reference bool
	// NoGrad keeps results from needing a gradient, whatever they are made of.
	NoGrad bool
	// Counters counts the work. Fallbacks and copies also reach the totals for the process.
	Counters *profile.Counters
	// Profile times the work, on the host and on the device.
	Profile *profile.Trace
	// Recorder takes the work down to be run later. Package graph sets it.
	Recorder Recorder

	recording string // The operation whose launches are being recorded,
	copying   bool   // and whether it is a layout copy.

	span   *profile.Span // The innermost that is open, and its device.
	traced profile.Device
}

var eager = new(Exec)

func (x *Exec) orEager() *Exec {
	if x == nil {
		return eager
	}
	return x
}

func (x *Exec) context() context.Context { return orBackground(x.Context) }

func orBackground(ctx context.Context) context.Context {
	if ctx == nil {
		return context.Background()
	}
	return ctx
}

func (x *Exec) stream(o *openDevice) driver.Stream {
	if x.observed() {
		return observedStream{x.bareStream(o), x, o}
	}
	return x.bareStream(o)
}

func (x *Exec) bareStream(o *openDevice) driver.Stream {
	if x.Stream != nil && x.Stream.device == o {
		return x.Stream.driver
	}
	return o.stream
}

// Driver returns the backend's side of x's stream for d, and the context for calls to it.
func (x *Exec) Driver(d Device) (driver.Stream, context.Context, error) {
	x = x.orEager()
	o, err := d.open()
	if err != nil {
		return nil, nil, err
	}
	return x.bareStream(o), x.contextOn(o), nil
}

var operandLists = sync.Pool{New: func() any { return new([]driver.Operand) }}

// Launch runs a primitive, or a kernel from package kernel, on the tensors'
// device. It is for the Native method of a [DeviceOp], and leaves the checking
// of shapes and dtypes to that operation's Infer. A nil input is one left out.
// The error matches [errors.ErrUnsupported] if the device cannot run p.
func (x *Exec) Launch(p driver.Primitive, out, in []*Tensor) error {
	x = x.orEager()
	if p == nil || len(out) == 0 || out[0] == nil {
		return driver.Errorf(ErrValue, "a launch needs a primitive and an output").Check("pass on the tensors that Native was given")
	}
	if x.Recorder != nil || anyDeferred(out) || anyDeferred(in) {
		if settled, err := x.launchDeferred(p, out, in); settled {
			return err
		}
	}
	list := operandLists.Get().(*[]driver.Operand)
	operands := slices.Grow(*list, len(out)+len(in))[:len(out)+len(in)]
	err := describe(operands, out, out[0])
	if err == nil {
		err = describe(operands[len(out):], in, out[0])
	}
	if err == nil {
		o := out[0].storage.device
		stream, ctx := x.bareStream(o), x.context()
		if x.Profile != nil {
			stream = x.stream(o)
		} else if o != host {
			ctx = x.contextOn(o)
		}
		err = stream.Launch(ctx, p, operands[:len(out):len(out)], operands[len(out):])
	}
	*list = emptied(operands)
	operandLists.Put(list)
	return err
}

// describe fills in zeroed operands for tensors, which must be usable with first.
func describe(operands []driver.Operand, tensors []*Tensor, first *Tensor) error {
	for i, t := range tensors {
		if t == nil {
			continue
		}
		if !t.usable() || t.storage.device != first.storage.device {
			return checkBeside(t, first)
		}
		// Field by field: building the struct and copying it takes several times as long.
		o := &operands[i]
		o.Buffer, o.DType, o.Shape, o.Strides, o.Offset = t.storage.buffer, t.dtype, t.layout.Shape, t.layout.Strides, t.layout.Offset
	}
	return nil
}

// checkBeside returns why t cannot be used in one operation with first.
func checkBeside(t, first *Tensor) error {
	if err := t.Err(); err != nil {
		return err
	}
	if t.storage.device != first.storage.device {
		return driver.Errorf(ErrDevice, "operands are on %v and %v", first.Device(), t.Device()).
			Check("nothing moves implicitly; move one with To")
	}
	return nil
}
