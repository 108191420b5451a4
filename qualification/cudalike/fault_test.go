package cudalike

import (
	"errors"
	"math"
	"testing"

	"github.com/ingot/ingot/kernel/hal"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/qualification/internal/standin"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

func TestRunningOutOfMemoryLeavesTheDeviceUsable(t *testing.T) {
	onBoth(t, func(t *testing.T, v *vendor) {
		r := v.rig(t)
		r.Set(standin.Memory, 64<<20)
		d := r.device(t)
		held := must(tensor.Empty(d, tensor.U8, 40<<20))(t)
		if _, err := tensor.Empty(d, tensor.U8, 32<<20); !errors.Is(err, driver.ErrOutOfMemory) {
			t.Errorf("got %v, want out of memory", err)
		}
		held.Release() // Into the cache, which has to be emptied for the next.
		must(tensor.Empty(d, tensor.U8, 32<<20))(t).Release()
		doubles(t, d)
	})
}

func TestAnyAllocationMayFail(t *testing.T) {
	onBoth(t, func(t *testing.T, v *vendor) {
		for spared, failed := 0, true; failed && !t.Failed(); spared++ {
			failed = false
			t.Run("", func(t *testing.T) {
				r := v.rig(t)
				d := r.device(t)
				r.Inject(standin.OutOfMemory, spared, math.MaxInt32)
				err := squareOfOnes(t, d)
				if failed = err != nil; (failed || spared == 0) && !errors.Is(err, driver.ErrOutOfMemory) {
					t.Errorf("got %v, want out of memory", err)
				}
				r.Inject(standin.OutOfMemory, 0, 0)
				check(t, squareOfOnes(t, d))
			})
		}
	})
}

// squareOfOnes uploads, runs a kernel and a product that the library can take, and reads the result.
func squareOfOnes(t *testing.T, d tensor.Device) error {
	return ops.Run(t.Context(), func(s *ops.Scope) error {
		x := s.AddScalar(s.To(must(tensor.Zeros(tensor.CPU, tensor.F32, 8, 8))(t), d), 1)
		got, err := tensor.ToSlice[float32](s.Matmul(x, x))
		if err == nil && (got[0] != 8 || got[63] != 8) {
			t.Errorf("got %v, want all 8", got)
		}
		return err
	})
}

func TestARefusedLaunchLeavesTheDeviceUsable(t *testing.T) {
	onBoth(t, func(t *testing.T, v *vendor) {
		r := v.rig(t)
		d := r.device(t)
		x := floats(t, d, 1, 2)
		r.Inject(standin.LaunchFailure, 0, 1)
		_, err := ops.Add(x, x)
		if wantError(t, err, "ops.Add", v.refusedLaunch); errors.Is(err, driver.ErrDeviceLost) {
			t.Errorf("the device is taken for lost: %v", err)
		}
		wantFloats(t, must(ops.Add(x, x))(t), 2, 4)
	})
}

func TestADeviceLostAtAnyCommandSaysSoAndSparesTheOther(t *testing.T) {
	onBoth(t, func(t *testing.T, v *vendor) {
		for spared, lost := 0, true; lost && !t.Failed(); spared++ {
			lost = false
			t.Run("", func(t *testing.T) {
				r := v.rig(t)
				d := r.device(t)
				r.Inject(standin.LostDevice, spared, 1)
				err := errors.Join(squareOfOnes(t, d), d.Sync(t.Context()))
				if lost = err != nil; !lost && spared > 0 {
					return
				}
				for _, err := range []error{err, squareOfOnes(t, d)} {
					if cause, ok := errors.AsType[*hal.Lost](err); !ok || !cause.Restart {
						t.Errorf("got %v, want a loss that needs a restart", err)
					}
				}
				wantError(t, err, v.lostDevice)
				doubles(t, second(t, d))
			})
		}
	})
}

func TestAnIndexOutOfRangeIsAnErrorAndNotALoss(t *testing.T) {
	onBoth(t, func(t *testing.T, v *vendor) {
		d := v.rig(t).device(t)
		picked, err := ops.Gather(floats(t, d, 1, 2), 0, must(tensor.FromSliceOn(d, []int32{1 << 30}, 1))(t))
		if err == nil {
			_, err = tensor.ToSlice[float32](picked)
		}
		if !errors.Is(err, driver.ErrIndexRange) {
			t.Errorf("got %v, want an index out of range", err)
		}
		doubles(t, d)
	})
}
