package profile_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ingot/ingot/internal/testenv"
	"github.com/ingot/ingot/profile"
)

func TestAFullTraceKeepsItsNewestEventsAsTextAndAllItsTotals(t *testing.T) {
	const name = "a\"},\n</script>\x1b[2J"
	trace, path := profile.Trace{Limit: 3}, filepath.Join(t.TempDir(), "trace.json")
	for i := range 10 {
		span := trace.Begin(nil, profile.Compute, name, profile.Device{Name: "cpu"})
		span.Describe(fmt.Sprint(i))
		span.End()
	}
	if err := trace.SaveJSON(path); err != nil {
		t.Fatal(err)
	}
	var file struct {
		OtherData   map[string]int
		TraceEvents []struct {
			Ph, Name string
			Args     struct{ Detail string }
		}
	}
	data, _ := os.ReadFile(path)
	if err := json.Unmarshal(data, &file); err != nil {
		t.Fatal(err)
	}
	var kept []string
	for _, e := range file.TraceEvents {
		if e.Ph == "X" && e.Name == name {
			kept = append(kept, e.Args.Detail)
		}
	}
	if slices.Sort(kept); !slices.Equal(kept, []string{"7", "8", "9"}) || file.OtherData["dropped_events"] != 7 || trace.Rows()[0].Calls != 10 {
		t.Errorf("rows %+v, file %s", trace.Rows(), data)
	}
	var table strings.Builder
	if err := trace.WriteTable(&table, nil); err != nil || strings.Contains(table.String(), "\x1b") || strings.Count(table.String(), "\n") != 3 {
		t.Errorf("the table is %q, with the error %v", &table, err)
	}
}

func TestOneOperationIsTotalledAcrossLinesAndByLine(t *testing.T) {
	var trace profile.Trace
	cpu := profile.Device{Name: "cpu"}
	_, _, line, _ := runtime.Caller(0)
	for range 2 {
		trace.Begin(nil, profile.Compute, "ops.Add", cpu).End()
	}
	trace.Begin(nil, profile.Compute, "ops.Add", cpu).End()
	calls := map[int]int{}
	for _, row := range slices.Concat(trace.Rows(), trace.RowsByLine()) {
		calls[row.Line] += row.Calls
	}
	if want := map[int]int{0: 3, line + 2: 2, line + 4: 1}; !maps.Equal(calls, want) {
		t.Errorf("the calls by line are %v, want %v", calls, want)
	}
}

func TestTheTableRatesADevicesTimeAgainstTheLimitThatBinds(t *testing.T) {
	var trace profile.Trace
	span, now := trace.Begin(nil, profile.Compute, "ops.Matmul", profile.Device{Name: "vulkan:0", Kind: "software"}), time.Now()
	span.AddWork(4e9, 100e9)
	span.End()
	span.AddDeviceTime(0, "kernel", now, now.Add(2*time.Second))
	var table strings.Builder
	err := trace.WriteTable(&table, map[string]profile.Roofline{"vulkan:0": {BytesPerSecond: 10e9, FLOPsPerSecond: 200e9}})
	if want := `(?s)vulkan:0 \(software\).*not a GPU's.* 2000\.000 +2\.0 +50\.0 +25% +compute +ops.Matmul`; err != nil || !regexp.MustCompile(want).MatchString(table.String()) {
		t.Errorf("error %v, table\n%s", err, &table)
	}
}

func TestPprofReadsCopiesAndFallbacksWithTheirStacks(t *testing.T) {
	var c profile.Counters
	for range 3 {
		c.AddContiguousCopy("cpu")
	}
	c.Add(profile.Reading{Syncs: 7})
	c.AddHostFallback(profile.Operation{Route: profile.Route{Backend: "metal", Arity: 1}, Op: "my.Op"})
	path := filepath.Join(t.TempDir(), "costs.pprof")
	if err := c.SavePprof(path); err != nil {
		t.Fatal(err)
	}
	out, err := exec.Command(testenv.Program(t, "go"), "tool", "pprof", "-symbolize=none", "-raw", path).CombinedOutput()
	for _, want := range []string{`copies/count fallbacks/count both/count`, `3 +0 +3:`, `0 +1 +1:`, `op:\[my.Op\]`, `TestPprofReads\w+ \S*trace_test.go:\d+`, `testing.tRunner`} {
		if err != nil || !regexp.MustCompile(want).Match(out) {
			t.Fatalf("want %s; error %v, output\n%s", want, err, out)
		}
	}
	if regexp.MustCompile(` 7:`).Match(out[:bytes.Index(out, []byte("Locations"))]) {
		t.Errorf("the waits are among the samples:\n%s", out)
	}
}
