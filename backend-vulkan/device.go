package vulkan

import (
	"errors"
	"unsafe"

	"github.com/ingot/ingot/backend-vulkan/internal/vk"
	"github.com/ingot/ingot/internal/dynlib"
	"github.com/ingot/ingot/kernel/hal"
	"github.com/ingot/ingot/kernel/spirv"
	"github.com/ingot/ingot/tensor/driver"
)

// A device implements [hal.Device], whose rules spare it any lock.
type device struct {
	instance *instance
	adapter  *adapter
	info     driver.Info
	handle   vk.Device
	vk       vk.DeviceCommands

	hardwareQueue vk.Queue
	layout        vk.PipelineLayout // Of every pipeline: push constants and nothing else.
	allocator     allocator
	target        spirv.Target
	tripwire      hal.Memory // Nil unless the driver cuts loops short.
	trips         int
}

func (in *instance) open(a *adapter) (*device, error) {
	d := &device{instance: in, adapter: a, info: a.info(), target: a.target()}
	d.target.LooseRounding = d.info.Kind == driver.Software
	err := d.create()
	if err == nil {
		return d, nil
	}
	if d.vk.DestroyDevice != 0 {
		_ = d.Close() // The first error is the one that explains.
	}
	failure := driver.Errorf(driver.ErrDevice, "cannot open %s: %v", d.info.Name, err).Because(err)
	if lost, ok := errors.AsType[*hal.Lost](err); ok {
		lost.Restart = true
		return nil, failure.Check("its driver has not recovered; restart the process")
	}
	return nil, failure.Check("check that other programs leave it some memory, and that its driver is current")
}

func (d *device) create() error {
	family := uint32(d.adapter.queueFamily())
	info := vk.DeviceCreateInfo{
		SType:                vk.STRUCTURE_TYPE_DEVICE_CREATE_INFO,
		QueueCreateInfoCount: 1,
		PQueueCreateInfos: &vk.DeviceQueueCreateInfo{
			SType:            vk.STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
			QueueFamilyIndex: family,
			QueueCount:       1,
			PQueuePriorities: new(float32(1)),
		},
	}
	d.adapter.enable(&info)
	err := d.check("vkCreateDevice", d.instance.vk.CreateDevice.Call(
		uintptr(d.adapter.handle), uintptr(unsafe.Pointer(&info)), 0, uintptr(unsafe.Pointer(&d.handle))))
	if err != nil {
		return err
	}
	if err := bind(&d.vk, d.instance.vk.GetDeviceProcAddr, uintptr(d.handle)); err != nil {
		return err
	}
	d.vk.GetDeviceQueue.Call(uintptr(d.handle), uintptr(family), 0, uintptr(unsafe.Pointer(&d.hardwareQueue)))

	layout := vk.PipelineLayoutCreateInfo{
		SType:                  vk.STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
		PushConstantRangeCount: 1,
		PPushConstantRanges: &vk.PushConstantRange{
			StageFlags: vk.SHADER_STAGE_COMPUTE_BIT,
			Size:       uint32(d.info.Capabilities.MaxArgumentBytes),
		},
	}
	if d.layout, err = create[vk.PipelineLayout](d, "vkCreatePipelineLayout", d.vk.CreatePipelineLayout, &layout); err != nil {
		return err
	}
	if err := d.allocator.init(d); err != nil || d.info.Kind != driver.Software {
		return err
	}
	return d.probeLoops()
}

func (d *device) check(command string, returned uintptr) error {
	return d.instance.check(command, returned)
}

// create calls a command of the form vkCreateX(device, info, allocator, &handle).
// The handle is null if the command failed. If only the validation layer
// objected it is not, and must still be destroyed.
func create[Handle ~uintptr, Info any](d *device, name string, command dynlib.Func, info *Info) (Handle, error) {
	var handle Handle
	returned := command.Call(uintptr(d.handle), uintptr(unsafe.Pointer(info)), 0, uintptr(unsafe.Pointer(&handle)))
	if vk.Result(returned) != vk.SUCCESS {
		handle = 0 // A failed command may leave anything there.
	}
	return handle, d.check(name, returned)
}

func (d *device) Info() driver.Info { return d.info }

// settle waits until nothing is running. On a lost device it returns in finite time.
func (d *device) settle() { d.vk.DeviceWaitIdle.Call(uintptr(d.handle)) }

// Close returns an error only under validation, as for an object that was not freed.
func (d *device) Close() error {
	d.removeTripwire()
	if d.layout != 0 { // Otherwise the command may not have been found.
		d.vk.DestroyPipelineLayout.Call(uintptr(d.handle), uintptr(d.layout), 0)
	}
	d.vk.DestroyDevice.Call(uintptr(d.handle), 0)
	return d.instance.validator.err()
}
