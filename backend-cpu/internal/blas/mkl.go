//go:build blas || gpu

package blas

import (
	"os"
	"path/filepath"
	"strings"
	"unsafe"

	"github.com/ingot/ingot/internal/dynlib"
	"github.com/ingot/ingot/tensor/driver"
)

// checkMKL looks for the files that libmkl_rt loads in its first call, when it would end the process for want of one.
// It passes any other library, and any on another system than Linux.
func checkMKL(file *dynlib.Library) error {
	chooser, dladdr := file.Lookup("MKL_Set_Threading_Layer"), file.Lookup("dladdr")
	var info struct{ path, base, symbol, address uintptr }
	if chooser == 0 || dladdr == 0 || int32(dladdr.Call(uintptr(chooser), uintptr(unsafe.Pointer(&info)))) == 0 {
		return nil
	}
	path := dynlib.ReturnedString(info.path)
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	folder, name := filepath.Split(path)
	extension, ok := strings.CutPrefix(name, "libmkl_rt")
	if !ok || !strings.HasPrefix(extension, ".so") {
		return nil
	}
	if _, err := os.Stat(folder + "libmkl_core" + extension); err != nil {
		return driver.Errorf(driver.ErrCapability, "MKL is incomplete: %v", err).Check("keep libmkl_rt in the folder of MKL's other libraries")
	}
	if layer := os.Getenv("MKL_THREADING_LAYER"); layer != "" && !strings.EqualFold(layer, "intel") {
		return nil
	}
	if _, err := dynlib.Open(folder+"libiomp5.so", "libiomp5.so"); err != nil {
		return driver.Errorf(driver.ErrCapability, "MKL lacks its OpenMP runtime: %v", err).
			Check("put libiomp5.so beside it or on the library path, or set MKL_THREADING_LAYER to GNU or SEQUENTIAL")
	}
	return nil
}
