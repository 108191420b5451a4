package testdevice

import (
	"runtime"
	"testing"

	metal "github.com/ingot/ingot/backend-metal"
	"github.com/ingot/ingot/kernel/gpu"
	"github.com/ingot/ingot/qualification/standin"
	"github.com/ingot/ingot/tensor"
)

// metalTargets is a Mac's own GPU, and elsewhere the stand-in for Apple's.
func metalTargets() []Target {
	if runtime.GOOS == "darwin" {
		return linked("metal")
	}
	return []Target{{"metal-apple", func(t testing.TB) tensor.Device {
		d := metal.NewDriver(metal.Options{Library: standin.Metal(t).Path})
		return Register(t, "metal-apple", gpu.NewBackend(d, gpu.Options{CacheDir: "off"}))
	}}}
}
