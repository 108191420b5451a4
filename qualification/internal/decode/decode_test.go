package decode

import (
	"slices"
	"strings"
	"testing"

	"github.com/ingot/ingot/internal/testenv"
	"github.com/ingot/ingot/qualification/internal/published"
	"github.com/ingot/ingot/qualification/internal/testdevice"
	"github.com/ingot/ingot/tensor/driver"
)

func TestDevicesDecodeAsTheReferenceDoes(t *testing.T) {
	for _, target := range testdevice.All() {
		t.Run(target.Name, func(t *testing.T) { testdevice.Pass(t, target.Open(t), Workload(), testdevice.Options(t, "gpt2/bf16")) })
	}
}

func TestDevicesDecodeQuantizedWeightsAsTheReferenceDoes(t *testing.T) {
	for _, target := range testdevice.All() {
		t.Run(target.Name, func(t *testing.T) {
			device := target.Open(t)
			testdevice.Pass(t, device, Quantized(), testdevice.Options(t, "llama/q4_0"))
			// The interpreter would take hours.
			if testenv.Full() && slices.Contains([]string{"rocm64", "metal", "metal-apple", "vulkan"}, target.Name) {
				t.Run("published", func(t *testing.T) { published.Check(t, device) })
			}
		})
	}
}

func TestALateCostIsNamed(t *testing.T) {
	for want, late := range map[string]driver.Stats{
		"memory grew from 0 bytes in use and 0 cached after token 3, to 64 and 0": {InUse: 64},
		"to 0 and 64 after token 9":          {Cached: 64},
		"token 9 compiled 1 kernels":         {Compiles: 1},
		"token 9 made the host wait 2 times": {HostWaits: 2},
	} {
		if err := steady(append(make([]driver.Stats, 9), late)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
