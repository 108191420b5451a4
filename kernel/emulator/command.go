package emulator

import (
	"cmp"
	"slices"

	"github.com/ingot/ingot/kernel/hal"
)

// record adds a command to the open batch, if it is ordered after all that it conflicts with.
func (q *queue) record(name string, barrier bool, claims []claim, run func() error) error {
	if err := q.admit(name, barrier, claims); err != nil {
		return err
	}
	for _, c := range claims {
		if m := c.memory; m.recycled {
			m.recycled = false
			q.open = append(q.open, func() error { return m.device.space.Discard(m.address, m.size) })
		}
	}
	q.open = append(q.open, run)
	return nil
}

func (q *queue) Copy(c *hal.Copy) error { return q.CopyFromPeer(q.device, c) }

func (q *queue) CopyFromPeer(peer hal.Device, given *hal.Copy) error {
	d, c := q.device, *given
	defer d.enter()()
	if err := d.state(); err != nil {
		return err
	}
	from, ok := peer.(*device)
	if !ok || from.emulator != d.emulator {
		return misuse("a copy comes from a device of another driver")
	}
	dst, dstErr := d.own(c.Dst)
	src, srcErr := from.own(c.Src)
	switch {
	case dstErr != nil || srcErr != nil:
		return cmp.Or(dstErr, srcErr)
	case src.place != hal.Upload && src.place != hal.Local || dst.place != hal.Local && dst.place != hal.Readback:
		return misuse("a copy goes from place %d to place %d", src.place, dst.place)
	case c.Size <= 0 || min(c.DstOffset, c.SrcOffset) < 0 || c.Size > dst.size-c.DstOffset || c.Size > src.size-c.SrcOffset:
		return misuse("a copy of %d bytes goes from %d of %d to %d of %d", c.Size, c.SrcOffset, src.size, c.DstOffset, dst.size)
	}
	claims := []claim{{src, hal.Read, c.SrcOffset, c.SrcOffset + c.Size}, {dst, hal.Write, c.DstOffset, c.DstOffset + c.Size}}
	return q.record("a copy", c.Barrier, claims, func() error { return transfer(dst, c.DstOffset, src, c.SrcOffset, c.Size) })
}

func (q *queue) Launch(l *hal.Launch) error {
	defer q.device.enter()()
	return q.launch(l)
}

func (q *queue) launch(l *hal.Launch) error {
	d := q.device
	if err := d.state(); err != nil {
		return err
	}
	k, ok := l.Kernel.(*kernel)
	if !ok || k.device != d || k.freed {
		return misuse("a launch has a kernel that is freed or not the device's")
	}
	name := "kernel " + k.source.Entry
	if len(l.Arguments) != k.source.ArgumentBytes {
		return misuse("%s is given %d bytes of arguments, not %d", name, len(l.Arguments), k.source.ArgumentBytes)
	}
	var grid [3]uint32
	for axis, groups := range l.Grid {
		if groups < 1 || groups > d.info.Capabilities.MaxGrid[axis] {
			return misuse("%s has the grid %v, and the limit is %v", name, l.Grid, d.info.Capabilities.MaxGrid)
		}
		grid[axis] = uint32(groups)
	}
	claims, operands := make([]claim, len(l.Uses)), make([]operand, len(l.Uses))
	for i, use := range l.Uses {
		m, err := d.own(use.Memory)
		if err != nil {
			return err
		}
		if m.address == 0 {
			return misuse("%s uses staging memory", name)
		}
		claims[i], operands[i] = claim{m, use.Access, 0, m.size}, operand{m, use.Access, m.assigned}
	}
	k.users.add(q)
	arguments := slices.Clone(l.Arguments)
	return q.record(name, l.Barrier, claims, func() error { return k.run(grid, arguments, operands) })
}
