package metal

import (
	"errors"
	"runtime"
	"slices"
	"testing"
	"unsafe"

	backend "github.com/ingot/ingot/backend-metal"
	"github.com/ingot/ingot/internal/dynlib"
	"github.com/ingot/ingot/kernel"
	"github.com/ingot/ingot/kernel/emulator"
	"github.com/ingot/ingot/kernel/gpu"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/qualification/internal/standin"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// MTLResourceOptions.
const managedStorage, privateStorage, untracked = 1 << 4, 2 << 4, 1 << 8

// A host is an application that calls Metal itself, within one pool on the test's thread.
type host struct {
	t       *testing.T
	library *dynlib.Library
}

func (r rig) host(t *testing.T) *host {
	runtime.LockOSThread()
	h := &host{t, must(dynlib.Open(r.Path))(t)}
	pool := h.call("objc_autoreleasePoolPush")
	t.Cleanup(func() {
		h.call("objc_autoreleasePoolPop", pool)
		runtime.UnlockOSThread()
	})
	return h
}

func (h *host) call(function string, args ...uintptr) uintptr {
	return h.library.Lookup(function).Call(args...)
}

func (h *host) send(to uintptr, selector string, args ...uintptr) uintptr {
	registered := h.library.Lookup("sel_registerName").Call(uintptr(unsafe.Pointer(dynlib.CString(selector))))
	return h.call("objc_msgSend", append([]uintptr{to, registered}, args...)...)
}

func (h *host) own(object uintptr) uintptr {
	h.t.Cleanup(func() { h.call("objc_release", object) })
	return object
}

// device takes Metal's own index, which on the Intel Mac is 1 for the backend's first device.
func (h *host) device(index uintptr) uintptr {
	return h.send(h.own(h.call("MTLCopyAllDevices")), "objectAtIndex:", index)
}

func (h *host) buffer(device, size, options uintptr) uintptr {
	return h.own(h.send(device, "newBufferWithLength:options:", size, options))
}

func (h *host) floats(buffer uintptr) []float32 {
	contents := h.send(buffer, "contents")
	return unsafe.Slice(*(**float32)(unsafe.Pointer(&contents)), h.send(buffer, "length")/4)
}

func (h *host) queue(device uintptr) uintptr {
	return h.own(h.send(device, "newCommandQueueWithMaxCommandBufferCount:", 64))
}

func (h *host) commands(queue uintptr) uintptr { return h.send(queue, "commandBuffer") }

func (h *host) blit(commands, dst, src, size uintptr) {
	encoder := h.send(commands, "blitCommandEncoder")
	h.send(encoder, "copyFromBuffer:sourceOffset:toBuffer:destinationOffset:size:", src, 0, dst, 0, size)
	h.send(encoder, "endEncoding")
}

func runtimeOf(t *testing.T, d tensor.Device) *gpu.Device { return must(d.Driver())(t).(*gpu.Device) }

func TestAHostsBufferAndQueueAreAdoptedWithoutACopy(t *testing.T) {
	r := newRig(t)
	h := r.host(t)
	device := h.device(0)
	buffer, staging, queue := h.buffer(device, 12, 0), h.buffer(device, 12, 0), h.queue(device)
	copy(h.floats(staging), []float32{1, 2, 3})
	commands := h.commands(queue)
	h.blit(commands, buffer, staging, 12)
	h.send(commands, "commit") // It waits on the queue, ahead of the kernel.

	d := r.device(t)
	x := driver.Operand{Buffer: must(backend.AdoptBuffer(runtimeOf(t, d), buffer))(t), DType: tensor.F32, Layout: driver.RowMajor(3)}
	adopted := must(runtimeOf(t, d).AdoptStream(queue))(t)
	scale := &kernel.Launch{Kernel: code(t, scaleText, "scale", 2), Grid: [3]int{2}, Args: scaleArgs}
	check(t, adopted.Launch(t.Context(), scale, []driver.Operand{x}, []driver.Operand{x}))
	check(t, adopted.Sync(t.Context()))
	if got := h.floats(buffer); !slices.Equal(got, []float32{10, 20, 30}) {
		t.Errorf("the host reads %v, want [10 20 30]", got)
	}
	wantFloats(t, must(tensor.FromBuffer(d, 12, x))(t), 10, 20, 30)
}

func TestOnlyWhatCanBeOrderedOnTheDeviceIsAdopted(t *testing.T) {
	r := newRig(t).intel()
	h := r.host(t)
	own, other, d := h.device(1), h.device(0), runtimeOf(t, r.device(t))
	elsewhere := must(emulator.New(emulator.Minimal()).Backend().Open(0))(t)
	defer elsewhere.Close()

	refusal := func(_ any, err error) error { return err }
	wantError(t, refusal(backend.AdoptBuffer(d, 0)), "is nil")
	wantError(t, refusal(backend.AdoptBuffer(d, h.buffer(other, 4, 0))), "is not on Stand-in for an AMD GPU")
	wantError(t, refusal(backend.AdoptBuffer(d, h.buffer(own, 4, managedStorage))), "managed storage")
	wantError(t, refusal(backend.AdoptBuffer(d, h.buffer(own, 4, untracked))), "untracked")
	wantError(t, refusal(backend.AdoptBuffer(nil, h.buffer(own, 4, 0))), "only a Metal device")
	wantError(t, refusal(backend.AdoptBuffer(elsewhere, h.buffer(own, 4, 0))), "only a Metal device")
	wantError(t, refusal(d.AdoptBuffer(64, 4)), "metal.AdoptBuffer")
	wantError(t, refusal(d.AdoptStream(h.queue(other))), "not a command queue of")
	wantError(t, refusal(d.AdoptStream(0)), "not a command queue of")
	wantError(t, refusal(backend.Handle(nil)), "not on a Metal device")
	wantError(t, refusal(backend.Handle(must(elsewhere.Alloc(4))(t))), "not on a Metal device")

	buffer := h.buffer(own, 4, privateStorage)
	adopted := must(backend.AdoptBuffer(d, buffer))(t)
	if got := must(backend.Handle(adopted))(t); got != buffer {
		t.Errorf("the handle is %#x, want %#x", got, buffer)
	}
	adopted.Free()
	wantError(t, refusal(backend.Handle(adopted)), "was freed")
}

func TestAHostAddsAnEncoderBetweenKernels(t *testing.T) {
	eachMac(t, func(t *testing.T, r rig) {
		h, d := r.host(t), r.device(t)
		x, y := floats(t, d, 1, 2), floats(t, d, 0, 0)
		sum := must(ops.Add(x, x))(t)
		dst, src := must(backend.Handle(y.Operand().Buffer))(t), must(backend.Handle(sum.Operand().Buffer))(t)
		check(t, new(tensor.Exec).Launch(&kernel.Foreign{Record: func(commands uintptr, _, _ []uint64) error {
			h.blit(commands, dst, src, 8)
			return nil
		}}, []*tensor.Tensor{y}, []*tensor.Tensor{sum}))
		wantFloats(t, must(ops.Add(y, x))(t), 3, 6)
	})
}

const scaleText = `
#include <metal_stdlib>
struct Args { device float* y; const device float* x; float a; uint n; };
kernel void scale(constant Args& args [[buffer(0)]], uint i [[thread_position_in_grid]]) {
	if (i < args.n) args.y[i] = args.a * args.x[i];
}`

var scaleArgs = []any{kernel.Out(0), kernel.In(0), float32(10), uint32(3)}

func code(t *testing.T, text, entry string, workgroup ...int) *kernel.Kernel {
	c := kernel.Code{Format: kernel.MSL, Text: []byte(text), Entry: entry}
	copy(c.Workgroup[:], workgroup)
	return must(kernel.FromCode(c))(t)
}

// launchScale runs a kernel that takes scaleArgs on [1 2 3].
func launchScale(t *testing.T, d tensor.Device, k *kernel.Kernel) (*tensor.Tensor, error) {
	x, y := floats(t, d, 1, 2, 3), floats(t, d, 0, 0, 0)
	return y, new(tensor.Exec).Launch(&kernel.Launch{Kernel: k, Grid: k.Cover(3), Args: scaleArgs}, []*tensor.Tensor{y}, []*tensor.Tensor{x})
}

func scales(t *testing.T, d tensor.Device) {
	wantFloats(t, must(launchScale(t, d, code(t, scaleText, "scale", 2)))(t), 10, 20, 30)
}

func TestAUsersTextRunsOrIsRefusedWithTheReason(t *testing.T) {
	r := newRig(t)
	d := r.device(t)
	r.Set(standin.MetalPipelineThreads, 448)
	for _, c := range []struct {
		k       *kernel.Kernel
		phrase  string
		matches error
	}{
		{code(t, scaleText+" oops", "scale", 2), "oops", driver.ErrValue},
		{code(t, scaleText+" double d;", "scale", 2), "double", driver.ErrValue},
		{code(t, scaleText, "scal", 2), "has no kernel scal", driver.ErrValue},
		{code(t, "kernel void big() {\nthreadgroup float s[9000];\ns[0] = 1; }", "big", 2), "exceeds the maximum", driver.ErrValue},
		{code(t, scaleText, "scale", 512), "at most 448", errors.ErrUnsupported},
		{code(t, scaleText, "scale", 1, 1, 65), "[1 1 65]", errors.ErrUnsupported},
		{must(kernel.FromCode(kernel.Code{Format: kernel.HIP, Text: []byte("x"), Entry: "x", Workgroup: [3]int{1}}))(t), "MSL, not HIP", errors.ErrUnsupported},
	} {
		_, err := launchScale(t, d, c.k)
		if wantError(t, err, c.phrase); !errors.Is(err, c.matches) {
			t.Errorf("%v does not match %v", err, c.matches)
		}
	}
	scales(t, d)
}
