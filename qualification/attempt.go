package qualification

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ingot/ingot/kernel/gpu"
	"github.com/ingot/ingot/profile"
	"github.com/ingot/ingot/qualification/internal/scrub"
	"github.com/ingot/ingot/qualification/receipt"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
	"github.com/ingot/ingot/tensor/tensortest"
)

// An attempt is what became of one case.
type attempt struct {
	Result        receipt.Result
	Time, Compile time.Duration
	Nanos         []int64
	Lost          bool // The device can do no more in this process.
}

// An examiner runs one workload's cases on a device that this process has opened.
type examiner struct {
	device  tensor.DeviceInfo
	rules   *receipt.Rules
	alone   bool // The process does no other work.
	untimed bool
	trace   *profile.Trace
}

// try runs c and judges it. On hardware, a case that passes is run again under a
// trace for its timing distribution, and must pass each time. The first run has
// none, since a trace keeps kernels from overlapping, and so would hide a race.
func (e examiner) try(ctx context.Context, c Case) attempt {
	const most = 5
	// Timing must not turn a slow case into a hung one, though a trace slows it further.
	spare := time.Duration(e.rules.Limits.CaseSeconds / 10 * float64(time.Second))
	patience := min(250*time.Millisecond, spare)
	first := e.once(ctx, c, e.trace)
	if e.untimed || e.device.Kind != driver.Hardware || first.Result.Status != receipt.Pass || first.Result.Timing != nil || first.Time+first.Compile > spare {
		return first
	}
	for start := time.Now(); len(first.Nanos) < most && time.Since(start) < patience; {
		trace := profile.Trace{Limit: 1} // Only its totals are wanted.
		again := e.once(ctx, c, &trace)
		if again.Result.Status != receipt.Pass {
			again.Result.Reason = fmt.Sprintf("it passed, and then in run %d: %s", len(first.Nanos)+2, again.Result.Reason)
			return again
		}
		took, worked := working(&trace)
		if !worked {
			break
		}
		first.Nanos = append(first.Nanos, took.Nanoseconds())
	}
	slices.Sort(first.Nanos)
	return first
}

// working returns how long the devices in a trace were at work, and whether they were at all.
func working(trace *profile.Trace) (took time.Duration, worked bool) {
	for _, row := range trace.Rows() {
		if row.Commands > 0 || row.Device.Name == tensor.CPU.String() {
			took, worked = took+row.Time(), true
		}
	}
	return took, worked
}

func (e examiner) once(ctx context.Context, c Case, trace *profile.Trace) attempt {
	device, rules := e.device, e.rules
	t := &Trial{
		Context: ctx, DeviceInfo: device, trace: trace, result: receipt.Result{Case: c.Name},
		Seed: uint64(rules.Seed), Tolerance: tensortest.Tolerance{Abs: rules.Tolerance.Abs, Rel: rules.Tolerance.Rel},
	}
	watched := &t.counters
	if e.alone {
		watched = nil // The process's, since a model may well run scopes of its own.
	}
	earlier, before := watched.HostFallbacks(), readMeters(device.Device)
	err := t.contain(c.Run)
	// A fault that the case left unread is its own, and must not reach the next.
	late := device.Device.Sync(ctx)
	err = cmp.Or(err, t.failed, late)
	after := readMeters(device.Device)

	r := &t.result
	r.Peak, r.Leaked = max(after.peak-before.inUse, 0), max(after.inUse-before.inUse, 0)
	fallenBack := map[string]bool{}
	for f, n := range watched.HostFallbacks() {
		if n > earlier[f] {
			r.Fallbacks, fallenBack[f.Op] = r.Fallbacks+n-earlier[f], true
		}
	}
	r.Copies = t.counters.Read().ContiguousCopies
	if r.Excused = min(r.Excused, r.Fallbacks); r.Excused == 0 {
		r.Lacks = ""
	}
	r.Abs, r.Rel, r.MaxError, r.Used = brief(r.Abs), brief(r.Rel), brief(r.MaxError), brief(r.Used)
	t.conclude(err)
	if r.Status == receipt.Pass && rules.Budget.PeakBytes != nil && !after.hasPeak {
		r.Status, r.Cause = receipt.Fail, receipt.Unchecked
		r.Reason = "the workload has a budget.peak_bytes, but the device cannot measure its peak; have it implement driver.PeakMeter"
	}
	switch *r = rules.Judge(describe(device), *r); r.Cause {
	case receipt.Fallback:
		r.Reason += ": " + strings.Join(slices.Sorted(maps.Keys(fallenBack)), ", ") + t.blame(profile.HostFallback)
	case receipt.Copy:
		r.Reason += t.blame(profile.LayoutCopy)
	}
	compile := after.compile - before.compile
	// Goroutines may compile side by side, for longer in all than the case took.
	return attempt{
		Result: *r, Time: max(after.at.Sub(before.at)-compile, 0), Compile: compile,
		Lost: errors.Is(err, tensor.ErrDeviceLost) || errors.Is(late, tensor.ErrDeviceLost),
	}
}

// conclude sets the status that the case's own error gives, before any budget.
func (t *Trial) conclude(err error) {
	r := &t.result
	_, wrong := errors.AsType[*tensortest.Difference](err)
	_, panicked := errors.AsType[panicError](err)
	switch r.Status = receipt.Fail; {
	case errors.Is(err, ErrSkip):
		r.Status = receipt.Skip
	case errors.Is(err, ErrUnsupported):
		r.Status = receipt.Unsupported
	case wrong:
		r.Cause = receipt.Wrong
	case panicked:
		r.Cause = receipt.Crash
	case err != nil:
		r.Cause = receipt.Error
	case t.checks == 0:
		r.Cause, err = receipt.Unchecked, errors.New("the case checked nothing")
	default:
		r.Status = receipt.Pass
		return
	}
	const longest = 4 << 10 // A compiler's error may quote a whole kernel.
	r.Reason = scrub.Text(err.Error())
	r.Reason = strings.ToValidUTF8(r.Reason[:min(len(r.Reason), longest)], "")
}

// blame names the line that caused the most of a category, if the case's scopes saw any.
func (t *Trial) blame(category profile.Category) string {
	for _, site := range t.counters.Sites() {
		if site.Category == category {
			return fmt.Sprintf("; see %s:%d", path.Base(site.File), site.Line)
		}
	}
	return ""
}

type panicError struct{ value any }

func (e panicError) Error() string { return fmt.Sprint("panic: ", e.value) }

// contain turns a panic in run into an error, so that the other cases still run.
func (t *Trial) contain(run func(*Trial) error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if recovered := recover(); recovered != nil {
			err = panicError{recovered}
		}
	}()
	return run(t)
}

// meters is a reading of a device between cases.
type meters struct {
	at          time.Time
	inUse, peak int64 // The peak is since the last reading.
	hasPeak     bool
	compile     time.Duration
}

func readMeters(device tensor.Device) meters {
	m := meters{at: time.Now(), inUse: device.Stats().InUse}
	d, _ := device.Driver()
	if d, ok := d.(driver.PeakMeter); ok {
		m.peak, m.hasPeak = d.TakePeak(), true
	}
	if d, ok := d.(*gpu.Device); ok {
		m.compile = d.CompileTime()
	}
	return m
}

// brief rounds x to three digits, and to a number that JSON can hold.
func brief(x float64) float64 {
	const most = 1e308
	if !(x < most) {
		return most
	}
	x, _ = strconv.ParseFloat(strconv.FormatFloat(max(x, 0), 'g', 3, 64), 64)
	return x
}
