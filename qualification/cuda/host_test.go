package cuda

import (
	"errors"
	"runtime"
	"testing"
	"unsafe"

	"github.com/ingot/ingot/kernel"
	"github.com/ingot/ingot/kernel/dynlib"
	"github.com/ingot/ingot/kernel/gpu"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// A host is an application that calls the driver itself, with one device's context current on the test's thread.
type host struct {
	t       *testing.T
	library *dynlib.Library
	context uintptr
}

func (r *rig) host(t *testing.T, ordinal uintptr) *host {
	runtime.LockOSThread()
	h := &host{t: t, library: must(dynlib.Open(r.Path))(t)}
	h.call("cuInit", 0)
	device := h.get("cuDeviceGet", ordinal)
	h.context = h.get("cuDevicePrimaryCtxRetain", device)
	h.call("cuCtxPushCurrent_v2", h.context)
	t.Cleanup(func() {
		h.call("cuCtxPopCurrent_v2", 0)
		h.call("cuDevicePrimaryCtxRelease_v2", device)
		runtime.UnlockOSThread()
	})
	return h
}

//go:uintptrescapes
func (h *host) call(function string, args ...uintptr) {
	h.t.Helper()
	if result := int32(h.library.Lookup(function).Call(args...)); result != 0 {
		h.t.Fatalf("%s returns %d", function, result)
	}
}

// get calls a function that puts its result in its first argument.
func (h *host) get(function string, args ...uintptr) uintptr {
	var pinner runtime.Pinner
	defer pinner.Unpin()
	result := new(uintptr)
	pinner.Pin(result)
	h.call(function, append([]uintptr{uintptr(unsafe.Pointer(result))}, args...)...)
	return *result
}

func (h *host) alloc(size uintptr) uintptr {
	address := h.get("cuMemAlloc_v2", size)
	h.t.Cleanup(func() { h.call("cuMemFree_v2", address) })
	return address
}

func (h *host) pinned(n int) (values []float32, address uintptr) {
	address = h.get("cuMemHostAlloc", uintptr(4*n), 0)
	h.t.Cleanup(func() { h.call("cuMemFreeHost", address) })
	return unsafe.Slice(*(**float32)(unsafe.Pointer(&address)), n), address
}

func (h *host) stream() uintptr {
	const nonBlocking = 1
	stream := h.get("cuStreamCreate", nonBlocking)
	h.t.Cleanup(func() { h.call("cuStreamDestroy_v2", stream) })
	return stream
}

func runtimeOf(t *testing.T, d tensor.Device) *gpu.Device { return must(d.Driver())(t).(*gpu.Device) }

func TestAHostsMemoryAndStreamAreAdoptedWithoutACopy(t *testing.T) {
	r := newRig(t)
	h := r.host(t, 0)
	memory, stream := h.alloc(12), h.stream()
	values, staging := h.pinned(3)
	copy(values, []float32{1, 2, 3})
	h.call("cuMemcpyAsync", memory, staging, 12, stream) // It waits on the stream, ahead of the kernel.

	d := r.device(t)
	x := driver.Operand{Buffer: must(runtimeOf(t, d).AdoptBuffer(uint64(memory), 12))(t), DType: tensor.F32, Layout: driver.RowMajor(3)}
	adopted := must(runtimeOf(t, d).AdoptStream(stream))(t)
	scale := &kernel.Launch{Kernel: code(t, scaleText, "scale", 32), Grid: [3]int{1}, Args: []any{kernel.Out(0), kernel.In(0), float32(10), float64(0), int32(3)}}
	check(t, adopted.Launch(t.Context(), scale, []driver.Operand{x}, []driver.Operand{x}))

	h.call("cuMemcpyAsync", staging, memory, 12, stream)
	h.call("cuStreamSynchronize", stream)
	if values[0] != 10 || values[2] != 30 {
		t.Errorf("the host reads %v, want [10 20 30]", values)
	}
	check(t, adopted.Sync(t.Context()))
	wantFloats(t, must(tensor.FromBuffer(d, 12, x))(t), 10, 20, 30)
}

func TestOnlyTheDevicesOwnMemoryAndStreamsAreAdopted(t *testing.T) {
	r := newRig(t)
	h := r.host(t, 1)
	memory, stream := uint64(h.alloc(256)), h.stream()
	_, pinned := h.pinned(64)
	first := r.device(t)
	other, own := runtimeOf(t, first), runtimeOf(t, second(t, first))

	refusal := func(_ any, err error) error { return err }
	wantError(t, refusal(other.AdoptBuffer(memory, 256)), "on CUDA device 1, not 0")
	wantError(t, refusal(own.AdoptBuffer(memory+192, 65)), "has 64 bytes")
	wantError(t, refusal(own.AdoptBuffer(memory+256, 4)), "not in a CUDA device's memory")
	wantError(t, refusal(own.AdoptBuffer(uint64(pinned), 4)), "not in a CUDA device's memory")
	wantError(t, refusal(other.AdoptStream(stream)), "another device or context")
	wantError(t, refusal(own.AdoptStream(2)), "per-thread")
	must(own.AdoptBuffer(memory+192, 64))(t)
	must(own.AdoptStream(0))(t)
}

func TestAHostAddsWorkToAStreamAndKeepsItsOwnContext(t *testing.T) {
	r := newRig(t)
	h, d := r.host(t, 1), r.device(t)
	x, y := floats(t, d, 1, 2), floats(t, d, 0, 0)
	sum := must(ops.Add(x, x))(t)
	check(t, new(tensor.Exec).Launch(&kernel.Foreign{Record: func(stream uintptr, out, in []uint64) error {
		h.call("cuMemcpyAsync", uintptr(out[0]), uintptr(in[0]), 8, stream)
		return nil
	}}, []*tensor.Tensor{y}, []*tensor.Tensor{sum}))
	wantFloats(t, must(ops.Add(y, x))(t), 3, 6)
	if current := h.get("cuCtxGetCurrent"); current != h.context {
		t.Errorf("the thread's context is %#x, want the host's, %#x", current, h.context)
	}
}

// scaleText has padding between its parameters, and would have some after them.
const scaleText = `
extern "C" __global__ void scale(float* y, const float* x, float a, double b, int n) {
	int i = blockIdx.x * blockDim.x + threadIdx.x;
	if (i < n) y[i] = a * x[i] + b;
}`

func code(t *testing.T, text, entry string, workgroup ...int) *kernel.Kernel {
	c := kernel.Code{Format: kernel.CUDA, Text: []byte(text), Entry: entry}
	copy(c.Workgroup[:], workgroup)
	return must(kernel.FromCode(c))(t)
}

func TestAUsersTextRunsOrIsRefusedWithTheReason(t *testing.T) {
	d := newRig(t).device(t)
	x, y := floats(t, d, 1, 2, 3), floats(t, d, 0, 0, 0)
	args := []any{kernel.Out(0), kernel.In(0), float32(2), 0.5, int32(3)}
	launch := func(k *kernel.Kernel, args ...any) error {
		return new(tensor.Exec).Launch(&kernel.Launch{Kernel: k, Grid: k.Cover(3), Args: args}, []*tensor.Tensor{y}, []*tensor.Tensor{x})
	}
	wantError(t, launch(code(t, scaleText+" oops", "scale", 2), args...), "refuses kernel scale", "oops")
	wantError(t, launch(code(t, scaleText, "scal", 2), args...), "no kernel scal", `extern "C"`)
	wantError(t, launch(code(t, scaleText, "scale", 2), args[:3]...), "takes 40 bytes of arguments, not 24")
	for phrase, k := range map[string]*kernel.Kernel{
		"exceeds [1024 1024 64]": code(t, scaleText, "scale", 1, 1, 65),
		"allow 32 threads":       code(t, `extern "C" __global__ void __launch_bounds__(32) f(float*, float*) {}`, "f", 64),
		"HIP, not CUDA":          must(kernel.FromCode(kernel.Code{Format: kernel.HIP, Text: []byte(scaleText), Entry: "scale", Workgroup: [3]int{1}}))(t),
	} {
		err := launch(k, args[:2]...)
		if wantError(t, err, phrase); !errors.Is(err, errors.ErrUnsupported) {
			t.Errorf("%v does not match ErrUnsupported", err)
		}
	}
	check(t, launch(code(t, scaleText, "scale", 2), args...))
	wantFloats(t, y, 2.5, 4.5, 6.5)
}
