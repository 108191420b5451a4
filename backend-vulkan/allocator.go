package vulkan

import (
	"errors"
	"fmt"
	"slices"

	"github.com/ingot/ingot/kernel/hal"
	"github.com/ingot/ingot/tensor/driver"
)

const (
	// granule is the unit of sub-allocation: whole cache lines on every GPU.
	granule = 256
	// A place's blocks double in size between these, so that a small program stays small.
	minBlock = 4 << 20
	maxBlock = 256 << 20
	// From this size a memory has a block to itself, and so a shared block wastes
	// at most an eighth. The least limit of 4096 allocations then covers 128 GiB.
	dedicatedSize = maxBlock / 8
)

// An allocator cuts memories from blocks, because Vulkan's own allocations are
// slow and limited in number. It keeps no empty block: the runtime does the caching.
type allocator struct {
	device   *device
	types    [len(placements)][]uint32 // Best first.
	blocks   [len(placements)][]*block
	count    uint32
	heapUsed [16]uint64
}

func (a *allocator) init(d *device) error {
	// Buffers with the same usage accept the same memory types.
	buffer, requirements, err := d.newBuffer(granule)
	d.vk.DestroyBuffer.Call(uintptr(d.handle), uintptr(buffer), 0)
	if err != nil {
		return err
	}
	a.device = d
	for place := range a.types {
		a.types[place] = slices.DeleteFunc(d.adapter.memoryTypes(hal.Place(place)), func(i uint32) bool {
			return requirements.MemoryTypeBits>>i&1 == 0
		})
		if len(a.types[place]) == 0 {
			return errors.New("its buffers lack a kind of memory that Vulkan guarantees")
		}
	}
	return nil
}

func (d *device) Alloc(size int, place hal.Place) (hal.Memory, error) {
	rounded := (size + granule - 1) &^ (granule - 1)
	b, i := d.allocator.bestFit(rounded, place)
	if b == nil {
		var err error
		if b, err = d.allocator.grow(rounded, place); err != nil {
			return nil, err
		}
	}
	return &memory{b, b.free.take(i, rounded), size}, nil
}

// bestFit returns the smallest free extent of any block that will do, or nil and 0.
func (a *allocator) bestFit(size int, place hal.Place) (best *block, index int) {
	for _, b := range a.blocks[place] {
		if i := b.free.bestFit(size); i >= 0 && (best == nil || b.free[i].size < best.free[index].size) {
			best, index = b, i
		}
	}
	return best, index
}

// grow adds a block of at least size bytes. Where memory is short it settles
// first for a block with no room to spare, and then for a slower type.
func (a *allocator) grow(size int, place hal.Place) (b *block, err error) {
	roomy := size
	if size < dedicatedSize {
		shared := 0
		for _, b := range a.blocks[place] {
			if !b.dedicated {
				shared += b.size
			}
		}
		roomy = max(size, min(max(shared, minBlock), maxBlock, int(a.device.info.Capabilities.MaxAllocation)))
	}
	for _, memoryType := range a.types[place] {
		for _, try := range slices.Compact([]int{roomy, size}) {
			if b, err = a.newBlock(try, place, memoryType); err == nil {
				b.dedicated = size >= dedicatedSize
				a.blocks[place] = append(a.blocks[place], b)
				return b, nil
			} else if !errors.Is(err, driver.ErrOutOfMemory) {
				return nil, err
			}
		}
	}
	return nil, err
}

// reserve counts an allocation against the device's limits. Drivers need not
// enforce them, and some let a full heap page silently to the host.
func (a *allocator) reserve(heap uint32, bytes uint64) error {
	adapter := a.device.adapter
	switch size := adapter.memory.MemoryHeaps[heap].Size; {
	case a.count >= adapter.properties.Limits.MaxMemoryAllocationCount:
		return fmt.Errorf("the driver allows only %d allocations: %w", a.count, driver.ErrOutOfMemory)
	case bytes > size-a.heapUsed[heap]:
		return fmt.Errorf("%d of the heap's %d bytes are taken: %w", a.heapUsed[heap], size, driver.ErrOutOfMemory)
	}
	a.count++
	a.heapUsed[heap] += bytes
	return nil
}

func (a *allocator) unreserve(heap uint32, bytes uint64) {
	a.count--
	a.heapUsed[heap] -= bytes
}

// A memory implements [hal.Memory].
type memory struct {
	block *block
	extent
	length int // As asked for.
}

func (m *memory) Address() uint64 { return m.block.address + uint64(m.offset) }

func (m *memory) Bytes() []byte {
	if m.block.mapped == nil {
		return nil
	}
	return m.block.mapped[m.offset:][:m.length:m.length]
}

func (m *memory) Free() {
	b := m.block
	if b.free.give(m.extent); b.free[0].size == b.size {
		blocks := &b.allocator.blocks[b.place]
		*blocks = slices.DeleteFunc(*blocks, func(other *block) bool { return other == b })
		b.destroy()
	}
}
