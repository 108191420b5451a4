package cudalike

import (
	"errors"
	"testing"

	"github.com/ingot/ingot/kernel"
	"github.com/ingot/ingot/kernel/gpu"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

func runtimeOf(t *testing.T, d tensor.Device) *gpu.Device { return must(d.Driver())(t).(*gpu.Device) }

func TestAHostsMemoryAndStreamAreAdoptedWithoutACopy(t *testing.T) {
	onBoth(t, func(t *testing.T, v *vendor) {
		r := v.rig(t)
		h := r.host(t, 0)
		memory, stream := h.alloc(12), h.stream()
		values, staging := h.pinned(3)
		copy(values, []float32{1, 2, 3})
		h.copy(memory, staging, 12, stream) // It waits on the stream, ahead of the kernel.

		d := r.device(t)
		x := driver.Operand{Buffer: must(runtimeOf(t, d).AdoptBuffer(uint64(memory), 12))(t), DType: tensor.F32, Layout: driver.RowMajor(3)}
		adopted := must(runtimeOf(t, d).AdoptStream(stream))(t)
		scale := &kernel.Launch{Kernel: v.code(t, scaleText, "scale", 32), Grid: [3]int{1}, Args: []any{kernel.Out(0), kernel.In(0), float32(10), float64(0), int32(3)}}
		check(t, adopted.Launch(t.Context(), scale, []driver.Operand{x}, []driver.Operand{x}))

		h.copy(staging, memory, 12, stream)
		h.sync(stream)
		if values[0] != 10 || values[2] != 30 {
			t.Errorf("the host reads %v, want [10 20 30]", values)
		}
		check(t, adopted.Sync(t.Context()))
		wantFloats(t, must(tensor.FromBuffer(d, 12, x))(t), 10, 20, 30)
	})
}

func TestOnlyTheDevicesOwnMemoryAndStreamsAreAdopted(t *testing.T) {
	onBoth(t, func(t *testing.T, v *vendor) {
		r := v.rig(t)
		h := r.host(t, 1)
		memory, stream := uint64(h.alloc(256)), h.stream()
		_, pinned := h.pinned(64)
		first := r.device(t)
		other, own := runtimeOf(t, first), runtimeOf(t, second(t, first))

		refusal := func(_ any, err error) error { return err }
		wantError(t, refusal(other.AdoptBuffer(memory, 256)), "on "+v.name+" device 1, not 0")
		wantError(t, refusal(own.AdoptBuffer(memory+192, 65)), "has 64 bytes")
		wantError(t, refusal(own.AdoptBuffer(memory+256, 4)), "not in a "+v.name+" device's memory")
		wantError(t, refusal(own.AdoptBuffer(uint64(pinned), 4)), "not in a "+v.name+" device's memory")
		wantError(t, refusal(other.AdoptStream(stream)), "another device")
		wantError(t, refusal(own.AdoptStream(2)), "per-thread")
		must(own.AdoptBuffer(memory+192, 64))(t)
		must(own.AdoptStream(0))(t)
	})
}

func TestAHostAddsWorkToAStreamAndKeepsItsOwnDevice(t *testing.T) {
	onBoth(t, func(t *testing.T, v *vendor) {
		r := v.rig(t)
		h, d := r.host(t, 1), r.device(t)
		x, y := floats(t, d, 1, 2), floats(t, d, 0, 0)
		sum := must(ops.Add(x, x))(t)
		check(t, new(tensor.Exec).Launch(&kernel.Foreign{Record: func(stream uintptr, out, in []uint64) error {
			h.copy(uintptr(out[0]), uintptr(in[0]), 8, stream)
			return nil
		}}, []*tensor.Tensor{y}, []*tensor.Tensor{sum}))
		wantFloats(t, must(ops.Add(y, x))(t), 3, 6)
		if current := h.get(v.host.current); current != h.current {
			t.Errorf("the thread's context or device is %#x, want the host's, %#x", current, h.current)
		}
	})
}

// scaleText has padding between its parameters, and would have some after them.
const scaleText = `
extern "C" __global__ void scale(float* y, const float* x, float a, double b, int n) {
	int i = blockIdx.x * blockDim.x + threadIdx.x;
	if (i < n) y[i] = a * x[i] + b;
}`

func (v *vendor) code(t *testing.T, text, entry string, workgroup ...int) *kernel.Kernel {
	c := kernel.Code{Format: v.format, Text: []byte(text), Entry: entry}
	copy(c.Workgroup[:], workgroup)
	return must(kernel.FromCode(c))(t)
}

func TestAUsersTextRunsOrIsRefusedWithTheReason(t *testing.T) {
	onBoth(t, func(t *testing.T, v *vendor) {
		d := v.rig(t).device(t)
		x, y := floats(t, d, 1, 2, 3), floats(t, d, 0, 0, 0)
		args := []any{kernel.Out(0), kernel.In(0), float32(2), 0.5, int32(3)}
		launch := func(k *kernel.Kernel, args ...any) error {
			return new(tensor.Exec).Launch(&kernel.Launch{Kernel: k, Grid: k.Cover(3), Args: args}, []*tensor.Tensor{y}, []*tensor.Tensor{x})
		}
		wantError(t, launch(v.code(t, scaleText+" oops", "scale", 2), args...), "refuses kernel scale", "oops")
		wantError(t, launch(v.code(t, scaleText, "scal", 2), args...), "no kernel scal", `extern "C"`)
		wantError(t, launch(v.code(t, scaleText, "scale", 2), args[:3]...), "takes 40 bytes of arguments, not 24")
		unsupported := map[string]*kernel.Kernel{
			"allow 32 threads":             v.code(t, `extern "C" __global__ void __launch_bounds__(32) f(float*, float*) {}`, "f", 64),
			"MSL, not " + string(v.format): must(kernel.FromCode(kernel.Code{Format: kernel.MSL, Text: []byte(scaleText), Entry: "scale", Workgroup: [3]int{1}}))(t),
		}
		if v == nvidia { // Every axis of AMD's takes a whole workgroup.
			unsupported["exceeds [1024 1024 64]"] = v.code(t, scaleText, "scale", 1, 1, 65)
		}
		for phrase, k := range unsupported {
			err := launch(k, args[:2]...)
			if wantError(t, err, phrase); !errors.Is(err, errors.ErrUnsupported) {
				t.Errorf("%v does not match ErrUnsupported", err)
			}
		}
		check(t, launch(v.code(t, scaleText, "scale", 2), args...))
		wantFloats(t, y, 2.5, 4.5, 6.5)
	})
}
