// Package cu declares the part of the CUDA driver API that the backend uses. Each
// name is C's without its prefix. Every symbol is in all drivers from CUDA 12.0 on.
package cu

import "github.com/ingot/ingot/internal/dynlib"

// Bootstrap is the function that even the oldest driver has.
type Bootstrap struct {
	DriverGetVersion dynlib.Func
}

// API is the driver's functions. Where the header maps a name to a later
// version, the plain symbol still exists, with the arguments of 2010.
type API struct {
	Init         dynlib.Func
	GetErrorName dynlib.Func

	DeviceGetCount          dynlib.Func
	DeviceGet               dynlib.Func
	DeviceGetName           dynlib.Func
	DeviceGetUuid           dynlib.Func `c:"cuDeviceGetUuid_v2"`
	DeviceGetAttribute      dynlib.Func
	DeviceTotalMem          dynlib.Func `c:"cuDeviceTotalMem_v2"`
	DevicePrimaryCtxRetain  dynlib.Func
	DevicePrimaryCtxRelease dynlib.Func `c:"cuDevicePrimaryCtxRelease_v2"`

	CtxPushCurrent      dynlib.Func `c:"cuCtxPushCurrent_v2"`
	CtxPopCurrent       dynlib.Func `c:"cuCtxPopCurrent_v2"`
	CtxEnablePeerAccess dynlib.Func

	MemAlloc             dynlib.Func `c:"cuMemAlloc_v2"`
	MemFree              dynlib.Func `c:"cuMemFree_v2"`
	MemHostAlloc         dynlib.Func
	MemFreeHost          dynlib.Func
	MemcpyAsync          dynlib.Func
	MemcpyPeerAsync      dynlib.Func
	PointerGetAttributes dynlib.Func

	StreamCreate    dynlib.Func
	StreamDestroy   dynlib.Func `c:"cuStreamDestroy_v2"`
	StreamGetCtx    dynlib.Func
	StreamQuery     dynlib.Func
	StreamWaitEvent dynlib.Func
	EventCreate     dynlib.Func
	EventDestroy    dynlib.Func `c:"cuEventDestroy_v2"`
	EventRecord     dynlib.Func
	EventQuery      dynlib.Func
	// Its second version takes the same arguments, and is not in drivers before 12.8.
	EventElapsedTime dynlib.Func

	StreamBeginCapture        dynlib.Func `c:"cuStreamBeginCapture_v2"`
	StreamEndCapture          dynlib.Func
	GraphInstantiateWithFlags dynlib.Func
	GraphLaunch               dynlib.Func
	GraphExecDestroy          dynlib.Func
	GraphDestroy              dynlib.Func

	ModuleLoadData    dynlib.Func
	ModuleUnload      dynlib.Func
	ModuleGetFunction dynlib.Func
	FuncGetAttribute  dynlib.Func
	LaunchKernel      dynlib.Func
}

// The handles and scalars.
type (
	Result    int32   // C: CUresult
	Device    int32   // C: CUdevice
	Pointer   uint64  // C: CUdeviceptr
	Context   uintptr // C: CUcontext
	Attribute int32   // C: CUpointer_attribute
)

