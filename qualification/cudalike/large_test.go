package cudalike

import (
	"testing"

	"github.com/ingot/ingot/internal/testenv"
	"github.com/ingot/ingot/kernel/hal"
	"github.com/ingot/ingot/kernel/ir"
	"github.com/ingot/ingot/kernel/lower"
	"github.com/ingot/ingot/tensor/driver"
)

// largeKernels returns those for a layer of a model with seven billion
// parameters. They have larger tiles than any case small enough to emulate.
func largeKernels(t *testing.T, caps driver.Capabilities, dtype driver.DType) (kernels []*ir.Kernel) {
	const width, heads, context, vocabulary = 4096, 32, 2048, 128256
	planner, plan, seen := lower.NewPlanner(caps), new(lower.Plan), map[*ir.Kernel]bool{}
	add := func(p driver.Primitive, out driver.Layout, in ...driver.Layout) {
		var operands []driver.Operand
		for _, layout := range append(in, out) {
			operands = append(operands, driver.Operand{DType: dtype, Layout: layout})
			if layout.Shape != nil {
				operands[len(operands)-1].Buffer = struct{ driver.Buffer }{}
			}
		}
		check(t, planner.Lower(plan, p, operands[len(in):], operands[:len(in)]))
		for _, l := range plan.Launches {
			if !seen[l.Kernel] {
				seen[l.Kernel], kernels = true, append(kernels, l.Kernel)
			}
		}
	}
	packed, none := driver.RowMajor, driver.Layout{}
	for _, tokens := range []int{1, context} {
		x, q, kv := packed(tokens, width), packed(1, heads, tokens, width/heads), packed(1, heads/4, context, width/heads)
		for _, weight := range []driver.Layout{packed(width, width), at(0, []int{width, width}, 1, width)} {
			add(&driver.Matmul{Alpha: 1, Beta: 1}, x, x, weight, at(0, x.Shape, 0, 1))
		}
		add(&driver.Attention{Scale: 1, Causal: driver.CausalBottomRight}, q, q, kv, kv, none, none, none)
		add(&driver.LayerNorm{Epsilon: 1e-5}, x, x, packed(width), packed(width))
		add(&driver.Softmax{Axis: 1}, packed(tokens, vocabulary), packed(tokens, vocabulary))
	}
	return kernels
}

func largeDTypes() []driver.DType {
	switch {
	case testing.Short():
		return []driver.DType{driver.F32}
	case testenv.Full():
		return []driver.DType{driver.F32, driver.BF16, driver.F16}
	}
	return []driver.DType{driver.F32, driver.BF16}
}

func TestKernelsForALargeModelDoNotSpillOnCUDA(t *testing.T) {
	toolchains := []toolchain{{12, 80}, {13, 90}}
	if testing.Short() {
		toolchains = toolchains[:1]
	}
	for _, c := range toolchains {
		for _, dtype := range largeDTypes() {
			t.Run(c.String()+"/"+dtype.String(), func(t *testing.T) {
				d := c.open(t)
				caps := d.Info().Capabilities
				caps.ComputeUnits = 108 // An A100's.
				var sources []hal.Source
				for _, k := range largeKernels(t, caps, dtype) {
					source := must(d.Render(k, false))(t)
					source.Workgroup, source.ArgumentBytes, source.IR = [3]int{k.WorkgroupSize, 1, 1}, k.ArgBytes(), k
					sources = append(sources, source)
				}
				c.compile(t, d, sources)
			})
		}
	}
}

func TestKernelsForALargeModelDoNotSpillOnROCm(t *testing.T) {
	for _, processor := range someProcessors() {
		withHiprtc(t, processor, func(t *testing.T, c *compiler) {
			caps := c.Info().Capabilities
			caps.ComputeUnits = 104 // An MI210's.
			for _, dtype := range largeDTypes() {
				t.Run(dtype.String(), func(t *testing.T) {
					c.check(t, largeKernels(t, caps, dtype), func(int) bool { return false })
				})
			}
		})
	}
}
