package metal

import (
	"sync"

	"github.com/ingot/ingot/kernel/hal"
	"github.com/ingot/ingot/kernel/ir"
)

const (
	// blitUnit divides the offsets and the size of every blit on macOS.
	blitUnit = 4
	// leastBlit keeps small copies, such as the two of the fault flag in every
	// batch, from ending a compute encoder.
	leastBlit = 4096

	copierThreads = 256
)

// copier is the kernel for the copies that are not blits: dst[i] = src[i] for each byte i below size.
var copier = sync.OnceValues(func() (*ir.Kernel, error) {
	b := ir.NewBuilder("copy", copierThreads)
	dst, src, size := b.Output("dst", ir.U8), b.Input("src", ir.U8), b.Arg("size", ir.U64)
	threads := b.GridSize(0).Mul(copierThreads).Convert(ir.U64)
	b.For(b.GlobalID().Convert(ir.U64), size, threads, func(i ir.Value) { dst.Store(i, src.Load(i)) })
	return b.Build()
})

func (a *adapter) buildCopier() (*pipeline, error) {
	k, err := copier()
	if err != nil {
		return nil, err
	}
	source, err := a.Render(k, false)
	if err != nil {
		return nil, err
	}
	source.Workgroup, source.IR = [3]int{copierThreads, 1, 1}, k
	return a.build(&source)
}

func (q *queue) Copy(c *hal.Copy) error {
	pool := q.mtl.NewPool()
	defer pool.Drain()
	dst, src := c.Dst.(*memory), c.Src.(*memory)
	if c.Size >= leastBlit && (c.DstOffset|c.SrcOffset|c.Size)%blitUnit == 0 {
		if err := q.blitting(c.Barrier); err != nil {
			return err
		}
		q.mtl.Blit.Copy.Send(q.encoder.handle, src.handle, uint64(c.SrcOffset), dst.handle, uint64(c.DstOffset), uint64(c.Size))
		return nil
	}

	k, err := copier()
	if err != nil {
		return err
	}
	groups := min((c.Size-1)/copierThreads+1, maxGrid[0])
	values := []uint64{dst.address + uint64(c.DstOffset), src.address + uint64(c.SrcOffset), uint64(c.Size)}
	if q.copyArgs, err = k.AppendArgs(q.copyArgs[:0], values, [3]uint32{}, [3]uint32{uint32(groups), 1, 1}); err != nil {
		return err
	}
	if err := q.computing(c.Barrier); err != nil {
		return err
	}
	q.declare(hal.Use{Memory: dst, Access: hal.Write})
	q.declare(hal.Use{Memory: src, Access: hal.Read})
	q.dispatch(&pool, q.copier, [3]int{groups, 1, 1}, q.copyArgs)
	return nil
}
