package gpu

import (
	"math"
	"testing"

	"github.com/ingot/ingot/tensor/driver"
)

func TestATrialAllowsRoundingAndNothingMore(t *testing.T) {
	for d, ulp := range map[driver.DType]float64{driver.F16: 0x1p-10, driver.BF16: 0x1p-7, driver.F32: 0x1p-23, driver.F64: 0x1p-52} {
		result := func(x float64) []byte {
			data := noise(d, 100, 1)
			putFloat(data, d, x)
			return data
		}
		if err := compare(d, result(1), result(1+ulp)); err != nil {
			t.Errorf("%v: a neighbouring value is refused: %v", d, err)
		}
		for _, wrong := range []float64{1 + max(4*ulp, 1e-4), math.NaN(), math.Inf(1)} {
			if compare(d, result(1), result(wrong)) == nil {
				t.Errorf("%v: %v passes for 1", d, wrong)
			}
		}
		if compare(d, noise(d, 100, 1), noise(d, 100, 2)) == nil {
			t.Errorf("%v: different noise agrees", d)
		}
	}
	if compare(driver.I32, []byte{1, 0, 0, 0}, []byte{2, 0, 0, 0}) == nil {
		t.Error("different integers agree")
	}
}
