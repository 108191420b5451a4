package qualification

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"math/rand/v2"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/profile"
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
	trace    *profile.Trace
	result   receipt.Result
	checks   int
	failed   error // The first check that failed, in case its error is dropped.
}

// A case that does not run returns one of these, wrapped with a reason. Either fails the receipt.
var (
	ErrSkip        = errors.New("skipped")     // Something that it needs is absent here.
	ErrUnsupported = errors.New("unsupported") // It asks for something that is not implemented.
)

// Run is [ops.Run] for the work under test: its fallbacks, copies and time are the
// case's. In a child process, so is a fallback in any other scope.
func (t *Trial) Run(f func(*ops.Scope) error, options ...ops.Option) error {
	return ops.Run(t.Context, f, append([]ops.Option{ops.Count(&t.counters), ops.Profile(t.trace)}, options...)...)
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
