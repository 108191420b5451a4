package cudalike

import (
	"slices"
	"strings"
	"testing"

	"github.com/ingot/ingot/kernel/gpu"
	"github.com/ingot/ingot/kernel/hal"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/qualification/internal/standin"
	"github.com/ingot/ingot/qualification/internal/testdevice"
	"github.com/ingot/ingot/tensor"
)

// A rig is a vendor's stand-in, and the paths from which the binding loads it.
type rig struct {
	*standin.Library
	vendor    *vendor
	libraries libraries
}

// rig also fails the test if, with its devices closed, anything of the driver's is still held.
func (v *vendor) rig(t *testing.T) *rig {
	l := v.standIn(t)
	for _, c := range []standin.Counter{standin.LiveAllocations, standin.LiveHandles} {
		before := l.Count(c)
		t.Cleanup(func() {
			if leaked := l.Count(c) - before; leaked != 0 {
				t.Errorf("%d %s were leaked", leaked, c)
			}
		})
	}
	return &rig{l, v, libraries{l.Path, l.Path, l.Path}}
}

func (r *rig) driver() hal.Driver { return r.vendor.driver(r.libraries) }

// device returns the first device, under a backend of its own.
func (r *rig) device(t *testing.T) tensor.Device { return register(t, r.driver(), gpu.Options{}) }

func register(t *testing.T, d hal.Driver, o gpu.Options) tensor.Device {
	if o.CacheDir == "" {
		o.CacheDir = "off"
	}
	return testdevice.Register(t, "standin", gpu.NewBackend(d, o))
}

// second returns the other device of first's backend.
func second(t *testing.T, first tensor.Device) tensor.Device {
	d := must(tensor.ParseDevice(first.Backend() + ":1"))(t)
	t.Cleanup(func() { check(t, d.Close()) })
	return d
}

// bare opens the first device with no runtime above it.
func (r *rig) bare(t *testing.T) hal.Device {
	d := must(r.driver().Open(0))(t)
	t.Cleanup(func() { check(t, d.Close()) })
	return d
}

// added returns a function that gives how much a counter has grown since now.
func (r *rig) added(c standin.Counter) func() int {
	before := r.Count(c)
	return func() int { return r.Count(c) - before }
}

func floats(t *testing.T, d tensor.Device, values ...float32) *tensor.Tensor {
	t.Helper()
	return must(tensor.FromSliceOn(d, values, len(values)))(t)
}

func wantFloats(t *testing.T, x *tensor.Tensor, want ...float32) {
	t.Helper()
	if got := must(tensor.ToSlice[float32](x))(t); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func doubles(t *testing.T, d tensor.Device) {
	t.Helper()
	x := floats(t, d, 1, 2, 3)
	wantFloats(t, must(ops.Add(x, x))(t), 2, 4, 6)
}

func wantError(t *testing.T, err error, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if err == nil || !strings.Contains(err.Error(), phrase) {
			t.Errorf("got the error %v, want one with %q", err, phrase)
		}
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// must returns a function that gives value, or ends the test if err is not nil.
func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		check(t, err)
		return value
	}
}
