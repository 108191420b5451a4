package gpu_test

import (
	"errors"
	"testing"

	"github.com/ingot/ingot/kernel"
	"github.com/ingot/ingot/kernel/emulator"
	"github.com/ingot/ingot/kernel/ir"
	"github.com/ingot/ingot/tensor/driver"
)

func TestAMaskedFeatureIsNeitherListedNorUsed(t *testing.T) {
	t.Setenv("INGOT_MASK", "subgroups,f64,i64,storage8,storage16,float-atomics")
	want := emulator.Matrix8x8x8()
	r := setup{caps: want}.open(t)
	want.SubgroupSize, want.Matrix = 0, driver.MatrixUnit{}
	want.F64, want.I64, want.Storage8, want.Storage16, want.FloatAtomics = false, false, false, false, false
	listed, err := r.backend.Devices()
	r.ok(err)
	equal(r, "listed", listed[0].Capabilities, want)
	equal(r, "opened", r.device.Info().Capabilities, want)

	wide := build("wide", 1, func(b *ir.Builder) { b.Output("y", ir.U64).Store(0, 9) })
	launch := &kernel.Launch{Kernel: wide, Grid: [3]int{1}, Args: []any{kernel.Out(0)}}
	y := r.empty(driver.U64, 1)
	r.fails(r.stream.Launch(r.Context(), launch, operands(y), nil), errors.ErrUnsupported, "64-bit integers")
	y.Buffer.Free()
	r.multiply(false)
}

func TestAMaskedLibraryIsNeverCalled(t *testing.T) {
	t.Setenv("INGOT_MASK", "blas")
	b := &blas{}
	r := setup{wrap: b.wrap}.open(t)
	r.multiply(false)
	equal(r, "calls", b.calls, 0)
}

func TestWithSyncAFaultIsTheErrorOfItsOwnLaunch(t *testing.T) {
	t.Setenv("INGOT_SYNC", "1")
	r := setup{}.open(t)
	y := r.raise(0)
	r.fails(r.stream.Launch(r.Context(), raising(driver.FaultDivide), operands(y), nil), driver.ErrDivideByZero)
	r.sync()
}
