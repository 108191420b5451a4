package vulkan

import (
	"errors"
	"runtime"
	"slices"
	"strings"
	"sync"
	"unsafe"

	"github.com/ebitengine/purego"

	"github.com/ingot/ingot/backend-vulkan/internal/vk"
	"github.com/ingot/ingot/internal/dynlib"
	"github.com/ingot/ingot/tensor/driver"
)

const (
	validationLayer = "VK_LAYER_KHRONOS_validation"
	maxMessages     = 8 // One mistake can cause thousands, and the first say the most.
)

var (
	validationExtensions = []string{vk.EXT_DEBUG_UTILS_EXTENSION_NAME, vk.EXT_VALIDATION_FEATURES_EXTENSION_NAME}

	errValidation = errors.New("the Vulkan validation layer objected")
)

// A validator turns the validation layer's messages about one instance into
// errors. The methods of a nil validator do nothing.
//
// The layer sees every command, but not which memory a kernel reaches through an
// address. Its checks of synchronization therefore cover copies only.
type validator struct {
	request   vk.DebugUtilsMessengerCreateInfoEXT
	messenger vk.DebugUtilsMessengerEXT

	mu       sync.Mutex
	messages []string
}

// validators are all that were made. C holds an index here in place of a Go pointer.
var validators struct {
	sync.Mutex
	all []*validator
}

// messageCallback is made once, because a process has few callbacks and cannot free them.
var messageCallback = sync.OnceValue(func() uintptr {
	return purego.NewCallback(func(_, _ uintptr, data *vk.DebugUtilsMessengerCallbackDataEXT, index uintptr) uintptr {
		validators.Lock()
		v := validators.all[index]
		validators.Unlock()

		v.mu.Lock()
		defer v.mu.Unlock()
		if len(v.messages) < maxMessages {
			v.messages = append(v.messages, dynlib.GoString(data.PMessage))
		}
		return 0
	})
})

// newValidator adds the layer to the description of an instance.
func newValidator(library *vk.LoaderCommands, info *vk.InstanceCreateInfo) (*validator, error) {
	layers, _ := vk.List(func(count *uint32, items *vk.LayerProperties) uintptr {
		return library.EnumerateInstanceLayerProperties.Call(uintptr(unsafe.Pointer(count)), uintptr(unsafe.Pointer(items)))
	})
	if !slices.ContainsFunc(layers, func(l vk.LayerProperties) bool { return vk.Text(l.LayerName) == validationLayer }) {
		return nil, missingLayer()
	}
	validators.Lock()
	defer validators.Unlock()
	v := &validator{request: vk.DebugUtilsMessengerCreateInfoEXT{
		SType:           vk.STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT,
		MessageSeverity: vk.DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT | vk.DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
		MessageType:     vk.DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT | vk.DEBUG_UTILS_MESSAGE_TYPE_PERFORMANCE_BIT_EXT,
		PfnUserCallback: messageCallback(),
		PUserData:       uintptr(len(validators.all)),
	}}
	validators.all = append(validators.all, v)

	info.EnabledLayerCount, info.PpEnabledLayerNames = vk.Names([]string{validationLayer})
	duringCreation := v.request
	vk.Chain(&info.PNext, &duringCreation, duringCreation.SType)
	vk.Chain(&info.PNext, &vk.ValidationFeaturesEXT{
		EnabledValidationFeatureCount: 1,
		PEnabledValidationFeatures:    new(uint32(vk.VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT)),
	}, vk.STRUCTURE_TYPE_VALIDATION_FEATURES_EXT)
	return v, nil
}

func missingLayer() error {
	source := "the Vulkan SDK"
	if runtime.GOOS == "linux" {
		source = "vulkan-validationlayers or the Vulkan SDK"
	}
	return driver.Errorf(driver.ErrDevice, "INGOT_VULKAN_VALIDATE is set, but %s cannot be loaded", validationLayer).
		Check("install %s, or unset the variable", source)
}

// listen starts collecting the messages about an instance that has been created.
func (v *validator) listen(in *instance) error {
	if v == nil {
		return nil
	}
	if in.vk.CreateDebugUtilsMessengerEXT == 0 {
		return missingLayer()
	}
	return in.check("vkCreateDebugUtilsMessengerEXT", in.vk.CreateDebugUtilsMessengerEXT.Call(
		uintptr(in.handle), uintptr(unsafe.Pointer(&v.request)), 0, uintptr(unsafe.Pointer(&v.messenger))))
}

func (v *validator) stop(in *instance) {
	if v != nil && v.messenger != 0 {
		in.vk.DestroyDebugUtilsMessengerEXT.Call(uintptr(in.handle), uintptr(v.messenger), 0)
	}
}

// err returns the messages since the last call, or nil if there were none.
func (v *validator) err() error {
	if v == nil {
		return nil
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	if len(v.messages) == 0 {
		return nil
	}
	text := strings.Join(v.messages, "\n")
	v.messages = nil
	return driver.Errorf(driver.ErrDevice, "%v: %s", errValidation, text).Because(errValidation).
		Check("check your own SPIR-V if you launch any, and otherwise report this message")
}
