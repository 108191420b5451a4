package receipt

import (
	"cmp"
	"time"
)

// A Summary adds up a workload's results. It is not in the file.
type Summary struct {
	Name string
	Tally
	Time, CompileTime time.Duration
	Failures          []Result // All that did not pass.
	Groups            []Group
}

// A Group is the cases of one operation and dtype, or of some other pair of leading names.
type Group struct {
	Name string
	Tally
}

// A Tally adds up cases.
type Tally struct {
	Cases       int
	Failed      int // All that did not pass.
	Unsupported int // Among those.
	Measurements
}

// Summary adds up w's results by their statuses as written.
func (w *Workload) Summary() Summary {
	s, groups := Summary{Name: w.Name}, map[string]int{}
	for _, r := range w.Results {
		if r.Status != Pass {
			s.Failures = append(s.Failures, r)
		}
		group := leading(r.Case, 2)
		if _, seen := groups[group]; !seen {
			groups[group] = len(s.Groups)
			s.Groups = append(s.Groups, Group{Name: group})
		}
		s.Groups[groups[group]].count(r)
		s.count(r)
	}
	s.Abs, s.Rel = 0, 0 // A tolerance belongs to a group.
	s.Time, s.CompileTime = total(w.Micros), total(w.CompileMicros)
	return s
}

func total(micros []int64) (sum time.Duration) {
	for _, n := range micros {
		sum += time.Duration(n) * time.Microsecond
	}
	return sum
}

func (t *Tally) count(r Result) {
	t.Cases++
	if r.Status != Pass {
		t.Failed++
	}
	if r.Status == Unsupported {
		t.Unsupported++
	}
	t.Abs, t.Rel = max(t.Abs, r.Abs), max(t.Rel, r.Rel)
	t.MaxError, t.Used, t.Peak = max(t.MaxError, r.MaxError), max(t.Used, r.Used), max(t.Peak, r.Peak)
	t.Fallbacks += r.Fallbacks
	t.Excused += r.Excused
	t.Copies += r.Copies
	t.WantCopies += r.WantCopies
	t.Leaked += r.Leaked
	t.Lacks = cmp.Or(r.Lacks, t.Lacks)
}
