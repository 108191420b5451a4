package metal

import (
	"errors"

	"github.com/ingot/ingot/backend-metal/internal/mtl"
	"github.com/ingot/ingot/backend-metal/internal/objc"
	"github.com/ingot/ingot/kernel/gpu"
	"github.com/ingot/ingot/kernel/hal"
	"github.com/ingot/ingot/tensor/driver"
)

// AdoptBuffer wraps the whole of an application's id<MTLBuffer>, without copying
// it, and retains it until the result is freed. The buffer is on the GPU of d, has
// shared or private storage, and has its hazards tracked, as is the default
// outside a heap. tensor.FromBuffer makes a tensor of the result.
func AdoptBuffer(d driver.Device, buffer uintptr) (driver.Buffer, error) {
	notMetal := driver.Errorf(driver.ErrDevice, "only a Metal device can adopt an MTLBuffer").Check("pass the driver of tensor.Metal(i)")
	opened, _ := d.(*gpu.Device)
	if opened == nil {
		return nil, notMetal
	}
	return opened.AdoptWith(func(h hal.Device) (hal.Memory, int, error) {
		if own, ok := h.(*device); ok {
			return own.adopt(objc.ID(buffer))
		}
		return nil, 0, notMetal
	})
}

func (d *device) adopt(buffer objc.ID) (hal.Memory, int, error) {
	m := d.mtl
	pool := m.NewPool()
	defer pool.Drain()
	refuse := func(reason, next string) (hal.Memory, int, error) {
		return nil, 0, driver.Errorf(driver.ErrValue, "cannot adopt an MTLBuffer that %s", reason).Check("%s", next)
	}
	switch storage := m.Resource.StorageMode.Send(buffer); {
	case buffer == 0:
		return refuse("is nil", "check the call that made it")
	case !d.owns(m.Resource.Device.Send(buffer)):
		return refuse("is not on "+d.info.Name, "adopt it on the device that made it")
	case storage != mtl.StorageModeShared && storage != mtl.StorageModePrivate:
		return refuse("has managed storage", "make it with shared or private storage")
	case m.Resource.HazardTracking.Send(buffer) == mtl.HazardTrackingModeUntracked:
		return refuse("is untracked", "make it, or its heap, with MTLHazardTrackingModeTracked")
	}
	// It is left unmapped even if shared: only a copy on the queue comes after the application's own commands.
	return &memory{mtl: m, handle: m.Retain(buffer), address: m.Buffer.Address.Send(buffer)}, int(m.Buffer.Length.Send(buffer)), nil
}

// Handle returns the id<MTLBuffer> that starts with b's first byte. It is valid
// until b is freed. Work on it is ordered with ingot's only if it is encoded
// through a kernel.Foreign.
func Handle(b driver.Buffer) (uintptr, error) {
	if onGPU, _ := b.(*gpu.Buffer); onGPU != nil {
		if mem, ok := onGPU.Memory().(*memory); ok {
			return uintptr(mem.handle), nil
		}
	}
	return 0, driver.Errorf(driver.ErrDevice, "the buffer is not on a Metal device, or was freed").Check("move the tensor to tensor.Metal(i), and keep it")
}

func (d *device) AdoptMemory(uint64, int) (hal.Memory, error) {
	return nil, driver.Errorf(driver.ErrCapability, "Metal cannot find a buffer by its address").Because(errors.ErrUnsupported).
		Check("pass the MTLBuffer to metal.AdoptBuffer")
}

func (d *device) AdoptQueue(handle uintptr) (hal.Queue, error) {
	pool := d.mtl.NewPool()
	defer pool.Drain()
	if handle == 0 || !d.owns(d.mtl.Queue.Device.Send(objc.ID(handle))) {
		return nil, driver.Errorf(driver.ErrValue, "%#x is not a command queue of %s", handle, d.info.Name).
			Check("pass an id<MTLCommandQueue> that this GPU made")
	}
	return d.wrapQueue(objc.ID(handle))
}

// Expose has nothing to declare: the application's own encoders name the buffers that they use.
func (q *queue) Expose(_ []hal.Use, record func(handle uintptr) error) error {
	pool := q.mtl.NewPool()
	defer pool.Drain()
	if err := q.begin(); err != nil {
		return err
	}
	return record(uintptr(q.commands))
}
