// Package testdevice lists the devices that this module's tests run on, and
// runs workloads on them. A new backend joins with one line in [All].
package testdevice

import (
	"cmp"
	"flag"
	"fmt"
	"slices"
	"sync"
	"testing"

	cpu "github.com/ingot/ingot/backend-cpu"
	"github.com/ingot/ingot/internal/testenv"
	"github.com/ingot/ingot/kernel/emulator"
	"github.com/ingot/ingot/qualification"
	"github.com/ingot/ingot/qualification/internal/kernelbudget"
	"github.com/ingot/ingot/qualification/receipt"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// A Target is a device in some configuration, which lasts until the end of the test that opens it.
type Target struct {
	Name string
	Open func(testing.TB) tensor.Device
}

// All returns the CPU with each of its instruction sets, the emulated GPUs, ROCm
// and Metal on their stand-ins, and the backends that the build tags link.
func All() []Target {
	return slices.Concat(
		CPUs(),
		some(Emulated("subgroup32", emulator.Subgroup32()), Emulated("subgroup64", emulator.Subgroup64()), Emulated("minimal", emulator.Minimal())),
		some(rocmStandIn("rocm64", 0x90a, "off"), rocmStandIn("rocm32", 0x1100, "")),
		metalTargets(),
		linked("vulkan", validateVulkan),
	)
}

// some returns the variants of one kind of device, or under -short only the first.
func some(variants ...Target) []Target {
	if testing.Short() {
		return variants[:1]
	}
	return variants
}

// CPUs returns the CPU with each of its instruction sets.
func CPUs() (targets []Target) {
	for _, name := range cpu.Vectors() {
		targets = append(targets, Target{name, func(t testing.TB) tensor.Device {
			restore, err := cpu.SetVector(name)
			if err != nil {
				t.Fatal(err)
			}
			t.Cleanup(restore)
			return tensor.CPU
		}})
	}
	return some(targets...)
}

// Emulated is the IR interpreter with the given capabilities.
func Emulated(name string, caps driver.Capabilities) Target {
	return Target{name, func(t testing.TB) tensor.Device { return Register(t, name, emulator.New(caps).Backend()) }}
}

// linked is the first device of a backend, or nothing if its build tag is not set.
// The preparations come before its driver is loaded.
func linked(backend string, preparations ...func(testing.TB)) []Target {
	if driver.Lookup(backend) == nil {
		return nil
	}
	return []Target{{backend, func(t testing.TB) tensor.Device {
		for _, prepare := range preparations {
			prepare(t)
		}
		if found, err := driver.Lookup(backend).Devices(); len(found) == 0 {
			testenv.Missing(t, fmt.Sprintf("a %s device (%v)", backend, err))
		}
		device := open(t, backend)
		checkWidth(t, device)
		return device
	}}}
}

var registered struct {
	sync.Mutex
	count map[string]int
}

// Register returns the first device of b. Its name is new each time, since a registration is for good.
func Register(t testing.TB, name string, b driver.Backend) tensor.Device {
	registered.Lock()
	defer registered.Unlock()
	if registered.count == nil {
		registered.count = map[string]int{}
	}
	if registered.count[name]++; registered.count[name] > 1 {
		name = fmt.Sprint(name, "-", registered.count[name])
	}
	if err := driver.Register(name, b); err != nil {
		t.Fatal(err)
	}
	return open(t, name)
}

func open(t testing.TB, backend string) tensor.Device {
	device, err := tensor.ParseDevice(backend)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := device.Close(); err != nil {
			t.Error(err)
		}
	})
	return device
}

var pattern = flag.String("case", "", "run only the qualification cases that match this `pattern`")

// Options returns the depth and the cases that the tests were asked for. Under
// -short the cases are those that match brief.
func Options(t testing.TB, brief string) qualification.Options {
	o, prefix := qualification.Options{Depth: qualification.Covering, Case: *pattern}, ""
	if testing.Short() {
		o.Case = cmp.Or(o.Case, brief)
	}
	if testenv.Full() {
		o.Depth, prefix = qualification.Crossed, "INGOT_TEST_FULL=1 "
	}
	o.Rerun = func(_, name string) string {
		return fmt.Sprintf("%sgo test -run '%s' -case '%s'", prefix, t.Name(), name)
	}
	return o
}

// Pass runs a workload, and fails the test for each case that does not pass.
func Pass(t testing.TB, device tensor.Device, w qualification.Workload, o qualification.Options) receipt.Summary {
	t.Helper()
	o.InProcess = true // A child would not have the devices that a test registers.
	o.Untimed = true
	o.Progress = func(string, int, int) {
		if kernelbudget.Spent(device) {
			if err := device.Close(); err != nil { // The next case opens it again.
				t.Error(err)
			}
		}
	}
	r, err := qualification.Run(t.Context(), device, []qualification.Workload{w}, o)
	if err != nil {
		t.Fatal(err)
	}
	outcome := r.Workloads[0].Summary()
	const shown = 10
	for _, f := range outcome.Failures[:min(len(outcome.Failures), shown)] {
		t.Errorf("%s: %s\n%s", f.Case, f.Reason, f.Rerun)
	}
	if r.Status != receipt.Pass {
		t.Errorf("%d of %d cases failed", outcome.Failed, outcome.Cases)
		for _, problem := range r.Workloads[0].Problems {
			t.Error(problem)
		}
	}
	t.Logf("%d cases used at most %.2g of their tolerance", outcome.Cases, outcome.Used)
	return outcome
}
