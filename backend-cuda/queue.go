package cuda

import (
	"errors"
	"runtime"
	"unsafe"

	"github.com/ingot/ingot/backend-cuda/internal/cu"
	"github.com/ingot/ingot/kernel/hal"
	"github.com/ingot/ingot/tensor/driver"
)

// A queue is a stream. Its commands start as they are recorded and run one after
// another, so it needs no barriers, and a batch is just an event at its end.
type queue struct {
	*device
	stream  cu.Stream
	adopted bool

	events              [hal.MaxInFlight]cu.Event // Batch n's is at n % MaxInFlight; each is made on first use.
	submitted, finished uint64

	parameters *parameters
	pinner     runtime.Pinner
	workspace  hal.Memory // For cuBLASLt; nil until the first product.
}

// parameters is what a launch takes by address. The driver copies it before it returns.
type parameters struct {
	extra [5]uintptr
	size  uintptr
	block [maxArgumentBytes]byte
}

var _ interface {
	hal.PeerCopier
	hal.Exposer
	hal.Library
} = (*queue)(nil)

func (d *device) NewQueue() (hal.Queue, error) {
	q := &queue{device: d, parameters: new(parameters)}
	err := d.within(func() error {
		// A blocking stream would wait for whatever the host application puts on the default one.
		return d.check("cuStreamCreate", d.cu.StreamCreate.Call(uintptr(unsafe.Pointer(&q.stream)), cu.STREAM_NON_BLOCKING))
	})
	if err != nil {
		return nil, err
	}
	return q, nil
}

func (d *device) AdoptQueue(handle uintptr) (hal.Queue, error) {
	if handle == cu.STREAM_PER_THREAD {
		return nil, driver.Errorf(driver.ErrValue, "the per-thread stream is another one on each thread, and goroutines move between threads").
			Check("adopt a stream from cuStreamCreate")
	}
	var owner cu.Context
	err := d.within(func() error {
		return d.check("cuStreamGetCtx", d.cu.StreamGetCtx.Call(handle, uintptr(unsafe.Pointer(&owner))))
	})
	if err != nil {
		return nil, err
	}
	if owner != d.context {
		return nil, driver.Errorf(driver.ErrDevice, "stream %#x belongs to another device or context", handle).
			Check("create it in the primary context of CUDA device %d", d.ordinal)
	}
	return &queue{device: d, stream: cu.Stream(handle), adopted: true, parameters: new(parameters)}, nil
}

func (q *queue) Launch(l *hal.Launch) error {
	k, p := l.Kernel.(*kernel), q.parameters
	q.pinner.Pin(p)
	defer q.pinner.Unpin()
	var extra uintptr
	if p.size = uintptr(copy(p.block[:], l.Arguments[:k.parameterBytes])); p.size > 0 {
		p.extra = [...]uintptr{
			cu.LAUNCH_PARAM_BUFFER_POINTER, uintptr(unsafe.Pointer(&p.block)),
			cu.LAUNCH_PARAM_BUFFER_SIZE, uintptr(unsafe.Pointer(&p.size)),
			cu.LAUNCH_PARAM_END,
		}
		extra = uintptr(unsafe.Pointer(&p.extra))
	}
	return q.within(func() error {
		return q.check("cuLaunchKernel", q.cu.LaunchKernel.CallPinned(uintptr(k.function),
			uintptr(l.Grid[0]), uintptr(l.Grid[1]), uintptr(l.Grid[2]),
			uintptr(k.workgroup[0]), uintptr(k.workgroup[1]), uintptr(k.workgroup[2]), 0, uintptr(q.stream), 0, extra))
	})
}

func ends(c *hal.Copy) (dst, src uintptr) {
	return uintptr(c.Dst.Address()) + uintptr(c.DstOffset), uintptr(c.Src.Address()) + uintptr(c.SrcOffset)
}

func (q *queue) Copy(c *hal.Copy) error {
	dst, src := ends(c)
	return q.within(func() error {
		return q.check("cuMemcpyAsync", q.cu.MemcpyAsync.CallPinned(dst, src, uintptr(c.Size), uintptr(q.stream)))
	})
}

func (q *queue) CopyFromPeer(peer hal.Device, c *hal.Copy) error {
	dst, src := ends(c)
	from := peer.(*device).context
	return q.within(func() error {
		if from != q.context && !q.peers[from] {
			q.peers[from] = true
			// If the cards have no link, the driver relays the copy through buffers of its own.
			if err := q.check("cuCtxEnablePeerAccess", q.cu.CtxEnablePeerAccess.Call(uintptr(from), 0)); errors.Is(err, driver.ErrDeviceLost) {
				return err
			}
		}
		return q.check("cuMemcpyPeerAsync", q.cu.MemcpyPeerAsync.Call(dst, uintptr(q.context), src, uintptr(from), uintptr(c.Size), uintptr(q.stream)))
	})
}

func (q *queue) Expose(_ []hal.Use, record func(handle uintptr) error) error {
	return q.within(func() error { return record(uintptr(q.stream)) })
}

func (q *queue) event(batch uint64) *cu.Event { return &q.events[batch%hal.MaxInFlight] }

func (q *queue) After(other hal.Queue, batch uint64) error {
	earlier := other.(*queue)
	if batch <= earlier.finished { // Its event may by now stand for a later batch.
		return nil
	}
	return q.within(func() error {
		return q.check("cuStreamWaitEvent", q.cu.StreamWaitEvent.CallPinned(uintptr(q.stream), uintptr(*earlier.event(batch)), 0))
	})
}

func (q *queue) Submit() error {
	q.submitted++
	event := q.event(q.submitted)
	return q.within(func() error {
		if *event == 0 {
			if err := q.check("cuEventCreate", q.cu.EventCreate.Call(uintptr(unsafe.Pointer(event)), cu.EVENT_DISABLE_TIMING)); err != nil {
				return err
			}
		}
		return q.check("cuEventRecord", q.cu.EventRecord.CallPinned(uintptr(*event), uintptr(q.stream)))
	})
}

// Finished is how the queue is waited for too: the driver's own waits cannot be cancelled.
func (q *queue) Finished() (uint64, error) {
	err := q.within(func() error {
		for ; q.finished < q.submitted; q.finished++ {
			returned := q.cu.EventQuery.CallPinned(uintptr(*q.event(q.finished + 1)))
			if cu.Result(returned) == cu.NOT_READY {
				break
			}
			if err := q.check("cuEventQuery", returned); err != nil {
				return err
			}
		}
		return nil
	})
	return q.finished, err
}

func (q *queue) Close() {
	if q.workspace != nil {
		q.workspace.Free()
	}
	q.release(func() {
		for _, event := range q.events {
			if event != 0 {
				q.cu.EventDestroy.Call(uintptr(event))
			}
		}
		if !q.adopted {
			q.cu.StreamDestroy.Call(uintptr(q.stream))
		}
	})
}
