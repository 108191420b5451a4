package vulkan

import (
	"os"
	"path/filepath"
	"runtime"
	"unsafe"

	"github.com/ingot/ingot/backend-vulkan/internal/vk"
	"github.com/ingot/ingot/internal/dynlib"
	"github.com/ingot/ingot/tensor/driver"
)

// loadLibrary opens the Vulkan loader at path, or else the system's.
func loadLibrary(path string) (*vk.LoaderCommands, error) {
	if unsafe.Sizeof(uintptr(0)) < 8 {
		return nil, driver.Errorf(driver.ErrDevice, "Vulkan is not available to a 32-bit program").Check("build for amd64 or arm64")
	}
	names, advice := libraryNames(), installAdvice()
	if path != "" {
		names, advice = []string{path}, "correct INGOT_VULKAN_LIBRARY, or unset it to use the system's loader"
	}
	library, err := dynlib.Open(names...)
	if err != nil {
		return nil, driver.Errorf(driver.ErrDevice, "there is no Vulkan loader: %v", err).Check("%s", advice)
	}
	lookup, commands := library.Lookup("vkGetInstanceProcAddr"), new(vk.LoaderCommands)
	if lookup == 0 || bind(commands, lookup, 0) != nil {
		return nil, driver.Errorf(driver.ErrDevice, "%s is not a Vulkan loader", library.Name()).Check("%s", advice)
	}
	commands.GetInstanceProcAddr = lookup
	return commands, nil
}

// bind fills a table of commands through vkGetInstanceProcAddr or vkGetDeviceProcAddr.
func bind(table any, lookup dynlib.Func, owner uintptr) error {
	return dynlib.Bind(table, "vk", func(symbol string) dynlib.Func {
		return dynlib.Func(lookup.Call(owner, uintptr(unsafe.Pointer(dynlib.CString(symbol)))))
	})
}

func libraryNames() []string {
	switch runtime.GOOS {
	case "windows":
		return []string{"vulkan-1.dll"}
	case "darwin":
		// macOS searches neither Homebrew's folders nor the program's. MoltenVK
		// works without a loader, but then has no validation layer.
		folders := []string{"", "/opt/homebrew/lib", "/usr/local/lib"}
		if sdk := os.Getenv("VULKAN_SDK"); sdk != "" {
			folders = append(folders, filepath.Join(sdk, "lib"))
		}
		if program, err := os.Executable(); err == nil {
			folders = append(folders, filepath.Dir(program))
		}
		var names []string
		for _, name := range []string{"libvulkan.1.dylib", "libMoltenVK.dylib"} {
			for _, folder := range folders {
				names = append(names, filepath.Join(folder, name))
			}
		}
		return names
	}
	return []string{"libvulkan.so.1", "libvulkan.so"}
}

func installAdvice() string {
	switch runtime.GOOS {
	case "windows":
		return "install the current graphics driver from the GPU's maker, which includes Vulkan"
	case "darwin":
		return "install a current MoltenVK (brew install molten-vk), or use the Metal backend"
	}
	return "install the Vulkan loader and a current driver: on Debian and Ubuntu, libvulkan1 with mesa-vulkan-drivers or NVIDIA's own"
}
