package cuda

import (
	"errors"

	"github.com/ingot/ingot/internal/cudalike"
	"github.com/ingot/ingot/kernel/hal"
	"github.com/ingot/ingot/tensor/driver"
)

// A queue is a stream.
type queue struct {
	*cudalike.Queue
	device    *device
	workspace hal.Memory // For cuBLASLt; nil until the first product.
}

var _ interface {
	hal.PeerCopier
	hal.Exposer
	hal.Timer
	hal.Sequencer
	hal.Library
} = (*queue)(nil)

func (d *device) NewQueue() (hal.Queue, error) {
	q, err := d.Context.NewQueue()
	if err != nil {
		return nil, err
	}
	return &queue{Queue: q, device: d}, nil
}

func (q *queue) CopyFromPeer(peer hal.Device, c *hal.Copy) error {
	d, from := q.device, peer.(*device).primary
	dst, src := cudalike.Ends(c)
	return d.Within(func() error {
		if from != d.primary && !d.peers[from] {
			d.peers[from] = true
			// If the cards have no link, the driver relays the copy through buffers of its own.
			if err := d.Check("cuCtxEnablePeerAccess", d.cu.CtxEnablePeerAccess.Call(uintptr(from), 0)); errors.Is(err, driver.ErrDeviceLost) {
				return err
			}
		}
		return d.Check("cuMemcpyPeerAsync", d.cu.MemcpyPeerAsync.Call(dst, uintptr(d.primary), src, uintptr(from), uintptr(c.Size), q.Stream()))
	})
}

func (q *queue) Close() {
	if q.workspace != nil {
		q.workspace.Free()
	}
	q.Queue.Close()
}
