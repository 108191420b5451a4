package cfamily

import (
	"errors"
	"testing"

	"github.com/ingot/ingot/kernel/irtest"
	"github.com/ingot/ingot/tensor/driver"
)

func TestADialectDeclinesTheMatricesThatItsVendorLacks(t *testing.T) {
	tensorCores := driver.MatrixUnit{M: 16, N: 8, K: 16, BF16: true}
	for _, c := range []struct {
		unit  driver.MatrixUnit
		lanes int
		taker *Dialect
	}{
		{tensorCores, 32, CUDA()},
		{tensorCores, 64, nil},
		{driver.MatrixUnit{M: 16, N: 8, K: 16, F32: true}, 32, nil},
		{driver.MatrixUnit{M: 8, N: 8, K: 8, F32: true}, 32, MSL()},
	} {
		kernels := irtest.Kernels(t, driver.Capabilities{SubgroupSize: c.lanes, Matrix: c.unit})
		k := kernels[len(kernels)-1]
		for _, d := range []*Dialect{CUDA(), HIP(), MSL()} {
			if _, err := d.Render(k, false); d == c.taker && err != nil || d != c.taker && !errors.Is(err, errors.ErrUnsupported) {
				t.Errorf("%v in subgroups of %d, as %s: got the error %v", k.Matrix, c.lanes, d.format, err)
			}
		}
	}
}
