package cuda

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"unsafe"

	"github.com/ingot/ingot/backend-cuda/internal/cu"
	"github.com/ingot/ingot/internal/dynlib"
	"github.com/ingot/ingot/kernel/hal"
	"github.com/ingot/ingot/tensor/driver"
)

// Check returns the error for what a function of the driver returned.
func (s *system) Check(function string, returned uintptr) error {
	result := cu.Result(returned)
	if result == cu.SUCCESS {
		return nil
	}
	var name *byte
	s.cu.GetErrorName.Call(uintptr(result), uintptr(unsafe.Pointer(&name)))
	err := &callError{fmt.Sprintf("%s: %s", function, cmp.Or(dynlib.GoString(name), fmt.Sprint("error ", result))), result}
	if slices.Contains(sticky, result) {
		return &hal.Lost{Reason: err.text, Restart: true}
	}
	return err
}

// sticky has the results that any call may be the first to report, and that every later one repeats.
var sticky = []cu.Result{
	cu.ILLEGAL_ADDRESS, cu.ILLEGAL_INSTRUCTION, cu.MISALIGNED_ADDRESS, cu.INVALID_ADDRESS_SPACE, cu.INVALID_PC,
	cu.HARDWARE_STACK_ERROR, cu.LAUNCH_FAILED, cu.LAUNCH_TIMEOUT, cu.ASSERT, cu.TENSOR_MEMORY_LEAK,
	cu.ECC_UNCORRECTABLE, cu.NVLINK_UNCORRECTABLE, cu.CONTAINED, cu.EXTERNAL_DEVICE,
	cu.MPS_CLIENT_TERMINATED, cu.CONTEXT_IS_DESTROYED, cu.DEINITIALIZED,
}

type callError struct {
	text   string
	result cu.Result
}

func (e *callError) Error() string { return e.text }

// Is reports whether target is [driver.ErrOutOfMemory] and that is what happened.
func (e *callError) Is(target error) bool {
	return target == driver.ErrOutOfMemory && e.result == cu.OUT_OF_MEMORY
}

// advice says what to do about the results with which starting up usually fails.
var advice = map[cu.Result]string{
	cu.OUT_OF_MEMORY:                  "see with nvidia-smi which programs hold the card's memory",
	cu.STUB_LIBRARY:                   "this is the toolkit's stub; take its stubs folder off the library path, and install the driver",
	cu.DEVICE_UNAVAILABLE:             "see with nvidia-smi whether another program has the card in exclusive mode",
	cu.NO_DEVICE:                      "check that nvidia-smi lists a card, and that CUDA_VISIBLE_DEVICES does not hide it",
	cu.SYSTEM_NOT_READY:               "start nvidia-fabricmanager, which cards behind an NVSwitch need",
	cu.SYSTEM_DRIVER_MISMATCH:         "the library and the kernel's module are of different versions; reboot if the driver was updated",
	cu.COMPAT_NOT_SUPPORTED_ON_DEVICE: "take the cuda-compat folder off the library path, or reboot if the driver was updated",
	cu.UNKNOWN:                        "if nvidia-smi works, load the module nvidia_uvm, or reload it if the machine has been suspended",
}

// explain returns the error for a step of starting up that failed.
func explain(what string, err error) error {
	next := "check that nvidia-smi works"
	if call, ok := errors.AsType[*callError](err); ok {
		next = cmp.Or(advice[call.result], next)
	}
	return driver.Errorf(driver.ErrDevice, "%s: %v", what, err).Because(err).Check("%s", next)
}
