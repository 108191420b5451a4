package testdevice

import (
	"cmp"
	"log/slog"
	"testing"

	rocm "github.com/ingot/ingot/backend-rocm"
	"github.com/ingot/ingot/kernel/gpu"
	"github.com/ingot/ingot/qualification/internal/standin"
	"github.com/ingot/ingot/tensor"
)

// rocmStandIn is the ROCm backend on its stand-in, as the given processor. Its hipBLAS is the stand-in's, or "off".
func rocmStandIn(name string, processor int, hipBLAS string) Target {
	return Target{name, func(t testing.TB) tensor.Device {
		l := standin.ROCm(t)
		l.Set(standin.ROCmProcessor, processor)
		d := rocm.NewDriver(rocm.Options{Library: l.Path, HIPRTC: l.Path, HIPBLAS: cmp.Or(hipBLAS, l.Path)})
		// A refused routine is only a warning, since the portable kernels take its place.
		return Register(t, name, gpu.NewBackend(d, OnWarning(func(text string) { t.Error(text) })))
	}}
}

// OnWarning returns options with which a device hands each warning to f, and keeps no kernels on disk.
func OnWarning(f func(text string)) gpu.Options {
	handler := slog.NewTextHandler(writerFunc(f), &slog.HandlerOptions{Level: slog.LevelWarn})
	return gpu.Options{CacheDir: "off", Logger: slog.New(handler)}
}

type writerFunc func(string)

func (f writerFunc) Write(line []byte) (int, error) {
	f(string(line))
	return len(line), nil
}
