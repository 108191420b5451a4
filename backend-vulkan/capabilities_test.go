package vulkan

import (
	"runtime"
	"slices"
	"testing"

	"github.com/ingot/ingot/backend-vulkan/internal/vk"
	"github.com/ingot/ingot/kernel/hal"
	"github.com/ingot/ingot/tensor/driver"
)

func TestASubgroupSizeIsClaimedOnlyWhereItCanBeEnforced(t *testing.T) {
	onAppleSilicon := map[bool]int{true: 32}[runtime.GOARCH == "arm64"]
	for _, c := range []struct {
		name                        string
		reported, narrowest, widest uint32
		full, required, portability bool
		want, wantWorkgroup         int
	}{
		{"fixed", 32, 32, 32, true, true, false, 32, 1024},
		{"32 or 64", 64, 32, 64, true, true, false, 32, 1024},
		{"8 to 32, with few subgroups to a workgroup", 32, 8, 32, true, true, false, 16, 512},
		{"full subgroups of the reported size", 64, 32, 64, true, false, false, 64, 1024},
		{"no control", 32, 0, 0, false, false, false, 0, 1024},
		{"over Metal", 32, 4, 32, true, false, true, onAppleSilicon, 1024},
	} {
		flag := map[bool]uint32{true: 1}
		a := adapter{
			extensions:      map[string]bool{vk.KHR_PORTABILITY_SUBSET_EXTENSION_NAME: c.portability},
			subgroup:        vk.PhysicalDeviceSubgroupProperties{SubgroupSize: c.reported, SupportedStages: vk.SHADER_STAGE_COMPUTE_BIT, SupportedOperations: 0xff},
			subgroupControl: vk.PhysicalDeviceSubgroupSizeControlFeatures{SubgroupSizeControl: vk.Bool32(flag[c.full]), ComputeFullSubgroups: vk.Bool32(flag[c.full])},
			subgroupSizes: vk.PhysicalDeviceSubgroupSizeControlProperties{
				MinSubgroupSize: c.narrowest, MaxSubgroupSize: c.widest, MaxComputeWorkgroupSubgroups: 32,
				RequiredSubgroupSizeStages: flag[c.required] * vk.SHADER_STAGE_COMPUTE_BIT,
			},
		}
		a.properties.Limits.MaxComputeWorkGroupInvocations, a.properties.Limits.MaxComputeWorkGroupSize[0] = 2048, 1024
		if got := a.capabilities(); got.SubgroupSize != c.want || got.MaxWorkgroupSize != c.wantWorkgroup {
			t.Errorf("%s: subgroups of %d in workgroups of %d, want %d and %d", c.name, got.SubgroupSize, got.MaxWorkgroupSize, c.want, c.wantWorkgroup)
		}
		a.subgroup.SupportedOperations &^= vk.SUBGROUP_FEATURE_SHUFFLE_BIT
		if got := a.subgroupSize(); got != 0 {
			t.Errorf("%s: subgroups of %d without shuffles", c.name, got)
		}
	}
}

func TestEachPlaceGetsTheMemoryThatSuitsIt(t *testing.T) {
	const visibleOnly, uncachedOnDevice = vk.MEMORY_PROPERTY_HOST_VISIBLE_BIT, 0xc0
	for _, c := range []struct {
		name  string
		kind  uint32
		flags []uint32
		want  [4][]uint32 // Local, Upload, Readback, Arguments.
	}{
		{
			"a card with a mapped window", vk.PHYSICAL_DEVICE_TYPE_DISCRETE_GPU,
			[]uint32{0, deviceLocal | mappable, deviceLocal, mappable, mappable | hostCached, deviceLocal | uncachedOnDevice},
			[4][]uint32{{2, 1}, {3, 4, 1}, {4, 3, 1}, {1, 3, 4}},
		},
		{
			"an integrated GPU with a small reserve", vk.PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU,
			[]uint32{mappable, deviceLocal, mappable | hostCached},
			[4][]uint32{{1, 0, 2}, {0, 2}, {2, 0}, {0, 2}},
		},
		{
			"cached memory that is not coherent", vk.PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU,
			[]uint32{deviceLocal | visibleOnly | hostCached, deviceLocal | mappable},
			[4][]uint32{{0, 1}, {1}, {1}, {1}},
		},
	} {
		var a adapter
		a.properties.DeviceType, a.memory.MemoryTypeCount = c.kind, uint32(len(c.flags))
		for i, flags := range c.flags {
			a.memory.MemoryTypes[i].PropertyFlags = flags
		}
		for place, want := range c.want {
			if got := a.memoryTypes(hal.Place(place)); !slices.Equal(got, want) {
				t.Errorf("%s: place %d has the types %v, want %v", c.name, place, got, want)
			}
		}
	}
}

func TestOnlyAGPUIsHardwareAndItComesFirst(t *testing.T) {
	previous := -1
	for i, kind := range []uint32{vk.PHYSICAL_DEVICE_TYPE_DISCRETE_GPU, vk.PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU, vk.PHYSICAL_DEVICE_TYPE_CPU} {
		a := adapter{properties: vk.PhysicalDeviceProperties{DeviceType: kind}}
		if want := []driver.Kind{driver.Hardware, driver.Hardware, driver.Software}[i]; a.info().Kind != want || a.rank() <= previous {
			t.Errorf("type %d is %s with rank %d, want %s after %d", kind, a.info().Kind, a.rank(), want, previous)
		}
		previous = a.rank()
	}
}

func TestTheComputeQueueAvoidsGraphics(t *testing.T) {
	const graphics, compute, transfer = vk.QUEUE_GRAPHICS_BIT, vk.QUEUE_COMPUTE_BIT, 4
	for want, families := range map[int][]uint32{2: {graphics | compute, transfer, compute}, 1: {graphics, graphics | compute}, -1: {graphics, transfer}} {
		var a adapter
		for _, flags := range families {
			a.families = append(a.families, vk.QueueFamilyProperties{QueueFlags: flags, QueueCount: 1})
		}
		if got := a.queueFamily(); got != want {
			t.Errorf("of %v the choice is %d, want %d", families, got, want)
		}
	}
}

func TestWidthsThatShareARoundingModeAreGivenOne(t *testing.T) {
	const independent, shared = 1, vk.SHADER_FLOAT_CONTROLS_INDEPENDENCE_NONE
	for _, c := range []struct {
		independence  uint32
		has64, even64 vk.Bool32
		want32        bool
	}{{independent, 1, 0, true}, {shared, 1, 0, false}, {shared, 1, 1, true}, {shared, 0, 0, true}} {
		var a adapter
		a.features.ShaderFloat64 = c.has64
		a.floats.RoundingModeIndependence, a.floats.ShaderRoundingModeRTEFloat32, a.floats.ShaderRoundingModeRTEFloat64 = c.independence, 1, c.even64
		if got := a.target().Controls32.RoundToEven; got != c.want32 {
			t.Errorf("%+v: F32 rounds to even: %v", c, got)
		}
	}
}
