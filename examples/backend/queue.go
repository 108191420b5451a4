package toy

import (
	"context"

	"github.com/ingot/ingot/kernel/hal"
	"github.com/ingot/ingot/kernel/interp"
)

// A queue implements [hal.Queue]. It runs each command as it is recorded, so it
// needs no barriers, and a batch has finished by the time it is submitted.
type queue struct {
	space   *interp.Memory
	batches uint64
}

func (q *queue) Launch(l *hal.Launch) error {
	grid := [3]uint32{uint32(l.Grid[0]), uint32(l.Grid[1]), uint32(l.Grid[2])}
	_, err := l.Kernel.(kernel).Run(context.Background(), q.space, l.Arguments, grid)
	return err
}

func (q *queue) Copy(c *hal.Copy) error {
	dst, src := c.Dst.(*memory), c.Src.(*memory)
	to, from := dst.address+uint64(c.DstOffset), src.address+uint64(c.SrcOffset)
	switch {
	case src.bytes != nil && dst.bytes != nil:
		copy(dst.bytes[c.DstOffset:], src.bytes[c.SrcOffset:][:c.Size])
		return nil
	case src.bytes != nil:
		return q.space.Write(to, src.bytes[c.SrcOffset:][:c.Size])
	case dst.bytes != nil:
		return q.space.Read(dst.bytes[c.DstOffset:][:c.Size], from)
	}
	return q.space.Copy(to, from, c.Size)
}

func (q *queue) Submit() error {
	q.batches++
	return nil
}

func (q *queue) After(hal.Queue, uint64) error { return nil }
func (q *queue) Finished() (uint64, error)     { return q.batches, nil }
func (q *queue) Close()                        {}
