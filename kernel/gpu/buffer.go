package gpu

import (
	"runtime"

	"github.com/ingot/ingot/kernel/hal"
	"github.com/ingot/ingot/tensor/driver"
)

// A Buffer implements [driver.Buffer].
//
// It is the only thing through which the user reaches its block, and the device
// refers to it only while it is cached. So the collector can tell when it has
// been forgotten.
type Buffer struct {
	device  *Device
	block   *block
	size    int
	freed   bool
	next    *Buffer // In the cache.
	cleanup runtime.Cleanup
}

// A block is a driver's allocation, with the work that is using it.
type block struct {
	memory  hal.Memory
	auditor hal.Auditor // The same, if it is one.
	address uint64
	mapped  []byte
	size    int
	class   int    // The size class, or adopted.
	lives   uint64 // How many owners have freed it.
	history
}

// adopted is the class of memory that belongs to the host application.
const adopted = -1

func (d *Device) newBlock(m hal.Memory, size, class int) *block {
	b := &block{memory: m, address: m.Address(), mapped: m.Bytes(), size: size, class: class}
	b.auditor, _ = m.(hal.Auditor)
	d.blocks[b] = struct{}{}
	return b
}

// newBuffer returns the handle of a block. One cleanup serves it through all its reuses.
func (d *Device) newBuffer(b *block) *Buffer {
	buffer := &Buffer{device: d, block: b, size: b.size}
	buffer.cleanup = runtime.AddCleanup(buffer, d.forgotten, b)
	return buffer
}

func (d *Device) forgotten(b *block) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if !d.closed {
		d.release(d.newBuffer(b))
	}
}

// Free implements [driver.Buffer].
func (b *Buffer) Free() {
	d := b.device
	d.mu.Lock()
	defer d.mu.Unlock()
	if !d.closed && !b.freed {
		d.release(b)
	}
}

// own returns buffer as one of d's that is in use.
func (d *Device) own(buffer driver.Buffer) (*Buffer, error) {
	b, _ := buffer.(*Buffer)
	switch {
	case b == nil || b.device != d:
		return nil, driver.Errorf(driver.ErrDevice, "a buffer does not belong to this opening of %s", d.info.Name).
			Check("move the tensor to the device; one made before the device was closed cannot be used")
	case b.freed:
		return nil, driver.Errorf(driver.ErrMemory, "a buffer is used after it was freed").Because(driver.ErrReleased).
			Check("free it only after its last use has been launched")
	}
	return b, nil
}

// span returns the block of a buffer that is in use and has size bytes from offset on.
func (d *Device) span(buffer driver.Buffer, offset, size int) (*block, error) {
	b, err := d.own(buffer)
	if err != nil {
		return nil, err
	}
	if offset < 0 || size < 0 || size > b.size-offset {
		return nil, driver.Errorf(driver.ErrValue, "%d bytes at offset %d are not within a buffer of %d", size, offset, b.size).
			Check("give the offset in bytes")
	}
	return b.block, nil
}
