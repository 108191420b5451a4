package cuda

import (
	"runtime"
	"slices"
	"unsafe"

	"github.com/ingot/ingot/backend-cuda/internal/cu"
	"github.com/ingot/ingot/backend-cuda/internal/nvrtc"
	"github.com/ingot/ingot/internal/dynlib"
	"github.com/ingot/ingot/tensor/driver"
)

const oldestDriver nvrtc.Version = 12000

// useVulkan ends the advice for a card that CUDA cannot use as things stand.
const useVulkan = "or use the same card under Vulkan (-tags vulkan), which needs only the driver"

// A system is the loaded driver and its cards. It is the [hal.Driver].
type system struct {
	options Options
	cu      cu.API
	version nvrtc.Version
	kind    driver.Kind
	cards   []*card
}

// loadSystem succeeds if at least one card can be used. The others keep their numbers.
func loadSystem(o Options) (*system, error) {
	s := &system{options: o}
	if err := s.loadDriver(); err != nil {
		return nil, err
	}
	var count int32
	err := s.Check("cuInit", s.cu.Init.Call(0))
	if err == nil {
		err = s.Check("cuDeviceGetCount", s.cu.DeviceGetCount.Call(uintptr(unsafe.Pointer(&count))))
	}
	switch {
	case err != nil:
		return nil, explain("NVIDIA's driver does not start", err)
	case count == 0:
		return nil, driver.Errorf(driver.ErrDevice, "NVIDIA's driver finds no card").Check("%s", advice[cu.NO_DEVICE])
	}
	for ordinal := range int(count) {
		c, err := s.query(ordinal)
		if err != nil {
			return nil, explain("NVIDIA's driver cannot describe a card", err)
		}
		s.cards = append(s.cards, c)
	}
	if !slices.ContainsFunc(s.cards, func(c *card) bool { return c.unusable == nil }) {
		return nil, s.cards[0].unusable
	}
	return s, nil
}

func (s *system) Devices() ([]driver.Info, error) {
	infos := make([]driver.Info, len(s.cards))
	for i, c := range s.cards {
		infos[i] = c.info
	}
	return infos, nil
}

func (s *system) loadDriver() error {
	if runtime.GOOS == "darwin" || unsafe.Sizeof(uintptr(0)) < 8 {
		return driver.Errorf(driver.ErrDevice, "there is no CUDA for %s/%s", runtime.GOOS, runtime.GOARCH).
			Check("use it from a 64-bit program on Linux or Windows")
	}
	names, next := driverNames(), "if the machine has an NVIDIA card, install its driver (525 or later); give a container the card with --gpus all"
	if s.options.Library != "" {
		names, next = []string{s.options.Library}, "correct INGOT_CUDA_LIBRARY, or unset it to use the system's driver"
	}
	library, err := dynlib.Open(names...)
	if err != nil {
		return driver.Errorf(driver.ErrDevice, "there is no NVIDIA driver: %v", err).Check("%s", next)
	}
	var first cu.Bootstrap
	if dynlib.Bind(&first, "cu", library.Lookup) != nil {
		return driver.Errorf(driver.ErrDevice, "%s is not NVIDIA's driver", library.Name()).Check("%s", next)
	}
	// A linker's stub fails here, and again in cuInit, where it is explained.
	if cu.Result(first.DriverGetVersion.Call(uintptr(unsafe.Pointer(&s.version)))) == cu.SUCCESS && s.version < oldestDriver {
		return driver.Errorf(driver.ErrDevice, "NVIDIA's driver is for CUDA %v, and %v is the oldest that will do", s.version, oldestDriver).
			Check("install driver 525 or later, %s", useVulkan)
	}
	if err := dynlib.Bind(&s.cu, "cu", library.Lookup); err != nil {
		return driver.Errorf(driver.ErrDevice, "%s is not a whole driver: %v", library.Name(), err).Check("%s", next)
	}
	if s.kind = driver.Hardware; library.IsStandIn() {
		s.kind = driver.Emulated
	}
	return nil
}
