package cudalike

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"unsafe"

	"github.com/ingot/ingot/kernel/hal"
)

// A graph is a chain of captured commands, as a [hal.Sequence]. What it was
// instantiated from is kept, since HIP does not promise that it may go first.
type graph struct {
	owner                *Context
	captured, executable uintptr
}

// Sequence is that of [hal.Sequencer], for kernels alone.
func (q *Queue) Sequence(commands []hal.Command) (hal.Sequence, error) {
	if HasCalls(commands) {
		return nil, fmt.Errorf("a library's call in a graph: %w", errors.ErrUnsupported)
	}
	return q.context.Capture(commands, nil)
}

// HasCalls reports whether any of the commands is a library's.
func HasCalls(commands []hal.Command) bool {
	return slices.ContainsFunc(commands, func(c hal.Command) bool { return c.Call != nil })
}

// Capture returns a graph of commands. Call adds a library's work to a stream of
// the current device, and must neither allocate nor wait.
func (c *Context) Capture(commands []hal.Command, call func(c *hal.Call, stream uintptr) error) (hal.Sequence, error) {
	// The stream is one of its own: an adopted one may not allow capture, and a failure may spoil it.
	q, err := c.NewQueue()
	if err != nil {
		return nil, err
	}
	defer q.Close()
	g := &graph{owner: c}
	err = c.Within(func() error {
		if err := g.capture(q, commands, call); err != nil {
			return err
		}
		var executable uintptr
		returned := c.api.GraphInstantiateWithFlags.Call(uintptr(unsafe.Pointer(&executable)), g.captured, 0)
		if err := c.check(c.api.GraphInstantiateWithFlags, returned); err != nil {
			return err
		}
		g.executable = executable
		return nil
	})
	if err != nil {
		g.Free()
		return nil, err
	}
	return g, nil
}

// capture runs on one thread, and restricts only that: others may be loading
// kernels, or be the host application's.
func (g *graph) capture(q *Queue, commands []hal.Command, call func(*hal.Call, uintptr) error) error {
	c := g.owner
	err := c.check(c.api.StreamBeginCapture, c.api.StreamBeginCapture.Call(q.stream, c.constants.CaptureThreadLocal))
	if err != nil {
		return err
	}
	for i := 0; err == nil && i < len(commands); i++ {
		if l := commands[i].Launch; l != nil {
			err = q.Launch(l)
		} else {
			err = call(commands[i].Call, q.stream)
		}
	}
	var captured uintptr
	ended := c.check(c.api.StreamEndCapture, c.api.StreamEndCapture.Call(q.stream, uintptr(unsafe.Pointer(&captured))))
	if ended == nil {
		g.captured = captured
	}
	return cmp.Or(err, ended)
}

// Play is that of [hal.Sequencer].
func (q *Queue) Play(s hal.Sequence, _ bool) error {
	c := q.context
	return c.Within(func() error {
		return c.check(c.api.GraphLaunch, c.api.GraphLaunch.CallPinned(s.(*graph).executable, q.stream))
	})
}

func (g *graph) Free() {
	c := g.owner
	c.Release(func() {
		if g.executable != 0 {
			c.api.GraphExecDestroy.Call(g.executable)
		}
		if g.captured != 0 {
			c.api.GraphDestroy.Call(g.captured)
		}
	})
}
