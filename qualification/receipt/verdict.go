package receipt

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/ingot/ingot/qualification/receipt/internal/figure"
	"github.com/ingot/ingot/tensor/driver"
)

// A Finding is one reason why a receipt fails.
type Finding struct {
	Workload, Case string // Empty where it concerns the whole.
	Reason         string
}

func (f Finding) String() string {
	text := f.Reason
	for _, name := range []string{f.Case, f.Workload} {
		if name != "" {
			text = name + ": " + text
		}
	}
	return text
}

// Verdict recomputes the receipt's status from its rules and measurements. It
// is Pass if there are no findings. Whether the receipt is bound, complete and
// from hardware is for the caller to ask.
func (r *Receipt) Verdict() (Status, []Finding) {
	var findings []Finding
	if len(r.Workloads) == 0 {
		findings = append(findings, Finding{Reason: "no workload ran"})
	}
	for i := range r.Workloads {
		findings = append(findings, r.findings(&r.Workloads[i])...)
	}
	if len(findings) > 0 {
		return Fail, findings
	}
	return Pass, nil
}

// Err returns nil if the verdict is Pass, and otherwise the first findings, each with its command.
func (r *Receipt) Err() error {
	_, findings := r.Verdict()
	var list []error
	for _, f := range findings[:min(len(findings), shownFailures)] {
		list = append(list, fmt.Errorf("%s: %v%s", r.Device.ID, f, r.rerun(f)))
	}
	if more := len(findings) - shownFailures; more > 0 {
		list = append(list, fmt.Errorf("and %d more", more))
	}
	return errors.Join(list...)
}

func (r *Receipt) rerun(f Finding) string {
	for _, w := range r.Workloads {
		for _, result := range w.Results {
			if w.Name == f.Workload && result.Case == f.Case && result.Rerun != "" {
				return "\n    " + result.Rerun
			}
		}
	}
	return ""
}

func (r *Receipt) findings(w *Workload) (findings []Finding) {
	for _, problem := range r.problems(w) {
		findings = append(findings, Finding{Workload: w.Name, Reason: problem})
	}
	for _, result := range w.Results {
		if result = w.Rules.Judge(r.Device, result); result.Status != Pass {
			findings = append(findings, Finding{w.Name, result.Case, cmp.Or(result.Reason, string(result.Status))})
		}
	}
	return findings
}

// problems returns what is wrong with w's list of cases.
func (r *Receipt) problems(w *Workload) (problems []string) {
	switch n := len(w.Results); {
	case n == 0:
		problems = append(problems, "no case ran")
	case n != w.Planned:
		problems = append(problems, fmt.Sprintf("there are results for %d of %d cases", n, w.Planned))
	}
	if r.Filter != "" {
		return problems
	}
	has := func(pattern string) bool {
		return slices.ContainsFunc(w.Results, func(result Result) bool { return Match(pattern, result.Case) })
	}
	for _, pattern := range slices.Concat(w.Rules.Cases, w.Rules.Required) {
		if problem := fmt.Sprintf("the required case %q is missing", pattern); !has(pattern) && !slices.Contains(problems, problem) {
			problems = append(problems, problem)
		}
	}
	for _, floor := range w.Rules.Floors {
		if !has(floor.Case) {
			problems = append(problems, fmt.Sprintf("the case %q has a speed floor, but is missing", floor.Case))
		}
	}
	return problems
}

// Judge returns result, failed if it says that it passed but its measurements break the rules.
func (rules *Rules) Judge(device Device, result Result) Result {
	if result.Status == Pass {
		if cause, reason := rules.breach(device, &result); cause != "" {
			result.Status, result.Cause, result.Reason = Fail, cause, reason
		}
	}
	return result
}

func (rules *Rules) breach(device Device, r *Result) (Cause, string) {
	budget, share := rules.Budget, min(cmp.Or(rules.Tolerance.Share, 1), 1)
	switch {
	case r.Used > share:
		return Wrong, fmt.Sprintf("an error took %.3g of its tolerance, and the workload allows %.3g", r.Used, share)
	case r.MaxError > 0 && r.Abs == 0 && r.Rel == 0:
		return Wrong, fmt.Sprintf("an error of %.3g, where the result must be exact", r.MaxError)
	case r.Fallbacks > r.Excused && r.Fallbacks-r.Excused > budget.Fallbacks:
		return Fallback, fmt.Sprintf("%d host fallbacks, where the device's capabilities excuse %d%s", r.Fallbacks, r.Excused, beyond(budget.Fallbacks))
	case r.Copies < r.WantCopies || r.Copies-r.WantCopies > budget.Copies:
		return Copy, fmt.Sprintf("%d layout copies, want %d%s", r.Copies, r.WantCopies, beyond(budget.Copies))
	case budget.LeakedBytes != nil && r.Leaked > *budget.LeakedBytes:
		return Leak, fmt.Sprintf("%d bytes were never released, and the budget is %d", r.Leaked, *budget.LeakedBytes)
	case budget.PeakBytes != nil && r.Peak > *budget.PeakBytes:
		return Memory, fmt.Sprintf("%d bytes were in use at once, and the budget is %d", r.Peak, *budget.PeakBytes)
	}
	for _, floor := range rules.Floors {
		switch {
		case device.Kind != driver.Hardware || floor.Backend != "" && floor.Backend != device.Backend || !Match(floor.Case, r.Case):
		case r.Timing == nil:
			return Slow, fmt.Sprintf("the floor is %s %s, but the case measures no speed", figure.Of(floor.Rate), floor.Unit)
		case r.Timing.Unit != floor.Unit:
			return Slow, fmt.Sprintf("the floor is in %s, but the case measures %s", floor.Unit, r.Timing.Unit)
		case r.Timing.Rate < floor.Rate:
			return Slow, fmt.Sprintf("%s %s is below the floor of %s", figure.Of(r.Timing.Rate), floor.Unit, figure.Of(floor.Rate))
		}
	}
	return "", ""
}

func beyond(budget uint64) string {
	if budget == 0 {
		return ""
	}
	return fmt.Sprintf(" and the budget %d more", budget)
}
