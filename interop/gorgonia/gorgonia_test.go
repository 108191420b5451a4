//go:build cuda

package gorgonia_test

import (
	"errors"
	"runtime"
	"slices"
	"strings"
	"testing"

	"gorgonia.org/cu"

	"github.com/ingot/ingot/interop/gorgonia"
	"github.com/ingot/ingot/tensor"
)

// open makes the first device's primary context current for package cu, and returns that device.
func open(t *testing.T) tensor.Device {
	runtime.LockOSThread()
	card := must(cu.GetDevice(0))(t)
	check(t, cu.PushCurrentCtx(must(card.RetainPrimaryCtx())(t)))
	t.Cleanup(func() {
		must(cu.PopCurrentCtx())(t)
		check(t, card.ReleasePrimaryCtx())
		runtime.UnlockOSThread()
	})
	return must(tensor.ParseDevice("cuda:0"))(t)
}

func alloc(t *testing.T, size int64) cu.DevicePtr {
	p := must(cu.MemAlloc(size))(t)
	t.Cleanup(func() { check(t, cu.MemFree(p)) })
	return p
}

// enqueueCopy has package cu copy src to dst, and returns the stream that it was given.
func enqueueCopy(t *testing.T, x *tensor.Exec, dst, src *tensor.Tensor) (used cu.Stream) {
	check(t, gorgonia.Enqueue(x, []*tensor.Tensor{dst}, []*tensor.Tensor{src}, func(s cu.Stream, out, in []cu.DevicePtr) error {
		used = s
		return cu.MemcpyAsync(out[0], in[0], int64(4*src.Len()), s)
	}))
	return used
}

func TestAdoptedMemoryIsSharedAndNotCopied(t *testing.T) {
	d := open(t)
	p := alloc(t, 24)
	whole, tail := must(gorgonia.Adopt(d, p, tensor.F32, 2, 3))(t), must(gorgonia.Adopt(d, p+16, tensor.F32, 2))(t)
	if got := must(gorgonia.Pointer(tail))(t); got != p+16 {
		t.Errorf("the tensor is at %v, want %v", got, p+16)
	}
	enqueueCopy(t, nil, whole, must(tensor.FromSliceOn(d, []float32{1, 2, 3, 4, 5, 6}, 2, 3))(t))
	want(t, whole, 1, 2, 3, 4, 5, 6)
	want(t, tail, 5, 6)
}

func TestAnAdoptedStreamOrdersBothSidesWork(t *testing.T) {
	d := open(t)
	theirs := must(cu.MakeStream(cu.NonBlocking))(t)
	ours := must(gorgonia.AdoptStream(d, theirs))(t)
	x, y, p := must(tensor.FromSliceOn(d, []float32{7, 8}, 2))(t), must(tensor.FromSliceOn(d, []float32{0, 0}, 2))(t), alloc(t, 8)
	if used := enqueueCopy(t, &tensor.Exec{Stream: ours}, y, x); used != theirs {
		t.Errorf("the work was given the stream %v, want %v", used, theirs)
	}
	check(t, cu.MemcpyAsync(p, must(gorgonia.Pointer(y))(t), 8, theirs))
	check(t, ours.Close())
	check(t, theirs.Synchronize())
	check(t, theirs.Destroy())
	want(t, must(gorgonia.Adopt(d, p, tensor.F32, 2))(t), 7, 8)
	runtime.KeepAlive(y)
}

func TestWhatCannotBeSharedIsRefusedWithTheReason(t *testing.T) {
	d := open(t)
	p, failure := alloc(t, 24), errors.New("the work failed")
	onHost := []*tensor.Tensor{must(tensor.FromSliceOn(tensor.CPU, []float32{1}, 1))(t)}
	onCard := []*tensor.Tensor{must(gorgonia.Adopt(d, p, tensor.F32, 6))(t)}
	fail := func(cu.Stream, []cu.DevicePtr, []cu.DevicePtr) error { return failure }
	refusal := func(_ any, err error) error { return err }
	for _, c := range []struct {
		err    error
		phrase string
	}{
		{refusal(gorgonia.Adopt(d, p, tensor.F32, 1<<20)), "bytes"},
		{refusal(gorgonia.Adopt(d, p, tensor.F32, -1)), "-1"},
		{refusal(gorgonia.Adopt(d, p+2, tensor.F32, 1)), "multiple of its size"},
		{refusal(gorgonia.Adopt(d, p, 0, 1)), "plain dtype"},
		{refusal(gorgonia.Adopt(d, 0, tensor.F32, 1)), "cannot adopt"},
		{refusal(gorgonia.Adopt(tensor.CPU, p, tensor.F32, 1)), "not a CUDA device"},
		{refusal(gorgonia.AdoptStream(tensor.CPU, cu.NoStream)), "not a CUDA device"},
		{refusal(gorgonia.Pointer(onHost[0])), "not a CUDA device"},
		{refusal(gorgonia.Pointer(nil)), "nil"},
		{gorgonia.Enqueue(nil, onHost, nil, fail), "not a CUDA device"},
		{gorgonia.Enqueue(nil, onCard, onHost, fail), "move one with To"},
		{gorgonia.Enqueue(nil, nil, onCard, fail), "no output"},
		{gorgonia.Enqueue(nil, onCard, nil, fail), failure.Error()},
	} {
		if c.err == nil || !strings.Contains(c.err.Error(), c.phrase) {
			t.Errorf("got the error %v, want one with %q", c.err, c.phrase)
		}
	}
}

func want(t *testing.T, x *tensor.Tensor, values ...float32) {
	t.Helper()
	if got := must(tensor.ToSlice[float32](x))(t); !slices.Equal(got, values) {
		t.Errorf("got %v, want %v", got, values)
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// must returns a function that gives value, or ends the test if err is not nil.
func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		check(t, err)
		return value
	}
}
