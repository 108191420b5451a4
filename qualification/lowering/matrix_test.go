package lowering

import (
	"log/slog"
	"strings"
	"testing"

	cuda "github.com/ingot/ingot/backend-cuda"
	metal "github.com/ingot/ingot/backend-metal"
	"github.com/ingot/ingot/kernel/emulator"
	"github.com/ingot/ingot/kernel/gpu"
	"github.com/ingot/ingot/kernel/hal"
	"github.com/ingot/ingot/qualification/internal/standin"
	"github.com/ingot/ingot/tensor/driver"
)

// matrixCases all fill a matrix unit, if it takes their dtypes.
func matrixCases(add func(launch)) {
	const f, h, bf = driver.F32, driver.F16, driver.BF16
	sizes := [][3]int{{33, 33, 16}, {64, 64, 32}, {65, 63, 33}, {40, 72, 95}, {129, 136, 40}, {34, 35, 1030}} // m, n, k
	for _, size := range sizes {
		m, n, k := size[0], size[1], size[2]
		for i, d := range []driver.DType{h, bf, h, f} {
			a, b := []arrangement{padded, paddedTransposed}[i/2], []arrangement{padded, paddedTransposed}[i%2]
			add(product(blank(d, padded, m, n), random(d, a, m, k), random(d, b, k, n), random(d, repeating(contiguous, 0), m, n)))
		}
	}
	const m, n, k = 37, 35, 21
	for _, d := range []driver.DType{bf, f} {
		add(product(blank(d, stepped, m, n), random(d, shifted, m, k), random(d, stepped, k, n), random(d, transposed, m, n)))
		add(product(blank(d, transposed, m, n), random(d, repeating(contiguous, 1), m, k), random(d, contiguous, k, n), nil))
		add(product(blank(d, contiguous, 2, m, n), random(d, paddedTransposed, 2, m, k), random(d, paddedTransposed, 2, k, n), nil))
		inPlace := random(d, contiguous, m, n)
		add(product(inPlace, random(d, contiguous, m, k).with(k-1, inf), random(d, contiguous, k, n).with(k*n-1, nan), inPlace))
	}
	add(product(blank(f, contiguous, m, n), random(f, padded, m, k), random(h, paddedTransposed, k, n), nil))
	add(product(blank(f, transposed, m, n), random(f, padded, m, k), random(bf, padded, k, n), nil))
	add(gated(product(blank(f, contiguous, m, n), random(f, padded, m, k), random(f, padded, k, n), nil), transposed, padded))
}

func TestMatrixUnitsMatchAtEveryEdgeAndOrientation(t *testing.T) {
	emulated := func(caps driver.Capabilities, units int) func(*testing.T) hal.Driver {
		caps.ComputeUnits = units // With few, small products take the large tiles; with many, they are split.
		return func(*testing.T) hal.Driver { return emulator.New(caps) }
	}
	wideSubgroups := emulator.Subgroup64()
	wideSubgroups.Matrix = driver.MatrixUnit{M: 16, N: 16, K: 16, F16: true, F32: true}
	for _, unit := range []struct {
		name string
		open func(*testing.T) hal.Driver
		wide bool
	}{
		{"16x8x16", emulated(emulator.Matrix16x8x16(), 2), false},
		{"8x8x8", emulated(emulator.Matrix8x8x8(), 8), false},
		{"16x16x16-wide", emulated(wideSubgroups, 1), true},
		{"cuda", func(t *testing.T) hal.Driver {
			l := standin.CUDA(t)
			l.Set(standin.CUDAMultiprocessors, 2)
			return cuda.NewDriver(cuda.Options{Library: l.Path, NVRTC: l.Path, CUBLASLt: "off"})
		}, false},
		{"metal", func(t *testing.T) hal.Driver { return metal.NewDriver(metal.Options{Library: standin.Metal(t).Path}) }, false},
	} {
		var log strings.Builder
		t.Run(unit.name, func(t *testing.T) {
			logger := slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug}))
			backend := gpu.NewBackend(unit.open(t), gpu.Options{CacheDir: "off", Logger: logger})
			matchReferenceOn(t, []target{{"products", backend, unit.wide}}, func(add func(launch)) {
				count := 0
				matrixCases(func(c launch) {
					if count++; !testing.Short() || count%7 == 1 {
						add(c)
					}
				})
			})
			// A kernel that fails its first check gives way to the portable one, and the results would not show it.
			if text := log.String(); strings.Contains(text, "level=WARN") || !strings.Contains(text, "gemm_matrix") {
				t.Errorf("want matrix kernels and no warning, and the log has:\n%s", text)
			}
		})
	}
}
