package qualification

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/profile"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/tensortest"
)

// A Trial is one case being run on one device. It collects the case's measurements.
type Trial struct {
	Context context.Context
	tensor.DeviceInfo

	counters profile.Counters
	result   Result
	checks   int

	wantCopies, allowedFallbacks uint64
}

// A Result is what one case measured.
type Result struct {
	Case   string `json:"case"`
	Status Status `json:"status"`
	Measurements
	Reason string `json:"reason,omitempty"` // Why it did not pass.
	Rerun  string `json:"rerun,omitempty"`  // The command that runs only this case, if it did not pass.
}

// A Status is a verdict.
type Status string

// The verdicts.
const (
	Pass Status = "pass"
	Fail Status = "fail"
	Skip Status = "skip" // The case did not run, which fails its workload.
)

// Measurements are those of a case, or the worst and the totals of several.
type Measurements struct {
	// An element is right if |got - want| ≤ Abs + Rel·|want|. Both are 0 where results must be exact.
	Abs float64 `json:"abs,omitempty"`
	Rel float64 `json:"rel,omitempty"`

	MaxError float64 `json:"max_error"`      // The largest difference between finite elements.
	Used     float64 `json:"used,omitempty"` // The largest share of the tolerance that an error took up.

	Fallbacks uint64 `json:"fallbacks"`
	Copies    uint64 `json:"copies"`
	Lacks     string `json:"lacks,omitempty"` // The absent capability that excuses the fallbacks.
}

// ErrSkip is returned, wrapped with a reason, by a case that cannot run.
var ErrSkip = errors.New("skipped")

// Run is [ops.Run] for the work under test: its fallbacks and copies are the case's.
func (t *Trial) Run(f func(*ops.Scope) error, options ...ops.Option) error {
	return ops.Run(t.Context, f, append([]ops.Option{ops.Count(&t.counters)}, options...)...)
}

// ExpectCopies declares that the case makes exactly n more layout copies.
func (t *Trial) ExpectCopies(n uint64) { t.wantCopies += n }

// AllowFallbacks declares that up to n more operations may go by way of the
// host, because the device lacks the named capability.
func (t *Trial) AllowFallbacks(n uint64, lacks string) {
	t.allowedFallbacks += n
	t.result.Lacks = lacks
}

// Compare is [tensortest.AllClose], and records the size of the error.
func (t *Trial) Compare(got, want *tensor.Tensor, tolerance tensortest.Tolerance) error {
	t.checks++
	d, err := tensortest.Compare(got, want, tolerance)
	if err != nil {
		return err
	}
	t.result.add(Measurements{Abs: tolerance.Abs, Rel: tolerance.Rel, MaxError: d.MaxAbs, Used: d.MaxUsed})
	if d.Wrong > 0 {
		return d
	}
	return nil
}

// Require returns nil if ok, and otherwise an error formatted as by [fmt.Errorf].
func (t *Trial) Require(ok bool, format string, args ...any) error {
	t.checks++
	if ok {
		return nil
	}
	return fmt.Errorf(format, args...)
}

// Refused returns nil if err matches want and says what to check next.
func (t *Trial) Refused(err, want error) error {
	e, typed := errors.AsType[*tensor.Error](err)
	return t.Require(errors.Is(err, want) && typed && e.Op != "" && e.Next != "",
		"got the error %v, want one that matches %q and names the operation and the next check", err, want)
}

func (m *Measurements) add(other Measurements) {
	m.Abs, m.Rel = max(m.Abs, other.Abs), max(m.Rel, other.Rel)
	m.MaxError, m.Used = max(m.MaxError, other.MaxError), max(m.Used, other.Used)
	m.Fallbacks += other.Fallbacks
	m.Copies += other.Copies
	if other.Lacks != "" {
		m.Lacks = other.Lacks
	}
}

// try runs c and judges it.
func try(ctx context.Context, device tensor.DeviceInfo, c Case) Result {
	t := &Trial{Context: ctx, DeviceInfo: device}
	err := t.contain(c.Run)
	// A fault that the case left unread is its own, and must not reach the next.
	if late := device.Device.Sync(ctx); err == nil {
		err = late
	}
	r := t.result
	r.Case, r.Status = c.Name, Fail
	r.Fallbacks, r.Copies = t.counters.HostFallbackCount(), t.counters.ContiguousCopyCount()
	if r.Fallbacks == 0 {
		r.Lacks = ""
	}
	switch {
	case errors.Is(err, ErrSkip):
		r.Status, r.Reason = Skip, err.Error()
	case err != nil:
		r.Reason = err.Error()
	case r.Fallbacks > t.allowedFallbacks:
		r.Reason = fmt.Sprintf("%d host fallbacks, where the device's capabilities excuse %d", r.Fallbacks, t.allowedFallbacks)
		for f := range t.counters.HostFallbacks() {
			r.Reason += ": " + f.Op
		}
	case r.Copies != t.wantCopies:
		r.Reason = fmt.Sprintf("%d layout copies, want %d", r.Copies, t.wantCopies)
	case t.checks == 0:
		r.Reason = "the case checked nothing"
	default:
		r.Status = Pass
	}
	return r
}

// contain turns a panic in run into an error, so that the other cases still run.
func (t *Trial) contain(run func(*Trial) error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if recovered := recover(); recovered != nil {
			err = fmt.Errorf("panic: %v", recovered) // A stack would put the builder's folders in the receipt.
		}
	}()
	return run(t)
}
