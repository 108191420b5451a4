package qualification

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"maps"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ingot/ingot/kernel/gpu"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/profile"
	"github.com/ingot/ingot/qualification/internal/scrub"
	"github.com/ingot/ingot/qualification/receipt"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/tensortest"
)

// A Trial is one case being run on one device. It collects the case's
// measurements. A check that fails fails the case, even if its error is dropped.
// Only [Trial.Run] may be called from several goroutines.
type Trial struct {
	Context context.Context
	tensor.DeviceInfo
	// Seed and Tolerance are those that the workload declares.
	Seed      uint64
	Tolerance tensortest.Tolerance

	counters profile.Counters
	result   receipt.Result
	checks   int
	failed   error // The first check that failed, in case its error is dropped.
}

// A case that does not run returns one of these, wrapped with a reason. Either fails the receipt.
var (
	ErrSkip        = errors.New("skipped")     // Something that it needs is absent here.
	ErrUnsupported = errors.New("unsupported") // It asks for something that is not implemented.
)

// Run is [ops.Run] for the work under test: its fallbacks and copies are the case's.
func (t *Trial) Run(f func(*ops.Scope) error, options ...ops.Option) error {
	return ops.Run(t.Context, f, append([]ops.Option{ops.Count(&t.counters)}, options...)...)
}

// Rand returns a new generator that depends only on the seed and the case's name.
func (t *Trial) Rand() *rand.Rand {
	h := fnv.New64a()
	h.Write([]byte(t.result.Case))
	return rand.New(rand.NewPCG(h.Sum64(), t.Seed))
}

// ExpectCopies declares that the case makes exactly n more layout copies.
func (t *Trial) ExpectCopies(n uint64) { t.result.WantCopies += n }

// AllowFallbacks declares that up to n more operations may go by way of the
// host, because the device lacks the named capability.
func (t *Trial) AllowFallbacks(n uint64, lacks string) {
	t.result.Excused += n
	t.result.Lacks = lacks
}

// Compare is [tensortest.AllClose], and records the size of the error.
func (t *Trial) Compare(got, want *tensor.Tensor, tolerance tensortest.Tolerance) error {
	d, err := tensortest.Compare(got, want, tolerance)
	if err != nil {
		return t.checked(err)
	}
	m := &t.result.Measurements
	m.Abs, m.Rel = max(m.Abs, tolerance.Abs), max(m.Rel, tolerance.Rel)
	m.MaxError, m.Used = max(m.MaxError, d.MaxAbs), max(m.Used, d.MaxUsed)
	if d.Wrong > 0 {
		err = fmt.Errorf("%w, in %v %v with strides %v", d, got.DType(), got.Shape(), got.Strides())
	}
	return t.checked(err)
}

func (t *Trial) checked(err error) error {
	t.checks++
	t.failed = cmp.Or(t.failed, err)
	return err
}

// Require returns nil if ok, and otherwise an error formatted as by [fmt.Errorf].
func (t *Trial) Require(ok bool, format string, args ...any) error {
	if ok {
		return t.checked(nil)
	}
	return t.checked(fmt.Errorf(format, args...))
}

// Refused returns nil if err matches want and says what to check next.
func (t *Trial) Refused(err, want error) error {
	e, typed := errors.AsType[*tensor.Error](err)
	return t.Require(errors.Is(err, want) && typed && e.Op != "" && e.Next != "",
		"got the error %v, want one that matches %q and names the operation and the next check", err, want)
}

// An attempt is what became of one case.
type attempt struct {
	Result        receipt.Result
	Time, Compile time.Duration
	Lost          bool // The device can do no more in this process.
}

// try runs c and judges it.
func try(ctx context.Context, device tensor.DeviceInfo, rules *receipt.Rules, c Case) attempt {
	t := &Trial{
		Context: ctx, DeviceInfo: device, result: receipt.Result{Case: c.Name},
		Seed: uint64(rules.Seed), Tolerance: tensortest.Tolerance{Abs: rules.Tolerance.Abs, Rel: rules.Tolerance.Rel},
	}
	before := readMeters(device.Device)
	err := t.contain(c.Run)
	// A fault that the case left unread is its own, and must not reach the next.
	late := device.Device.Sync(ctx)
	err = cmp.Or(err, t.failed, late)
	after := readMeters(device.Device)

	r := &t.result
	r.Peak, r.Leaked = max(after.peak-before.inUse, 0), max(after.inUse-before.inUse, 0)
	r.Fallbacks, r.Copies = t.counters.HostFallbackCount(), t.counters.ContiguousCopyCount()
	if r.Excused = min(r.Excused, r.Fallbacks); r.Excused == 0 {
		r.Lacks = ""
	}
	r.Abs, r.Rel, r.MaxError, r.Used = brief(r.Abs), brief(r.Rel), brief(r.MaxError), brief(r.Used)
	t.conclude(err)
	if *r = rules.Judge(describe(device), *r); r.Cause == receipt.Fallback {
		r.Reason += ": " + t.fallenBack()
	}
	compile := after.compile - before.compile
	// Goroutines may compile side by side, for longer in all than the case took.
	return attempt{*r, max(after.at.Sub(before.at)-compile, 0), compile, errors.Is(err, tensor.ErrDeviceLost) || errors.Is(late, tensor.ErrDeviceLost)}
}

// conclude sets the status that the case's own error gives, before any budget.
func (t *Trial) conclude(err error) {
	r := &t.result
	_, wrong := errors.AsType[*tensortest.Difference](err)
	_, panicked := errors.AsType[panicError](err)
	switch r.Status = Fail; {
	case errors.Is(err, ErrSkip):
		r.Status = Skip
	case errors.Is(err, ErrUnsupported):
		r.Status = Unsupported
	case wrong:
		r.Cause = receipt.Wrong
	case panicked:
		r.Cause = receipt.Crash
	case err != nil:
		r.Cause = receipt.Error
	case t.checks == 0:
		r.Cause, err = receipt.Unchecked, errors.New("the case checked nothing")
	default:
		r.Status = Pass
		return
	}
	const longest = 4 << 10 // A compiler's error may quote a whole kernel.
	r.Reason = scrub.Text(err.Error())
	r.Reason = strings.ToValidUTF8(r.Reason[:min(len(r.Reason), longest)], "")
}

func (t *Trial) fallenBack() string {
	names := map[string]bool{}
	for f := range t.counters.HostFallbacks() {
		names[f.Op] = true
	}
	return strings.Join(slices.Sorted(maps.Keys(names)), ", ")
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
	compile     time.Duration
}

func readMeters(device tensor.Device) meters {
	m := meters{at: time.Now(), inUse: device.Stats().InUse}
	d, _ := device.Driver()
	if d, ok := d.(interface{ TakePeak() int64 }); ok {
		m.peak = d.TakePeak()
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
