package gpu

import (
	"context"
	"runtime"

	"github.com/ingot/ingot/kernel/hal"
	"github.com/ingot/ingot/tensor/driver"
)

// downloadWindow is the number of chunks of one download that are under way at
// once, so that the device fills some while the host empties another.
const downloadWindow = ringPages / 2

// Upload implements [driver.Stream]. It waits for the device only when the
// staging memory is full of earlier uploads.
func (s *Stream) Upload(ctx context.Context, dst driver.Buffer, offset int, src []byte) error {
	d := s.device
	d.mu.Lock()
	defer d.mu.Unlock()
	defer runtime.KeepAlive(dst)
	if err := s.usable(ctx); err != nil {
		return err
	}
	b, err := d.span(dst, offset, len(src))
	if err != nil {
		return err
	}
	if b.mapped != nil && b.idle() {
		if len(src) == dst.(*Buffer).size {
			b.write = mark{} // No stream's faults concern these bytes.
		}
		d.hostCopy(b.mapped[offset:], src)
		return nil
	}
	return s.queue.upload(ctx, b, offset, src)
}

func (q *queue) upload(ctx context.Context, dst *block, offset int, src []byte) error {
	d := q.device
	for len(src) > 0 {
		if err := ctx.Err(); err != nil {
			return err
		}
		size := min(len(src), d.uploads.pageSize)
		staged, err := d.uploads.take(ctx, size)
		if err != nil {
			return err
		}
		d.hostCopy(staged.bytes, src[:size])
		c := hal.Copy{Dst: dst.memory, DstOffset: offset, Src: staged.page.memory, SrcOffset: staged.offset, Size: size}
		m, err := q.recordCopy(ctx, c, touch{dst, true}, q.hal.Copy)
		staged.end(m)
		if err != nil {
			return err
		}
		if size == d.uploads.pageSize && q.holds == 0 {
			err = q.submit() // The device empties this page while the host fills the next.
		} else {
			err = q.paceIdly()
		}
		if err != nil {
			return err
		}
		offset, src = offset+size, src[size:]
	}
	return nil
}

// Download implements [driver.Stream]. Up to an eighth of Options.StagingBytes
// takes one wait. It returns the faults of s and of the stream that last wrote src.
func (s *Stream) Download(ctx context.Context, dst []byte, src driver.Buffer, offset int) error {
	d := s.device
	d.mu.Lock()
	defer d.mu.Unlock()
	defer runtime.KeepAlive(src)
	if err := s.usable(ctx); err != nil {
		return err
	}
	b, err := d.span(src, offset, len(dst))
	if err != nil || len(dst) == 0 {
		return err
	}
	written := b.write
	if err := s.queue.download(ctx, dst, b, offset); err != nil {
		return err
	}
	if writer := written.queue; writer != nil && writer != s.queue {
		// The write has finished, but the host may not have seen that yet.
		if err := writer.poll(); err != nil {
			return err
		}
		if err := written.settle(ctx); err != nil {
			return err
		}
	}
	return s.queue.takeFault(s.queue.finished)
}

func (q *queue) download(ctx context.Context, dst []byte, src *block, offset int) error {
	d := q.device
	if src.mapped != nil {
		if err := src.write.wait(ctx); err != nil {
			return err
		}
		d.hostCopy(dst, src.mapped[offset:])
		return nil
	}

	type chunk struct {
		lease
		copied mark
	}
	var window [downloadWindow]chunk
	started, landed := 0, 0
	defer func() {
		for ; landed < started; landed++ {
			c := window[landed%downloadWindow]
			c.end(c.copied)
		}
	}()
	for unread := len(dst); len(dst) > 0; {
		if unread > 0 && started-landed < downloadWindow {
			size := min(unread, d.readbacks.pageSize)
			staged, err := d.readbacks.take(ctx, size)
			if err != nil {
				return err
			}
			c := hal.Copy{Dst: staged.page.memory, DstOffset: staged.offset, Src: src.memory, SrcOffset: offset, Size: size}
			m, err := q.recordCopy(ctx, c, touch{src, false}, q.hal.Copy)
			window[started%downloadWindow] = chunk{staged, m}
			started, offset, unread = started+1, offset+size, unread-size
			if err == nil {
				err = q.submit()
			}
			if err != nil {
				return err
			}
			continue
		}
		c := window[landed%downloadWindow]
		if err := c.copied.wait(ctx); err != nil {
			return err
		}
		d.hostCopy(dst, c.bytes)
		c.end(mark{})
		landed, dst = landed+1, dst[len(c.bytes):]
	}
	return nil
}

// recordCopy records, through a driver's call, a copy that touches one block.
func (q *queue) recordCopy(ctx context.Context, c hal.Copy, t touch, record func(*hal.Copy) error) (m mark, err error) {
	touches, work := []touch{t}, int64(c.Size)*workPerByte
	if err := q.reserve(ctx, work); err != nil {
		return m, err
	}
	if c.Barrier, err = q.order(touches); err != nil {
		return m, err
	}
	if err := q.time(ctx, "copy"); err != nil {
		return m, err
	}
	q.copy = c
	if err := record(&q.copy); err != nil {
		return m, q.device.failure("copying", err)
	}
	return q.note(touches, c.Barrier, work), nil
}

// hostCopy is copy, without the device's lock if it would hold up others.
func (d *Device) hostCopy(dst, src []byte) {
	if min(len(dst), len(src)) <= 16<<10 {
		copy(dst, src)
	} else {
		d.unlocked(func() { copy(dst, src) })
	}
}
