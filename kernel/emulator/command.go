package emulator

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/ingot/ingot/kernel/hal"
	"github.com/ingot/ingot/kernel/interp"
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
	d := q.device
	defer d.enter()()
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
	claims := make([]claim, len(l.Uses))
	for i, use := range l.Uses {
		m, err := d.own(use.Memory)
		if err != nil {
			return err
		}
		if m.address == 0 {
			return misuse("%s uses staging memory", name)
		}
		claims[i] = claim{m, use.Access, 0, m.size}
	}
	arguments := slices.Clone(l.Arguments)
	return q.record(name, l.Barrier, claims, func() error { return k.run(grid, arguments, claims) })
}

func (k *kernel) run(grid [3]uint32, arguments []byte, claims []claim) error {
	d := k.device
	if size := k.source.IR.ArgBytes(); size > len(arguments) {
		block := interp.Range{Addr: binary.LittleEndian.Uint64(arguments), Size: uint64(size)}
		m := covering(claims, block, false)
		if m == nil || m.place != hal.Arguments {
			return misuse("the arguments of kernel %s are not in Arguments memory that it uses", k.source.Entry)
		}
		arguments = m.mapped[block.Addr-m.address:][:size]
	}
	for _, c := range claims {
		if m := c.memory; m.place == hal.Local && m.mapped != nil {
			if err := d.space.Write(m.address, m.mapped); err != nil {
				return err
			}
		}
	}
	stats, err := k.program.Run(d.ctx, d.space, arguments, grid)
	if err != nil {
		return err
	}
	for _, r := range stats.Reads {
		if covering(claims, r, false) == nil {
			return misuse("kernel %s reads memory that its launch does not list", k.source.Entry)
		}
	}
	for _, r := range stats.Writes {
		m := covering(claims, r, true)
		if m == nil {
			return misuse("kernel %s writes memory that its launch does not list as written", k.source.Entry)
		}
		if m.mapped != nil {
			if err := d.space.Read(m.mapped[r.Addr-m.address:][:r.Size], r.Addr); err != nil {
				return err
			}
		}
	}
	return nil
}

// covering returns the claimed memory that holds r, or nil.
func covering(claims []claim, r interp.Range, writes bool) *memory {
	for _, c := range claims {
		m := c.memory
		if r.Addr >= m.address && r.Addr+r.Size <= m.address+uint64(m.size) && (!writes || c.kind != hal.Read) {
			return m
		}
	}
	return nil
}
