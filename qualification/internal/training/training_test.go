package training

import (
	"testing"

	"github.com/ingot/ingot/qualification/internal/testdevice"
	"github.com/ingot/ingot/tensor/driver"
)

func TestDevicesTrainAsPyTorchDoes(t *testing.T) {
	for _, target := range testdevice.All() {
		t.Run(target.Name, func(t *testing.T) { testdevice.Pass(t, target.Open(t), Workload(), testdevice.Options(t, "cnn/f32")) })
	}
}

func TestALateCostIsNotFlat(t *testing.T) {
	for _, late := range []driver.Stats{{InUse: 64}, {Cached: 64}, {Compiles: 1}, {HostWaits: 1}} {
		if flat(driver.Stats{}, driver.Stats{}, late) {
			t.Errorf("%+v passes", late)
		}
	}
}
