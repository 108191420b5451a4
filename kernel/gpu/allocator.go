package gpu

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/ingot/ingot/internal/reclaim"
	"github.com/ingot/ingot/internal/sizeclass"
	"github.com/ingot/ingot/kernel/hal"
	"github.com/ingot/ingot/tensor/driver"
)

const (
	// The cache may always hold this much beyond what is in use.
	cacheSlack = 64 << 20
	// The first collection that looks for forgotten buffers comes at this many
	// bytes in use, or at a quarter of a smaller device.
	firstCollection = 1 << 30
)

// errLimit matches the error that it wraps without repeating its text.
var errLimit = fmt.Errorf("over the memory limit%.0w", driver.ErrOutOfMemory)

// An allocator keeps freed buffers for the next request of their size class.
type allocator struct {
	blocks    map[*block]struct{} // In use or not.
	cache     [sizeclass.Count]*Buffer
	returning []*block // Adopted and since freed, but perhaps still in flight.
	collectAt int64
}

func align(size int) int { return (size + hal.Alignment - 1) &^ (hal.Alignment - 1) }

func (d *Device) maxAllocation() int {
	limit := int64(sizeclass.Max)
	if declared := d.info.Capabilities.MaxAllocation; declared > 0 {
		limit = min(limit, declared)
	}
	return int(limit) &^ (hal.Alignment - 1)
}

// Alloc implements [driver.Device]. The buffer's address and its padded size are multiples of 64.
func (d *Device) Alloc(size int) (driver.Buffer, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if err := d.usable(); err != nil {
		return nil, err
	}
	b, err := d.alloc(context.Background(), size)
	if err != nil {
		return nil, err
	}
	return b, nil
}

func (d *Device) alloc(ctx context.Context, size int) (*Buffer, error) {
	if size < 0 {
		return nil, driver.Errorf(driver.ErrValue, "cannot allocate %d bytes", size).Check("check how the size was computed")
	}
	if size > d.maxAllocation() {
		return nil, driver.OutOfMemory(size, d.stats, fmt.Errorf("one buffer of %s holds at most %d", d.info.Name, d.maxAllocation()))
	}
	class, rounded := sizeclass.Of(size)
	if b := d.cache[class]; b != nil {
		d.cache[class], b.next = b.next, nil
		d.stats.Cached -= int64(b.block.size)
		return d.assign(b, size), nil
	}

	// The collector cannot see device memory, so a program that forgets to free
	// would never be collected. Looking at each doubling bounds what it loses.
	first := int64(firstCollection)
	if d.info.Memory > 0 {
		first = min(first, d.info.Memory/4)
	}
	if d.stats.InUse > max(d.collectAt, first) {
		d.collect()
	}
	rounded = min(rounded, d.maxAllocation())
	m, err := d.withRecovery(ctx, size, func() (hal.Memory, error) { return d.grow(ctx, rounded) })
	if err != nil {
		return nil, err
	}
	return d.assign(d.newBuffer(d.newBlock(m, rounded, class)), size), nil
}

// assign begins a use of b.
func (d *Device) assign(b *Buffer, size int) *Buffer {
	b.size, b.freed = size, false
	d.stats.InUse += int64(b.block.size)
	d.stats.Peak, d.recentPeak = max(d.stats.Peak, d.stats.InUse), max(d.recentPeak, d.stats.InUse)
	if b.block.auditor != nil {
		b.block.auditor.Assign(size)
	}
	return b
}

func (d *Device) collect() {
	d.unlocked(reclaim.Garbage)
	d.collectAt = 2 * d.stats.InUse
}

// grow gets new memory. It first shrinks the cache, so that the device never
// holds much more than was once in use, however the sizes vary.
func (d *Device) grow(ctx context.Context, size int) (hal.Memory, error) {
	need := d.stats.InUse + int64(size)
	d.shrink(max(d.stats.Peak, need)*5/4 + cacheSlack - need)
	for d.stats.Limit > 0 {
		room := d.stats.Limit - d.stats.InUse - int64(size)
		if room < 0 {
			return nil, errLimit
		}
		if d.shrink(room) {
			break
		}
		if err := d.drain(ctx); err != nil {
			return nil, err
		}
	}
	return d.driverAlloc(size, hal.Local)
}

