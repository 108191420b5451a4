package vk

import (
	"structs"
	"unsafe"
)

// What an implementation reports about itself.

type LayerProperties struct {
	_         structs.HostLayout
	LayerName [256]byte
	_         [2]uint32
	_         [256]byte
}

type ExtensionProperties struct {
	_             structs.HostLayout
	ExtensionName [256]byte
	_             uint32
}

type QueueFamilyProperties struct {
	_                  structs.HostLayout
	QueueFlags         uint32
	QueueCount         uint32
	TimestampValidBits uint32
	_                  [3]uint32
}

type PhysicalDeviceProperties2 struct {
	_          structs.HostLayout
	SType      uint32
	PNext      unsafe.Pointer
	Properties PhysicalDeviceProperties
}

type PhysicalDeviceProperties struct {
	_                 structs.HostLayout
	ApiVersion        uint32
	DriverVersion     uint32
	VendorID          uint32
	DeviceID          uint32
	DeviceType        uint32
	DeviceName        [256]byte
	PipelineCacheUUID [16]byte
	Limits            PhysicalDeviceLimits
	_                 [5]uint32
}

type PhysicalDeviceLimits struct {
	_                              structs.HostLayout
	_                              [7]uint32
	MaxStorageBufferRange          uint32
	MaxPushConstantsSize           uint32
	MaxMemoryAllocationCount       uint32
	_                              [22]uint64
	MaxComputeSharedMemorySize     uint32
	MaxComputeWorkGroupCount       [3]uint32
	MaxComputeWorkGroupInvocations uint32
	MaxComputeWorkGroupSize        [3]uint32
	_                              [22]uint64
	TimestampPeriod                float32
	_                              [19]uint32
}

type PhysicalDeviceDriverProperties struct {
	_          structs.HostLayout
	SType      uint32
	PNext      unsafe.Pointer
	_          uint32
	DriverName [256]byte
	DriverInfo [256]byte
	_          [4]byte
}

type PhysicalDeviceIDProperties struct {
	_               structs.HostLayout
	SType           uint32
	PNext           unsafe.Pointer
	DeviceUUID      [16]byte
	_               [16]byte
	DeviceLUID      [8]byte
	_               uint32
	DeviceLUIDValid Bool32
}

type PhysicalDevicePCIBusInfoPropertiesEXT struct {
	_         structs.HostLayout
	SType     uint32
	PNext     unsafe.Pointer
	PciDomain uint32
	PciBus    uint32
	PciDevice uint32
	_         uint32
}

type PhysicalDeviceSubgroupProperties struct {
	_                   structs.HostLayout
	SType               uint32
	PNext               unsafe.Pointer
	SubgroupSize        uint32
	SupportedStages     uint32
	SupportedOperations uint32
	_                   uint32
}

type PhysicalDeviceSubgroupSizeControlProperties struct {
	_                            structs.HostLayout
	SType                        uint32
	PNext                        unsafe.Pointer
	MinSubgroupSize              uint32
	MaxSubgroupSize              uint32
	MaxComputeWorkgroupSubgroups uint32
	RequiredSubgroupSizeStages   uint32
}

type PhysicalDeviceFloatControlsProperties struct {
	_                                     structs.HostLayout
	SType                                 uint32
	PNext                                 unsafe.Pointer
	DenormBehaviorIndependence            uint32
	RoundingModeIndependence              uint32
	_                                     Bool32
	ShaderSignedZeroInfNanPreserveFloat32 Bool32
	ShaderSignedZeroInfNanPreserveFloat64 Bool32
	ShaderDenormPreserveFloat16           Bool32
	_                                     [6]Bool32
	ShaderRoundingModeRTEFloat32          Bool32
	ShaderRoundingModeRTEFloat64          Bool32
	_                                     [3]Bool32
}

type PhysicalDeviceMaintenance3Properties struct {
	_                       structs.HostLayout
	SType                   uint32
	PNext                   unsafe.Pointer
	_                       uint32
	MaxMemoryAllocationSize uint64
}

type PhysicalDeviceMaintenance4Properties struct {
	_             structs.HostLayout
	SType         uint32
	PNext         unsafe.Pointer
	MaxBufferSize uint64
}

type PhysicalDeviceShaderSMBuiltinsPropertiesNV struct {
	_             structs.HostLayout
	SType         uint32
	PNext         unsafe.Pointer
	ShaderSMCount uint32
	_             uint32
}

type PhysicalDeviceShaderCorePropertiesAMD struct {
	_                          structs.HostLayout
	SType                      uint32
	PNext                      unsafe.Pointer
	ShaderEngineCount          uint32
	ShaderArraysPerEngineCount uint32
	ComputeUnitsPerShaderArray uint32
	_                          [11]uint32
}

type PhysicalDeviceFeatures2 struct {
	_        structs.HostLayout
	SType    uint32
	PNext    unsafe.Pointer
	Features PhysicalDeviceFeatures
}

type PhysicalDeviceFeatures struct {
	_             structs.HostLayout
	_             [39]Bool32
	ShaderFloat64 Bool32
	ShaderInt64   Bool32
	ShaderInt16   Bool32
	_             [13]Bool32
}

type PhysicalDeviceVulkan11Features struct {
	_                        structs.HostLayout
	SType                    uint32
	PNext                    unsafe.Pointer
	StorageBuffer16BitAccess Bool32
	_                        [11]Bool32
}

type PhysicalDeviceVulkan12Features struct {
	_                           structs.HostLayout
	SType                       uint32
	PNext                       unsafe.Pointer
	_                           [2]Bool32
	StorageBuffer8BitAccess     Bool32
	_                           [4]Bool32
	ShaderFloat16               Bool32
	ShaderInt8                  Bool32
	_                           [22]Bool32
	ScalarBlockLayout           Bool32
	_                           [2]Bool32
	ShaderSubgroupExtendedTypes Bool32
	_                           [2]Bool32
	TimelineSemaphore           Bool32
	BufferDeviceAddress         Bool32
	_                           [8]Bool32
}

type PhysicalDeviceSubgroupSizeControlFeatures struct {
	_                    structs.HostLayout
	SType                uint32
	PNext                unsafe.Pointer
	SubgroupSizeControl  Bool32
	ComputeFullSubgroups Bool32
}

type PhysicalDeviceShaderAtomicFloatFeaturesEXT struct {
	_                            structs.HostLayout
	SType                        uint32
	PNext                        unsafe.Pointer
	_                            Bool32
	ShaderBufferFloat32AtomicAdd Bool32
	_                            [10]Bool32
}

type PhysicalDeviceMemoryProperties struct {
	_               structs.HostLayout
	MemoryTypeCount uint32
	MemoryTypes     [32]MemoryType
	MemoryHeapCount uint32
	MemoryHeaps     [16]MemoryHeap
}

type MemoryType struct {
	_             structs.HostLayout
	PropertyFlags uint32
	HeapIndex     uint32
}

type MemoryHeap struct {
	_    structs.HostLayout
	Size uint64
	_    uint32
}

type MemoryRequirements struct {
	_              structs.HostLayout
	Size           uint64
	_              uint64
	MemoryTypeBits uint32
}

type DebugUtilsMessengerCallbackDataEXT struct {
	_        structs.HostLayout
	SType    uint32
	PNext    unsafe.Pointer
	_        [3]uint64
	PMessage *byte
	_        [6]uint64
}
