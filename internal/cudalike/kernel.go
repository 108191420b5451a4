package cudalike

import (
	"errors"
	"fmt"
	"unsafe"

	"github.com/ingot/ingot/internal/dynlib"
	"github.com/ingot/ingot/kernel/hal"
	"github.com/ingot/ingot/tensor/driver"
)

// A kernel is a loaded module and its entry point.
type kernel struct {
	owner            *Context
	image            []byte // HIP reads it for as long as the module is loaded.
	module, function uintptr
	workgroup        [3]int
	parameterBytes   int
}

// Accept refuses a source that is not in the given format, or whose workgroup
// exceeds the card's along some axis.
func Accept(source *hal.Source, format hal.Format, maxWorkgroup [3]int) error {
	if source.Format != format {
		return fmt.Errorf("the code is %s, not %s: %w", source.Format, format, errors.ErrUnsupported)
	}
	for axis, size := range source.Workgroup {
		if size > maxWorkgroup[axis] {
			return fmt.Errorf("a workgroup of %v exceeds %v: %w", source.Workgroup, maxWorkgroup, errors.ErrUnsupported)
		}
	}
	return nil
}

// NoEntry returns the error for a source whose compiled code lacks its entry point.
func NoEntry(source *hal.Source) error {
	return driver.Errorf(driver.ErrValue, "the code has no kernel %s", source.Entry).Check(`declare it extern "C" __global__, and check its name`)
}

// Load returns the kernel in a source's compiled image. Its last parameter ends
// at parameterBytes, and a launch passes exactly so many: CUDA refuses padding,
// and HIP would read past a block that is too short.
func (c *Context) Load(source *hal.Source, image []byte, parameterBytes int) (hal.Kernel, error) {
	if padded := (parameterBytes + 7) &^ 7; padded != source.ArgumentBytes {
		return nil, driver.Errorf(driver.ErrValue, "kernel %s takes %d bytes of arguments, not %d", source.Entry, padded, source.ArgumentBytes).
			Check("pass one value of the same size for each parameter")
	}
	k := &kernel{owner: c, image: image, workgroup: source.Workgroup, parameterBytes: parameterBytes}
	if err := c.Within(func() error { return k.load(source.Entry) }); err != nil {
		k.Free()
		return nil, err
	}
	return k, nil
}

func (k *kernel) load(entry string) error {
	c := k.owner
	var module uintptr
	returned := c.api.ModuleLoadData.Call(uintptr(unsafe.Pointer(&module)), uintptr(unsafe.Pointer(unsafe.SliceData(k.image))))
	if err := c.check(c.api.ModuleLoadData, returned); err != nil {
		return err
	}
	k.module = module
	returned = c.api.ModuleGetFunction.Call(uintptr(unsafe.Pointer(&k.function)), module, uintptr(unsafe.Pointer(dynlib.CString(entry))))
	if err := c.check(c.api.ModuleGetFunction, returned); err != nil {
		return err
	}
	var most int32
	returned = c.api.FuncGetAttribute.Call(uintptr(unsafe.Pointer(&most)), c.constants.FuncMaxThreads, k.function)
	if err := c.check(c.api.FuncGetAttribute, returned); err != nil {
		return err
	}
	if size := k.workgroup[0] * k.workgroup[1] * k.workgroup[2]; size > int(most) {
		return fmt.Errorf("its registers or launch bounds allow %d threads in a block, not %d: %w", most, size, errors.ErrUnsupported)
	}
	return nil
}

func (k *kernel) Free() {
	if c := k.owner; k.module != 0 {
		c.Release(func() { c.api.ModuleUnload.Call(k.module) })
	}
}
