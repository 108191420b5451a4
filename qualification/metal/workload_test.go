package metal

import (
	"testing"

	"github.com/ingot/ingot/internal/testenv"
	"github.com/ingot/ingot/kernel/irtest"
	"github.com/ingot/ingot/qualification"
	"github.com/ingot/ingot/qualification/contract"
	"github.com/ingot/ingot/qualification/internal/decode"
	"github.com/ingot/ingot/qualification/internal/testdevice"
	"github.com/ingot/ingot/qualification/parity"
)

func TestEveryOperationOfTheIRKeepsItsMeaning(t *testing.T) {
	eachMac(t, func(t *testing.T, r rig) { irtest.Check(t, r.bare(t, 0)) })
}

// Apple's GPU runs the workloads in their own packages, as one of package
// testdevice's targets. This one has private storage and no subgroups.
func TestWorkloadsPassOnAnIntelMac(t *testing.T) {
	table := testdevice.Options(t, "Matmul/f16")
	table.Depth = qualification.Covering
	if table.Case == "" && !testenv.Full() {
		table.Case = "*/f16"
	}
	device := testdevice.OnMetal(t, newRig(t).intel().Library)
	testdevice.Pass(t, device, parity.Workload(), table)
	if !testing.Short() {
		testdevice.Pass(t, device, contract.Workload(), testdevice.Options(t, ""))
		testdevice.Pass(t, device, decode.Workload(), testdevice.Options(t, ""))
	}
}
