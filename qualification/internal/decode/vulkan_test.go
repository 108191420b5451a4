//go:build vulkan || gpu

package decode

import (
	"testing"

	"github.com/ingot/ingot/qualification/internal/testdevice"
)

func TestVulkanDecodesAtEachWidth(t *testing.T) {
	testdevice.AtEachVulkanWidth(t, "TestDevicesDecodeAsTheReferenceDoes")
}
