package vk

import (
	"structs"
	"unsafe"
)

// A Bool32 is 0 or 1.
type Bool32 uint32

// Handles. The null handle is 0.
type (
	Instance               uintptr
	PhysicalDevice         uintptr
	Device                 uintptr
	Queue                  uintptr
	CommandPool            uintptr
	CommandBuffer          uintptr
	Semaphore              uintptr
	QueryPool              uintptr
	DeviceMemory           uintptr
	Buffer                 uintptr
	ShaderModule           uintptr
	PipelineCache          uintptr
	PipelineLayout         uintptr
	Pipeline               uintptr
	DebugUtilsMessengerEXT uintptr
)

// What commands take.

type ApplicationInfo struct {
	_           structs.HostLayout
	SType       uint32
	PNext       unsafe.Pointer
	_           uintptr
	_           uint32
	PEngineName *byte
	_           uint32
	ApiVersion  uint32
}

type InstanceCreateInfo struct {
	_                       structs.HostLayout
	SType                   uint32
	PNext                   unsafe.Pointer
	Flags                   uint32
	PApplicationInfo        *ApplicationInfo
	EnabledLayerCount       uint32
	PpEnabledLayerNames     **byte
	EnabledExtensionCount   uint32
	PpEnabledExtensionNames **byte
}

type ValidationFeaturesEXT struct {
	_                             structs.HostLayout
	SType                         uint32
	PNext                         unsafe.Pointer
	EnabledValidationFeatureCount uint32
	PEnabledValidationFeatures    *uint32
	_                             uint32
	_                             uintptr
}

type DebugUtilsMessengerCreateInfoEXT struct {
	_               structs.HostLayout
	SType           uint32
	PNext           unsafe.Pointer
	_               uint32
	MessageSeverity uint32
	MessageType     uint32
	PfnUserCallback uintptr
	PUserData       uintptr
}

type DeviceQueueCreateInfo struct {
	_                structs.HostLayout
	SType            uint32
	PNext            unsafe.Pointer
	_                uint32
	QueueFamilyIndex uint32
	QueueCount       uint32
	PQueuePriorities *float32
}

type DeviceCreateInfo struct {
	_                       structs.HostLayout
	SType                   uint32
	PNext                   unsafe.Pointer
	_                       uint32
	QueueCreateInfoCount    uint32
	PQueueCreateInfos       *DeviceQueueCreateInfo
	_                       uint32
	_                       uintptr
	EnabledExtensionCount   uint32
	PpEnabledExtensionNames **byte
	_                       uintptr
}

type BufferCreateInfo struct {
	_     structs.HostLayout
	SType uint32
	PNext unsafe.Pointer
	_     uint32
	Size  uint64
	Usage uint32
	_     [2]uint32
	_     uintptr
}

type BufferDeviceAddressInfo struct {
	_      structs.HostLayout
	SType  uint32
	PNext  unsafe.Pointer
	Buffer Buffer
}

type MemoryAllocateInfo struct {
	_               structs.HostLayout
	SType           uint32
	PNext           unsafe.Pointer
	AllocationSize  uint64
	MemoryTypeIndex uint32
}

type MemoryAllocateFlagsInfo struct {
	_     structs.HostLayout
	SType uint32
	PNext unsafe.Pointer
	Flags uint32
	_     uint32
}

type ShaderModuleCreateInfo struct {
	_        structs.HostLayout
	SType    uint32
	PNext    unsafe.Pointer
	_        uint32
	CodeSize uintptr
	PCode    *uint32
}

type PushConstantRange struct {
	_          structs.HostLayout
	StageFlags uint32
	_          uint32
	Size       uint32
}

type PipelineLayoutCreateInfo struct {
	_                      structs.HostLayout
	SType                  uint32
	PNext                  unsafe.Pointer
	_                      [2]uint32
	_                      uintptr
	PushConstantRangeCount uint32
	PPushConstantRanges    *PushConstantRange
}

