package profiling

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"testing"

	cuda "github.com/ingot/ingot/backend-cuda"
	"github.com/ingot/ingot/kernel/gpu"
	"github.com/ingot/ingot/kernel/hal"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/profile"
	"github.com/ingot/ingot/qualification/internal/standin"
	"github.com/ingot/ingot/qualification/internal/testdevice"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/tensortest"
)

func TestEveryDeviceCountsAndTimesItsCommands(t *testing.T) {
	for _, target := range testdevice.All() {
		t.Run(target.Name, func(t *testing.T) { countAndTime(t, target.Open(t)) })
	}
}

func TestCUDACountsAndTimesItsCommands(t *testing.T) {
	path := standin.CUDA(t).Path
	countAndTime(t, testdevice.Register(t, "standin", gpu.NewBackend(cuda.NewDriver(cuda.Options{Library: path, NVRTC: path, CUBLASLt: path}), gpu.Options{CacheDir: "off"})))
}

type complaints int

func (*complaints) Helper()                 {}
func (c *complaints) Errorf(string, ...any) { *c++ }

func countAndTime(t *testing.T, d tensor.Device) {
	const n, adds = 64, 2*hal.MaxInFlight + 3 // Every ring of timers wraps twice.
	var counters profile.Counters
	var trace profile.Trace
	sum := make([]float32, n)
	err := ops.Run(t.Context(), func(s *ops.Scope) error {
		x := s.Own(tensor.Upload(s.Exec(), d, slices.Repeat([]float32{1}, n), n))
		y := x
		for range adds {
			y = s.Add(y, x)
		}
		return tensor.Download(s.Exec(), sum, y)
	}, ops.Count(&counters), ops.Profile(&trace))
	if err != nil || sum[n-1] != adds+1 {
		t.Fatalf("the sum is %v, with the error %v", sum[n-1], err)
	}
	if got := counters.Operations(); got[profile.Operation{Route: profile.Route{Backend: d.Backend(), Arity: 2}, Op: "ops.Add"}] != adds {
		t.Errorf("counted %v, want %d additions", got, adds)
	}
	var add profile.Row
	for _, row := range trace.Rows() {
		if row.Name == "ops.Add" {
			add = row
		}
	}
	if add.Calls != adds || add.Bytes != adds*3*4*n || add.FLOPs != adds*n {
		t.Errorf("the additions total %+v", add)
	}
	if d == tensor.CPU {
		return
	}
	r, stats := counters.Read(), d.Stats()
	if r.UploadedBytes != 4*n || r.DownloadedBytes != 4*n || r.Compiles != stats.Compiles || r.Syncs != stats.HostWaits {
		t.Errorf("counted %+v, and the device %+v", r, stats)
	}
	byLine := map[profile.Category]uint64{}
	for _, site := range counters.Sites() {
		if byLine[site.Category] += site.Count; !strings.HasSuffix(site.File, "profiling_test.go") {
			t.Errorf("the library is blamed for %v", site)
		}
	}
	if byLine[profile.Transfer] != 2 || byLine[profile.Compile] != r.Compiles || byLine[profile.Wait] != r.Syncs {
		t.Errorf("the sites are %v, and the totals %+v", counters.Sites(), r)
	}
	var stalls complaints
	if tensortest.NoStalls(&stalls, &counters); stalls == 0 {
		t.Error("NoStalls overlooked a compile")
	}
	if add.Commands != adds || add.OnDevice <= 0 {
		t.Fatalf("the device timed %d additions of %d, at %v", add.Commands, adds, add.OnDevice)
	}

	var text bytes.Buffer
	var file struct {
		TraceEvents []struct {
			Name, Cat string
			Ts, Dur   float64
			Args      struct{ Device, Site string }
		}
	}
	if err := trace.WriteJSON(&text); err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal(text.Bytes(), &file); err != nil {
		t.Fatal(err)
	}
	asked, ran := 0, 0
	for _, e := range file.TraceEvents {
		switch {
		case e.Name != "ops.Add":
			continue
		case e.Cat == "device":
			ran++
		default:
			asked++
		}
		if ran > asked || !strings.HasPrefix(e.Args.Site, "profiling_test.go:") || e.Args.Device != add.Device.String() {
			t.Fatalf("with %d asked for and %d run: %+v", asked, ran, e)
		}
	}
	if info, _ := d.Info(); ran != adds || add.Device.Kind != string(info.Kind) {
		t.Errorf("%d additions ran on %+v, which is %s", ran, add.Device, info.Kind)
	}
}