func (d *Device) driverAlloc(size int, place hal.Place) (hal.Memory, error) {
	if d.lost != nil {
		return nil, d.lost
	}
	m, err := d.hal.Alloc(size, place)
	if err != nil && !errors.Is(err, driver.ErrOutOfMemory) {
		err = d.failure("allocating", err)
	}
	return m, err
}

// withRecovery calls alloc, and if memory is short, once more after giving back all that can be.
func (d *Device) withRecovery(ctx context.Context, size int, alloc func() (hal.Memory, error)) (hal.Memory, error) {
	m, err := alloc()
	if !errors.Is(err, driver.ErrOutOfMemory) {
		return m, err
	}
	d.collect()
	if err := d.trim(ctx); err != nil {
		return nil, err
	}
	if m, err = alloc(); errors.Is(err, driver.ErrOutOfMemory) {
		return nil, driver.OutOfMemory(size, d.stats, err)
	}
	return m, err
}

// allocInternal returns memory for the runtime's own use, which is neither cached nor counted.
func (d *Device) allocInternal(ctx context.Context, size int, place hal.Place) (hal.Memory, error) {
	return d.withRecovery(ctx, size, func() (hal.Memory, error) { return d.driverAlloc(align(size), place) })
}

// release ends the use of b. Its block keeps its history for the next owner.
func (d *Device) release(b *Buffer) {
	b.freed = true
	b.block.lives++
	if b.block.class == adopted {
		b.cleanup.Stop()
		d.returning = append(d.returning, b.block)
		d.returnAdopted()
		return
	}
	b.next, d.cache[b.block.class] = d.cache[b.block.class], b
	d.stats.InUse -= int64(b.block.size)
	d.stats.Cached += int64(b.block.size)
}

func (d *Device) returnAdopted() {
	d.returning = slices.DeleteFunc(d.returning, d.freeIfIdle)
}

// freeIfIdle makes no exception for a lost device, on which work may still be running.
func (d *Device) freeIfIdle(b *block) bool {
	if !b.idle() {
		return false
	}
	delete(d.blocks, b)
	b.memory.Free()
	return true
}

// shrink frees cached blocks that no work is using, largest first, and reports
// whether that left at most keep bytes.
func (d *Device) shrink(keep int64) bool {
	if d.stats.Cached > keep {
		d.pollAll()
	}
	for class := len(d.cache) - 1; class >= 0 && d.stats.Cached > keep; class-- {
		for link := &d.cache[class]; *link != nil && d.stats.Cached > keep; {
			b := *link
			if !d.freeIfIdle(b.block) {
				link = &b.next
				continue
			}
			b.cleanup.Stop()
			*link, b.next = b.next, nil
			d.stats.Cached -= int64(b.block.size)
		}
	}
	return d.stats.Cached <= keep
}

// Trim implements [driver.Device]. It waits for the work in flight, and also
// gives back the staging memory.
func (d *Device) Trim() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if !d.closed {
		d.trim(context.Background()) // The only error is a loss, which the next call reports.
	}
}

func (d *Device) trim(ctx context.Context) error {
	err := d.drain(ctx)
	d.shrink(0)
	d.returnAdopted()
	d.reapRecordings()
	for _, r := range d.rings() {
		r.trim()
	}
	return err
}

// SetMemoryLimit implements [driver.Device].
func (d *Device) SetMemoryLimit(bytes int64) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.stats.Limit = max(bytes, 0)
	if bytes > 0 && !d.closed && !d.shrink(max(bytes-d.stats.InUse, 0)) {
		d.drain(context.Background()) // As in Trim.
		d.shrink(bytes - d.stats.InUse)
	}
}
