package metal

import (
	"path"
	"testing"

	"github.com/ingot/ingot/kernel/hal"
	"github.com/ingot/ingot/kernel/lower"
	"github.com/ingot/ingot/qualification/internal/standin"
	"github.com/ingot/ingot/tensor/driver"
)

func TestProductsUseSIMDGroupMatricesOnlyOnApplesGPUs(t *testing.T) {
	eachMac(t, func(t *testing.T, r rig) {
		d, plan := r.bare(t, 0), new(lower.Plan)
		caps := d.Info().Capabilities
		var sources []hal.Source
		for _, dtype := range []driver.DType{driver.F32, driver.F16, driver.BF16} {
			x := driver.Operand{Buffer: struct{ driver.Buffer }{}, DType: dtype, Layout: driver.RowMajor(100, 100)}
			check(t, lower.NewPlanner(caps).Lower(plan, &driver.Matmul{Alpha: 1}, []driver.Operand{x}, []driver.Operand{x, x}))
			k := plan.Launches[0].Kernel
			if apple := path.Base(t.Name()) == "apple"; k.Matrix.IsZero() == apple {
				t.Errorf("a product of %v has the matrix shape %v", dtype, k.Matrix)
			}
			sources = append(sources, must(d.Render(k, false))(t))
		}
		check(t, standin.CheckMSL(t, sources))
	})
}
