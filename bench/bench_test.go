package main

import (
	"bytes"
	"context"
	"encoding/json"
	"encoding/xml"
	"errors"
	"math"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ingot/ingot/internal/testenv"
	"github.com/ingot/ingot/kernel/emulator"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

func TestMain(m *testing.M) {
	exitIfChild()
	m.Run()
}

// scripted has the given costs in turn, and adds its name to order, and a dot when it settles.
func scripted(name string, order *string, costs ...float64) contender {
	return contender{name, func() (cost float64, _ error) {
		*order += name
		cost, costs = costs[0], costs[1:]
		return cost, nil
	}, func() error {
		*order += "."
		return nil
	}}
}

func TestTurnsRotateAndTheWarmUpIsNotCounted(t *testing.T) {
	var order string
	got, err := hold(t.Context(), work{unit: tokens, amount: 12}, []contender{
		scripted("a", &order, 99, 1, 2, 3),
		scripted("b", &order, 99, 4, 4, 4),
	}, 3)
	if err != nil {
		t.Fatal(err)
	}
	if order != "a.bb.aa.bb.a." {
		t.Errorf("the turns went %s", order)
	}
	// The quartiles of 4, 6 and 12 are 5 and 9.
	if a := got[0]; !slices.Equal(a.Rounds, []float64{12, 6, 4}) || a.Median != 6 || math.Abs(a.Spread-2.0/6) > 1e-12 {
		t.Errorf("got %#v", a)
	}
}

func TestATurnReportsTheCostOfOneRepetition(t *testing.T) {
	var counts []int
	turn := repeating(usualTurn, func(n int) (float64, error) {
		counts = append(counts, n)
		return float64(n) / 4096, nil
	})
	cost, err := turn()
	if n := counts[len(counts)-1]; err != nil || cost != 1.0/4096 || n != 615 { // ⌈0.15 s × 4096⌉
		t.Errorf("got %v, %v after %v repetitions", cost, err, counts)
	}
	broken := errors.New("broken")
	if _, err := repeating(usualTurn, func(int) (float64, error) { return 0, broken })(); err != broken {
		t.Errorf("got %v", err)
	}
}

func TestTheTargetIsJudgedAgainstTheBestRival(t *testing.T) {
	figures := []series{summarize("ingot", []float64{2, 4, 8}), summarize("low", []float64{1, 2, 4}), summarize("high", []float64{4, 8, 16})}
	for _, c := range []struct {
		work       work
		contenders int
		target     float64
		want       string
	}{
		{work{unit: gflops}, 3, 0.9, "0.50× ±0% ≥ 0.9 MISSED"},
		{work{unit: gflops}, 3, 0.5, "0.50× ±0% ≥ 0.5 met"},
		{work{unit: nanoseconds}, 3, 1.3, "2.00× ±0% ≤ 1.3 MISSED"},
		{work{unit: microseconds}, 1, 5, "4.00 ±38% ≤ 5 met"},
		{work{unit: gflops, peers: []string{torch}}, 1, 0.9, "4.00 ±38%."},
	} {
		var line strings.Builder
		judge(row{"row", c.target, c.work}, figures[:c.contenders]).print(&line)
		if got := strings.Join(strings.Fields(line.String()), " ") + "."; !strings.Contains(got, c.want) {
			t.Errorf("got %q, want %q in it", got, c.want)
		}
	}
}

func call(t *testing.T, args ...string) (status int, stdout, stderr string) {
	var out, errs strings.Builder
	status = command(t.Context(), args, &out, &errs)
	return status, out.String(), errs.String()
}

func TestWrongCallsSayWhatIsWrong(t *testing.T) {
	t.Setenv("INGOT_PYTHON", "")
	for _, c := range []struct {
		args   string
		status int
		want   string
	}{
		{"nothing", 2, `matches "nothing"`},
		{"(", 2, "missing closing"},
		{"--rounds 0", 2, "at least 1"},
		{"--turn 0s", 2, "a positive time"},
		{"matmul --device vulkan:0", 2, "no row for --device vulkan:0"},
		{"add-4", 1, "pass --alone"},
		{"--alone gpt2/decode --model " + t.TempDir(), 1, "could not measure gpt2/decode"},
	} {
		if status, _, stderr := call(t, strings.SplitN(c.args, " ", 4)...); status != c.status || !strings.Contains(stderr, c.want) {
			t.Errorf("%s: status %d, %s", c.args, status, stderr)
		}
	}
}

func TestJSONIsAloneOnStandardOutput(t *testing.T) {
	status, stdout, stderr := call(t, "add-4$", "--alone", "--json", "--rounds", "2", "--threads", "1")
	var got report
	if err := json.Unmarshal([]byte(stdout), &got); status != 0 || err != nil {
		t.Fatalf("status %d, %v\n%s", status, err, stderr)
	}
	if got.Threads != 1 || len(got.Results) != 1 || len(got.Results[0].Contenders[0].Rounds) != 2 {
		t.Errorf("got %s", stdout)
	}
}

func emulate(t *testing.T) {
	if driver.Lookup("emulated") == nil {
		if err := driver.Register("emulated", emulator.New(emulator.Subgroup32()).Backend()); err != nil {
			t.Fatal(err)
		}
	}
}

func TestAnEmulatedDeviceIsNotPassedOffAsAGPU(t *testing.T) {
	emulate(t)
	status, stdout, stderr := call(t, "--device", "emulated:0", "--rounds", "1", "per-launch")
	if status != 0 || !strings.Contains(stdout, "This is not a GPU") || !strings.Contains(stdout, "host-time-per-launch") {
		t.Errorf("status %d\n%s%s", status, stdout, stderr)
	}
}

func open(t *testing.T, o options) *session {
	s := &session{options: o}
	t.Cleanup(s.close)
	if err := s.open(t.Context()); err != nil {
		t.Fatal(err)
	}
	return s
}

func TestPeersAreTimedOnlyOnTheSameWork(t *testing.T) {
	t.Setenv("OPENBLAS_CORETYPE", "Nehalem")
	// llama.cpp takes minutes to build, so its rows are tried only where it has been built.
	rows := slices.DeleteFunc(slices.Clone(hostRows), func(r row) bool {
		return slices.Contains(r.work.peers, llamaCpp) && os.Getenv("INGOT_LLAMA_CPP_PYTHON") == ""
	})
	s := open(t, options{python: testenv.Python(t), threads: 1, rounds: 1, turn: time.Millisecond, rows: rows, model: "distilbert/distilgpt2"})
	for _, p := range s.peers {
		if strings.Contains(p.version, "Nehalem") {
			t.Errorf("%s was held to old kernels: %s", p.name, p.version)
		}
	}
	t.Run("the same", func(t *testing.T) {
		if got := s.measure(t.Context(), row{work: matmul(3, 5, 7)}); len(got.Contenders) != 3 {
			t.Errorf("got %+v", got)
		}
	})
	t.Run("nearly the same", func(t *testing.T) {
		got := s.measure(t.Context(), row{work: sweep(unary(ops.GeluTanh), "F.gelu(a)", vector)})
		if !strings.Contains(got.Error, "result differs") {
			t.Errorf("got %+v", got)
		}
	})
	t.Run("an error in Python", func(t *testing.T) {
		if got := s.measure(t.Context(), row{work: sweep(unary(ops.Exp), "a.exq()", vector)}); !strings.Contains(got.Error, "AttributeError") {
			t.Errorf("got %+v", got)
		}
	})
	for _, r := range rows {
		if testing.Short() || r.work.peers == nil {
			continue
		}
		t.Run(r.name, func(t *testing.T) {
			if family, _, _ := strings.Cut(r.name, "/"); slices.Contains([]string{"gpt2", "smollm2", "minilm"}, family) {
				testenv.Models(t)
			}
			defer s.endRow()
			if contenders, err := r.work.prepare(t.Context(), s); err != nil || len(contenders) != 1+len(r.work.peers) {
				t.Errorf("%d contenders, %v", len(contenders), err)
			}
		})
	}
}

func TestPeakMemoryIsMeasuredAgainstTheParametersAlone(t *testing.T) {
	testenv.Models(t)
	got := open(t, options{threads: 2, model: "distilbert/distilgpt2"}).measure(t.Context(), row{work: peakMemory(2)})
	if got.Error != "" {
		t.Fatal(got.Error)
	}
	const parameters = 81_912_576 // as transformers counts them
	if weights := got.Contenders[1].Median * (1 << 20); weights != 4*parameters {
		t.Errorf("the weights have %.0f bytes", weights)
	}
	if got.Ratio.Median < 0.9 { // only unused positions need never be read
		t.Errorf("the peak is %.2f of the weights", got.Ratio.Median)
	}
}

func TestAMeanNeedsAllOfItsRows(t *testing.T) {
	ratio := func(name string, rounds ...float64) result {
		return result{Row: name, Ratio: new(summarize(torch, rounds))}
	}
	rows := []row{{name: "matmul/a"}, {name: "matmul/b"}, {name: "other"}}
	results := []result{ratio("matmul/a", 0.25, 2, 1), ratio("other", 9, 9, 9), ratio("matmul/b", 1, 8, 1)}
	got, ok := means[0].of(rows, results)
	if rounds := got.Contenders[0].Rounds; !ok || math.Abs(rounds[0]-0.5)+math.Abs(rounds[1]-4) > 1e-12 || got.Verdict != "missed" {
		t.Errorf("got %+v", got)
	}
	if got, ok := means[0].of(rows, results[:2]); ok {
		t.Errorf("got %+v from one row of two", got)
	}
}

func TestTheChartShowsTimesAsSpeedsAndNamesAsText(t *testing.T) {
	r := report{Processor: "<a&b>", Results: []result{
		{Row: "time", Ratio: &series{Name: torch, Median: 0.25}, AtMost: 0.2},
		{Row: "rate", Ratio: &series{Name: llamaCpp, Median: 1.5}, AtLeast: 1.1},
		{Row: "no peer", Ratio: &series{Name: "one thread", Median: 1}, AtLeast: 1},
	}}
	if got, want := bars(r.Results), []bar{{"time (PyTorch)", 4, 5}, {"rate (llama.cpp)", 1.5, 1.1}}; !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
	var svg struct {
		Texts []string `xml:"text"`
	}
	if err := xml.Unmarshal(r.chart(), &svg); err != nil || !strings.Contains(svg.Texts[0], r.Processor) || bytes.Contains(r.chart(), []byte("%!")) {
		t.Errorf("%v in\n%s", err, r.chart())
	}
}

func TestADeviceFacesPyTorchOnTheSameWork(t *testing.T) {
	t.Setenv("INGOT_PYTHON", testenv.Python(t))
	emulate(t)
	status, stdout, stderr := call(t, "--device", "emulated:0", "--torch-device", "cpu", "--rounds", "1", "--turn", "1ms", "add-4$")
	if status != 0 || !regexp.MustCompile(`add-4 .*×.* PyTorch \d`).MatchString(stdout) {
		t.Errorf("status %d\n%s%s", status, stdout, stderr)
	}
}

func TestWorkOnTheHostIsNotPassedOffAsADevices(t *testing.T) {
	emulate(t)
	o, err := parse([]string{"--device", "emulated:0", "--alone"})
	if err != nil {
		t.Fatal(err)
	}
	onTheHost := unary(func(*tensor.Tensor) (*tensor.Tensor, error) { return ops.Ones(tensor.CPU, tensor.F32, 4) })
	if got := open(t, o).measure(t.Context(), row{work: sweep(onTheHost, "a", []int{4})}); !strings.Contains(got.Error, "does not measure emulated:0") {
		t.Errorf("got %+v", got)
	}
}

func TestTenfoldRowsAreComparedPerUnitOfWork(t *testing.T) {
	s := open(t, options{rounds: 1})
	for u, want := range map[unit]float64{gflops: 0.5, mebibytes: 2} {
		// Ten times the size is a hundred times the operations, and each of its figures is twice as bad as it should be.
		w := tenfold(func(n int) work {
			cost := map[unit]map[int]float64{gflops: {1: 1, 10: 200}, mebibytes: {1: 1, 10: 20}}[u][n]
			return work{unit: u, amount: float64(n * n), prepare: func(context.Context, *session) ([]contender, error) {
				return []contender{scripted("ingot", new(string), cost, cost)}, nil
			}}
		})
		if got := s.measure(t.Context(), row{work: w}); got.Ratio == nil || math.Abs(got.Ratio.Median-want) > 1e-12 {
			t.Errorf("%s: got %+v, want a ratio of %v", u.name, got, want)
		}
	}
}

// The end of a row waits for its busy process, so this also shows that none is left running.
func TestThePoolIsMeasuredInACrowdAndBesideABusyCore(t *testing.T) {
	s := open(t, options{threads: 2, rounds: 1, turn: time.Millisecond})
	for rival, w := range map[string]work{"one caller": crowd(layers(1, 8, 8, 1)), "one thread": besideABusyCore(layers(1, 8, 8, 1))} {
		if got := s.measure(t.Context(), row{work: w}); got.Ratio == nil || got.Ratio.Name != rival || !(got.Ratio.Median > 0) {
			t.Errorf("got %+v, want a ratio to %s", got, rival)
		}
	}
}
