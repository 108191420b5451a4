package qualification

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"runtime"
	"slices"
	"time"

	"github.com/ingot/ingot/profile"
	"github.com/ingot/ingot/qualification/internal/scrub"
	"github.com/ingot/ingot/qualification/internal/switches"
	"github.com/ingot/ingot/qualification/receipt"
	"github.com/ingot/ingot/qualification/source"
	"github.com/ingot/ingot/tensor"
)

// Options adjust [Run]. The zero value runs the covering cases.
type Options struct {
	Depth Depth
	// Case selects the cases whose names begin with elements that match its own,
	// in the syntax of [path.Match]: Matmul, */f16 and Add/f32/*/stepped are patterns.
	Case string
	// InProcess runs the cases in this process even after [Main], as for a debugger.
	InProcess bool
	// Untimed runs each case once. Otherwise one that passes on hardware is run up to
	// five times more, for a quarter of a second, to give it a timing distribution.
	Untimed bool
	// Trace records the work under test. It implies InProcess and Untimed, and the
	// receipt has the switch "trace", which is one of its masks.
	Trace *profile.Trace

	// Source is the root of the program's module or workspace. It binds the receipt
	// of a binary that has no digest linked in, such as a test: see package source.
	Source fs.FS
	// Label and Switches are written in the receipt, the second beside the library's own.
	Label    string
	Switches map[string]string

	// Progress is called after each case, with the counts for its workload.
	Progress func(workload string, done, total int)
	// Rerun returns the command that runs one case. The default is that of ingot qualify.
	Rerun func(workload, name string) string
}

// ErrNoCases is returned by [Run] when nothing is selected.
var ErrNoCases = errors.New("no case is selected")

// Run runs workloads on a device. Cases that fail are in the receipt, and
// [receipt.Receipt.Err] gives them as an error. An error from Run means that
// there is no verdict, because the device could not be opened, a workload is
// invalid, no case was selected, or ctx ended.
//
// A workload runs in a child process if its suite was given to [Main]. This
// process then never opens the device.
func Run(ctx context.Context, device tensor.Device, workloads []Workload, o Options) (*receipt.Receipt, error) {
	if o.Depth = cmp.Or(o.Depth, Covering); o.Trace != nil {
		o.InProcess, o.Untimed = true, true
	}
	plans, err := o.plan(workloads)
	if err != nil {
		return nil, fmt.Errorf("qualification: %w", err)
	}
	settings, err := switches.Record()
	if err != nil {
		return nil, fmt.Errorf("qualification: %w", err)
	}
	for name, value := range o.Switches {
		settings[name] = cmp.Or(settings[name], value)
	}
	if o.Trace != nil {
		settings["trace"] = "1"
	}
	r := &runner{Options: o, device: device, receipt: &receipt.Receipt{
		Label: o.Label, Time: time.Now().UTC().Truncate(time.Second), OS: runtime.GOOS, Arch: runtime.GOARCH,
		Device: describe(tensor.DeviceInfo{Device: device}),
		Depth:  string(o.Depth), Filter: o.Case,
	}}
	r.receipt.Device.Kind = receipt.Unopened
	if len(settings) > 0 {
		r.receipt.Switches = settings
	}
	if r.receipt.Source, err = source.Describe(o.Source); err != nil {
		return nil, err
	}
	for _, p := range plans {
		run := r.inProcess
		if p.record.Isolated {
			run = r.isolated
		}
		err := run(ctx, p)
		if ctx.Err() != nil {
			return nil, fmt.Errorf("qualification: stopped in %s: %w", p.Name, ctx.Err())
		} else if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(p.record.Nanos, func(samples []int64) bool { return len(samples) > 0 }) {
			p.record.Nanos = nil
		}
		r.receipt.Workloads = append(r.receipt.Workloads, p.record)
	}
	if err := r.receipt.Seal(); err != nil {
		return nil, err
	}
	return r.receipt, nil
}

// A plan is a workload's selected cases, and the record of those that have run.
type plan struct {
	Workload
	cases  []Case
	record receipt.Workload
}

// done returns how many cases have a result, which is the index of the next.
func (p *plan) done() int { return len(p.record.Results) }

// plan finds all that is wrong with a call before any case runs.
func (o Options) plan(workloads []Workload) (plans []*plan, err error) {
	if o.Depth != Covering && o.Depth != Crossed && o.Depth != Full {
		return nil, fmt.Errorf("%q is not a depth; use Covering, Crossed or Full", o.Depth)
	}
	isolable := isolableSuites()
	for i, w := range workloads {
		cases, err := w.list(o.Depth, o.Case)
		if w.Name == "" || slices.ContainsFunc(workloads[:i], func(other Workload) bool { return other.Name == w.Name }) {
			err = errors.New("the name is empty or taken; give each workload its own")
		}
		if err = cmp.Or(err, checkRules(w.Rules)); err != nil {
			return nil, fmt.Errorf("%w %q: %w", ErrWorkload, w.Name, err)
		}
		// They are filled in for any run, so that a workload has one hash wherever it runs.
		limits := &w.Rules.Limits
		limits.CaseSeconds, limits.MemoryMiB = cmp.Or(limits.CaseSeconds, defaultCaseSeconds), cmp.Or(limits.MemoryMiB, defaultMemoryMiB)
		if len(cases) > 0 || o.Case == "" {
			plans = append(plans, &plan{w, cases, receipt.Workload{
				Name: w.Name, Rules: w.Rules, Planned: len(cases), Isolated: !o.InProcess && isolable[w.suite()],
			}})
		}
	}
	if len(plans) > 0 {
		return plans, nil
	}
	if _, err := path.Match(o.Case, ""); err != nil {
		return nil, fmt.Errorf("%w: %q: %w; use a pattern such as Matmul or '*/f16'", ErrNoCases, o.Case, err)
	}
	return nil, fmt.Errorf("%w by %q among the %s cases; names begin with an operation and a dtype, as in Matmul/f32", ErrNoCases, o.Case, o.Depth)
}

// A runner is one call of [Run].
type runner struct {
	Options
	device  tensor.Device
	receipt *receipt.Receipt
	toll
}

func (r *runner) inProcess(ctx context.Context, p *plan) error {
	info, err := r.device.Info()
	if err != nil {
		return err
	}
	e := examiner{device: info, rules: &p.Rules, untimed: r.Untimed, trace: r.Trace}
	for _, c := range p.cases {
		if ctx.Err() != nil {
			break
		}
		r.note(p, e.try(ctx, c))
	}
	r.identify(inspect(info))
	return nil
}

// note records the attempt at p's next case.
func (r *runner) note(p *plan, a attempt) {
	if a.Result.Case = p.cases[p.done()].Name; a.Result.Status != receipt.Pass {
		a.Result.Rerun = scrub.Paths(r.rerun(p.Name, a.Result.Case))
	}
	w := &p.record
	w.Results = append(w.Results, a.Result)
	w.Micros, w.CompileMicros = append(w.Micros, a.Time.Microseconds()), append(w.CompileMicros, a.Compile.Microseconds())
	w.Nanos = append(w.Nanos, append([]int64{}, a.Nanos...)) // Never null in the file.
	if r.Progress != nil {
		r.Progress(p.Name, p.done(), len(p.cases))
	}
}
