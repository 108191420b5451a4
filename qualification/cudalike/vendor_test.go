package cudalike

import (
	"testing"

	cuda "github.com/ingot/ingot/backend-cuda"
	rocm "github.com/ingot/ingot/backend-rocm"
	"github.com/ingot/ingot/kernel/hal"
	"github.com/ingot/ingot/qualification/internal/standin"
)

// A vendor is all that differs between the two backends in the tests that they share.
type vendor struct {
	name    string
	format  hal.Format
	standIn func(testing.TB) *standin.Library
	driver  func(libraries) hal.Driver
	host    hostAPI

	refusedLaunch, lostDevice string // What the errors say.
	shuffle                   string // An expression that exchanges between lanes.
	withoutAlgorithm          change // It leaves BLAS unable to do any product.
}

// libraries are the paths in a binding's options.
type libraries struct{ driver, compiler, blas string }

type change struct {
	setting standin.Setting
	value   int
}

var nvidia = &vendor{
	name: "CUDA", format: hal.CUDA, standIn: standin.CUDA,
	driver: func(l libraries) hal.Driver {
		return cuda.NewDriver(cuda.Options{Library: l.driver, NVRTC: l.compiler, CUBLASLt: l.blas})
	},
	host: hostAPI{
		alloc: "cuMemAlloc_v2", free: "cuMemFree_v2", allocPinned: "cuMemHostAlloc", freePinned: "cuMemFreeHost",
		newStream: "cuStreamCreate", destroyStream: "cuStreamDestroy_v2", sync: "cuStreamSynchronize",
		copy: "cuMemcpyAsync", current: "cuCtxGetCurrent",
		beginCapture: "cuStreamBeginCapture_v2", endCapture: "cuStreamEndCapture",
		enter: func(h *host, ordinal uintptr) (current uintptr, leave func()) {
			h.call("cuInit", 0)
			device := h.get("cuDeviceGet", ordinal)
			context := h.get("cuDevicePrimaryCtxRetain", device)
			h.call("cuCtxPushCurrent_v2", context)
			return context, func() {
				h.call("cuCtxPopCurrent_v2", 0)
				h.call("cuDevicePrimaryCtxRelease_v2", device)
			}
		},
	},
	refusedLaunch: "cuLaunchKernel: CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES", lostDevice: "CUDA_ERROR_LAUNCH_FAILED",
	shuffle:          "__shfl_xor_sync(~0u, 1.0f, 1)",
	withoutAlgorithm: change{standin.CUDAAlgorithms, 0},
}

// HIP's values for what the tests pass it.
const (
	hipHostMallocCoherent = 0x40000000
	hipMemcpyDefault      = 4
	hipblasNotSupported   = 7
)

var amd = &vendor{
	name: "ROCm", format: hal.HIP, standIn: standin.ROCm,
	driver: func(l libraries) hal.Driver {
		return rocm.NewDriver(rocm.Options{Library: l.driver, HIPRTC: l.compiler, HIPBLAS: l.blas})
	},
	host: hostAPI{
		alloc: "hipMalloc", free: "hipFree", allocPinned: "hipHostMalloc", freePinned: "hipHostFree", pinnedFlags: hipHostMallocCoherent,
		newStream: "hipStreamCreateWithFlags", destroyStream: "hipStreamDestroy", sync: "hipStreamSynchronize",
		copy: "hipMemcpyAsync", copyKind: []uintptr{hipMemcpyDefault}, current: "hipGetDevice",
		beginCapture: "hipStreamBeginCapture", endCapture: "hipStreamEndCapture",
		enter: func(h *host, ordinal uintptr) (current uintptr, leave func()) {
			h.call("hipSetDevice", ordinal)
			return ordinal, func() { h.call("hipSetDevice", 0) }
		},
	},
	refusedLaunch: "hipModuleLaunchKernel: hipErrorLaunchOutOfResources", lostDevice: "hipErrorLaunchFailure",
	shuffle:          "__shfl_xor(1.0f, 1)",
	withoutAlgorithm: change{standin.ROCmBLASStatus, hipblasNotSupported},
}

func onBoth(t *testing.T, test func(*testing.T, *vendor)) {
	for _, v := range []*vendor{nvidia, amd} {
		t.Run(v.name, func(t *testing.T) { test(t, v) })
	}
}
