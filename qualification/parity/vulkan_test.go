//go:build vulkan || gpu

package parity

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/ingot/ingot/internal/testenv"
	"github.com/ingot/ingot/qualification/internal/testdevice"
)

func TestVulkanMatchesAtEachWidthWithValidModules(t *testing.T) {
	validator := testenv.Program(t, "spirv-val")
	modules, err := filepath.Glob(filepath.Join(testdevice.AtEachVulkanWidth(t, "TestDevicesMatchTheReference"), "*"))
	if err != nil || len(modules) == 0 {
		t.Fatalf("no module was kept (error: %v)", err)
	}
	for _, module := range modules {
		if output, err := exec.CommandContext(t.Context(), validator, "--target-env", "vulkan1.2", module).CombinedOutput(); err != nil {
			t.Errorf("%s: %v\n%s", filepath.Base(module), err, output)
		}
	}
	t.Logf("spirv-val checked %d modules", len(modules))
}
