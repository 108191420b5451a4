package parity

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	cpu "github.com/ingot/ingot/backend-cpu"
	"github.com/ingot/ingot/internal/indexlimit"
	"github.com/ingot/ingot/internal/testenv"
	"github.com/ingot/ingot/kernel/emulator"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/qualification"
	"github.com/ingot/ingot/qualification/internal/testdevice"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// Patterns for a short run: one dtype, and one sample of each row.
const brief, briefest = "*/f32", "*/f32/edges*"

func TestDevicesMatchTheReference(t *testing.T) {
	for _, target := range testdevice.All() {
		t.Run(target.Name, func(t *testing.T) {
			device, options := target.Open(t), testdevice.Options(t, brief)
			// Every sample too, where no outside compiler would take hours over the kernels.
			if testenv.Full() && (device == tensor.CPU || target.Name == "subgroup32") {
				options.Depth = qualification.Full
			}
			outcome := testdevice.Pass(t, device, Workload(), options)
			if options.Case == "" {
				checkFallbacks(t, device, outcome)
			}
		})
	}
}

// checkFallbacks asserts the exact list of what falls back. It is empty for a device with I64 and F64.
func checkFallbacks(t *testing.T, device tensor.Device, outcome qualification.Outcome) {
	info, err := device.Info()
	if err != nil {
		t.Fatal(err)
	}
	got := map[string]bool{}
	for _, g := range outcome.Groups {
		// Whether a cast falls back depends on its target, by which cases are not grouped.
		if g.Fallbacks > 0 && (!strings.HasPrefix(g.Name, "Cast/") || info.Capabilities.F64 && info.Capabilities.I64) {
			got[g.Name] = true
		}
	}
	want := expectedFallbacks(info.Capabilities)
	for _, name := range slices.Sorted(maps.Keys(got)) {
		if !want[name] {
			t.Errorf("%s fell back", name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(want)) {
		if !got[name] {
			t.Errorf("%s ran natively, so its row claims a need that it does not have", name)
		}
	}
}

func expectedFallbacks(caps driver.Capabilities) map[string]bool {
	want := map[string]bool{}
	add := func(names, dtypes string) {
		for _, name := range strings.Fields(names) {
			for _, d := range strings.Fields(dtypes) {
				want[name+"/"+d] = true
			}
		}
	}
	const onNumbers = `Neg Abs Relu Add Sub Mul Maximum Minimum AddScalar MulScalar AddInPlace
		Binary.Lt Binary.Le Binary.Where Sum Prod Max Min ArgMax ArgMin`
	if !caps.I64 {
		add(onNumbers+" Binary.Div", "i64 u64")
		add("Sum Prod", "bool i8 i16 i32 u8 u16 u32")
	}
	if !caps.I64 || !caps.F64 {
		add(onNumbers+` Sqrt Exp Log Tanh Erf Sigmoid Gelu GeluTanh Div Unary.Floor Unary.Log1p Binary.Pow Binary.Eq
			Mean Matmul MatmulInto Addmm Linear Softmax LayerNorm Attention`, "f64")
	}
	return want
}

func TestKernelsWith64BitIndicesMatchTheReference(t *testing.T) {
	defer indexlimit.Lower(1)()
	options := testdevice.Options(t, briefest)
	if options.Case == "" && options.Depth == qualification.Covering {
		options.Case = brief
	}
	testdevice.Pass(t, testdevice.Emulated("wide", emulator.Subgroup32()).Open(t), Workload(), options)
}

func TestTheCPUGivesTheSameBitsAtAnyThreadCount(t *testing.T) {
	defer cpu.SetThreads(cpu.SetThreads(1))
	for _, target := range testdevice.CPUs() {
		t.Run(target.Name, func(t *testing.T) {
			device := target.Open(t)
			for _, o := range table() {
				for _, c := range o.checks(qualification.Full) {
					// Only large samples are split among threads.
					usual := (c.dtype == o.usual() || o.Primitive && c.dtype.IsFloat()) && (c.layout.name == "contiguous" || c.layout.name == "transposed")
					if testing.Short() {
						usual = usual && o.Primitive && c.dtype == o.usual()
					}
					if c.sample.Weight == large && (usual || testenv.Full()) {
						if err := ops.Run(t.Context(), func(s *ops.Scope) error { return sameBits(s, device, c) }); err != nil {
							t.Errorf("%s: %v", c.name(), err)
						}
					}
				}
			}
		})
	}
}

func sameBits(s *ops.Scope, device tensor.Device, c check) error {
	placed := c.place()
	var alone []byte
	for _, threads := range []int{1, 2, 5} {
		cpu.SetThreads(threads)
		result, err := c.Call(s, c.stage(s, device, placed).operands).Bytes()
		s.Check(err)
		if threads == 1 {
			alone = result
		} else if !bytes.Equal(result, alone) {
			return fmt.Errorf("the bits differ between 1 and %d threads", threads)
		}
	}
	return nil
}
