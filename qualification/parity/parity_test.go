package parity

import (
	"bytes"
	"fmt"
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
	"github.com/ingot/ingot/qualification/receipt"
	"github.com/ingot/ingot/tensor"
)

// Patterns for a short run: one dtype, and one sample of each row.
const brief, briefest = "*/f32", "*/f32/edges*"

func TestDevicesMatchTheReference(t *testing.T) {
	testdevice.EachApart(t, func(t *testing.T, target testdevice.Target) {
		device, options := target.Open(t), testdevice.Options(t, brief)
		// Every sample too: 400,000 cases, which only the CPU runs in minutes.
		if testenv.Full() && device == tensor.CPU {
			options.Depth = qualification.Full
		}
		w := testdevice.Share(Workload(), target.Name)
		if options.Case == brief && device != tensor.CPU || testdevice.AtOneVulkanWidth() {
			// The other rows run the same loops and the same runtime on other formulas.
			w = workload("primitives", slices.DeleteFunc(table(), func(o op) bool { return !o.Primitive }))
		}
		outcome := testdevice.Pass(t, device, w, options)
		if strings.Count(options.Case, "/") < 2 { // Otherwise only some of a row's samples ran.
			checkFallbacks(t, device, outcome, options.Depth)
		}
	})
}

// checkFallbacks asserts that a row which claims a need has it. That nothing else falls back is part of each case.
func checkFallbacks(t *testing.T, device tensor.Device, outcome receipt.Summary, depth qualification.Depth) {
	info, err := device.Info()
	if err != nil {
		t.Fatal(err)
	}
	excused := map[string]bool{}
	for _, o := range table() {
		for _, c := range o.checks(depth) {
			if c.sample.Err == nil && !c.sample.isEmpty() && c.need().absentFrom(info.Capabilities) {
				excused[fmt.Sprint(o.Name, "/", c.dtype)] = true
			}
		}
	}
	for _, g := range outcome.Groups {
		if excused[g.Name] && g.Fallbacks == 0 {
			t.Errorf("%s ran natively, so its row claims a need that it does not have", g.Name)
		}
	}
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
