package gpu_test

import (
	"runtime"
	"testing"
	"weak"

	"github.com/ingot/ingot/kernel/emulator"
	"github.com/ingot/ingot/kernel/gpu"
	"github.com/ingot/ingot/tensor/driver"
)

func TestTheLeastRecentlyUsedKernelGoesUnlessWorkOrARecordingNeedsIt(t *testing.T) {
	r := setup{wrap: sequencing, options: gpu.Options{Kernels: 2}}.open(t)
	x, in := r.words(3), driver.Input(0, driver.U32)
	a, b, c, d := mapOf(in.Add(in)), mapOf(in.Mul(in)), mapOf(in.Sub(in)), mapOf(in.Add(in).Add(in))
	compiles := func(wait bool, maps ...*driver.Map) uint64 {
		before := r.device.Stats().Compiles
		for _, p := range maps {
			if r.ok(r.stream.Launch(r.Context(), p, operands(x), operands(x))); wait {
				r.sync()
			}
		}
		return r.device.Stats().Compiles - before
	}
	equal(r, "compiles when c displaces b", compiles(true, a, b, a, c, a), 3)
	equal(r, "compiles of b again", compiles(true, b), 1)
	equal(r, "compiles while all are in flight", compiles(false, a, b, c, a, b, c), 1)
	r.sync()

	recording := r.record(driver.Step{Primitive: a, Out: operands(x), In: operands(x)})
	equal(r, "compiles beside a recording", compiles(true, d, b, c, a), 3)
	r.ok(r.stream.Upload(r.Context(), x.Buffer, 0, encode(uint32(4))))
	r.replay(recording)
	r.holds(x, 8)
	recording.Free()
	equal(r, "compiles once it is freed", compiles(true, b, d, a), 3)
}

func TestTheFormulaOfAnUnloadedKernelIsLetGo(t *testing.T) {
	r := setup{options: gpu.Options{Kernels: 2}}.open(t)
	first := r.launchFormulas(8)
	r.eventually("the first is collected", func() bool {
		runtime.GC()
		return first.Value() == nil
	})
}

// launchFormulas runs n that no other test has, and returns the first.
func (r rig) launchFormulas(n int) (first weak.Pointer[driver.Program]) {
	const base = 0x5eed00
	x, y, in := r.words(3), r.words(0), driver.Input(0, driver.U32)
	for c := range uint32(n) {
		p := mapOf(in.Add(in.Const(base + c)))
		r.ok(r.stream.Launch(r.Context(), p, operands(y), operands(x)))
		if r.holds(y, 3+base+c); c == 0 {
			first = weak.Make(p.Program)
		}
	}
	x.Buffer.Free()
	y.Buffer.Free()
	return first
}

func TestAMatrixKernelsVerdictOutlastsItsUnloading(t *testing.T) {
	r := setup{caps: emulator.Matrix8x8x8(), options: gpu.Options{Kernels: 2}}.open(t)
	equal(r, "launches, with both sides of the check", r.multiplyLarge(1), 3)
	r.launchFormulas(8)
	equal(r, "launches", r.multiplyLarge(2), 1)
	equal(r, "verdicts", len(r.device.(*gpu.Device).FastPaths()), 1)
}
