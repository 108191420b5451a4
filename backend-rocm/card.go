package rocm

import (
	"cmp"
	"fmt"
	"math"
	"strings"
	"unsafe"

	"github.com/ingot/ingot/backend-rocm/internal/hip"
	"github.com/ingot/ingot/internal/cudalike"
	"github.com/ingot/ingot/internal/dynlib"
	"github.com/ingot/ingot/tensor/driver"
)

// hiddenArgumentBytes is what the runtime adds after a kernel's own parameters.
const hiddenArgumentBytes = 256

// A card is what is known of a device before it is opened.
type card struct {
	ordinal      int
	info         driver.Info
	maxWorkgroup [3]int
	// target is the processor and the modes that it is in, such as
	// "gfx90a:sramecc+:xnack-". Code for the bare processor suits any mode, but is slower.
	target string
}

func (c *card) processor() string {
	name, _, _ := strings.Cut(c.target, ":")
	return name
}

func (s *system) query(ordinal int) (*card, error) {
	var p hip.Properties
	if err := s.Check("hipGetDeviceProperties", s.hip.GetDeviceProperties.Call(uintptr(unsafe.Pointer(&p)), uintptr(ordinal))); err != nil {
		return nil, err
	}
	c := &card{ordinal: ordinal, target: dynlib.GoString(&p.GcnArchName[0])}
	c.info = driver.Info{
		Name:   cmp.Or(dynlib.GoString(&p.Name[0]), c.processor()), // A card newer than libdrm's list has no name.
		Driver: fmt.Sprintf("HIP %v, %s", s.version, c.target),
		Kind:   s.kind, Memory: int64(p.TotalGlobalMem),
		Card: driver.Card{UUID: p.Uuid, PCI: driver.PCIAddress(int(p.PciDomainID), int(p.PciBusID), int(p.PciDeviceID))},
		Capabilities: driver.Capabilities{
			HostFallback: true, I64: true, F64: true, Storage8: true, Storage16: true, FloatAtomics: true,
			SubgroupSize:     int(p.WarpSize),
			MaxWorkgroupSize: int(p.MaxThreadsPerBlock),
			SharedMemory:     int(p.SharedMemPerBlock),
			MaxArgumentBytes: cudalike.MaxArgumentBytes - hiddenArgumentBytes,
			MaxAllocation:    int64(p.TotalGlobalMem),
			ComputeUnits:     int(p.MultiProcessorCount),
		},
	}
	for axis := range c.maxWorkgroup {
		c.maxWorkgroup[axis] = int(p.MaxThreadsDim[axis])
		// The hardware counts a grid in invocations, with 32 bits. HIP also
		// refuses more than 2¹⁶ workgroups along y or z, whatever it reports.
		most := int64(math.MaxUint32) / int64(max(p.MaxThreadsDim[axis], 1))
		if axis > 0 {
			most = min(most, math.MaxUint16)
		}
		c.info.Capabilities.MaxGrid[axis] = int(min(most, int64(p.MaxGridSize[axis])))
	}
	return c, nil
}
