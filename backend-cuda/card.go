package cuda

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unsafe"

	"github.com/ingot/ingot/backend-cuda/internal/cu"
	"github.com/ingot/ingot/backend-cuda/internal/nvrtc"
	"github.com/ingot/ingot/internal/cudalike"
	"github.com/ingot/ingot/internal/dynlib"
	"github.com/ingot/ingot/tensor/driver"
)

// A card is what is known of a device before it is opened.
type card struct {
	ordinal      int
	handle       cu.Device
	info         driver.Info
	architecture nvrtc.Architecture
	maxWorkgroup [3]int

	compiler *nvrtc.Library
	target   nvrtc.Target
	unusable error // Why it cannot be opened, if so.
}

func (s *system) query(ordinal int) (*card, error) {
	c := &card{ordinal: ordinal}
	if err := s.Check("cuDeviceGet", s.cu.DeviceGet.Call(uintptr(unsafe.Pointer(&c.handle)), uintptr(ordinal))); err != nil {
		return nil, err
	}
	var name [256]byte
	var memory uintptr
	var uuid [16]byte
	err := cmp.Or(
		s.Check("cuDeviceGetName", s.cu.DeviceGetName.Call(uintptr(unsafe.Pointer(&name)), uintptr(len(name)-1), uintptr(c.handle))),
		s.Check("cuDeviceGetUuid", s.cu.DeviceGetUuid.Call(uintptr(unsafe.Pointer(&uuid)), uintptr(c.handle))),
		s.Check("cuDeviceTotalMem", s.cu.DeviceTotalMem.Call(uintptr(unsafe.Pointer(&memory)), uintptr(c.handle))))
	ask := func(attribute uintptr) int {
		var value int32
		err = cmp.Or(err, s.Check("cuDeviceGetAttribute", s.cu.DeviceGetAttribute.Call(uintptr(unsafe.Pointer(&value)), attribute, uintptr(c.handle))))
		return int(value)
	}
	c.architecture = nvrtc.Architecture(10*ask(cu.DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) + ask(cu.DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR))
	c.maxWorkgroup = [3]int{ask(cu.DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X), ask(cu.DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y), ask(cu.DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z)}
	c.info = driver.Info{
		Name: dynlib.GoString(&name[0]), Kind: s.kind, Memory: int64(memory),
		Capabilities: driver.Capabilities{
			I64: true, F64: true, Storage8: true, Storage16: true, FloatAtomics: true,
			SubgroupSize:     ask(cu.DEVICE_ATTRIBUTE_WARP_SIZE),
			MaxWorkgroupSize: ask(cu.DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
			MaxGrid:          [3]int{ask(cu.DEVICE_ATTRIBUTE_MAX_GRID_DIM_X), ask(cu.DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y), ask(cu.DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z)},
			SharedMemory:     ask(cu.DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK),
			MaxArgumentBytes: cudalike.MaxArgumentBytes,
			MaxAllocation:    int64(memory),
			ComputeUnits:     ask(cu.DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
		},
	}
	c.info.Card = driver.Card{
		UUID: uuid,
		PCI:  driver.PCIAddress(ask(cu.DEVICE_ATTRIBUTE_PCI_DOMAIN_ID), ask(cu.DEVICE_ATTRIBUTE_PCI_BUS_ID), ask(cu.DEVICE_ATTRIBUTE_PCI_DEVICE_ID)),
	}
	unified := ask(cu.DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING) != 0
	if err != nil {
		return nil, err
	}

	if c.unusable = s.chooseCompiler(c); !unified {
		c.unusable = driver.Errorf(driver.ErrDevice, "%s does not share the host's address space", c.info.Name).Check("update the driver, %s", useVulkan)
	}
	// It is the target that counts: an old NVRTC may have nothing as new as the card.
	if c.target.Architecture >= 80 {
		c.info.Capabilities.Matrix = driver.MatrixUnit{M: 16, N: 8, K: 16, F16: true, BF16: true}
	}
	if c.info.Driver = fmt.Sprintf("CUDA %v, compute capability %v, ", s.version, c.architecture); c.unusable == nil {
		c.info.Driver += "NVRTC " + c.compiler.Version.String()
	} else {
		c.info.Driver += "unusable: " + c.unusable.Error()
	}
	return c, nil
}

// chooseCompiler finds the first NVRTC that can compile for c.
func (s *system) chooseCompiler(c *card) error {
	candidates := []string{s.options.NVRTC}
	if s.options.NVRTC == "" {
		candidates = nvrtcFiles.find(13, 12)
	}
	var reasons []string
	for _, name := range candidates {
		library, err := nvrtc.Load(name)
		if err == nil {
			if c.target, err = library.Target(c.architecture, s.version); err == nil {
				c.compiler = library
				return nil
			}
		}
		if !slices.Contains(reasons, err.Error()) {
			reasons = append(reasons, err.Error())
		}
	}
	next := "install NVRTC 12 (pip install nvidia-cuda-nvrtc-cu12, conda's cuda-nvrtc, or the toolkit) or give its path in INGOT_CUDA_NVRTC"
	if s.options.NVRTC != "" {
		next = "point INGOT_CUDA_NVRTC at NVRTC 12.9, or unset it to search"
	}
	return driver.Errorf(driver.ErrDevice, "%s has no NVRTC to compile its kernels: %s", c.info.Name, strings.Join(reasons, "; ")).
		Check("%s, %s", next, useVulkan)
}
