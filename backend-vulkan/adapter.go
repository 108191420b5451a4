package vulkan

import (
	"slices"
	"unsafe"

	"github.com/ingot/ingot/backend-vulkan/internal/vk"
)

// An adapter is a physical device and all that it reports. What belongs to a
// version or an extension that it lacks is zero.
type adapter struct {
	handle     vk.PhysicalDevice
	extensions map[string]bool
	families   []vk.QueueFamilyProperties
	memory     vk.PhysicalDeviceMemoryProperties

	properties    vk.PhysicalDeviceProperties
	driver        vk.PhysicalDeviceDriverProperties
	ids           vk.PhysicalDeviceIDProperties
	bus           vk.PhysicalDevicePCIBusInfoPropertiesEXT
	subgroup      vk.PhysicalDeviceSubgroupProperties
	subgroupSizes vk.PhysicalDeviceSubgroupSizeControlProperties
	floats        vk.PhysicalDeviceFloatControlsProperties
	allocations   vk.PhysicalDeviceMaintenance3Properties
	buffers       vk.PhysicalDeviceMaintenance4Properties
	coresNV       vk.PhysicalDeviceShaderSMBuiltinsPropertiesNV
	coresAMD      vk.PhysicalDeviceShaderCorePropertiesAMD

	features        vk.PhysicalDeviceFeatures
	features11      vk.PhysicalDeviceVulkan11Features
	features12      vk.PhysicalDeviceVulkan12Features
	subgroupControl vk.PhysicalDeviceSubgroupSizeControlFeatures
	atomicFloat     vk.PhysicalDeviceShaderAtomicFloatFeaturesEXT
}

func (in *instance) query(handle vk.PhysicalDevice) *adapter {
	a, h := &adapter{handle: handle}, uintptr(handle)
	in.vk.GetPhysicalDeviceProperties.Call(h, uintptr(unsafe.Pointer(&a.properties)))
	if a.properties.ApiVersion < vk.API_VERSION_1_2 {
		return a // It may not be asked the rest.
	}
	in.vk.GetPhysicalDeviceMemoryProperties.Call(h, uintptr(unsafe.Pointer(&a.memory)))
	a.extensions = extensionNames(func(count *uint32, items *vk.ExtensionProperties) uintptr {
		return in.vk.EnumerateDeviceExtensionProperties.Call(h, 0, uintptr(unsafe.Pointer(count)), uintptr(unsafe.Pointer(items)))
	})
	a.families, _ = vk.List(func(count *uint32, items *vk.QueueFamilyProperties) uintptr {
		in.vk.GetPhysicalDeviceQueueFamilyProperties.Call(h, uintptr(unsafe.Pointer(count)), uintptr(unsafe.Pointer(items)))
		return uintptr(vk.SUCCESS)
	})

	properties := vk.PhysicalDeviceProperties2{SType: vk.STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2}
	features := vk.PhysicalDeviceFeatures2{SType: vk.STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2}
	vk.Chain(&properties.PNext, &a.driver, vk.STRUCTURE_TYPE_PHYSICAL_DEVICE_DRIVER_PROPERTIES)
	vk.Chain(&properties.PNext, &a.ids, vk.STRUCTURE_TYPE_PHYSICAL_DEVICE_ID_PROPERTIES)
	vk.Chain(&properties.PNext, &a.subgroup, vk.STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_PROPERTIES)
	vk.Chain(&properties.PNext, &a.floats, vk.STRUCTURE_TYPE_PHYSICAL_DEVICE_FLOAT_CONTROLS_PROPERTIES)
	vk.Chain(&properties.PNext, &a.allocations, vk.STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_3_PROPERTIES)
	vk.Chain(&features.PNext, &a.features11, vk.STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES)
	vk.Chain(&features.PNext, &a.features12, vk.STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES)
	if a.properties.ApiVersion >= vk.API_VERSION_1_3 || a.extensions[vk.KHR_MAINTENANCE_4_EXTENSION_NAME] {
		vk.Chain(&properties.PNext, &a.buffers, vk.STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_4_PROPERTIES)
	}
	if a.properties.ApiVersion >= vk.API_VERSION_1_3 || a.extensions[vk.EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME] {
		vk.Chain(&properties.PNext, &a.subgroupSizes, vk.STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_PROPERTIES)
		vk.Chain(&features.PNext, &a.subgroupControl, vk.STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_FEATURES)
	}
	if a.extensions[vk.EXT_SHADER_ATOMIC_FLOAT_EXTENSION_NAME] {
		vk.Chain(&features.PNext, &a.atomicFloat, vk.STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_ATOMIC_FLOAT_FEATURES_EXT)
	}
	if a.extensions[vk.EXT_PCI_BUS_INFO_EXTENSION_NAME] {
		vk.Chain(&properties.PNext, &a.bus, vk.STRUCTURE_TYPE_PHYSICAL_DEVICE_PCI_BUS_INFO_PROPERTIES_EXT)
	}
	if a.extensions[vk.NV_SHADER_SM_BUILTINS_EXTENSION_NAME] {
		vk.Chain(&properties.PNext, &a.coresNV, vk.STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_SM_BUILTINS_PROPERTIES_NV)
	}
	if a.extensions[vk.AMD_SHADER_CORE_PROPERTIES_EXTENSION_NAME] {
		vk.Chain(&properties.PNext, &a.coresAMD, vk.STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_CORE_PROPERTIES_AMD)
	}
	in.vk.GetPhysicalDeviceProperties2.Call(h, uintptr(unsafe.Pointer(&properties)))
	in.vk.GetPhysicalDeviceFeatures2.Call(h, uintptr(unsafe.Pointer(&features)))
	a.features = features.Features
	return a
}

