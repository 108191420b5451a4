package contract

import (
	"testing"

	"github.com/ingot/ingot/kernel/emulator"
	"github.com/ingot/ingot/qualification/internal/testdevice"
)

func TestDevicesGiveTheKnownAnswers(t *testing.T) {
	// Emulated devices get the largest cases at a thousandth of their size, so one has limits to match.
	cramped := emulator.Subgroup32()
	cramped.SubgroupSize, cramped.MaxWorkgroupSize, cramped.MaxGrid = 8, 256, [3]int{7, 7, 7}
	for _, target := range append(testdevice.All(), testdevice.Emulated("cramped", cramped)) {
		t.Run(target.Name, func(t *testing.T) { testdevice.Pass(t, target.Open(t), Workload(), testdevice.Options(t, "")) })
	}
}
