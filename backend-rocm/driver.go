package rocm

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
			Library: os.Getenv("INGOT_ROCM_LIBRARY"),
			HIPRTC:  os.Getenv("INGOT_ROCM_HIPRTC"),
			HIPBLAS: os.Getenv("INGOT_ROCM_HIPBLAS"),
		})
	})
	// This fails only if the program has put a backend of its own under the name.
	_ = driver.Register("rocm", gpu.NewBackend(fromEnvironment, gpu.Options{}))
}

// Options give the paths of AMD's libraries. An empty one is searched for.
type Options struct {
	Library string // HIP: libamdhip64.so.
	HIPRTC  string
	HIPBLAS string // Or "off", which leaves every product to the portable kernels.
}

// NewDriver returns a driver that uses the given libraries whatever the
// environment says. [gpu.NewBackend] makes a backend of it.
func NewDriver(o Options) hal.Driver {
	return cudalike.Lazy(func() (*system, error) { return loadSystem(o) })
}
