package parity

import (
	"bytes"
	"os/exec"
	"testing"

	"github.com/ingot/ingot/internal/testenv"
	"github.com/ingot/ingot/kernel/emulator"
	"github.com/ingot/ingot/kernel/gpu"
	"github.com/ingot/ingot/kernel/ir"
	"github.com/ingot/ingot/kernel/spirv"
	"github.com/ingot/ingot/qualification/internal/testdevice"
	"github.com/ingot/ingot/tensor/driver"
)

// TestEveryModulePassesSpirvVal needs no driver, so it reaches devices poorer than any at hand.
func TestEveryModulePassesSpirvVal(t *testing.T) {
	validator := testenv.Program(t, "spirv-val")
	controls := spirv.FloatControls{KeepSpecials: true, RoundToEven: true}
	for _, d := range []struct {
		name   string
		caps   driver.Capabilities
		target spirv.Target
	}{
		{"minimal", emulator.Minimal(), spirv.Target{}},
		{"subgroup32", emulator.Subgroup32(), spirv.Target{
			Int64: true, Float64: true, Storage8: true, Storage16: true, AtomicFloatAdd: true, Subgroups: 0xff, Controls32: controls, Controls64: controls,
		}},
	} {
		t.Run(d.name, func(t *testing.T) {
			validate := func(k *ir.Kernel) {
				if t.Failed() { // One kernel's listing is enough.
					return
				}
				code, err := d.target.Emit(k, k.ArgBytes() > d.caps.MaxArgumentBytes)
				if err != nil {
					t.Error(err)
					return
				}
				command := exec.CommandContext(t.Context(), validator, "--target-env", "vulkan1.2", "-")
				command.Stdin = bytes.NewReader(code)
				if output, err := command.CombinedOutput(); err != nil {
					t.Errorf("%v\n%s\n%v", err, output, k)
				}
			}
			built := &testdevice.Recorder{Driver: emulator.New(d.caps), Whole: validate}
			device := testdevice.Register(t, "recorded", gpu.NewBackend(built, gpu.Options{CacheDir: "off"}))
			testdevice.Pass(t, device, Workload(), testdevice.Options(t, briefest))
			if len(built.Sources) == 0 {
				t.Fatal("no kernel ran")
			}
			t.Logf("%d modules", len(built.Sources))
		})
	}
}