type PipelineCacheCreateInfo struct {
	_               structs.HostLayout
	SType           uint32
	PNext           unsafe.Pointer
	_               uint32
	InitialDataSize uintptr
	PInitialData    *byte
}

type PipelineCacheHeaderVersionOne struct {
	_                 structs.HostLayout
	HeaderSize        uint32
	HeaderVersion     uint32
	VendorID          uint32
	DeviceID          uint32
	PipelineCacheUUID [16]byte
}

type PipelineShaderStageCreateInfo struct {
	_      structs.HostLayout
	SType  uint32
	PNext  unsafe.Pointer
	Flags  uint32
	Stage  uint32
	Module ShaderModule
	PName  *byte
	_      uintptr
}

type PipelineShaderStageRequiredSubgroupSizeCreateInfo struct {
	_                    structs.HostLayout
	SType                uint32
	PNext                unsafe.Pointer
	RequiredSubgroupSize uint32
}

type ComputePipelineCreateInfo struct {
	_      structs.HostLayout
	SType  uint32
	PNext  unsafe.Pointer
	_      uint32
	Stage  PipelineShaderStageCreateInfo
	Layout PipelineLayout
	_      Pipeline
	_      int32
}

type CommandPoolCreateInfo struct {
	_                structs.HostLayout
	SType            uint32
	PNext            unsafe.Pointer
	Flags            uint32
	QueueFamilyIndex uint32
}

type CommandBufferAllocateInfo struct {
	_                  structs.HostLayout
	SType              uint32
	PNext              unsafe.Pointer
	CommandPool        CommandPool
	Level              uint32
	CommandBufferCount uint32
}

type CommandBufferBeginInfo struct {
	_                structs.HostLayout
	SType            uint32
	PNext            unsafe.Pointer
	Flags            uint32
	PInheritanceInfo *CommandBufferInheritanceInfo
}

type CommandBufferInheritanceInfo struct {
	_     structs.HostLayout
	SType uint32
	PNext unsafe.Pointer
	_     uint64
	_     uint32
	_     uint64
	_     [3]uint32
}

type MemoryBarrier struct {
	_             structs.HostLayout
	SType         uint32
	PNext         unsafe.Pointer
	SrcAccessMask uint32
	DstAccessMask uint32
}

type BufferCopy struct {
	_         structs.HostLayout
	SrcOffset uint64
	DstOffset uint64
	Size      uint64
}

type QueryPoolCreateInfo struct {
	_          structs.HostLayout
	SType      uint32
	PNext      unsafe.Pointer
	_          uint32
	QueryType  uint32
	QueryCount uint32
	_          uint32
}

type SemaphoreCreateInfo struct {
	_     structs.HostLayout
	SType uint32
	PNext unsafe.Pointer
	_     uint32
}

type SemaphoreTypeCreateInfo struct {
	_             structs.HostLayout
	SType         uint32
	PNext         unsafe.Pointer
	SemaphoreType uint32
	_             uint64
}

type SemaphoreWaitInfo struct {
	_              structs.HostLayout
	SType          uint32
	PNext          unsafe.Pointer
	_              uint32
	SemaphoreCount uint32
	PSemaphores    *Semaphore
	PValues        *uint64
}

type SubmitInfo struct {
	_                    structs.HostLayout
	SType                uint32
	PNext                unsafe.Pointer
	_                    uint32
	_                    [2]uintptr
	CommandBufferCount   uint32
	PCommandBuffers      *CommandBuffer
	SignalSemaphoreCount uint32
	PSignalSemaphores    *Semaphore
}

type TimelineSemaphoreSubmitInfo struct {
	_                         structs.HostLayout
	SType                     uint32
	PNext                     unsafe.Pointer
	_                         uint32
	_                         uintptr
	SignalSemaphoreValueCount uint32
	PSignalSemaphoreValues    *uint64
}
