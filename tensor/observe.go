package tensor

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/ingot/ingot/profile"
	"github.com/ingot/ingot/tensor/driver"
)

func (x *Exec) observed() bool { return x.Counters != nil || x.Profile != nil }

func (o *openDevice) backend() string {
	if o == host {
		return "cpu"
	}
	return o.name.backend
}

// within opens a span, and returns an Exec whose work belongs to it. The caller
// ends that one's span. Without a trace it returns x, whose span is nil.
func (x *Exec) within(category profile.Category, name string, o *openDevice) *Exec {
	if x.Profile == nil {
		return x
	}
	inner := *x
	inner.traced = profile.Device{Name: "cpu", Kind: string(driver.Hardware)}
	if o != host {
		inner.traced = profile.Device{Name: o.name.String(), Kind: string(o.driver.Info().Kind)}
	}
	inner.span = x.Profile.Begin(x.span, category, name, inner.traced)
	return &inner
}

// observe is compute, counted and traced.
func (c *call) observe(existing bool) error {
	if c.x.Counters != nil {
		allocations, bytes := 0, 0
		if !existing {
			allocations = len(c.out)
			for _, t := range c.out {
				bytes += t.storage.size
			}
		}
		c.x.Counters.AddOperation(c.on.backend(), c.arity(), c.op.Name(), allocations, bytes)
	}
	if c.x.Profile == nil {
		return c.compute(existing)
	}
	return c.trace(existing)
}

func (c *call) trace(existing bool) error {
	var operands []string
	for _, t := range c.in {
		if t != nil {
			operands = append(operands, fmt.Sprint(t.dtype, t.layout.Shape))
		}
	}
	detail := strings.Join(operands, ", ")
	c.x = c.x.within(profile.Compute, c.op.Name(), c.on)
	defer c.x.span.End()
	c.x.span.Describe(detail)
	return c.compute(existing)
}

// arity counts the inputs that were not left out.
func (c *call) arity() (n int) {
	for _, t := range c.in {
		if t != nil {
			n++
		}
	}
	return n
}

// An observer is an Exec as a [driver.Observer]. Making one allocates nothing.
type observer Exec

func (x *observer) Deadline() (time.Time, bool) { return orBackground(x.Context).Deadline() }
func (x *observer) Done() <-chan struct{}       { return orBackground(x.Context).Done() }
func (x *observer) Err() error                  { return orBackground(x.Context).Err() }
func (x *observer) Value(key any) any           { return orBackground(x.Context).Value(key) }

func (x *observer) Compiling(kernel string) (done func()) {
	x.Counters.Add(profile.Reading{Compiles: 1})
	span := x.Profile.Begin(x.span, profile.Compile, "compile", x.traced)
	span.Describe(kernel)
	return span.End
}

func (x *observer) Waiting() (done func()) {
	x.Counters.Add(profile.Reading{Syncs: 1})
	return x.Profile.Begin(x.span, profile.Wait, "wait", x.traced).End
}

// A timekeeper is an Exec within a span, as a [driver.Timekeeper].
type timekeeper struct{ *observer }

func (x timekeeper) Ran(queue int, command string, start, end time.Time) {
	x.span.AddDeviceTime(queue, command, start, end)
}

// An observedStream counts and traces what passes through a device's stream.
// Its contexts are x's, which it replaces by ones that belong to its spans.
type observedStream struct {
	driver.Stream
	x  *Exec
	on *openDevice
}

func (s observedStream) Launch(_ context.Context, p driver.Primitive, out, in []driver.Operand) error {
	x := s.x
	if x.span == nil { // No dispatch is under way.
		x = x.within(profile.Compute, p.Kind(), s.on)
		defer x.span.End()
	}
	err := s.Stream.Launch(x.contextOn(s.on), p, out, in)
	if err == nil && x.span != nil {
		x.span.AddWork(driver.Cost(p, out, in))
	}
	return err
}

func (s observedStream) transfer(name string, moved profile.Reading, run func(context.Context) error) error {
	if s.on == host {
		return run(s.x.context())
	}
	x := s.x.within(profile.Transfer, name, s.on)
	defer x.span.End()
	err := run(x.contextOn(s.on))
	if err == nil {
		x.Counters.Add(moved)
		x.span.AddWork(float64(moved.UploadedBytes+moved.DownloadedBytes+moved.PeerBytes), 0)
	}
	return err
}

func (s observedStream) Upload(_ context.Context, dst driver.Buffer, offset int, src []byte) error {
	return s.transfer("upload", profile.Reading{UploadedBytes: uint64(len(src))}, func(ctx context.Context) error {
		return s.Stream.Upload(ctx, dst, offset, src)
	})
}

func (s observedStream) Download(_ context.Context, dst []byte, src driver.Buffer, offset int) error {
	return s.transfer("download", profile.Reading{DownloadedBytes: uint64(len(dst))}, func(ctx context.Context) error {
		return s.Stream.Download(ctx, dst, src, offset)
	})
}

func (s observedStream) CopyFromPeer(_ context.Context, dst, src driver.Buffer, srcOffset, size int) error {
	peer, ok := s.Stream.(driver.PeerStream)
	if !ok {
		return errors.ErrUnsupported
	}
	return s.transfer("peer copy", profile.Reading{PeerBytes: uint64(size)}, func(ctx context.Context) error {
		return peer.CopyFromPeer(ctx, dst, src, srcOffset, size)
	})
}

func (s observedStream) Sync(context.Context) error {
	return s.transfer("sync", profile.Reading{}, s.Stream.Sync)
}

// contextOn is x's context for a call to a device, which reports back through it.
func (x *Exec) contextOn(o *openDevice) context.Context {
	switch {
	case o == host || !x.observed():
		return x.context()
	case x.span != nil:
		return timekeeper{(*observer)(x)}
	}
	return (*observer)(x)
}

// Sync waits for the work on x's stream for d, and returns any fault it raised.
// Unlike [Device.Sync], it is counted and traced.
func (x *Exec) Sync(d Device) error {
	x = x.orEager()
	o, err := d.open()
	if err == nil {
		err = x.stream(o).Sync(x.context())
	}
	return driver.InOp("tensor.Exec.Sync", err)
}
