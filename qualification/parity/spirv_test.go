package parity

import (
	"bytes"
	"os/exec"
	"testing"

	"github.com/ingot/ingot/internal/testenv"
	"github.com/ingot/ingot/kernel/emulator"
	"github.com/ingot/ingot/kernel/ir"
	"github.com/ingot/ingot/kernel/lower"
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
			kernels := kernelsFor(t, d.caps)
			for k := range kernels {
				code, err := d.target.Emit(k, k.ArgBytes() > d.caps.MaxArgumentBytes)
				if err != nil {
					t.Fatal(err)
				}
				command := exec.CommandContext(t.Context(), validator, "--target-env", "vulkan1.2", "-")
				command.Stdin = bytes.NewReader(code)
				if output, err := command.CombinedOutput(); err != nil {
					t.Fatalf("%v\n%s\n%v", err, output, k)
				}
			}
			t.Logf("%d modules", len(kernels))
		})
	}
}

// kernelsFor returns every kernel that the table runs on a device with the given capabilities.
func kernelsFor(t *testing.T, caps driver.Capabilities) map[*ir.Kernel]bool {
	kernels, planner := map[*ir.Kernel]bool{}, lower.NewPlanner(caps)
	record := func(p driver.Primitive, out, in []driver.Operand, launch func() error) error {
		var plan lower.Plan
		if err := planner.Lower(&plan, p, out, in); err != nil {
			return err
		}
		for _, l := range plan.Launches {
			kernels[l.Kernel] = true
		}
		return launch()
	}
	device := testdevice.Register(t, "recorded", tamperedBackend{emulator.New(caps).Backend(), record})
	testdevice.Pass(t, device, Workload(), testdevice.Options(t, briefest))
	if len(kernels) == 0 {
		t.Fatal("no kernel ran")
	}
	return kernels
}
