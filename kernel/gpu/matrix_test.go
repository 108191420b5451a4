package gpu_test

import (
	"errors"
	"log/slog"
	"slices"
	"strings"
	"testing"

	"github.com/ingot/ingot/kernel"
	"github.com/ingot/ingot/kernel/emulator"
	"github.com/ingot/ingot/kernel/gpu"
	"github.com/ingot/ingot/kernel/hal"
	"github.com/ingot/ingot/kernel/ir"
	"github.com/ingot/ingot/tensor/driver"
)

// A matrixCompiler passes each kernel that uses the matrix unit through spoil.
type matrixCompiler struct {
	hal.Device
	spoil func(*ir.Kernel) (*ir.Kernel, error)
}

func (c matrixCompiler) Build(source *hal.Source, cached []byte) (_ hal.Kernel, _ []byte, err error) {
	changed := *source
	if !source.IR.Matrix.IsZero() {
		if changed.IR, err = c.spoil(source.IR); err != nil {
			return nil, nil, err
		}
	}
	return c.Device.Build(&changed, cached)
}

func withMatrixUnit(t *testing.T, log *strings.Builder, spoil func(*ir.Kernel) (*ir.Kernel, error)) rig {
	return setup{
		caps:    emulator.Matrix8x8x8(),
		options: gpu.Options{Logger: slog.New(slog.NewTextHandler(log, nil))},
		wrap:    func(d hal.Device) hal.Device { return matrixCompiler{d, spoil} },
	}.open(t)
}

// multiplyLarge checks 1·b = b for b = scale × [0 1 2 ...], and returns how many launches that took.
func (r rig) multiplyLarge(scale float32) int {
	r.Helper()
	const n = 40
	identity, values := make([]float32, n*n), make([]float32, n*n)
	for i := range values {
		identity[i/n*(n+1)], values[i] = 1, scale*float32(i)
	}
	y, a, b := r.empty(driver.F32, n, n), r.empty(driver.F32, n, n), r.empty(driver.F32, n, n)
	r.ok(r.stream.Upload(r.Context(), a.Buffer, 0, encode(identity)))
	r.ok(r.stream.Upload(r.Context(), b.Buffer, 0, encode(values)))
	before := r.device.Stats().Launches
	r.ok(r.stream.Launch(r.Context(), &driver.Matmul{Alpha: 1}, operands(y), operands(a, b, driver.Operand{})))
	got, err := download[float32](r, y)
	if r.ok(err); !slices.Equal(got, values) {
		r.Errorf("got %v, want %v", got, values)
	}
	for _, x := range operands(y, a, b) {
		x.Buffer.Free()
	}
	equal(r, "bytes left in use", r.device.Stats().InUse, 0)
	return int(r.device.Stats().Launches - before)
}

func TestAMatrixKernelIsCheckedOnceAndThenUsed(t *testing.T) {
	var log strings.Builder
	var built *ir.Kernel
	r := withMatrixUnit(t, &log, func(k *ir.Kernel) (*ir.Kernel, error) { built = k; return k, nil })
	equal(r, "launches, with both sides of the check", r.multiplyLarge(1), 3)
	equal(r, "launches", r.fork().multiplyLarge(2), 1)
	equal(r, "the log", log.String(), "")
	equal(r, "the kernel", built.Name, "gemm_matrix")
}

func TestAMatrixKernelThatIsWrongOrDoesNotCompileIsNeverUsed(t *testing.T) {
	for reason, spoil := range map[string]func(*ir.Kernel) (*ir.Kernel, error){
		"where the portable kernel gives": func(k *ir.Kernel) (*ir.Kernel, error) {
			for s := range k.All() {
				if s.Op == ir.OpMatrixLoad {
					s.Imm = uint64(ir.ByColumns)
				}
			}
			return k, nil
		},
		"unknown instruction": func(*ir.Kernel) (*ir.Kernel, error) { return nil, errors.New("unknown instruction") },
	} {
		t.Run(reason, func(t *testing.T) {
			var log strings.Builder
			r := withMatrixUnit(t, &log, spoil)
			r.multiplyLarge(0) // Even a wrong kernel would get this one right.
			equal(r, "launches", r.multiplyLarge(1), 1)
			equal(r, "warnings", strings.Count(log.String(), "kernel=gemm_matrix"), 1)
			equal(r, "reasons in "+log.String(), strings.Count(log.String(), reason), 1)
		})
	}
}

func TestAUsersMatrixKernelIsDeclinedWithoutThatUnit(t *testing.T) {
	r := setup{caps: emulator.Matrix16x8x16()}.open(t)
	k := build("tiles", 32, func(b *ir.Builder) {
		b.Output("y", ir.F32)
		b.SetSubgroupSize(32)
		b.SetMatrixShape(ir.MatrixShape{M: 8, N: 8, K: 8, Input: driver.F32})
		b.Shared(ir.F32, 64).StoreMatrix(0, 8, b.Accumulator())
	})
	launch := &kernel.Launch{Kernel: k, Grid: [3]int{1}, Args: []any{kernel.Out(0)}}
	r.fails(r.stream.Launch(r.Context(), launch, operands(r.empty(driver.F32, 1)), nil), errors.ErrUnsupported, "a matrix unit for 8×8×8 f32")
}

func TestNeitherAfterNorUnwrittenWeightsHideAWrongMatrixKernel(t *testing.T) {
	const n, k = 40, 64
	for _, weights := range []driver.DType{driver.F32, driver.F8E5M2, driver.Q8_0} {
		for _, wrong := range []bool{false, true} {
			var log strings.Builder
			r := withMatrixUnit(t, &log, func(k *ir.Kernel) (*ir.Kernel, error) {
				for s := range k.All() {
					if wrong && s.Op == ir.OpMatrixLoad {
						s.Imm = uint64(ir.ByColumns + ir.ByRows - ir.Order(s.Imm))
					}
				}
				return k, nil
			})
			y, b := r.empty(driver.F32, n, n), r.empty(weights, n, k)
			b.Layout = driver.Layout{Shape: []int{k, n}, Strides: []int{1, k}}
			step := withAfter(productStep(y, r.filled(1, n, k), b), func(x driver.Expr) driver.Expr { return x.Sub(x) })
			recording := r.record(step)
			r.ok(r.stream.Upload(r.Context(), b.Buffer, 0, make([]byte, weights.Bytes(n*k))))
			r.replay(recording)
			r.holdsOnly(y, 0)
			equal(r, weights.String()+": a refusal in "+log.String(), strings.Contains(log.String(), "where the portable kernel gives"), wrong)
			texts, err := r.inspector().Kernels(step)
			r.ok(err)
			equal(r, weights.String()+": the unit's use by "+texts[0].Name, texts[0].Name == "gemm_matrix", !wrong)
		}
	}
}
