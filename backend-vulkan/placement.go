package vulkan

import (
	"cmp"
	"slices"

	"github.com/ingot/ingot/backend-vulkan/internal/vk"
	"github.com/ingot/ingot/kernel/hal"
)

const (
	deviceLocal = vk.MEMORY_PROPERTY_DEVICE_LOCAL_BIT
	hostCached  = vk.MEMORY_PROPERTY_HOST_CACHED_BIT
	// Vulkan guarantees such a type for every buffer, so memory that would need
	// flushing and invalidating is never mapped.
	mappable = vk.MEMORY_PROPERTY_HOST_VISIBLE_BIT | vk.MEMORY_PROPERTY_HOST_COHERENT_BIT
)

// placements gives the properties that each place needs, likes and would rather do without.
var placements = [...]struct{ need, like, avoid uint32 }{
	// The part of a card that the host can map may be as small as 256 MiB.
	hal.Local:     {like: deviceLocal, avoid: mappable},
	hal.Upload:    {need: mappable, avoid: deviceLocal},
	hal.Readback:  {need: mappable, like: hostCached, avoid: deviceLocal},
	hal.Arguments: {need: mappable, like: deviceLocal, avoid: hostCached},
}

// memoryTypes returns the indices of the types that suit a place, best first.
func (a *adapter) memoryTypes(place hal.Place) []uint32 {
	p := placements[place]
	if place == hal.Local && a.properties.DeviceType != vk.PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU {
		// An integrated GPU loses little by spilling out of its small reserve.
		// A card would run many times slower, and should say that it is full.
		p.need = deviceLocal
	}
	var types []uint32
	for i := range a.memory.MemoryTypeCount {
		// Any other property, such as protected or uncached on the device, marks a special purpose.
		if flags := a.memory.MemoryTypes[i].PropertyFlags; flags&p.need == p.need && flags&^(deviceLocal|mappable|hostCached) == 0 {
			types = append(types, i)
		}
	}
	// Among equals, drivers list the faster type first.
	slices.SortStableFunc(types, func(i, j uint32) int {
		x, y := a.memory.MemoryTypes[i].PropertyFlags, a.memory.MemoryTypes[j].PropertyFlags
		return cmp.Or(cmp.Compare(y&p.like, x&p.like), cmp.Compare(x&p.avoid, y&p.avoid))
	})
	return types
}

// localHeaps returns the bytes in all the heaps that can hold tensors, and in the largest.
func (a *adapter) localHeaps() (total, largest uint64) {
	var seen [len(a.memory.MemoryHeaps)]bool
	for _, i := range a.memoryTypes(hal.Local) {
		if heap := a.memory.MemoryTypes[i].HeapIndex; !seen[heap] {
			seen[heap] = true
			total += a.memory.MemoryHeaps[heap].Size
			largest = max(largest, a.memory.MemoryHeaps[heap].Size)
		}
	}
	return total, largest
}
