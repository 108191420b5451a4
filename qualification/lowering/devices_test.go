package lowering

import (
	"testing"

	"github.com/ingot/ingot/internal/indexlimit"
	"github.com/ingot/ingot/internal/testenv"
	"github.com/ingot/ingot/kernel/emulator"
	_ "github.com/ingot/ingot/ops" // It links the backends that the build tags name.
	"github.com/ingot/ingot/tensor/driver"
)

// A target is a device to test.
type target struct {
	name    string
	backend driver.Backend
	wide    bool // Every kernel uses 64-bit indices.
}

func targets() []target {
	emulated := func(caps driver.Capabilities) driver.Backend { return emulator.New(caps).Backend() }
	// One compute unit makes small problems fill the device, and so take the unsplit kernels and the large tiles.
	single, cramped := emulator.Subgroup64(), emulator.Minimal()
	single.ComputeUnits = 1
	cramped.I64, cramped.F64, cramped.SubgroupSize, cramped.ComputeUnits = true, true, 4, 1
	all := []target{
		{"subgroup32", emulated(emulator.Subgroup32()), false},
		{"subgroup64", emulated(single), false},
		{"minimal", emulated(emulator.Minimal()), false},
		{"subgroup4-wide", emulated(cramped), true},
	}
	for _, name := range driver.Backends() {
		// Only Vulkan has a device that can be installed, so only its absence is a skip.
		if found, _ := driver.Lookup(name).Devices(); len(found) == 0 && name != "vulkan" {
			continue
		}
		all = append(all, target{name, driver.Lookup(name), false})
		if testenv.Full() {
			all = append(all, target{name + "-wide", driver.Lookup(name), true})
		}
	}
	return all
}

// A device is an open target.
type device struct {
	driver.Device
	stream driver.Stream
}

// onEachDevice runs test as a subtest for every target.
func onEachDevice(t *testing.T, test func(t *testing.T, d device)) { onEach(t, targets(), test) }

func onEach(t *testing.T, targets []target, test func(t *testing.T, d device)) {
	for _, target := range targets {
		t.Run(target.name, func(t *testing.T) {
			if _, err := target.backend.Devices(); err != nil {
				testenv.Missing(t, "a "+target.name+" device: "+err.Error())
			}
			opened, err := target.backend.Open(0)
			must(t, err)
			t.Cleanup(func() { must(t, opened.Close()) })
			stream, err := opened.NewStream()
			must(t, err)
			if target.wide {
				defer indexlimit.Lower(1)()
			}
			test(t, device{opened, stream})
		})
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
