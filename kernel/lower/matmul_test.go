package lower

import (
	"errors"
	"testing"

	"github.com/ingot/ingot/tensor/driver"
)

func TestFusedProductsAddNoLaunch(t *testing.T) {
	after := formulaOf(driver.Input(0, driver.F32).Add(driver.Input(1, driver.F32)))
	withUnit := full
	withUnit.Matrix = driver.MatrixUnit{M: 8, N: 8, K: 8, F32: true}
	for _, caps := range []driver.Capabilities{minimal, withUnit} {
		pl := NewPlanner(caps)
		for _, size := range [][3]int{{1, 2304, 768}, {2, 768, 3072}, {512, 512, 512}, {64, 64, 4096}} {
			m, n, k := size[0], size[1], size[2]
			fused, none := &driver.Matmul{After: after}, driver.Operand{}
			if m <= mostGemvRows {
				fused.Norm = &driver.LayerNorm{}
			}
			want := mustLower(t, pl, newCall("plain", &driver.Matmul{}, f32(m, n), f32(m, k), f32(k, n))).Launches
			got := mustLower(t, pl, newCall("fused", fused, f32(m, n), f32(m, k), f32(k, n), none, none, none, f32(m, n))).Launches
			if len(got) != len(want) || got[0].Kernel.Name != want[0].Kernel.Name {
				t.Errorf("%v: %d launches from %s on, want %d from %s on", size, len(got), got[0].Kernel.Name, len(want), want[0].Kernel.Name)
			}
		}
	}
}

func TestANormThatWouldCostMoreThanALaunchIsDeclined(t *testing.T) {
	for name, size := range map[string][3]int{"many rows": {9, 64, 64}, "few columns": {64, 1, 64}, "long rows": {8, 64, 4096}, "a vocabulary": {1, 50257, 768}} {
		m, n, k := size[0], size[1], size[2]
		c := newCall(name, &driver.Matmul{Norm: &driver.LayerNorm{}}, f32(m, n), f32(m, k), f32(k, n))
		if err := Check(full, c.primitive, c.out, c.in); !errors.Is(err, errors.ErrUnsupported) {
			t.Errorf("%s: got the error %v, want a refusal", name, err)
		}
	}
}

func TestQuantizedWeightsAreNeverExpandedInMemory(t *testing.T) {
	for _, m := range []int{1, 512} {
		plan := mustLower(t, NewPlanner(minimal), newCall("product", &driver.Matmul{}, f32(m, 4096), f32(m, 4096), view(operand(driver.Q4_K, 4096, 4096), 0, 1, 4096)))
		if len(plan.Launches) != 1 || plan.Scratch != 0 {
			t.Errorf("%d rows take %d launches and %d bytes of scratch memory, want one and none", m, len(plan.Launches), plan.Scratch)
		}
	}
}
