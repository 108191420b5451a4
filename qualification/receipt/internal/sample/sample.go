// Package sample makes receipts for the tests of the packages that read them.
package sample

import (
	"testing"

	"github.com/ingot/ingot/qualification/receipt"
	"github.com/ingot/ingot/tensor/driver"
)

const (
	// Commit is the build of every sample.
	Commit = "0123456789abcdef0123456789abcdef01234567"
	// Hostile means something to HTML, XML, Markdown and terminals.
	Hostile = "</svg><script>alert(1)</script>\"'&]]>|`*[x](http://127.0.0.1)\\\x1b[2J\x00\u202e\uffff\r\nPASS forged"
)

// Receipt returns a sealed receipt of a GPU, which passes unless a change breaks it.
// Its workloads are operations (Exp/f32/small, Add/i32/small) and roofline (read/f32, matmul/f32).
func Receipt(t testing.TB, changes ...func(*receipt.Receipt)) *receipt.Receipt {
	timed := func(name string, rate float64, unit string) receipt.Result {
		return receipt.Result{Case: name, Status: receipt.Pass, Timing: &receipt.Timing{Samples: 21, Min: 0.95, Median: 1, P90: 1.1, Max: 2, Rate: rate, Unit: unit}}
	}
	r := &receipt.Receipt{
		Label: "lab", OS: "linux", Arch: "amd64", Depth: "covering",
		Source: receipt.Source{Bound: true, Binding: receipt.Commit, Commit: Commit},
		Device: receipt.Device{ID: "cuda:0", Backend: "cuda", Info: driver.Info{Name: "Card", Kind: driver.Hardware}},
		Workloads: []receipt.Workload{
			{Name: "operations", Isolated: true, Results: []receipt.Result{
				{Case: "Exp/f32/small", Status: receipt.Pass, Measurements: receipt.Measurements{Rel: 1e-6, MaxError: 2e-7, Used: 0.2}},
				{Case: "Add/i32/small", Status: receipt.Pass},
			}},
			{Name: "roofline", Isolated: true, Results: []receipt.Result{timed("read/f32", 777, "GB/s"), timed("matmul/f32", 432, "GFLOP/s")}},
		},
	}
	for _, change := range changes {
		change(r)
	}
	for i := range r.Workloads {
		w := &r.Workloads[i]
		w.Planned = len(w.Results)
		w.Micros, w.CompileMicros = make([]int64, w.Planned), make([]int64, w.Planned)
	}
	if err := r.Seal(); err != nil {
		t.Fatal(err)
	}
	return r
}

// Poison puts [Hostile] wherever a driver, a case or an owner may put text, and fails a case.
func Poison(r *receipt.Receipt) {
	r.Label, r.OS, r.Arch, r.Depth, r.Filter, r.Switches = Hostile, Hostile, Hostile, Hostile, Hostile, map[string]string{Hostile: Hostile}
	r.Source.Go, r.Source.Tags, r.Source.Sum, r.Source.Executable = Hostile, Hostile, Hostile, Hostile
	r.Device.ID, r.Device.Name, r.Device.Driver = Hostile, Hostile, Hostile
	r.Device.FastPaths = []receipt.FastPath{{Kind: Hostile, Name: Hostile, Refused: Hostile}}
	r.Workloads = append(r.Workloads, receipt.Workload{Name: Hostile, Results: []receipt.Result{{
		Case: Hostile, Status: Hostile, Cause: Hostile, Reason: Hostile, Log: Hostile, Rerun: Hostile,
		Measurements: receipt.Measurements{Used: 2}, Timing: &receipt.Timing{Unit: Hostile},
	}}})
}

// Unsafe has the characters of [Hostile] that no output may contain.
const Unsafe = "\x1b\x00\u202e\uffff\r"
