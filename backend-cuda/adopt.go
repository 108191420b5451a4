package cuda

import (
	"unsafe"

	"github.com/ingot/ingot/backend-cuda/internal/cu"
	"github.com/ingot/ingot/internal/cudalike"
	"github.com/ingot/ingot/kernel/hal"
	"github.com/ingot/ingot/tensor/driver"
)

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
	err := d.Within(func() error {
		return d.Check("cuPointerGetAttributes", d.cu.PointerGetAttributes.Call(uintptr(len(attributes)),
			uintptr(unsafe.Pointer(&attributes)), uintptr(unsafe.Pointer(&answers)), uintptr(address)))
	})
	switch rest := uint64(found.start) + uint64(found.size) - address; {
	case err != nil:
		return nil, err
	case found.space != cu.MEMORYTYPE_DEVICE:
		return nil, driver.Errorf(driver.ErrValue, "%#x is not in a CUDA device's memory", address).Check("adopt what cuMemAlloc or cudaMalloc returned, before it is freed")
	case int(found.ordinal) != d.ordinal:
		return nil, driver.Errorf(driver.ErrDevice, "%#x is on CUDA device %d, not %d", address, found.ordinal, d.ordinal).Check("adopt it on its own device")
	case found.context != 0 && found.context != d.primary: // Memory from a pool belongs to no context.
		return nil, driver.Errorf(driver.ErrDevice, "%#x belongs to another context", address).Check("allocate it in the device's primary context")
	case uint64(size) > rest:
		return nil, driver.Errorf(driver.ErrValue, "the allocation has %d bytes from %#x, not %d", rest, address, size).Check("check the size, which is in bytes")
	}
	return cudalike.ForeignMemory(address), nil
}

func (d *device) AdoptQueue(handle uintptr) (hal.Queue, error) {
	if handle == cu.STREAM_PER_THREAD {
		return nil, driver.Errorf(driver.ErrValue, "the per-thread stream is another one on each thread, and goroutines move between threads").
			Check("adopt a stream from cuStreamCreate")
	}
	var owner cu.Context
	err := d.Within(func() error {
		return d.Check("cuStreamGetCtx", d.cu.StreamGetCtx.Call(handle, uintptr(unsafe.Pointer(&owner))))
	})
	if err != nil {
		return nil, err
	}
	if owner != d.primary {
		return nil, driver.Errorf(driver.ErrDevice, "stream %#x belongs to another device or context", handle).
			Check("create it in the primary context of CUDA device %d", d.ordinal)
	}
	return &queue{Queue: d.ForeignQueue(handle), device: d}, nil
}
