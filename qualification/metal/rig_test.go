package metal

import (
	"slices"
	"strings"
	"testing"

	backend "github.com/ingot/ingot/backend-metal"
	"github.com/ingot/ingot/kernel/gpu"
	"github.com/ingot/ingot/kernel/hal"
	"github.com/ingot/ingot/qualification/internal/standin"
	"github.com/ingot/ingot/qualification/internal/testdevice"
	"github.com/ingot/ingot/tensor"
)

// A rig is the stand-in as a Mac with Apple silicon.
type rig struct{ *standin.Library }

func newRig(t *testing.T) rig { return rig{standin.Metal(t)} }

// eachMac runs a test on Apple silicon with macOS 15, and on an Intel Mac with
// macOS 13, whose first GPU is discrete.
func eachMac(t *testing.T, test func(*testing.T, rig)) {
	t.Run("apple", func(t *testing.T) { test(t, newRig(t)) })
	t.Run("intel", func(t *testing.T) { test(t, newRig(t).intel()) })
}

func (r rig) intel() rig {
	r.Set(standin.MetalIntelMac, 1)
	r.Set(standin.MetalSystem, 13)
	return r
}

func (r rig) driver() hal.Driver { return backend.NewDriver(backend.Options{Library: r.Path}) }

// device returns the first device, under a backend of its own. It submits only when it must.
func (r rig) device(t *testing.T) tensor.Device {
	return testdevice.Register(t, "metal-standin", gpu.NewBackend(r.driver(), gpu.Options{Linger: -1, CacheDir: "off"}))
}

// bare opens a device with no runtime above it.
func (r rig) bare(t *testing.T, index int) hal.Device {
	d := must(r.driver().Open(index))(t)
	t.Cleanup(func() { check(t, d.Close()) })
	return d
}

// added returns a function that gives how much a counter has grown since now.
func (r rig) added(c standin.Counter) func() int {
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
