//go:build vulkan || gpu

package distributed

import (
	"slices"
	"testing"

	"github.com/ingot/ingot/internal/testenv"
	"github.com/ingot/ingot/models"
	"github.com/ingot/ingot/qualification/internal/testdevice"
	"github.com/ingot/ingot/tensor"
)

func TestGPT2OverTheCPUAndVulkanGivesTheSameTokens(t *testing.T) {
	targets := testdevice.All()
	vulkan := targets[slices.IndexFunc(targets, func(target testdevice.Target) bool { return target.Name == "vulkan" })].Open(t)
	model, hidden, prompt := "openai-community/gpt2", uint64(768*4), []int{464, 3139, 286, 4881, 318} // The capital of France is
	if testing.Short() {
		model, hidden, prompt = writeGPT2(t), 32*4, []int{1, 2, 3}
	} else {
		testenv.Models(t)
	}
	agreeWhenSplit(t, model, models.LoadOptions{Split: []tensor.Device{tensor.CPU, vulkan, tensor.CPU}}, [2]uint64{stepBytes + hidden, hidden}, prompt...)
}
