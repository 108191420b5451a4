package mtl

import "github.com/ingot/ingot/backend-metal/internal/objc"

type (
	id      = objc.ID
	pointer = objc.Pointer
	boolean = objc.Bool
	void    = objc.Void
)

// Methods is every message that the backend sends, under the class or protocol
// that declares it. Where it takes a newer macOS than 12, that is noted.
type Methods struct {
	Object struct {
		RespondsTo objc.Method1[objc.Selector, boolean] `objc:"respondsToSelector:"`
	} `objc:"NSObject"`

	String struct {
		Class    id
		FromUTF8 objc.Method1[pointer, id] `objc:"stringWithUTF8String:"`
		UTF8     objc.Method0[pointer]     `objc:"UTF8String"`
	} `objc:"NSString"`

	Array struct {
		Count objc.Method0[uint64]     `objc:"count"`
		At    objc.Method1[uint64, id] `objc:"objectAtIndex:"`
	} `objc:"NSArray"`

	Error struct {
		Code        objc.Method0[int64] `objc:"code"`
		Description objc.Method0[id]    `objc:"localizedDescription"`
	} `objc:"NSError"`

	Process struct {
		Class         id
		Current       objc.Method0[id] `objc:"processInfo"`
		SystemVersion objc.Method0[id] `objc:"operatingSystemVersionString"`
	} `objc:"NSProcessInfo"`

	Device struct {
		Name                 objc.Method0[id]                  `objc:"name"`
		RegistryID           objc.Method0[uint64]              `objc:"registryID"`
		SupportsFamily       objc.Method1[GPUFamily, boolean]  `objc:"supportsFamily:"`
		ArgumentBuffers      objc.Method0[ArgumentBuffersTier] `objc:"argumentBuffersSupport"`
		HasUnifiedMemory     objc.Method0[boolean]             `objc:"hasUnifiedMemory"`
		MaxThreads           objc.ReturnsSize                  `objc:"maxThreadsPerThreadgroup"`
		MaxThreadgroupMemory objc.Method0[uint64]              `objc:"maxThreadgroupMemoryLength"`
		MaxBufferLength      objc.Method0[uint64]              `objc:"maxBufferLength"`
		WorkingSet           objc.Method0[uint64]              `objc:"recommendedMaxWorkingSetSize"`
		Allocated            objc.Method0[uint64]              `objc:"currentAllocatedSize"`

		NewBuffer      objc.Method2[uint64, ResourceOptions, id] `objc:"newBufferWithLength:options:"`
		NewQueue       objc.Method1[uint64, id]                  `objc:"newCommandQueueWithMaxCommandBufferCount:"`
		NewSharedEvent objc.Method0[id]                          `objc:"newSharedEvent"`
		NewLibrary     objc.Method3[id, id, pointer, id]         `objc:"newLibraryWithSource:options:error:"`
		NewPipeline    objc.Method2[id, pointer, id]             `objc:"newComputePipelineStateWithFunction:error:"`
	} `objc:"MTLDevice"`

	Resource struct {
		Device         objc.Method0[id]                 `objc:"device"`
		StorageMode    objc.Method0[StorageMode]        `objc:"storageMode"`
		HazardTracking objc.Method0[HazardTrackingMode] `objc:"hazardTrackingMode"`
	} `objc:"MTLResource"`

	Buffer struct {
		Length   objc.Method0[uint64]  `objc:"length"`
		Contents objc.Method0[pointer] `objc:"contents"`
		Address  objc.Method0[uint64]  `objc:"gpuAddress"` // macOS 13.
	} `objc:"MTLBuffer"`

	Options struct {
		Class            id
		New              objc.Method0[id]                               `objc:"new"`
		SetLanguage      objc.Method1[LanguageVersion, void]            `objc:"setLanguageVersion:"`
		SetFastMath      objc.Method1[boolean, void]                    `objc:"setFastMathEnabled:"`
		SetMathMode      objc.Method1[MathMode, void]                   `objc:"setMathMode:"`                   // macOS 15.
		SetMathFunctions objc.Method1[MathFloatingPointFunctions, void] `objc:"setMathFloatingPointFunctions:"` // macOS 15.
	} `objc:"MTLCompileOptions"`

	Library struct {
		NewFunction objc.Method1[id, id] `objc:"newFunctionWithName:"`
	} `objc:"MTLLibrary"`

	Pipeline struct {
		MaxThreads        objc.Method0[uint64] `objc:"maxTotalThreadsPerThreadgroup"`
		Width             objc.Method0[uint64] `objc:"threadExecutionWidth"`
		ThreadgroupMemory objc.Method0[uint64] `objc:"staticThreadgroupMemoryLength"`
	} `objc:"MTLComputePipelineState"`

	Queue struct {
		Device        objc.Method0[id] `objc:"device"`
		CommandBuffer objc.Method0[id] `objc:"commandBuffer"`
	} `objc:"MTLCommandQueue"`

	Commands struct {
		ComputeEncoder objc.Method1[DispatchType, id]    `objc:"computeCommandEncoderWithDispatchType:"`
		BlitEncoder    objc.Method0[id]                  `objc:"blitCommandEncoder"`
		WaitForEvent   objc.Method2[id, uint64, void]    `objc:"encodeWaitForEvent:value:"`
		SignalEvent    objc.Method2[id, uint64, void]    `objc:"encodeSignalEvent:value:"`
		Commit         objc.Method0[void]                `objc:"commit"`
		Status         objc.Method0[CommandBufferStatus] `objc:"status"`
		Error          objc.Method0[id]                  `objc:"error"`
		StartTime      objc.ReturnsDouble                `objc:"GPUStartTime"`
		EndTime        objc.ReturnsDouble                `objc:"GPUEndTime"`
	} `objc:"MTLCommandBuffer"`

	Encoder struct {
		End objc.Method0[void] `objc:"endEncoding"`
	} `objc:"MTLCommandEncoder"`

	Compute struct {
		SetPipeline objc.Method1[id, void]                      `objc:"setComputePipelineState:"`
		SetBytes    objc.Method3[pointer, uint64, uint64, void] `objc:"setBytes:length:atIndex:"`
		UseResource objc.Method2[id, ResourceUsage, void]       `objc:"useResource:usage:"`
		Barrier     objc.Method1[BarrierScope, void]            `objc:"memoryBarrierWithScope:"`
		Dispatch    objc.TakesSizes                             `objc:"dispatchThreadgroups:threadsPerThreadgroup:"`
	} `objc:"MTLComputeCommandEncoder"`

	Blit struct {
		Copy objc.Method5[id, uint64, id, uint64, uint64, void] `objc:"copyFromBuffer:sourceOffset:toBuffer:destinationOffset:size:"`
	} `objc:"MTLBlitCommandEncoder"`

	Event struct {
		Value    objc.Method0[uint64]                  `objc:"signaledValue"`
		SetValue objc.Method1[uint64, void]            `objc:"setSignaledValue:"`
		Wait     objc.Method2[uint64, uint64, boolean] `objc:"waitUntilSignaledValue:timeoutMS:"`
	} `objc:"MTLSharedEvent"`
}
