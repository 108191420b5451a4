package vulkan

import (
	"fmt"

	"github.com/ingot/ingot/backend-vulkan/internal/vk"
	"github.com/ingot/ingot/kernel/hal"
	"github.com/ingot/ingot/tensor/driver"
)

// check returns the error for what a command returned, or else for what the
// validation layer has said since the last check.
func (in *instance) check(command string, returned uintptr) error {
	switch result := vk.Result(returned); {
	case result >= vk.SUCCESS:
		return in.validator.err()
	case result == vk.ERROR_DEVICE_LOST:
		return &hal.Lost{Reason: command + ": " + result.String()}
	default:
		return &commandError{command, result}
	}
}

type commandError struct {
	command string
	result  vk.Result
}

func (e *commandError) Error() string { return fmt.Sprintf("%s: %v", e.command, e.result) }

// Is reports whether target is [driver.ErrOutOfMemory] and freeing memory might help.
func (e *commandError) Is(target error) bool {
	switch e.result {
	case vk.ERROR_OUT_OF_DEVICE_MEMORY, vk.ERROR_OUT_OF_HOST_MEMORY, vk.ERROR_TOO_MANY_OBJECTS, vk.ERROR_MEMORY_MAP_FAILED:
		return target == driver.ErrOutOfMemory
	}
	return false
}
