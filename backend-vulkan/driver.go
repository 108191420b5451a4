package vulkan

import (
	"os"
	"strconv"
	"sync"

	"github.com/ingot/ingot/kernel/gpu"
	"github.com/ingot/ingot/kernel/hal"
	"github.com/ingot/ingot/tensor/driver"
)

func init() {
	system := loader(sync.OnceValues(func() (*instance, error) {
		s, err := environment()
		if err != nil {
			return nil, err
		}
		return newInstance(s)
	}))
	// This fails only if the program has put a backend of its own under the name.
	_ = driver.Register("vulkan", gpu.NewBackend(system, gpu.Options{}))
}

// settings are what the package comment's variables say.
type settings struct {
	library  string
	validate bool
	dump     string
}

func environment() (s settings, err error) {
	s.library, s.dump = os.Getenv("INGOT_VULKAN_LIBRARY"), os.Getenv("INGOT_VULKAN_DUMP")
	if text := os.Getenv("INGOT_VULKAN_VALIDATE"); text != "" {
		if s.validate, err = strconv.ParseBool(text); err != nil {
			return s, driver.Errorf(driver.ErrValue, "INGOT_VULKAN_VALIDATE is %q", text).Check("set it to 1 or 0")
		}
	}
	return s, nil
}

// A loader is the [hal.Driver] for the instance that it returns at every call.
type loader func() (*instance, error)

// Devices gives an error beside a list if it left a device out, as it does an old
// GPU next to the software driver that Mesa always installs.
func (l loader) Devices() ([]driver.Info, error) {
	in, err := l()
	if err != nil {
		return nil, err
	}
	infos := make([]driver.Info, len(in.adapters))
	for i, a := range in.adapters {
		infos[i] = a.info()
	}
	return infos, in.refused
}

func (l loader) Open(index int) (hal.Device, error) {
	in, err := l()
	if err != nil {
		return nil, err
	}
	d, err := in.open(in.adapters[index])
	if err != nil {
		return nil, err
	}
	return d, nil
}
