package cuda

import (
	"os"

	"github.com/ingot/ingot/internal/cudalike"
	"github.com/ingot/ingot/kernel/gpu"
	"github.com/ingot/ingot/kernel/hal"
	"github.com/ingot/ingot/tensor/driver"
)

func init() {
	fromEnvironment := cudalike.Lazy(func() (*system, error) {
		return loadSystem(Options{
			Library:  os.Getenv("INGOT_CUDA_LIBRARY"),
			NVRTC:    os.Getenv("INGOT_CUDA_NVRTC"),
			CUBLASLt: os.Getenv("INGOT_CUDA_CUBLASLT"),
		})
	})
	// This fails only if the program has put a backend of its own under the name.
	_ = driver.Register("cuda", gpu.NewBackend(fromEnvironment, gpu.Options{}))
}

// Options give the paths of NVIDIA's libraries. An empty one is searched for.
type Options struct {
	Library  string // The driver: libcuda.so.1 or nvcuda.dll.
	NVRTC    string
	CUBLASLt string // Or "off", which leaves every product to the portable kernels.
}

// NewDriver returns a driver that uses the given libraries whatever the
// environment says. [gpu.NewBackend] makes a backend of it.
func NewDriver(o Options) hal.Driver {
	return cudalike.Lazy(func() (*system, error) { return loadSystem(o) })
}