// The results that the backend tells apart.
const (
	SUCCESS                        = 0   // C: CUDA_SUCCESS
	OUT_OF_MEMORY                  = 2   // C: CUDA_ERROR_OUT_OF_MEMORY
	DEINITIALIZED                  = 4   // C: CUDA_ERROR_DEINITIALIZED
	STUB_LIBRARY                   = 34  // C: CUDA_ERROR_STUB_LIBRARY
	DEVICE_UNAVAILABLE             = 46  // C: CUDA_ERROR_DEVICE_UNAVAILABLE
	NO_DEVICE                      = 100 // C: CUDA_ERROR_NO_DEVICE
	ECC_UNCORRECTABLE              = 214 // C: CUDA_ERROR_ECC_UNCORRECTABLE
	NVLINK_UNCORRECTABLE           = 220 // C: CUDA_ERROR_NVLINK_UNCORRECTABLE
	CONTAINED                      = 226 // C: CUDA_ERROR_CONTAINED
	NOT_READY                      = 600 // C: CUDA_ERROR_NOT_READY
	ILLEGAL_ADDRESS                = 700 // C: CUDA_ERROR_ILLEGAL_ADDRESS
	LAUNCH_TIMEOUT                 = 702 // C: CUDA_ERROR_LAUNCH_TIMEOUT
	CONTEXT_IS_DESTROYED           = 709 // C: CUDA_ERROR_CONTEXT_IS_DESTROYED
	ASSERT                         = 710 // C: CUDA_ERROR_ASSERT
	HARDWARE_STACK_ERROR           = 714 // C: CUDA_ERROR_HARDWARE_STACK_ERROR
	ILLEGAL_INSTRUCTION            = 715 // C: CUDA_ERROR_ILLEGAL_INSTRUCTION
	MISALIGNED_ADDRESS             = 716 // C: CUDA_ERROR_MISALIGNED_ADDRESS
	INVALID_ADDRESS_SPACE          = 717 // C: CUDA_ERROR_INVALID_ADDRESS_SPACE
	INVALID_PC                     = 718 // C: CUDA_ERROR_INVALID_PC
	LAUNCH_FAILED                  = 719 // C: CUDA_ERROR_LAUNCH_FAILED
	TENSOR_MEMORY_LEAK             = 721 // C: CUDA_ERROR_TENSOR_MEMORY_LEAK
	SYSTEM_NOT_READY               = 802 // C: CUDA_ERROR_SYSTEM_NOT_READY
	SYSTEM_DRIVER_MISMATCH         = 803 // C: CUDA_ERROR_SYSTEM_DRIVER_MISMATCH
	COMPAT_NOT_SUPPORTED_ON_DEVICE = 804 // C: CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE
	MPS_CLIENT_TERMINATED          = 810 // C: CUDA_ERROR_MPS_CLIENT_TERMINATED
	EXTERNAL_DEVICE                = 911 // C: CUDA_ERROR_EXTERNAL_DEVICE
	UNKNOWN                        = 999 // C: CUDA_ERROR_UNKNOWN
)

// What is asked of a device.
const (
	DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK       = 1
	DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X             = 2
	DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y             = 3
	DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z             = 4
	DEVICE_ATTRIBUTE_MAX_GRID_DIM_X              = 5
	DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y              = 6
	DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z              = 7
	DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK = 8
	DEVICE_ATTRIBUTE_WARP_SIZE                   = 10
	DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT        = 16
	DEVICE_ATTRIBUTE_PCI_BUS_ID                  = 33
	DEVICE_ATTRIBUTE_PCI_DEVICE_ID               = 34
	DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING          = 41
	DEVICE_ATTRIBUTE_PCI_DOMAIN_ID               = 50
	DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR    = 75
	DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR    = 76
)

// What is asked of a pointer or a function.
const (
	POINTER_ATTRIBUTE_CONTEXT            = 1
	POINTER_ATTRIBUTE_MEMORY_TYPE        = 2
	POINTER_ATTRIBUTE_DEVICE_ORDINAL     = 9
	POINTER_ATTRIBUTE_RANGE_START_ADDR   = 11
	POINTER_ATTRIBUTE_RANGE_SIZE         = 12
	MEMORYTYPE_DEVICE                    = 2
	FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK = 0
)

// Flags and special values.
const (
	MEMHOSTALLOC_DEVICEMAP           = 2
	STREAM_NON_BLOCKING              = 1
	STREAM_PER_THREAD                = 2
	STREAM_CAPTURE_MODE_THREAD_LOCAL = 1
	EVENT_DISABLE_TIMING             = 2
	LAUNCH_PARAM_END                 = 0
	LAUNCH_PARAM_BUFFER_POINTER      = 1
	LAUNCH_PARAM_BUFFER_SIZE         = 2
)
