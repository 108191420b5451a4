package cudalike

import (
	"testing"

	"github.com/ingot/ingot/internal/testenv"
	"github.com/ingot/ingot/kernel/hal"
	"github.com/ingot/ingot/kernel/ir"
	"github.com/ingot/ingot/kernel/lower"
	"github.com/ingot/ingot/tensor/driver"
)

// quantizedKernels returns the fused products of a large model's layer, which hold the most values at once.
func quantizedKernels(t *testing.T, caps driver.Capabilities) (kernels []*ir.Kernel) {
	const width, f = 2048, driver.F32
	formats := []driver.DType{driver.Q6_K}
	if testenv.Full() {
		formats = append(formats, driver.Q8_0, driver.Q4_0, driver.Q5_0, driver.Q4_K, driver.Q5_K, driver.F8E4M3)
	}
	of := func(d driver.DType, l driver.Layout) driver.Operand {
		return driver.Operand{Buffer: struct{ driver.Buffer }{}, DType: d, Layout: l}
	}
	gate := &driver.Map{Program: must(driver.Compile(driver.Input(0, f).Tanh().Mul(driver.Input(1, f))))(t)}
	planner, plan := lower.NewPlanner(caps), new(lower.Plan)
	for _, d := range formats {
		for _, rows := range []int{1, 8, 2048} {
			p, x := &driver.Matmul{Alpha: 1, After: gate}, of(f, driver.RowMajor(rows, width))
			in := []driver.Operand{x, of(d, at(0, []int{width, 4 * width}, 1, width)), driver.MatmulAfterInputs: of(f, driver.RowMajor(rows, 4*width))}
			if rows == 1 {
				p.Norm, in[driver.MatmulNormWeight] = &driver.LayerNorm{Form: driver.RootMeanSquare}, of(f, driver.RowMajor(width))
			}
			check(t, planner.Lower(plan, p, in[driver.MatmulAfterInputs:], in))
			kernels = append(kernels, plan.Launches[0].Kernel)
		}
	}
	return kernels
}

func TestQuantizedProductsDoNotSpillOnCUDA(t *testing.T) {
	c := toolchain{12, 80}
	d := c.open(t)
	var sources []hal.Source
	for _, k := range quantizedKernels(t, d.Info().Capabilities) {
		source := must(d.Render(k, false))(t)
		source.Workgroup, source.ArgumentBytes, source.IR = [3]int{k.WorkgroupSize, 1, 1}, k.ArgBytes(), k
		sources = append(sources, source)
	}
	c.compile(t, d, sources)
}

func TestQuantizedProductsDoNotSpillOnROCm(t *testing.T) {
	withHiprtc(t, someProcessors()[0], func(t *testing.T, c *compiler) {
		c.check(t, quantizedKernels(t, c.Info().Capabilities), func(int) bool { return false })
	})
}
