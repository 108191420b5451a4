package vk

import "github.com/ingot/ingot/internal/dynlib"

// LoaderCommands need no instance.
type LoaderCommands struct {
	GetInstanceProcAddr                  dynlib.Func `c:",optional"` // The library's own export, which finds the rest.
	EnumerateInstanceVersion             dynlib.Func `c:",optional"` // Vulkan 1.0 lacks it.
	EnumerateInstanceLayerProperties     dynlib.Func
	EnumerateInstanceExtensionProperties dynlib.Func
	CreateInstance                       dynlib.Func
}

// InstanceCommands are those of one instance.
type InstanceCommands struct {
	DestroyInstance                        dynlib.Func
	EnumeratePhysicalDevices               dynlib.Func
	EnumerateDeviceExtensionProperties     dynlib.Func
	GetPhysicalDeviceProperties            dynlib.Func
	GetPhysicalDeviceProperties2           dynlib.Func
	GetPhysicalDeviceFeatures2             dynlib.Func
	GetPhysicalDeviceMemoryProperties      dynlib.Func
	GetPhysicalDeviceQueueFamilyProperties dynlib.Func
	CreateDevice                           dynlib.Func
	GetDeviceProcAddr                      dynlib.Func
	CreateDebugUtilsMessengerEXT           dynlib.Func `c:",optional"`
	DestroyDebugUtilsMessengerEXT          dynlib.Func `c:",optional"`
}

// DeviceCommands are those of one device. They go to its driver directly, past
// the loader's dispatch.
type DeviceCommands struct {
	DestroyDevice  dynlib.Func
	DeviceWaitIdle dynlib.Func
	GetDeviceQueue dynlib.Func

	CreateBuffer                dynlib.Func
	DestroyBuffer               dynlib.Func
	GetBufferMemoryRequirements dynlib.Func
	GetBufferDeviceAddress      dynlib.Func
	BindBufferMemory            dynlib.Func
	AllocateMemory              dynlib.Func
	FreeMemory                  dynlib.Func
	MapMemory                   dynlib.Func

	CreateShaderModule     dynlib.Func
	DestroyShaderModule    dynlib.Func
	CreatePipelineLayout   dynlib.Func
	DestroyPipelineLayout  dynlib.Func
	CreatePipelineCache    dynlib.Func
	DestroyPipelineCache   dynlib.Func
	GetPipelineCacheData   dynlib.Func
	CreateComputePipelines dynlib.Func
	DestroyPipeline        dynlib.Func

	CreateCommandPool      dynlib.Func
	DestroyCommandPool     dynlib.Func
	AllocateCommandBuffers dynlib.Func
	BeginCommandBuffer     dynlib.Func
	EndCommandBuffer       dynlib.Func
	CmdBindPipeline        dynlib.Func
	CmdPushConstants       dynlib.Func
	CmdDispatch            dynlib.Func
	CmdCopyBuffer          dynlib.Func
	CmdPipelineBarrier     dynlib.Func
	CmdExecuteCommands     dynlib.Func
	QueueSubmit            dynlib.Func

	CreateQueryPool     dynlib.Func
	DestroyQueryPool    dynlib.Func
	CmdResetQueryPool   dynlib.Func
	CmdWriteTimestamp   dynlib.Func
	GetQueryPoolResults dynlib.Func

	CreateSemaphore          dynlib.Func
	DestroySemaphore         dynlib.Func
	GetSemaphoreCounterValue dynlib.Func
	WaitSemaphores           dynlib.Func
}
