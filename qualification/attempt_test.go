package qualification_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ingot/ingot/kernel/emulator"
	"github.com/ingot/ingot/profile"
	"github.com/ingot/ingot/qualification"
	"github.com/ingot/ingot/qualification/internal/testdevice"
	"github.com/ingot/ingot/qualification/receipt"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// A card is the interpreter passed off as hardware.
type (
	card       struct{ driver.Backend }
	openedCard struct{ driver.Device }
)

func (c card) Open(index int) (driver.Device, error) {
	d, err := c.Backend.Open(index)
	return openedCard{d}, err
}

func (d openedCard) Info() driver.Info {
	info := d.Device.Info()
	info.Kind = driver.Hardware
	return info
}

func TestEachCaseThatPassesOnHardwareHasATimingDistribution(t *testing.T) {
	interpreter := func() driver.Backend { return emulator.New(emulator.Subgroup32()).Backend() }
	nanos := func(device tensor.Device, o qualification.Options) [][]int64 {
		o.InProcess = o.InProcess || device != tensor.CPU
		r, err := qualification.Run(t.Context(), device, []qualification.Workload{planted("good wrong")}, o)
		if err != nil || statuses(r) != "pf" {
			t.Fatalf("%v: %v, %+v", device, err, r)
		}
		conforms(t, r)
		return r.Workloads[0].Nanos
	}
	for _, device := range []tensor.Device{tensor.CPU, testdevice.Register(t, "card", card{interpreter()})} {
		if got := nanos(device, qualification.Options{}); len(got) != 2 || len(got[0]) == 0 || !slices.IsSorted(got[0]) || len(got[1]) > 0 {
			t.Errorf("%v: the times are %v", device, got)
		}
		if got := nanos(device, qualification.Options{Untimed: true}); got != nil {
			t.Errorf("%v: untimed, the times are %v", device, got)
		}
	}
	if got := nanos(testdevice.Register(t, "interpreter", interpreter()), qualification.Options{}); got != nil {
		t.Errorf("an emulated device has the times %v", got)
	}
}

func TestACaseThatFailsOnlyWhenRunAgainFails(t *testing.T) {
	runs := 0
	r, err := run(t, qualification.Options{}, qualification.Case{Name: "flaky", Run: func(t *trial) error {
		runs++
		return t.Require(runs == 1, "a race")
	}})
	if err != nil || r.Status != receipt.Fail || !strings.Contains(r.Err().Error(), "it passed, and then in run 2: a race") {
		t.Errorf("got %+v and %v", r, err)
	}
}

func TestACaseNearItsTimeLimitIsNotRunAgain(t *testing.T) {
	runs := 0
	w := qualification.NewWorkload("test", qualification.Case{Name: "slow", Run: func(t *trial) error {
		runs++
		time.Sleep(40 * time.Millisecond)
		return passes(t)
	}})
	w.Rules.Limits.CaseSeconds = 0.1
	if _, err := qualification.Run(t.Context(), tensor.CPU, []qualification.Workload{w}, qualification.Options{}); err != nil || runs != 1 {
		t.Errorf("it ran %d times, with the error %v", runs, err)
	}
}

func TestATracedRunIsRecordedOnceAndIsNoEvidence(t *testing.T) {
	var trace profile.Trace
	r, err := qualification.Run(t.Context(), tensor.CPU, []qualification.Workload{planted("good")}, qualification.Options{Trace: &trace})
	if err != nil {
		t.Fatal(err)
	}
	if rows := trace.Rows(); len(rows) != 1 || rows[0].Name != "ops.Add" || rows[0].Calls != 1 || !slices.Contains(r.Masks(), "trace") {
		t.Errorf("the trace has %+v, and the masks are %q", rows, r.Masks())
	}
}

func TestABudgetOfMemoryFailsOnADeviceThatCannotMeasureIt(t *testing.T) {
	w := planted("good")
	w.Rules.Budget.PeakBytes = new(int64(1 << 30))
	interpreter := func() driver.Backend { return emulator.New(emulator.Subgroup32()).Backend() }
	for device, want := range map[tensor.Device]receipt.Cause{
		testdevice.Register(t, "metered", interpreter()):         "",
		testdevice.Register(t, "unmetered", card{interpreter()}): receipt.Unchecked,
	} {
		r, err := qualification.Run(t.Context(), device, []qualification.Workload{w}, qualification.Options{InProcess: true})
		if err != nil || r.Workloads[0].Results[0].Cause != want {
			t.Errorf("%v: %v, %+v", device, err, r)
		}
	}
}
