package metal

import (
	"errors"
	"maps"
	"math"
	"slices"
	"testing"

	"github.com/ingot/ingot/kernel/hal"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/profile"
	"github.com/ingot/ingot/qualification/internal/standin"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// hostOnly is an operation with only a CPU method: a - b.
type hostOnly struct{}

func (hostOnly) Name() string                                { return "HostOnly" }
func (hostOnly) Infer(a, _ tensor.Spec) (tensor.Spec, error) { return a, nil }

func (hostOnly) CPU(out, a, b *tensor.Tensor) error {
	difference, err := ops.Sub(a, b)
	if err != nil {
		return err
	}
	return ops.CopyInto(out, difference)
}

func (hostOnly) Native(_ *tensor.Exec, _, _, _ *tensor.Tensor) error { return errors.ErrUnsupported }

// wantFallbacks checks how many operations of each arity a device has sent to the host.
func wantFallbacks(t *testing.T, d tensor.Device, want map[int]uint64) {
	t.Helper()
	got := map[int]uint64{}
	for route, n := range profile.HostFallbackCounts() {
		if route.Backend == d.Backend() && n > 0 {
			got[route.Arity] = n
		}
	}
	if !maps.Equal(got, want) {
		t.Errorf("the fallbacks by arity are %v, want %v", got, want)
	}
}

func TestAnOperationWithOnlyACPUMethodFallsBackAndIsCounted(t *testing.T) {
	eachMac(t, func(t *testing.T, r rig) {
		d := r.device(t)
		result := must(tensor.Dispatch2(nil, hostOnly{}, floats(t, d, 5, 7), floats(t, d, 1, 2)))(t)
		if wantFloats(t, result, 4, 5); result.Device() != d {
			t.Errorf("the result is on %v", result.Device())
		}
		wantFallbacks(t, d, map[int]uint64{2: 1})
	})
}

func TestF64FallsBackWithAllItsDigits(t *testing.T) {
	d := newRig(t).device(t)
	negated := must(ops.Neg(must(tensor.FromSliceOn(d, []float64{1 + 0x1p-52}, 1))(t)))(t)
	if got := must(tensor.ToSlice[float64](negated))(t); !slices.Equal(got, []float64{-1 - 0x1p-52}) {
		t.Errorf("got %v", got)
	}
	wantFallbacks(t, d, map[int]uint64{1: 1})
}

func TestTheWorkingSetBoundsAllocations(t *testing.T) {
	eachMac(t, func(t *testing.T, r rig) {
		r.Set(standin.Memory, 64<<20) // Of which 48 are the working set, and 32 the largest buffer.
		d := r.device(t)
		held := must(tensor.Empty(d, tensor.U8, 32<<20))(t)
		for _, size := range []int{20 << 20, 33 << 20} {
			if _, err := tensor.Empty(d, tensor.U8, size); !errors.Is(err, driver.ErrOutOfMemory) {
				t.Errorf("%d bytes: got %v, want out of memory", size, err)
			}
		}
		held.Release() // Into the cache, which has to be emptied for the next.
		must(tensor.Empty(d, tensor.U8, 20<<20))(t).Release()
		check(t, squareOfOnes(t, d))
	})
}

// squareOfOnes uploads, runs two kernels, and reads the result.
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

// atEachChance runs a test that spares more and more calls, until its fault no longer strikes.
func atEachChance(t *testing.T, test func(t *testing.T, r rig, spared int) (struck bool)) {
	for spared, struck := 0, true; struck && !t.Failed(); spared++ {
		struck = false
		eachMac(t, func(t *testing.T, r rig) {
			if test(t, r, spared) {
				struck = true
			} else if spared == 0 {
				t.Error("the fault never strikes")
			}
		})
	}
}

func TestAnyBufferEventOrEncoderMayBeRefused(t *testing.T) {
	for _, fault := range []standin.Fault{standin.OutOfMemory, standin.MetalNoEvent, standin.LaunchFailure} {
		atEachChance(t, func(t *testing.T, r rig, spared int) bool {
			d := r.device(t)
			r.Inject(fault, spared, math.MaxInt32)
			err := squareOfOnes(t, d)
			if err != nil && !errors.Is(err, driver.ErrOutOfMemory) {
				t.Errorf("%s: got %v, want out of memory", fault, err)
			}
			r.Inject(fault, 0, 0)
			check(t, squareOfOnes(t, d))
			return err != nil
		})
	}
}

func TestADeviceRemovedAtAnyBatchIsLost(t *testing.T) {
	atEachChance(t, func(t *testing.T, r rig, spared int) bool {
		d := r.device(t)
		r.Inject(standin.LostDevice, spared, 1)
		err := errors.Join(squareOfOnes(t, d), squareOfOnes(t, d), d.Sync(t.Context()))
		if err != nil {
			if wantError(t, err, "The device was removed"); !errors.Is(squareOfOnes(t, d), driver.ErrDeviceLost) {
				t.Errorf("the device goes on after %v", err)
			}
		}
		return err != nil
	})
}

func TestACommandBuffersErrorIsReturnedAsWhatItIs(t *testing.T) {
	for _, c := range []struct {
		code    int // An MTLCommandBufferError.
		phrase  string
		matches error
	}{
		{1, "MTLCommandBufferError 1", driver.ErrDevice},
		{2, "WorkBudget", driver.ErrDevice},
		{3, "MTLCommandBufferError 3", driver.ErrDevice},
		{4, "restart the process", driver.ErrDeviceLost},
		{7, "restart the process", driver.ErrDeviceLost},
		{8, "out of memory", driver.ErrOutOfMemory},
		{11, "open it again", driver.ErrDeviceLost},
	} {
		t.Run(c.phrase, func(t *testing.T) {
			r := newRig(t)
			d := r.device(t)
			r.Set(standin.MetalErrorCode, c.code)
			r.Inject(standin.MetalFailedCommands, 0, 1)
			err := squareOfOnes(t, d)
			if wantError(t, err, "told to fail", c.phrase); !errors.Is(err, c.matches) {
				t.Errorf("%v does not match %v", err, c.matches)
			}
			if _, lost := errors.AsType[*hal.Lost](err); !lost {
				check(t, squareOfOnes(t, d))
			}
		})
	}
}

func TestAStreamIsNotLeftWaitingForABatchThatFailed(t *testing.T) {
	r := newRig(t)
	d := r.device(t)
	first, second := must(d.NewStream())(t), must(d.NewStream())(t)
	r.Inject(standin.MetalFailedCommands, 0, 1)
	addOne(t, second, addOne(t, first, floats(t, d, 0)))
	check(t, second.Sync(t.Context()))
	wantError(t, first.Sync(t.Context()), "told to fail")
}

func TestAFailureOfTheCompilerIsNotRemembered(t *testing.T) {
	r := newRig(t)
	d := r.device(t)
	x := floats(t, d, 1, 2)
	r.Inject(standin.MetalCompilerFailure, 0, 1)
	_, err := ops.Add(x, x)
	wantError(t, err, "ops.Add", "interrupted connection")
	wantFloats(t, must(ops.Add(x, x))(t), 2, 4)
}

func TestAPipelineOfAnotherWidthIsNeverRun(t *testing.T) {
	r := newRig(t)
	d := r.device(t)
	x := floats(t, d, slices.Repeat([]float32{1}, 1000)...)
	r.Set(standin.MetalWidth, 16)
	wantFloats(t, must(ops.Sum(x, ops.AllDims))(t), 1000)
	wantFallbacks(t, d, map[int]uint64{1: 1})
}
