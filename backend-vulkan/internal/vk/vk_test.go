package vk

import (
	"testing"

	"github.com/ingot/ingot/internal/abitest"
)

func TestDeclarationsMatchTheKhronosHeaders(t *testing.T) {
	abitest.Check(t, abitest.Binding{
		Files:       []string{"commands.go", "constants.go", "parameters.go", "properties.go"},
		Callers:     []string{"../.."},
		Headers:     []string{"vulkan/vulkan.h"},
		Flags:       []string{"-DVK_ENABLE_BETA_EXTENSIONS"}, // For the portability subset.
		ConstPrefix: "VK_", TypePrefix: "Vk", FuncPrefix: "vk",
	})
}
