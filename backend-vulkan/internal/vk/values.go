package vk

import (
	"bytes"
	"fmt"
	"unsafe"

	"github.com/ingot/ingot/internal/dynlib"
)

var resultNames = map[Result]string{
	SUCCESS:                     "VK_SUCCESS",
	TIMEOUT:                     "VK_TIMEOUT",
	INCOMPLETE:                  "VK_INCOMPLETE",
	ERROR_OUT_OF_HOST_MEMORY:    "VK_ERROR_OUT_OF_HOST_MEMORY",
	ERROR_OUT_OF_DEVICE_MEMORY:  "VK_ERROR_OUT_OF_DEVICE_MEMORY",
	ERROR_INITIALIZATION_FAILED: "VK_ERROR_INITIALIZATION_FAILED",
	ERROR_DEVICE_LOST:           "VK_ERROR_DEVICE_LOST",
	ERROR_MEMORY_MAP_FAILED:     "VK_ERROR_MEMORY_MAP_FAILED",
	ERROR_LAYER_NOT_PRESENT:     "VK_ERROR_LAYER_NOT_PRESENT",
	ERROR_EXTENSION_NOT_PRESENT: "VK_ERROR_EXTENSION_NOT_PRESENT",
	ERROR_FEATURE_NOT_PRESENT:   "VK_ERROR_FEATURE_NOT_PRESENT",
	ERROR_INCOMPATIBLE_DRIVER:   "VK_ERROR_INCOMPATIBLE_DRIVER",
	ERROR_TOO_MANY_OBJECTS:      "VK_ERROR_TOO_MANY_OBJECTS",
	ERROR_UNKNOWN:               "VK_ERROR_UNKNOWN",

	ERROR_VALIDATION_FAILED_EXT:          "VK_ERROR_VALIDATION_FAILED_EXT",
	ERROR_INVALID_SHADER_NV:              "VK_ERROR_INVALID_SHADER_NV",
	ERROR_INVALID_OPAQUE_CAPTURE_ADDRESS: "VK_ERROR_INVALID_OPAQUE_CAPTURE_ADDRESS",
}

func (r Result) String() string {
	if name, ok := resultNames[r]; ok {
		return name
	}
	return fmt.Sprintf("VkResult %d", int32(r))
}

// Version formats an API version as major.minor.patch.
func Version(v uint32) string { return fmt.Sprintf("%d.%d.%d", v>>22&0x7f, v>>12&0x3ff, v&0xfff) }

// Text returns the string in a NUL-terminated array.
func Text(array [256]byte) string {
	text, _, _ := bytes.Cut(array[:], []byte{0})
	return string(text)
}

// Names returns the count and the pointer that describe a list of strings.
func Names(names []string) (uint32, **byte) {
	var list []*byte
	for _, name := range names {
		list = append(list, dynlib.CString(name))
	}
	return uint32(len(list)), unsafe.SliceData(list)
}

// Chain gives s, a struct that begins with SType and PNext, its type and puts
// it at the front of the list that starts at *next.
func Chain[T any](next *unsafe.Pointer, s *T, sType uint32) {
	header := (*struct {
		sType uint32
		next  unsafe.Pointer
	})(unsafe.Pointer(s))
	header.sType, header.next, *next = sType, *next, unsafe.Pointer(s)
}

// List collects the items of a command that is called once for their number
// and again for their values. It starts over if the number grows in between.
func List[T any](command func(count *uint32, items *T) uintptr) ([]T, Result) {
	for {
		var count uint32
		if result := Result(command(&count, nil)); result != SUCCESS || count == 0 {
			return nil, result
		}
		items := make([]T, count)
		if result := Result(command(&count, &items[0])); result != INCOMPLETE {
			return items[:count], result
		}
	}
}
