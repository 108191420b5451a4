package vulkan

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/ingot/ingot/backend-vulkan/internal/vk"
	"github.com/ingot/ingot/kernel/hal"
	"github.com/ingot/ingot/tensor/driver"
)

func TestAFreeListIsAlwaysTheGapsBetweenWhatIsTaken(t *testing.T) {
	const size = 1000
	random, free := rand.New(rand.NewPCG(1, 2)), freeList{{0, size}}
	var taken []extent
	for range 5000 {
		want := 1 + random.IntN(60)
		if i := free.bestFit(want); i >= 0 && random.IntN(2) == 0 {
			if slices.ContainsFunc(free, func(e extent) bool { return want <= e.size && e.size < free[i].size }) {
				t.Fatalf("%v is not the best fit for %d in %v", free[i], want, free)
			}
			taken = append(taken, free.take(i, want))
		} else if len(taken) > 0 {
			i := random.IntN(len(taken))
			free.give(taken[i])
			taken = slices.Delete(taken, i, i+1)
		}
		slices.SortFunc(taken, func(a, b extent) int { return cmp.Compare(a.offset, b.offset) })
		var gaps freeList
		end := 0
		for _, e := range append(slices.Clone(taken), extent{size, 0}) {
			if e.offset != end {
				gaps = append(gaps, extent{end, e.offset - end})
			}
			end = e.end()
		}
		if !slices.Equal(free, gaps) {
			t.Fatalf("with %v taken, %v is free", taken, free)
		}
	}
}

func TestSmallMemoriesShareBlocksAndEmptyBlocksAreReturned(t *testing.T) {
	d := openDevice(t, validated(t))
	before := d.allocator.count
	var memories []hal.Memory
	for i := range 10_000 { // More than the 4096 allocations that a driver must allow.
		m, err := d.Alloc(64*(1+i%60), hal.Upload)
		ok(t, err)
		for j := range m.Bytes() {
			m.Bytes()[j] = byte(i)
		}
		memories = append(memories, m)
	}
	if blocks := d.allocator.count - before; blocks != 4 {
		t.Errorf("20 MiB are in %d blocks, want those of 4, 4, 8 and 16", blocks)
	}
	for _, i := range rand.New(rand.NewPCG(3, 4)).Perm(len(memories)) {
		if data := memories[i].Bytes(); slices.Min(data) != byte(i) || slices.Max(data) != byte(i) {
			t.Fatalf("memory %d was overwritten", i)
		}
		memories[i].Free()
	}
	if left := d.allocator.count - before; left != 0 {
		t.Errorf("%d blocks are left", left)
	}
}

func TestEachLimitOnMemoryIsOutOfMemoryAndLeavesTheDeviceWorking(t *testing.T) {
	for name, exhaust := range map[string]func(*device){
		"the driver's": func(d *device) { d.vk.AllocateMemory = failing(vk.ERROR_OUT_OF_DEVICE_MEMORY) },
		"the count's":  func(d *device) { d.adapter.properties.Limits.MaxMemoryAllocationCount = d.allocator.count },
		"the heap's": func(d *device) {
			for i, used := range d.allocator.heapUsed {
				d.adapter.memory.MemoryHeaps[i].Size = used + dedicatedSize - 1
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, validated(t))
			x := r.words(1, 7)
			r.wantWord(x, 0, 7)
			commands, adapter := r.vulkan.vk, *r.vulkan.adapter
			exhaust(r.vulkan)
			_, err := r.vulkan.Alloc(dedicatedSize, hal.Local)
			if !errors.Is(err, driver.ErrOutOfMemory) {
				t.Errorf("got %v", err)
			}
			r.vulkan.vk, *r.vulkan.adapter = commands, adapter
			r.wantWord(x, 0, 7)
			r.wantWord(r.words(dedicatedSize/4, 8), 0, 8)
		})
	}
}

func TestAFullHeapHasRoomAgainOnceATensorIsFreed(t *testing.T) {
	r := newRig(t, validated(t))
	x := r.words(1, 7)
	r.wantWord(x, 0, 7)
	for i, used := range r.vulkan.allocator.heapUsed {
		r.vulkan.adapter.memory.MemoryHeaps[i].Size = used + 3*dedicatedSize/2
	}
	var taken []driver.Buffer
	b, err := r.device.Alloc(dedicatedSize)
	for ; err == nil && len(taken) < 16; b, err = r.device.Alloc(dedicatedSize) {
		taken = append(taken, b)
	}
	if !errors.Is(err, driver.ErrOutOfMemory) || len(taken) == 0 {
		t.Fatalf("after %d buffers got %v", len(taken), err)
	}
	says(t, err.Error(), fmt.Sprint(dedicatedSize), "heap")
	taken[0].Free()
	r.wantWord(r.words(5*dedicatedSize/16, 8), 0, 8) // Another size, so the cache must give way.
	r.wantWord(x, 0, 7)
}

func TestTheLastOfAHeapIsUsedThoughNoWholeBlockFits(t *testing.T) {
	d := openDevice(t, validated(t))
	for i, used := range d.allocator.heapUsed {
		d.adapter.memory.MemoryHeaps[i].Size = used + minBlock/2
	}
	m, err := d.Alloc(minBlock/4, hal.Local)
	ok(t, err)
	m.Free()
}

func TestATensorMayBeLargerThanABindingCanBe(t *testing.T) {
	const n = 1<<25 + 1 // One word past 128 MiB, the least range that Vulkan guarantees.
	r, k := newRig(t, validated(t)), counter(t)
	x := r.words(n, 3)
	ok(t, r.stream.Upload(t.Context(), x.Buffer, 4*(n-1), []byte{40, 0, 0, 0}))
	ok(t, r.launch(k, x, n-1, 2))
	r.wantWord(x, n-1, 42)
	r.wantWord(x, 0, 3)
}
