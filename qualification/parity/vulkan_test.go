//go:build vulkan || gpu

package parity

import (
	"testing"

	"github.com/ingot/ingot/qualification/internal/testdevice"
)

func TestVulkanMatchesTheReferenceAtEachWidth(t *testing.T) {
	testdevice.AtEachVulkanWidth(t, "TestDevicesMatchTheReference")
}
