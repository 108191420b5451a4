package roof_test

import (
	"context"
	"errors"
	"math"
	"testing"
	"time"

	"github.com/ingot/ingot/ops/roof"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
	"github.com/ingot/ingot/tensor/tensortest"
)

// A clocked device does no work, and says that its launches took 9 ms and then 2, 3, 4 and so on, for each kind.
type (
	clockedBackend struct{ tensortest.BareBackend }
	clockedDevice  struct{ driver.Device }
	clockedStream  struct {
		driver.Stream
		launches map[string]int
	}
)

func (b clockedBackend) Open(index int) (driver.Device, error) {
	d, err := b.BareBackend.Open(index)
	return clockedDevice{d}, err
}

func (d clockedDevice) NewStream() (driver.Stream, error) {
	s, err := d.Device.NewStream()
	return clockedStream{s, map[string]int{}}, err
}

func (s clockedStream) Launch(ctx context.Context, p driver.Primitive, _, _ []driver.Operand) error {
	if keeper, ok := ctx.(driver.Timekeeper); ok {
		s.launches[p.Kind()]++
		took, now := s.launches[p.Kind()], time.Now()
		if took == 1 {
			took = 9
		}
		keeper.Ran(0, p.Kind(), now, now.Add(time.Duration(took)*time.Millisecond))
	}
	return nil
}

var registered = errors.Join(driver.Register("clocked", clockedBackend{}), driver.Register("bare", tensortest.BareBackend{HostFallback: true}))

func device(t *testing.T, name string) tensor.Device {
	d, err := tensor.ParseDevice(name)
	if err := errors.Join(registered, err); err != nil {
		t.Fatal(err)
	}
	return d
}

func TestAGPUsLimitsAreItsBestTimesByItsOwnClock(t *testing.T) {
	// An emulated device reads and writes 64² F32, and multiplies at 32³.
	const bytes, flops = 2 * 4 * 64 * 64 / 2e-3, 2 * 32 * 32 * 32 / 2e-3
	got, err := roof.Measure(t.Context(), device(t, "clocked"))
	if err != nil || math.Abs(got.BytesPerSecond-bytes) > 1 || math.Abs(got.FLOPsPerSecond-flops) > 1 {
		t.Errorf("got %+v and %v, want %v B/s and %v FLOP/s", got, err, bytes, flops)
	}
}

func TestTheHostsSpeedNeverPassesForADevices(t *testing.T) {
	if got, err := roof.Measure(t.Context(), device(t, "bare")); !errors.Is(err, tensor.ErrStrict) {
		t.Errorf("got %+v and %v, want a refusal to fall back", got, err)
	}
}

func TestAnEndedContextGivesNoRoofline(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if got, err := roof.Measure(ctx, device(t, "clocked")); !errors.Is(err, context.Canceled) {
		t.Errorf("got %+v and %v", got, err)
	}
}
