package contract

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/ingot/ingot/internal/indexlimit"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/qualification"
	"github.com/ingot/ingot/qualification/internal/testdevice"
	"github.com/ingot/ingot/tensor"
)

// farEnd tells the two ends of n bytes apart, which an offset that wraps confuses.
// It is no part of the workload, which must fit any device's memory.
func farEnd(n int) qualification.Workload {
	k := known{"limits/the-far-end-is-not-the-start", func(s desk) {
		x := s.Own(tensor.Zeros(s.trial.Device, tensor.U8, n))
		s.CopyInto(s.Narrow(x, 0, -1, 1), s.tensor(tensor.U8, "7"))
		s.AddScalarInPlace(x, 1)
		s.is(s.Narrow(x, 0, 0, 8), tensor.U8, "[1 1 1 1 1 1 1 1]")
		s.is(s.Narrow(x, 0, -2, 2), tensor.U8, "[1 8]")
		ends := s.Slice(x, 0, 0, n, n-1)
		s.is(s.Max(ends, ops.AllDims), tensor.U8, "8")
		s.is(s.CumSumWith(ends, 0, ops.ScanOptions{Reverse: true}), tensor.I64, "[9 8]")
		s.is(s.ArgSort(ends, 0, ops.SortOptions{Descending: true}), tensor.I64, "[1 0]")
	}}
	return qualification.NewWorkload("contract", qualification.Case{Name: k.name, Run: k.run})
}

func TestOffsetsDoNotWrapOnTheCPU(t *testing.T) {
	if testing.Short() {
		return // The race detector would shadow gigabytes.
	}
	for _, n := range []int{1<<31 + 8, 1<<32 + 8} {
		t.Run(strconv.Itoa(n), func(t *testing.T) {
			defer tensor.CPU.Trim()
			testdevice.Pass(t, tensor.CPU, farEnd(n), qualification.Options{})
		})
	}
}

func TestKernelsTurnTo64BitOffsetsPastTheLimit(t *testing.T) {
	const limit = 1 << 12
	defer indexlimit.Lower(limit)()
	for _, target := range testdevice.All()[len(testdevice.CPUs()):] {
		t.Run(target.Name, func(t *testing.T) {
			device := target.Open(t)
			info, err := device.Info()
			if err != nil {
				t.Fatal(err)
			}
			testdevice.Pass(t, device, farEnd(limit), qualification.Options{})
			if info.Capabilities.I64 {
				testdevice.Pass(t, device, farEnd(2*limit+8), qualification.Options{})
				return
			}
			err = ops.Run(t.Context(), func(s *ops.Scope) error { s.Ones(device, tensor.U8, limit+1); return nil }, ops.Strict())
			if want := fmt.Sprintf("to index more than %d elements", limit); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("without I64, got %v, want %q", err, want)
			}
		})
	}
}
