package vulkan

import (
	"cmp"
	"slices"
	"strings"
	"unsafe"

	"github.com/ingot/ingot/backend-vulkan/internal/vk"
	"github.com/ingot/ingot/internal/dynlib"
	"github.com/ingot/ingot/tensor/driver"
)

// An instance is a connection to the installed drivers, with at least one adapter.
type instance struct {
	settings
	handle    vk.Instance
	vk        vk.InstanceCommands
	validator *validator // Nil without validation.
	adapters  []*adapter // By device index.
	refused   error      // Why further devices are not among them, if there are any.
}

func newInstance(s settings) (*instance, error) {
	library, err := loadLibrary(s.library)
	if err != nil {
		return nil, err
	}
	in := &instance{settings: s}
	if err := in.create(library); err != nil {
		return nil, err
	}
	if err = in.validator.listen(in); err == nil {
		err = in.findAdapters()
	}
	if err != nil {
		in.destroy()
		return nil, err
	}
	return in, nil
}

func (in *instance) create(library *vk.LoaderCommands) error {
	// The loader's version limits only the instance's own commands, of which none newer than 1.1 is used.
	var version uint32
	if library.EnumerateInstanceVersion != 0 {
		library.EnumerateInstanceVersion.Call(uintptr(unsafe.Pointer(&version)))
	}
	if version < vk.API_VERSION_1_1 {
		return unavailable("the Vulkan loader has version 1.0, and 1.1 is needed")
	}
	info := vk.InstanceCreateInfo{
		SType: vk.STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
		PApplicationInfo: &vk.ApplicationInfo{
			SType:       vk.STRUCTURE_TYPE_APPLICATION_INFO,
			PEngineName: dynlib.CString("ingot"),
			ApiVersion:  vk.API_VERSION_1_3, // The newest that is used where a device has it.
		},
	}
	var extensions []string
	offered := extensionNames(func(count *uint32, items *vk.ExtensionProperties) uintptr {
		return library.EnumerateInstanceExtensionProperties.Call(0, uintptr(unsafe.Pointer(count)), uintptr(unsafe.Pointer(items)))
	})
	if offered[vk.KHR_PORTABILITY_ENUMERATION_EXTENSION_NAME] { // Without it the loader hides MoltenVK.
		extensions = append(extensions, vk.KHR_PORTABILITY_ENUMERATION_EXTENSION_NAME)
		info.Flags = vk.INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR
	}
	if in.validate {
		var err error
		if in.validator, err = newValidator(library, &info); err != nil {
			return err
		}
		extensions = append(extensions, validationExtensions...)
	}
	info.EnabledExtensionCount, info.PpEnabledExtensionNames = vk.Names(extensions)

	switch result := vk.Result(library.CreateInstance.Call(uintptr(unsafe.Pointer(&info)), 0, uintptr(unsafe.Pointer(&in.handle)))); result {
	case vk.SUCCESS:
	case vk.ERROR_INCOMPATIBLE_DRIVER:
		return unavailable("the Vulkan loader found no driver")
	case vk.ERROR_LAYER_NOT_PRESENT:
		return missingLayer()
	default:
		return unavailable("vkCreateInstance: %v", result)
	}
	if err := bind(&in.vk, library.GetInstanceProcAddr, uintptr(in.handle)); err != nil {
		return unavailable("the Vulkan loader is incomplete: %v", err)
	}
	return nil
}

// findAdapters lists the devices that can be used, and notes what is wrong with the rest.
func (in *instance) findAdapters() error {
	handles, result := vk.List(func(count *uint32, items *vk.PhysicalDevice) uintptr {
		return in.vk.EnumeratePhysicalDevices.Call(uintptr(in.handle), uintptr(unsafe.Pointer(count)), uintptr(unsafe.Pointer(items)))
	})
	if len(handles) == 0 {
		return unavailable("no installed Vulkan driver found a device (%v)", result).
			Check("check that this user or container may open the GPU, and %s", installAdvice())
	}
	var refusals []string
	for _, handle := range handles {
		a := in.query(handle)
		if lack := a.lack(); lack != "" {
			refusals = append(refusals, vk.Text(a.properties.DeviceName)+" "+lack)
		} else {
			in.adapters = append(in.adapters, a)
		}
	}
	if len(refusals) > 0 {
		in.refused = unavailable("%s", strings.Join(refusals, ", and "))
	}
	if len(in.adapters) == 0 {
		return in.refused
	}
	slices.SortStableFunc(in.adapters, func(a, b *adapter) int { return cmp.Compare(a.rank(), b.rank()) })
	return in.validator.err()
}

func (in *instance) destroy() {
	in.validator.stop(in)
	in.vk.DestroyInstance.Call(uintptr(in.handle), 0)
}

// extensionNames collects what a command enumerates. A failure counts as none.
func extensionNames(command func(count *uint32, items *vk.ExtensionProperties) uintptr) map[string]bool {
	list, _ := vk.List(command)
	names := map[string]bool{}
	for _, extension := range list {
		names[vk.Text(extension.ExtensionName)] = true
	}
	return names
}

// unavailable is the error for a machine that has no usable Vulkan.
func unavailable(format string, args ...any) *driver.Error {
	return driver.Errorf(driver.ErrDevice, format, args...).Check("%s", installAdvice())
}
