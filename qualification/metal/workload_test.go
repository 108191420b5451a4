package metal

import (
	"cmp"
	"maps"
	"sync"
	"testing"

	"github.com/ingot/ingot/internal/testenv"
	"github.com/ingot/ingot/kernel/emulator"
	"github.com/ingot/ingot/kernel/gpu"
	"github.com/ingot/ingot/kernel/hal"
	"github.com/ingot/ingot/kernel/irtest"
	"github.com/ingot/ingot/qualification"
	"github.com/ingot/ingot/qualification/contract"
	"github.com/ingot/ingot/qualification/decode"
	"github.com/ingot/ingot/qualification/internal/testdevice"
	"github.com/ingot/ingot/qualification/parity"
)

func TestEveryOperationOfTheIRKeepsItsMeaning(t *testing.T) {
	eachMac(t, func(t *testing.T, r rig) { irtest.Check(t, r.bare(t, 0)) })
}

func TestWorkloadsPassAndOnlyF64FallsBack(t *testing.T) {
	for _, c := range []struct {
		workload qualification.Workload
		brief    string
		// The Intel Mac's kernels are others, having no subgroups, so short of a full run it has only these cases.
		onIntel string
	}{
		{contract.Workload(), "", ""},
		{parity.Workload(), "*ul/f[36]*", "*/f16"},
		{decode.Workload(), "", ""},
	} {
		t.Run(c.workload.Name+"/apple", func(t *testing.T) { pass(t, newRig(t), c.workload, testdevice.Options(t, c.brief)) })
		if testing.Short() {
			continue
		}
		t.Run(c.workload.Name+"/intel", func(t *testing.T) {
			options := testdevice.Options(t, "")
			if !testenv.Full() {
				options.Case = cmp.Or(options.Case, c.onIntel)
			}
			pass(t, newRig(t).intel(), c.workload, options)
		})
	}
}

// pass runs a workload, and then checks its fallbacks and the text of its kernels.
func pass(t *testing.T, r rig, w qualification.Workload, o qualification.Options) {
	built := &recorder{Driver: r.driver()}
	got := fallbacks(t, testdevice.Pass(t, register(t, built, gpu.Options{}), w, o))

	// The exact list is that of a device that is complete but for F64.
	caps := emulator.Subgroup32()
	caps.F64 = false
	want := fallbacks(t, testdevice.Pass(t, testdevice.Emulated("without-f64", caps).Open(t), w, o))
	if !maps.Equal(got, want) {
		t.Errorf("the fallbacks are\n%v\nwant\n%v", got, want)
	}
	t.Logf("%d groups of cases fall back", len(got))
	t.Run("clang", func(t *testing.T) { wantValid(t, built.sources) })
}

// fallbacks returns their number in each group of cases that has any.
func fallbacks(t *testing.T, o qualification.Outcome) map[string]uint64 {
	counts := map[string]uint64{}
	for _, g := range o.Groups {
		if g.Fallbacks == 0 {
			continue
		}
		if counts[g.Name] = g.Fallbacks; g.Lacks != "f64" {
			t.Errorf("%s falls back for want of %q", g.Name, g.Lacks)
		}
	}
	return counts
}

// A recorder is a driver that keeps every source that its devices build.
type recorder struct {
	hal.Driver
	mu      sync.Mutex
	sources []hal.Source
}

func (r *recorder) Open(index int) (hal.Device, error) {
	d, err := r.Driver.Open(index)
	return recordingDevice{d, r}, err
}

type recordingDevice struct {
	hal.Device
	*recorder
}

func (d recordingDevice) Build(source *hal.Source, cached []byte) (hal.Kernel, []byte, error) {
	d.mu.Lock()
	d.sources = append(d.sources, *source)
	d.mu.Unlock()
	return d.Device.Build(source, cached)
}
