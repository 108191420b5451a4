//go:build vulkan || gpu

package main

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/ingot/ingot/internal/testenv"
	"github.com/ingot/ingot/tensor"
)

// needVulkan returns how many Vulkan devices there are, which is at least one.
func needVulkan(t *testing.T) int {
	found, missing := tensor.Devices()
	n := len(slices.DeleteFunc(found, func(d tensor.DeviceInfo) bool { return d.Device.Backend() != "vulkan" }))
	if n == 0 {
		testenv.Missing(t, "a Vulkan device: "+missing["vulkan"].Error())
	}
	return n
}

func TestAWrongIndexIsToldHowManyDevicesThereAre(t *testing.T) {
	n := strconv.Itoa(needVulkan(t))
	status, _, stderr := ingot(t, "generate", "--model", "someone/absent", "--prompt", "x", "--device", "vulkan:"+n)
	if status != 1 || !strings.Contains(stderr, "no such device: vulkan has "+n) {
		t.Errorf("status %d, stderr %q", status, stderr)
	}
	if _, err := tensor.Vulkan(0).Info(); err != nil {
		t.Error(err)
	}
}

func TestVulkanGivesTheCPUsTokensAtOneWaitEach(t *testing.T) {
	testenv.Models(t)
	needVulkan(t)
	generate := func(device string, tokens int) (r report) {
		status, stdout, stderr := ingot(t, "generate", "--model", "openai-community/gpt2", "--prompt", "The capital of France is",
			"--device", device, "--max-tokens", strconv.Itoa(tokens), "--json")
		if err := json.Unmarshal([]byte(stdout), &r); err != nil || status != 0 {
			t.Fatalf("status %d, stdout %q (%v), stderr %q", status, stdout, err, stderr)
		}
		return r
	}
	tokens := 12
	if testing.Short() {
		tokens = 3
	}
	generate("vulkan:0", 2) // The device stays open, and must now have every kernel.
	got, want := generate("vulkan:0", tokens), generate("cpu", tokens)
	if got.Device != tensor.Vulkan(0) || len(got.TokenIDs) != tokens || !slices.Equal(got.TokenIDs, want.TokenIDs) {
		t.Errorf("%v gave %v, and the CPU %v", got.Device, got.TokenIDs, want.TokenIDs)
	}
	if got.HostFallbacks+got.ContiguousCopies+got.Compiles != 0 || got.HostWaits > uint64(tokens-1) {
		t.Errorf("after the first token: %+v", got)
	}
}
