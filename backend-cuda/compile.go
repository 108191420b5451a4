package cuda

import (
	"encoding/binary"
	"errors"
	"fmt"
	"unsafe"

	"github.com/ingot/ingot/backend-cuda/internal/cu"
	"github.com/ingot/ingot/backend-cuda/internal/nvrtc"
	"github.com/ingot/ingot/kernel/cfamily"
	"github.com/ingot/ingot/kernel/dynlib"
	"github.com/ingot/ingot/kernel/hal"
	"github.com/ingot/ingot/kernel/ir"
	"github.com/ingot/ingot/tensor/driver"
)

// A kernel is a loaded module and its entry point.
type kernel struct {
	device    *device
	module    cu.Module
	function  cu.Function
	workgroup [3]int
	// parameterBytes leaves out any padding after the last parameter, which the driver refuses.
	parameterBytes int
}

// trailerBytes follow the image in what is saved, and hold the kernel's parameterBytes.
const trailerBytes = 4

func (d *device) Render(k *ir.Kernel, indirect bool) (hal.Source, error) {
	return cfamily.CUDA().Render(k, indirect)
}

func (d *device) Identity() string {
	return fmt.Sprintf("%s, NVRTC %v %q", d.kind, d.compiler.Version, d.target.Options())
}

func (d *device) Build(source *hal.Source, cached []byte) (_ hal.Kernel, save []byte, err error) {
	if source.Format != hal.CUDA {
		return nil, nil, fmt.Errorf("the code is %s, not CUDA: %w", source.Format, errors.ErrUnsupported)
	}
	for axis, size := range source.Workgroup {
		if size > d.maxWorkgroup[axis] {
			return nil, nil, fmt.Errorf("a workgroup of %v exceeds %v: %w", source.Workgroup, d.maxWorkgroup, errors.ErrUnsupported)
		}
	}
	if cached == nil {
		if save, err = d.compile(source); err != nil {
			return nil, nil, err
		}
		cached = save
	}
	end := len(cached) - trailerBytes
	if end <= 0 {
		return nil, nil, errors.New("the compiled kernel is empty")
	}
	k := &kernel{device: d, workgroup: source.Workgroup, parameterBytes: int(binary.LittleEndian.Uint32(cached[end:]))}
	if padded := (k.parameterBytes + 7) &^ 7; padded != source.ArgumentBytes {
		return nil, nil, driver.Errorf(driver.ErrValue, "kernel %s takes %d bytes of arguments, not %d", source.Entry, padded, source.ArgumentBytes).
			Check("pass one value of the same size for each parameter")
	}
	if err := d.within(func() error { return k.load(cached[:end], source.Entry) }); err != nil {
		k.Free()
		return nil, nil, err
	}
	return k, save, nil
}

func (d *device) compile(source *hal.Source) ([]byte, error) {
	image, ptx, err := d.compiler.Compile(source.Entry+".cu", string(source.Code), d.target)
	if refused, ok := errors.AsType[*nvrtc.SourceError](err); ok {
		return nil, driver.Errorf(driver.ErrFormat, "NVRTC %v refuses kernel %s:\n%s\n", d.compiler.Version, source.Entry, refused.Log).
			Check("correct the text, which can include no header")
	}
	if err != nil {
		return nil, err
	}
	size, ok := nvrtc.ParameterBytes(ptx, source.Entry)
	if !ok {
		return nil, driver.Errorf(driver.ErrValue, "the code has no kernel %s", source.Entry).Check(`declare it extern "C" __global__, and check its name`)
	}
	return binary.LittleEndian.AppendUint32(image, uint32(size)), nil
}

func (k *kernel) load(image []byte, entry string) error {
	d := k.device
	var module cu.Module
	if err := d.check("cuModuleLoadData", d.cu.ModuleLoadData.Call(uintptr(unsafe.Pointer(&module)), uintptr(unsafe.Pointer(&image[0])))); err != nil {
		return err
	}
	k.module = module
	returned := d.cu.ModuleGetFunction.Call(uintptr(unsafe.Pointer(&k.function)), uintptr(module), uintptr(unsafe.Pointer(dynlib.CString(entry))))
	if err := d.check("cuModuleGetFunction", returned); err != nil {
		return err
	}
	var most int32
	returned = d.cu.FuncGetAttribute.Call(uintptr(unsafe.Pointer(&most)), cu.FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, uintptr(k.function))
	if err := d.check("cuFuncGetAttribute", returned); err != nil {
		return err
	}
	if size := k.workgroup[0] * k.workgroup[1] * k.workgroup[2]; size > int(most) {
		return fmt.Errorf("its registers or launch bounds allow %d threads in a block, not %d: %w", most, size, errors.ErrUnsupported)
	}
	return nil
}

func (k *kernel) Free() {
	if d := k.device; k.module != 0 {
		d.release(func() { d.cu.ModuleUnload.Call(uintptr(k.module)) })
	}
}
