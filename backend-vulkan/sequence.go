package vulkan

import (
	"unsafe"

	"github.com/ingot/ingot/backend-vulkan/internal/vk"
	"github.com/ingot/ingot/kernel/hal"
)

var _ hal.Sequencer = (*queue)(nil)

// A sequence is a secondary command buffer in a pool of its own. It reaches memory
// only by address, so freeing a buffer does not invalidate it.
type sequence struct {
	device   *device
	pool     vk.CommandPool
	commands vk.CommandBuffer
}

func (q *queue) Sequence(commands []hal.Command) (hal.Sequence, error) {
	s := &sequence{device: q.device}
	if err := s.record(commands, q.frame); err != nil {
		s.Free()
		return nil, err
	}
	return s, nil
}

func (s *sequence) record(commands []hal.Command, f *frame) (err error) {
	d := s.device
	s.pool, err = create[vk.CommandPool](d, "vkCreateCommandPool", d.vk.CreateCommandPool, &vk.CommandPoolCreateInfo{
		SType: vk.STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, QueueFamilyIndex: uint32(d.adapter.queueFamily()),
	})
	if err != nil {
		return err
	}
	if s.commands, err = d.newCommandBuffer(s.pool, vk.COMMAND_BUFFER_LEVEL_SECONDARY); err != nil {
		return err
	}
	begin := vk.CommandBufferBeginInfo{
		SType:            vk.STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
		Flags:            vk.COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT,
		PInheritanceInfo: &vk.CommandBufferInheritanceInfo{SType: vk.STRUCTURE_TYPE_COMMAND_BUFFER_INHERITANCE_INFO},
	}
	if err := d.check("vkBeginCommandBuffer", d.vk.BeginCommandBuffer.Call(uintptr(s.commands), uintptr(unsafe.Pointer(&begin)))); err != nil {
		return err
	}
	into := queue{device: d, frame: f, recorder: recorder{commands: s.commands}}
	for _, c := range commands {
		if err := into.Launch(c.Launch); err != nil {
			return err
		}
	}
	return d.check("vkEndCommandBuffer", d.vk.EndCommandBuffer.Call(uintptr(s.commands)))
}

func (q *queue) Play(s hal.Sequence, barrier bool) error {
	if err := q.next(kernelWrites, barrier); err != nil {
		return err
	}
	d := q.device
	q.frame.commands = s.(*sequence).commands
	d.vk.CmdExecuteCommands.CallPinned(uintptr(q.commands), 1, pinned(&q.frame.commands))
	q.bound = nil // A secondary command buffer leaves the state undefined.
	return d.instance.validator.err()
}

func (s *sequence) Free() {
	s.device.vk.DestroyCommandPool.Call(uintptr(s.device.handle), uintptr(s.pool), 0)
}
