// Package hip declares the part of HIP that the backend uses. Every symbol is in
// all releases from ROCm 6.0 on.
package hip

import (
	"structs"

	"github.com/ingot/ingot/internal/dynlib"
)

// Bootstrap is the function that even the oldest release has.
type Bootstrap struct {
	RuntimeGetVersion dynlib.Func
}

// API is HIP's functions. Those that package cudalike calls have CUDA's names.
type API struct {
	Init         dynlib.Func
	GetErrorName dynlib.Func
	GetLastError dynlib.Func

	GetDeviceCount dynlib.Func
	// The plain symbol fills in the struct of ROCm 5.
	GetDeviceProperties    dynlib.Func `c:"hipGetDevicePropertiesR0600"`
	GetDevice              dynlib.Func
	SetDevice              dynlib.Func
	DeviceCanAccessPeer    dynlib.Func
	DeviceEnablePeerAccess dynlib.Func

	MemAlloc             dynlib.Func `c:"hipMalloc"`
	MemFree              dynlib.Func `c:"hipFree"`
	MemHostAlloc         dynlib.Func `c:"hipHostMalloc"`
	MemFreeHost          dynlib.Func `c:"hipHostFree"`
	MemcpyAsync          dynlib.Func
	MemcpyPeerAsync      dynlib.Func
	MemGetAddressRange   dynlib.Func
	PointerGetAttributes dynlib.Func

	StreamCreate     dynlib.Func `c:"hipStreamCreateWithFlags"`
	StreamDestroy    dynlib.Func
	StreamGetDevice  dynlib.Func
	StreamQuery      dynlib.Func
	StreamWaitEvent  dynlib.Func
	EventCreate      dynlib.Func `c:"hipEventCreateWithFlags"`
	EventDestroy     dynlib.Func
	EventRecord      dynlib.Func
	EventQuery       dynlib.Func
	EventElapsedTime dynlib.Func

	StreamBeginCapture        dynlib.Func
	StreamEndCapture          dynlib.Func
	GraphInstantiateWithFlags dynlib.Func
	GraphLaunch               dynlib.Func
	GraphExecDestroy          dynlib.Func
	GraphDestroy              dynlib.Func

	ModuleLoadData    dynlib.Func
	ModuleUnload      dynlib.Func
	ModuleGetFunction dynlib.Func
	FuncGetAttribute  dynlib.Func
	LaunchKernel      dynlib.Func `c:"hipModuleLaunchKernel"`
}

// The scalars.
type (
	Error  int32 // C: hipError_t
	Device int32 // C: hipDevice_t
)

// Properties describes a device, in the layout that ROCm 6.0 fixed.
type Properties struct { // C: hipDeviceProp_tR0600
	_                   structs.HostLayout
	Name                [256]byte
	Uuid                [16]byte
	_                   [16]byte
	TotalGlobalMem      uintptr
	SharedMemPerBlock   uintptr
	_                   int32
	WarpSize            int32
	_                   uintptr
	MaxThreadsPerBlock  int32
	MaxThreadsDim       [3]int32
	MaxGridSize         [3]int32
	_                   [40]byte
	MultiProcessorCount int32
	_                   [192]byte
	PciBusID            int32
	PciDeviceID         int32
	PciDomainID         int32
	_                   [564]byte
	GcnArchName         [256]byte
	_                   [56]byte
}

// PointerAttributes says where an address is.
type PointerAttributes struct { // C: hipPointerAttribute_t
	_      structs.HostLayout
	Type   int32
	Device Device
	_      [3]uintptr
}

// The errors that the backend tells apart.
const (
	Success                 = 0
	ErrorInvalidValue       = 1
	ErrorOutOfMemory        = 2
	ErrorDeinitialized      = 4
	ErrorInsufficientDriver = 35
	ErrorPriorLaunchFailure = 53
	ErrorECCNotCorrectable  = 214
	ErrorNotReady           = 600
	ErrorIllegalAddress     = 700
	ErrorLaunchTimeOut      = 702
	ErrorAssert             = 710
	ErrorLaunchFailure      = 719
)

// Flags and special values.
const (
	HostMallocMapped             = 0x2
	HostMallocCoherent           = 0x40000000
	MemcpyDefault                = 4
	MemoryTypeDevice             = 2
	StreamNonBlocking            = 1
	StreamLegacy                 = 1
	StreamPerThread              = 2
	StreamCaptureModeThreadLocal = 1
	EventDisableTiming           = 2

	FuncMaxThreads = 0 // C: HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK
	LaunchBuffer   = 1 // C: HIP_LAUNCH_PARAM_BUFFER_POINTER
	LaunchSize     = 2 // C: HIP_LAUNCH_PARAM_BUFFER_SIZE
	LaunchEnd      = 3 // C: HIP_LAUNCH_PARAM_END
)
