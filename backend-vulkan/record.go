package vulkan

import (
	"unsafe"

	"github.com/ingot/ingot/backend-vulkan/internal/vk"
	"github.com/ingot/ingot/kernel/hal"
)

// A recorder is the state of a queue's open batch. It is zero while that is empty.
type recorder struct {
	commands vk.CommandBuffer
	bound    *pipeline
	unfenced scope // What the commands since the last barrier do.
	timed    bool
}

// A scope is one side of a barrier.
type scope struct{ stages, accesses uint32 }

func (s scope) and(t scope) scope { return scope{s.stages | t.stages, s.accesses | t.accesses} }

var (
	kernelWrites = scope{vk.PIPELINE_STAGE_COMPUTE_SHADER_BIT, vk.ACCESS_SHADER_WRITE_BIT}
	copyWrites   = scope{vk.PIPELINE_STAGE_TRANSFER_BIT, vk.ACCESS_TRANSFER_WRITE_BIT}
	anyCommand   = kernelWrites.and(copyWrites).and(scope{accesses: vk.ACCESS_SHADER_READ_BIT | vk.ACCESS_TRANSFER_READ_BIT})
	theHost      = scope{vk.PIPELINE_STAGE_HOST_BIT, vk.ACCESS_HOST_READ_BIT | vk.ACCESS_HOST_WRITE_BIT}
)

func (q *queue) Launch(l *hal.Launch) error {
	if err := q.next(kernelWrites, l.Barrier); err != nil {
		return err
	}
	d, commands := q.device, uintptr(q.commands)
	if p := l.Kernel.(*pipeline); p != q.bound {
		d.vk.CmdBindPipeline.CallPinned(commands, vk.PIPELINE_BIND_POINT_COMPUTE, uintptr(p.handle))
		q.bound = p
	}
	if size := copy(q.frame.arguments[:], l.Arguments); size > 0 {
		d.vk.CmdPushConstants.CallPinned(commands, uintptr(d.layout), vk.SHADER_STAGE_COMPUTE_BIT, 0, uintptr(size), pinned(&q.frame.arguments))
	}
	d.vk.CmdDispatch.CallPinned(commands, uintptr(l.Grid[0]), uintptr(l.Grid[1]), uintptr(l.Grid[2]))
	return d.instance.validator.err()
}

func (q *queue) Copy(c *hal.Copy) error {
	if err := q.next(copyWrites, c.Barrier); err != nil {
		return err
	}
	d, dst, src := q.device, c.Dst.(*memory), c.Src.(*memory)
	q.frame.region = vk.BufferCopy{SrcOffset: uint64(src.offset + c.SrcOffset), DstOffset: uint64(dst.offset + c.DstOffset), Size: uint64(c.Size)}
	d.vk.CmdCopyBuffer.CallPinned(uintptr(q.commands), uintptr(src.block.buffer), uintptr(dst.block.buffer), 1, pinned(&q.frame.region))
	return d.instance.validator.err()
}

// next prepares the open batch for a command that does what s says.
func (q *queue) next(s scope, barrier bool) error {
	if q.commands == 0 {
		if err := q.begin(); err != nil {
			return err
		}
	} else if barrier {
		// Commands before the previous barrier are ordered by that one.
		q.barrier(q.unfenced, anyCommand)
		q.unfenced = scope{}
	}
	q.unfenced = q.unfenced.and(s)
	return nil
}

// barrier covers all memory. That costs no more than naming buffers, since a GPU
// flushes whole caches either way.
func (q *queue) barrier(before, after scope) {
	barrier := &q.frame.barrier
	barrier.SrcAccessMask, barrier.DstAccessMask = before.accesses, after.accesses
	q.device.vk.CmdPipelineBarrier.CallPinned(uintptr(q.commands), uintptr(before.stages), uintptr(after.stages), 0, 1, pinned(barrier), 0, 0, 0, 0)
}

func (d *device) newCommandBuffer(pool vk.CommandPool, level uint32) (commands vk.CommandBuffer, err error) {
	info := vk.CommandBufferAllocateInfo{SType: vk.STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, CommandPool: pool, Level: level, CommandBufferCount: 1}
	returned := d.vk.AllocateCommandBuffers.Call(uintptr(d.handle), uintptr(unsafe.Pointer(&info)), uintptr(unsafe.Pointer(&commands)))
	return commands, d.check("vkAllocateCommandBuffers", returned)
}

// begin opens a command buffer, which resets one that was used before.
func (q *queue) begin() error {
	d := q.device
	if len(q.spare) == 0 {
		commands, err := d.newCommandBuffer(q.pool, vk.COMMAND_BUFFER_LEVEL_PRIMARY)
		if err != nil {
			return err
		}
		q.spare = append(q.spare, commands)
	}
	commands := q.spare[len(q.spare)-1]
	q.spare = q.spare[:len(q.spare)-1]
	if err := d.check("vkBeginCommandBuffer", d.vk.BeginCommandBuffer.CallPinned(uintptr(commands), pinned(&q.frame.begin))); err != nil {
		return err
	}
	q.commands = commands
	return nil
}

// end closes the open batch and returns its command buffer, or null if it is empty.
//
// Neither the boundary between submissions nor a semaphore that the host waits
// on makes writes visible, so the batch ends in a barrier that does: for every
// later batch on the hardware queue, and for the host.
func (q *queue) end() (vk.CommandBuffer, error) {
	commands := q.commands
	if commands == 0 {
		return 0, nil
	}
	if q.timed {
		q.stamp(1)
	}
	q.barrier(kernelWrites.and(copyWrites), anyCommand.and(theHost))
	q.recorder = recorder{}
	return commands, q.device.check("vkEndCommandBuffer", q.device.vk.EndCommandBuffer.CallPinned(uintptr(commands)))
}
