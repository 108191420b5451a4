package tensor

import "github.com/ingot/ingot/tensor/driver"

// This file is the contract with package graph. Applications need only [Traceable].

// A Traceable is a [DeviceOp] that a graph can look into, in order to fuse it and to
// replay it from a device's recording. Any other is called anew in each run.
type Traceable interface {
	// Traceable reports whether Native does nothing but take views and pass the Exec
	// on, as to [Exec.Launch] and [Exec.Empty], in a way that depends only on dtypes
	// and layouts. It is then called once, on tensors that have no elements yet,
	// and must not change a primitive that it has launched.
	Traceable() bool
}

// A Recorder takes down work in place of running it. It gets the operations of an
// [Exec] that names it, and those on its promises.
type Recorder interface {
	// Traces reports whether the work is to be run any number of times. Then writes to
	// existing tensors are recorded too, and no value can be read. Otherwise they run at once.
	Traces() bool
	// Promise returns what stands for the elements of new storage.
	Promise(s *Storage) Promise
	// Record takes down w, and keeps none of its tensors. If w is a primitive that
	// the device would decline, the error matches [errors.ErrUnsupported].
	Record(x *Exec, w Work) error
}

// A Promise stands for elements that have not been computed.
type Promise interface {
	Recorder() Recorder
	// Settle computes them, and calls [Storage.Fulfill].
	Settle(x *Exec, s *Storage) error
	// Free is called if the storage's last handle goes first.
	Free()
}

// A Watcher is a recorder that has work pending on storage which exists.
type Watcher interface {
	// Touching is called before each use of s that is not recorded, and can refuse it.
	Touching(x *Exec, s *Storage, writes bool) error
}

// Work is a primitive, an operation that is not [Traceable], or, with neither, a move
// of all that one tensor spans to another device.
type Work struct {
	Name      string
	Primitive driver.Primitive
	Op        DeviceOp
	Out, In   []*Tensor

	Updates    bool // Op's outputs held values before.
	LayoutCopy bool // It is to be counted as one.
}

// Perform runs an operation or a move that was recorded, on tensors that exist.
func (x *Exec) Perform(w Work) error {
	x = x.orEager().under(nil)
	if len(w.Out) == 0 || w.Out[0].Err() != nil || w.Op == nil && (len(w.In) == 0 || w.In[0].Err() != nil) {
		return driver.Errorf(ErrValue, "the work lacks a tensor").Check("give it those that it was recorded with")
	}
	if w.Op == nil {
		return x.copySpan(w.Out[0], w.In[0])
	}
	c := calls.Get().(*call)
	defer c.finish()
	c.x, c.op, c.on = x, w.Op, w.Out[0].storage.device
	c.out, c.in = append(c.out, w.Out...), append(c.in, w.In...)
	return c.run(w.Updates)
}
