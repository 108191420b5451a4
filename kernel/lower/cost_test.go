package lower

import (
	"encoding/binary"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/ingot/ingot/kernel/interp"
	"github.com/ingot/ingot/tensor/driver"
)

// costed is a device so small that shapes which suit the interpreter fill it, and take the kernels that large ones would.
var costed = driver.Capabilities{
	I64: true, Storage8: true, Storage16: true, FloatAtomics: true,
	SubgroupSize: 32, MaxWorkgroupSize: 1024, SharedMemory: 48 << 10, ComputeUnits: 1,
	Matrix: driver.MatrixUnit{M: 16, N: 8, K: 16, BF16: true},
}

// measure runs c in the interpreter. Integer operands count up from 0, and the others are zeros.
func measure(t *testing.T, pl *Planner, c call) (total interp.Cost) {
	t.Helper()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatalf("%s: %v", c.name, err)
		}
	}
	memory := interp.NewMemory()
	upload := func(data []byte) uint64 {
		address, err := memory.Alloc(roundUp(len(data), 16))
		check(err)
		check(memory.Write(address, data))
		return address
	}
	addresses := map[driver.Buffer]uint64{}
	for _, o := range slices.Concat(c.out, c.in) {
		if o.Buffer == nil {
			continue
		}
		data := make([]byte, o.DType.Bytes(o.Offset+o.Span()))
		for i := 0; o.DType.IsInteger() && i < o.Span(); i++ {
			binary.LittleEndian.PutUint32(data[o.DType.Bytes(i):], uint32(i))
		}
		addresses[o.Buffer] = upload(data)
	}
	plan := mustLower(t, pl, c)
	bases := map[Source]uint64{FromScratch: upload(make([]byte, plan.Scratch)), FromFault: upload(make([]byte, 4))}
	for _, l := range plan.Launches {
		grid := [3]uint32{uint32(l.Grid[0]), uint32(l.Grid[1]), uint32(l.Grid[2])}
		args, err := l.Kernel.AppendArgs(nil, each(l.Args, func(a Arg) uint64 { return bases[a.Source] + addresses[a.Buffer] + a.Bits }), [3]uint32{}, grid)
		check(err)
		program, err := interp.Compile(l.Kernel)
		check(err)
		cost, err := program.Measure(t.Context(), memory, args, grid, costed.SubgroupSize)
		check(err)
		total = interp.Cost{Requested: total.Requested + cost.Requested, Moved: total.Moved + cost.Moved, FloatOps: total.FloatOps + cost.FloatOps, IntOps: total.IntOps + cost.IntOps}
	}
	return total
}

// Ratios are the bytes moved, the bytes requested and the float operations, each over the least that a job needs.
type ratios [3]float64

// slack is allowed on every bound, for what the formulas leave out: indices, scalars, and results of which a line has one.
const slack = 1.04

func TestHotKernelsCostLittleMoreThanTheirJobsNeed(t *testing.T) {
	pl := NewPlanner(costed)
	exp := measure(t, pl, newCall("exp", formulaOf(driver.Input(0, driver.F32).Exp()), f32(1024), f32(1024))).FloatOps / 1024
	manual, err := os.ReadFile("../../docs/backends.md")
	if err != nil {
		t.Fatal(err)
	}
	var table strings.Builder
	for _, family := range hotJobs(float64(exp)) {
		if testing.Short() {
			family.jobs = family.jobs[:1]
		}
		var found [len(ratios{})][]float64
		for _, j := range family.jobs {
			cost := measure(t, pl, j.call)
			got := ratios{float64(cost.Moved) / j.bytes, float64(cost.Requested) / j.bytes, float64(cost.FloatOps) / max(j.operations, 1)}
			t.Logf("%-44s %5.2f, at most %5.2f; %5.1f operations of any kind to a byte", j.name, got, j.most, float64(cost.FloatOps+cost.IntOps)/j.bytes)
			for i, what := range []string{"bytes moved", "bytes requested", "float operations"} {
				if i == 2 && j.operations == 0 && cost.FloatOps == 0 {
					continue
				}
				// Less than the least would mean that a formula is wrong.
				if found[i] = append(found[i], got[i]); got[i] < 1 || got[i] > slack*j.most[i] {
					t.Errorf("%s: the %s are %.3f times the least, want from 1 to %.3f", j.name, what, got[i], slack*j.most[i])
				}
			}
		}
		row := fmt.Sprintf("| %s | %s |", family.name, strings.Join(each(found[:], printRange), " | "))
		if fmt.Fprintln(&table, row); !testing.Short() && !strings.Contains(string(manual), row) {
			t.Errorf("docs/backends.md lacks the row %s", row)
		}
	}
	t.Logf("with %d operations to an exponential:\n%s", exp, &table)
}

// printRange prints the range of some ratios.
func printRange(x []float64) string {
	if len(x) == 0 {
		return "none"
	}
	return strings.Join(slices.Compact([]string{fmt.Sprintf("%.1f", slices.Min(x)), fmt.Sprintf("%.1f", slices.Max(x))}), "–")
}
