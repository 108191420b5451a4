package rocm

import (
	"errors"
	"unsafe"

	"github.com/ingot/ingot/backend-rocm/internal/hip"
	"github.com/ingot/ingot/backend-rocm/internal/hipblas"
	"github.com/ingot/ingot/internal/cudalike"
	"github.com/ingot/ingot/kernel/hal"
	"github.com/ingot/ingot/tensor/driver"
)

// A queue is a stream. Its graphs hold no products: rocBLAS may allocate or move
// its workspace in any call, which would end a capture or leave a graph dangling.
type queue struct {
	*cudalike.Queue
	device *device
	blas   *hipblas.Handle // Nil until the first product.
}

var _ interface {
	hal.PeerCopier
	hal.Exposer
	hal.Timer
	hal.Sequencer
	hal.Accumulator
} = (*queue)(nil)

func (d *device) NewQueue() (hal.Queue, error) {
	q, err := d.Context.NewQueue()
	if err != nil {
		return nil, err
	}
	return &queue{Queue: q, device: d}, nil
}

func (d *device) AdoptQueue(handle uintptr) (hal.Queue, error) {
	switch handle {
	case hip.StreamPerThread:
		return nil, driver.Errorf(driver.ErrValue, "the per-thread stream is another one on each thread, and goroutines move between threads").
			Check("adopt a stream from hipStreamCreate")
	case hip.StreamLegacy: // The null stream, under a name that not every function knows.
		handle = 0
	}
	var owner hip.Device
	err := d.Within(func() error {
		return d.Check("hipStreamGetDevice", d.hip.StreamGetDevice.Call(handle, uintptr(unsafe.Pointer(&owner))))
	})
	if err != nil {
		return nil, err
	}
	if int(owner) != d.ordinal {
		return nil, driver.Errorf(driver.ErrDevice, "stream %#x belongs to another device, ROCm device %d", handle, owner).
			Check("create it while device %d is current", d.ordinal)
	}
	return &queue{Queue: d.ForeignQueue(handle), device: d}, nil
}

func (q *queue) CopyFromPeer(peer hal.Device, c *hal.Copy) error {
	d, from := q.device, peer.(*device).ordinal
	dst, src := cudalike.Ends(c)
	return d.Within(func() error {
		// If the cards have no link, HIP relays the copy through buffers of its own.
		if err := d.link(from); errors.Is(err, driver.ErrDeviceLost) {
			return err
		}
		return d.Check("hipMemcpyPeerAsync", d.hip.MemcpyPeerAsync.Call(dst, uintptr(d.ordinal), src, uintptr(from), uintptr(c.Size), q.Stream()))
	})
}

// link asks, the first time, that the current device may reach a peer's memory.
func (d *device) link(peer int) error {
	if peer == d.ordinal || d.peers[peer] {
		return nil
	}
	d.peers[peer] = true
	var possible int32
	returned := d.hip.DeviceCanAccessPeer.Call(uintptr(unsafe.Pointer(&possible)), uintptr(d.ordinal), uintptr(peer))
	if err := d.Check("hipDeviceCanAccessPeer", returned); err != nil || possible == 0 {
		return err
	}
	return d.Check("hipDeviceEnablePeerAccess", d.hip.DeviceEnablePeerAccess.Call(uintptr(peer), 0))
}

func (q *queue) Close() {
	if q.blas != nil {
		q.device.Release(q.blas.Close)
	}
	q.Queue.Close()
}
