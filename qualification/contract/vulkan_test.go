//go:build vulkan || gpu

package contract

import (
	"testing"

	"github.com/ingot/ingot/qualification/internal/testdevice"
)

func TestVulkanGivesTheKnownAnswersAtEachWidth(t *testing.T) {
	testdevice.AtEachVulkanWidth(t, "TestDevicesGiveTheKnownAnswers")
}