// lack says why the adapter cannot be used, or is empty if it can.
func (a *adapter) lack() string {
	switch {
	case a.properties.ApiVersion < vk.API_VERSION_1_2:
		return "has Vulkan " + vk.Version(a.properties.ApiVersion) + " where 1.2 is needed"
	case a.features12.BufferDeviceAddress == 0:
		return "lacks buffer device addresses"
	case a.features12.TimelineSemaphore == 0:
		return "lacks timeline semaphores"
	case a.queueFamily() < 0:
		return "has no compute queue"
	}
	return ""
}

// rank orders the adapters, so that device 0 is likely the fastest.
func (a *adapter) rank() int {
	order := []uint32{vk.PHYSICAL_DEVICE_TYPE_DISCRETE_GPU, vk.PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU, vk.PHYSICAL_DEVICE_TYPE_VIRTUAL_GPU}
	if i := slices.Index(order, a.properties.DeviceType); i >= 0 {
		return i
	}
	return len(order)
}

// queueFamily returns the family to compute on, or -1. It prefers one without
// graphics, where a long kernel does not hold up the desktop. Each can copy too.
func (a *adapter) queueFamily() int {
	family := -1
	for i, f := range a.families {
		switch {
		case f.QueueFlags&vk.QUEUE_COMPUTE_BIT == 0 || f.QueueCount == 0:
		case f.QueueFlags&vk.QUEUE_GRAPHICS_BIT == 0:
			return i
		case family < 0:
			family = i
		}
	}
	return family
}

// enable adds to the description of a device the extensions and features that
// [adapter.target] promises. It leaves out the rest, of which robust buffer
// access for one would slow every kernel.
func (a *adapter) enable(info *vk.DeviceCreateInfo) {
	var extensions []string
	for _, name := range []string{
		vk.KHR_PORTABILITY_SUBSET_EXTENSION_NAME, // It must be enabled wherever it is offered.
		vk.EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME,
		vk.EXT_SHADER_ATOMIC_FLOAT_EXTENSION_NAME,
	} {
		if a.extensions[name] {
			extensions = append(extensions, name)
		}
	}
	info.EnabledExtensionCount, info.PpEnabledExtensionNames = vk.Names(extensions)

	vk.Chain(&info.PNext, &vk.PhysicalDeviceFeatures2{Features: vk.PhysicalDeviceFeatures{
		ShaderFloat64: a.features.ShaderFloat64,
		ShaderInt64:   a.features.ShaderInt64,
		ShaderInt16:   a.features.ShaderInt16,
	}}, vk.STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2)
	vk.Chain(&info.PNext, &vk.PhysicalDeviceVulkan11Features{
		StorageBuffer16BitAccess: a.features11.StorageBuffer16BitAccess,
	}, vk.STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES)
	vk.Chain(&info.PNext, &vk.PhysicalDeviceVulkan12Features{
		StorageBuffer8BitAccess:     a.features12.StorageBuffer8BitAccess,
		ShaderFloat16:               a.features12.ShaderFloat16,
		ShaderInt8:                  a.features12.ShaderInt8,
		ScalarBlockLayout:           a.features12.ScalarBlockLayout,
		ShaderSubgroupExtendedTypes: a.features12.ShaderSubgroupExtendedTypes,
		TimelineSemaphore:           1,
		BufferDeviceAddress:         1,
	}, vk.STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES)
	if control := a.subgroupControl; control.ComputeFullSubgroups != 0 {
		vk.Chain(&info.PNext, &control, vk.STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_FEATURES)
	}
	if a.atomicFloat.ShaderBufferFloat32AtomicAdd != 0 {
		vk.Chain(&info.PNext, &vk.PhysicalDeviceShaderAtomicFloatFeaturesEXT{ShaderBufferFloat32AtomicAdd: 1},
			vk.STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_ATOMIC_FLOAT_FEATURES_EXT)
	}
}
