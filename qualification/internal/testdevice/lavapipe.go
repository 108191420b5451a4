package testdevice

import (
	"fmt"
	"os"
	"strconv"
	"testing"

	"github.com/ingot/ingot/internal/testenv"
	"github.com/ingot/ingot/tensor"
)

// widthVariable tells a child which subgroup width its device must turn out to have.
const widthVariable = "INGOT_TEST_SUBGROUP"

// AtEachVulkanWidth runs the vulkan subtest of a test on lavapipe, with
// subgroups of 4, 8 and 16 lanes and with the validation layer, whose every
// message is an error. The driver reads its width once, so each is a process.
//
// Lavapipe takes up to a second to compile a kernel, so short of a full run or
// a -case flag, only the test's brief cases are run. A full run has the
// primitives' covering cases at each width, and the cross product on the default driver.
func AtEachVulkanWidth(t *testing.T, test string) {
	manifest := testenv.Variable(t, "INGOT_LAVAPIPE", "a lavapipe with several subgroup widths")
	widths := []int{4, 8, 16}
	if testing.Short() {
		widths = widths[:1]
	}
	for _, width := range widths {
		t.Run(fmt.Sprint("subgroup", width), func(t *testing.T) {
			t.Parallel()
			runApart(t, test+"/vulkan", !testenv.Full(), "VK_DRIVER_FILES="+manifest, fmt.Sprint("LP_NATIVE_VECTOR_WIDTH=", 32*width),
				"INGOT_VULKAN_VALIDATE=1", fmt.Sprint(widthVariable, "=", width), "INGOT_TEST_FULL=")
		})
	}
}

// AtOneVulkanWidth reports whether this process is a child of [AtEachVulkanWidth] that was given no -case flag.
func AtOneVulkanWidth() bool { return os.Getenv(widthVariable) != "" && *pattern == "" }

// validateVulkan turns the validation layer on, if scripts/install/vulkan has installed it.
func validateVulkan(t testing.TB) {
	if os.Getenv("INGOT_LAVAPIPE") != "" {
		t.Setenv("INGOT_VULKAN_VALIDATE", "1")
	}
}

func checkWidth(t testing.TB, device tensor.Device) {
	want := os.Getenv(widthVariable)
	if want == "" {
		return
	}
	info, err := device.Info()
	if got := info.Capabilities.SubgroupSize; err != nil || strconv.Itoa(got) != want {
		t.Fatalf("%v has subgroups of %d, want %s (error: %v)", device, got, want, err)
	}
}
