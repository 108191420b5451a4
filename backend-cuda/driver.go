package cuda

import (
	"os"
	"sync"

	"github.com/ingot/ingot/kernel/gpu"
	"github.com/ingot/ingot/kernel/hal"
	"github.com/ingot/ingot/tensor/driver"
)

func init() {
	fromEnvironment := loader(sync.OnceValues(func() (*system, error) {
		return loadSystem(Options{
			Library:  os.Getenv("INGOT_CUDA_LIBRARY"),
			NVRTC:    os.Getenv("INGOT_CUDA_NVRTC"),
			CUBLASLt: os.Getenv("INGOT_CUDA_CUBLASLT"),
		})
	}))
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
	return loader(sync.OnceValues(func() (*system, error) { return loadSystem(o) }))
}

// A loader is the [hal.Driver] for the system that it returns at every call.
type loader func() (*system, error)

func (l loader) Devices() ([]driver.Info, error) {
	s, err := l()
	if err != nil {
		return nil, err
	}
	infos := make([]driver.Info, len(s.cards))
	for i, c := range s.cards {
		infos[i] = c.info
	}
	return infos, nil
}

func (l loader) Open(index int) (hal.Device, error) {
	s, err := l()
	if err != nil {
		return nil, err
	}
	if index < 0 || index >= len(s.cards) {
		return nil, driver.Errorf(driver.ErrDevice, "there is no CUDA device %d among %d", index, len(s.cards)).Check("check CUDA_VISIBLE_DEVICES")
	}
	d, err := s.open(s.cards[index])
	if err != nil {
		return nil, err
	}
	return d, nil
}
