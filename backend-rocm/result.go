package rocm

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/ingot/ingot/backend-rocm/internal/hip"
	"github.com/ingot/ingot/internal/dynlib"
	"github.com/ingot/ingot/kernel/hal"
	"github.com/ingot/ingot/tensor/driver"
)

// Check returns the error for what a function of HIP returned.
func (s *system) Check(function string, returned uintptr) error {
	code := hip.Error(returned)
	if code == hip.Success {
		return nil
	}
	// From ROCm 7 on, the thread keeps its last error until it is asked for, and
	// the host application would take this one for its own.
	s.hip.GetLastError.Call()
	err := &callError{function + ": " + dynlib.ReturnedString(s.hip.GetErrorName.Call(uintptr(code))), code}
	switch code {
	case hip.ErrorIllegalAddress, hip.ErrorLaunchFailure, hip.ErrorPriorLaunchFailure, hip.ErrorLaunchTimeOut,
		hip.ErrorAssert, hip.ErrorECCNotCorrectable, hip.ErrorDeinitialized:
		return &hal.Lost{Reason: err.text, Restart: true}
	}
	return err
}

type callError struct {
	text string
	code hip.Error
}

func (e *callError) Error() string { return e.text }

// Is reports whether target is [driver.ErrOutOfMemory] and that is what happened.
func (e *callError) Is(target error) bool {
	return target == driver.ErrOutOfMemory && e.code == hip.ErrorOutOfMemory
}

func hasCode(err error, code hip.Error) bool {
	call, ok := errors.AsType[*callError](err)
	return ok && call.code == code
}

// explainNoCard returns the error for a HIP that does not start, or that lists
// nothing. It has one code for nearly every cause, so the device files are examined.
func (s *system) explainNoCard(cause error) error {
	finding, next := "", "check that rocminfo lists a GPU, and that HIP_VISIBLE_DEVICES and ROCR_VISIBLE_DEVICES do not hide it"
	if hasCode(cause, hip.ErrorInsufficientDriver) {
		finding, next = "the amdgpu driver is too old", "update the kernel, or install the amdgpu-dkms of this ROCm"
	} else if s.kind == driver.Hardware {
		renderNodes, _ := filepath.Glob("/dev/dri/renderD*") // The pattern is a constant.
		if f, n := examineDeviceFiles(tryToOpen, renderNodes); f != "" {
			finding, next = f, n
		}
	}
	text := "HIP finds no card"
	if cause != nil {
		text += " (" + cause.Error() + ")"
	}
	if finding != "" {
		text += ": " + finding
	}
	return driver.Errorf(driver.ErrDevice, "%s", text).Because(cause).Check("%s", next)
}

func tryToOpen(name string) error {
	file, err := os.OpenFile(name, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	return file.Close()
}

// examineDeviceFiles says what keeps this process from the driver, if anything does, and what to do.
func examineDeviceFiles(open func(name string) error, renderNodes []string) (finding, next string) {
	const (
		compute   = "/dev/kfd"
		container = "give a container --device=/dev/kfd --device=/dev/dri"
		joinGroup = "add this user to the groups render and video, and log in again; " + container + " and those groups"
	)
	switch err := open(compute); {
	case errors.Is(err, fs.ErrNotExist):
		return "there is no " + compute, "if the machine has an AMD card, load the amdgpu driver (modprobe amdgpu); " + container
	case errors.Is(err, fs.ErrPermission):
		return "this user may not open " + compute, joinGroup
	case err != nil:
		return err.Error(), "look in dmesg for what amdgpu reports"
	case len(renderNodes) == 0:
		return "there is no render node in /dev/dri", container
	case !slices.ContainsFunc(renderNodes, func(name string) bool { return open(name) == nil }):
		return "this user may not open " + renderNodes[0], joinGroup
	}
	return "", ""
}
