package mtl

// Each enumeration and constant has Metal's name without the prefix MTL.
type (
	ArgumentBuffersTier        uint64
	BarrierScope               uint64
	CommandBufferError         uint64
	CommandBufferStatus        uint64
	DispatchType               uint64
	GPUFamily                  int64
	HazardTrackingMode         uint64
	LanguageVersion            uint64
	MathFloatingPointFunctions int64
	MathMode                   int64
	ResourceOptions            uint64
	ResourceUsage              uint64
	StorageMode                uint64
)

// The values that the backend uses.
const (
	ArgumentBuffersTier2 ArgumentBuffersTier = 1

	BarrierScopeBuffers BarrierScope = 1

	CommandBufferErrorTimeout       CommandBufferError = 2
	CommandBufferErrorAccessRevoked CommandBufferError = 4
	CommandBufferErrorNotPermitted  CommandBufferError = 7
	CommandBufferErrorOutOfMemory   CommandBufferError = 8
	CommandBufferErrorDeviceRemoved CommandBufferError = 11

	CommandBufferStatusCompleted CommandBufferStatus = 4
	CommandBufferStatusError     CommandBufferStatus = 5

	DispatchTypeSerial     DispatchType = 0
	DispatchTypeConcurrent DispatchType = 1

	GPUFamilyApple7 GPUFamily = 1007 // The M1's. Each of Apple's families includes those before it.
	GPUFamilyMetal3 GPUFamily = 5001

	HazardTrackingModeUntracked HazardTrackingMode = 1

	LanguageVersion3_0 LanguageVersion = 3 << 16
	LanguageVersion3_2 LanguageVersion = 3<<16 + 2

	MathFloatingPointFunctionsPrecise MathFloatingPointFunctions = 1

	MathModeSafe MathMode = 0

	ResourceStorageModeShared  ResourceOptions = 0
	ResourceStorageModePrivate ResourceOptions = 2 << 4

	ResourceUsageRead  ResourceUsage = 1
	ResourceUsageWrite ResourceUsage = 2

	StorageModeShared  StorageMode = 0
	StorageModePrivate StorageMode = 2
)
