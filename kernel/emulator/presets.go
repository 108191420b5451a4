package emulator

import (
	"math"

	"github.com/ingot/ingot/tensor/driver"
)

// Subgroup32 returns the capabilities of a discrete GPU with every feature and
// subgroups of 32 lanes.
func Subgroup32() driver.Capabilities {
	return driver.Capabilities{
		HostFallback: true,
		I64:          true, F64: true, Storage8: true, Storage16: true, FloatAtomics: true,
		SubgroupSize:     32,
		MaxWorkgroupSize: 1024,
		MaxGrid:          [3]int{math.MaxInt32, 65535, 65535},
		SharedMemory:     48 << 10,
		MaxArgumentBytes: 4096,
		MaxAllocation:    2 << 30,
		ComputeUnits:     8,
	}
}

// Subgroup64 is [Subgroup32] with subgroups of 64 lanes and 64 KiB of shared memory.
func Subgroup64() driver.Capabilities {
	caps := Subgroup32()
	caps.SubgroupSize, caps.SharedMemory = 64, 64<<10
	return caps
}

// Matrix16x8x16 is [Subgroup32] with a matrix unit like NVIDIA's, for F16 and BF16.
func Matrix16x8x16() driver.Capabilities {
	caps := Subgroup32()
	caps.Matrix = driver.MatrixUnit{M: 16, N: 8, K: 16, F16: true, BF16: true}
	return caps
}

// Matrix8x8x8 is [Subgroup32] with a matrix unit like Apple's, for F32, and 32 KiB of shared memory.
func Matrix8x8x8() driver.Capabilities {
	caps := Subgroup32()
	caps.Matrix, caps.SharedMemory = driver.MatrixUnit{M: 8, N: 8, K: 8, F32: true}, 32<<10
	return caps
}

// Minimal returns the least that Vulkan 1.2 allows: its minimum limits, and no
// optional feature.
func Minimal() driver.Capabilities {
	return driver.Capabilities{
		HostFallback:     true,
		MaxWorkgroupSize: 128,
		MaxGrid:          [3]int{65535, 65535, 65535},
		SharedMemory:     16 << 10,
		MaxArgumentBytes: 128,
		MaxAllocation:    1 << 30,
	}
}
