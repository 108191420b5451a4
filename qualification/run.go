package qualification

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"path"
	"runtime"
	"slices"
	"time"

	"github.com/ingot/ingot/tensor"
)

// Options adjust [Run]. The zero value runs the covering cases.
type Options struct {
	Depth Depth
	// Case selects the cases whose names begin with elements that match its own,
	// in the syntax of [path.Match]: Matmul, */f16 and Add/f32/*/stepped are patterns.
	Case string
	// Progress is called after each case, with the counts for its workload.
	Progress func(workload string, done, total int)
	// Rerun returns the command that runs one case. The default is that of ingot qualify.
	Rerun func(workload, name string) string
}

// ErrNoCases is returned by [Run] when nothing is selected.
var ErrNoCases = errors.New("no case is selected")

// Run runs workloads on a device. Cases that fail are in the receipt; an error
// means that there is no verdict, because the device could not be opened, no
// case was selected, or ctx ended.
func Run(ctx context.Context, device tensor.Device, workloads []Workload, o Options) (*Receipt, error) {
	o.Depth = cmp.Or(o.Depth, Covering)
	if o.Depth != Covering && o.Depth != Crossed && o.Depth != Full {
		return nil, fmt.Errorf("qualification: %q is not a depth; use Covering, Crossed or Full", o.Depth)
	}
	if _, err := path.Match(o.Case, ""); err != nil {
		return nil, fmt.Errorf("qualification: %w: %q: %w; use a pattern such as Matmul or '*/f16'", ErrNoCases, o.Case, err)
	}
	info, err := device.Info()
	if err != nil {
		return nil, err
	}
	r := &Receipt{
		Version: receiptVersion, Status: Pass, Time: time.Now().UTC().Truncate(time.Second),
		Platform: runtime.GOOS + "/" + runtime.GOARCH, Source: thisSource(), Device: info, Depth: o.Depth, Filter: o.Case,
	}
	for _, w := range workloads {
		cases := o.choose(w)
		if len(cases) == 0 && o.Case != "" {
			continue
		}
		outcome, err := o.run(ctx, info, w.Name, cases)
		if err != nil {
			return nil, err
		}
		if r.Workloads = append(r.Workloads, outcome); outcome.Status != Pass {
			r.Status = Fail
		}
	}
	if len(r.Workloads) == 0 {
		return nil, fmt.Errorf("qualification: %w by %q among the %s cases; names begin with an operation and a dtype, as in Matmul/f32", ErrNoCases, o.Case, o.Depth)
	}
	return r, nil
}

func (o Options) choose(w Workload) []Case {
	if w.Cases == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Collect(w.Cases(o.Depth)), func(c Case) bool { return !matches(o.Case, c.Name) })
}

func (o Options) run(ctx context.Context, device tensor.DeviceInfo, workload string, cases []Case) (Outcome, error) {
	outcome, names, start := Outcome{Name: workload}, sha256.New(), time.Now()
	groups := map[string]int{}
	for i, c := range cases {
		r := try(ctx, device, c)
		if err := ctx.Err(); err != nil {
			return Outcome{}, fmt.Errorf("qualification: stopped at %s: %w", c.Name, err)
		}
		if r.Status != Pass {
			r.Rerun = o.rerun(device.Device, workload, c.Name)
			outcome.Failures = append(outcome.Failures, r)
		}
		group := leading(c.Name, 2)
		if _, seen := groups[group]; !seen {
			groups[group] = len(outcome.Groups)
			outcome.Groups = append(outcome.Groups, Group{Name: group})
		}
		outcome.Groups[groups[group]].count(r)
		outcome.count(r)
		fmt.Fprintln(names, c.Name)
		if o.Progress != nil {
			o.Progress(workload, i+1, len(cases))
		}
	}
	outcome.Status = cmp.Or(outcome.Status, Fail) // No case ran.
	outcome.Abs, outcome.Rel = 0, 0               // A tolerance belongs to a group.
	outcome.Digest = fmt.Sprintf("sha256:%x", names.Sum(nil))
	outcome.Seconds = time.Since(start).Round(time.Millisecond).Seconds()
	return outcome, nil
}

func (o Options) rerun(device tensor.Device, workload, name string) string {
	if o.Rerun != nil {
		return o.Rerun(workload, name)
	}
	command := fmt.Sprintf("ingot qualify --device %v --workload %s --case '%s'", device, workload, name)
	if o.Depth == Full {
		command += " --full"
	}
	return command
}
