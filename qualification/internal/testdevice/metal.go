package testdevice

import (
	"runtime"
	"testing"

	metal "github.com/ingot/ingot/backend-metal"
	"github.com/ingot/ingot/kernel/gpu"
	"github.com/ingot/ingot/qualification/internal/standin"
	"github.com/ingot/ingot/tensor"
)

// metalTargets is a Mac's own GPU, and elsewhere the stand-in for Apple's.
func metalTargets() []Target {
	if runtime.GOOS == "darwin" {
		return linked("metal")
	}
	return []Target{{"metal-apple", func(t testing.TB) tensor.Device { return OnMetal(t, standin.Metal(t)) }}}
}

// OnMetal returns the first device of the Metal stand-in. When the test ends,
// clang checks every kernel that the device has built.
func OnMetal(t testing.TB, l *standin.Library) tensor.Device {
	built := &Recorder{Driver: metal.NewDriver(metal.Options{Library: l.Path})}
	t.Cleanup(func() {
		if err := standin.CheckMSL(t, built.Sources); err != nil {
			t.Error(err)
		}
	})
	return Register(t, "metal-standin", gpu.NewBackend(built, gpu.Options{CacheDir: "off"}))
}
