// Package vulkan runs tensors on any GPU with a Vulkan 1.2 driver that has
// buffer device addresses: on Linux and Windows, and on macOS through MoltenVK.
//
// Building with -tags vulkan links it, and so does importing it:
//
//	import _ "github.com/ingot/ingot/backend-vulkan"
//
// It registers the backend "vulkan", and loads the system's Vulkan library only
// when a device is first listed or opened. It needs neither cgo nor an SDK.
// Discrete GPUs are numbered first, then integrated ones, then drivers that
// compute on the CPU. The streams of a device share one hardware queue.
//
// # Environment
//
// These are read once, when the library is loaded.
//
//	INGOT_VULKAN_LIBRARY   the loader's path, in place of the system's
//	INGOT_VULKAN_VALIDATE  1 runs the Khronos validation layer, with its checks of
//	                       synchronization, and makes each of its messages an error
//	INGOT_VULKAN_DUMP      a folder that gets a copy of every SPIR-V module built
//
// The loader's own VK_DRIVER_FILES chooses among the installed drivers.
package vulkan
