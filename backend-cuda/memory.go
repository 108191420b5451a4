package cuda

import (
	"unsafe"

	"github.com/ingot/ingot/backend-cuda/internal/cu"
	"github.com/ingot/ingot/kernel/hal"
	"github.com/ingot/ingot/tensor/driver"
)

// A memory is on the device, or pinned on the host. Addressing is unified, so
// the host, kernels and copies all know it by one address.
type memory struct {
	device  *device
	address cu.Pointer
	host    []byte
	adopted bool
}

func (d *device) Alloc(size int, place hal.Place) (hal.Memory, error) {
	m := &memory{device: d}
	err := d.within(func() error {
		if place == hal.Local {
			return d.check("cuMemAlloc", d.cu.MemAlloc.Call(uintptr(unsafe.Pointer(&m.address)), uintptr(size)))
		}
		var host *byte
		if err := d.check("cuMemHostAlloc", d.cu.MemHostAlloc.Call(uintptr(unsafe.Pointer(&host)), uintptr(size), cu.MEMHOSTALLOC_DEVICEMAP)); err != nil {
			return err
		}
		m.address, m.host = cu.Pointer(uintptr(unsafe.Pointer(host))), unsafe.Slice(host, size)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return m, nil
}

func (d *device) AdoptMemory(address uint64, size int) (hal.Memory, error) {
	// For an address that the driver does not know, these stay zero.
	var found struct {
		context cu.Context
		space   uint32
		ordinal int32
		start   cu.Pointer
		size    uintptr
	}
	attributes := [...]cu.Attribute{
		cu.POINTER_ATTRIBUTE_CONTEXT, cu.POINTER_ATTRIBUTE_MEMORY_TYPE, cu.POINTER_ATTRIBUTE_DEVICE_ORDINAL,
		cu.POINTER_ATTRIBUTE_RANGE_START_ADDR, cu.POINTER_ATTRIBUTE_RANGE_SIZE,
	}
	answers := [len(attributes)]unsafe.Pointer{
		unsafe.Pointer(&found.context), unsafe.Pointer(&found.space), unsafe.Pointer(&found.ordinal),
		unsafe.Pointer(&found.start), unsafe.Pointer(&found.size),
	}
	err := d.within(func() error {
		return d.check("cuPointerGetAttributes", d.cu.PointerGetAttributes.Call(uintptr(len(attributes)),
			uintptr(unsafe.Pointer(&attributes)), uintptr(unsafe.Pointer(&answers)), uintptr(address)))
	})
	switch rest := uint64(found.start) + uint64(found.size) - address; {
	case err != nil:
		return nil, err
	case found.space != cu.MEMORYTYPE_DEVICE:
		return nil, driver.Errorf(driver.ErrValue, "%#x is not in a CUDA device's memory", address).Check("adopt what cuMemAlloc or cudaMalloc returned, before it is freed")
	case int(found.ordinal) != d.ordinal:
		return nil, driver.Errorf(driver.ErrDevice, "%#x is on CUDA device %d, not %d", address, found.ordinal, d.ordinal).Check("adopt it on its own device")
	case found.context != 0 && found.context != d.context: // Memory from a pool belongs to no context.
		return nil, driver.Errorf(driver.ErrDevice, "%#x belongs to another context", address).Check("allocate it in the device's primary context")
	case uint64(size) > rest:
		return nil, driver.Errorf(driver.ErrValue, "the allocation has %d bytes from %#x, not %d", rest, address, size).Check("check the size, which is in bytes")
	}
	return &memory{device: d, address: cu.Pointer(address), adopted: true}, nil
}

func (m *memory) Address() uint64 { return uint64(m.address) }

func (m *memory) Bytes() []byte { return m.host }

func (m *memory) Free() {
	switch d := m.device; {
	case m.adopted:
	case m.host != nil:
		d.release(func() { d.cu.MemFreeHost.Call(uintptr(m.address)) })
	default:
		d.release(func() { d.cu.MemFree.Call(uintptr(m.address)) })
	}
}
