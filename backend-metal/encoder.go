package metal

import (
	"github.com/ingot/ingot/backend-metal/internal/mtl"
	"github.com/ingot/ingot/backend-metal/internal/objc"
	"github.com/ingot/ingot/kernel/hal"
)

// An encoder is the one that a command buffer has open. The zero encoder is none.
type encoder struct {
	handle objc.ID
	// number is the device's count of encoders, or 0 for one that blits.
	number   uint64
	pipeline objc.ID // The one that is set.
}

func (q *queue) endEncoder() {
	if q.encoder.handle != 0 {
		q.mtl.Encoder.End.Send(q.encoder.handle)
		q.mtl.Release(q.encoder.handle)
		q.encoder = encoder{}
	}
}

// computing leaves a compute encoder open.
func (q *queue) computing(barrier bool) error {
	m := q.mtl
	// Only on Apple's GPUs do dispatches overlap, and so need barriers.
	order := mtl.DispatchTypeSerial
	if q.apple {
		order = mtl.DispatchTypeConcurrent
	}
	if q.encoder.number != 0 {
		if barrier && order == mtl.DispatchTypeConcurrent {
			m.Compute.Barrier.Send(q.encoder.handle, mtl.BarrierScopeBuffers)
		}
		return nil
	}
	if err := q.begin(); err != nil {
		return err
	}
	handle := m.Commands.ComputeEncoder.Send(q.commands, order)
	if handle == 0 {
		return refused("compute encoder")
	}
	q.encoders++
	q.encoder = encoder{handle: m.Retain(handle), number: q.encoders}
	return nil
}

// blitting leaves a blit encoder open. It has no barrier but its end.
func (q *queue) blitting(barrier bool) error {
	if q.encoder.handle != 0 && q.encoder.number == 0 && !barrier {
		return nil
	}
	if err := q.begin(); err != nil {
		return err
	}
	if q.encoder.handle = q.mtl.Retain(q.mtl.Commands.BlitEncoder.Send(q.commands)); q.encoder.handle == 0 {
		return refused("blit encoder")
	}
	return nil
}

func (q *queue) Launch(l *hal.Launch) error {
	pool := q.mtl.NewPool()
	defer pool.Drain()
	if err := q.computing(l.Barrier); err != nil {
		return err
	}
	for _, use := range l.Uses {
		q.declare(use)
	}
	q.dispatch(&pool, l.Kernel.(*pipeline), l.Grid, l.Arguments)
	return nil
}

// declare tells the encoder of a buffer that a kernel reaches by its address.
// Only that makes the buffer resident, and has its hazards tracked.
func (q *queue) declare(use hal.Use) {
	mem, usage := use.Memory.(*memory), mtl.ResourceUsageRead
	if use.Access != hal.Read {
		usage |= mtl.ResourceUsageWrite
	}
	if mem.encoder != q.encoder.number || usage&^mem.usage != 0 {
		q.mtl.Compute.UseResource.Send(q.encoder.handle, mem.handle, usage)
		mem.encoder, mem.usage = q.encoder.number, usage
	}
}

func (q *queue) dispatch(pool *objc.Pool, p *pipeline, grid [3]int, arguments []byte) {
	compute, e := &q.mtl.Compute, &q.encoder
	if e.pipeline != p.handle {
		compute.SetPipeline.Send(e.handle, p.handle)
		e.pipeline = p.handle
	}
	if len(arguments) > 0 {
		compute.SetBytes.Send(e.handle, objc.Pin(pool, &arguments[0]), uint64(len(arguments)), 0)
	}
	q.sizes = [2]objc.Size{sizeOf(grid), p.workgroup}
	compute.Dispatch.Send(pool, e.handle, &q.sizes)
}
