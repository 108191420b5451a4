package cudalike

import (
	"errors"
	"math"
	"runtime/debug"
	"strings"
	"testing"
	"unsafe"

	"github.com/ingot/ingot/kernel"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// These tests plant faults, to show that passing on the stand-in means something.

// runBody runs one block of 64 threads in which y points to 16 floats, and far holds the given address.
func (v *vendor) runBody(t *testing.T, d tensor.Device, body string, far uintptr) ([]float32, error) {
	k := v.code(t, `extern "C" __global__ void planted(float* y, float* far) { int i = threadIdx.x; `+body+` }`, "planted", 64)
	y := floats(t, d, make([]float32, 16)...)
	check(t, new(tensor.Exec).Launch(&kernel.Launch{Kernel: k, Grid: [3]int{1}, Args: []any{kernel.Out(0), uint64(far)}}, []*tensor.Tensor{y}, nil))
	return tensor.ToSlice[float32](y)
}

func TestTheStandInCatchesFaultyKernels(t *testing.T) {
	onBoth(t, func(t *testing.T, v *vendor) {
		for name, c := range map[string]struct{ body, violation string }{
			"write past the end":      {"y[0] = 1; y[16] = 1;", "writes just outside an allocation of 64 bytes"},
			"write before the start":  {"y[-1] = 1;", "byte -4 of an allocation"},
			"read far past the end":   {"y[0] = y[100];", "byte 400 of an allocation of 64 on device 0"},
			"other device's memory":   {"y[0] = *far;", "on device 1"},
			"null pointer":            {"y[0] = *(float*)(y - y);", "in no allocation"},
			"misaligned vector":       {"*(float4*)(y + 1) = make_float4(1, 2, 3, 4);", "undefined behaviour"},
			"shared array overrun":    {"__shared__ float s[32]; s[i] = 1;", "undefined behaviour"},
			"signed overflow":         {"y[0] = 2147483647 + i;", "undefined behaviour"},
			"division by zero":        {"y[0] = (i + 1) / i;", "integer division"},
			"return before a barrier": {"if (i == 40) return; __syncthreads();", "reach a barrier"},
			"two barriers":            {"if (i < 32) __syncthreads();\nelse __syncthreads();", "reach a barrier"},
			"divergent shuffle":       {"if (i != 5) y[0] = " + v.shuffle + ";", "reach a shuffle"},
		} {
			t.Run(name, func(t *testing.T) {
				r := v.rig(t)
				_, err := v.runBody(t, r.device(t), c.body, r.host(t, 1).alloc(4))
				if found := r.TakeViolations(); !errors.Is(err, driver.ErrDeviceLost) || len(found) != 1 || !strings.Contains(found[0], c.violation) {
					t.Errorf("got %v and the violations %q, want a loss and %q", err, found, c.violation)
				}
			})
		}
	})
}

func TestTheStandInShowsAMissingBarrier(t *testing.T) {
	onBoth(t, func(t *testing.T, v *vendor) {
		d := v.rig(t).device(t)
		for barrier, wantNaN := range map[string]bool{"": true, "__syncthreads();": false} {
			body := "__shared__ float s[64]; s[i] = 1; " + barrier + " atomicAdd(y, s[i ^ 32]);"
			if sum := must(v.runBody(t, d, body, 0))(t)[0]; math.IsNaN(float64(sum)) != wantNaN || !wantNaN && sum != 64 {
				t.Errorf("%s gives %v", body, sum)
			}
		}
	})
}

func TestTheHostCannotTouchDeviceMemory(t *testing.T) {
	onBoth(t, func(t *testing.T, v *vendor) {
		x := floats(t, v.rig(t).device(t), 1)
		wantFloats(t, x, 1)
		address := x.Operand().Buffer.(interface{ Address() uint64 }).Address()
		defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
		defer func() { _ = recover() }()
		t.Errorf("the host read %v", **(**float32)(unsafe.Pointer(&address)))
	})
}

func TestTheStandInRunsOnlyWhatIsWaitedFor(t *testing.T) {
	onBoth(t, func(t *testing.T, v *vendor) {
		h := v.rig(t).host(t, 0)
		values, address := h.pinned(3)
		copy(values, []float32{7, 0, 0})
		early, late := h.stream(), h.stream()
		h.copy(address+4, address, 4, early)
		h.copy(address+8, address, 4, late)
		if h.sync(late); values[1] != 0 || values[2] != 7 {
			t.Errorf("got %v, want [7 0 7]", values)
		}
	})
}
