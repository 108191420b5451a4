// Package diff finds what got worse, and what got better, between two receipts.
package diff

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/ingot/ingot/qualification/receipt"
	"github.com/ingot/ingot/qualification/receipt/internal/figure"
	"github.com/ingot/ingot/tensor/driver"
)

// A Comparison is how one receipt differs from an earlier one.
type Comparison struct {
	Regressions  []Change `json:"regressions"`
	Improvements []Change `json:"improvements"`
	// Notes say how the runs differ otherwise, and what was not compared.
	Notes  []string `json:"notes"`
	Shared int      `json:"shared"` // How many cases are in both.
	Added  int      `json:"added"`  // How many are only in the later.
}

// A Change is one difference in one case, or in a whole workload.
type Change struct {
	Kind     Kind   `json:"kind"`
	Workload string `json:"workload"`
	Case     string `json:"case,omitempty"`
	Detail   string `json:"detail"`
}

// A Kind is what changed.
type Kind string

// The kinds, gravest first.
const (
	Status  Kind = "status"
	Gone    Kind = "gone"
	Error   Kind = "error"
	Counter Kind = "counter"
	Speed   Kind = "speed"
)

// What counts as a change. Below these, two runs of one build may differ.
const (
	errorFactor, errorShare = 1.5, 0.1     // An error grows by half, to at least a tenth of its tolerance.
	toleranceFactor         = 1.01         // Receipts round it.
	peakFactor, peakBytes   = 1.1, 1 << 20 // Peak memory grows by a tenth, and by 1 MiB.
	speedFactor, fewest     = 1.05, 3      // See slower.
	leastLoad               = 0.1          // See loadExplains.
)

// Compare returns the changes from before to after. Speeds are compared only on
// the same hardware, and between workloads with the same parameters.
func Compare(before, after *receipt.Receipt) *Comparison {
	c := &Comparison{Regressions: []Change{}, Improvements: []Change{}, Notes: []string{}}
	timed := c.compareRuns(before, after)
	for _, old := range before.Workloads {
		if find(after, old.Name) == nil {
			c.Regressions = append(c.Regressions, Change{Gone, old.Name, "", fmt.Sprintf("the workload and its %d cases did not run", len(old.Results))})
		}
	}
	for _, now := range after.Workloads {
		old := cmp.Or(find(before, now.Name), &receipt.Workload{Rules: now.Rules})
		sameWork := reflect.DeepEqual(old.Rules.Parameters, now.Rules.Parameters)
		if !sameWork {
			c.notef("%s has other parameters, so its speeds are not compared.", now.Name)
		} else if !reflect.DeepEqual(old.Rules, now.Rules) {
			c.notef("%s ran under other rules.", now.Name)
		}
		for _, problem := range now.Problems {
			if !slices.Contains(old.Problems, problem) {
				c.Regressions = append(c.Regressions, Change{Status, now.Name, "", problem})
			}
		}
		c.compareCases(now.Name, judged(before, old), judged(after, &now), timed && sameWork)
	}
	if status, _ := after.Verdict(); status != receipt.Pass {
		c.notef("The later receipt fails.")
	}
	order := []Kind{Status, Gone, Error, Counter, Speed}
	for _, list := range [][]Change{c.Regressions, c.Improvements} {
		slices.SortStableFunc(list, func(a, b Change) int { return slices.Index(order, a.Kind) - slices.Index(order, b.Kind) })
	}
	return c
}

func (c *Comparison) notef(format string, args ...any) {
	c.Notes = append(c.Notes, fmt.Sprintf(format, args...))
}

// compareRuns notes how the circumstances differ, and reports whether speeds can be compared.
func (c *Comparison) compareRuns(before, after *receipt.Receipt) (timed bool) {
	a, b := before.Device, after.Device
	for _, field := range [][3]string{
		{"build", before.Source.String(), after.Source.String()},
		{"system", before.OS + "/" + before.Arch, after.OS + "/" + after.Arch},
		{"device", a.Backend + " " + a.Name, b.Backend + " " + b.Name},
		{"driver", a.Driver, b.Driver},
		{"depth", before.Depth, after.Depth},
		{"filter", before.Filter, after.Filter},
	} {
		if field[1] != field[2] {
			c.notef("The %s was %q, and is %q.", field[0], field[1], field[2])
		}
	}
	if !maps.Equal(before.Switches, after.Switches) {
		c.notef("The switches were %s, and are %s.", switches(before), switches(after))
	}
	for _, p := range b.FastPaths {
		if p.Refused != "" && !slices.Contains(a.FastPaths, p) {
			c.notef("The %s path %s is now refused: %s", p.Kind, p.Name, p.Refused)
		}
	}
	switch {
	case a.Kind != driver.Hardware || b.Kind != driver.Hardware:
		c.notef("Speeds are not compared: only those of hardware mean anything, and the devices are %s and %s.", a.Kind, b.Kind)
	case a.Backend != b.Backend || a.Name != b.Name:
		c.notef("Speeds are not compared, since the devices differ.")
	default:
		return true
	}
	return false
}

func switches(r *receipt.Receipt) string {
	var settings []string
	for _, name := range slices.Sorted(maps.Keys(r.Switches)) {
		settings = append(settings, name+"="+r.Switches[name])
	}
	return cmp.Or(strings.Join(settings, " "), "none")
}

