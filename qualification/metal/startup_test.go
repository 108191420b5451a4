package metal

import (
	"encoding/binary"
	"testing"

	"github.com/ingot/ingot/qualification/internal/standin"
	"github.com/ingot/ingot/tensor/driver"
)

func TestCapabilitiesAreWhatTheDeviceAnswers(t *testing.T) {
	r := newRig(t)
	r.Set(standin.MetalWidth, 16)
	r.Set(standin.Memory, 4<<30)
	want := driver.Info{
		Name: "Stand-in for an Apple GPU", Driver: "macOS 15.0 (Build stand-in)", Kind: driver.Emulated, Memory: 3 << 30,
		Capabilities: driver.Capabilities{
			HostFallback: true, I64: true, Storage8: true, Storage16: true, FloatAtomics: true,
			SubgroupSize: 16, MaxWorkgroupSize: 1024, SharedMemory: 32 << 10, MaxArgumentBytes: 4096, MaxAllocation: 2 << 30,
			MaxGrid: [3]int{1<<22 - 1, 65535, 65535},
		},
	}
	binary.BigEndian.PutUint64(want.Card.LUID[:], 1<<32) // The stand-in's registry ID.
	if got := must(r.driver().Devices())(t); len(got) != 1 || got[0] != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestSIMDGroupsOf32HaveMatrices(t *testing.T) {
	want := driver.MatrixUnit{M: 8, N: 8, K: 8, F32: true}
	if got := must(newRig(t).driver().Devices())(t)[0].Capabilities.Matrix; got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestAnIntelMacListsItsDiscreteGPUFirstAndHasNoSubgroups(t *testing.T) {
	found := must(newRig(t).intel().driver().Devices())(t)
	if len(found) != 2 || found[0].Name != "Stand-in for an AMD GPU" {
		t.Fatalf("got %+v", found)
	}
	for i, threads := range []int{1024, 256} {
		if caps := found[i].Capabilities; caps.SubgroupSize != 0 || caps.MaxWorkgroupSize != threads || found[i].Kind != driver.Emulated {
			t.Errorf("got %+v, want an emulated device with %d threads and no subgroups", found[i], threads)
		}
	}
}

func TestAMacThatWillNotDoSaysWhy(t *testing.T) {
	for want, arrange := range map[string]func(rig){
		"Metal finds no GPU":                      func(r rig) { r.Set(standin.Devices, 0) },
		"on macOS 12.0":                           func(r rig) { r.Set(standin.MetalSystem, 12) },
		"Apple GPU lacks argument buffers":        func(r rig) { r.Set(standin.MetalArgumentBuffers, 1) },
		"failed due to an interrupted connection": func(r rig) { r.Inject(standin.MetalCompilerFailure, 0, 1) },
	} {
		t.Run(want, func(t *testing.T) {
			r := newRig(t)
			arrange(r)
			found, err := r.driver().Devices()
			if wantError(t, err, want); len(found) != 0 {
				t.Errorf("got %v", found)
			}
		})
	}
}

// The stand-in refuses to compile with fast maths, or in a language that its system lacks.
func TestEachSystemGetsSafeMathsAndALanguageThatItHas(t *testing.T) {
	for _, version := range []int{13, 14, 15, 26} {
		t.Run("", func(t *testing.T) {
			r := newRig(t)
			r.Set(standin.MetalSystem, version)
			d := r.device(t)
			check(t, squareOfOnes(t, d))
			scales(t, d)
		})
	}
}

func TestAnUnpluggedDeviceCannotBeOpened(t *testing.T) {
	r := newRig(t).intel()
	system := r.driver()
	must(system.Devices())(t)
	r.Set(standin.Devices, 1)
	_, err := system.Open(1)
	wantError(t, err, "no Metal device 1 among 1")
}
