package vulkan

import (
	"cmp"
	"fmt"
	"math"
	"runtime"
	"strings"

	"github.com/ingot/ingot/backend-vulkan/internal/vk"
	"github.com/ingot/ingot/kernel/spirv"
	"github.com/ingot/ingot/tensor/driver"
)

// maxPushBytes bounds the push constants. Drivers that offer more than this keep them in memory.
const maxPushBytes = 256

func (a *adapter) info() driver.Info {
	kind := driver.Software
	switch a.properties.DeviceType {
	case vk.PHYSICAL_DEVICE_TYPE_DISCRETE_GPU, vk.PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU, vk.PHYSICAL_DEVICE_TYPE_VIRTUAL_GPU:
		kind = driver.Hardware
	}
	name := strings.TrimSpace(vk.Text(a.driver.DriverName) + " " + vk.Text(a.driver.DriverInfo))
	total, _ := a.localHeaps()
	return driver.Info{
		Name:         vk.Text(a.properties.DeviceName),
		Driver:       fmt.Sprintf("%s, Vulkan %s", name, vk.Version(a.properties.ApiVersion)),
		Kind:         kind,
		Memory:       int64(total),
		Capabilities: a.capabilities(),
		Card:         a.card(),
	}
}

func (a *adapter) card() driver.Card {
	c := driver.Card{UUID: a.ids.DeviceUUID}
	if a.ids.DeviceLUIDValid != 0 {
		c.LUID = a.ids.DeviceLUID
	}
	if a.extensions[vk.EXT_PCI_BUS_INFO_EXTENSION_NAME] {
		c.PCI = driver.PCIAddress(int(a.bus.PciDomain), int(a.bus.PciBus), int(a.bus.PciDevice))
	}
	return c
}

func (a *adapter) capabilities() driver.Capabilities {
	limits, target := &a.properties.Limits, a.target()
	_, largestHeap := a.localHeaps()
	allocation := min(largestHeap, a.allocations.MaxMemoryAllocationSize, cmp.Or(a.buffers.MaxBufferSize, math.MaxInt64))
	c := driver.Capabilities{
		HostFallback: true,
		I64:          target.Int64,
		F64:          target.Float64,
		Storage8:     target.Storage8 && (target.Int64 || target.Int8),
		Storage16:    target.Storage16 && (target.Int64 || target.Int16),
		FloatAtomics: target.AtomicFloatAdd,

		SubgroupSize:     a.subgroupSize(),
		MaxWorkgroupSize: int(min(limits.MaxComputeWorkGroupInvocations, limits.MaxComputeWorkGroupSize[0])),
		SharedMemory:     int(limits.MaxComputeSharedMemorySize),
		MaxArgumentBytes: int(min(limits.MaxPushConstantsSize, maxPushBytes) &^ 7),
		MaxAllocation:    int64(allocation &^ (granule - 1)),
		ComputeUnits: int(cmp.Or(a.coresNV.ShaderSMCount,
			a.coresAMD.ShaderEngineCount*a.coresAMD.ShaderArraysPerEngineCount*a.coresAMD.ComputeUnitsPerShaderArray)),
	}
	for axis, groups := range limits.MaxComputeWorkGroupCount {
		c.MaxGrid[axis] = int(min(groups, math.MaxInt32))
	}
	if c.SubgroupSize != 0 && a.takesSubgroupSize() {
		c.MaxWorkgroupSize = min(c.MaxWorkgroupSize, c.SubgroupSize*int(a.subgroupSizes.MaxComputeWorkgroupSubgroups))
	}
	return c
}

func (a *adapter) target() spirv.Target {
	t := spirv.Target{
		Int8:           a.features12.ShaderInt8 != 0,
		Int16:          a.features.ShaderInt16 != 0,
		Int64:          a.features.ShaderInt64 != 0,
		Float16:        a.features12.ShaderFloat16 != 0,
		Float64:        a.features.ShaderFloat64 != 0,
		Storage8:       a.features12.StorageBuffer8BitAccess != 0,
		Storage16:      a.features11.StorageBuffer16BitAccess != 0,
		AtomicFloatAdd: a.atomicFloat.ShaderBufferFloat32AtomicAdd != 0,
		Controls32: spirv.FloatControls{
			KeepSpecials: a.floats.ShaderSignedZeroInfNanPreserveFloat32 != 0,
			RoundToEven:  a.floats.ShaderRoundingModeRTEFloat32 != 0,
		},
		Controls64: spirv.FloatControls{
			KeepSpecials: a.floats.ShaderSignedZeroInfNanPreserveFloat64 != 0,
			RoundToEven:  a.floats.ShaderRoundingModeRTEFloat64 != 0,
		},
		KeepSubnormals16: a.floats.ShaderDenormPreserveFloat16 != 0 && a.floats.DenormBehaviorIndependence != vk.SHADER_FLOAT_CONTROLS_INDEPENDENCE_NONE,
	}
	if t.Float64 && a.floats.RoundingModeIndependence == vk.SHADER_FLOAT_CONTROLS_INDEPENDENCE_NONE {
		both := t.Controls32.RoundToEven && t.Controls64.RoundToEven // A kernel must round every width alike.
		t.Controls32.RoundToEven, t.Controls64.RoundToEven = both, both
	}
	if a.subgroup.SupportedStages&vk.SHADER_STAGE_COMPUTE_BIT != 0 {
		t.Subgroups = a.subgroup.SupportedOperations
	}
	return t
}

// takesSubgroupSize reports whether a compute pipeline can be told its subgroup size.
func (a *adapter) takesSubgroupSize() bool {
	return a.subgroupControl.SubgroupSizeControl != 0 && a.subgroupSizes.RequiredSubgroupSizeStages&vk.SHADER_STAGE_COMPUTE_BIT != 0
}

// subgroupSize returns a width that every pipeline can be made to run with all
// its lanes active, or 0 if there is none. The reported size alone proves
// nothing: a driver may report 32 and run one kernel 8 wide and the next 16.
func (a *adapter) subgroupSize() int {
	const (
		needed = vk.SUBGROUP_FEATURE_BASIC_BIT | vk.SUBGROUP_FEATURE_ARITHMETIC_BIT | vk.SUBGROUP_FEATURE_SHUFFLE_BIT
		// Given a choice, a wider subgroup has fewer registers a lane or runs in two
		// passes. This makes it 16 out of 8 to 32, and 32 out of 32 to 64.
		preferred = 16
	)
	narrowest, widest := a.subgroupSizes.MinSubgroupSize, a.subgroupSizes.MaxSubgroupSize
	switch {
	case a.target().Subgroups&needed != needed || a.subgroupControl.ComputeFullSubgroups == 0 || a.subgroup.SubgroupSize < 2:
		return 0
	case a.takesSubgroupSize():
		return int(min(max(preferred, narrowest), widest))
	case narrowest != widest && a.extensions[vk.KHR_PORTABILITY_SUBSET_EXTENSION_NAME] && runtime.GOARCH != "arm64":
		// Full subgroups have the reported size on a conformant driver. Metal
		// cannot be told a size, and keeps to one only on Apple silicon.
		return 0
	}
	return int(a.subgroup.SubgroupSize)
}
