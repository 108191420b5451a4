package vulkan

import (
	"fmt"
	"unsafe"

	"github.com/ingot/ingot/backend-vulkan/internal/vk"
	"github.com/ingot/ingot/kernel/hal"
)

// A block is one Vulkan allocation with one buffer over all of it. Kernels reach
// it by address, so the limit on a bound range does not apply.
type block struct {
	allocator *allocator
	place     hal.Place
	size      int
	dedicated bool
	free      freeList

	buffer   vk.Buffer
	memory   vk.DeviceMemory
	heap     uint32
	reserved uint64 // Bytes of the heap.
	address  uint64
	mapped   []byte // Nil for Local memory.
}

func (d *device) newBuffer(size int) (buffer vk.Buffer, requirements vk.MemoryRequirements, err error) {
	info := vk.BufferCreateInfo{
		SType: vk.STRUCTURE_TYPE_BUFFER_CREATE_INFO,
		Size:  uint64(size),
		Usage: vk.BUFFER_USAGE_TRANSFER_SRC_BIT | vk.BUFFER_USAGE_TRANSFER_DST_BIT |
			vk.BUFFER_USAGE_STORAGE_BUFFER_BIT | vk.BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT,
	}
	buffer, err = create[vk.Buffer](d, "vkCreateBuffer", d.vk.CreateBuffer, &info)
	if err == nil {
		d.vk.GetBufferMemoryRequirements.Call(uintptr(d.handle), uintptr(buffer), uintptr(unsafe.Pointer(&requirements)))
	}
	return buffer, requirements, err
}

func (a *allocator) newBlock(size int, place hal.Place, memoryType uint32) (*block, error) {
	b := &block{allocator: a, place: place, size: size, free: freeList{{0, size}}}
	if err := b.create(memoryType); err != nil {
		b.destroy()
		return nil, err
	}
	return b, nil
}

func (b *block) create(memoryType uint32) (err error) {
	d := b.allocator.device
	var requirements vk.MemoryRequirements
	if b.buffer, requirements, err = d.newBuffer(b.size); err != nil {
		return err
	}
	b.heap = d.adapter.memory.MemoryTypes[memoryType].HeapIndex
	if err := b.allocator.reserve(b.heap, requirements.Size); err != nil {
		return err
	}
	b.reserved = requirements.Size

	info := vk.MemoryAllocateInfo{SType: vk.STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, AllocationSize: requirements.Size, MemoryTypeIndex: memoryType}
	vk.Chain(&info.PNext, &vk.MemoryAllocateFlagsInfo{Flags: vk.MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT}, vk.STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO)
	if b.memory, err = create[vk.DeviceMemory](d, "vkAllocateMemory", d.vk.AllocateMemory, &info); err != nil {
		return err
	}
	if err := d.check("vkBindBufferMemory", d.vk.BindBufferMemory.Call(uintptr(d.handle), uintptr(b.buffer), uintptr(b.memory), 0)); err != nil {
		return err
	}

	which := vk.BufferDeviceAddressInfo{SType: vk.STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO, Buffer: b.buffer}
	b.address = uint64(d.vk.GetBufferDeviceAddress.Call(uintptr(d.handle), uintptr(unsafe.Pointer(&which))))
	if b.address%hal.Alignment != 0 {
		return fmt.Errorf("the driver put an allocation at %#x, which is not a multiple of %d", b.address, hal.Alignment)
	}
	if b.place == hal.Local {
		return nil
	}
	var start *byte
	err = d.check("vkMapMemory", d.vk.MapMemory.Call(uintptr(d.handle), uintptr(b.memory), 0, uintptr(b.size), 0, uintptr(unsafe.Pointer(&start))))
	if err == nil {
		b.mapped = unsafe.Slice(start, b.size)
	}
	return err
}

// destroy frees as much as was created: destroying a null handle does nothing,
// and freeing memory unmaps it.
func (b *block) destroy() {
	d := b.allocator.device
	d.vk.DestroyBuffer.Call(uintptr(d.handle), uintptr(b.buffer), 0)
	d.vk.FreeMemory.Call(uintptr(d.handle), uintptr(b.memory), 0)
	if b.reserved != 0 {
		b.allocator.unreserve(b.heap, b.reserved)
	}
}
