package lower

import (
	"testing"

	"github.com/ingot/ingot/tensor/driver"
)

func TestTheMatrixUnitTakesOnlyWhatItCanHoldExactly(t *testing.T) {
	const f, h, bf = driver.F32, driver.F16, driver.BF16
	halves, floats := full, full
	halves.Matrix = driver.MatrixUnit{M: 16, N: 8, K: 16, F16: true, BF16: true}
	floats.Matrix = driver.MatrixUnit{M: 8, N: 8, K: 8, F32: true}
	small, tiny, odd, laneless := halves, floats, halves, halves
	small.SharedMemory, tiny.MaxWorkgroupSize, tiny.SubgroupSize, odd.Matrix.K, laneless.SubgroupSize = 20<<10, 128, 64, 24, 0
	for _, c := range []struct {
		name    string
		caps    driver.Capabilities
		a, b    driver.DType
		m, n, k int
		want    driver.DType // The unit's input, if it is used.
	}{
		{"f16", halves, h, h, 4096, 4096, 64, h},
		{"bf16", halves, bf, bf, 33, 33, 16, bf},
		{"f32 is never narrowed", halves, f, f, 512, 512, 64, 0},
		{"nor beside f16 weights", halves, f, h, 512, 512, 64, 0},
		{"f32", floats, f, f, 512, 512, 64, f},
		{"widened", floats, bf, bf, 512, 512, 64, f},
		{"widened weights", floats, f, h, 512, 512, 64, f},
		{"f64", floats, driver.F64, driver.F64, 512, 512, 64, 0},
		{"few rows", halves, h, h, 32, 512, 64, 0},
		{"shallow", halves, h, h, 512, 512, 15, 0},
		{"little shared memory", small, h, h, 4096, 4096, 64, h},
		{"small workgroups", tiny, f, f, 512, 512, 64, 0},
		{"a shape that divides nothing", odd, h, h, 512, 512, 64, 0},
		{"no subgroups", laneless, h, h, 512, 512, 64, 0},
		{"no unit", full, h, h, 512, 512, 64, 0},
	} {
		product := newCall(c.name, &driver.Matmul{Alpha: 1}, operand(c.a, c.m, c.n), operand(c.a, c.m, c.k), operand(c.b, c.k, c.n))
		needs := mustLower(t, NewPlanner(c.caps), product).Launches[0].Kernel.Features()
		if needs.Matrix.Input != c.want || needs.SharedBytes > c.caps.SharedMemory || needs.WorkgroupSize > c.caps.MaxWorkgroupSize {
			t.Errorf("%s: the kernel needs %+v, want a matrix input of %v within the device's limits", c.name, needs, c.want)
		}
	}
}
