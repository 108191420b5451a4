package diff

import (
	"strings"
	"testing"

	"github.com/ingot/ingot/qualification/receipt"
	"github.com/ingot/ingot/qualification/receipt/internal/sample"
	"github.com/ingot/ingot/tensor/driver"
)

type change = func(*receipt.Receipt)

func exp(f func(*receipt.Result)) change {
	return func(r *receipt.Receipt) { f(&r.Workloads[0].Results[0]) }
}

// taking gives read/f32, whose median was 1 s and whose 90th percentile 1.1 s, other times.
func taking(fastest, median float64) change {
	return func(r *receipt.Receipt) {
		t := r.Workloads[1].Results[0].Timing
		t.Min, t.Median, t.P90, t.Rate = fastest, median, 1.1*median, t.Rate/median
	}
}

func loaded(load float64, times change) change {
	return func(r *receipt.Receipt) {
		times(r)
		r.Workloads[1].Results[0].Timing.Load = load
	}
}

func TestAChangeThatLoadExplainsIsNotedAndNotCounted(t *testing.T) {
	quiet, busy := sample.Receipt(t), sample.Receipt(t, loaded(0.5, taking(2, 2.2)))
	for _, c := range []*Comparison{Compare(quiet, busy), Compare(busy, quiet)} {
		if len(c.Regressions)+len(c.Improvements) > 0 || len(c.Notes) != 1 || !strings.Contains(c.Notes[0], "50%") {
			t.Errorf("got %+v", c)
		}
	}
	if c := Compare(busy, sample.Receipt(t, loaded(0.5, taking(4, 4.4)))); len(c.Regressions) != 1 {
		t.Errorf("half the speed under the same load: got %+v", c)
	}
}

func TestEachRegressionIsFoundAndNoiseIsNot(t *testing.T) {
	for name, c := range map[string]struct {
		change change
		want   Kind
	}{
		"the same":            {func(*receipt.Receipt) {}, ""},
		"a little more error": {exp(func(r *receipt.Result) { r.MaxError, r.Used = 2.5e-7, 0.25 }), ""},
		"a disturbed run":     {taking(1, 2), ""},
		"a busy machine":      {loaded(0.5, taking(2, 2.2)), ""},
		"more than its load":  {loaded(0.2, taking(2, 2.2)), Speed},
		"slower code":         {taking(1.2, 1.25), Speed},
		"no timing":           {func(r *receipt.Receipt) { r.Workloads[1].Results[0].Timing = nil }, Speed},
		"twice the error":     {exp(func(r *receipt.Result) { r.MaxError, r.Used = 4e-7, 0.4 }), Error},
		"a wider tolerance":   {exp(func(r *receipt.Result) { r.Rel, r.Used = 1e-5, 0.02 }), Error},
		"an excused fallback": {exp(func(r *receipt.Result) { r.Fallbacks, r.Excused = 1, 1 }), Counter},
		"a declared copy":     {exp(func(r *receipt.Result) { r.Copies, r.WantCopies = 1, 1 }), Counter},
		"a leak":              {exp(func(r *receipt.Result) { r.Leaked = 4 }), Counter},
		"more memory":         {exp(func(r *receipt.Result) { r.Peak = 2 << 20 }), Counter},
		"a skip":              {exp(func(r *receipt.Result) { r.Status = receipt.Skip }), Status},
		"a false pass":        {exp(func(r *receipt.Result) { r.Used = 2 }), Status},
		"a lost case":         {exp(func(r *receipt.Result) { r.Case = "Other" }), Gone},
		"a lost workload":     {func(r *receipt.Receipt) { r.Workloads = r.Workloads[:1] }, Gone},
	} {
		got := Compare(sample.Receipt(t), sample.Receipt(t, c.change)).Regressions
		if c.want == "" && len(got) > 0 || c.want != "" && (len(got) != 1 || got[0].Kind != c.want) {
			t.Errorf("%s: got %v, want %q", name, got, c.want)
		}
	}
	if c := Compare(sample.Receipt(t), sample.Receipt(t, taking(0.45, 0.5))); len(c.Regressions) > 0 || len(c.Improvements) != 1 || c.Improvements[0].Detail != "777 → 1,554 GB/s (+100%)" {
		t.Errorf("twice the speed: got %+v", c)
	}
}

func TestSpeedsAreComparedOnlyOnTheSameHardwareAndWork(t *testing.T) {
	software := func(r *receipt.Receipt) { r.Device.Kind = driver.Software }
	for i, pair := range [][2]*receipt.Receipt{
		{sample.Receipt(t, software), sample.Receipt(t, software, taking(5, 5))},
		{sample.Receipt(t), sample.Receipt(t, taking(5, 5), func(r *receipt.Receipt) { r.Device.Name = "Other" })},
		{sample.Receipt(t), sample.Receipt(t, taking(5, 5), func(r *receipt.Receipt) { r.Workloads[1].Rules.Parameters = map[string]any{"n": 1.0} })},
	} {
		var out strings.Builder
		Compare(pair[0], pair[1]).WriteText(&out)
		if text := out.String(); strings.Contains(text, "GB/s") || !strings.Contains(text, "are not compared") {
			t.Errorf("pair %d:\n%s", i, text)
		}
	}
}

func TestTextCannotSteerTheTerminal(t *testing.T) {
	var out strings.Builder
	Compare(sample.Receipt(t), sample.Receipt(t, sample.Poison)).WriteText(&out)
	if text := out.String(); strings.ContainsAny(text, sample.Unsafe) || strings.Contains(text, "\nPASS") || !strings.Contains(text, "new, and </svg>") {
		t.Errorf("%q", text)
	}
}
