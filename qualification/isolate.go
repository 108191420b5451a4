package qualification

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ingot/ingot/qualification/internal/child"
	"github.com/ingot/ingot/qualification/internal/kernelbudget"
	"github.com/ingot/ingot/qualification/internal/scrub"
	"github.com/ingot/ingot/qualification/receipt"
	"github.com/ingot/ingot/tensor"
)

// Main lets this program be its own child process, in which a driver's crash or
// hang is only a failed case. Call it first in main, or in TestMain. In a child
// it never returns, and otherwise it returns at once.
//
// Workloads returns those that may run in a child, along with any that name one
// of them as their suite. It is called only when needed, and may be nil. A child
// has the backends that were registered before Main, and none of the parent's state.
func Main(workloads func() []Workload) {
	suites = workloads
	child.Main()
}

var suites func() []Workload

func isolableSuites() map[string]bool {
	names := map[string]bool{}
	if child.Available() && suites != nil {
		for _, w := range suites() {
			names[w.suite()] = true
		}
	}
	return names
}

// An assignment asks a child for a workload's cases, from the one at an index on.
type assignment struct {
	Device                  tensor.Device
	Suite, Argument, Filter string
	Rules                   receipt.Rules
	Depth                   Depth
	Names                   string // Their fingerprint.
	From                    int
	Untimed                 bool
}

// A report has the device when it has been opened, and then each attempt. The
// device comes again with an attempt that changed what is known of it.
type report struct {
	Device  *receipt.Device `json:",omitempty"`
	Attempt attempt
	Last    bool // The child ends after this case, and another is to take the next.
}

var casesJob = child.Define("cases", serveCases)

func serveCases(ctx context.Context, a assignment, send func(report)) error {
	known := suites()
	i := slices.IndexFunc(known, func(w Workload) bool { return w.suite() == a.Suite })
	if i < 0 {
		return fmt.Errorf("qualification: a child has no suite %q; give Main the same workloads in every process", a.Suite)
	}
	w := known[i]
	w.Rules, w.Argument = a.Rules, a.Argument
	cases, err := w.list(a.Depth, a.Filter)
	if err != nil {
		return err
	}
	if fingerprint(cases) != a.Names {
		return fmt.Errorf("qualification: a child finds other cases in %q; they must depend only on the depth, parameters and argument", a.Suite)
	}
	info, err := a.Device.Info()
	if err != nil {
		return err
	}
	seen := inspect(info)
	send(report{Device: &seen})
	e := examiner{device: info, rules: &w.Rules, alone: true, untimed: a.Untimed}
	for _, c := range cases[a.From:] {
		r := report{Attempt: e.try(ctx, c)}
		if now := inspect(info); !slices.Equal(now.FastPaths, seen.FastPaths) {
			seen, r.Device = now, &now
		}
		r.Last = kernelbudget.Spent(a.Device)
		if send(r); r.Last {
			break
		}
	}
	return nil
}

func fingerprint(cases []Case) string {
	h := sha256.New()
	for _, c := range cases {
		fmt.Fprintf(h, "%q", c.Name)
	}
	return fmt.Sprintf("%x", h.Sum(nil))
}

// The limits of a workload that declares none.
const (
	defaultCaseSeconds = 120
	defaultMemoryMiB   = 8 << 10
	// leastOpening is for starting a child and its driver, however short the cases are.
	leastOpening = 30 * time.Second
)

// A toll counts the children that have died, so that a hopeless device is given up.
type toll struct {
	deaths, inARow, hangs int
	givenUp               string // Why.
}

const (
	maxFamilyDeaths = 3 // Among cases with the same first element, such as one operation's.
	maxDeathsInARow = 3 * maxFamilyDeaths
	maxDeaths       = 60
	maxHangs        = 5 // Each costs a whole time limit.
)

func (t *toll) count(cause receipt.Cause) {
	t.deaths++
	t.inARow++
	if cause == receipt.Hang {
		t.hangs++
	}
	if t.inARow >= maxDeathsInARow || t.deaths >= maxDeaths || t.hangs >= maxHangs {
		t.givenUp = fmt.Sprintf("the device was given up after %d crashes and %d hangs", t.deaths-t.hangs, t.hangs)
	}
}

// isolated runs p in a child, and in a new one after each that dies or has built its fill of kernels.
func (r *runner) isolated(ctx context.Context, p *plan) error {
	family := func(i int) string {
		first, _, _ := strings.Cut(p.cases[i].Name, "/")
		return first
	}
	skip := func(why string) {
		r.note(p, attempt{Result: receipt.Result{Status: receipt.Skip, Reason: "not run: " + why}})
	}
	deaths := map[string]int{}
	for r.givenUp == "" {
		died, err := r.supervise(ctx, p)
		if !died && (err != nil || p.done() == len(p.cases)) {
			return err
		} else if !died {
			continue
		}
		last := family(max(p.done()-1, 0))
		deaths[last]++
		for p.done() < len(p.cases) && family(p.done()) == last && deaths[last] >= maxFamilyDeaths {
			skip(fmt.Sprintf("%d cases of %s had ended their process", deaths[last], last))
		}
		if p.done() == len(p.cases) {
			break
		}
	}
	for p.done() < len(p.cases) {
		skip(r.givenUp)
	}
	return nil
}

// supervise starts a child at p's next case, and follows it to its last case or to the case that it dies in.
func (r *runner) supervise(ctx context.Context, p *plan) (died bool, err error) {
	limits := p.Rules.Limits
	process, err := casesJob.Start(assignment{r.device, p.suite(), p.Argument, r.Case, p.Rules, r.Depth, fingerprint(p.cases), p.done(), r.Untimed}, limits.MemoryMiB<<20)
	if err != nil {
		return false, fmt.Errorf("qualification: %w", err)
	}
	defer process.Close()
	timeout := time.Duration(limits.CaseSeconds * float64(time.Second))

	opened, err := process.Next(ctx, max(timeout, leastOpening))
	if err != nil {
		// A device that is not there has no verdict. One that was there, and is gone, has failed.
		if ctx.Err() != nil || len(p.cases) == 0 || !child.Died(err) && r.receipt.Device.Kind == receipt.Unopened {
			return false, err
		}
		r.note(p, death(fmt.Errorf("opening the device: %w", err), process.Log()))
		r.givenUp = "the device could not be opened"
		return true, nil
	}
	r.identify(*opened.Device)

	for p.done() < len(p.cases) {
		start := time.Now()
		next, err := process.Next(ctx, timeout)
		a := next.Attempt
		switch {
		case ctx.Err() != nil:
			return false, ctx.Err()
		case err != nil:
			a = death(err, process.Log())
			a.Time = time.Since(start)
		case a.Result.Status != receipt.Pass:
			a.Result.Log = process.Log()
		}
		if next.Device != nil {
			r.identify(*next.Device)
		}
		if r.note(p, a); a.Lost {
			r.count(a.Result.Cause)
			return true, nil
		}
		if r.inARow = 0; next.Last {
			break
		}
	}
	return false, nil
}

func death(err error, log string) attempt {
	cause := receipt.Crash
	switch {
	case errors.Is(err, child.ErrHang):
		cause = receipt.Hang
	case errors.Is(err, child.ErrMemory):
		cause = receipt.Memory
	}
	return attempt{Result: receipt.Result{Status: receipt.Fail, Cause: cause, Reason: scrub.Text(err.Error()), Log: log}, Lost: true}
}
