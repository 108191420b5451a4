package gpu

import (
	"context"
	"runtime"

	"github.com/ingot/ingot/kernel/hal"
	"github.com/ingot/ingot/tensor/driver"
)

// CopyFromPeer implements [driver.PeerStream] between devices of one backend. It waits for the copy.
func (s *Stream) CopyFromPeer(ctx context.Context, dst, src driver.Buffer, srcOffset, size int) error {
	defer runtime.KeepAlive(src)
	copier, _ := s.queue.hal.(hal.PeerCopier)
	from, _ := src.(*Buffer)
	if copier == nil || from == nil || from.device == s.device || from.device.backend != s.device.backend {
		return s.device.unsupported("a direct copy needs a link to the source's device")
	}

	peer := from.device
	peer.mu.Lock()
	defer peer.mu.Unlock()
	if err := peer.usable(); err != nil {
		return err
	}
	b, err := peer.span(src, srcOffset, size)
	if err != nil {
		return err
	}
	if err := b.write.settle(ctx); err != nil {
		return err
	}
	c := hal.Copy{Src: b.memory, SrcOffset: srcOffset, Size: size}
	// The two devices are never locked together, so copies in both directions cannot deadlock.
	peer.unlocked(func() {
		err = s.receive(ctx, dst, c, func(c *hal.Copy) error { return copier.CopyFromPeer(peer.hal, c) })
	})
	return err
}

// receive records a copy into dst and waits for it.
func (s *Stream) receive(ctx context.Context, dst driver.Buffer, c hal.Copy, record func(*hal.Copy) error) error {
	d, q := s.device, s.queue
	d.mu.Lock()
	defer d.mu.Unlock()
	defer runtime.KeepAlive(dst)
	if err := s.usable(ctx); err != nil {
		return err
	}
	b, err := d.span(dst, 0, c.Size)
	if err != nil || c.Size == 0 {
		return err
	}
	// The source's device does not know of the copy, so the wait for it cannot
	// be given up. Whatever would stand before it is waited for while it can.
	if err := d.drain(ctx); err != nil {
		return err
	}
	c.Dst = b.memory
	m, err := q.recordCopy(ctx, c, touch{b, true}, record)
	if err != nil {
		return err
	}
	return m.wait(context.WithoutCancel(ctx))
}
