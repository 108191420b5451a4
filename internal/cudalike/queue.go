package cudalike

import (
	"errors"
	"runtime"
	"slices"
	"unsafe"

	"github.com/ingot/ingot/kernel/hal"
	"github.com/ingot/ingot/tensor/driver"
)

// MaxArgumentBytes bounds the parameters of a launch.
const MaxArgumentBytes = 4096

// A Queue is a stream, as a [hal.Queue], [hal.Timer], [hal.Exposer] and
// [hal.Sequencer]. Its commands start as they are recorded and run one after another,
// so it needs no barriers, and a batch is just an event at its end.
type Queue struct {
	context *Context
	stream  uintptr
	foreign bool

	events              [hal.MaxInFlight]uintptr // Batch n's is at n % MaxInFlight; each is made on first use.
	submitted, finished uint64
	timer               timer

	parameters *parameters
	pinner     runtime.Pinner
}

// parameters is what a launch takes by address. The driver copies it before it returns.
type parameters struct {
	extra [5]uintptr
	size  uintptr
	block [MaxArgumentBytes]byte
}

// NewQueue creates a stream.
func (c *Context) NewQueue() (*Queue, error) {
	q := &Queue{context: c, parameters: new(parameters)}
	err := c.Within(func() error {
		// A blocking stream would wait for whatever the host application puts on the default one.
		return c.check(c.api.StreamCreate, c.api.StreamCreate.Call(uintptr(unsafe.Pointer(&q.stream)), c.constants.StreamNonBlocking))
	})
	if err != nil {
		return nil, err
	}
	return q, nil
}

// ForeignQueue wraps the host application's stream, which Close leaves alone.
func (c *Context) ForeignQueue(stream uintptr) *Queue {
	return &Queue{context: c, stream: stream, foreign: true, parameters: new(parameters)}
}

// Stream returns the vendor's handle.
func (q *Queue) Stream() uintptr { return q.stream }

// Launch is that of [hal.Queue].
func (q *Queue) Launch(l *hal.Launch) error {
	c, k, p := q.context, l.Kernel.(*kernel), q.parameters
	q.pinner.Pin(p)
	defer q.pinner.Unpin()
	var extra uintptr
	if p.size = uintptr(copy(p.block[:], l.Arguments[:k.parameterBytes])); p.size > 0 {
		p.extra = [...]uintptr{ // HIP takes them in no other order.
			c.constants.LaunchBuffer, uintptr(unsafe.Pointer(&p.block)),
			c.constants.LaunchSize, uintptr(unsafe.Pointer(&p.size)),
			c.constants.LaunchEnd,
		}
		extra = uintptr(unsafe.Pointer(&p.extra))
	}
	return c.Within(func() error {
		return c.check(c.api.LaunchKernel, c.api.LaunchKernel.CallPinned(k.function,
			uintptr(l.Grid[0]), uintptr(l.Grid[1]), uintptr(l.Grid[2]),
			uintptr(k.workgroup[0]), uintptr(k.workgroup[1]), uintptr(k.workgroup[2]), 0, q.stream, 0, extra))
	})
}

// Ends returns the addresses to and from which c copies.
func Ends(c *hal.Copy) (dst, src uintptr) {
	return uintptr(c.Dst.Address()) + uintptr(c.DstOffset), uintptr(c.Src.Address()) + uintptr(c.SrcOffset)
}

// Copy is that of [hal.Queue].
func (q *Queue) Copy(c *hal.Copy) error {
	dst, src := Ends(c)
	return q.context.Within(func() error { return q.context.vendor.Copy(dst, src, c.Size, q.stream) })
}

// Expose is that of [hal.Exposer].
func (q *Queue) Expose(_ []hal.Use, record func(handle uintptr) error) error {
	return q.context.Within(func() error { return record(q.stream) })
}

// CallLibrary calls f, which adds a library's work to the stream, with the device
// current. A library has one status for every failure of the device, so if f
// fails, the driver is asked whether that is the cause.
func (q *Queue) CallLibrary(f func() error) error {
	c := q.context
	return c.Within(func() error {
		err := f()
		if err != nil {
			if cause := c.check(c.api.StreamQuery, c.api.StreamQuery.Call(q.stream)); errors.Is(cause, driver.ErrDeviceLost) {
				return cause
			}
		}
		return err
	})
}

func (q *Queue) event(batch uint64) *uintptr { return &q.events[batch%hal.MaxInFlight] }

// shared finds a Queue in the backend's own type, which embeds it.
func (q *Queue) shared() *Queue { return q }

// After is that of [hal.Queue].
func (q *Queue) After(other hal.Queue, batch uint64) error {
	c, earlier := q.context, other.(interface{ shared() *Queue }).shared()
	if batch <= earlier.finished { // Its event may by now stand for a later batch.
		return nil
	}
	return c.Within(func() error {
		return c.check(c.api.StreamWaitEvent, c.api.StreamWaitEvent.CallPinned(q.stream, *earlier.event(batch), 0))
	})
}

// Submit is that of [hal.Queue].
func (q *Queue) Submit() error {
	q.submitted++
	c, event := q.context, q.event(q.submitted)
	return c.Within(func() error {
		if *event == 0 {
			if err := c.check(c.api.EventCreate, c.api.EventCreate.Call(uintptr(unsafe.Pointer(event)), c.constants.EventUntimed)); err != nil {
				return err
			}
		}
		if err := q.endTiming(); err != nil {
			return err
		}
		return q.record(*event)
	})
}

// Finished is that of [hal.Queue]. It is how the queue is waited for too: the
// driver's own waits cannot be cancelled.
func (q *Queue) Finished() (uint64, error) {
	c := q.context
	err := c.Within(func() error {
		for ; q.finished < q.submitted; q.finished++ {
			returned := c.api.EventQuery.CallPinned(*q.event(q.finished + 1))
			if int32(returned) == c.constants.NotReady {
				break
			}
			if err := c.check(c.api.EventQuery, returned); err != nil {
				return err
			}
		}
		return nil
	})
	return q.finished, err
}

// Close is that of [hal.Queue].
func (q *Queue) Close() {
	c := q.context
	c.Release(func() {
		for _, event := range slices.Concat(q.events[:], q.timer.unread, q.timer.spare, []uintptr{q.timer.latest}) {
			if event != 0 {
				c.api.EventDestroy.Call(event)
			}
		}
		if !q.foreign {
			c.api.StreamDestroy.Call(q.stream)
		}
	})
}