func find(r *receipt.Receipt, name string) *receipt.Workload {
	if i := slices.IndexFunc(r.Workloads, func(w receipt.Workload) bool { return w.Name == name }); i >= 0 {
		return &r.Workloads[i]
	}
	return nil
}

func judged(r *receipt.Receipt, w *receipt.Workload) (results []receipt.Result) {
	for _, result := range w.Results {
		results = append(results, w.Rules.Judge(r.Device, result))
	}
	return results
}

func (c *Comparison) compareCases(workload string, before, after []receipt.Result, timed bool) {
	unmatched := make(map[string]*receipt.Result, len(before))
	for i := range before {
		unmatched[before[i].Case] = &before[i]
	}
	for _, now := range after {
		record := func(worse, better bool, kind Kind, format string, args ...any) {
			if worse {
				c.Regressions = append(c.Regressions, Change{kind, workload, now.Case, fmt.Sprintf(format, args...)})
			} else if better {
				c.Improvements = append(c.Improvements, Change{kind, workload, now.Case, fmt.Sprintf(format, args...)})
			}
		}
		old, passes := unmatched[now.Case], now.Status == receipt.Pass
		if old == nil {
			c.Added++
			record(!passes, false, Status, "new, and %s: %s", now.Status, now.Reason)
			continue
		}
		delete(unmatched, now.Case)
		c.Shared++
		if passed := old.Status == receipt.Pass; !passed || !passes { // A case that stopped early has only some of its measurements.
			record(passed, false, Status, "pass → %s: %s", now.Status, now.Reason)
			record(false, passes, Status, "%s → pass", old.Status)
			continue
		}
		record(lessExact(old, &now), lessExact(&now, old), Error, "%.3g → %.3g (%.0f%% → %.0f%% of the tolerance)", old.MaxError, now.MaxError, 100*old.Used, 100*now.Used)
		record(now.Abs > toleranceFactor*old.Abs || now.Rel > toleranceFactor*old.Rel, false, Error,
			"the tolerance widened: abs %.3g → %.3g, rel %.3g → %.3g", old.Abs, now.Abs, old.Rel, now.Rel)
		record(now.Fallbacks > old.Fallbacks, now.Fallbacks < old.Fallbacks, Counter, "%d → %d host fallbacks", old.Fallbacks, now.Fallbacks)
		record(now.Copies > old.Copies, now.Copies < old.Copies, Counter, "%d → %d layout copies", old.Copies, now.Copies)
		record(now.Leaked > max(old.Leaked, 0), max(now.Leaked, 0) < old.Leaked, Counter, "%d → %d bytes leaked", old.Leaked, now.Leaked)
		record(larger(old.Peak, now.Peak), larger(now.Peak, old.Peak), Counter, "%d → %d bytes at the peak", old.Peak, now.Peak)
		switch a, b := old.Timing, now.Timing; {
		case !timed || a == nil:
		case b == nil || a.Unit != b.Unit:
			record(true, false, Speed, "it no longer measures %s", a.Unit)
		case min(a.Samples, b.Samples) < fewest || min(a.Rate, b.Rate, a.Min, b.Min) <= 0:
			c.notef("%s: %s has too few samples to tell a change of speed from noise.", workload, now.Case)
		case slower(a, b) && loadExplains(a, b), slower(b, a) && loadExplains(b, a):
			c.notef("%s %s: %s is not counted, since other work took %.0f%% and then %.0f%% of the processors; time it on a quiet machine.",
				workload, now.Case, speeds(a, b), 100*a.Load, 100*b.Load)
		default:
			record(slower(a, b), slower(b, a), Speed, "%s", speeds(a, b))
		}
	}
	for _, old := range before {
		if unmatched[old.Case] != nil {
			c.Regressions = append(c.Regressions, Change{Gone, workload, old.Case, "it did not run"})
		}
	}
}

func lessExact(a, b *receipt.Result) bool {
	return b.Used >= errorShare && (b.MaxError > errorFactor*a.MaxError || b.Used > errorFactor*a.Used)
}

func larger(a, b int64) bool { return float64(b) > peakFactor*float64(a) && b-a >= peakBytes }

// slower reports whether b's median is 5% worse than a's, and even its best sample
// is worse than nine in ten of a's. Other work on a machine shortens no sample,
// so a run that was disturbed now and then keeps its best, and slower code does not.
func slower(a, b *receipt.Timing) bool {
	rateAt := func(t *receipt.Timing, seconds float64) float64 { return t.Rate * t.Median / seconds }
	return a.Rate > speedFactor*b.Rate && rateAt(b, b.Min) < rateAt(a, a.P90)
}

// loadExplains reports whether b's machine was enough busier than a's to account for
// its lower rate. Work that is split among threads waits for the last of them, so it
// loses more than the load: one rival on two cores takes a quarter, and halves the speed.
func loadExplains(a, b *receipt.Timing) bool {
	left := (1 - b.Load) / (1 - a.Load)
	return b.Load-a.Load >= leastLoad && speedFactor*b.Rate >= a.Rate*left*left*left
}

func speeds(a, b *receipt.Timing) string {
	return fmt.Sprintf("%s → %s %s (%+.0f%%)", figure.Of(a.Rate), figure.Of(b.Rate), a.Unit, 100*(b.Rate/a.Rate-1))
}
