package emulator

import (
	"fmt"

	"github.com/ingot/ingot/kernel/hal"
	"github.com/ingot/ingot/tensor/driver"
)

// A memory lies in the interpreter's address space, in a slice that the host
// has mapped, or in both; then the slice is what counts between commands.
type memory struct {
	device   *device
	place    hal.Place
	size     int
	assigned int    // The part of size that its owner asked for.
	address  uint64 // 0 for staging memory.
	mapped   []byte
	accesses []access // Those that a new one may conflict with.
	recycled bool     // Since the last command that used it.
	freed    bool
}

func (d *device) Alloc(size int, place hal.Place) (hal.Memory, error) {
	defer d.enter()()
	if err := d.state(); err != nil {
		return nil, err
	}
	e := d.emulator
	if limit := d.info.Capabilities.MaxAllocation; size <= 0 || size%hal.Alignment != 0 || limit > 0 && int64(size) > limit {
		return nil, misuse("an allocation of %d bytes", size)
	}
	if e.allocationFails() || place == hal.Local && int64(size) > e.Memory-d.used {
		return nil, fmt.Errorf("the emulated device is %w", driver.ErrOutOfMemory)
	}
	m := &memory{device: d, place: place, size: size, assigned: size}
	if place == hal.Local || place == hal.Arguments {
		var err error
		if m.address, err = d.space.Alloc(size); err != nil {
			return nil, err
		}
	}
	if place != hal.Local || e.Unified {
		m.mapped = make([]byte, size)
		for i := range m.mapped {
			m.mapped[i] = 0xff // NaN in every float type.
		}
	}
	if place == hal.Local {
		d.used += int64(size)
	}
	d.live++
	e.allocations++
	return m, nil
}

func (m *memory) Address() uint64 { return m.address }
func (m *memory) Bytes() []byte   { return m.mapped }

func (m *memory) Assign(size int) {
	defer m.device.enter()()
	m.assigned, m.recycled = size, m.mapped == nil
}

func (m *memory) Free() {
	d := m.device
	defer d.enter()()
	if m.freed {
		d.noteMisuse("memory is freed twice")
		return
	}
	if m.forgetFinished(); len(m.accesses) > 0 && d.lost == nil {
		d.noteMisuse("memory is freed while %v uses it", m.accesses[0])
	}
	if m.place == hal.Local {
		d.used -= int64(m.size)
	}
	m.freed = true
	d.live--
	d.emulator.allocations--
	// The address space is dropped whole after a loss, when a kernel may still be running in it.
	if m.address != 0 && d.lost == nil {
		d.space.Free(m.address)
	}
}

// own returns a memory of d that has not been freed.
func (d *device) own(given hal.Memory) (*memory, error) {
	m, ok := given.(*memory)
	if !ok || m.device != d || m.freed {
		return nil, misuse("a command uses memory that is freed or not the device's")
	}
	return m, nil
}

// transfer carries out a copy.
func transfer(dst *memory, dstOffset int, src *memory, srcOffset, size int) error {
	if dst.mapped == nil && src.mapped == nil && dst.device == src.device {
		return dst.device.space.Copy(dst.address+uint64(dstOffset), src.address+uint64(srcOffset), size)
	}
	var data []byte
	if src.mapped != nil {
		data = src.mapped[srcOffset : srcOffset+size]
	} else {
		data = make([]byte, size)
		if err := src.device.space.Read(data, src.address+uint64(srcOffset)); err != nil {
			return err
		}
	}
	if dst.mapped != nil {
		copy(dst.mapped[dstOffset:], data)
		return nil
	}
	return dst.device.space.Write(dst.address+uint64(dstOffset), data)
}
